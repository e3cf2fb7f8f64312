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

/** A typed array must start at a multiple of its width. */
function aligned(bytes: Uint8Array): [buffer: ArrayBufferLike, offset: number] {
  const { buffer, byteOffset } = bytes.byteOffset % 8 === 0 ? bytes : new Uint8Array(bytes);
  return [buffer, byteOffset];
}

/** For a column of INTEGER that has no NULL. */
export function integersOf({ bytes }: Vector): Int32Array {
  return new Int32Array(...aligned(bytes), bytes.length / 4);
}

export function floatsOf(bytes: Uint8Array): Float64Array {
  return new Float64Array(...aligned(bytes), bytes.length / 8);
}

export function bytesOfVector({ valid, bytes, items }: Vector): number {
  return valid.length + bytes.length + (items ? bytesOfVector(items) : 0);
}
