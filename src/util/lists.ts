export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  let lastKey: K | undefined;
  let group: T[] | undefined;
  for (const item of items) {
    const key = keyOf(item);
    // Rows mostly come in long runs of one key.
    if (!group || key !== lastKey) group = groups.get(key);
    lastKey = key;
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** For an index that the plan or the fold guarantees. */
export function at<T>(items: readonly T[], index: number): T {
  const item = items[index];
  if (item === undefined) throw new RangeError(`No item ${index} among ${items.length}.`);
  return item;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (at(sorted, (sorted.length - 1) >> 1) + at(sorted, sorted.length >> 1)) / 2;
}

/** Each part holds pairs of numbers, one after the other. So does the result, with all the pairs in rising order, in memory that all threads share. */
export function sortedPairs(parts: ArrayLike<number>[]): Float64Array {
  const all = new Float64Array(sum(parts.map(({ length }) => length)));
  let offset = 0;
  for (const part of parts) {
    all.set(part, offset);
    offset += part.length;
  }
  const value = (place: number): number => all[place] as number;
  const order = Uint32Array.from({ length: all.length / 2 }, (_, index) => 2 * index);
  order.sort((a, b) => value(a) - value(b) || value(a + 1) - value(b + 1));
  const sorted = new Float64Array(new SharedArrayBuffer(all.byteLength));
  for (let place = 0; place < all.length; place++) sorted[place] = value((order[place >>> 1] as number) + (place & 1));
  return sorted;
}

/** Computes the value for each key only once. */
export function memoized<K, T>(compute: (key: K) => T): (key: K) => T {
  const known = new Map<K, T>();
  return (key) => known.get(key) ?? remember(known, key, () => compute(key));
}

/** The key's value, which is made and kept when it is first asked for. */
export function remember<K, T>(known: Map<K, T>, key: K, make: () => T): T {
  if (!known.has(key)) known.set(key, make());
  return known.get(key) as T;
}
