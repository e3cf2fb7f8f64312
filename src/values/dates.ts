import { literal } from "../duckdb/sql.js";
import { timeText } from "./canonical.js";
import { parseRare } from "./rareforms.js";
import type { TextFormat } from "./text.js";
import { fixedOffsetSeconds, Zone } from "./zones.js";

const DAY = String.raw`(\d{4})[-/.](\d\d?)[-/.](\d\d?)`;
const TIME = String.raw`(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?`;
const ZONE = String.raw`(Z|UTC)|([+-])(\d\d)(?::?(\d\d))?`;
const DATETIME = `(?i)^${DAY}(?:[T ]${TIME} ?(?:${ZONE})?)?$`;
const DATETIME_PARTS = "['y', 'm', 'd', 'h', 'mi', 's', 'fraction', 'utc', 'sign', 'zh', 'zm']";
/** The parts of what needs no arithmetic to be known valid, which takes a fiftieth of the time. 29 February is not. */
const SURE_DAY = String.raw`[1-9]\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)`;
const SURE_TIME = String.raw`([01]\d|2[0-3]):[0-5]\d:[0-5]\d`;
const SURE_ZONE = String.raw`(Z|\+00:00|[+-](0[1-9]|1[0-7]):[0-5]\d)?`;
/** What databases write in place of a time. No target has such a value, and DuckDB's strptime reads the words as 1900-01-01. */
const TIME_WORD = String.raw`(?i)\s*([+-]?inf(inity)?|-?epoch|0000-00-00( 00:00:00(\.0+)?Z?)?)\s*`;
const NAMED_MONTHS = ["b", "B"].flatMap((month) => [`'%d %${month} %Y'`, `'%d-%${month}-%Y'`, `'%${month} %d, %Y'`]);

/** Only a DATETIME with an offset has a sign after its date. Neo4j stores no list that mixes it with a local one. */
const ZONED = /T.*[+-]/;

/** DuckDB's own casts drop times and offsets. These give NULL for what they cannot read exactly. */
export const DATE_MACROS: string = String.raw`
CREATE MACRO is_time_word(x) AS regexp_full_match(stripped(x), '${TIME_WORD}');
CREATE MACRO two_digits(x) AS lpad(x, 2, '0');
CREATE MACRO datetime_from(p) AS CASE
  WHEN try_cast(p.y || '-' || p.m || '-' || p.d AS DATE) >= DATE '0001-01-01' AND two_digits(p.h) < '24' AND p.mi < '60'
    AND p.s < '60' AND two_digits(p.zh) || two_digits(p.zm) <= '1800' AND p.zm < '60'
  THEN p.y || '-' || two_digits(p.m) || '-' || two_digits(p.d)
    || 'T' || two_digits(p.h) || ':' || two_digits(p.mi) || ':' || two_digits(p.s) || rtrim(rtrim('.' || p.fraction, '0'), '.')
    || CASE WHEN p.utc || p.sign = '' THEN '' WHEN trim(p.zh || p.zm, '0') = '' THEN '+00:00'
      ELSE p.sign || p.zh || ':' || two_digits(p.zm) END END;
CREATE MACRO iso_datetime(x) AS
  list_transform([regexp_extract(stripped(x), '${DATETIME}', ${DATETIME_PARTS})], lambda p: datetime_from(p))[1];
CREATE MACRO unless_word(x) AS CASE WHEN NOT is_time_word(x) THEN stripped(x) END;
CREATE MACRO parsed_datetime(t, zone) AS
  CASE WHEN year(t) BETWEEN 1000 AND 9999 THEN rtrim(rtrim(strftime(t, '%Y-%m-%dT%H:%M:%S.%n'), '0'), '.') || zone END;
CREATE MACRO read_datetime(x) AS CASE WHEN x IS NULL THEN NULL
  WHEN regexp_full_match(x, '${SURE_DAY}T${SURE_TIME}(\.\d{0,8}[1-9])?${SURE_ZONE}') THEN replace(x, 'Z', '+00:00')
  WHEN regexp_full_match(x, '${SURE_DAY}[T ]${SURE_TIME}(\.\d{1,9})?${SURE_ZONE}')
    THEN replace(replace(regexp_replace(x, '(\.\d*[1-9])0*|\.0+', '\1'), ' ', 'T'), 'Z', '+00:00')
  WHEN regexp_full_match(x, '${SURE_DAY}') THEN x || 'T00:00:00'
  ELSE coalesce(iso_datetime(x), parsed_datetime(try_strptime(unless_word(x), [${NAMED_MONTHS}]), '')) END;
CREATE MACRO day_of(item) AS try_cast(regexp_extract(item, '^(-?\d+-\d\d-\d\d)T00:00:00(\+00:00)?$', 1) AS DATE);
CREATE MACRO plain_day(x) AS CASE WHEN regexp_full_match(x, '[1-9]\d{3}-\d\d-\d\d') THEN try_cast(x AS DATE) END;
CREATE MACRO has_zone(x) AS regexp_matches(x, '${ZONED.source}');
CREATE MACRO plain_time(x) AS
  CASE WHEN regexp_full_match(x, '${SURE_TIME}(\.\d{0,8}[1-9])?${SURE_ZONE}') THEN replace(x, 'Z', '+00:00') END;
SET GLOBAL TimeZone = 'UTC';
`;

export function hasZone(dateTime: string): boolean {
  return ZONED.test(dateTime);
}

export function parseDateTime(text: string, format: TextFormat): string {
  const { dateFormat = "" } = format;
  const precision = dateFormat.includes("%n") ? "TIMESTAMP_NS" : "TIMESTAMP";
  const parsed = `try_strptime(unless_word(${text}), ${literal(dateFormat)})::${precision}`;
  const declared = dateFormat ? [`parsed_datetime(${parsed}, '${/%z/i.test(dateFormat) ? "+00:00" : ""}')`] : [];
  const canonical = format.hasCanonicalZones ? [`CASE WHEN suffix(${text}, ']') THEN ${text} END`] : [];
  return `coalesce(${[...canonical, ...declared, `read_datetime(${text})`, parseRare("DATETIME", text, format)]})`;
}

export function parseTime(text: string, format: TextFormat): string {
  return `coalesce(plain_time(${text}), ${parseRare("TIME", text, format)})`;
}

/** The canonical text of an offset. A named zone has one only if it is UTC. */
export function fixedOffset(zone: string): string | undefined {
  const offset = fixedOffsetSeconds(zone);
  return offset === undefined ? undefined : timeText({ second: 0, nanosecond: 0, offset }).slice(8);
}

export function isTimeZone(zone: string): boolean {
  return fixedOffset(zone) !== undefined || Zone.named(zone) !== undefined;
}

/** A time without a zone is taken to be in the format's, or else in UTC, as neo4j-admin does. */
export function parseZonedDateTime(text: string, format: TextFormat): string {
  const { timeZone = "Z" } = format;
  const [offset, name] = [fixedOffset(timeZone), Zone.named(timeZone)?.name];
  const suffix = literal(`\\0${offset ?? ""}${name ? `[${name}]` : ""}`);
  const zoned = `regexp_replace(${parseDateTime(text, format)}, 'T[0-9:.]+$', ${suffix})`;
  return offset ? zoned : `list_transform([${zoned}], lambda zoned: ${parseRare("DATETIME", "zoned", {})})[1]`;
}

export function parseZonedTime(text: string, format: TextFormat): string {
  return `regexp_replace(${parseTime(text, format)}, '^[^+-]+$', '\\0${fixedOffset(format.timeZone ?? "Z")}')`;
}

/** SQL for a DATE's canonical text. DuckDB's own has "(BC)". */
export function dayText(day: string): string {
  const early = `printf(if(year(${day}) = 0, '%04d', '%07d'), year(${day})) || strftime(${day}, '-%m-%d')`;
  return `CASE WHEN ${day} < DATE '0001-01-01' THEN ${early} ELSE ${day}::VARCHAR END`;
}

export function parseDate(text: string, format: TextFormat): string {
  const day = `day_of(${parseDateTime(text, format)})`;
  return format.dateFormat ? day : `coalesce(plain_day(${text}), ${day})`;
}

/** SQL for what a reject's message adds where the text is a word such as `infinity`. Otherwise NULL. */
export function timeWordAdvice(text: string): string {
  return `CASE WHEN is_time_word(${text}) THEN 'To load it as missing, add ' || to_json(${text})::VARCHAR || ' to null_value' END`;
}

export function dateHint({ dateFormat }: TextFormat): string {
  return dateFormat ? `in the date_format ${dateFormat}` : "written year first; set date_format for another order";
}
