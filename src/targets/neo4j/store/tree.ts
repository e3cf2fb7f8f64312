/**
 * Neo4j's B+ trees with keys and values of a fixed size, in which it keeps counts, free ids and lookup indexes. Page 0
 * names the layout, pages 1 and 2 have the state, and page 4 the list of free pages. The others are the tree's nodes.
 */
import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { writeAt } from "../../../staging/files.js";
import { at, range } from "../../../util/lists.js";
import { PAGE } from "./records.js";

export interface TreeLayout {
  /** In hex: its identifier, and its major and minor version. */
  name: string;
  key: number;
  value: number;
}

/** In hex: the format of such trees, and the page size. */
export const TREE_FORMAT = "0000000200002000";
/** Of a node: its kind, whether it is a leaf, its generation and its number of keys. Three pointers follow. */
export const TREE_NODE = { isLeaf: 1, generation: 2, count: 6, right: 10, left: 34, successor: 58, keys: 82 } as const;
/** A pointer has two copies of 12 bytes, so that Neo4j can overwrite one. */
export const POINTER = 24;
/** The state is written twice, and then comes the length of the owner's header. */
const STATE_BYTES = 57;
export const HEADER_AT: number = 2 * STATE_BYTES + 4;
const GENERATION = 3;
const [FIRST_NODE, FREE_LIST] = [3, 4];

function mostKeys({ key, value }: TreeLayout, isLeaf: boolean): number {
  const room = PAGE - TREE_NODE.keys;
  return Math.floor(isLeaf ? room / (key + value) : (room - POINTER) / (key + POINTER));
}

/** Where a leaf's values start, or another node's children. */
export function afterKeys(layout: TreeLayout, isLeaf: boolean): number {
  return TREE_NODE.keys + layout.key * mostKeys(layout, isLeaf);
}

function putPointer(page: Buffer, place: number, id: number): void {
  page.writeUInt32BE(GENERATION, place);
  page.writeUInt32BE(id, place + 4);
  page.writeUInt16BE(GENERATION ^ (id & 0xffff) ^ (id >>> 16), place + 10);
}

function statePage(root: number, lastId: number, isClean: boolean, header: Uint8Array): Buffer {
  const page = Buffer.alloc(PAGE);
  page.writeUInt32BE(GENERATION, 0);
  page.writeUInt32BE(GENERATION + 1, 4);
  for (const [index, id] of [root, GENERATION, lastId, FREE_LIST, FREE_LIST].entries())
    page.writeUInt32BE(id, 12 + 8 * index);
  page[STATE_BYTES - 1] = isClean ? 1 : 0;
  page.copy(page, STATE_BYTES, 0, STATE_BYTES);
  page.writeUInt32BE(header.length, HEADER_AT - 4);
  page.set(header, HEADER_AT);
  return page;
}

/** Neo4j begins a new generation when it opens a tree, and marks that one as clean when it closes the tree. */
export function isClean(states: Buffer[]): boolean {
  const latest = Math.max(...states.map((page) => page.readUInt32BE(4)));
  return states.some((page) => page.readUInt32BE(4) === latest && page[STATE_BYTES - 1] === 1);
}

/** The entries in the order of their keys. `put` is called for each in turn, with the places of its key and value. */
export interface TreeEntries {
  count: number;
  put(page: Buffer, key: number, value: number): void;
}

export const NO_ENTRIES: TreeEntries = { count: 0, put: () => {} };

/** A node, and the least key below it. */
interface Subtree {
  id: number;
  key: Buffer;
}

/** Writes a tree from its leaves up, as a clean shutdown would leave it. */
export function writeTree(path: string, layout: TreeLayout, header: Uint8Array, entries: TreeEntries): void {
  mkdirSync(dirname(path), { recursive: true });
  const file = openSync(path, "w");
  let written = 0;
  const idOf = (number: number): number => (number === 0 ? FIRST_NODE : FREE_LIST + number);
  /** Shares `items` out evenly among as few nodes as hold them. `fill` returns the node's least key. */
  const writeLevel = (
    isLeaf: boolean,
    items: number,
    fill: (page: Buffer, start: number, end: number) => Buffer,
  ): Subtree[] => {
    const extra = isLeaf ? 0 : 1;
    const count = Math.max(1, Math.ceil(items / (mostKeys(layout, isLeaf) + extra)));
    return range(count).map((index) => {
      const [page, id] = [Buffer.alloc(PAGE), idOf(written)];
      const [start, end] = [Math.floor((index * items) / count), Math.floor(((index + 1) * items) / count)];
      page.set([1, isLeaf ? 1 : 0]);
      page.writeUInt32BE(GENERATION, TREE_NODE.generation);
      page.writeUInt32BE(end - start - extra, TREE_NODE.count);
      putPointer(page, TREE_NODE.right, index + 1 < count ? idOf(written + 1) : 0);
      putPointer(page, TREE_NODE.left, index > 0 ? idOf(written - 1) : 0);
      putPointer(page, TREE_NODE.successor, 0);
      const key = Buffer.from(fill(page, start, end));
      writeAt(file, page, PAGE * id);
      written++;
      return { id, key };
    });
  };
  try {
    const [values, children] = [afterKeys(layout, true), afterKeys(layout, false)];
    let level = writeLevel(true, entries.count, (page, start, end) => {
      for (let index = 0; index < end - start; index++)
        entries.put(page, TREE_NODE.keys + index * layout.key, values + index * layout.value);
      return page.subarray(TREE_NODE.keys, TREE_NODE.keys + layout.key);
    });
    while (level.length > 1) {
      const below = level;
      level = writeLevel(false, below.length, (page, start, end) => {
        for (const [index, { id, key }] of below.slice(start, end).entries()) {
          if (index > 0) key.copy(page, TREE_NODE.keys + (index - 1) * layout.key);
          putPointer(page, children + index * POINTER, id);
        }
        return at(below, start).key;
      });
    }
    const [meta, freeList] = [Buffer.alloc(PAGE), Buffer.alloc(PAGE)];
    meta.write(TREE_FORMAT + layout.name, "hex");
    freeList[0] = 2;
    const states = [false, true].map((isClean) => statePage(at(level, 0).id, FREE_LIST + written - 1, isClean, header));
    writeAt(file, Buffer.concat([meta, ...states]), 0);
    writeAt(file, freeList, PAGE * FREE_LIST);
  } finally {
    closeSync(file);
  }
}
