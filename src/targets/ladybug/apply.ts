/** Turns a change set into an embedded database's statements, and the Parquet files that they read. */
import { tableOfNumbers } from "../../duckdb/numbers.js";
import { literal, unionAll, withoutPatterns } from "../../duckdb/sql.js";
import type { FoldReader } from "../../staging/foldreader.js";
import type { NodeIds } from "../../staging/nodeids.js";
import { at, groupBy, sum } from "../../util/lists.js";
import type { Progress } from "../../util/progress.js";
import { quoted } from "../../util/wording.js";
import type { StoredEdge, StoredNode, Update } from "../store.js";
import { canonical } from "../values.js";
import { columnName, plainName, ROW_NUMBER, renaming, storedName, tableName } from "./catalog.js";
import { isInvalidStatement, type Ladybug, textLiteral } from "./ladybug.js";
import { IDS_PER_TABLE, type Scan, type ScannedTable } from "./scan.js";
import { SchemaChanges } from "./schema.js";
import { cannotHold } from "./tablecolumns.js";
import { type EdgeTable, type NodeTable, type Table, tablesOf } from "./tables.js";

/** What differs, by the ids of a scan. The reader has only the edges to create. */
export interface Difference {
  scan: Scan;
  /** A node that has none is created. */
  ids: NodeIds;
  deleted: Iterable<number>;
  updates: Iterable<Update<StoredNode | StoredEdge>>;
}

interface Step {
  phase: "clear" | "nodes" | "relationships";
  statement: string;
  rows: number;
}

export interface Script {
  schema: string[];
  steps: Step[];
  /** All that it leaves in the file. */
  tables: string[];
  notices: string[];
}

/** As DuckDB casts it to its column's type. */
function textOf(value: unknown): string | string[] {
  if (Array.isArray(value)) return value.map((item) => `${textOf(item)}`);
  if (typeof value !== "object") return Object.is(value, -0) ? "-0.0" : `${value}`;
  const [, text = ""] = canonical(value as object) ?? [];
  return text.replace(/\[.*]$/, "").replace(/^P(.*)M(.*)DT(.*)S$/, "$1 months $2 days $3 seconds");
}

class ScriptWriter {
  private readonly script: Script = { schema: [], steps: [], tables: [], notices: [] };
  private readonly schema: SchemaChanges;
  /** By label, SQL for the `ordinal` and the `key` of each node that an edge may end at. */
  private readonly keys = new Map<string, string[]>();

  constructor(
    private readonly reader: FoldReader,
    private readonly difference: Difference,
  ) {
    this.schema = new SchemaChanges(reader.duck, difference.scan, reader.folded.phantomCount > 0);
  }

  async write(): Promise<Script> {
    const { reader, difference, script } = this;
    const { duck } = reader;
    await duck.run("SET TimeZone = 'UTC'");
    const tables = await tablesOf(reader);
    const ids = tableOfNumbers(duck, difference.ids.cells);
    await duck.run(`CREATE TABLE found AS SELECT place AS ordinal, number - 1 AS id FROM ${ids} WHERE number > 0`);
    for (const table of tables.nodes) await this.schema.settleLists(table, (label) => `(x:${label})`);
    for (const table of tables.edges) await this.schema.settleLists(table, (type) => `()-[x:${type}]->()`);
    for (const table of tables.nodes) await this.schema.addNodes(table);
    await this.delete();
    await this.update([...tables.nodes, ...tables.edges]);
    for (const table of difference.scan.tables.filter(({ ends }) => !ends))
      if (await duck.number(`SELECT count(*) FROM ${table.from} JOIN found USING (id)`))
        this.keys.set(table.name, [`SELECT ordinal, key FROM ${table.from} JOIN found USING (id)`]);
    for (const table of tables.nodes) await this.createNodes(table);
    for (const table of tables.edges) await this.createEdges(table, tables.nodes);
    return { ...script, schema: this.schema.statements, tables: [...difference.scan.catalog.keys()] };
  }

  /** Adds a step for the query's rows, if it has any. `statement` gets the file that holds them. */
  private async add(phase: Step["phase"], query: string, statement: (file: string) => string): Promise<void> {
    const path = this.reader.duck.scratchPath("rows.parquet");
    const rows = await this.reader.duck.run(`COPY (${query}) TO ${literal(path)} (FORMAT parquet)`);
    if (rows > 0) this.script.steps.push({ phase, rows, statement: statement(textLiteral(withoutPatterns(path))) });
  }

  /** Does `action` to `x`, for each of a stored table's rows whose `id` the query has, with its `value`. */
  private addFor(phase: Step["phase"], table: ScannedTable, query: string, action: string): Promise<void> {
    const [{ catalog }, { ends, from }] = [this.difference.scan, table];
    const keyOf = (variable: string, { name: label }: ScannedTable): string =>
      `${variable}.${columnName(`${catalog.get(label)?.key}`)}`;
    const rows = `(${query}) AS own JOIN ${from} AS stored USING (id)`;
    if (!ends)
      return this.add(
        phase,
        `SELECT key AS pk, value FROM ${rows}`,
        (file) => `LOAD FROM ${file} MATCH (x:${tableName(table.name)}) WHERE ${keyOf("x", table)} = pk ${action}`,
      );
    const [a, b] = ends;
    return this.add(
      phase,
      `SELECT a.key AS source_key, b.key AS target_key, stored.id - ${table.firstId} AS edge_id, value
       FROM ${rows} JOIN ${a.from} AS a ON a.id = source JOIN ${b.from} AS b ON b.id = target`,
      (file) =>
        `LOAD FROM ${file} MATCH (a:${tableName(a.name)})-[x:${tableName(table.name)}]->(b:${tableName(b.name)})
         WHERE ${keyOf("a", a)} = source_key AND ${keyOf("b", b)} = target_key AND offset(id(x)) = edge_id ${action}`,
    );
  }

  private async delete(): Promise<void> {
    const [{ duck }, { deleted, scan }] = [this.reader, this.difference];
    const ids = `SELECT number AS id, 0 AS value FROM ${tableOfNumbers(duck, deleted)}`;
    // Edges come first, since their tables were scanned last.
    const found = await duck.rows<{ index: number }>(
      `SELECT DISTINCT id // ${IDS_PER_TABLE} AS index FROM (${ids}) ORDER BY index DESC`,
    );
    for (const table of found.map(({ index }) => at(scan.tables, index)))
      await this.addFor("clear", table, ids, table.ends ? "DELETE x" : "DETACH DELETE x");
  }

  /** A statement for each column that changes. */
  private async update(wanted: Table[]): Promise<void> {
    const [{ duck }, { updates, scan }] = [this.reader, this.difference];
    await duck.run("CREATE TABLE changed (id DOUBLE, name VARCHAR, json VARCHAR)");
    const appender = await duck.appender("changed");
    for (const { stored, changes } of updates) {
      for (const [column, value] of changes) {
        appender.appendDouble(Number(stored.id));
        for (const text of [column, JSON.stringify(value === null ? null : textOf(value))])
          appender.appendVarchar(text);
        appender.endRow();
      }
    }
    appender.closeSync();
    const found = await duck.rows<{ index: number; name: string }>(
      `SELECT DISTINCT id::BIGINT // ${IDS_PER_TABLE} AS index, name FROM changed ORDER BY ALL`,
    );
    for (const { index, name: column } of found) {
      const [table, own] = [
        at(scan.tables, index),
        `FROM changed WHERE name = ${literal(column)} AND id::BIGINT // ${IDS_PER_TABLE} = ${index}`,
      ];
      const [phase, set] = [table.ends ? "relationships" : "nodes", `SET x.${columnName(column)} =`] as const;
      const { duckType, type } =
        wanted.find(({ name }) => name === table.name)?.columns.find(({ name }) => name === column) ?? {};
      const value = `json_extract_string(json, '$${duckType?.endsWith("[]") ? "[*]" : ""}')::${duckType}`;
      await this.addFor(phase, table, `SELECT id::BIGINT AS id, 0 AS value ${own} AND json = 'null'`, `${set} NULL`);
      if (duckType)
        await this.addFor(
          phase,
          table,
          `SELECT id::BIGINT AS id, ${value} AS value ${own} AND json <> 'null'`,
          `${set} CAST(value AS ${type})`,
        );
    }
  }

  /** Only the columns that the file's table has for the input's values. */
  private copied({ name: table, columns }: Table): [cypher: string, sql: string[]] {
    const stored = this.difference.scan.catalog.get(table)?.columns;
    const own = [...columns.entries()].filter(([, column]) => stored?.get(column.name) === column.type);
    return [
      `${tableName(table)}(${own.map(([, column]) => columnName(column.name))})`,
      own.map(([index]) => `c${index}`),
    ];
  }

  private async createNodes(table: NodeTable): Promise<void> {
    const stored = this.difference.scan.tables.find(({ name }) => name === table.name);
    let rows = `(FROM ${table.rows}${stored ? " ANTI JOIN found USING (ordinal)" : ""})`;
    if (at(table.columns, table.key).name === ROW_NUMBER) {
      // A new row's number must be none that a stored row has.
      const first = stored ? `(SELECT coalesce(max(key) + 1, 0) FROM ${stored.from})` : 0;
      rows = `(SELECT * REPLACE (ordinal + ${first} AS c${table.key}) FROM ${rows})`;
      if (!stored)
        this.script.notices.push(
          `The embedded database needs a key of one text, number or date, so ${quoted(table.name)} has the extra column ${storedName(ROW_NUMBER)}.`,
        );
    }
    for (const { name } of stored ? [] : table.columns)
      if (name !== ROW_NUMBER && storedName(name) !== name)
        this.script.notices.push(
          `The embedded database keeps the name ${name} for itself, so queries find that of ${quoted(table.name)} as ${storedName(name)}.`,
        );
    const [[into, columns], { steps }] = [this.copied(table), this.script];
    const before = steps.length;
    // A table that has no rows tonight has only guesses for its types, so none of its columns may fit.
    if (columns.length > 0)
      await this.add("nodes", `SELECT ${columns} FROM ${rows}`, (file) => `COPY ${into} FROM ${file}`);
    const keys = steps.length > before ? [`SELECT ordinal, c${table.key} AS key FROM ${rows}`] : [];
    this.keys.set(table.name, [...(this.keys.get(table.name) ?? []), ...keys]);
  }

  /** The pairs of tables that a type's new edges join. A declared edge without rows still gets its table. */
  private async pairsOf({ created, ends }: EdgeTable, nodes: NodeTable[]): Promise<[string, string][]> {
    const bySet = groupBy(nodes, ({ set }) => set);
    const declared = ends.map((pair) =>
      pair.map((set) => (bySet.get(set)?.length === 1 ? bySet.get(set)?.[0]?.name : undefined)),
    );
    const pairs = declared.filter((pair) => !pair.includes(undefined)) as [string, string][];
    const places = [...this.keys].flatMap(([label, keys]) =>
      keys.map((query) => `SELECT ordinal, ${literal(label)} AS label FROM (${query})`),
    );
    const isPlain = pairs.length === declared.length && this.difference.scan.tables.length === 0;
    if (!isPlain && places.length > 0) {
      const found = await this.reader.duck.rows<{ a: string; b: string }>(
        `WITH places AS (${unionAll(places)}) SELECT DISTINCT a.label AS a, b.label AS b
         FROM ${created} JOIN places AS a ON a.ordinal = s JOIN places AS b ON b.ordinal = t ORDER BY ALL`,
      );
      pairs.push(...found.map(({ a, b }): [string, string] => [a, b]));
    }
    return [...new Map(pairs.map((pair) => [JSON.stringify(pair), pair])).values()];
  }

  private async createEdges(table: EdgeTable, nodes: NodeTable[]): Promise<void> {
    const pairs = await this.pairsOf(table, nodes);
    await this.schema.addEdges(table, pairs);
    const [into, columns] = this.copied(table);
    for (const pair of pairs) {
      const [[a = [], b = []], [from, to]] = [
        pair.map((label) => this.keys.get(label)),
        pair.map(plainName).map(textLiteral),
      ];
      if (a.length === 0 || b.length === 0) continue;
      await this.add(
        "relationships",
        `SELECT ${["a.key AS source", "b.key AS target", ...columns]}
         FROM ${table.created} JOIN (${unionAll(a)}) AS a ON a.ordinal = s JOIN (${unionAll(b)}) AS b ON b.ordinal = t`,
        (file) => `COPY ${into} FROM ${file} (from = ${from}, to = ${to})`,
      );
    }
  }
}

/** It refuses what the file cannot hold, and changes nothing. */
export function scriptFor(reader: FoldReader, difference: Difference): Promise<Script> {
  return new ScriptWriter(reader, difference).write();
}

export async function runScript(
  database: Ladybug,
  { schema, steps, tables }: Script,
  progress: Progress,
): Promise<void> {
  const isDotted = (table: string): boolean => plainName(table) !== table;
  const before = (await database.tables()).filter(isDotted);
  for (const table of before) await database.rows(renaming(table, plainName(table)));
  for (const statement of schema)
    await database
      .rows(statement)
      .catch((error) =>
        isInvalidStatement(error) ? cannotHold(`this graph (${error.message})`) : Promise.reject(error),
      );
  for (const phase of ["clear", "nodes", "relationships"] as const) {
    const own = steps.filter((step) => step.phase === phase);
    if (own.length === 0) continue;
    const runAll = async (): Promise<void> => {
      for (const { statement, rows } of own) await database.rows(statement).then(() => progress.advance(rows));
    };
    await progress.during(phase, runAll, sum(own.map(({ rows }) => rows)));
  }
  for (const table of tables.filter(isDotted)) {
    await database.rows(renaming(plainName(table), table));
    if (!before.includes(table))
      progress.notice(
        `A pattern in the embedded database cannot name ${quoted(table)}, for its dot. Use WHERE label(x) = ${textLiteral(table)}.`,
      );
  }
  await database.rows("CHECKPOINT");
}
