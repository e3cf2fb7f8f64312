import { ByteWriter } from "../util/bytewriter.js";
import type { Vector } from "./vectors.js";

const WIDTHS: Record<string, number> = { BOOLEAN: 1, INTEGER: 4, DATE: 4, BIGINT: 8, DOUBLE: 8 };

/** A call to `fill` costs more than a loop does for this many rows. */
const SHORT_GAP = 32;

/** Collects a column of a DuckDB type, a row at a time. */
export class VectorBuilder {
  /** For a list: `list` begins a row, and its items go here. */
  readonly items?: VectorBuilder;
  private readonly width?: number;
  private readonly data = new ByteWriter();
  private valid = new Uint8Array(1024);
  private starts = new Int32Array(1025);
  private rows = 0;
  /** The rows that the arrays have. Missing ones are only counted until a value follows, since some columns have none. */
  private stored = 0;

  constructor(type: string) {
    this.width = WIDTHS[type];
    if (type.endsWith("[]")) this.items = new VectorBuilder(type.slice(0, -2));
  }

  /** Of the values so far. */
  get bytes(): number {
    return this.data.length + (this.items?.bytes ?? 0);
  }

  missing(): void {
    this.rows++;
  }

  text(bytes: Uint8Array, start: number, end: number): void {
    this.add(end - start);
    this.data.append(bytes, start, end);
  }

  boolean(value: boolean): void {
    this.add(0);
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
    this.add(size);
  }

  /** The rows so far, which the next row overwrites. */
  finish(): Vector {
    const { rows, width, items } = this;
    this.catchUp(rows);
    [this.rows, this.stored] = [0, 0];
    return {
      valid: this.valid.subarray(0, rows),
      bytes: this.data.drain(),
      starts: width ? undefined : this.starts.subarray(0, rows + 1),
      items: items?.finish(),
    };
  }

  private fixed(width: number): number {
    this.add(0);
    return this.data.take(width);
  }

  private add(length: number): void {
    const row = this.rows++;
    if (row !== this.stored || row === this.valid.length) this.catchUp(row);
    this.stored = row + 1;
    this.valid[row] = 1;
    this.starts[row + 1] = (this.starts[row] as number) + length;
  }

  /** Stores the missing rows up to this one, and makes room for it. */
  private catchUp(row: number): void {
    if (row >= this.valid.length) {
      const [valid, starts] = [new Uint8Array(4 * row), new Int32Array(4 * row + 1)];
      valid.set(this.valid);
      starts.set(this.starts);
      [this.valid, this.starts] = [valid, starts];
    }
    const { stored, valid, starts } = this;
    if (row - stored > SHORT_GAP) {
      valid.fill(0, stored, row);
      starts.fill(starts[stored] as number, stored, row + 1);
    } else
      for (let gap = stored; gap < row; gap++) {
        valid[gap] = 0;
        starts[gap + 1] = starts[stored] as number;
      }
    this.data.take((row - stored) * (this.width ?? 0));
  }
}
