import { formatValue, type Properties } from "../targets/values.js";
import { sum } from "../util/lists.js";

/**
 * Stands in for an index that the server lacks: a hash table from keys to node ids, filled by one scan and shared by
 * all threads. Entries are numbered from 1, and `next` chains those of one bucket.
 */
export interface KeyIndex {
  buckets: Uint32Array;
  next: Uint32Array;
  hashes: Uint32Array;
  ids: Float64Array;
}

/** Equal for keys that Cypher calls equal, so 1.0 is 1. */
export function keyText(properties: Properties, names: string[]): string {
  const text = (value: unknown): string => formatValue(Number.isInteger(value) ? BigInt(value as number) : value);
  return names.map((name) => text(properties.get(name))).join();
}

/** FNV-1a. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}

/** Each part is hashes and ids in turn. */
export function buildKeyIndex(parts: number[][]): KeyIndex {
  const size = sum(parts.map((part) => part.length / 2)) + 1;
  const integers = (): Uint32Array => new Uint32Array(new SharedArrayBuffer(4 * size));
  const [buckets, next, hashes] = [integers(), integers(), integers()];
  const ids = new Float64Array(new SharedArrayBuffer(8 * size));
  let entry = 0;
  for (const part of parts) {
    for (let index = 0; index < part.length; index += 2) {
      const hash = part[index] as number;
      hashes[++entry] = hash;
      ids[entry] = part[index + 1] as number;
      next[entry] = buckets[hash % size] as number;
      buckets[hash % size] = entry;
    }
  }
  return { buckets, next, hashes, ids };
}

/** The ids of all nodes that have this key, and now and then of another. */
export function candidatesFor({ buckets, next, hashes, ids }: KeyIndex, key: string): number[] {
  const [hash, found] = [hashOf(key), [] as number[]];
  for (let entry = buckets[hash % buckets.length]; entry; entry = next[entry])
    if (hashes[entry] === hash) found.push(ids[entry] as number);
  return found;
}
