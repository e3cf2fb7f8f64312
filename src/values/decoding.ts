/** Sinks that give values the forms which DuckDB and the comparison have them in. */
import type { VectorBuilder } from "../duckdb/vectorbuilder.js";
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
} from "./canonical.js";
import type { Json } from "./encoding.js";
import { type ValueSink, writeText } from "./sink.js";
import type { Scalar } from "./types.js";

const [FIRST_SECOND, LAST_SECOND] = [-62_167_219_200, 253_402_300_799];
const TEXT = Buffer.from("0000-00-00T00:00:00.000000000+00:00");
const [ZERO, POINT, COLON, PLUS, MINUS] = [0x30, 0x2e, 0x3a, 0x2b, 0x2d];

function putDigits(number: number, place: number, count: number): void {
  for (let [rest, index] = [number, count - 1]; index >= 0; index--, rest = (rest / 10) | 0)
    TEXT[place + index] = ZERO + (rest % 10);
}

/** `dateTimeText` for the years 0 to 9999, into `TEXT`, at a tenth of the cost. Returns the length. */
function putDateTime(second: number, nanosecond: number, offset: number | undefined): number {
  // The year is taken to begin in March, so that a leap day comes last. The calendar repeats every 146,097 days.
  const epochDay = Math.floor(second / 86_400);
  const days = epochDay + 719_468 + 146_097;
  const ofEra = days % 146_097;
  const year = ((ofEra - ((ofEra / 1460) | 0) + ((ofEra / 36_524) | 0) - ((ofEra / 146_096) | 0)) / 365) | 0;
  const ofYear = ofEra - (365 * year + (year >> 2) - ((year / 100) | 0));
  const month = ((5 * ofYear + 2) / 153) | 0;
  const ofDay = second - 86_400 * epochDay;
  putDigits(year + 400 * (((days / 146_097) | 0) - 1) + Number(month >= 10), 0, 4);
  putDigits(((month + 2) % 12) + 1, 5, 2);
  putDigits(ofYear - (((153 * month + 2) / 5) | 0) + 1, 8, 2);
  putDigits((ofDay / 3600) | 0, 11, 2);
  putDigits(((ofDay / 60) | 0) % 60, 14, 2);
  putDigits(ofDay % 60, 17, 2);
  let end = 19;
  if (nanosecond > 0) {
    TEXT[end] = POINT;
    putDigits(nanosecond, 20, 9);
    for (end = 29; TEXT[end - 1] === ZERO; ) end--;
  }
  if (offset === undefined) return end;
  TEXT[end] = offset < 0 ? MINUS : PLUS;
  putDigits((Math.abs(offset) / 3600) | 0, end + 1, 2);
  TEXT[end + 3] = COLON;
  putDigits((Math.abs(offset) / 60) % 60, end + 4, 2);
  return end + 6;
}

/** Times, durations and points become their canonical texts. */
export abstract class CanonicalSink {
  abstract text(utf8: Uint8Array, start: number, end: number): void;

  dateTime(epochSecond: number, nanosecond: number, offset: number | undefined, zone?: string): void {
    const second = epochSecond + (offset ?? 0);
    if (zone || second < FIRST_SECOND || second > LAST_SECOND)
      writeText(dateTimeText({ second, nanosecond, offset, zone }), this);
    else this.text(TEXT, 0, putDateTime(second, nanosecond, offset));
  }

  time(time: Time): void {
    writeText(timeText(time), this);
  }

  duration({ months, days, seconds, nanoseconds }: Duration): void {
    writeText(durationText(months, days, BigInt(seconds) * NANOSECONDS + BigInt(nanoseconds)), this);
  }

  point(point: Point): void {
    writeText(pointText(point), this);
  }
}

/** Adds each value to a column. */
export class VectorSink extends CanonicalSink implements ValueSink {
  private readonly scalars: VectorBuilder;

  constructor(private readonly column: VectorBuilder) {
    super();
    this.scalars = column.items ?? column;
  }

  boolean(value: boolean): void {
    this.scalars.boolean(value);
  }

  integer(high: number, low: number): void {
    this.scalars.integer(high, low);
  }

  float(value: number): void {
    this.scalars.float(value);
  }

  text(utf8: Uint8Array, start: number, end: number): void {
    this.scalars.text(utf8, start, end);
  }

  date(epochDay: number): void {
    this.scalars.date(epochDay);
  }

  list(_: Scalar, size: number): void {
    this.column.list(size);
  }

  floats(values: Float64Array): void {
    this.column.list(values.length);
    for (let index = 0; index < values.length; index++) this.scalars.float(values[index] as number);
  }
}

/** Takes one value at a time. */
export class JsonSink extends CanonicalSink implements ValueSink {
  private value: Json = null;

  take(): Json {
    const { value } = this;
    this.value = null;
    return value;
  }

  boolean(value: boolean): void {
    this.add(value);
  }

  integer(high: number, low: number): void {
    const value = 2 ** 32 * high + low;
    this.add(Number.isSafeInteger(value) ? value : `${(BigInt(high) << 32n) + BigInt(low)}`);
  }

  float(value: number): void {
    this.add(value);
  }

  text(utf8: Uint8Array, start: number, end: number): void {
    this.add((utf8 as Buffer).toString("utf8", start, end));
  }

  date(epochDay: number): void {
    this.add(dateText(epochDay));
  }

  list(): void {
    this.value = [];
  }

  floats(values: Float64Array): void {
    this.value = values;
  }

  private add(value: Json): void {
    if (Array.isArray(this.value)) this.value.push(value);
    else this.value = value;
  }
}
