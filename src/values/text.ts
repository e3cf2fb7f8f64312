/** How a file writes its values. */
export interface TextFormat {
  nullValues: string[];
  /** A database's `null_value`. The database has its own NULL, so these count only in columns of dates and times. */
  nullTimes?: string[];
  /** By default a semicolon. If it is empty, a cell is one item. */
  listDelimiter?: string;
  /** A backslash before the list delimiter makes that text. */
  escapesItems?: boolean;
  /** Spaces around a value or an item are dropped. */
  trims?: boolean;
  /** Brackets around a list are text. */
  keepsBrackets?: boolean;
  /** "either" is for a file that may come from any locale: a number that could be read two ways is refused. */
  decimalSeparator: "." | "," | "either";
  dateFormat?: string;
  /** Also `2015`, `2015-W30-2` and `214032`, as Cypher reads them. */
  takesCypherForms?: boolean;
  /** An offset or a name, for times that must have a zone and are written without one. */
  timeZone?: string;
  /** A time with a named zone is already in the canonical form, since a data frame's reader wrote the text. */
  hasCanonicalZones?: boolean;
  /** For points that name no reference system. */
  crs?: string;
  /** Refuses `2E+00` as an integer: in a double's text, an exponent may stand for digits that were lost. */
  plainIntegers?: boolean;
}

export const PLAIN_FORMAT: TextFormat = {
  nullValues: [],
  decimalSeparator: ".",
  plainIntegers: true,
};

const DEFAULT_DELIMITER = ";";

export function listDelimiterOf({ listDelimiter }: TextFormat): string {
  return listDelimiter ?? DEFAULT_DELIMITER;
}

const DECIMAL_MACROS = { ".": "", ",": "with_decimal_comma", either: "with_either_decimal" };

/** SQL for a number's text with a point as its decimal separator. */
export function withDecimalPoint(text: string, { decimalSeparator }: TextFormat): string {
  return `${DECIMAL_MACROS[decimalSeparator]}(${text})`;
}

export function parseInteger(text: string, format: TextFormat): string {
  const number = withDecimalPoint(text, format);
  return format.plainIntegers ? `read_int(${number})` : `coalesce(read_int(${number}), read_scientific_int(${number}))`;
}

export function numberHint({ decimalSeparator }: TextFormat): string {
  return decimalSeparator === "either"
    ? "; set decimal_separator if that is ambiguous"
    : " (see decimal_separator, null_value)";
}

/** A spreadsheet saves a number of 12 digits or more as `1.23457E+11`, which would make different IDs equal. */
const ROUNDED_BY_SPREADSHEET = String.raw`\d\.\d{4,5}E\+1[1-8]`;

/**
 * Parsers that give NULL for what they cannot read exactly. DuckDB's own casts round `1.5` to an integer, and take
 * `0x10` and `1_0`.
 */
export const TEXT_MACROS: string = String.raw`
CREATE MACRO stripped(x) AS trim(x, ' ' || chr(9) || chr(160));
CREATE MACRO is_blank(x) AS CASE WHEN x IS NULL THEN true WHEN x >= '!' AND x < chr(160) THEN false
  ELSE stripped(x) = '' END;
CREATE MACRO read_int(x) AS CASE
  WHEN try_cast(x AS BIGINT)::VARCHAR = x THEN try_cast(x AS BIGINT)
  ELSE try_cast(regexp_extract(stripped(x), '^([+-]?\d+)(\.0*)?$', 1) AS BIGINT) END;
CREATE MACRO whole_part(sign, digits, point) AS CASE WHEN digits <> '' AND trim(substr(digits, point + 1), '0') = ''
  THEN try_cast(sign || '0' || rpad(digits, point, '0') AS BIGINT) END;
CREATE MACRO read_scientific_int(x) AS CASE WHEN NOT regexp_matches(x, '${ROUNDED_BY_SPREADSHEET}') THEN list_transform(
  [regexp_extract(stripped(x), '^([+-]?)(\d*)\.?(\d*)[eE]([+-]?\d{1,3})$', ['sign', 'whole', 'fraction', 'power'])],
  lambda n: whole_part(n.sign, n.whole || n.fraction, greatest(0, length(n.whole) + try_cast(n.power AS INTEGER))::INTEGER))[1] END;
CREATE MACRO read_float(x) AS CASE
  WHEN regexp_full_match(x, '-?\d{1,20}(\.\d+)?') THEN try_cast(x AS DOUBLE)
  WHEN regexp_full_match(stripped(x), '(?i)[+-]?(nan|inf|infinity)')
    OR (regexp_full_match(stripped(x), '[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?')
      AND isfinite(try_cast(stripped(x) AS DOUBLE)))
  THEN try_cast(stripped(x) AS DOUBLE) END;
CREATE MACRO plain_floats(x, delimiter) AS CASE WHEN NOT (contains(x, '_') OR contains(x, '+-')) THEN list_transform(
  [try(string_split(x, delimiter)::DOUBLE[])], lambda items: CASE WHEN isfinite(list_sum(items)) THEN items END)[1] END;
CREATE MACRO with_decimal_comma(x) AS CASE WHEN NOT contains(x, '.') THEN replace(x, ',', '.') END;
CREATE MACRO with_either_decimal(x) AS
  CASE WHEN NOT regexp_full_match(x, '\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*') THEN replace(x, ',', '.') END;
CREATE MACRO read_bool(x) AS CASE
  WHEN lower(stripped(x)) IN ('true', 't', 'yes', 'y', '1') THEN true
  WHEN lower(stripped(x)) IN ('false', 'f', 'no', 'n', '0') THEN false END;
CREATE MACRO read_uuid(x) AS
  CASE WHEN regexp_full_match(stripped(x), '(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}') THEN lower(stripped(x)) END;
CREATE MACRO whole_list(x) AS list_transform([x], lambda items: CASE WHEN list_count(items) = len(items) THEN items END)[1];
`;
