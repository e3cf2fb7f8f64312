/**
 * The one text that the fold holds for each time, duration and point, so that equal values are equal texts:
 *
 * - `2024-05-31`, or before year 0 `-000044-03-15`
 * - `09:30:00`, then any decimals, then any offset as `+02:00`
 * - a date, `T` and a time, and after its offset any zone as `[Europe/Paris]`
 * - `P14M3DT4.5S`, where each number may be negative
 * - `SRID=4326;POINT(10.75 59.91)`
 */
import { offsetSeconds } from "./zones.js";

export interface Time {
  second: number;
  nanosecond: number;
  offset?: number;
}

/** Its `second` is since 1970, by the clock: the offset is yet to be taken off. */
export interface DateTime extends Time {
  zone?: string;
}

/** `nanoseconds` is never negative, and borrows from `seconds`. */
export interface Duration {
  months: number;
  days: number;
  seconds: number;
  nanoseconds: number;
}

export interface Point {
  srid: number;
  coordinates: number[];
}

export const NANOSECONDS = 1_000_000_000n;

const decimals = (nanosecond: number): string =>
  nanosecond === 0 ? "" : `.${`${nanosecond}`.padStart(9, "0")}`.replace(/0*$/, "");
const twoDigits = (number: number): string => `${number < 10 ? "0" : ""}${Math.floor(number)}`;
const clock = (second: number): string =>
  `${twoDigits(second / 3600)}:${twoDigits((second / 60) % 60)}:${twoDigits(second % 60)}`;
export const nanosecondsOf = (fraction = ""): number => Number(fraction.padEnd(9, "0"));

export function secondsOf(nanoseconds: bigint): Time {
  const rest = ((nanoseconds % NANOSECONDS) + NANOSECONDS) % NANOSECONDS;
  return { second: Number((nanoseconds - rest) / NANOSECONDS), nanosecond: Number(rest) };
}

export function dateText(epochDay: number): string {
  const date = new Date(86_400_000 * epochDay);
  const year = date.getUTCFullYear();
  // `toISOString` is slow, and is needed only to pad a year.
  if (!(year >= 1000 && year <= 9999)) return date.toISOString().slice(0, -14);
  return `${year}-${twoDigits(date.getUTCMonth() + 1)}-${twoDigits(date.getUTCDate())}`;
}

export function epochDayOf(text: string): number {
  return Date.parse(text) / 86_400_000;
}

export function timeText({ second, nanosecond, offset }: Time): string {
  const size = offset === undefined ? "" : clock(Math.abs(offset)).replace(/:00$/, "");
  return `${clock(second)}${decimals(nanosecond)}${size && ((offset as number) < 0 ? "-" : "+")}${size}`;
}

export function timeOf(text: string): Time {
  const [, whole = "", fraction, offset] = /^(.{8})(?:\.(\d+))?(.+)?$/.exec(text) ?? [];
  return {
    second: offsetSeconds(whole),
    nanosecond: nanosecondsOf(fraction),
    offset: offset === undefined ? undefined : offsetSeconds(offset),
  };
}

export function dateTimeText({ second, nanosecond, offset, zone }: DateTime): string {
  const day = Math.floor(second / 86_400);
  return `${dateText(day)}T${timeText({ second: second - 86_400 * day, nanosecond, offset })}${zone ? `[${zone}]` : ""}`;
}

export function dateTimeOf(text: string): DateTime {
  const [, date = "", rest = "", zone] = /^([^T]*)T([^[]*)(?:\[(.*)\])?$/.exec(text) ?? [];
  const time = timeOf(rest);
  return { ...time, second: 86_400 * epochDayOf(date) + time.second, zone };
}

export function durationText(months: number | bigint, days: number | bigint, nanoseconds: bigint): string {
  const size = nanoseconds < 0n ? -nanoseconds : nanoseconds;
  return `P${months}M${days}DT${nanoseconds < 0n ? "-" : ""}${size / NANOSECONDS}${decimals(Number(size % NANOSECONDS))}S`;
}

export function durationOf(text: string): Duration {
  const [, months, days, sign, whole, fraction] = /^P(.*)M(.*)DT(-?)(\d+)(?:\.(\d+))?S$/.exec(text) ?? [];
  const [size, part] = [Number(whole), nanosecondsOf(fraction)];
  const [seconds, nanoseconds] = !sign ? [size, part] : part === 0 ? [-size, 0] : [-size - 1, 1e9 - part];
  return { months: Number(months), days: Number(days), seconds, nanoseconds };
}

export function pointText({ srid, coordinates }: Point): string {
  return `SRID=${srid};POINT(${coordinates.join(" ")})`;
}

export function pointOf(text: string): Point {
  const [, srid, coordinates = ""] = /^SRID=(\d+);POINT\((.*)\)$/.exec(text) ?? [];
  return { srid: Number(srid), coordinates: coordinates.split(" ").map(Number) };
}
