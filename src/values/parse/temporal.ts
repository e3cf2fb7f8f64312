/** Dates, times, durations and points. The usual spellings are in iso.ts, and the others start here. */
import { type DateTime, dateTimeOf, durationOf, nanosecondsOf, pointOf, type Time, timeOf } from "../canonical.js";
import { readDuration } from "../durations.js";
import { readPoint } from "../points.js";
import type { ValueSink } from "../sink.js";
import type { TextFormat } from "../text.js";
import { readDateTime, readTime } from "../times.js";
import { fixedOffsetSeconds, offsetSeconds, Zone } from "../zones.js";
import { epochDay, scanDateTime, scanned, scanTime } from "./iso.js";
import { type Reader, stripped, UNREADABLE } from "./reader.js";

const DAY = 86_400;
/** No value needs more, and the limit bounds what the patterns can cost. */
const LONGEST_TEXT = 400;
const [LOCAL, ZONED] = [0, 1];

const YEAR_FIRST =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(Z|UTC|[+-]\d\d(?::?[0-5]\d)?)?)?$/i;
const GAP = String.raw`[ \t-\r]`;
const NAMED_MONTH = [
  String.raw`(?<day>\d\d?)${GAP}+(?<month>[a-z]+)${GAP}+`,
  String.raw`(?<day>\d\d?)-(?<month>[a-z]+)-`,
  String.raw`(?<month>[a-z]+)${GAP}+(?<day>\d\d?),${GAP}+`,
].map((order) => new RegExp(String.raw`^${GAP}*${order}(?<year>[1-9]\d{3})${GAP}*$`, "i"));
const MONTHS = "january february march april may june july august september october november december".split(" ");

function yearFirst(text: string): DateTime | undefined {
  const [, year, month, dayOfMonth, hour = 0, minute = 0, second = 0, fraction, zone] = YEAR_FIRST.exec(text) ?? [];
  const day = epochDay(Number(year), Number(month), Number(dayOfMonth));
  const offset = zone === undefined ? undefined : offsetSeconds(zone);
  if (day === undefined || +hour > 23 || +minute > 59 || +second > 59 || Math.abs(offset ?? 0) > 18 * 3600) return;
  return { second: DAY * day + 3600 * +hour + 60 * +minute + +second, nanosecond: nanosecondsOf(fraction), offset };
}

/** `31 May 2024`, `31-May-2024` and `May 31, 2024`. */
function withNamedMonth(text: string): DateTime | undefined {
  const { year, month, day } = NAMED_MONTH.map((pattern) => pattern.exec(text)).find(Boolean)?.groups ?? {};
  const name = month?.toLowerCase();
  const index = MONTHS.findIndex((each) => each === name || each.slice(0, 3) === name);
  const found = epochDay(Number(year), index + 1, Number(day));
  return found === undefined ? undefined : { second: DAY * found, nanosecond: 0 };
}

function shortText(bytes: Buffer, start: number, end: number): string {
  return end - start > LONGEST_TEXT ? "" : bytes.toString("utf8", start, end).trim();
}

function oddDateTime(bytes: Buffer, start: number, end: number, format: TextFormat): DateTime | undefined {
  if (format.hasCanonicalZones && end > start && bytes[end - 1] === 0x5d)
    return dateTimeOf(bytes.toString("utf8", start, end));
  const text = stripped(bytes, start, end);
  const common = yearFirst(text) ?? withNamedMonth(text);
  if (common) return common;
  const canonical = readDateTime(shortText(bytes, start, end), format);
  return canonical === undefined ? undefined : dateTimeOf(canonical);
}

export function dateReader(format: TextFormat): Reader {
  return (bytes, start, end, sink) => {
    if (scanDateTime(bytes, start, end)) {
      if (scanned.second !== 0 || scanned.nanosecond !== 0 || scanned.offset !== 0) return UNREADABLE;
      sink.date(scanned.day);
      return 0;
    }
    const time = oddDateTime(bytes, start, end, format);
    if (!time || time.second % DAY !== 0 || time.nanosecond !== 0 || time.offset || time.zone) return UNREADABLE;
    sink.date(time.second / DAY);
    return 0;
  };
}

/** With `needsZone`, a time without a zone is taken to be in the format's, or else in UTC, as neo4j-admin does. */
export function dateTimeReader(format: TextFormat, needsZone: boolean): Reader {
  const { timeZone = "Z" } = format;
  const [fixed, zone] = needsZone ? [fixedOffsetSeconds(timeZone), Zone.named(timeZone)] : [];
  const writeLocal = (second: number, nanosecond: number, sink: ValueSink): number => {
    if (fixed !== undefined) sink.dateTime(second - fixed, nanosecond, fixed, zone?.name);
    else if (zone) {
      const instant = zone.instantOf(second);
      sink.dateTime(instant, nanosecond, zone.offsetAt(instant), zone.name);
    } else {
      sink.dateTime(second, nanosecond, undefined);
      return LOCAL;
    }
    return ZONED;
  };
  return (bytes, start, end, sink) => {
    if (scanDateTime(bytes, start, end)) {
      const second = DAY * scanned.day + scanned.second;
      if (!scanned.hasOffset) return writeLocal(second, scanned.nanosecond, sink);
      sink.dateTime(second - scanned.offset, scanned.nanosecond, scanned.offset);
      return ZONED;
    }
    const time = oddDateTime(bytes, start, end, format);
    if (!time) return UNREADABLE;
    if (time.offset === undefined) return writeLocal(time.second, time.nanosecond, sink);
    sink.dateTime(time.second - time.offset, time.nanosecond, time.offset, time.zone);
    return ZONED;
  };
}

export function timeReader(format: TextFormat, needsZone: boolean): Reader {
  const assumed = needsZone ? fixedOffsetSeconds(format.timeZone ?? "Z") : undefined;
  return (bytes, start, end, sink) => {
    let time: Time;
    if (scanTime(bytes, start, end)) {
      const { second, nanosecond, hasOffset, offset } = scanned;
      time = { second, nanosecond, offset: hasOffset ? offset : undefined };
    } else {
      const canonical = readTime(shortText(bytes, start, end), format);
      if (canonical === undefined) return UNREADABLE;
      time = timeOf(canonical);
    }
    time.offset ??= assumed;
    sink.time(time);
    return time.offset === undefined ? LOCAL : ZONED;
  };
}

export const durationReader: Reader = (bytes, start, end, sink) => {
  const canonical = readDuration(shortText(bytes, start, end));
  if (canonical === undefined) return UNREADABLE;
  sink.duration(durationOf(canonical));
  return 0;
};

export function pointReader(format: TextFormat): Reader {
  return (bytes, start, end, sink) => {
    const canonical = readPoint(shortText(bytes, start, end), format);
    if (canonical === undefined) return UNREADABLE;
    const point = pointOf(canonical);
    sink.point(point);
    return point.srid;
  };
}
