/**
 * Each node's relationships form a doubly linked chain, and a dense node has a group of three chains for each type. A
 * chain runs from its last relationship to its first, so the links onward are known as the records are made. One pass
 * from the end of the file then adds the links back. Memory goes by nodes and groups, not by relationships.
 */
import { append, highId, NONE, RecordFile, recordSize, type StoreFiles, viewOf } from "./records.js";

export const RELATIONSHIP = { source: 1, target: 5, type: 11, links: 13, property: 29, flags: 33 } as const;
/** From `links`: the previous and the next in the source's chain, and then the same for the target's. */
const [NEXT, TARGET_SIDE] = [4, 8];
const SIZE = recordSize("relationships");
const GROUP = { type: 2, next: 4, chains: 8, node: 20 };
const [OUT, IN, LOOP, DIRECTIONS] = [0, 1, 2, 3];
const IS_HEAD = 1 << 31;
export const MOST_TYPES = 2 ** 16;
export const RECORDS_AT_ONCE = 1 << 15;

function shared(length: number): Uint32Array {
  return new Uint32Array(new SharedArrayBuffer(4 * length));
}

/** Numbers the pairs of a node and a type as they come. A Map holds too few, in too much memory. */
class GroupNumbers {
  /** By number: the node times `MOST_TYPES`, plus the type. */
  keys = new Float64Array(1 << 10);
  count = 0;
  /** Each number plus 1, at or after its key's hash. */
  private table = new Uint32Array(2 * this.keys.length);

  numberOf(node: number, type: number): number {
    const place = this.find(node, type);
    if (this.table[place]) return (this.table[place] as number) - 1;
    this.keys[this.count] = node * MOST_TYPES + type;
    this.table[place] = ++this.count;
    if (this.count === this.keys.length) this.grow();
    return this.count - 1;
  }

  private find(node: number, type: number): number {
    const { table, keys } = this;
    const key = node * MOST_TYPES + type;
    let place = Math.imul(node ^ Math.imul(type, 0x85ebca6b), 0x9e3779b1) >>> (Math.clz32(table.length) + 1);
    while (table[place] && keys[(table[place] as number) - 1] !== key) place = (place + 1) & (table.length - 1);
    return place;
  }

  private grow(): void {
    const old = this.keys;
    this.keys = new Float64Array(2 * old.length);
    this.keys.set(old);
    this.table = new Uint32Array(2 * this.keys.length);
    for (const [number, key] of old.entries())
      this.table[this.find(Math.floor(key / MOST_TYPES), key % MOST_TYPES)] = number + 1;
  }
}

/** A sparse node's chain has the node's number. Those of groups follow. */
export class Chains {
  /** Two for each chain: its head plus 1, and its length. For a dense node, its first group plus 1 and its degree. */
  state: Uint32Array;
  private readonly groups = new GroupNumbers();
  private linked = 0;

  constructor(
    private readonly nodes: number,
    private readonly denseDegree: number,
  ) {
    this.state = shared(2 * nodes);
  }

  /** For all relationships, before the first is linked. */
  count(sources: Int32Array, targets: Int32Array): void {
    const { state } = this;
    for (let row = 0; row < sources.length; row++) {
      const source = sources[row] as number;
      const target = targets[row] as number;
      (state[2 * source + 1] as number)++;
      if (source !== target) (state[2 * target + 1] as number)++;
    }
  }

  /** Fills in the records of the next relationships. In place of each link back, they have the chain's number. */
  link(sources: Int32Array, targets: Int32Array, types: Int32Array, records: Uint8Array): void {
    const view = viewOf(records);
    const outs = this.chainsOf(sources, targets, types, OUT);
    const ins = this.chainsOf(targets, sources, types, IN);
    const { state } = this;
    for (let row = 0, place = 0; row < sources.length; row++, place += SIZE) {
      const out = outs[row] as number;
      const into = ins[row] as number;
      const links = place + RELATIONSHIP.links;
      view.setUint8(place, 1);
      view.setInt32(place + RELATIONSHIP.source, sources[row] as number);
      view.setInt32(place + RELATIONSHIP.target, targets[row] as number);
      view.setUint16(place + RELATIONSHIP.type, types[row] as number);
      view.setUint32(links, out);
      view.setUint32(links + NEXT, (state[2 * out] as number) - 1);
      view.setUint32(links + TARGET_SIDE, into);
      view.setUint32(links + TARGET_SIDE + NEXT, (state[2 * into] as number) - 1);
      state[2 * out] = state[2 * into] = this.linked + row + 1;
    }
    this.linked += sources.length;
  }

  isDense(node: number): boolean {
    return (this.state[2 * node + 1] as number) >= this.denseDegree;
  }

  /** Its first relationship or group, or `NONE`. */
  headOf(chain: number): number {
    return ((this.state[2 * chain] as number) - 1) >>> 0;
  }

  /** After the last relationship. A node's groups must be linked by rising type. */
  writeGroups(files: StoreFiles): void {
    const keys = this.groups.keys.subarray(0, this.groups.count).toSorted();
    const [first, size] = [highId(files, "groups"), recordSize("groups")];
    const nodeAt = (index: number): number => Math.floor((keys[index] as number) / MOST_TYPES);
    for (let start = 0; start < keys.length; start += RECORDS_AT_ONCE) {
      const records = Buffer.alloc(size * Math.min(RECORDS_AT_ONCE, keys.length - start));
      for (let place = 0, index = start; place < records.length; place += size, index++) {
        const [node, type] = [nodeAt(index), (keys[index] as number) % MOST_TYPES];
        const chain = this.nodes + DIRECTIONS * this.groups.numberOf(node, type);
        if (nodeAt(index - 1) !== node) this.state[2 * node] = first + index + 1;
        records[place] = 1;
        records.writeUInt16BE(type, place + GROUP.type);
        records.writeUInt32BE(nodeAt(index + 1) === node ? first + index + 1 : NONE, place + GROUP.next);
        for (let direction = 0; direction < DIRECTIONS; direction++)
          records.writeUInt32BE(this.headOf(chain + direction), place + GROUP.chains + 4 * direction);
        records.writeUInt32BE(node, place + GROUP.node);
      }
      append(files, "groups", records);
    }
  }

  /** The chain that each relationship joins at one end. */
  private chainsOf(ends: Int32Array, others: Int32Array, types: Int32Array, direction: number): Uint32Array {
    const [chains, { state }] = [new Uint32Array(ends.length), this];
    // With no branch in this loop, the processor waits for many nodes' memory at once.
    for (let row = 0; row < ends.length; row++) chains[row] = state[2 * (ends[row] as number) + 1] as number;
    for (let row = 0; row < ends.length; row++) {
      const node = ends[row] as number;
      if ((chains[row] as number) < this.denseDegree) chains[row] = node;
      else {
        const isLoop = node === others[row];
        const chain = this.firstChainOf(node, types[row] as number) + (isLoop ? LOOP : direction);
        if (!isLoop || direction === OUT) (this.state[2 * chain + 1] as number)++;
        chains[row] = chain;
      }
    }
    return chains;
  }

  private firstChainOf(node: number, type: number): number {
    const first = this.nodes + DIRECTIONS * this.groups.numberOf(node, type);
    if (2 * (first + DIRECTIONS) > this.state.length) {
      const larger = shared(2 * (this.nodes + DIRECTIONS * this.groups.keys.length));
      larger.set(this.state);
      this.state = larger;
    }
    return first;
  }
}

/** Puts the links back in place of the chains' numbers. A chain's head has a flag, and the chain's length. */
export function linkBack(files: StoreFiles, state: Uint32Array): void {
  const file = new RecordFile(files.folder, "relationships");
  /** For each chain, the relationship that was seen last. Before the first, its length and the bit `IS_HEAD`. */
  const later = new Int32Array(state.length / 2);
  for (let chain = 0; chain < later.length; chain++) later[chain] = (state[2 * chain + 1] as number) | IS_HEAD;
  const room = file.roomFor(RECORDS_AT_ONCE);
  for (let end = highId(files, "relationships"); end > 0; end -= RECORDS_AT_ONCE) {
    const start = Math.max(0, end - RECORDS_AT_ONCE);
    const records = file.read(start, end - start, room);
    const view = viewOf(records);
    for (let id = end - 1, place = records.length - SIZE; id >= start; id--, place -= SIZE) {
      const links = place + RELATIONSHIP.links;
      const out = view.getUint32(links);
      const into = view.getUint32(links + TARGET_SIDE);
      const afterOut = later[out] as number;
      const afterInto = later[into] as number;
      view.setInt32(links, afterOut & ~IS_HEAD);
      view.setInt32(links + TARGET_SIDE, afterInto & ~IS_HEAD);
      view.setUint8(place + RELATIONSHIP.flags, (afterOut >>> 31) | ((afterInto >>> 31) << 1));
      later[out] = later[into] = id;
    }
    file.write(start, records);
  }
}
