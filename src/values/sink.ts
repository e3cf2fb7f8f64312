import {
  type Duration,
  dateTimeOf,
  durationOf,
  epochDayOf,
  type Point,
  pointOf,
  type Time,
  timeOf,
} from "./canonical.js";
import type { Json, Tagged } from "./encoding.js";
import { type FixedType, itemType, type Scalar } from "./types.js";

/** Takes values apart from how the fold holds them, and encodes them for one target. None is missing. */
export interface ValueSink {
  boolean(value: boolean): void;
  /** The signed upper half of 64 bits, and the unsigned lower one. */
  integer(high: number, low: number): void;
  float(value: number): void;
  text(utf8: Uint8Array, start: number, end: number): void;
  date(epochDay: number): void;
  /** A time with no offset counts its seconds as if it were in UTC. */
  dateTime(epochSecond: number, nanosecond: number, offsetSeconds: number | undefined, zone?: string): void;
  time(time: Time): void;
  duration(duration: Duration): void;
  point(point: Point): void;
  /** Its items follow. */
  list(item: Scalar, size: number): void;
  /** A whole list. */
  floats(values: Float64Array): void;
}

/** `Date.UTC` takes the years below 100 for 1900 and after. The calendar repeats every 400 years. */
const DAYS_IN_400_YEARS = 146_097;
const [PLUS, MINUS, BRACKET] = [0x2b, 0x2d, 0x5d];
/** `Buffer.write` costs more than a loop does for a short text. */
const SHORT_TEXT = 48;
let scratch = Buffer.allocUnsafe(1024);

/** Puts the text in `scratch`, and returns its bytes. */
function encode(text: string): number {
  if (text.length <= SHORT_TEXT) {
    let bits = 0;
    for (let index = 0; index < text.length; index++) bits |= scratch[index] = text.charCodeAt(index);
    if (bits < 128) return text.length;
  }
  if (scratch.length < 3 * text.length) scratch = Buffer.allocUnsafe(3 * text.length);
  return scratch.write(text);
}

function digits(bytes: Uint8Array, start: number, count: number): number {
  let number = 0;
  for (let place = start; place < start + count; place++) number = number * 10 + (bytes[place] as number) - 48;
  return number;
}

function epochDay(bytes: Uint8Array, start: number): number {
  const time = Date.UTC(digits(bytes, start, 4) + 400, digits(bytes, start + 5, 2) - 1, digits(bytes, start + 8, 2));
  return time / 86_400_000 - DAYS_IN_400_YEARS;
}

function clockSeconds(bytes: Uint8Array, start: number): number {
  return 3600 * digits(bytes, start, 2) + 60 * digits(bytes, start + 3, 2);
}

/** From its canonical text. Only a year before 0 and a named zone cost an object. */
export function writeDateTime(bytes: Buffer, start: number, end: number, sink: ValueSink): void {
  if (bytes[start] === MINUS || bytes[end - 1] === BRACKET) {
    const { second, nanosecond, offset, zone } = dateTimeOf(bytes.toString("latin1", start, end));
    sink.dateTime(second - (offset ?? 0), nanosecond, offset, zone);
    return;
  }
  const zone = end - 6;
  const sign = zone < start + 19 ? 0 : bytes[zone] === PLUS ? 1 : bytes[zone] === MINUS ? -1 : 0;
  const offset = sign && sign * clockSeconds(bytes, zone + 1);
  const second = 86_400 * epochDay(bytes, start) + clockSeconds(bytes, start + 11) + digits(bytes, start + 17, 2);
  const decimals = (sign ? zone : end) - start - 20;
  const nanosecond = decimals > 0 ? digits(bytes, start + 20, decimals) * 10 ** (9 - decimals) : 0;
  sink.dateTime(second - offset, nanosecond, sign ? offset : undefined);
}

export function writeText(text: string, sink: Pick<ValueSink, "text">): void {
  const length = encode(text);
  sink.text(scratch, 0, length);
}

/** For one that a double holds exactly. */
export function writeInteger(value: number, sink: ValueSink): void {
  sink.integer(Math.floor(value / 2 ** 32) | 0, value >>> 0);
}

export function parseFloatJson(value: Json): number {
  return typeof value === "string" ? Number(value.replace("inf", "Infinity")) : (value as number);
}

function writeScalar(type: Scalar, value: Json, sink: ValueSink): void {
  switch (type) {
    case "STRING":
      writeText(value as string, sink);
      break;
    case "INT":
      if (typeof value === "number") writeInteger(value, sink);
      else sink.integer(Number(BigInt(value as string) >> 32n), Number(BigInt.asUintN(32, BigInt(value as string))));
      break;
    case "FLOAT":
      sink.float(parseFloatJson(value));
      break;
    case "BOOL":
      sink.boolean(value as boolean);
      break;
    case "DATE":
      encode(value as string);
      sink.date(scratch[0] === MINUS ? epochDayOf(value as string) : epochDay(scratch, 0));
      break;
    case "DATETIME":
      writeDateTime(scratch, 0, encode(value as string), sink);
      break;
    case "TIME":
      sink.time(timeOf(value as string));
      break;
    case "DURATION":
      sink.duration(durationOf(value as string));
      break;
    case "POINT":
      sink.point(pointOf(value as string));
      break;
    default:
      throw new Error(`${type satisfies never} cannot be written.`);
  }
}

export function writeValue(type: FixedType | "ANY", value: Json, sink: ValueSink): void {
  if (type === "ANY") writeValue(...(value as Tagged), sink);
  else if (value instanceof Float64Array) sink.floats(value);
  else if (!Array.isArray(value)) writeScalar(type as Scalar, value, sink);
  else {
    const item = itemType(type) as Scalar;
    sink.list(item, value.length);
    for (const each of value) writeScalar(item, each, sink);
  }
}
