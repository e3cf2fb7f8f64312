/** One column of some rows, as plain memory. The client library would make an object or a call for each value. */
export interface Vector {
  /** 1 for each row that is not NULL. */
  valid: Uint8Array;
  /** Little-endian values of one width, or texts as UTF-8, end to end. */
  bytes: Uint8Array;
  /** Where each text or list starts, and then where the last one ends. The first need not be 0. */
  starts?: Int32Array;
  items?: Vector;
}

export interface Batch {
  rows: number;
  vectors: Vector[];
}

/** `TypedArray.set` costs more than a loop does for a short text. */
const SHORT_TEXT = 48;

export function copyBytes(from: Uint8Array, start: number, end: number, to: Uint8Array, place: number): void {
  if (end - start > SHORT_TEXT) to.set(from.subarray(start, end), place);
  else for (let index = start; index < end; index++) to[place++] = from[index] as number;
}

export function sliceOf(vector: Vector, start: number, end: number): Vector {
  const { bytes, starts, items } = vector;
  const valid = vector.valid.subarray(start, end);
  const width = bytes.length / (vector.valid.length || 1);
  if (!starts) return { valid, bytes: bytes.subarray(start * width, end * width) };
  const [first, last] = [start, end].map((row) => (starts[row] as number) - (starts[0] as number)) as [number, number];
  const own = { valid, starts: starts.subarray(start, end + 1) };
  return items ? { ...own, bytes, items: sliceOf(items, first, last) } : { ...own, bytes: bytes.subarray(first, last) };
}

/** For a column of DOUBLE that has no NULL. Counts and ordinals are read so, since JavaScript is slow with 64 bits. */
export function numbersOf({ bytes }: Vector): Float64Array {
  const { buffer, byteOffset } = bytes.byteOffset % 8 === 0 ? bytes : new Uint8Array(bytes);
  return new Float64Array(buffer, byteOffset, bytes.length / 8);
}
