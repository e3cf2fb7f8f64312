import { range } from "../../../util/lists.js";
import { writeInteger } from "../../../values/sink.js";
import { ArrayEncoder, NUMBERS_HEADER } from "./arrays.js";
import type { Chains } from "./chains.js";
import { DynamicRecords, readChain } from "./dynamic.js";
import { rebase, recordSize, type StoreFiles, viewOf } from "./records.js";

/** The field for labels has 40 bits: the lower 32 at `labels`, and the others at `labelsHigh`. */
export const NODE = { relationship: 1, property: 5, labels: 9, labelsHigh: 13, dense: 14 } as const;
const SIZE = recordSize("nodes");
/** Up to 7 labels share the field's lowest 36 bits, below their count. Otherwise it points to a list. */
const [MOST_INLINE, INLINE_BITS] = [7, 36];
export const HAS_LIST = 0x80;

function widthOf(count: number): number {
  return 2 ** Math.floor(INLINE_BITS / count);
}

function inlineField(labels: number[]): number | undefined {
  const width = widthOf(labels.length);
  if (labels.length > MOST_INLINE || labels.some((label) => label >= width)) return undefined;
  return labels.reduce((field, label, index) => field + label * width ** index, labels.length * 2 ** INLINE_BITS);
}

/** The labels of a node whose field has these parts. */
export function labelsIn(folder: string, high: number, low: number): number[] {
  if (high & HAS_LIST) {
    const list = readChain(folder, "labelLists", low).subarray(NUMBERS_HEADER + 8);
    return range(list.length / 8).map((index) => list.readUInt32LE(8 * index));
  }
  const [count, bits] = [high >> 4, (high & 15) * 2 ** 32 + low];
  return range(count).map((index) => Math.floor(bits / widthOf(count) ** index) % widthOf(count));
}

/** Makes nodes' records, but for their properties. */
export class NodeEncoder {
  /** By group. */
  private readonly labels: { ids: number[]; field?: number }[];
  private readonly lists = new DynamicRecords("labelLists");
  private lastList = 0;
  private readonly array = new ArrayEncoder((payload) => {
    this.lastList = this.lists.add(payload);
  });

  constructor(
    private readonly files: StoreFiles,
    private readonly chains: Chains,
    labelsByGroup: number[][],
  ) {
    this.labels = labelsByGroup.map((given) => {
      const ids = [...new Set(given)].sort((a, b) => a - b);
      return { ids, field: inlineField(ids) };
    });
  }

  encode(ordinals: Int32Array, groups: Int32Array, records: Uint8Array): void {
    const view = viewOf(records);
    for (let row = 0, place = 0; row < ordinals.length; row++, place += SIZE) {
      const node = ordinals[row] as number;
      const { ids, field } = this.labels[groups[row] as number] as { ids: number[]; field?: number };
      view.setUint8(place, 1);
      view.setUint32(place + NODE.relationship, this.chains.headOf(node));
      view.setUint32(place + NODE.labels, field === undefined ? this.addList(node, ids) : field >>> 0);
      view.setUint8(place + NODE.labelsHigh, field === undefined ? HAS_LIST : field / 2 ** 32);
      view.setUint8(place + NODE.dense, this.chains.isDense(node) ? 1 : 0);
    }
    const base = this.lists.flush(this.files);
    for (let place = 0; place < records.length; place += SIZE)
      if (records[place + NODE.labelsHigh] === HAS_LIST) rebase(view, place + NODE.labels, base);
  }

  /** A list starts with its owner. */
  private addList(node: number, ids: number[]): number {
    this.array.list("INT", 1 + ids.length);
    for (const id of [node, ...ids]) writeInteger(id, this.array);
    return this.lastList;
  }
}
