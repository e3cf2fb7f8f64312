import { floatsOf, type Vector } from "../duckdb/vectors.js";
import type { Column } from "../plan/plan.js";
import type { ByteWriter } from "../util/bytewriter.js";
import { at } from "../util/lists.js";
import { dateText } from "../values/canonical.js";
import type { Json } from "../values/encoding.js";
import { type ValueSink, writeDateTime, writeValue } from "../values/sink.js";
import { itemType, type Scalar, type ValueType } from "../values/types.js";
import type { Overflow } from "./overflow.js";
import { isPacked, PACKED, PackedCells, PackedRows, slotsOf } from "./packedrows.js";

/** The values of one column of the fold, for the rows of a batch. */
export interface Cells {
  readonly type: ValueType;
  has(row: number): boolean;
  /** For a value that is there, and is not a MAP. It makes no object for it, unless the column is of any type. */
  write(row: number, sink: ValueSink): void;
  json(row: number): Json;
  /** Rows of a column that is already in PackStream. A missing value is a null. */
  copy?(first: number, end: number, to: ByteWriter): void;
}

/** Where the values are that the fold's vectors only refer to. */
export interface Referents {
  path: string;
  overflow?: Overflow;
}

export type CellsLayout = Pick<Column, "type" | "slot">[];

/** SQL for the vectors that `cellsOf` takes. */
export function vectorNames(columns: CellsLayout): string[] {
  const held = columns.flatMap((column, index) => (isPacked(column) ? [] : `p${index}`));
  return columns.some(isPacked) ? [...held, PACKED] : held;
}

export function cellsOf(columns: CellsLayout, vectors: Vector[], { path, overflow }: Referents): Cells[] {
  const slots = slotsOf(columns);
  const packed = slots > 0 ? new PackedRows(at(vectors, vectors.length - 1), slots, path) : undefined;
  let next = 0;
  return columns.map((column) =>
    packed && isPacked(column)
      ? new PackedCells(column, packed)
      : new VectorCells(column.type, at(vectors, next++), overflow),
  );
}

/** A column that DuckDB holds. */
export class VectorCells implements Cells {
  private readonly valid: Uint8Array;
  private readonly bytes: Buffer;
  private readonly view: DataView;
  private readonly starts: Int32Array;
  private readonly items?: VectorCells;

  constructor(
    readonly type: ValueType,
    vector: Vector,
    private readonly overflow?: Overflow,
  ) {
    const { buffer, byteOffset, length } = vector.bytes;
    this.valid = vector.valid;
    this.bytes = Buffer.from(buffer, byteOffset, length);
    this.view = new DataView(buffer, byteOffset, length);
    this.starts = vector.starts ?? new Int32Array();
    this.items = vector.items && new VectorCells(itemType(type) as Scalar, vector.items);
  }

  has(row: number): boolean {
    return this.valid[row] === 1;
  }

  write(row: number, sink: ValueSink): void {
    const { type, view, bytes } = this;
    if (type === "INT") sink.integer(view.getInt32(8 * row + 4, true), view.getUint32(8 * row, true));
    else if (type === "FLOAT") sink.float(view.getFloat64(8 * row, true));
    else if (type === "STRING") this.writeText(row, sink);
    else if (type === "DATETIME") writeDateTime(bytes, this.startOf(row), this.startOf(row + 1), sink);
    else if (type === "DATE") sink.date(view.getInt32(4 * row, true));
    else if (type === "BOOL") sink.boolean(bytes[row] === 1);
    else if (type === "FLOAT[]") sink.floats(this.floats(row));
    else if (this.items) this.writeList(row, this.items, sink);
    else writeValue(type as Scalar | "ANY", this.json(row), sink);
  }

  json(row: number): Json {
    if (!this.has(row)) return null;
    return this.overflow?.resolve(this.heldJson(row)) ?? this.heldJson(row);
  }

  /** Adds each row's bytes to `own`, and to `behind` those that it has a stand-in for. */
  measure(own: Float64Array, behind: Float64Array): void {
    const { valid, items, overflow } = this;
    const width = this.bytes.length / valid.length;
    for (let row = 0; row < valid.length; row++) {
      const bytes = this.starts.length === 0 ? width : this.startOf(row + 1) - this.startOf(row);
      own[row] = (own[row] as number) + 2 + (valid[row] ? (items?.bytesOf(this.startOf(row), bytes) ?? bytes) : 0);
      if (overflow && this.isStandIn(row)) behind[row] = (behind[row] as number) + overflow.sizeOf(this.heldJson(row));
    }
  }

  private bytesOf(first: number, count: number): number {
    return 8 * count + (this.starts.length > 0 ? this.startOf(first + count) - this.startOf(first) : 0);
  }

  private startOf(row: number): number {
    return (this.starts[row] as number) - (this.starts[0] as number);
  }

  private isStandIn(row: number): boolean {
    const { type, overflow, items } = this;
    if (!overflow || this.starts.length === 0) return false;
    const [start, end] = [this.startOf(row), this.startOf(row + 1)];
    if (type === "FLOAT[]") return end - start > 1 && overflow.marksList(items?.view.getFloat64(8 * start, true));
    return (type === "STRING" || type === "ANY") && overflow.marksText(this.bytes, start, end, type);
  }

  private writeText(row: number, sink: ValueSink): void {
    const aside = this.isStandIn(row) && this.overflow?.utf8(this.heldJson(row) as string);
    if (aside) sink.text(aside, 0, aside.length);
    else sink.text(this.bytes, this.startOf(row), this.startOf(row + 1));
  }

  private writeList(row: number, items: VectorCells, sink: ValueSink): void {
    const [start, end] = [this.startOf(row), this.startOf(row + 1)];
    sink.list(items.type as Scalar, end - start);
    for (let item = start; item < end; item++) items.write(item, sink);
  }

  private floats(row: number): Float64Array {
    const aside = this.isStandIn(row) && this.json(row);
    if (aside instanceof Float64Array) return aside;
    return floatsOf((this.items as VectorCells).bytes.subarray(8 * this.startOf(row), 8 * this.startOf(row + 1)));
  }

  /** With its stand-in, if it has one. */
  private heldJson(row: number): Json {
    const { type, view, bytes, items } = this;
    if (type === "FLOAT") return view.getFloat64(8 * row, true);
    if (type === "BOOL") return bytes[row] === 1;
    if (type === "DATE") return dateText(view.getInt32(4 * row, true));
    if (type === "INT") {
      const value = view.getBigInt64(8 * row, true);
      return Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`;
    }
    const [start, end] = [this.startOf(row), this.startOf(row + 1)];
    if (items) return Array.from({ length: end - start }, (_, item) => items.heldJson(start + item));
    const text = bytes.toString("utf8", start, end);
    return type === "ANY" || type === "MAP" ? JSON.parse(text) : text;
  }
}
