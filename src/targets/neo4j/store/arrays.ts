import { copyBytes } from "../../../duckdb/vectors.js";
import { ByteWriter } from "../../../util/bytewriter.js";
import { refuse } from "../../../util/errors.js";
import type { Duration, Point, Time } from "../../../values/canonical.js";
import type { ValueSink } from "../../../values/sink.js";
import type { Scalar } from "../../../values/types.js";
import { ZONE_IDS } from "./zoneids.js";

/** The numbers by which Neo4j tells the types of values, and of an array's items. */
export const TYPES = {
  boolean: 1,
  int: 5,
  long: 6,
  double: 8,
  string: 9,
  array: 10,
  short: 11,
  shortArray: 12,
  point: 13,
  temporal: 14,
} as const;
export const TEMPORALS = { date: 1, localTime: 2, local: 3, time: 4, zoned: 5, duration: 6 } as const;
/** The table that has a reference system: 1 for EPSG's, and 2 for the Cartesian ones. */
export const tableOf = (srid: number): number => (srid < 7000 ? 1 : 2);
/** Before numbers, which are little-endian: their type, the bits used of the last byte, and their width. */
export const NUMBERS_HEADER = 3;

/** Lists as Neo4j's arrays. `onArray` gets each one's bytes, which the next overwrites. */
export class ArrayEncoder implements ValueSink {
  /** The items that are still to come. */
  left = 0;
  private size = 0;
  private readonly out = new ByteWriter();

  constructor(private readonly onArray: (payload: Uint8Array) => void) {}

  list(item: Scalar, size: number): void {
    const { out } = this;
    this.left = this.size = size;
    // Neo4j keeps an empty list as one of texts.
    if (item === "STRING" || size === 0) out.view.setInt32(out.marker(TYPES.string, 4), size);
    else if (item === "BOOL") this.header(TYPES.boolean, size % 8 || 8, 1);
    else if (item === "FLOAT") this.header(TYPES.double, 8, 64);
    else if (item === "INT") this.header(TYPES.long, 8, 64);
    if (size === 0) this.end();
  }

  floats(values: Float64Array): void {
    if (values.length === 0) this.list("FLOAT", 0);
    else this.whole(TYPES.double, values);
  }

  ints(values: number[]): void {
    this.whole(TYPES.int, Int32Array.from(values));
  }

  boolean(value: boolean): void {
    const { out } = this;
    const bit = (this.size - this.left) % 8;
    if (bit === 0) out.marker(0, 0);
    if (value) (out.buffer[out.length - 1] as number) |= 1 << bit;
    this.endItem();
  }

  integer(high: number, low: number): void {
    this.halves(high, low);
    this.endItem();
  }

  float(value: number): void {
    const place = this.out.take(8);
    this.out.view.setFloat64(place, value, true);
    this.endItem();
  }

  text(utf8: Uint8Array, start: number, end: number): void {
    const place = this.out.take(4 + end - start);
    this.out.view.setInt32(place, end - start);
    copyBytes(utf8, start, end, this.out.buffer, place + 4);
    this.endItem();
  }

  date(epochDay: number): void {
    this.temporal(TEMPORALS.date, epochDay);
  }

  dateTime(epochSecond: number, nanosecond: number, offsetSeconds: number | undefined, zone?: string): void {
    if (offsetSeconds === undefined) this.temporal(TEMPORALS.local, epochSecond, nanosecond);
    else {
      // The lowest bit tells an offset from the number of a named zone.
      const last = zone ? 2 * (ZONE_IDS.get(zone) as number) : 2 * offsetSeconds + 1;
      this.temporal(TEMPORALS.zoned, epochSecond, nanosecond, last);
    }
  }

  time({ second, nanosecond, offset }: Time): void {
    if (offset === undefined) this.temporal(TEMPORALS.localTime, 1e9 * second + nanosecond);
    else this.temporal(TEMPORALS.time, 1e9 * second + nanosecond, offset);
  }

  duration({ months, days, seconds, nanoseconds }: Duration): void {
    this.temporal(TEMPORALS.duration, months, days, seconds, nanoseconds);
  }

  point({ srid, coordinates }: Point): void {
    const { out } = this;
    if (this.left === this.size) {
      for (const byte of [TYPES.point, 1, coordinates.length, tableOf(srid), srid >> 8, srid & 255])
        out.marker(byte, 0);
      this.header(TYPES.double, 8, 64);
    }
    for (const coordinate of coordinates) {
      const place = out.take(8);
      out.view.setFloat64(place, coordinate, true);
    }
    this.endItem();
  }

  /** The first item tells the kind of all. */
  private temporal(kind: number, ...longs: number[]): void {
    const { out } = this;
    if (this.left === this.size) {
      out.view.setUint8(out.marker(TYPES.temporal, 1), kind);
      this.header(TYPES.long, 8, 64);
    }
    if (out.buffer[1] !== kind)
      refuse("A list has times with and without a zone, which no list can hold. Give all a zone.");
    for (const value of longs) this.long(value);
    this.endItem();
  }

  private header(type: number, lastBits: number, width: number): void {
    this.out.view.setUint16(this.out.marker(type, NUMBERS_HEADER - 1), (lastBits << 8) | width);
  }

  private whole(type: number, values: Float64Array | Int32Array): void {
    this.header(type, 8, 8 * values.BYTES_PER_ELEMENT);
    const place = this.out.take(values.byteLength);
    this.out.buffer.set(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), place);
    this.end();
  }

  private halves(high: number, low: number): void {
    const place = this.out.take(8);
    this.out.view.setUint32(place, low, true);
    this.out.view.setInt32(place + 4, high, true);
  }

  private long(value: number): void {
    this.halves(Math.floor(value / 2 ** 32), value >>> 0);
  }

  private endItem(): void {
    if (--this.left === 0) this.end();
  }

  private end(): void {
    this.onArray(this.out.drain());
  }
}
