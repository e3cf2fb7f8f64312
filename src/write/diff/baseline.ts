/**
 * A topic's new message makes an edge even if an equal edge is stored. A merge that is run again after a stop must
 * still not write that edge twice. So before its first write, a merge saves how many equal edges there were: the baseline.
 */
import type { NodeIds } from "../ids.js";

export interface Baseline {
  /** A hash of each node's key, by ordinal. Unlike an ordinal or an id, it is the same in the next run. */
  keyHashes: NodeIds["cells"];
  /** An edge's hash and its count in turn, with the hashes in rising order. */
  counts: Float64Array;
}

/** Passed in, since the baseline is saved together with the topic's offsets. */
export interface BaselineFile {
  /** What a stopped merge from the same offsets saved. Without such a merge, it is empty. */
  readBaseline(): Promise<Float64Array>;
  saveBaseline(counts: Float64Array): Promise<void>;
}

export function baselineCount({ counts }: Baseline, hash: number): number | undefined {
  let [low, high] = [0, counts.length / 2];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((counts[2 * middle] as number) < hash) low = middle + 1;
    else high = middle;
  }
  return counts[2 * low] === hash ? counts[2 * low + 1] : undefined;
}
