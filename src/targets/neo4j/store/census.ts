/** The counts and the lookup indexes. They are made from the records as written, so checking them checks those. */
import { join } from "node:path";
import { at, range, sum } from "../../../util/lists.js";
import { LOOKUP_RULES } from "../schema.js";
import { MOST_TYPES, RECORDS_AT_ONCE, RELATIONSHIP } from "./chains.js";
import { ANY, Counts } from "./countstore.js";
import { HAS_LIST, labelsIn, NODE } from "./nodes.js";
import { highId, RecordFile, type StoreFiles, viewOf } from "./records.js";
import { type TreeLayout, writeTree } from "./tree.js";

/** A key is a token and a run of 64 ids, and its value has a bit for each that has the token. */
const LOOKUP_LAYOUT: TreeLayout = { name: "004c534c000000400000000000000001", key: 10, value: 8 };

const ONLINE = 0;

class LookupIndex {
  /** By token, three numbers for each run: its number, and the lower and upper half of its bits. */
  readonly runs: number[][] = [];

  /** By rising `id`. */
  add(token: number, id: number): void {
    const runs = this.runsOf(token);
    if (runs.length === 0 || runs[runs.length - 3] !== id >>> 6) runs.push(id >>> 6, 0, 0);
    (runs[runs.length - 2 + ((id >> 5) & 1)] as number) |= 1 << id;
  }

  /** For the runs of later ids. */
  append(later: number[][]): void {
    for (const [token, runs] of later.entries()) for (const number of runs ?? []) this.runsOf(token).push(number);
  }

  private runsOf(token: number): number[] {
    this.runs[token] ??= [];
    return this.runs[token];
  }

  write(folder: string, rule: number): void {
    let [token, index] = [0, 0];
    const put = (page: Buffer, key: number, value: number): void => {
      while (index >= (this.runs[token]?.length ?? 0)) [token, index] = [token + 1, 0];
      const runs = at(this.runs, token);
      page.writeUInt32BE(token, key);
      page.writeUInt32BE(at(runs, index++), key + 4);
      page.writeInt32BE(at(runs, index++), value + 4);
      page.writeInt32BE(at(runs, index++), value);
    };
    const path = join(folder, `schema/index/token-lookup-1.0/${rule}/index-${rule}`);
    writeTree(path, LOOKUP_LAYOUT, Uint8Array.of(ONLINE), {
      count: sum(this.runs.map(({ length }) => length / 3)),
      put,
    });
  }
}

/** Counts numbers that mostly come in runs. */
class RunCounter {
  private readonly counts = new Map<number, number>();
  private last = -1;
  private run = 0;

  add(key: number): void {
    if (key !== this.last) this.endRun();
    this.last = key;
    this.run++;
  }

  totals(): Map<number, number> {
    this.endRun();
    return this.counts;
  }

  private endRun(): void {
    if (this.run > 0) this.counts.set(this.last, (this.counts.get(this.last) ?? 0) + this.run);
    this.run = 0;
  }
}

/** From the first up to the second. */
export type Ids = [first: number, end: number];

function scan(
  files: StoreFiles,
  name: "nodes" | "relationships",
  [first, last]: Ids,
  visit: (view: DataView, place: number, id: number) => void,
): void {
  const file = new RecordFile(files.folder, name);
  const room = file.roomFor(RECORDS_AT_ONCE);
  for (let start = first; start < last; start += RECORDS_AT_ONCE) {
    const end = Math.min(last, start + RECORDS_AT_ONCE);
    const view = viewOf(file.read(start, end - start, room));
    for (let id = start, place = 0; id < end; id++, place += file.size)
      if (view.getUint8(place)) visit(view, place, id);
  }
}

export interface NodeCensus {
  /** The combinations of labels that there are, and how many nodes have each. */
  combinations: number[][];
  totals: Map<number, number>;
  /** Each node's combination, in memory that all threads share. */
  ofNode: Uint32Array;
}

/** Of some relationships. The keys of the counts are an end's combination times `MOST_TYPES`, plus the type. */
export interface RelationshipCensus extends Record<"sources" | "targets", Map<number, number>> {
  runs: number[][];
}

/** Also writes their lookup index. */
export function countNodes(files: StoreFiles): NodeCensus {
  const [index, nodes] = [new LookupIndex(), new RunCounter()];
  const ofNode = new Uint32Array(new SharedArrayBuffer(4 * highId(files, "nodes")));
  const [combinations, numbers]: [number[][], Map<number | string, number>] = [[], new Map()];
  let [lastField, number] = [-1, 0];
  scan(files, "nodes", [0, ofNode.length], (view, place, id) => {
    const high = view.getUint8(place + NODE.labelsHigh);
    const low = view.getUint32(place + NODE.labels);
    const field = high * 2 ** 32 + low;
    if (field !== lastField) {
      const key = high & HAS_LIST ? `${labelsIn(files.folder, high, low)}` : field;
      if (!numbers.has(key)) numbers.set(key, combinations.push(labelsIn(files.folder, high, low)) - 1);
      [lastField, number] = [field, numbers.get(key) as number];
    }
    ofNode[id] = number;
    nodes.add(number);
    for (const label of combinations[number] as number[]) index.add(label, id);
  });
  index.write(files.folder, LOOKUP_RULES.NODE.id);
  return { combinations, totals: nodes.totals(), ofNode };
}

/** A part for each thread. None begins in the middle of a lookup index's run of ids. */
export function censusParts(files: StoreFiles, threads: number): Ids[] {
  const count = highId(files, "relationships");
  const size = RECORDS_AT_ONCE * Math.ceil(count / threads / RECORDS_AT_ONCE);
  return range(count && Math.ceil(count / size)).map((part) => [part * size, Math.min(count, (part + 1) * size)]);
}

export function countRelationships(files: StoreFiles, ids: Ids, ofNode: Uint32Array): RelationshipCensus {
  const [index, sources, targets] = [new LookupIndex(), new RunCounter(), new RunCounter()];
  scan(files, "relationships", ids, (view, place, id) => {
    const type = view.getUint16(place + RELATIONSHIP.type);
    index.add(type, id);
    sources.add((ofNode[view.getUint32(place + RELATIONSHIP.source)] as number) * MOST_TYPES + type);
    targets.add((ofNode[view.getUint32(place + RELATIONSHIP.target)] as number) * MOST_TYPES + type);
  });
  return { runs: index.runs, sources: sources.totals(), targets: targets.totals() };
}

/** `parts` are in the order of their ids. */
export function writeCensus(
  files: StoreFiles,
  { combinations, totals }: NodeCensus,
  parts: RelationshipCensus[],
): void {
  const [counts, index] = [new Counts(), new LookupIndex()];
  const labelsOf = (key: number): number[] => at(combinations, Math.floor(key / MOST_TYPES));
  for (const [combination, count] of totals)
    for (const label of [ANY, ...at(combinations, combination)]) counts.addNodes(label, count);
  for (const { runs, sources, targets } of parts) {
    index.append(runs);
    for (const [key, count] of sources)
      for (const label of [ANY, ...labelsOf(key)]) counts.addRelationships(label, key % MOST_TYPES, ANY, count);
    for (const [key, count] of targets)
      for (const label of labelsOf(key)) counts.addRelationships(ANY, key % MOST_TYPES, label, count);
  }
  index.write(files.folder, LOOKUP_RULES.RELATIONSHIP.id);
  counts.write(files.folder);
}
