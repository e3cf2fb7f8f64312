import { copyBytes } from "../../../duckdb/vectors.js";
import type { PropertySink } from "../../../staging/properties.js";
import { ByteWriter } from "../../../util/bytewriter.js";
import type { Duration, Point, Time } from "../../../values/canonical.js";
import type { Scalar } from "../../../values/types.js";

/** The byte before each thing in a snapshot. */
export const MARKERS = {
  boolean: 0x11,
  integer: 0x12,
  float: 0x13,
  text: 0x14,
  list: 0x15,
  value: 0x17,
  temporal: 0x18,
  zoned: 0x19,
  point2d: 0x1b,
  point3d: 0x1c,
  vertex: 0x20,
  edge: 0x21,
  names: 0x22,
  metadata: 0x23,
  indexes: 0x24,
  constraints: 0x25,
  epochs: 0x27,
  edgeIndexes: 0x28,
  enums: 0x29,
  offsets: 0x42,
} as const;

export const MAGIC = "MGsn";
/** A marker and 64 bits, which are little-endian. */
export const INTEGER_BYTES = 9;
const [DATE, LOCAL_TIME, LOCAL_DATETIME, DURATION] = [0, 1, 2, 3];
/** Past this, a count of microseconds is more than a double holds exactly. */
const MOST_PLAIN_SECONDS = 9e9;

/** Values as a snapshot has them. Labels, types and properties are named by numbers from one table. */
export class SnapshotEncoder extends ByteWriter implements PropertySink {
  readonly names = new Map<string, number>();
  /** The kinds of value that the oldest format lacks, as far as it has written them. */
  readonly kinds = new Set<"zoned" | "point2d" | "point3d">();

  idOf(name: string): number {
    if (!this.names.has(name)) this.names.set(name, this.names.size);
    return this.names.get(name) as number;
  }

  /** A count, an id or an offset, or any other integer that a double holds. */
  number(value: number): void {
    this.long(MARKERS.integer, value);
  }

  /** Fills in a number that was written at this place before it was known. */
  setNumber(place: number, value: number): void {
    this.view.setUint32(place + 1, value >>> 0, true);
    this.view.setInt32(place + 5, Math.floor(value / 2 ** 32), true);
  }

  string(text: string): void {
    const bytes = Buffer.from(text);
    this.bytes(bytes, 0, bytes.length);
  }

  key(id: number): void {
    this.number(id);
  }

  boolean(value: boolean): void {
    this.marker(MARKERS.value, 0);
    this.marker(MARKERS.boolean, 0);
    this.marker(value ? 0xff : 0, 0);
  }

  integer(high: number, low: number): void {
    const place = this.marker(MARKERS.value, INTEGER_BYTES);
    this.buffer[place] = MARKERS.integer;
    this.view.setUint32(place + 1, low, true);
    this.view.setInt32(place + 5, high, true);
  }

  float(value: number): void {
    const place = this.marker(MARKERS.value, INTEGER_BYTES);
    this.buffer[place] = MARKERS.float;
    this.view.setFloat64(place + 1, value, true);
  }

  text(utf8: Uint8Array, start: number, end: number): void {
    this.marker(MARKERS.value, 0);
    this.bytes(utf8, start, end);
  }

  date(epochDay: number): void {
    this.temporal(MARKERS.temporal, DATE, 86_400 * epochDay, 0);
  }

  dateTime(epochSecond: number, nanosecond: number, offsetSeconds: number | undefined, zone?: string): void {
    const isZoned = offsetSeconds !== undefined;
    if (isZoned) this.kinds.add("zoned");
    this.temporal(
      isZoned ? MARKERS.zoned : MARKERS.temporal,
      isZoned ? 0 : LOCAL_DATETIME,
      epochSecond,
      nanosecond / 1000,
    );
    if (zone) this.string(zone);
    else if (isZoned) this.number(offsetSeconds / 60);
  }

  time({ second, nanosecond }: Time): void {
    this.temporal(MARKERS.temporal, LOCAL_TIME, second, nanosecond / 1000);
  }

  duration({ days, seconds, nanoseconds }: Duration): void {
    this.temporal(MARKERS.temporal, DURATION, 86_400 * days + seconds, nanoseconds / 1000);
  }

  point({ srid, coordinates }: Point): void {
    const kind = coordinates.length === 2 ? "point2d" : "point3d";
    this.kinds.add(kind);
    this.marker(MARKERS.value, 0);
    this.marker(MARKERS[kind], 0);
    this.number(srid);
    for (const coordinate of coordinates) {
      const place = this.marker(MARKERS.float, 8);
      this.view.setFloat64(place, coordinate, true);
    }
  }

  list(_: Scalar, size: number): void {
    this.marker(MARKERS.value, 0);
    this.long(MARKERS.list, size);
  }

  floats(values: Float64Array): void {
    this.list("FLOAT", values.length);
    for (const value of values) this.float(value);
  }

  private long(marker: number, value: number): void {
    this.setNumber(this.marker(marker, 8) - 1, value);
  }

  private bytes(bytes: Uint8Array, start: number, end: number): void {
    this.long(MARKERS.text, end - start);
    const place = this.take(end - start);
    copyBytes(bytes, start, end, this.buffer, place);
  }

  private temporal(marker: number, kind: number, second: number, microsecond: number): void {
    this.marker(MARKERS.value, 0);
    this.marker(marker, 0);
    this.number(kind);
    this.number(1e6 * second + microsecond);
    if (Math.abs(second) < MOST_PLAIN_SECONDS) return;
    this.view.setBigInt64(this.length - 8, 1_000_000n * BigInt(second) + BigInt(Math.trunc(microsecond)), true);
  }
}
