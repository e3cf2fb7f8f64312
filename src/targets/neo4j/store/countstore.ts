/** The counts that a Neo4j database keeps by label and by type, which neo4j-admin has no command to show. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "../../../util/lists.js";
import type { CountQuery } from "../../target.js";
import { LAST_TRANSACTION } from "./metadata.js";
import { PAGE, RecordFile } from "./records.js";
import { readTokens } from "./tokens.js";
import {
  afterKeys,
  HEADER_AT,
  isClean,
  NO_ENTRIES,
  POINTER,
  TREE_FORMAT,
  TREE_NODE,
  type TreeLayout,
  writeTree,
} from "./tree.js";

const LAYOUT: TreeLayout = { name: "436f4c61000003db0000000000000001", key: 13, value: 8 };
/** In a key, the id that stands for any label or type. */
export const ANY = -1;

/** A kind, and three ids of 32 bits. */
type CountKey = [kind: number, first: number, second: number, third: number];
/** The label has 64 bits. */
const nodesKey = (label: number): CountKey => [1, label >> 31, label, 0];
const relationshipsKey = (source: number, type: number, target: number): CountKey => [2, source, type, target];
const ID_PLACES = [1, 5, 9];

const long = (bytes: Buffer, offset: number): number => Number(bytes.readBigInt64BE(offset));
/** Neo4j keeps two copies of what it overwrites, and the one of the later generation holds. */
const newer = (a: Buffer, b: Buffer, offset: number): Buffer =>
  a.readUInt32BE(offset) > b.readUInt32BE(offset) ? a : b;

/** Gives its pages. Undefined for a store of another form. */
function openCounts(store: string): ((id: number) => Buffer) | undefined {
  const name = existsSync(store) && readdirSync(store).find((entry) => entry.endsWith(".counts.db"));
  const file = name ? readFileSync(join(store, name)) : undefined;
  if (!file?.toString("hex", 0, PAGE).startsWith(TREE_FORMAT + LAYOUT.name) || file.length < 4 * PAGE) return undefined;
  return (id) => file.subarray(id * PAGE, (id + 1) * PAGE);
}

/** Whether a server has this database open, or was killed while it had. Its files then do not show all that it holds. */
export function isLeftOpen(store: string): boolean {
  const pageAt = openCounts(store);
  return pageAt !== undefined && !isClean([pageAt(1), pageAt(2)]);
}

/** By key. Undefined for a store of another form, or one that Neo4j has yet to fill. */
function readCounts(store: string): Map<string, number> | undefined {
  const pageAt = openCounts(store);
  if (!pageAt) return undefined;
  const state = newer(pageAt(1), pageAt(2), 4);
  if (long(state, HEADER_AT) <= 0) return undefined;
  const entries = (page: Buffer): [string, number][] => {
    const keys = page.readInt32BE(TREE_NODE.count);
    const isLeaf = page[TREE_NODE.isLeaf] === 1;
    const after = afterKeys(LAYOUT, isLeaf);
    return range(isLeaf ? keys : keys + 1).flatMap((index): [string, number][] => {
      const [key, child] = [TREE_NODE.keys + index * LAYOUT.key, page.subarray(after + index * POINTER)];
      if (!isLeaf) return entries(pageAt(newer(child, child.subarray(POINTER / 2), 0).readUInt32BE(4)));
      const ids = ID_PLACES.map((offset) => page.readInt32BE(key + offset));
      return [[`${page[key]},${ids}`, long(page, after + index * LAYOUT.value)]];
    });
  };
  return new Map(entries(pageAt(long(state, 8))));
}

export function isKnownEmpty(store: string): boolean {
  const counts = readCounts(store);
  return counts !== undefined && !isLeftOpen(store) && [...counts.values()].every((count) => count === 0);
}

/** Answers a query that names at most one end. Undefined for the block format, whose token files are not public. */
export function storeCounter(store: string): ((query: CountQuery) => number) | undefined {
  const kinds = ["labels", "types"] as const;
  const counts = kinds.every((kind) => existsSync(new RecordFile(store, kind).path)) ? readCounts(store) : undefined;
  if (!counts) return undefined;
  const [labels, types] = kinds.map((kind) => readTokens(store, kind));
  const id = (name: string | undefined, ids = labels): number =>
    name === undefined ? ANY : (ids?.get(name) ?? Number.NaN);
  return (query) => {
    const key =
      query.of === "nodes"
        ? nodesKey(id(query.label))
        : relationshipsKey(id(query.source), id(query.type, types), id(query.target));
    return counts.get(`${key}`) ?? 0;
  };
}

/** The counts of a new store. */
export class Counts {
  private readonly entries = new Map<string, { key: CountKey; count: number }>();

  addNodes(label: number, count: number): void {
    this.add(nodesKey(label), count);
  }

  addRelationships(source: number, type: number, target: number, count: number): void {
    for (const each of [type, ANY]) this.add(relationshipsKey(source, each, target), count);
  }

  write(store: string): void {
    // The first two ids are compared as one number of 64 bits.
    const order = (a: CountKey, b: CountKey): number =>
      a[0] - b[0] || a[1] - b[1] || (a[2] >>> 0) - (b[2] >>> 0) || a[3] - b[3];
    const left = [...this.entries.values()].sort((a, b) => order(b.key, a.key));
    const put = (page: Buffer, keyPlace: number, valuePlace: number): void => {
      const { key, count } = left.pop() as { key: CountKey; count: number };
      page[keyPlace] = key[0];
      for (const [index, offset] of ID_PLACES.entries()) page.writeInt32BE(key[index + 1] as number, keyPlace + offset);
      page.writeBigInt64BE(BigInt(count), valuePlace);
    };
    const header = Buffer.alloc(8);
    header.writeBigInt64BE(LAST_TRANSACTION);
    writeTree(join(store, "neostore.counts.db"), LAYOUT, header, { count: left.length, put });
    // Each chain's length is in its head, until the server moves it here.
    writeTree(join(store, "neostore.relationshipgroupstore.degrees.db"), LAYOUT, header, NO_ENTRIES);
  }

  private add(key: CountKey, count: number): void {
    this.entries.set(`${key}`, { key, count: count + (this.entries.get(`${key}`)?.count ?? 0) });
  }
}
