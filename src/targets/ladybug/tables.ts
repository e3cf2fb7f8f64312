import { join } from "node:path";
import { literal, numbered, parquet, unionAll } from "../../duckdb/sql.js";
import { keyOf } from "../../staging/folded.js";
import type { FoldReader, FoldTable } from "../../staging/foldreader.js";
import type { Restore } from "../../staging/overflow.js";
import { at, groupBy } from "../../util/lists.js";
import { figure, listed, quoted } from "../../util/wording.js";
import { name } from "../bolt/cypher.js";
import { cannotHold, refuseAlikeNames, selectList, type TableColumn, tableColumns } from "./tablecolumns.js";

/** Each takes megabytes of memory, however few its rows. */
const MOST_TABLES = 500;

/** A Parquet file, and how it goes into the database and comes back out. */
export interface Part {
  table: string;
  path: string;
  rows: number;
  /** The labels of a relationship's ends. */
  ends?: [string, string];
  /** A query that returns the same columns. */
  readBack: string;
  names: string[];
}

export interface Tables {
  definitions: string[];
  parts: Part[];
  notices: string[];
}

/** The fold's rows for one table. Its `query` gives `c0`… for the columns. */
export interface WantedRows {
  set: number;
  group: number;
  columns: TableColumn[];
  query: string;
}

/** Its rows also have `s` and `t`. */
export interface EdgeTable extends WantedRows {
  type: string;
}

/** Its rows also have `ordinal`. */
export interface NodeTable extends WantedRows {
  label: string;
  key: string;
  /** A query for `ordinal` and `key`. */
  keys: string;
}

/** The primary key of a table whose identity cannot be one. */
export const ROW_NUMBER = "_key";

/** LadybugDB reads a dot in a table's name as the end of a database's, so such a table is built under another name. */
export const plainName = (table: string): string => table.replaceAll(".", "\uFF0E");
export const tableName = (table: string): string => name(plainName(table));

const onlyGroup = ({ from, columns }: FoldTable, group: number): FoldTable => ({
  from: `(FROM ${from} WHERE grp = ${group})`,
  columns,
});

const definitionOf = (columns: TableColumn[]): string[] =>
  columns.map((column) => `${name(column.name)} ${column.type}`);

/** Lays the fold out as a table for each label and each type. */
export class TableMaker {
  private readonly tables: Tables = { definitions: [], parts: [], notices: [] };
  /** By group. */
  readonly nodeTables: Map<number, NodeTable> = new Map();
  readonly edgeTables: EdgeTable[] = [];
  private readonly restore?: Restore;

  /** Without a folder, it writes no parts. */
  constructor(
    private readonly reader: FoldReader,
    private readonly folder?: string,
  ) {
    this.restore = reader.overflow?.restoreIn(reader.duck);
  }

  async make(): Promise<Tables> {
    const { nodeGroups, edgeGroups } = (await this.reader.unpack()).folded;
    await this.reader.duck.run("SET TimeZone = 'UTC'");
    const groups = [...nodeGroups.entries()].filter(([, { folded, labels }]) => folded > 0 || labels.length > 0);
    const types = groupBy([...edgeGroups.keys()], (group) => at(edgeGroups, group).type);
    if (groups.length + types.size > MOST_TABLES)
      cannotHold(`${figure(groups.length + types.size)} labels and types, since its limit is ${MOST_TABLES}`);
    for (const [group] of groups) await this.addNodes(group);
    for (const [type, alike] of types) await this.addEdges(type, alike);
    const used = new Set(this.tables.parts.flatMap(({ table, ends }) => (ends ? table : [])));
    refuseAlikeNames(
      [...[...this.nodeTables.values()].map(({ label }) => label), ...used],
      "among the labels and types",
    );
    return this.tables;
  }

  private async addPart(part: Omit<Part, "path" | "rows">, query: string): Promise<void> {
    if (this.folder === undefined) return;
    const path = join(this.folder, `${this.tables.parts.length}.parquet`);
    await this.reader.duck.run(`COPY (${query}) TO ${literal(path)} (FORMAT parquet)`);
    this.tables.parts.push({
      ...part,
      path,
      rows: await this.reader.duck.number(`SELECT count(*) FROM ${parquet(path)}`),
    });
  }

  private async addNodes(group: number): Promise<void> {
    const { set, labels } = at(this.reader.folded.nodeGroups, group);
    const [label = cannotHold("a node without a label")] = labels;
    const rows = onlyGroup(this.reader.vertices(set), group);
    const columns = await tableColumns(this.reader.duck, label, [rows]);
    if (labels.length > 1) cannotHold(`a node with several labels, such as ${listed(labels)}`);
    const identity = keyOf(this.reader.folded, group);
    let key = columns.findIndex(
      (column) =>
        identity.length === 1 && column.name === identity[0]?.name && /^(STRING|INT64|DOUBLE|DATE)$/.test(column.type),
    );
    if (key < 0) {
      key =
        columns.push({ name: ROW_NUMBER, type: "INT64", duckType: "BIGINT", sql: new Map([[rows, "ordinal"]]) }) - 1;
      this.tables.notices.push(
        `The embedded database needs a key of one text, number or date, so ${quoted(label)} has the extra column ${ROW_NUMBER}.`,
      );
    }
    const all = `SELECT ordinal, ${selectList(columns, rows, this.restore)} FROM ${rows.from}`;
    const names = columns.map((column) => column.name);
    this.nodeTables.set(group, {
      label,
      set,
      group,
      columns,
      query: all,
      key: at(names, key),
      keys: `SELECT ordinal, c${key} AS key FROM (${all})`,
    });
    this.tables.definitions.push(
      `CREATE NODE TABLE ${tableName(label)} (${definitionOf(columns)}, PRIMARY KEY (${name(at(names, key))}))`,
    );
    const readBack = `MATCH (n:${tableName(label)}) RETURN ${names.map((each, index) => `n.${name(each)} AS c${index}`)}`;
    await this.addPart({ table: label, readBack, names }, `SELECT * EXCLUDE (ordinal) FROM (${all})`);
  }

  /** The pairs of tables that a group's edges join. A declared edge without rows still gets its table. */
  private async pairsOf(group: number): Promise<[NodeTable, NodeTable][]> {
    const { set } = at(this.reader.folded.edgeGroups, group);
    const { source, target } = at(this.reader.folded.edgeSets, set);
    const [starts = [], ends = []] = [source, target].map((end) =>
      [...this.nodeTables.values()].filter((table) => table.set === end),
    );
    if (starts.length === 1 && ends.length === 1) return [[at(starts, 0), at(ends, 0)]];
    const found = await this.reader.duck.rows<{ a: number; b: number }>(
      `SELECT DISTINCT s_grp AS a, t_grp AS b FROM ${onlyGroup(this.reader.edgesWithEnds(set), group).from} ORDER BY ALL`,
    );
    return found.map(({ a, b }) => [this.nodeTables.get(a), this.nodeTables.get(b)] as [NodeTable, NodeTable]);
  }

  private async addEdges(type: string, groups: number[]): Promise<void> {
    const all = groups.map((group) =>
      onlyGroup(this.reader.edges(at(this.reader.folded.edgeGroups, group).set), group),
    );
    const found: [NodeTable, NodeTable][] = [];
    for (const group of groups) found.push(...(await this.pairsOf(group)));
    const pairs = [...new Map(found.map(([a, b]) => [JSON.stringify([a.label, b.label]), [a, b] as const])).values()];
    if (pairs.length === 0) return;
    const columns = await tableColumns(this.reader.duck, type, all);
    for (const [index, group] of groups.entries()) {
      const [{ set }, rows] = [at(this.reader.folded.edgeGroups, group), at(all, index)];
      const query = `SELECT ${["s", "t", ...selectList(columns, rows, this.restore)]} FROM ${onlyGroup(this.reader.allEdges(set), group).from}`;
      this.edgeTables.push({ type, set, group, columns, query });
    }
    const names = columns.map((column) => column.name);
    for (const each of names)
      if (/^(from|to)$/i.test(each)) cannotHold(`${quoted(each)} of ${quoted(type)}, a name that it reserves`);
    const ends = pairs.map(([a, b]) => `FROM ${tableName(a.label)} TO ${tableName(b.label)}`);
    this.tables.definitions.push(`CREATE REL TABLE ${tableName(type)} (${[...ends, ...definitionOf(columns)]})`);
    const edges = unionAll(
      all.map((rows) => `SELECT ${["s", "t", ...selectList(columns, rows, this.restore)]} FROM ${rows.from}`),
    );
    for (const [a, b] of pairs) {
      const returned = [`a.${name(a.key)}`, `b.${name(b.key)}`, ...names.map((each) => `r.${name(each)}`)].map(
        (sql, index) => `${sql} AS c${index}`,
      );
      const readBack = `MATCH (a:${tableName(a.label)})-[r:${tableName(type)}]->(b:${tableName(b.label)}) RETURN ${returned}`;
      await this.addPart(
        { table: type, ends: [a.label, b.label], readBack, names: ["from", "to", ...names] },
        `SELECT ${["a.key AS source", "b.key AS target", ...numbered("c", columns.length)]}
         FROM (${edges}) JOIN (${a.keys}) AS a ON a.ordinal = s JOIN (${b.keys}) AS b ON b.ordinal = t`,
      );
    }
  }
}
