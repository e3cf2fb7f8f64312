/** One table in each form that people have it in, folded. An odd record or another format should cost little more. */
import { createReadStream, createWriteStream } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { tableFromArrays, tableToIPC } from "@uwdata/flechette";
import Sqlite from "libsql";
import { Duck } from "../src/duckdb/duck.js";
import { literal } from "../src/duckdb/sql.js";
import { median } from "../src/util/lists.js";
import { race } from "./race.js";
import { type Flags, isChosen, type Result } from "./suite.js";
import { EXECUTABLE, graphfold, graphOf, MEMORY_LIMIT, withFolder } from "./workspace.js";

const ROWS = 600_000;
const TYPES = {
  id: "INT",
  name: "STRING",
  note: "STRING",
  score: "FLOAT",
  visits: "INT",
  seen: "DATETIME",
  active: "BOOL",
};

const tableOf = (rows: number): string => `SELECT range AS id, 'Zoë ' || md5(range::VARCHAR)[:10] AS name,
  'Said "' || md5((-range)::VARCHAR) || '", and left' AS note, sin(range) AS score, range * 7919 % 1000003 AS visits,
  TIMESTAMP '2020-01-01' + to_seconds(range * 97) AS seen, range % 3 = 0 AS active FROM range(${rows})`;

interface Variant {
  file: string;
  connector?: object;
  /** In place of the command line. */
  program?: string;
  /** `clean` is the table as CSV. */
  write(path: string, clean: string, query: string, rows: number): Promise<unknown>;
}

const copied =
  (options: string): Variant["write"] =>
  (path, _, query) =>
    Duck.briefly((duck) => duck.run(`COPY (${query}) TO ${literal(path)} (${options})`));

/** The last line gets the fault, so that nothing can stop early. */
const withLine =
  (line: string): Variant["write"] =>
  async (path, clean) =>
    writeFile(path, [await readFile(clean), line]);

async function writeArrow(path: string, _: string, query: string): Promise<void> {
  const rows = await Duck.briefly((duck) => duck.rows<Record<string, unknown>>(query));
  const columns = Object.keys(TYPES).map((name) => [name, rows.map((row) => row[name])]);
  await writeFile(
    path,
    tableToIPC(tableFromArrays(Object.fromEntries(columns), { maxBatchRows: 65_536 }), { format: "file" }) ?? "",
  );
}

async function writeSqlite(path: string, _: string, query: string): Promise<void> {
  const database = new Sqlite(path);
  database.exec(
    "CREATE TABLE t (id INTEGER, name TEXT, note TEXT, score REAL, visits INTEGER, seen DATETIME, active BOOLEAN)",
  );
  const insert = database.prepare("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)");
  const plain = `SELECT * REPLACE (seen::VARCHAR AS seen, active::INTEGER AS active) FROM (${query})`;
  const rows = await Duck.briefly((duck) => duck.rows<object>(plain));
  database.transaction(() => {
    for (const row of rows) insert.run(Object.values(row));
  })();
  database.close();
}

const VARIANTS: Record<string, Variant> = {
  CSV: { file: "clean.csv", write: copied("FORMAT csv") },
  "CSV with a surplus field": { file: "surplus.csv", write: withLine("-1,a,b,1,1,2020-01-01,true,more\n") },
  "CSV with a stray quote": { file: "quote.csv", write: withLine('-1,"a"b,c,1,1,2020-01-01,true\n') },
  "windows-1252": {
    file: "latin.csv",
    connector: { encoding: "windows-1252" },
    write: async (path, clean) => writeFile(path, await readFile(clean, "utf8"), "latin1"),
  },
  gzip: {
    file: "rows.csv.gz",
    write: (path, clean) => pipeline(createReadStream(clean), createGzip({ level: 1 }), createWriteStream(path)),
  },
  zstd: { file: "rows.csv.zst", write: copied("FORMAT csv, COMPRESSION zstd") },
  "JSON lines": { file: "rows.jsonl", write: copied("FORMAT json") },
  Parquet: { file: "rows.parquet", write: copied("FORMAT parquet") },
  Arrow: { file: "rows.arrow", write: writeArrow },
  SQLite: { file: "rows.sqlite", connector: { table: "t" }, write: writeSqlite },
  "the library's rows": {
    file: "count.txt",
    program: join(import.meta.dirname, "foldrows.js"),
    write: (path, _, __, rows) => writeFile(path, `${rows}`),
  },
};

function manifestFor({ file, connector }: Variant): object {
  const properties = Object.entries(TYPES).map(([name, type]) => ({ name, type }));
  return {
    schema: { graph: { vertex_config: { vertices: [{ name: "P", identity: ["id"], properties }] } } },
    ingestion_model: { resources: [{ name: "rows", pipeline: [{ vertex: "P" }] }] },
    bindings: { connectors: [{ sub_path: file, resource_name: "rows", ...connector }] },
  };
}

export function formatsSuite(flags: Flags): Promise<Result> {
  return withFolder(async (folder) => {
    const [rows, staging] = [ROWS * flags.scale, join(folder, "staging")];
    const chosen = Object.entries(VARIANTS).filter(([name]) => name === "CSV" || isChosen(flags, name));
    for (const [, variant] of chosen) {
      await variant.write(join(folder, variant.file), join(folder, "clean.csv"), tableOf(rows), rows);
      await writeFile(join(folder, `${variant.file}.yaml`), JSON.stringify(manifestFor(variant)));
    }
    const usage = new Map<string, { cpuSeconds: number; mainSeconds: number }[]>();
    const builds = [["", EXECUTABLE], ...(flags.beside ? [[", the other build", flags.beside]] : [])];
    const contenders = chosen.flatMap(([title, { file, program }]) =>
      (program ? [["", program]] : builds).map(([suffix, executable]) => ({
        name: title + suffix,
        async run(): Promise<void> {
          const args = ["fold", join(folder, `${file}.yaml`), "--staging-dir", staging, "--max-rejects", "1"];
          const summary = await graphfold([...args, ...MEMORY_LIMIT], executable);
          if (graphOf(summary).nodes !== rows) throw new Error(`${title} gave ${graphOf(summary).nodes} nodes.`);
          usage.set(title + suffix, [...(usage.get(title + suffix) ?? []), summary]);
        },
      })),
    );
    const before = (): Promise<void> => rm(staging, { recursive: true, force: true });
    const standings = await race(contenders, { rounds: flags.rounds, before });
    const figures = [...usage].map(([name, runs]) => [
      name,
      {
        CPU: Number(median(runs.map(({ cpuSeconds }) => cpuSeconds)).toFixed(2)),
        "main thread": Number(median(runs.map((run) => run.mainSeconds / run.cpuSeconds)).toFixed(2)),
      },
    ]);
    return { title: `Folding ${rows} rows of each format`, standings, figures: Object.fromEntries(figures) };
  });
}
