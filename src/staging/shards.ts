import { join } from "node:path";
import type { Json } from "./columns.js";
import { readRange } from "./files.js";

/** Whole lines of a shard file, each a JSON array. All edges of a type between two nodes, one way, are in the same chunk. */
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
}

/** `shards/shards.json`. */
export interface Shards {
  nodes: Chunk[];
  phantoms: Chunk[];
  edges: Chunk[];
  /** Edges carry their ends' keys. */
  hasKeys: boolean;
  /** The edges are cut while the nodes are written, and that has not ended. */
  lacksEdges?: boolean;
}

export interface Row {
  group: number;
  /** By the columns of the group's set. */
  values: Json[];
}

export interface NodeRow extends Row {
  ordinal: number;
}

export interface EdgeRow extends Row {
  source: number;
  target: number;
  /** Only where edges were sharded with their ends' keys. */
  keys?: [source: Json[], target: Json[]];
}

function readLines<Line>(folder: string, { file, offset, bytes }: Chunk): Line[] {
  const buffer = readRange(join(folder, file), offset, bytes);
  return JSON.parse(`[${buffer.toString("utf8", 0, bytes - 1).replaceAll("\n", ",")}]`);
}

export function readNodes(folder: string, chunk: Chunk): NodeRow[] {
  const lines = readLines<[number, number, Json[]]>(folder, chunk);
  return lines.map(([ordinal, group, values]) => ({ ordinal, group, values }));
}

export function readEdges(folder: string, chunk: Chunk): EdgeRow[] {
  const lines = readLines<[section: number, number, number, number, Json[], EdgeRow["keys"]]>(folder, chunk);
  return lines.map(([, source, target, group, values, keys]) => ({ source, target, group, values, keys }));
}
