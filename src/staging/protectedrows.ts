/** Rows that a rejected record also describes. The fold has only a part of each, so a sync leaves them as they are. */
export type ProtectedRows = BigUint64Array;

/** A node is its own source and target. */
const pairOf = (source: number, target: number): bigint => (BigInt(source) << 32n) | BigInt(target);

/** Sorted, in memory that all threads share. The ends are ordinals. */
export function protectedRowsOf(rows: { source: number; target: number | null }[]): ProtectedRows {
  const pairs = new BigUint64Array(new SharedArrayBuffer(8 * rows.length));
  for (const [index, { source, target }] of rows.entries()) pairs[index] = pairOf(source, target ?? source);
  return pairs.sort();
}

export function isProtected(pairs: ProtectedRows | undefined, source: number, target = source): boolean {
  if (!pairs) return false;
  const wanted = pairOf(source, target);
  let [low, high] = [0, pairs.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((pairs[middle] as bigint) < wanted) low = middle + 1;
    else high = middle;
  }
  return pairs[low] === wanted;
}
