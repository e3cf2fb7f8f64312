/** From a list's text to its items, in every notation. All patterns here take linear time. */
import { tryParseJson } from "../../util/json.js";
import { listDelimiterOf, type TextFormat } from "../text.js";
import { WHITESPACE } from "./reader.js";

/** An item that is undefined makes the list a reject. */
export type Items = (string | undefined)[];

const QUOTED = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'`;
/** What needs no quotes in JSON, Python or NumPy. */
const LITERAL = String.raw`[+-]?(?:[\d.][\w.:+-]*|infinity|inf|nan)|true|false|null|none`;
const BARE = String.raw`[^"' \t\n\f\r,[\]{}](?:[^",[\]{}]*[^" \t\n\f\r,[\]{}])?`;

/** Matches an item, and then either the end of the list or what parts it from a next item. */
const itemPattern = (item: string, between: string): RegExp =>
  new RegExp(`(${item})(?:${WHITESPACE}*$|${between}(?!$))`, "isy");
const SURE_ITEM = itemPattern(`${QUOTED}|${LITERAL}`, String.raw`[ \t\n\f\r,]+`);
const ANY_ITEM = itemPattern(`${QUOTED}|${BARE}`, `${WHITESPACE}*,${WHITESPACE}*`);
const NOT_WHITESPACE = /[^ \t\n\f\r]|$/;
const MAP_START = /^\{["' ]*[a-zA-Z]+["' ]*:/;
const INNER_LIST = { "[": new RegExp(`(?:^|,)${WHITESPACE}*\\[`), "{": new RegExp(`(?:^|,)${WHITESPACE}*\\{`) };
const PYTHON_ESCAPES: Record<string, string> = { '"': '\\"', "\\'": "'", "\\x": "\\u00" };
/** A string, or what Python and other writers put in JSON against its rules: NaN, infinities and a last comma. */
const LAX_JSON = /("[^"\\]*(?:\\.[^"\\]*)*"?)|(-?(?:infinity|inf|nan))|,(?<![[{,]\s*,)(?=\s*[\]}])/gis;

function tokensOf(inside: string, pattern: RegExp): string[] | undefined {
  const tokens: string[] = [];
  for (pattern.lastIndex = inside.search(NOT_WHITESPACE); pattern.lastIndex < inside.length; ) {
    const token = pattern.exec(inside)?.[1];
    if (token === undefined) return undefined;
    tokens.push(token);
  }
  return tokens;
}

function unquoted(token: string, isPostgres: boolean): string | undefined {
  if (token[0] !== '"' && (isPostgres || token[0] !== "'"))
    return token === "null" || token === "NULL" || token === "None" ? undefined : token;
  const inside = token.slice(1, -1);
  if (!inside.includes("\\")) return inside;
  if (isPostgres) return inside.replace(/\\(.)/gs, "$1");
  const text = tryParseJson(`"${inside.replace(/\\.|"/gs, (part) => PYTHON_ESCAPES[part] ?? part)}"`);
  // Half of a surrogate pair has no UTF-8.
  return typeof text === "string" && !/\p{Cs}/u.test(text) ? text : undefined;
}

function isJson(text: string): boolean {
  return tryParseJson(text.replace(LAX_JSON, (_, string, word) => string ?? (word ? " 0 " : ""))) !== undefined;
}

/** Lists as programs write them into a cell: `["a", "b"]`, `['a', 'b']`, `[0.1 0.2]`, `[a, b]` and `{a,b}`. */
function bracketedItems(text: string, opener: "[" | "{", format: TextFormat): Items | undefined {
  const isPostgres = opener === "{";
  if (!text.endsWith(isPostgres ? "}" : "]")) return undefined;
  const [inside, delimiter] = [text.slice(1, -1), listDelimiterOf(format)];
  const takesBare = (format.listDelimiter ?? ",") === ",";
  const sure = isPostgres ? undefined : tokensOf(inside, SURE_ITEM);
  const tokens = sure ?? (takesBare ? tokensOf(inside, ANY_ITEM) : undefined);
  // `[deleted]` may be a list or an item, unless the delimiter is set to a comma.
  if (tokens && !sure && !isPostgres && delimiter !== "," && !inside.includes(",")) return [undefined];
  if (tokens) return tokens.map((token) => unquoted(token, isPostgres));
  if (!INNER_LIST[opener].test(inside)) return undefined;
  return (takesBare && (delimiter === "," || !text.includes(delimiter))) || isJson(text) ? [undefined] : undefined;
}

function splitUnlessEscaped(text: string, delimiter: string): string[] {
  const items: string[] = [];
  for (const [index, piece] of text.split(`\\${delimiter}`).entries())
    for (const [place, part] of piece.split(delimiter).entries())
      items.push(index > 0 && place === 0 ? items.pop() + delimiter + part : part);
  return items;
}

/** With `isOfMaps`, `{x: 1, y: 2}` is one item, and not a list in PostgreSQL's braces. */
export function splitItems(text: string, format: TextFormat, isOfMaps: boolean): Items {
  const [delimiter, opener] = [listDelimiterOf(format), text[0]];
  if (delimiter === "") return [text];
  if (text === "") return [];
  const isBracketed = opener === "[" || (opener === "{" && !(isOfMaps && MAP_START.test(text)));
  const items = isBracketed && !format.keepsBrackets ? bracketedItems(text, opener, format) : undefined;
  return items ?? (format.escapesItems ? splitUnlessEscaped(text, delimiter) : text.split(delimiter));
}
