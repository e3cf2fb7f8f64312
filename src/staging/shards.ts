import { join } from "node:path";
import { deserialize } from "node:v8";
import { integersOf, type Vector } from "../duckdb/vectors.js";
import { at } from "../util/lists.js";
import type { ValueType } from "../values/types.js";
import { type Cells, type CellsLayout, cellsOf, type Referents, vectorNames } from "./cells.js";
import { type Checksums, readRange } from "./files.js";
import type { Shape } from "./folded.js";
import { Overflow } from "./overflow.js";
import type { RowBits } from "./rowbits.js";

export const OVERFLOW = "overflow";
export const SHARD_PLAN = "shards.json";
export const BASELINE = "baseline.bin";

/** Some of a chunk's nodes: their ordinals, their groups, and then the vectors for columns of these types. */
export interface NodeBlock {
  types: ValueType[];
  /** Of the columns that are packed. */
  slots?: (number | undefined)[];
  vectors: Vector[];
}

/**
 * Some of a chunk's edges: their sources, their targets, their groups, and then the vectors of each of these sets in
 * turn. A row is NULL in those of the sets that it is not of.
 */
export interface EdgeBlock {
  sets: { set: number; columns: CellsLayout }[];
  vectors: Vector[];
}

/**
 * A part of a shard file: a list of `NodeBlock`s or `EdgeBlock`s, as V8 serializes it.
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
  /** Its long values are stand-ins with this marker. Like packed rows, they refer to the folder's `OVERFLOW` file. */
  marker?: string;
}

/** `shards/shards.json`. */
export interface Shards {
  nodes: Chunk[];
  phantoms: Chunk[];
  edges: Chunk[];
  /** The edges are cut while the nodes are written, and that has not ended. */
  lacksEdges?: boolean;
  /** For an IMPORT of edges: the counts of its `Baseline`. They have a file of their own. */
  baseline?: Float64Array;
  checksums?: Checksums;
}

/** What the server needs of its chunks. */
export interface Packing {
  /** Chunks that run at once must share no node. */
  conflicts: boolean;
  /** One statement can write rows of many labels or types. */
  namesFromData: boolean;
}

export interface ChunkSizes {
  chunkSize: number;
  largeChunkSize: number;
}

export function chunkSizeFor({ conflicts }: Pick<Packing, "conflicts">, sizes: ChunkSizes): number {
  return conflicts ? sizes.chunkSize : sizes.largeChunkSize;
}

/** Makes and keeps the shards of one fold. */
export interface Sharder {
  readonly folder: string;
  /** Begins anew. The result lacks its edges. */
  shardNodes(packing: Packing, withPhantoms: boolean): Promise<Shards>;
  /** All the edges in the fold's order, for a comparison, whose numbers for them `only` takes. */
  listEdges(): Promise<Chunk[]>;
  /** It replaces that list. Without `only`, the edges to phantoms are left out. */
  shardEdges(packing: Packing, shards: Shards, signal: AbortSignal, only?: RowBits): Promise<Shards>;
  /** Puts them on the disk, for a later run. */
  save(shards: Shards): Promise<Shards>;
  /** Gives nothing if any part is missing or damaged. */
  load(): Promise<Shards | undefined>;
  remove(): Promise<void>;
}

/** What a writer does with a shard folder. */
export interface ShardFiles {
  readNodes(folder: string, chunk: Chunk): NodeRow[];
  readEdges(folder: string, chunk: Chunk, shape: Shape): EdgeRow[];
}

export interface Row {
  group: number;
  /** By the columns of the group's set. The row is at this `place` in each. */
  cells: Cells[];
  place: number;
}

export interface NodeRow extends Row {
  ordinal: number;
}

export interface EdgeRow extends Row {
  source: number;
  target: number;
}

/** A row's ordinal or ends are fields of the one class, so that the code which sends rows meets only one kind of object. */
class BlockRow implements NodeRow, EdgeRow {
  constructor(
    readonly source: number,
    readonly target: number,
    readonly group: number,
    readonly cells: Cells[],
    readonly place: number,
  ) {}

  get ordinal(): number {
    return this.source;
  }
}

function readBlocks<Block>(folder: string, { file, offset, bytes, marker }: Chunk): [Block[], Referents] {
  const path = join(folder, OVERFLOW);
  const overflow = marker === undefined ? undefined : new Overflow(path, marker);
  return [deserialize(readRange(join(folder, file), offset, bytes)), { path, overflow }];
}

/**
 * Each thread compiles a hot loop anew, together with all that its function calls. So the loop over the rows has a small
 * function to itself.
 */
function addRows(
  rows: BlockRow[],
  sources: Int32Array,
  targets: Int32Array,
  groups: Int32Array,
  cellsFor: (group: number) => Cells[],
): void {
  for (let place = 0; place < groups.length; place++) {
    const group = groups[place] as number;
    rows.push(new BlockRow(sources[place] as number, targets[place] as number, group, cellsFor(group), place));
  }
}

export function readNodes(folder: string, chunk: Chunk): NodeRow[] {
  const [[blocks, referents], rows] = [readBlocks<NodeBlock>(folder, chunk), [] as BlockRow[]];
  for (const { types, slots, vectors } of blocks) {
    const [ordinals, groups] = [integersOf(at(vectors, 0)), integersOf(at(vectors, 1))];
    const layout = types.map((type, index) => ({ type, slot: slots?.[index] }));
    const cells = cellsOf(layout, vectors.slice(2), referents);
    addRows(rows, ordinals, ordinals, groups, () => cells);
  }
  return rows;
}

export function endsAndGroups(vectors: Vector[]): [sources: Int32Array, targets: Int32Array, groups: Int32Array] {
  return [integersOf(at(vectors, 0)), integersOf(at(vectors, 1)), integersOf(at(vectors, 2))];
}

export function vectorsBySet({ sets, vectors }: EdgeBlock): Vector[][] {
  const rest = vectors.slice(3);
  return sets.map(({ columns }) => rest.splice(0, vectorNames(columns).length));
}

export function readEdges(folder: string, chunk: Chunk, { edgeGroups }: Pick<Shape, "edgeGroups">): EdgeRow[] {
  const [[blocks, referents], rows] = [readBlocks<EdgeBlock>(folder, chunk), [] as BlockRow[]];
  for (const block of blocks) {
    const cells: Cells[][] = [];
    for (const [index, vectors] of vectorsBySet(block).entries()) {
      const { set, columns } = at(block.sets, index);
      cells[set] = cellsOf(columns, vectors, referents);
    }
    addRows(rows, ...endsAndGroups(block.vectors), (group) => at(cells, at(edgeGroups, group).set));
  }
  return rows;
}

export const SHARD_FILES: ShardFiles = { readNodes, readEdges };
