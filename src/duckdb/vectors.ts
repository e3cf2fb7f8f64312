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

/** The rows of each vector in turn. */
export function concat(all: Vector[]): Vector {
  const parts = all.filter(({ valid }) => valid.length > 0);
  const valid = Buffer.concat(parts.map((part) => part.valid));
  const bytes = Buffer.concat(parts.map((part) => part.bytes));
  if (!parts[0]?.starts) return { valid, bytes };
  const starts = new Int32Array(valid.length + 1);
  let row = 0;
  for (const { starts: own = starts } of parts) {
    const shift = (starts[row] as number) - (own[0] as number);
    for (let index = 1; index < own.length; index++) starts[++row] = (own[index] as number) + shift;
  }
  return { valid, bytes, starts, items: parts[0].items && concat(parts.flatMap(({ items }) => items ?? [])) };
}

function pick<Values extends Uint8Array | Int32Array>(
  from: Values,
  width: number,
  rows: Int32Array,
  to: Values,
): Values {
  for (let row = 0, place = 0; row < rows.length; row++)
    for (let part = 0; part < width; part++) to[place++] = from[(rows[row] as number) * width + part] as number;
  return to;
}

/** The rows with these numbers, in that order. */
export function gather(vector: Vector, rows: Int32Array): Vector {
  const { bytes, starts: from, items } = vector;
  const valid = pick(vector.valid, 1, rows, new Uint8Array(rows.length));
  if (!from) {
    const width = bytes.length / (vector.valid.length || 1);
    if (width < 4) return { valid, bytes: pick(bytes, width, rows, new Uint8Array(width * rows.length)) };
    const words = pick(integersOf(vector), width / 4, rows, new Int32Array((width / 4) * rows.length));
    return { valid, bytes: new Uint8Array(words.buffer) };
  }
  const starts = new Int32Array(rows.length + 1);
  for (let row = 0; row < rows.length; row++) {
    const own = rows[row] as number;
    starts[row + 1] = (starts[row] as number) + (from[own + 1] as number) - (from[own] as number);
  }
  const size = starts[rows.length] as number;
  const [texts, places] = [Buffer.allocUnsafe(items ? 0 : size), new Int32Array(items ? size : 0)];
  for (let row = 0; row < rows.length; row++) {
    let start = (from[rows[row] as number] as number) - (from[0] as number);
    const end = starts[row + 1] as number;
    if (items) for (let item = starts[row] as number; item < end; item++) places[item] = start++;
    else copyBytes(bytes, start, start + end - (starts[row] as number), texts, starts[row] as number);
  }
  return { valid, bytes: texts, starts, items: items && gather(items, places) };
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
