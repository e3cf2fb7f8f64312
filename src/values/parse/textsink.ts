import {
  type Duration,
  dateText,
  dateTimeText,
  durationText,
  NANOSECONDS,
  type Point,
  pointText,
  type Time,
  timeText,
} from "../canonical.js";
import type { ValueSink } from "../sink.js";

/** Gathers the canonical text of a value, or of each item of a list. DuckDB casts that text exactly. */
export class TextSink implements ValueSink {
  readonly texts: string[] = [];

  boolean(value: boolean): void {
    this.texts.push(`${value}`);
  }

  integer(high: number, low: number): void {
    this.texts.push(`${high === 0 ? low : (BigInt(high) << 32n) + BigInt(low)}`);
  }

  float(value: number): void {
    this.texts.push(Object.is(value, -0) ? "-0" : `${value}`);
  }

  text(utf8: Uint8Array, start: number, end: number): void {
    this.texts.push(Buffer.from(utf8.buffer, utf8.byteOffset + start, end - start).toString());
  }

  date(epochDay: number): void {
    this.texts.push(dateText(epochDay));
  }

  dateTime(epochSecond: number, nanosecond: number, offset: number | undefined, zone?: string): void {
    this.texts.push(dateTimeText({ second: epochSecond + (offset ?? 0), nanosecond, offset, zone }));
  }

  time(time: Time): void {
    this.texts.push(timeText(time));
  }

  duration({ months, days, seconds, nanoseconds }: Duration): void {
    this.texts.push(durationText(months, days, BigInt(seconds) * NANOSECONDS + BigInt(nanoseconds)));
  }

  point(point: Point): void {
    this.texts.push(pointText(point));
  }

  list(): void {}

  floats(values: Float64Array): void {
    for (const value of values) this.float(value);
  }
}
