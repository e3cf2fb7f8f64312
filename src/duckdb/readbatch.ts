import { createRequire } from "node:module";
import type * as Bindings from "@duckdb/node-bindings";
import { type Batch, copyBytes, gather, sliceOf, type Vector } from "./vectors.js";

const native: typeof Bindings = createRequire(import.meta.url)("@duckdb/node-bindings");
const { Type } = native;

const WIDTHS = new Map([
  [Type.BOOLEAN, 1],
  [Type.INTEGER, 4],
  [Type.DATE, 4],
  [Type.FLOAT, 4],
  [Type.BIGINT, 8],
  [Type.DOUBLE, 8],
]);
/** A text has an entry of 16 bytes: its length, and then itself or, if it is longer than this, a prefix and a pointer. */
const MOST_INLINE_BYTES = 12;
/** Texts this near to each other lie in one allocation. */
const LARGEST_GAP = 16;

function validityOf(vector: Bindings.Vector, rows: number): Uint8Array {
  const [bits, valid] = [native.vector_get_validity(vector, 8 * Math.ceil(rows / 64)), new Uint8Array(rows)];
  if (!bits) return valid.fill(1);
  for (let row = 0; row < rows; row++) valid[row] = ((bits[row >> 3] as number) >> (row & 7)) & 1;
  return valid;
}

/** `lengths` has each row's at every fourth place. */
function startsOf(valid: Uint8Array, lengths: Uint32Array): Int32Array {
  const starts = new Int32Array(valid.length + 1);
  for (let row = 0; row < valid.length; row++)
    starts[row + 1] = (starts[row] as number) + (valid[row] ? (lengths[4 * row] as number) : 0);
  return starts;
}

function readTexts(entries: Uint8Array, valid: Uint8Array): Vector {
  const words = new Uint32Array(entries.buffer, entries.byteOffset, 4 * valid.length);
  const starts = startsOf(valid, words);
  const bytes = Buffer.allocUnsafe(starts[valid.length] as number);
  const lengthOf = (row: number): number => (starts[row + 1] as number) - (starts[row] as number);
  const addressOf = (row: number): number => (words[4 * row + 2] as number) + 2 ** 32 * (words[4 * row + 3] as number);
  let [run, base]: [Uint8Array, number] = [new Uint8Array(), 0];
  for (let row = 0; row < valid.length; row++) {
    const length = lengthOf(row);
    if (length <= MOST_INLINE_BYTES) {
      copyBytes(entries, 16 * row + 4, 16 * row + 4 + length, bytes, starts[row] as number);
      continue;
    }
    const address = addressOf(row);
    if (address < base || address + length > base + run.length) {
      let end = address + length;
      for (let next = row + 1; next < valid.length; next++) {
        if (lengthOf(next) <= MOST_INLINE_BYTES) continue;
        if (addressOf(next) < address || addressOf(next) > end + LARGEST_GAP) break;
        end = Math.max(end, addressOf(next) + lengthOf(next));
      }
      base = address;
      run = native.get_data_from_pointer(entries.buffer as ArrayBuffer, entries.byteOffset + 16 * row + 8, end - base);
    }
    copyBytes(run, address - base, address - base + length, bytes, starts[row] as number);
  }
  return { valid, bytes, starts };
}

function readLists(vector: Bindings.Vector, entries: Uint8Array, valid: Uint8Array): Vector {
  const words = new Uint32Array(entries.buffer, entries.byteOffset, 4 * valid.length);
  const starts = startsOf(valid, words.subarray(2));
  const count = starts[valid.length] as number;
  const all = readVector(native.list_vector_get_child(vector), count && native.list_vector_get_size(vector));
  const isPacked = valid.every((isValid, row) => !isValid || words[4 * row] === starts[row]);
  if (isPacked) return { valid, bytes: new Uint8Array(), starts, items: sliceOf(all, 0, count) };
  // DuckDB may keep the items in any order, with gaps.
  const places = new Int32Array(count);
  for (let row = 0, item = 0; row < valid.length; row++)
    for (let place = words[4 * row] as number; item < (starts[row + 1] as number); ) places[item++] = place++;
  return { valid, bytes: new Uint8Array(), starts, items: gather(all, places) };
}

function readVector(vector: Bindings.Vector, rows: number): Vector {
  if (rows === 0) return { valid: new Uint8Array(), bytes: new Uint8Array() };
  const type = native.get_type_id(native.vector_get_column_type(vector));
  const [valid, data] = [validityOf(vector, rows), native.vector_get_data(vector, rows * (WIDTHS.get(type) ?? 16))];
  if (WIDTHS.has(type)) return { valid, bytes: new Uint8Array(data) };
  if (type === Type.LIST) return readLists(vector, data, valid);
  if (type === Type.VARCHAR || type === Type.BLOB) return readTexts(data, valid);
  throw new Error(`DuckDB's type ${type} cannot be read as a vector.`);
}

export function readColumn(chunk: Bindings.DataChunk, column: number): Vector {
  return readVector(native.data_chunk_get_vector(chunk, column), native.data_chunk_get_size(chunk));
}

/** A copy, which outlasts the chunk. */
export function readBatch(chunk: Bindings.DataChunk): Batch {
  const [rows, length] = [native.data_chunk_get_size(chunk), native.data_chunk_get_column_count(chunk)];
  return {
    rows,
    vectors: Array.from({ length }, (_, column) => readColumn(chunk, column)),
  };
}
