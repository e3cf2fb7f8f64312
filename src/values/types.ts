import { dateHint, dayText, hasZoneSql } from "./dates.js";
import { numberHint, type TextFormat } from "./text.js";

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
  /** What its parser takes, for a reject's message. */
  expected(format: TextFormat): string;
  /** A database may write a word such as `infinity` in its place. */
  isTemporal?: true;
  /** SQL for the value as JSON text. */
  toJson(value: string): string;
  /** SQL for what all items of a list must share for Neo4j to store it, and the rule in words. */
  variant?: { of(value: string): string; rule: string };
}

const ZONED_ALIKE = "all with a zone, or none";
const inQuotes = (value: string): string => `('"' || ${value} || '"')`;
const numberIf = (test: string, value: string): string =>
  `CASE WHEN ${test} THEN ${value}::VARCHAR ELSE ${inQuotes(value)} END`;

export const SCALARS: Record<Scalar, ScalarType> = {
  STRING: {
    names: { manifest: "STRING", header: "string char", statement: "STRING", python: "str" },
    sqlType: "VARCHAR",
    sourceTypes: /^VARCHAR$/,
    expected: () => "text",
    toJson: (value) => `to_json(${value})::VARCHAR`,
  },
  INT: {
    names: { manifest: "INT UINT", header: "int long short byte", statement: "INT INTEGER", python: "int" },
    sqlType: "BIGINT",
    sourceTypes: /^(U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DECIMAL\((\d|1[0-8]),0\))$/,
    expected: (format) => `an INT, a whole number within 64 bits and not rounded${numberHint(format)}`,
    toJson: (value) => numberIf(`${value} BETWEEN ${Number.MIN_SAFE_INTEGER} AND ${Number.MAX_SAFE_INTEGER}`, value),
  },
  FLOAT: {
    names: { manifest: "FLOAT DOUBLE", header: "float double", statement: "FLOAT DOUBLE", python: "float" },
    sqlType: "DOUBLE",
    // A double holds 15 digits exactly. A longer decimal stays text.
    sourceTypes: /^(FLOAT|DOUBLE|DECIMAL\((\d|1[0-5]),[1-9]\d*\))$/,
    expected: (format) => `a FLOAT${numberHint(format)}`,
    toJson: (value) => numberIf(`isfinite(${value})`, value),
  },
  BOOL: {
    names: { manifest: "BOOL", header: "boolean bool", statement: "BOOL BOOLEAN", python: "bool" },
    sqlType: "BOOLEAN",
    sourceTypes: /^BOOLEAN$/,
    expected: () => "a BOOL: true, false, yes, no, 1 or 0",
    toJson: (value) => `${value}::VARCHAR`,
  },
  DATE: {
    names: { manifest: "DATE", header: "date localdate", statement: "DATE" },
    sqlType: "DATE",
    sourceTypes: /^DATE$/,
    isTemporal: true,
    expected: (format) => `a DATE without a time, ${dateHint(format)}`,
    toJson: (value) => inQuotes(dayText(value)),
  },
  DATETIME: {
    names: { manifest: "DATETIME", header: "datetime localdatetime", statement: "DATETIME" },
    // ISO text, since DuckDB's timestamps keep neither an offset nor the lack of one.
    sqlType: "VARCHAR",
    sourceTypes: /^TIMESTAMP/,
    isTemporal: true,
    expected: (format) => `a DATETIME ${dateHint(format)}`,
    toJson: inQuotes,
    variant: { of: hasZoneSql, rule: ZONED_ALIKE },
  },
  TIME: {
    names: { manifest: "TIME", header: "time localtime", statement: "TIME" },
    sqlType: "VARCHAR",
    sourceTypes: /^TIME(_NS| WITH TIME ZONE)?$/,
    isTemporal: true,
    expected: () => "a TIME, such as 09:30 or 09:30:00+01:00",
    toJson: inQuotes,
    variant: { of: (value) => `regexp_matches(${value}, '[+-]')`, rule: ZONED_ALIKE },
  },
  DURATION: {
    names: { manifest: "DURATION", header: "duration", statement: "DURATION" },
    sqlType: "VARCHAR",
    sourceTypes: /^INTERVAL$/,
    isTemporal: true,
    expected: () => "a DURATION, such as P1DT2H or 1 day 02:00:00",
    toJson: inQuotes,
  },
  POINT: {
    names: { manifest: "POINT", header: "point", statement: "POINT" },
    sqlType: "VARCHAR",
    // DuckDB has no such type. A reader gives the name to a column that the file's metadata says is one.
    sourceTypes: /^POINT$/,
    expected: () => "a POINT, such as {latitude: 59.9, longitude: 10.7}, or POINT(10.7 59.9) where crs is set",
    toJson: inQuotes,
    variant: { of: (value) => `split_part(${value}, ';', 1)`, rule: "all in one reference system" },
  },
};

/** A narrower reading of a type, which the input must meet. It is stored as that type. */
export type Restriction = "UINT" | "UUID" | "ZONED" | "ZONED_TIME" | "FLOAT32" | "ONLY_TRUE";

export const RESTRICTIONS: Record<Restriction, Pick<ScalarType, "expected">> = {
  UINT: { expected: (format) => `a UINT, a whole number from 0 within 64 bits${numberHint(format)}` },
  UUID: { expected: () => "a UUID" },
  ZONED: SCALARS.DATETIME,
  ZONED_TIME: SCALARS.TIME,
  FLOAT32: SCALARS.FLOAT,
  ONLY_TRUE: SCALARS.BOOL,
};

const ENTRIES = Object.entries(SCALARS) as [Scalar, ScalarType][];

export function typesByName(notation: Notation): Map<string, Scalar> {
  return new Map(
    ENTRIES.flatMap(([type, { names }]) => names[notation]?.split(" ").map((name) => [name, type] as const) ?? []),
  );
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
