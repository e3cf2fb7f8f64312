import { refuse } from "../../../util/errors.js";
import { quoted } from "../../../util/wording.js";
import { doubleQuoted as quote, type SourceColumn } from "../database.js";

const DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]";
/** A value's kind, as one bit. */
const [BIT, INTEGER, LONG, REAL, DATE, DATETIME, TEXT, BLOB] = [1, 2, 4, 8, 16, 32, 64, 128];

export const kindOf = (value: string): string => `CASE typeof(${value})
  WHEN 'integer' THEN CASE WHEN ${value} IN (0, 1) THEN ${BIT} WHEN ${value} BETWEEN -9e15 AND 9e15 THEN ${INTEGER} ELSE ${LONG} END
  WHEN 'real' THEN ${REAL} WHEN 'blob' THEN ${BLOB} WHEN 'null' THEN NULL
  ELSE CASE WHEN ${value} GLOB '${DAY}' THEN ${DATE} WHEN ${value} GLOB '${DAY}[ T][0-9][0-9]:[0-9][0-9]*' THEN ${DATETIME} ELSE ${TEXT} END END`;

/** SQLite holds any value in any column, so the declared type counts only where all values fit it. */
function typeOf(declared: string, kinds: number): SourceColumn["type"] {
  const hasOnly = (allowed: number): boolean => (kinds & ~allowed) === 0;
  if (/bool/i.test(declared) && hasOnly(BIT)) return "BOOL";
  if (/^date$/i.test(declared) && hasOnly(DATE)) return "DATE";
  if (/date|timestamp/i.test(declared) && hasOnly(DATE | DATETIME)) return "DATETIME";
  if (hasOnly(DATE | DATETIME | TEXT | BLOB) && (kinds > 0 || !/int|real|floa|doub|dec|num/i.test(declared)))
    return "STRING";
  if (hasOnly(BIT | INTEGER | LONG))
    return /real|floa|doub|(dec|num).{0,40},\s*[1-9]/i.test(declared) && !(kinds & LONG) ? "FLOAT" : "INT";
  return hasOnly(BIT | INTEGER | REAL) ? "FLOAT" : "JSON";
}

const textOf = (value: string): string =>
  `CASE typeof(${value}) WHEN 'blob' THEN '\\x' || lower(hex(${value})) ELSE ${value} END`;
/** The same for two texts of one instant. SQLite's own functions keep only milliseconds. */
const instantOf = (value: string): string =>
  `coalesce(strftime('%s', ${value}) || ' ' || iif(substr(${value}, 20, 1) = '.', CAST(substr(${value}, 20) AS REAL), 0.0), ${value})`;

/**
 * The type of a column whose values are of these `kinds`. In a column that may be a key, values that SQLite holds
 * apart must stay apart. `merges` tells whether an SQL expression of the column is the same for two of its values.
 */
export function columnOf(
  name: string,
  declared: string,
  kinds: number,
  merges: (expression: string) => boolean,
): SourceColumn {
  const type = typeOf(declared, kinds);
  if (type === "DATETIME" && merges(instantOf(quote(name))))
    return { name, type: "STRING", caveat: "has different texts for one time, so it is stored as text" };
  if (kinds & BLOB && kinds & TEXT && merges(textOf(quote(name))))
    refuse(
      `${quoted(name)} holds both bytes and the text that those bytes are stored as. Select its quote() in a query.`,
    );
  return { name, type };
}

export function cellOf(value: string, type: SourceColumn["type"]): string {
  const text = textOf(value);
  return `CASE typeof(${value}) WHEN 'null' THEN '' WHEN 'integer' THEN ${value} WHEN 'real' THEN printf('%!.17g', ${value})
    ELSE '"' || replace(${type === "JSON" ? `json_quote(${text})` : text}, '"', '""') || '"' END`;
}
