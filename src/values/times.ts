import { dateTimeText, nanosecondsOf, type Time, timeText } from "./canonical.js";
import { fieldsOf } from "./fields.js";
import type { TextFormat } from "./text.js";
import { offsetSeconds, Zone } from "./zones.js";

type Forms = Pick<TextFormat, "takesCypherForms">;

const OFFSET = String.raw`(Z|UTC|[+-]\d\d(?::?[0-5]\d){0,2})`;
const CLOCK = new RegExp(String.raw`^(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(?:([AP])M)? ?${OFFSET}?$`, "i");
const COMPACT_CLOCK = new RegExp(String.raw`^T?(\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d{1,9}))?)?)?()${OFFSET}?$`);
const YEAR = String.raw`([+-]\d{1,6}(?=-)|\d{4})`;
const CALENDAR_DAY = /^([+-]\d{1,6}|\d{4})-(\d\d?)-(\d\d?)$/;
/** Under a manifest, such a text is more likely a year, a serial number or a date in another order. */
const PARTIAL_DAY = new RegExp(String.raw`^${YEAR}(?:-(\d\d?)|(\d\d)(\d\d)?)?$`);
const WEEK_DAY = new RegExp(String.raw`^${YEAR}-?W(\d\d?)(?:-?([1-7]))?$`);
const QUARTER_DAY = new RegExp(String.raw`^${YEAR}-?Q([1-4])(?:-?(\d\d?))?$`);
const ORDINAL_DAY = new RegExp(String.raw`^${YEAR}-?(\d{3})$`);
const BEFORE_CHRIST = / (BC|\(BC\))(?=$|[ [])/;
const [FIRST_YEAR, LAST_YEAR] = [-270_000, 9999];
const LARGEST_OFFSET = 18 * 3600;
const MAP_KEYS = ["year", "month", "day", "hour", "minute", "second", "millisecond", "microsecond", "nanosecond"];

const dateAt = (day: number): Date => new Date(86_400_000 * day);

/** `month` and `day` may run over. */
function dayAt(year: number, month: number, day: number): number {
  return year < FIRST_YEAR || year > LAST_YEAR ? Number.NaN : new Date(0).setUTCFullYear(year, month - 1, day) / 864e5;
}

function calendarDay(year: number, month: number, day: number): number | undefined {
  const found = dayAt(year, month, day);
  return dateAt(found).getUTCMonth() === month - 1 ? found : undefined;
}

function cypherDay(text: string): number | undefined {
  const numbers = (pattern: RegExp): number[] =>
    (pattern.exec(text) ?? []).slice(1).flatMap((part) => (part === undefined ? [] : Number(part)));
  const [partial, week, quarter, ordinal] = [PARTIAL_DAY, WEEK_DAY, QUARTER_DAY, ORDINAL_DAY].map(numbers);
  const [year = Number.NaN, first = 1, second = 1] =
    [partial, week, quarter, ordinal].find((each) => each?.length) ?? [];
  if (partial?.length) return calendarDay(year, first, second);
  if (quarter?.length) {
    const day = dayAt(year, 3 * first - 2, second);
    return Math.floor(dateAt(day).getUTCMonth() / 3) === first - 1 ? day : undefined;
  }
  // A week belongs to the year of its Thursday, and 4 January is always in the first.
  const thursday = dayAt(year, 1, 7 * first - ((dateAt(dayAt(year, 1, 4)).getUTCDay() + 6) % 7));
  const [day, inYear] = week?.length ? [thursday + second - 4, thursday] : Array(2).fill(dayAt(year, 1, first));
  return dateAt(inYear).getUTCFullYear() === year ? day : undefined;
}

function readClock(text: string, { takesCypherForms }: Forms): Time | undefined {
  const [, hours, minutes = 0, seconds = 0, fraction, half, zone] =
    CLOCK.exec(text) ?? (takesCypherForms ? COMPACT_CLOCK.exec(text) : undefined) ?? [];
  const [hour, minute, second] = [Number(hours), Number(minutes), Number(seconds)];
  const offset = zone === undefined ? undefined : offsetSeconds(zone);
  if (!(hour < (half ? 13 : 24) && minute < 60 && second < 60 && Math.abs(offset ?? 0) <= LARGEST_OFFSET)) return;
  const ofDay = half ? (hour % 12) + (/p/i.test(half) ? 12 : 0) : hour;
  return { second: 3600 * ofDay + 60 * minute + second, nanosecond: nanosecondsOf(fraction), offset };
}

/** Cypher's `{year: 2015, month: 7, hour: 9, timezone: '+01:00'}`, as a date and a time. */
function fromMap(text: string): [date: string | undefined, time: string] | undefined {
  const fields = fieldsOf(text);
  const zone = fields?.get("timezone") ?? "";
  fields?.delete("timezone");
  const isPart = ([key, value]: string[]): boolean =>
    MAP_KEYS.includes(`${key}`) && (key === "year" ? /^-?\d+$/ : /^\d+$/).test(`${value}`);
  if (!fields?.size || ![...fields].every(isPart)) return undefined;
  if (!fields.has("year") && (fields.has("month") || fields.has("day"))) return undefined;
  const [year, month = 1, day = 1, hour = 0, minute = 0, second = 0, milli = 0, micro = 0, nano = 0] = MAP_KEYS.map(
    (key) => (fields.has(key) ? Number(fields.get(key)) : undefined),
  );
  const clock = [hour, minute, second].map((part) => `${part}`.padStart(2, "0")).join(":");
  const fraction = `${1e6 * milli + 1e3 * micro + nano}`.padStart(9, "0");
  const date = year === undefined ? undefined : `${year < 0 ? "" : "+"}${year}-${month}-${day}`;
  return [date, `${clock}.${fraction}${/^[+-]|^Z?$/.test(zone) ? zone : `[${zone}]`}`];
}

export function readTime(text: string, forms: Forms): string | undefined {
  const [date, clock = text] = fromMap(text) ?? [];
  const time = date === undefined ? readClock(clock, forms) : undefined;
  return time && (time.offset ?? 0) % 60 === 0 ? timeText(time) : undefined;
}

/** Also years before 1 as PostgreSQL and DuckDB write them: `0044-03-15 BC` is the year -43. */
export function readDateTime(written: string, forms: Forms): string | undefined {
  const text = (fromMap(written)?.join("T") ?? written).replace(BEFORE_CHRIST, "");
  const [, date = "", clock = "00:00", name] = /^([^T [\]]+)(?:[T ]([^[\]]+))?(?:\[(.+)\])?$/.exec(text) ?? [];
  const [, year, month, dayOfMonth] = CALENDAR_DAY.exec(date)?.map(Number) ?? [];
  const isBeforeChrist = BEFORE_CHRIST.test(written);
  if (isBeforeChrist && !(Number(year) > 0)) return undefined;
  const day =
    year === undefined
      ? forms.takesCypherForms && cypherDay(date)
      : calendarDay(isBeforeChrist ? 1 - year : year, month as number, dayOfMonth as number);
  const time = readClock(clock, forms);
  if (typeof day !== "number" || !time) return undefined;
  const local = 86_400 * day + time.second;
  if (name === undefined) return (time.offset ?? 0) % 60 === 0 ? dateTimeText({ ...time, second: local }) : undefined;
  const zone = Zone.named(name);
  if (!zone) return undefined;
  const instant = time.offset === undefined ? zone.instantOf(local) : local - time.offset;
  const offset = zone.offsetAt(instant);
  // Z only says that the time is given in UTC. Any other offset must be the zone's.
  if (time.offset !== undefined && time.offset !== offset && !/Z$/i.test(clock)) return undefined;
  return dateTimeText({ second: instant + offset, nanosecond: time.nanosecond, offset, zone: zone.name });
}
