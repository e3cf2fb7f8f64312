import type { Duck } from "../duckdb/duck.js";
import { parquet, unionAll } from "../duckdb/sql.js";
import { type Batch, integersOf } from "../duckdb/vectors.js";
import { type Column, columnsOf } from "../plan/plan.js";
import { at } from "../util/lists.js";
import { type Json, jsonArray } from "../values/encoding.js";
import { HAS_UNKNOWN_END } from "./accepted.js";
import { type Cells, cellsOf, type Referents, vectorNames } from "./cells.js";
import { type Folded, type FoldFiles, type Mark, overflowOf, tablesOf } from "./folded.js";
import type { Overflow } from "./overflow.js";
import { isPacked } from "./packedrows.js";
import { unpack } from "./unpacking.js";

/** Rows of one set, as SQL for a FROM clause. `grp` indexes the groups, and `p0`… are the columns. Those with a slot are there once `unpack` has been asked for them. */
export interface FoldTable {
  from: string;
  columns: Column[];
}

/** A row's group and values, and then a node itself or an edge's source and target. */
export type FoldRow = [group: number, values: Json[], ...ends: [ordinal: number, group: number, key: Json[]][]];

/** Rows as vectors: first the `numbers` that were asked for, and then the `cells` of each column. */
export interface FoldBatch extends Batch {
  numbers: Int32Array[];
  cells: Cells[];
}

/**
 * An order of edges: by blocks of 65,536 targets, and in each by source. Memgraph finds both ends in a skip list, and so
 * finds most of its way in the processor's cache.
 */
export const BY_NEAR_ENDS = "(t::BIGINT >> 16 << 40) + s";

/** Lends a reader, with a DuckDB that is started only for it. */
export type WithReader = <T>(work: (reader: FoldReader) => Promise<T>) => Promise<T>;

/** The fold as tables, rows or vectors, for all that is made from it. */
export class FoldReader {
  /** Where the tables have stand-ins for long values. */
  readonly overflow?: Overflow;
  readonly referents: Referents;
  /** By the path of a fold's file, SQL for its rows with the columns that have been unpacked. */
  private readonly sources = new Map<string, string>();
  private readonly unpacked = new Set<Column>();

  /** With `hasStoredEnds`, the database may have phantoms, and `listUnknownPhantoms` has said which it lacks. */
  constructor(
    readonly duck: Duck,
    readonly folded: Folded,
    private readonly files: FoldFiles,
    private readonly hasStoredEnds = false,
  ) {
    this.overflow = overflowOf(folded, files);
    this.referents = { path: files.rows(), overflow: this.overflow };
  }

  /** From now on SQL can read these packed columns too. That costs a pass over their sets' rows. */
  async unpack(isWanted: (column: Column) => boolean = () => true): Promise<this> {
    for (const { kind, set } of tablesOf(this.folded)) {
      const { from, columns } = this.table(kind, set);
      const isNew = (column: Column): boolean => isPacked(column) && !this.unpacked.has(column) && isWanted(column);
      const source = { path: this.files.rows(), marker: this.overflow?.marker };
      this.sources.set(this.files[kind](set), await unpack(this.duck, from, columns, source, isNew));
      for (const column of columns.filter(isNew)) this.unpacked.add(column);
    }
    return this;
  }

  /** With `ordinal`. */
  vertices(set: number): FoldTable {
    return this.table("vertices", set);
  }

  /** The same by ordinal, as most are stored anyway. */
  async verticesInOrder(set: number): Promise<FoldTable> {
    const table = this.vertices(set);
    const stored = parquet(this.files.vertices(set));
    const shifts = await this.duck.number(`SELECT count(DISTINCT ordinal - file_row_number) FROM ${stored}`);
    return shifts > 1 ? { ...table, from: `(FROM ${table.from} ORDER BY ordinal)` } : table;
  }

  /** With `ordinal`. The columns are those of the key. */
  phantoms(set: number): FoldTable {
    return { from: parquet(this.files.phantoms(set)), columns: at(this.folded.vertexSets, set).key };
  }

  /** With the ordinals `s` and `t`. */
  allEdges(set: number): FoldTable {
    return this.table("edges", set);
  }

  /** Edges with an end that the database will not have are left out. */
  edges(set: number): FoldTable {
    const { phantomCount, vertexCount } = this.folded;
    const isKnown = this.hasStoredEnds ? `NOT ${HAS_UNKNOWN_END}` : `greatest(s, t) < ${vertexCount}`;
    const all = this.allEdges(set);
    return phantomCount > 0 ? { ...all, from: `(FROM ${all.from} WHERE ${isKnown})` } : all;
  }

  /** Also with the ends' groups `s_grp` and `t_grp`, and their keys as the JSON lists `s_key` and `t_key`. */
  edgesWithEnds(set: number): FoldTable {
    const join = (nodes: number, end: string): string => {
      const tables = [this.vertices(nodes), ...(this.hasStoredEnds ? [this.phantoms(nodes)] : [])];
      const key = `concat(${jsonArray(at(this.folded.vertexSets, nodes).key)})`;
      const select = `SELECT ordinal AS ${end}, grp AS ${end}_grp, ${key} AS ${end}_key`;
      return `JOIN (${unionAll(tables.map(({ from }) => `${select} FROM ${from}`))}) USING (${end})`;
    };
    const { from, columns } = this.edges(set);
    const { source, target } = at(this.folded.edgeSets, set);
    return { from: `(FROM ${from} ${join(source, "s")} ${join(target, "t")})`, columns };
  }

  marksTable(): string {
    return this.folded.marks
      ? parquet(this.files.marks())
      : "(SELECT true AS deletes, false AS hasValues, 0 AS set, 0 AS source, 0 AS target WHERE false)";
  }

  marks(): Promise<Mark[]> {
    return this.duck.rows<Mark>(`FROM ${this.marksTable()}`);
  }

  /** `numbers` are SQL for counts or ordinals. Without an `order`, the rows come as they are stored. */
  async *batches({ from, columns }: FoldTable, numbers: string[], order?: string): AsyncGenerator<FoldBatch> {
    const select = [...numbers.map((sql) => `(${sql})::INTEGER`), ...vectorNames(columns)];
    for await (const batch of this.duck.batches(`SELECT ${select} FROM ${from} ${order ? `ORDER BY ${order}` : ""}`)) {
      const values = batch.vectors.slice(numbers.length);
      yield {
        ...batch,
        numbers: batch.vectors.slice(0, numbers.length).map(integersOf),
        cells: cellsOf(columns, values, this.referents),
      };
    }
  }

  /** By ordinal. */
  async *vertexRows(set: number): AsyncGenerator<FoldRow> {
    await this.unpack();
    const key = jsonArray(at(this.folded.vertexSets, set).key);
    yield* this.rows(this.vertices(set), `'[', ordinal, ',', grp, ',', ${key}, ']'`, "ordinal");
  }

  /** By source. */
  async *edgeRows(set: number): AsyncGenerator<FoldRow> {
    await this.unpack();
    const ends = ["s", "t"].map((end) => `'[', ${end}, ',', ${end}_grp, ',', ${end}_key, ']'`);
    yield* this.rows(this.edgesWithEnds(set), ends.join(", ',', "), "s, t");
  }

  private table(kind: "vertices" | "edges", set: number): FoldTable {
    const path = this.files[kind](set);
    const columns = columnsOf<Column>(
      kind === "edges" ? at(this.folded.edgeSets, set) : at(this.folded.vertexSets, set),
    );
    return { from: this.sources.get(path) ?? parquet(path), columns };
  }

  private async *rows({ from, columns }: FoldTable, ends: string, order: string): AsyncGenerator<FoldRow> {
    const row = `concat('[', grp, ',', ${jsonArray(columns)}, ',', ${ends}, ']')`;
    for await (const { json } of this.duck.stream<{ json: string }>(
      `SELECT ${row} AS json FROM ${from} ORDER BY ${order}`,
    ))
      yield (this.overflow ?? JSON).parse(json);
  }
}
