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

export function numberHint({ decimalSeparator }: TextFormat): string {
  return decimalSeparator === "either"
    ? "; set decimal_separator if that is ambiguous"
    : " (see decimal_separator, null_value)";
}

export const TEXT_MACROS: string = `
CREATE MACRO stripped(x) AS trim(x, ' ' || chr(9) || chr(160));
CREATE MACRO is_blank(x) AS CASE WHEN x IS NULL THEN true WHEN x >= '!' AND x < chr(160) THEN false
  ELSE stripped(x) = '' END;
CREATE MACRO whole_list(x) AS list_transform([x], lambda items: CASE WHEN list_count(items) = len(items) THEN items END)[1];
`;
