import { literal } from "../duckdb/sql.js";
import { listDelimiterOf, type TextFormat } from "./text.js";

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
/** What needs no quotes in JSON, Python or NumPy. */
const LITERAL = String.raw`[+-]?(?:[\d.][\w.:+-]*|(?i:infinity|inf|nan))|(?i:true|false|null|none)`;
const BARE = String.raw`[^"'\s,\[\]{}](?:[^",\[\]{}]*[^"\s,\[\]{}])?`;
const listOf = (item: string, between = String.raw`\s*,\s*`): string =>
  String.raw`\s*(?:(?:${item})(?:${between}(?:${item}))*\s*)?`;
const pattern = (source: string): string => literal(`(?s)${source}`);
const SURE = `${QUOTED}|${LITERAL}`;
const ANY = `${QUOTED}|${BARE}`;

const NESTED = String.raw`\[(?:.*,)?\s*\[.*\]|\{(?:.*,)?\s*\{.*\}`;

/** Lists as programs write them into a cell: `["a", "b"]`, `['a', 'b']`, `[0.1 0.2]`, `[a, b]` and `{a,b}`. */
export const LIST_MACROS: string = String.raw`
CREATE MACRO python_as_json(x) AS '"' || array_to_string(list_transform(regexp_extract_all(x, '(?s)\\.|"|[^\\"]+'),
  lambda part: CASE part WHEN '"' THEN '\"' WHEN '\''' THEN '''' WHEN '\x' THEN '\u00' ELSE part END), '') || '"';
CREATE MACRO unquoted(x, is_postgres) AS CASE
  WHEN left(x, 1) <> '"' AND (is_postgres OR left(x, 1) <> '''') THEN CASE WHEN x NOT IN ('null', 'NULL', 'None') THEN x END
  WHEN NOT contains(x, '\') THEN x[2:-2]
  WHEN is_postgres THEN regexp_replace(x[2:-2], '(?s)\\(.)', '\1', 'g')
  ELSE try_cast(python_as_json(x[2:-2]) AS JSON) ->> '$' END;
CREATE MACRO bracketed_items(x, takes_bare, takes_one_bare) AS list_transform(CASE
  WHEN regexp_full_match(x, ${pattern(String.raw`\[${listOf(SURE, String.raw`[\s,]+`)}\]`)}) THEN regexp_extract_all(x, ${pattern(SURE)})
  WHEN takes_bare AND regexp_full_match(x, ${pattern(String.raw`\[${listOf(ANY)}\]|\{${listOf(ANY)}\}`)})
  THEN CASE WHEN takes_one_bare OR prefix(x, '{') OR contains(x, ',') THEN regexp_extract_all(x, ${pattern(ANY)}) ELSE ['null'] END
  END, lambda part: unquoted(part, prefix(x, '{')));
CREATE MACRO is_nested_list(x, takes_bare, delimiter) AS regexp_full_match(x, ${pattern(NESTED)})
  AND (json_valid(x) OR (takes_bare AND (delimiter = ',' OR NOT contains(x, delimiter))));
`;

/**
 * SQL for the items of a text. A NULL item makes the list a reject. A list of lists has one, and so has `[deleted]`,
 * which may be a list or an item, unless a delimiter is set.
 */
export function splitList(text: string, format: TextFormat, isOfMaps = false): string {
  const { listDelimiter, keepsBrackets, escapesItems } = format;
  const delimiter = literal(listDelimiterOf(format));
  if (listDelimiter === "") return `CASE WHEN ${text} IS NOT NULL THEN [${text}] END`;
  const plain = `string_split(${text}, ${delimiter})`;
  const escaped = `list_transform(string_split(replace(${text}, '\\' || ${delimiter}, chr(0)), ${delimiter}),
    lambda part: replace(part, chr(0), ${delimiter}))`;
  const split = escapesItems ? `CASE WHEN contains(${text}, '\\') THEN ${escaped} ELSE ${plain} END` : plain;
  const isBracketed = `prefix(${text}, '[')${isOfMaps ? ` OR (prefix(${text}, '{') AND NOT regexp_matches(${text}, '^.["'' ]*[a-zA-Z]+["'' ]*:'))` : ` OR prefix(${text}, '{')`}`;
  const takesBare = (listDelimiter ?? ",") === ",";
  const items = `bracketed_items(${text}, ${takesBare}, ${listDelimiter === ","})`;
  const nested = `CASE WHEN is_nested_list(${text}, ${takesBare}, ${delimiter}) THEN [NULL] END`;
  const bracketed = keepsBrackets ? "" : `WHEN ${isBracketed} THEN coalesce(${items}, ${nested}, ${split})`;
  return `CASE WHEN ${text} = '' THEN [] ${bracketed} ELSE ${split} END`;
}
