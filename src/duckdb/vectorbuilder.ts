import { ByteWriter } from "../util/bytewriter.js";
import { copyBytes, type Vector } from "./vectors.js";

const WIDTHS: Record<string, number> = { BOOLEAN: 1, INTEGER: 4, DATE: 4, BIGINT: 8, DOUBLE: 8 };

/** Collects a column of a DuckDB type, a row at a time. */
export class VectorBuilder {
  /** For a list: `list` begins a row, and its items go here. */
  readonly items?: VectorBuilder;
  private readonly width?: number;
  private readonly data = new ByteWriter();
  private valid = new Uint8Array(1024);
  private starts = new Int32Array(1025);
  private rows = 0;

  constructor(type: string) {
    this.width = WIDTHS[type];
    if (type.endsWith("[]")) this.items = new VectorBuilder(type.slice(0, -2));
  }

  /** Of the values so far. */
  get bytes(): number {
    return this.data.length + (this.items?.bytes ?? 0);
  }

  missing(): void {
    this.add(0, 0);
    if (this.width) this.data.take(this.width);
  }

  text(bytes: Uint8Array, start: number, end: number): void {
    this.add(1, end - start);
    const place = this.data.take(end - start);
    copyBytes(bytes, start, end, this.data.buffer, place);
  }

  boolean(value: boolean): void {
    this.add(1, 0);
    this.data.marker(Number(value), 0);
  }

  /** The signed upper half of a BIGINT, and the unsigned lower one. */
  integer(high: number, low: number): void {
    const place = this.fixed(8);
    this.data.view.setUint32(place, low, true);
    this.data.view.setInt32(place + 4, high, true);
  }

  float(value: number): void {
    const place = this.fixed(8);
    this.data.view.setFloat64(place, value, true);
  }

  date(epochDay: number): void {
    const place = this.fixed(4);
    this.data.view.setInt32(place, epochDay, true);
  }

  list(size: number): void {
    this.add(1, size);
  }

  /** The rows so far, which the next row overwrites. */
  finish(): Vector {
    const { rows, width, items } = this;
    this.rows = 0;
    return {
      valid: this.valid.subarray(0, rows),
      bytes: this.data.drain(),
      starts: width ? undefined : this.starts.subarray(0, rows + 1),
      items: items?.finish(),
    };
  }

  private fixed(width: number): number {
    this.add(1, 0);
    return this.data.take(width);
  }

  private add(isValid: number, length: number): void {
    const row = this.rows++;
    if (row === this.valid.length) this.grow();
    this.valid[row] = isValid;
    this.starts[row + 1] = (this.starts[row] as number) + length;
  }

  private grow(): void {
    const [valid, starts] = [new Uint8Array(4 * this.valid.length), new Int32Array(4 * this.valid.length + 1)];
    valid.set(this.valid);
    starts.set(this.starts);
    [this.valid, this.starts] = [valid, starts];
  }
}
