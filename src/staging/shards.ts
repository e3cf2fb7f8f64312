import { join } from "node:path";
import { deserialize } from "node:v8";
import { integersOf, type Vector } from "../duckdb/vectors.js";
import { at } from "../util/lists.js";
import type { Json } from "../values/encoding.js";
import type { ValueType } from "../values/types.js";
import { Cells } from "./cells.js";
import { type Checksums, readJson, readRange, writeJson } from "./files.js";
import { Overflow } from "./overflow.js";

export const OVERFLOW = "overflow";
export const VECTORS = ".vectors";

/** Some of a chunk's nodes: their ordinals, their groups, and then a vector for each of these types. */
export interface NodeBlock {
  types: ValueType[];
  vectors: Vector[];
}

/**
 * A part of a shard file. For nodes, that is a list of `NodeBlock`s, as V8 serializes it. For edges it is whole lines of
 * JSON values, each followed by a comma: the two ordinals, the group, the number of values, and those. In formats 1
 * and 2, nodes are such lines too, and an edge's may end in a list of its ends' keys.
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
  /** Its long values are stand-ins with this marker, for what is in the folder's `OVERFLOW` file. */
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
  readEdges(folder: string, chunk: Chunk): EdgeRow[];
  readEarlier(folder: string, chunk: Chunk): Promise<EarlierEdges | undefined>;
  writeEarlier(folder: string, chunk: Chunk, earlier: EarlierEdges): Promise<void>;
}

export interface Row {
  group: number;
  /** By the columns of the group's set. */
  readonly values: Json[];
  /** Where the row is at this `place` of some vectors, they give its values much faster. */
  cells?: Cells[];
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

/** Staging format 1 has a list for each line: `[ordinal, group, values]` or `[_, source, target, group, values, keys]`. */
function cellsOfFormat1(text: string): Json[] {
  return text.split("\n").flatMap((line) => {
    const items: Json[] = JSON.parse(line);
    const place = items.length === 3 ? 2 : 4;
    const values = items[place] as Json[];
    return [...items.slice(place === 2 ? 0 : 1, place), values.length, ...values, ...items.slice(place + 1)];
  });
}

function overflowOf(folder: string, { marker }: Chunk): Overflow | undefined {
  return marker === undefined ? undefined : new Overflow(join(folder, OVERFLOW), marker);
}

/** One flat list parses several times faster than a list for each line. */
function readCells(folder: string, chunk: Chunk): Json[] {
  const text = readRange(join(folder, chunk.file), chunk.offset, chunk.bytes).toString("utf8", 0, chunk.bytes - 1);
  const cells: Json[] = text.startsWith("[") ? cellsOfFormat1(text) : JSON.parse(`[${text.slice(0, -1)}]`);
  const overflow = overflowOf(folder, chunk);
  return overflow ? cells.map((cell) => overflow.resolve(cell)) : cells;
}

function readVectors(folder: string, chunk: Chunk): NodeRow[] {
  const blocks: NodeBlock[] = deserialize(readRange(join(folder, chunk.file), chunk.offset, chunk.bytes));
  const overflow = overflowOf(folder, chunk);
  const rows: NodeRow[] = [];
  for (const { types, vectors } of blocks) {
    const [ordinals, groups] = [integersOf(at(vectors, 0)), integersOf(at(vectors, 1))];
    const cells = types.map((type, index) => new Cells(type, at(vectors, 2 + index), overflow));
    for (let place = 0; place < ordinals.length; place++)
      rows.push(new VectorRow(ordinals[place] as number, groups[place] as number, cells, place));
  }
  return rows;
}

export function readNodes(folder: string, chunk: Chunk): NodeRow[] {
  if (chunk.file.endsWith(VECTORS)) return readVectors(folder, chunk);
  const [cells, rows] = [readCells(folder, chunk), [] as NodeRow[]];
  for (let start = 0, end = 0; start < cells.length; start = end) {
    end = start + 3 + (cells[start + 2] as number);
    rows.push({
      ordinal: cells[start] as number,
      group: cells[start + 1] as number,
      values: cells.slice(start + 3, end),
    });
  }
  return rows;
}

export function readEdges(folder: string, chunk: Chunk): EdgeRow[] {
  const [cells, rows] = [readCells(folder, chunk), [] as EdgeRow[]];
  for (let start = 0, end = 0; start < cells.length; start = end) {
    end = start + 4 + (cells[start + 3] as number);
    rows.push({
      source: cells[start] as number,
      target: cells[start + 1] as number,
      group: cells[start + 2] as number,
      values: cells.slice(start + 4, end),
    });
    if (Array.isArray(cells[end])) end++;
  }
  return rows;
}

export const SHARD_FILES: ShardFiles = {
  readNodes,
  readEdges,
  readEarlier: (folder, { id }) => readJson(join(folder, `twins-${id}.json`)),
  writeEarlier: (folder, { id }, earlier) => writeJson(join(folder, `twins-${id}.json`), earlier),
};
