/**
 * A packed row has a row's stored values end to end, in the form in which Bolt sends them, with a null for each that is
 * missing. A column's `slot` is its place there. DuckDB sees only one BLOB for the row, which is NULL if it has no value.
 * A short row is that BLOB. Any other waits in the rows file, and the BLOB refers to it.
 */
import { closeSync, openSync, readSync } from "node:fs";
import { VectorBuilder } from "../duckdb/vectorbuilder.js";
import { copyBytes, type Vector } from "../duckdb/vectors.js";
import type { Column } from "../plan/plan.js";
import type { ByteWriter } from "../util/bytewriter.js";
import { JsonSink } from "../values/decoding.js";
import type { Json } from "../values/encoding.js";
import { PackReader } from "../values/packreader.js";
import { NULL, TEXT } from "../values/packstream.js";
import type { ValueSink } from "../values/sink.js";
import { itemType, type Scalar, type ValueType } from "../values/types.js";
import type { Cells } from "./cells.js";
import { appendRows, type RowsFile } from "./rowsfile.js";

/** The name of that BLOB's column. */
export const PACKED = "packed";
/** A staged row also has this number, which is the same for rows that fill the same slots. */
export const FILLED = "filled";

/** A reference is this byte, with which no value begins, and then 6 bytes of offset and 4 of length. */
const REFERENCE = 0xc4;
const REFERENCE_BYTES = 11;
/**
 * A read from the file for a row costs more than moving a short one along. Nodes are mostly read back in the order in
 * which they were packed, many at a time, and edges never are.
 */
export const MOST_INLINE_BYTES = { nodes: 128, edges: 2048 };
const WINDOW_BYTES = 1 << 24;

export const isPacked = ({ slot }: { slot?: number }): boolean => slot !== undefined;

export function slotsOf(columns: { slot?: number }[]): number {
  return columns.filter(isPacked).length;
}

/**
 * Makes the BLOBs for rows that lie end to end in `rows`. `starts` has where each begins, and then where the last ends.
 * An empty one is NULL.
 */
export function toBlobs(rows: Buffer, starts: Int32Array, mostInline: number, file: RowsFile): Vector {
  const valid = new Uint8Array(starts.length - 1);
  let longest = 0;
  for (let row = 0; row < valid.length; row++) {
    const length = (starts[row + 1] as number) - (starts[row] as number);
    if (length > 0) valid[row] = 1;
    if (length > longest) longest = length;
  }
  if (longest <= mostInline) return { valid, starts, bytes: rows };
  const [offset, blobs] = [appendRows(file, rows), new VectorBuilder("BLOB")];
  const reference = Buffer.alloc(REFERENCE_BYTES, REFERENCE);
  const view = new DataView(reference.buffer, reference.byteOffset);
  for (let row = 0; row < valid.length; row++) {
    const start = starts[row] as number;
    const end = starts[row + 1] as number;
    if (end === start) blobs.missing();
    else if (end - start <= mostInline) blobs.text(rows, start, end);
    else {
      view.setUint32(1, (offset + start) >>> 0, true);
      view.setUint16(5, (offset + start) / 2 ** 32, true);
      view.setUint32(7, end - start, true);
      blobs.text(reference, 0, REFERENCE_BYTES);
    }
  }
  return blobs.finish();
}

/** The values behind a column of BLOBs. It holds a window of rows in memory, and is fastest when they are read in order. */
export class PackedRows {
  reader: PackReader = new PackReader(Buffer.alloc(0));
  private readonly blobs: Buffer;
  private first = 0;
  private end = 0;
  /** For each row of the window, where each value starts, and then where the last ends. */
  private starts = new Int32Array();

  constructor(
    private readonly vector: Vector,
    readonly slots: number,
    /** Of the rows file, which only values need. */
    private readonly path = "",
  ) {
    this.blobs = Buffer.from(vector.bytes.buffer, vector.bytes.byteOffset, vector.bytes.length);
  }

  /** It needs no read. */
  lengthOf(row: number): number {
    const start = this.blobStart(row);
    return this.isReference(row) ? this.blobs.readUInt32LE(start + 7) : this.blobStart(row + 1) - start;
  }

  /** Where the row is in the rows file. Nothing, for a short one. */
  offsetOf(row: number): number | undefined {
    return this.isReference(row) ? this.blobs.readUIntLE(this.blobStart(row) + 1, 6) : undefined;
  }

  /** Where the value starts in `reader`, which this call may replace. It ends where the next slot starts. */
  startOf(row: number, slot: number): number {
    if (row < this.first || row >= this.end) this.load(row);
    return this.starts[(row - this.first) * (this.slots + 1) + slot] as number;
  }

  has(row: number, slot: number): boolean {
    const start = this.startOf(row, slot);
    return this.reader.bytes[start] !== NULL;
  }

  /** The value in this slot, of each row from `first` up to `end`. */
  copy(first: number, end: number, slot: number, to: ByteWriter): void {
    for (let row = first; row < end; ) {
      if (row < this.first || row >= this.end) this.load(row);
      const { starts, reader, slots } = this;
      const stride = slots + 1;
      const from = (row - this.first) * stride + slot;
      row = Math.min(end, this.end);
      const stop = (row - this.first) * stride;
      for (let index = from; index < stop; index += stride)
        to.append(reader.bytes, starts[index] as number, starts[index + 1] as number);
    }
  }

  private blobStart(row: number): number {
    const starts = this.vector.starts as Int32Array;
    return (starts[row] as number) - (starts[0] as number);
  }

  private isReference(row: number): boolean {
    return this.vector.valid[row] === 1 && this.blobs[this.blobStart(row)] === REFERENCE;
  }

  private load(first: number): void {
    const { slots, vector } = this;
    let end = first;
    let size = 0;
    while (end < vector.valid.length && size < WINDOW_BYTES) size += this.lengthOf(end++) || slots;
    this.first = first;
    this.end = end;
    const reader = new PackReader(this.gather(size));
    const starts = new Int32Array((end - first) * (slots + 1));
    for (let index = 0, place = 0; index < starts.length; starts[index++] = place)
      for (let slot = 0; slot < slots; slot++, place = reader.endOf(place)) starts[index++] = place;
    this.reader = reader;
    this.starts = starts;
  }

  /** Rows that follow each other in the file take one read. */
  private gather(size: number): Buffer {
    const bytes = Buffer.allocUnsafeSlow(size);
    let file: number | undefined;
    try {
      for (let row = this.first, place = 0; row < this.end; ) {
        const offset = this.offsetOf(row);
        let length = this.lengthOf(row++);
        if (length === 0) bytes.fill(NULL, place, place + this.slots);
        else if (offset === undefined)
          copyBytes(this.blobs, this.blobStart(row - 1), this.blobStart(row), bytes, place);
        else {
          while (row < this.end && this.offsetOf(row) === offset + length) length += this.lengthOf(row++);
          file ??= openSync(this.path, "r");
          if (readSync(file, bytes, place, length, offset) < length)
            throw new Error(`${this.path} was cut short. Add --restart`);
        }
        place += length || this.slots;
      }
      return bytes;
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
}

/** Of the rows behind the last of the vectors, if any column is packed. */
export function packedBytes(columns: { slot?: number }[], vectors: Vector[]): number {
  const blobs = vectors.at(-1);
  if (!blobs || !columns.some(isPacked)) return 0;
  const rows = new PackedRows(blobs, 0);
  return blobs.valid.reduce((bytes, _, row) => bytes + rows.lengthOf(row), 0);
}

const AS_JSON = new JsonSink();

/** One column of packed rows. */
export class PackedCells implements Cells {
  readonly type: ValueType;
  private readonly slot: number;
  private readonly item: Scalar;

  constructor(
    { type, slot }: Pick<Column, "type" | "slot">,
    private readonly rows: PackedRows,
  ) {
    [this.type, this.slot, this.item] = [type, slot as number, itemType(type) ?? "STRING"];
  }

  has(row: number): boolean {
    return this.rows.has(row, this.slot);
  }

  write(row: number, sink: ValueSink): void {
    const start = this.rows.startOf(row, this.slot);
    this.rows.reader.place = start;
    this.rows.reader.read(sink, this.item);
  }

  json(row: number): Json {
    if (this.has(row)) this.write(row, AS_JSON);
    return AS_JSON.take();
  }

  /** Where a text of more than `least` bytes is in the rows file. */
  longText(row: number, least: number): [offset: number, bytes: number] | undefined {
    const { rows, slot } = this;
    const [offset, start, end] = [rows.offsetOf(row), rows.startOf(row, slot), rows.startOf(row, slot + 1)];
    if (offset === undefined || this.type !== "STRING" || end - start <= least) return undefined;
    const text = start + (rows.reader.bytes[start] === TEXT[1] + 1 ? 3 : 5);
    return [offset + text - rows.startOf(row, 0), end - text];
  }

  copy(first: number, end: number, to: ByteWriter): void {
    this.rows.copy(first, end, this.slot, to);
  }
}
