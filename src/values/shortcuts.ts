/**
 * SQL that recognises text which is already plain, and spares it the call to its parser. A shortcut defines nothing: it
 * gives what the parser would, or NULL. DuckDB's casts round `1.5` to an integer and take `0x10`, so each has a guard.
 */
import { literal } from "../duckdb/sql.js";
import { fixedOffset } from "./dates.js";
import { plainFloatDelimiter } from "./parse/lists.js";
import { listDelimiterOf, type TextFormat } from "./text.js";
import type { Restriction, Scalar } from "./types.js";
import { Zone } from "./zones.js";

type Shortcut = (text: string, format: TextFormat) => string | undefined;

const LEAP_DAY = String.raw`([1-9]\d(0[48]|[2468][048]|[13579][26])|2000)-02-29`;
const DAY = String.raw`([1-9]\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|${LEAP_DAY})`;
const OFFSET = String.raw`Z|\+00(:00)?|[+-](0[1-9]|1[0-7])(:[0-5]\d)?`;
const TIME = String.raw`([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(${OFFSET})?`;
/** By decimal separator. Three decimals after a short whole part may be a group of thousands. */
const MANTISSAS = {
  ".": String.raw`\d{1,20}(\.\d+)?`,
  ",": String.raw`\d{1,20}(,\d+)?`,
  either: String.raw`\d{1,20}([.,](\d\d?|\d{4,}))?|(0|\d{4,20})[.,]\d{3}`,
};

/** `canonical_clock` drops the last zeros of the decimals, and writes an offset in full. */
export const SHORTCUT_MACROS: string = String.raw`
CREATE MACRO canonical_clock(x) AS
  replace(CASE WHEN regexp_matches(x, '\.\d*0(\D|$)') THEN regexp_replace(x, '(\.\d*[1-9])0*|\.0+', '\1') ELSE x END, 'Z', '+00:00')
  || CASE WHEN x[-3] IN ('+', '-') THEN ':00' ELSE '' END;
CREATE MACRO plain_floats(x, delimiter) AS CASE WHEN NOT (contains(x, '_') OR contains(x, '+-')) THEN list_transform(
  [try(string_split(x, delimiter)::DOUBLE[])], lambda items: CASE WHEN isfinite(list_sum(items)) THEN items END)[1] END;
`;

const where = (text: string, pattern: string, value: string): string =>
  `CASE WHEN regexp_full_match(${text}, '${pattern}') THEN ${value} END`;

function plainInteger(text: string, { decimalSeparator }: TextFormat): string {
  const pattern = decimalSeparator === "," ? String.raw`-?\d+` : String.raw`-?\d+(\.0)?`;
  return where(text, pattern, `try_cast(${text} AS BIGINT)`);
}

function plainFloat(text: string, { decimalSeparator }: TextFormat): string {
  const number = decimalSeparator === "." ? text : `replace(${text}, ',', '.')`;
  return where(text, String.raw`-?(${MANTISSAS[decimalSeparator]})([eE][+-]?\d\d?)?`, `try_cast(${number} AS DOUBLE)`);
}

function plainDateTime(text: string, { hasCanonicalZones }: TextFormat): string {
  const canonical = `CASE WHEN strlen(${text}) = 10 THEN ${text} || 'T00:00:00' ELSE replace(canonical_clock(${text}), ' ', 'T') END`;
  const plain = where(text, `${DAY}([T ]${TIME})?`, canonical);
  return hasCanonicalZones ? `CASE WHEN suffix(${text}, ']') THEN ${text} ELSE ${plain} END` : plain;
}

function plainTime(text: string): string {
  return where(text, TIME, `canonical_clock(${text})`);
}

function plainZonedDateTime(text: string, format: TextFormat): string | undefined {
  const { timeZone = "Z" } = format;
  const [offset, name] = [fixedOffset(timeZone), Zone.named(timeZone)?.name];
  const zoned = literal(`\\0${offset}${name ? `[${name}]` : ""}`);
  return offset && `regexp_replace(${plainDateTime(text, format)}, 'T[0-9:.]+$', ${zoned})`;
}

export const SHORTCUTS: Partial<Record<Scalar | Restriction, Shortcut>> = {
  UUID: (text) => where(text, "(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", `lower(${text})`),
  INT: plainInteger,
  UINT: (text, format) => `CASE WHEN NOT prefix(${text}, '-') THEN ${plainInteger(text, format)} END`,
  FLOAT: plainFloat,
  FLOAT32: (text, format) => `try_cast(${plainFloat(text, format)} AS FLOAT)::DOUBLE`,
  BOOL: (text) => where(text, "true|false|True|False|TRUE|FALSE|[tf10]", `try_cast(${text} AS BOOLEAN)`),
  ONLY_TRUE: (text) => `CASE WHEN ${text} = 'true' THEN true WHEN NOT contains(${text}, 'true') THEN false END`,
  DATE: (text) => where(text, String.raw`[1-9]\d{3}-\d\d-\d\d([T ]00:00:00)?`, `try_cast(${text} AS DATE)`),
  DATETIME: plainDateTime,
  ZONED: plainZonedDateTime,
  TIME: plainTime,
  ZONED_TIME: (text, { timeZone = "Z" }) =>
    `regexp_replace(${plainTime(text)}, '^[^+-]+$', '\\0${fixedOffset(timeZone) ?? ""}')`,
};

/** Most lists of floats can be cast whole, which spares each item its checks. */
export function plainFloats(text: string, format: TextFormat): string | undefined {
  if (format.decimalSeparator !== "." || format.listDelimiter === "") return undefined;
  const delimited =
    plainFloatDelimiter(format) < 0 ? undefined : `plain_floats(${text}, ${literal(listDelimiterOf(format))})`;
  if (format.keepsBrackets) return delimited;
  return `CASE WHEN prefix(${text}, '[') AND suffix(${text}, ']') THEN plain_floats((${text})[2:-2], ',') ELSE ${delimited ?? "NULL"} END`;
}

/** SQL for whether a list's text needs no more than a split at each delimiter. */
export function isPlainList(text: string, { keepsBrackets, escapesItems }: TextFormat): string {
  const isBare = keepsBrackets ? `${text} <> ''` : `left(${text}, 1) NOT IN ('', '[', '{')`;
  return escapesItems ? `${isBare} AND NOT contains(${text}, '\\')` : isBare;
}
