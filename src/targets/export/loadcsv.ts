import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { numbered } from "../../duckdb/sql.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { shellWord } from "../../util/wording.js";
import { cypherText, labelled, name } from "../bolt/cypher.js";
import { keyLabels } from "../schema.js";
import { CsvFiles, type CsvLayout, CsvLayouts, ListDelimiter } from "./csvfiles.js";
import { type Dialect, TO_ANALYTICAL } from "./dialects.js";
import {
  type Entry,
  type ExportContext,
  type ExportRow,
  type ItemKind,
  itemKind,
  type Kind,
  refuseValue,
  rowsOf,
  type Side,
} from "./rows.js";

export const STATEMENTS_FILE = "load.cypher";
export const SCRIPT_FILE = "load.sh";

type Reader = (cell: string) => string;

const call =
  (name: string): Reader =>
  (cell) =>
    `${name}(${cell})`;
const ifGiven =
  (read: Reader): Reader =>
  (cell) =>
    `CASE WHEN ${cell} IS NOT NULL THEN ${read(cell)} END`;

/** From `{x:1,y:2,srid:7203}`, which may also have a z. */
function readPoint(cell: string): string {
  const numbers = `[entry IN split(replace(${cell}, "}", ""), ",") | toFloat(split(entry, ":")[1])]`;
  const [flat, high] = ["srid: toInteger(n[2])", "z: n[2], srid: toInteger(n[3])"].map(
    (rest) => `point({x: n[0], y: n[1], ${rest}})`,
  );
  return `[n IN [${numbers}] | CASE size(n) WHEN 3 THEN ${flat} ELSE ${high} END][0]`;
}

const READERS: Record<ItemKind, Reader> = {
  STRING: call(""),
  INT: call("toInteger"),
  FLOAT: call("toFloat"),
  BOOL: call("toBoolean"),
  DATE: call("date"),
  DATETIME: call("datetime"),
  LOCAL: call("localDateTime"),
  TIME: call("time"),
  LOCALTIME: call("localTime"),
  DURATION: call("duration"),
  POINT: readPoint,
};
const LEAST_CHUNK_ROWS = 1000;

function commonProblem({ kind, texts }: Entry): string | undefined {
  if (texts.some((text) => text.includes("\0"))) return "has a NUL character, which LOAD CSV cannot read";
  return kind === "STRING[]" && texts.length === 1 && texts[0] === ""
    ? "is a list of one empty text, which LOAD CSV takes for an empty list"
    : undefined;
}

/** The fold as CSV chunks, and the `LOAD CSV` statements for them. */
export class LoadCsvExport {
  private readonly delimiter = new ListDelimiter();
  private readonly labels: (string | undefined)[];
  private readonly layouts: Record<Side, CsvLayouts>;

  constructor(
    private readonly context: ExportContext,
    private readonly dialect: Dialect,
    private readonly workers: number,
  ) {
    this.labels = keyLabels(context.reader.folded);
    const endOf = ({ group, key }: ExportRow["ends"][0]): unknown => [
      this.labels[group],
      key.map((entry) => [entry.name, entry.kind]),
    ];
    this.layouts = {
      nodes: new CsvLayouts(({ group }) => `${group}`),
      relationships: new CsvLayouts(({ group, ends }) => JSON.stringify([group, ends.map(endOf)])),
    };
  }

  /** Returns the statements in steps. Those of one step may run at the same time. */
  async write(): Promise<string[][]> {
    const { dialect } = this;
    const { indexes, folder } = this.context;
    for (const side of ["nodes", "relationships"] as const) await this.scan(side);
    const loads = [await this.writeChunks("nodes"), await this.writeChunks("relationships")];
    const singly = (statements: string[]): string[][] => statements.map((statement) => [statement]);
    const steps = [
      ...singly(dialect.before(indexes)),
      ...loads.flatMap((all) => this.inSteps(all)),
      ...singly(dialect.after(indexes)),
    ];
    await writeFile(
      join(folder, STATEMENTS_FILE),
      steps
        .flat()
        .map((statement) => `${statement};\n`)
        .join(""),
    );
    if (dialect.usesConnections) await writeFile(join(folder, SCRIPT_FILE), scriptFor(steps), { mode: 0o755 });
    return steps;
  }

  private inSteps(statements: string[]): string[][] {
    const width = this.dialect.usesConnections ? this.workers : 1;
    return statements.flatMap((_, index) => (index % width === 0 ? [statements.slice(index, index + width)] : []));
  }

  private async *rowsOf(side: Side): AsyncGenerator<ExportRow> {
    const { reader } = this.context;
    for (const set of reader.folded[side === "nodes" ? "vertexSets" : "edgeSets"].keys())
      yield* rowsOf(reader, side, set);
  }

  private async scan(side: Side): Promise<void> {
    for await (const row of this.rowsOf(side)) {
      for (const entry of row.entries) {
        const problem = commonProblem(entry) ?? this.dialect.problemWith(entry);
        if (problem) refuseValue(this.context.reader.folded, row, entry, problem);
        this.delimiter.avoidIn(entry);
      }
      if (side === "relationships" && row.ends.some(({ group }) => this.labels[group] === undefined)) {
        refuse(
          "LOAD CSV finds an edge's ends by label and key, and some nodes have no key, or no label of their own. Give them both.",
        );
      }
      this.layouts[side].add(row);
    }
  }

  private async writeChunks(side: Side): Promise<string[]> {
    const { dialect } = this;
    const [csv, statements, layouts] = [new CsvFiles(), [] as string[], this.layouts[side]];
    const open = new Map<CsvLayout, { path: string; room: number }>();
    const format = ({ kind, texts }: Entry): string =>
      texts.map((text) => dialect.format(itemKind(kind), text)).join(this.delimiter.choose());
    for await (const row of this.rowsOf(side)) {
      const [layout, own] = layouts.place(row, format, dialect.missing);
      const cells = side === "nodes" ? own : [...own, ...row.ends.flatMap(({ key }) => key.map(format))];
      let chunk = open.get(layout);
      if (!chunk?.room) {
        const file = `${side}-${statements.length}.csv`;
        chunk = {
          path: join(this.context.folder, file),
          room: Math.max(LEAST_CHUNK_ROWS, Math.ceil(layout.rows / this.workers)),
        };
        open.set(layout, chunk);
        statements.push(dialect.load(file, this.bodyOf(side, layout)));
        await csv.add(chunk.path, numbered("c", cells.length));
      }
      chunk.room--;
      await csv.add(chunk.path, cells);
    }
    await csv.flush();
    return statements;
  }

  private read(kind: Kind, cell: string): string {
    const reader = READERS[itemKind(kind)];
    if (itemKind(kind) === kind) return (/^(STRING|INT|FLOAT|BOOL)$/.test(kind) ? reader : ifGiven(reader))(cell);
    const items = `[item IN split(${cell}, ${cypherText(this.delimiter.choose())}) | ${reader("item")}]`;
    return `CASE WHEN ${cell} = "" THEN [] WHEN ${cell} IS NOT NULL THEN ${items} END`;
  }

  private bodyOf(side: Side, { sample, columns }: CsvLayout): string {
    const { nodeGroups, edgeGroups } = this.context.reader.folded;
    let cell = 0;
    const map = (entries: Omit<Entry, "texts">[]): string =>
      `{${entries.map((entry) => `${name(entry.name)}: ${this.read(entry.kind, `row.c${cell++}`)}`).join(", ")}}`;
    const properties = map([...columns].map(([each, { kind }]) => ({ name: each, kind })));
    if (side === "nodes") return `CREATE (${labelled(at(nodeGroups, sample.group).labels)} ${properties})`;
    const [source, target] = sample.ends.map(({ group, key }) => `${labelled([this.labels[group]])} ${map(key)}`);
    return `MATCH (a${source}) MATCH (b${target}) CREATE (a)-[${labelled([at(edgeGroups, sample.group).type])} ${properties}]->(b)`;
  }
}

function scriptFor(steps: string[][]): string {
  const send = (statement: string): string => `printf '%s;\\n' ${shellWord(statement)} | mgconsole "$@"`;
  // Analytical mode does not keep text and point indexes up to date.
  const guard = (statement: string): string =>
    statement === TO_ANALYTICAL ? `${send("SHOW INDEX INFO")} | grep -Eq '_text|point' || ` : "";
  const lines = steps.flatMap((step) => [
    "jobs=",
    ...step.map((statement) => `${guard(statement)}${send(statement)} & jobs="$jobs $!"`),
    `for job in $jobs; do wait "$job"${step.includes(TO_ANALYTICAL) ? " || :" : ""}; done`,
  ]);
  return [
    "#!/bin/sh",
    "# Runs each step's statements at once. Its arguments go to mgconsole.",
    "set -e",
    ...lines,
    "",
  ].join("\n");
}
