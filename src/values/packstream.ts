import { ByteWriter } from "../util/bytewriter.js";
import type { Duration, Point, Time } from "./canonical.js";
import { type ValueSink, writeInteger, writeText } from "./sink.js";
import type { Scalar } from "./types.js";

export const [NULL, FLOAT, FALSE, TRUE, INT_8, INT_16, INT_32, INT_64] = [
  0xc0, 0xc1, 0xc2, 0xc3, 0xc8, 0xc9, 0xca, 0xcb,
];
/** The marker for a size below 16, and the first of those for a size in 1, 2 or 4 bytes. */
type Markers = readonly [tiny: number, sized: number];
export const [TEXT, LIST, MAP]: [Markers, Markers, Markers] = [
  [0x80, 0xd0],
  [0x90, 0xd4],
  [0xa0, 0xd8],
];
/** A structure's marker and tag, as of Bolt 5. */
export const [DATE, LOCAL_DATETIME, DATETIME, NAMED_DATETIME] = [0xb144, 0xb264, 0xb349, 0xb369];
export const [LOCAL_TIME, TIME, DURATION, POINT_2D, POINT_3D] = [0xb174, 0xb254, 0xb445, 0xb358, 0xb459];

/** Values in PackStream, which is Bolt's encoding. Each value has one form, so equal values are equal bytes. */
export class PackWriter extends ByteWriter implements ValueSink {
  missing(): void {
    this.marker(NULL, 0);
  }

  /** Its names and values follow in turn. */
  map(size: number): void {
    this.header(MAP, size);
  }

  boolean(value: boolean): void {
    this.marker(value ? TRUE : FALSE, 0);
  }

  integer(high: number, low: number): void {
    const value = low | 0;
    if (high !== value >> 31) {
      const place = this.marker(INT_64, 8);
      this.view.setInt32(place, high);
      this.view.setInt32(place + 4, value);
    } else if (value >= -16 && value < 128) this.marker(value & 0xff, 0);
    else if (value >= -128 && value < 0) this.sized(INT_8, 1, value);
    else if (Math.abs(value) < 2 ** 15) this.sized(INT_16, 2, value);
    else this.sized(INT_32, 4, value);
  }

  float(value: number): void {
    const place = this.marker(FLOAT, 8);
    this.view.setFloat64(place, value);
  }

  text(utf8: Uint8Array, start: number, end: number): void {
    this.header(TEXT, end - start);
    this.append(utf8, start, end);
  }

  date(epochDay: number): void {
    this.structure(DATE);
    writeInteger(epochDay, this);
  }

  dateTime(epochSecond: number, nanosecond: number, offsetSeconds: number | undefined, zone?: string): void {
    this.structure(offsetSeconds === undefined ? LOCAL_DATETIME : zone ? NAMED_DATETIME : DATETIME);
    writeInteger(epochSecond, this);
    writeInteger(nanosecond, this);
    if (zone) writeText(zone, this);
    else if (offsetSeconds !== undefined) writeInteger(offsetSeconds, this);
  }

  time({ second, nanosecond, offset }: Time): void {
    this.structure(offset === undefined ? LOCAL_TIME : TIME);
    writeInteger(1e9 * second + nanosecond, this);
    if (offset !== undefined) writeInteger(offset, this);
  }

  duration({ months, days, seconds, nanoseconds }: Duration): void {
    this.structure(DURATION);
    for (const part of [months, days, seconds, nanoseconds]) writeInteger(part, this);
  }

  point({ srid, coordinates }: Point): void {
    this.structure(coordinates.length === 2 ? POINT_2D : POINT_3D);
    writeInteger(srid, this);
    for (const coordinate of coordinates) this.float(coordinate);
  }

  list(_: Scalar, size: number): void {
    this.header(LIST, size);
  }

  floats(values: Float64Array): void {
    this.header(LIST, values.length);
    const start = this.take(9 * values.length);
    const { view } = this;
    for (let index = 0, place = start; index < values.length; index++, place += 9) {
      view.setUint8(place, FLOAT);
      view.setFloat64(place + 1, values[index] as number);
    }
  }

  private structure(markerAndTag: number): void {
    const place = this.take(2);
    this.view.setUint16(place, markerAndTag);
  }

  private header(markers: Markers, size: number): void {
    if (size < 16) this.marker(markers[0] + size, 0);
    else if (size < 2 ** 8) this.sized(markers[1], 1, size);
    else if (size < 2 ** 16) this.sized(markers[1] + 1, 2, size);
    else this.sized(markers[1] + 2, 4, size);
  }

  private sized(marker: number, width: 1 | 2 | 4, value: number): void {
    const place = this.marker(marker, width);
    if (width === 1) this.view.setInt8(place, value);
    else if (width === 2) this.view.setInt16(place, value);
    else this.view.setInt32(place, value);
  }
}
