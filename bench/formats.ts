/** One table in each form that people have it in, folded. An odd record or another format should cost little more. */
import { execFileSync } from "node:child_process";
import { createReadStream, createWriteStream } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { tableFromArrays, tableToIPC } from "@uwdata/flechette";
import avro from "avsc";
import Sqlite from "libsql";
import { Duck } from "../src/duckdb/duck.js";
import { literal } from "../src/duckdb/sql.js";
import { median } from "../src/util/lists.js";
import { race } from "./race.js";
import { type Flags, isChosen, type Result, type Suite } from "./suite.js";
import { EXECUTABLE, graphfold, graphOf, MEMORY_LIMIT, withFolder } from "./workspace.js";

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
  /** It is a graph, and so needs no manifest. */
  isGraph?: boolean;
  /** The manifest gives its properties no types. */
  isUndeclared?: boolean;
  /** In place of the command line. */
  program?: string;
  /** `clean` is the table as CSV. */
  write(path: string, clean: string, query: string, rows: number): Promise<unknown>;
}

const writing = <T>(work: (duck: Duck) => Promise<T>): Promise<T> =>
  Duck.use({ spillDirectory: "", memoryBytes: 4e9, threads: 1, signal: new AbortController().signal }, work);

const copied =
  (options: string): Variant["write"] =>
  (path, _, query) =>
    writing((duck) => duck.run(`COPY (${query}) TO ${literal(path)} (${options})`));

/** The last line gets the fault, so that nothing can stop early. */
const withLine =
  (line: string): Variant["write"] =>
  async (path, clean) =>
    writeFile(path, [await readFile(clean), line]);

/** `line` is SQL for the text of each row. */
const asLines =
  (line: string): Variant["write"] =>
  (path, clean, query, rows) =>
    copied("FORMAT csv, HEADER false, QUOTE '', DELIMITER '\t'")(path, clean, `SELECT ${line} FROM (${query})`, rows);

const STATEMENT = `format('CREATE (:P {{id: {}, name: {}, note: {}, score: {}, visits: {}, seen: localdatetime({}), active: {}}});',
  id, to_json(name), to_json(note), score, visits, to_json(replace(seen::VARCHAR, ' ', 'T')), active)`;
const XSD_TYPES = {
  name: "string",
  note: "string",
  score: "double",
  visits: "long",
  seen: "dateTime",
  active: "boolean",
};
const TRIPLES = `unnest([${Object.entries(XSD_TYPES).map(([name, type]) => {
  const text = type === "dateTime" ? `replace(${name}::VARCHAR, ' ', 'T')` : `${name}::VARCHAR`;
  return `format('<urn:p:{}> <urn:p:${name}> {}^^<http://www.w3.org/2001/XMLSchema#${type}> .', id, to_json(${text}))`;
})}])`;

async function writeArrow(path: string, _: string, query: string): Promise<void> {
  const rows = await writing((duck) => duck.rows<Record<string, unknown>>(query));
  const asStored = (value: unknown): unknown => (Array.isArray(value) ? Float32Array.from(value) : value);
  const columns = Object.keys(rows[0] ?? {}).map((name) => [name, rows.map((row) => asStored(row[name]))]);
  const maxBatchRows = "embedding" in (rows[0] ?? {}) ? 4096 : 65_536;
  await writeFile(
    path,
    tableToIPC(tableFromArrays(Object.fromEntries(columns), { maxBatchRows }), { format: "file" }) ?? "",
  );
}

async function writeSqlite(path: string, _: string, query: string): Promise<void> {
  const database = new Sqlite(path);
  database.exec(
    "CREATE TABLE t (id INTEGER, name TEXT, note TEXT, score REAL, visits INTEGER, seen DATETIME, active BOOLEAN)",
  );
  const insert = database.prepare("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)");
  const plain = `SELECT * REPLACE (seen::VARCHAR AS seen, active::INTEGER AS active) FROM (${query})`;
  const rows = await writing((duck) => duck.rows<object>(plain));
  database.transaction(() => {
    for (const row of rows) insert.run(Object.values(row));
  })();
  database.close();
}

/** `line` is SQL for the text of each node. */
const between =
  (head: string, line: string, tail: string): Variant["write"] =>
  async (path, ...rest) => {
    await asLines(line)(path, ...rest);
    await writeFile(path, [head, await readFile(path), tail]);
  };

const GRAPHML_KEYS = Object.entries(XSD_TYPES).map(
  ([name, type]) => `<key id="${name}" attr.name="${name}" attr.type="${type}"/>`,
);
const GRAPHML_NODE = `concat('<node id="', id, '">', ${Object.keys(XSD_TYPES).map((name) => `'<data key="${name}">', ${name}, '</data>'`)}, '</node>')`;
const JSON_NODE = `if(id > 0, ',', '') || to_json({${Object.keys(TYPES).map((name) => `${name}: ${name}`)}})`;

async function writeAvro(path: string, _: string, query: string): Promise<void> {
  const types = { ...XSD_TYPES, id: "long", seen: { type: "long", logicalType: "local-timestamp-millis" } };
  const fields = Object.entries(types).map(([name, type]) => ({ name, type }));
  const encoder = new avro.streams.BlockEncoder({ type: "record", name: "P", fields } as avro.Schema, {
    codec: "deflate",
  });
  const rows = await writing((duck) => duck.rows(`SELECT * REPLACE (epoch_ms(seen) AS seen) FROM (${query})`));
  await pipeline(rows, encoder, createWriteStream(path));
}

/** In a process of its own, where NODE_PATH leads to chdb. */
async function writeOrc(path: string, ...rest: [string, string, number]): Promise<void> {
  await copied("FORMAT parquet")(`${path}.parquet`, ...rest);
  const statement = `INSERT INTO FUNCTION file(${literal(path)}, ORC) SELECT * FROM file(${literal(`${path}.parquet`)})`;
  execFileSync(process.execPath, ["-e", `require("chdb").query(${JSON.stringify(statement)})`]);
}

const VARIANTS: Record<string, Variant> = {
  CSV: { file: "clean.csv", write: copied("FORMAT csv") },
  "CSV with a surplus field": { file: "surplus.csv", write: withLine("-1,a,b,1,1,2020-01-01,true,more\n") },
  "CSV with a stray quote": { file: "quote.csv", write: withLine('-1,"a"b,c,1,1,2020-01-01,true\n') },
  "CSV with half as many rejects again": {
    file: "rejects.csv",
    write: (path, clean, query, rows) =>
      copied("FORMAT csv")(
        path,
        clean,
        `${query} UNION ALL SELECT * REPLACE ('many' AS visits) FROM (${query}) WHERE id % 2`,
        rows,
      ),
  },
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
  "JSON lines with no types declared": { file: "untyped.jsonl", isUndeclared: true, write: copied("FORMAT json") },
  Parquet: { file: "rows.parquet", write: copied("FORMAT parquet") },
  Arrow: { file: "rows.arrow", write: writeArrow },
  Avro: { file: "rows.avro", write: writeAvro },
  ...(process.env.NODE_PATH && { ORC: { file: "rows.orc", write: writeOrc } }),
  GraphML: {
    file: "rows.graphml",
    isGraph: true,
    write: between(`<graphml>${GRAPHML_KEYS.join("")}<graph>\n`, GRAPHML_NODE, "</graph></graphml>"),
  },
  "node-link JSON": {
    file: "graph.json",
    isGraph: true,
    write: between('{"nodes": [\n', JSON_NODE, '], "links": []}'),
  },
  SQLite: { file: "rows.sqlite", connector: { table: "t" }, write: writeSqlite },
  "a Cypher dump": { file: "rows.cypherl", isGraph: true, write: asLines(STATEMENT) },
  "N-Triples": { file: "rows.nt", isGraph: true, write: asLines(TRIPLES) },
  "the library's rows": {
    file: "count.txt",
    program: join(import.meta.dirname, "foldrows.js"),
    write: (path, _, __, rows) => writeFile(path, `${rows}`),
  },
};

interface Table {
  rows: number;
  properties: { name: string; type: string; item_type?: string }[];
  queryOf(rows: number): string;
  variants: Record<string, Variant>;
}

const MIXED: Table = {
  rows: 600_000,
  properties: Object.entries(TYPES).map(([name, type]) => ({ name, type })),
  queryOf: tableOf,
  variants: VARIANTS,
};

const EMBEDDINGS: Table = {
  rows: 50_000,
  properties: [
    { name: "id", type: "INT" },
    { name: "embedding", type: "LIST", item_type: "FLOAT" },
  ],
  queryOf: (rows) => `SELECT range AS id,
    list_transform(range(384), lambda item: (sin(range * 384 + item) / 9)::FLOAT) AS embedding FROM range(${rows})`,
  variants: Object.fromEntries(Object.entries(VARIANTS).filter(([name]) => /^(CSV$|JSON|Parquet|Arrow)/.test(name))),
};

function manifestFor({ file, connector, isUndeclared }: Variant, table: Table): object {
  const properties = table.properties.map((property) => (isUndeclared ? property.name : property));
  return {
    schema: { graph: { vertex_config: { vertices: [{ name: "P", identity: ["id"], properties }] } } },
    ingestion_model: { resources: [{ name: "rows", pipeline: [{ vertex: "P" }] }] },
    bindings: { connectors: [{ sub_path: file, resource_name: "rows", ...connector }] },
  };
}

function raceFormats(table: Table, flags: Flags): Promise<Result> {
  return withFolder(async (folder) => {
    const [rows, staging] = [Math.round(table.rows * flags.scale), join(folder, "staging")];
    const chosen = Object.entries(table.variants).filter(([name]) => name === "CSV" || isChosen(flags, name));
    for (const [, variant] of chosen) {
      await variant.write(join(folder, variant.file), join(folder, "clean.csv"), table.queryOf(rows), rows);
      await writeFile(join(folder, `${variant.file}.yaml`), JSON.stringify(manifestFor(variant, table)));
    }
    const usage = new Map<string, { cpuSeconds: number; mainSeconds: number }[]>();
    const builds = [["", EXECUTABLE], ...(flags.beside ? [[", the other build", flags.beside]] : [])];
    const contenders = chosen.flatMap(([title, { file, isGraph, program }]) =>
      (program ? [["", program]] : builds).map(([suffix, executable]) => ({
        name: title + suffix,
        async run(): Promise<void> {
          const input = join(folder, isGraph ? file : `${file}.yaml`);
          const args = ["fold", input, "--staging-dir", staging, "--max-rejects", "unlimited"];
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

export const formatsSuite: Suite = (flags) => raceFormats(MIXED, flags);
export const embeddingsSuite: Suite = (flags) => raceFormats(EMBEDDINGS, flags);
