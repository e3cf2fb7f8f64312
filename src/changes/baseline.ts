/**
 * A topic's new message, or an IMPORT's row, makes an edge even if an equal edge is stored. A load that is run again after
 * a stop must still not write that edge twice. So before its first write, it saves how many equal edges there were: the baseline.
 */
export interface Baseline {
  /** An edge's hash and its count in turn, with the hashes in rising order. Empty, before the first write. */
  counts: Float64Array;
  /** An edge that has no count had no equal. Otherwise it has come since, and all its equals are earlier. */
  isWhole?: boolean;
  /** For a topic, a hash of each node's key, by ordinal. Unlike an ordinal, it is the same in the next run's fold. */
  keyHashes?: Float64Array;
}

/** Passed in, since a topic's baseline is saved together with its offsets. */
export interface BaselineFile {
  /** What a stopped merge from the same offsets saved. Without such a merge, it is empty. */
  readBaseline(): Promise<Float64Array>;
  saveBaseline(counts: Float64Array): Promise<void>;
}

/** How many of the `stored` edges with this hash were there before the load. Some may have been deleted since. */
export function countEarlier({ counts, isWhole }: Baseline, hash: number, stored: number): number {
  let [low, high] = [0, counts.length / 2];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((counts[2 * middle] as number) < hash) low = middle + 1;
    else high = middle;
  }
  if (counts[2 * low] === hash) return Math.min(stored, counts[2 * low + 1] as number);
  return isWhole ? 0 : stored;
}
