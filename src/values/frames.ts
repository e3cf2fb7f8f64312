/** Values that a data frame stores as plain numbers or as times in UTC, with their meaning in its schema. */
import type { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import { dateText, dateTimeText, durationText, nanosecondsOf, secondsOf } from "./canonical.js";
import { offsetSeconds, Zone } from "./zones.js";

const MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
/** In nanoseconds, by pandas' names for them. Before 2.2 it had the capital letters. */
const CLOCK_UNITS = new Map<string, bigint>(
  (
    [
      ["h H", 3_600_000_000_000n],
      ["min T", 60_000_000_000n],
      ["s S", 1_000_000_000n],
      ["ms L", 1_000_000n],
      ["us U", 1000n],
      ["ns N", 1n],
    ] as const
  ).flatMap(([names, size]) => names.split(" ").map((name) => [name, size] as const)),
);

/** The unit of a frequency such as `2W-WED`, and the month or the weekday that its periods end on. */
const partsOf = (frequency: string): string[] => frequency.replace(/^\d+/, "").split("-");

export function isPeriodOfDays(frequency: string): boolean {
  return !CLOCK_UNITS.has(`${partsOf(frequency)[0]}`);
}

/** pandas numbers its periods from the one that holds the start of 1970. */
function firstDayOf(period: number, unit: string, end?: string): number {
  const monthAt = (months: number): number => new Date(0).setUTCMonth(months) / 86_400_000;
  const monthsEarly = end ? 11 - MONTHS.indexOf(end) : 0;
  if (/^[YA]E?$/.test(unit)) return monthAt(12 * period - monthsEarly);
  if (/^QE?$/.test(unit)) return monthAt(3 * period - monthsEarly);
  if (/^ME?$/.test(unit)) return monthAt(period);
  if (unit === "W") return 7 * period - 10 + WEEKDAYS.indexOf(end ?? "SUN");
  if (unit === "B") return period + 2 * Math.floor((period + 3) / 5);
  return unit === "D" ? period : Number.NaN;
}

function periodStart(period: string, frequency: string): string {
  const [unit = "", end] = partsOf(frequency);
  const size = CLOCK_UNITS.get(unit);
  return size ? dateTimeText(secondsOf(BigInt(period) * size)) : dateText(firstDayOf(Number(period), unit, end));
}

/** Any other time stays in UTC: in another zone, a "never" on 9999-12-31 might be past the last year. */
const COMMON_TIME =
  /^(?!0000|0001-01-01|9999-12-31)(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(?:\+00(?::00)?)?$/;

function inZone(utc: string, name: string): string {
  const [, day, clock, fraction] = COMMON_TIME.exec(utc) ?? [];
  if (day === undefined) return utc;
  const [second, nanosecond] = [Date.parse(`${day}T${clock}Z`) / 1000, nanosecondsOf(fraction)];
  const zone = Zone.named(name);
  const offset = zone ? zone.offsetAt(second) : offsetSeconds(name);
  return dateTimeText({ second: second + offset, nanosecond, offset, zone: zone?.name });
}

/** Each takes the stored value's text and the schema's detail: a zone, a frequency or the nanoseconds in a unit. */
const READERS = {
  zone: inZone,
  period: periodStart,
  duration: (count: string, unit: string): string => durationText(0, 0, BigInt(count) * BigInt(unit)),
  flag: (byte: string): string => `${byte !== "0"}`,
};

export interface FrameType {
  reader: keyof typeof READERS;
  detail: string;
  /** The DuckDB type that the value's text then stands for. */
  sqlType: string;
}

export function readFrameValue(text: string, { reader, detail }: Omit<FrameType, "sqlType">): string {
  try {
    return READERS[reader](text, detail);
  } catch {
    // A date past those that JavaScript has. No type takes this text, so the record is a reject that shows it.
    return `${reader} ${text} of ${detail}`;
  }
}

/** The same in SQL. */
export function frameValue(text: string, { reader, detail }: FrameType): string {
  return `CASE WHEN ${text} IS NOT NULL THEN read_frame_value(${literal(`${reader}|${detail}|`)} || ${text}) END`;
}

export function defineFrameValues(duck: Duck): void {
  duck.defineTextFunction("read_frame_value", (requests) =>
    requests.map((request) => {
      const [reader, detail = "", text = ""] = `${request}`.split("|");
      return readFrameValue(text, { reader: reader as FrameType["reader"], detail });
    }),
  );
}
