import {
  dateHint,
  dayText,
  parseDate,
  parseDateTime,
  parseTime,
  parseZonedDateTime,
  parseZonedTime,
  timeWordAdvice,
} from "./dates.js";
import { parseRare } from "./rareforms.js";
import { numberHint, parseInteger, type TextFormat, withDecimalPoint } from "./text.js";

/** To add a type, name it here. The compiler then lists every table that lacks it, this one and each target's. */
export type Scalar = "STRING" | "INT" | "FLOAT" | "BOOL" | "DATE" | "DATETIME" | "TIME" | "DURATION" | "POINT";

export type FixedType = Scalar | `${Scalar}[]`;

/** What a column holds once it is staged. An ANY value brings its own type. A MAP holds many properties by name. */
export type ValueType = FixedType | "ANY" | "MAP";

/** Where users write a type's name: a manifest, a typed CSV header, an IMPORT, or a resource's `types`. */
type Notation = "manifest" | "header" | "statement" | "python";

interface ScalarType {
  /** Separated by spaces. */
  names: Partial<Record<Notation, string>>;
  /** The DuckDB type that holds it in the fold. */
  sqlType: string;
  /** The DuckDB types, as of a Parquet column, that have this type unless another is declared. */
  sourceTypes?: RegExp;
  /** SQL for the value of a text. It gives NULL for a text that it cannot read exactly. */
  parse(text: string, format: TextFormat): string;
  /** What `parse` takes, for a reject's message. */
  expected(format: TextFormat): string;
  /** SQL for what to do about a text that `parse` turned down, or NULL. */
  advice?(text: string): string;
  /** SQL for whether `init` may give a text this type: it must read back as written, so `007` and `1.10` stay text. */
  detects?(text: string): string;
  /** SQL for the value as JSON text. */
  toJson(value: string): string;
  /** SQL for what all items of a list must share for Neo4j to store it, and the rule in words. */
  variant?: { of(value: string): string; rule: string };
}

const ISO_DATETIME = String.raw`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?`;
const ZONED_ALIKE = "all with a zone, or none";
const inQuotes = (value: string): string => `('"' || ${value} || '"')`;
const numberIf = (test: string, value: string): string =>
  `CASE WHEN ${test} THEN ${value}::VARCHAR ELSE ${inQuotes(value)} END`;

export const SCALARS: Record<Scalar, ScalarType> = {
  STRING: {
    names: { manifest: "STRING", header: "string char", statement: "STRING", python: "str" },
    sqlType: "VARCHAR",
    sourceTypes: /^VARCHAR$/,
    parse: (text) => text,
    expected: () => "text",
    toJson: (value) => `to_json(${value})::VARCHAR`,
  },
  INT: {
    names: { manifest: "INT UINT", header: "int long short byte", statement: "INT INTEGER", python: "int" },
    sqlType: "BIGINT",
    sourceTypes: /^(U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DECIMAL\((\d|1[0-8]),0\))$/,
    parse: parseInteger,
    expected: (format) => `an INT, a whole number within 64 bits and not rounded${numberHint(format)}`,
    detects: (text) => `read_int(${text})::VARCHAR = ${text}`,
    toJson: (value) => numberIf(`${value} BETWEEN ${Number.MIN_SAFE_INTEGER} AND ${Number.MAX_SAFE_INTEGER}`, value),
  },
  FLOAT: {
    names: { manifest: "FLOAT DOUBLE", header: "float double", statement: "FLOAT DOUBLE", python: "float" },
    sqlType: "DOUBLE",
    // A double holds 15 digits exactly. A longer decimal stays text.
    sourceTypes: /^(FLOAT|DOUBLE|DECIMAL\((\d|1[0-5]),[1-9]\d*\))$/,
    parse: (text, format) => `read_float(${withDecimalPoint(text, format)})`,
    expected: (format) => `a FLOAT${numberHint(format)}`,
    detects: (text) => `${text} ~ '-?\\d+\\.\\d+' AND read_float(${text})::VARCHAR = ${text}`,
    toJson: (value) => numberIf(`isfinite(${value})`, value),
  },
  BOOL: {
    names: { manifest: "BOOL", header: "boolean bool", statement: "BOOL BOOLEAN", python: "bool" },
    sqlType: "BOOLEAN",
    sourceTypes: /^BOOLEAN$/,
    parse: (text) => `read_bool(${text})`,
    expected: () => "a BOOL: true, false, yes, no, 1 or 0",
    detects: (text) => `lower(${text}) IN ('true', 'false')`,
    toJson: (value) => `${value}::VARCHAR`,
  },
  DATE: {
    names: { manifest: "DATE", header: "date localdate", statement: "DATE" },
    sqlType: "DATE",
    sourceTypes: /^DATE$/,
    parse: parseDate,
    advice: timeWordAdvice,
    expected: (format) => `a DATE without a time, ${dateHint(format)}`,
    detects: (text) => `plain_day(${text}) IS NOT NULL`,
    toJson: (value) => inQuotes(dayText(value)),
  },
  DATETIME: {
    names: { manifest: "DATETIME", header: "datetime localdatetime", statement: "DATETIME" },
    // ISO text, since DuckDB's timestamps keep neither an offset nor the lack of one.
    sqlType: "VARCHAR",
    sourceTypes: /^TIMESTAMP/,
    parse: parseDateTime,
    advice: timeWordAdvice,
    expected: (format) => `a DATETIME ${dateHint(format)}`,
    detects: (text) => `${text} ~ '${ISO_DATETIME}' AND iso_datetime(${text}) IS NOT NULL`,
    toJson: inQuotes,
    variant: { of: (value) => `has_zone(${value})`, rule: ZONED_ALIKE },
  },
  TIME: {
    names: { manifest: "TIME", header: "time localtime", statement: "TIME" },
    sqlType: "VARCHAR",
    sourceTypes: /^TIME(_NS| WITH TIME ZONE)?$/,
    parse: parseTime,
    advice: timeWordAdvice,
    expected: () => "a TIME, such as 09:30 or 09:30:00+01:00",
    toJson: inQuotes,
    variant: { of: (value) => `regexp_matches(${value}, '[+-]')`, rule: ZONED_ALIKE },
  },
  DURATION: {
    names: { manifest: "DURATION", header: "duration", statement: "DURATION" },
    sqlType: "VARCHAR",
    sourceTypes: /^INTERVAL$/,
    parse: (text, format) => parseRare("DURATION", text, format),
    advice: timeWordAdvice,
    expected: () => "a DURATION, such as P1DT2H or 1 day 02:00:00",
    toJson: inQuotes,
  },
  POINT: {
    names: { manifest: "POINT", header: "point", statement: "POINT" },
    sqlType: "VARCHAR",
    // DuckDB has no such type. A reader gives the name to a column that the file's metadata says is one.
    sourceTypes: /^POINT$/,
    parse: (text, format) => parseRare("POINT", text, format),
    expected: () => "a POINT, such as {latitude: 59.9, longitude: 10.7}, or POINT(10.7 59.9) where crs is set",
    toJson: inQuotes,
    variant: { of: (value) => `split_part(${value}, ';', 1)`, rule: "all in one reference system" },
  },
};

/** A narrower reading of a type, which the input must meet. It is stored as that type. */
export type Restriction = "UINT" | "UUID" | "ZONED" | "ZONED_TIME" | "FLOAT32" | "ONLY_TRUE";

export const RESTRICTIONS: Record<Restriction, Pick<ScalarType, "parse" | "expected">> = {
  UINT: {
    parse: (text, format) => {
      const value = SCALARS.INT.parse(text, format);
      return `CASE WHEN ${value} >= 0 THEN ${value} END`;
    },
    expected: (format) => `a UINT, a whole number from 0 within 64 bits${numberHint(format)}`,
  },
  UUID: { parse: (text) => `read_uuid(${text})`, expected: () => "a UUID" },
  ZONED: { parse: parseZonedDateTime, expected: SCALARS.DATETIME.expected },
  ZONED_TIME: { parse: parseZonedTime, expected: SCALARS.TIME.expected },
  FLOAT32: {
    parse: (text, format) => `try_cast(${SCALARS.FLOAT.parse(text, format)} AS FLOAT)::DOUBLE`,
    expected: SCALARS.FLOAT.expected,
  },
  // neo4j-admin takes any other text for false.
  ONLY_TRUE: { parse: (text) => `(trim(${text}) = 'true')`, expected: SCALARS.BOOL.expected },
};

const ENTRIES = Object.entries(SCALARS) as [Scalar, ScalarType][];

export function typesByName(notation: Notation): Map<string, Scalar> {
  return new Map(
    ENTRIES.flatMap(([type, { names }]) => names[notation]?.split(" ").map((name) => [name, type] as const) ?? []),
  );
}

/** SQL for the name of the type that a text is written as. */
export function detectedType(text: string): string {
  const cases = ENTRIES.flatMap(([type, { detects }]) => (detects ? `WHEN ${detects(text)} THEN '${type}'` : []));
  return `CASE ${cases.join(" ")} WHEN ${text} IS NOT NULL THEN 'STRING' END`;
}

/** A DuckDB type that matches none is read as text. */
export function scalarFor(sourceType: string): Scalar {
  return ENTRIES.find(([, { sourceTypes }]) => sourceTypes?.test(sourceType))?.[0] ?? "STRING";
}

export function itemType(type: ValueType): Scalar | undefined {
  return type.endsWith("[]") ? (type.slice(0, -2) as Scalar) : undefined;
}

export function sqlType(type: ValueType): string {
  if (type === "ANY" || type === "MAP") return "VARCHAR";
  const item = itemType(type);
  return item ? `${SCALARS[item].sqlType}[]` : SCALARS[type as Scalar].sqlType;
}
