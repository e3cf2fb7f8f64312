import { join } from "node:path";
import { deserialize } from "node:v8";
import { integersOf, type Vector } from "../duckdb/vectors.js";
import { type Column, columnsOf } from "../plan/plan.js";
import { at } from "../util/lists.js";
import type { Json } from "../values/encoding.js";
import type { ValueType } from "../values/types.js";
import { type Cells, cellsOf } from "./cells.js";
import { type Checksums, readJson, readRange, writeJson } from "./files.js";
import type { Shape } from "./folded.js";
import { Overflow } from "./overflow.js";
import { isPacked, PackedCells, PackedRows, slotsOf } from "./packedrows.js";

export const OVERFLOW = "overflow";
export const SHARD_PLAN = "shards.json";

/** Some of a chunk's nodes: their ordinals, their groups, and then the vectors for columns of these types. */
export interface NodeBlock {
  types: ValueType[];
  /** Of the columns that are packed. */
  slots?: (number | undefined)[];
  vectors: Vector[];
}

/**
 * A part of a shard file. For nodes, that is a list of `NodeBlock`s, as V8 serializes it. For edges it is whole lines of
 * JSON values, each followed by a comma: the two ordinals, the group, any packed row in hex, the number of other values, and
 * those.
 * All edges of a type between two nodes, one way, are in the same chunk.
 */
export interface Chunk {
  /** Names it in the ledger. */
  id: number;
  file: string;
  offset: number;
  bytes: number;
  rows: number;
  /** It shares no node with this many chunks before it. */
  beside?: number;
  /** The database held some of its rows before the load. */
  overlaps?: boolean;
  /** Its nodes' long values are stand-ins with this marker. Like packed rows, they refer to the folder's `OVERFLOW` file. */
  marker?: string;
}

/** `shards/shards.json`. */
export interface Shards {
  nodes: Chunk[];
  phantoms: Chunk[];
  edges: Chunk[];
  /** The edges are cut while the nodes are written, and that has not ended. */
  lacksEdges?: boolean;
  checksums?: Checksums;
}

/** What the server needs of its chunks. */
export interface Packing {
  /** Chunks that run at once must share no node. */
  conflicts: boolean;
  /** One statement can write rows of many labels or types. */
  namesFromData: boolean;
}

/** Makes and keeps the shards of one fold. */
export interface Sharder {
  readonly folder: string;
  /** Begins anew. The result lacks its edges. */
  shardNodes(packing: Packing, withPhantoms: boolean): Promise<Shards>;
  /** Edges to phantoms that are not among the `stored` ordinals are left out. */
  shardEdges(packing: Packing, shards: Shards, stored: number[], signal: AbortSignal): Promise<Shards>;
  /** Puts them on the disk, for a later run. */
  save(shards: Shards): Promise<Shards>;
  /** Gives nothing if any part is missing or damaged. */
  load(): Promise<Shards | undefined>;
  remove(): Promise<void>;
}

/** How many edges equal to a parallel one were stored before the load, by ends, group and properties. */
export type EarlierEdges = Record<string, number>;

/** What a writer does with a shard folder. */
export interface ShardFiles {
  readNodes(folder: string, chunk: Chunk): NodeRow[];
  readEdges(folder: string, chunk: Chunk, shape: Shape): EdgeRow[];
  readEarlier(folder: string, chunk: Chunk): Promise<EarlierEdges | undefined>;
  writeEarlier(folder: string, chunk: Chunk, earlier: EarlierEdges): Promise<void>;
}

export interface Row {
  group: number;
  /** By the columns of the group's set. */
  readonly values: Json[];
  /** Where a column has the row at this `place` of some cells, they give its value much faster. */
  cells?: (Cells | undefined)[];
  place?: number;
}

export interface NodeRow extends Row {
  ordinal: number;
}

export interface EdgeRow extends Row {
  source: number;
  target: number;
}

class VectorRow implements NodeRow {
  private parsed?: Json[];

  constructor(
    readonly ordinal: number,
    readonly group: number,
    readonly cells: Cells[],
    readonly place: number,
  ) {}

  get values(): Json[] {
    this.parsed ??= this.cells.map((column) => column.json(this.place));
    return this.parsed;
  }
}

class PackedEdge implements EdgeRow {
  private parsed?: Json[];

  constructor(
    readonly source: number,
    readonly target: number,
    readonly group: number,
    readonly cells: (Cells | undefined)[],
    readonly place: number,
    /** The values of the columns that have no cells. */
    private readonly others: Json[],
  ) {}

  get values(): Json[] {
    let next = 0;
    this.parsed ??= this.cells.map((column) => (column ? column.json(this.place) : (this.others[next++] as Json)));
    return this.parsed;
  }
}

/** Gathers the packed rows of a chunk's edges of one set. Its `cells` are there once it is closed. */
class PackedEdges {
  readonly cells: (Cells | undefined)[] = [];
  private readonly hex: string[] = [];

  /** Returns the row's place. */
  add(hex: string): number {
    return this.hex.push(hex) - 1;
  }

  close(columns: Column[]): void {
    const { hex } = this;
    const [valid, starts] = [new Uint8Array(hex.length), new Int32Array(hex.length + 1)];
    for (let row = 0; row < hex.length; row++) {
      const { length } = hex[row] as string;
      valid[row] = Number(length > 0);
      starts[row + 1] = (starts[row] as number) + length / 2;
    }
    // The lines have no references, so there is no file to read.
    const rows = new PackedRows({ valid, starts, bytes: Buffer.from(hex.join(""), "hex") }, slotsOf(columns), "");
    for (const column of columns) this.cells.push(isPacked(column) ? new PackedCells(column, rows) : undefined);
  }
}

function overflowOf(folder: string, { marker }: Chunk): Overflow | undefined {
  return marker === undefined ? undefined : new Overflow(join(folder, OVERFLOW), marker);
}

/** One flat list parses several times faster than a list for each line. */
function readCells(folder: string, chunk: Chunk): Json[] {
  const text = readRange(join(folder, chunk.file), chunk.offset, chunk.bytes).toString("utf8", 0, chunk.bytes - 1);
  return JSON.parse(`[${text.slice(0, -1)}]`);
}

export function readNodes(folder: string, chunk: Chunk): NodeRow[] {
  const blocks: NodeBlock[] = deserialize(readRange(join(folder, chunk.file), chunk.offset, chunk.bytes));
  const referents = { path: join(folder, OVERFLOW), overflow: overflowOf(folder, chunk) };
  const rows: NodeRow[] = [];
  for (const { types, slots, vectors } of blocks) {
    const [ordinals, groups] = [integersOf(at(vectors, 0)), integersOf(at(vectors, 1))];
    const cells = cellsOf(
      types.map((type, index) => ({ type, slot: slots?.[index] })),
      vectors.slice(2),
      referents,
    );
    for (let place = 0; place < ordinals.length; place++)
      rows.push(new VectorRow(ordinals[place] as number, groups[place] as number, cells, place));
  }
  return rows;
}

export function readEdges(folder: string, chunk: Chunk, shape: Shape): EdgeRow[] {
  const [cells, rows, packed] = [readCells(folder, chunk), [] as EdgeRow[], new Map<number, PackedEdges>()];
  for (let start = 0, end = 0; start < cells.length; start = end) {
    const [source, target, group] = [cells[start] as number, cells[start + 1] as number, cells[start + 2] as number];
    const hex = cells[start + 3];
    const first = start + (typeof hex === "string" ? 5 : 4);
    end = first + (cells[first - 1] as number);
    const values = cells.slice(first, end);
    if (typeof hex === "string") {
      const { set } = at(shape.edgeGroups, group);
      const own = packed.get(set) ?? (packed.set(set, new PackedEdges()).get(set) as PackedEdges);
      rows.push(new PackedEdge(source, target, group, own.cells, own.add(hex), values));
    } else rows.push({ source, target, group, values });
  }
  for (const [set, own] of packed) own.close(columnsOf(at(shape.edgeSets, set)));
  return rows;
}

export const SHARD_FILES: ShardFiles = {
  readNodes,
  readEdges,
  readEarlier: (folder, { id }) => readJson(join(folder, `twins-${id}.json`)),
  writeEarlier: (folder, { id }, earlier) => writeJson(join(folder, `twins-${id}.json`), earlier),
};
