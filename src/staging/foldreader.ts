import type { Duck } from "../duckdb/duck.js";
import { tableOfNumbers } from "../duckdb/numbers.js";
import { parquet } from "../duckdb/sql.js";
import { type Batch, integersOf } from "../duckdb/vectors.js";
import { type Column, columnsOf } from "../plan/plan.js";
import { at, sum } from "../util/lists.js";
import { type Json, jsonArray } from "../values/encoding.js";
import { type Cells, cellsOf, type Referents, vectorNames } from "./cells.js";
import { type Folded, type FoldFiles, type Mark, overflowOf, tablesOf } from "./folded.js";
import type { Overflow } from "./overflow.js";
import { isPacked } from "./packedrows.js";
import type { RowBits } from "./rowbits.js";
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

const MARKS_AT_ONCE = 20_000;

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
  private isFiltered = false;

  constructor(
    readonly duck: Duck,
    readonly folded: Folded,
    private readonly files: FoldFiles,
  ) {
    this.overflow = overflowOf(folded, files);
    this.referents = { path: files.rows(), overflow: this.overflow };
  }

  /** From now on `edges` has only these, whose ends may be phantoms. They are numbered through the sets, in the fold's order. */
  keepOnly(edges: RowBits): this {
    const { duck, folded, files } = this;
    const sizes = folded.edgeSets.map((_, set) =>
      sum(folded.edgeGroups.map((each) => (each.set === set ? each.folded : 0))),
    );
    const kept = `SELECT number FROM ${tableOfNumbers(duck, edges.between(0, sum(sizes)))}`;
    for (const set of sizes.keys()) {
      const [path, first] = [files.edges(set), sum(sizes.slice(0, set))];
      this.sources.set(path, `(SELECT *, file_row_number + ${first} IN (${kept}) AS is_kept FROM ${parquet(path)})`);
    }
    this.isFiltered = true;
    return this;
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
    const all = this.allEdges(set);
    const isKept = this.isFiltered ? "is_kept" : phantomCount > 0 && `greatest(s, t) < ${vertexCount}`;
    return isKept ? { ...all, from: `(FROM ${all.from} WHERE ${isKept})` } : all;
  }

  /** Also with the ends' groups `s_grp` and `t_grp`, and their keys as the JSON lists `s_key` and `t_key`. */
  edgesWithEnds(set: number): FoldTable {
    const join = (nodes: number, end: string): string => {
      const key = `concat(${jsonArray(at(this.folded.vertexSets, nodes).key)})`;
      const select = `SELECT ordinal AS ${end}, grp AS ${end}_grp, ${key} AS ${end}_key`;
      return `JOIN (${select} FROM ${this.vertices(nodes).from}) USING (${end})`;
    };
    const { from, columns } = this.edges(set);
    const { source, target } = at(this.folded.edgeSets, set);
    return { from: `(FROM ${from} ${join(source, "s")} ${join(target, "t")})`, columns };
  }

  /** Some at a time. */
  async eachMarks(visit: (marks: Mark[]) => unknown): Promise<void> {
    const marks: Mark[] = [];
    for await (const mark of this.duck.stream<Mark>(`FROM ${parquet(this.files.marks())}`))
      if (marks.push(mark) === MARKS_AT_ONCE) await visit(marks.splice(0));
    await visit(marks);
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

  table(kind: "vertices" | "edges", set: number): FoldTable {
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
