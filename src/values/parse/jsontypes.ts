/** The type of a JSON value that has no declared one, on a thread. A test holds it to the SQL macro `json_tagged`. */
import { PLAIN_FORMAT } from "../text.js";
import { type FixedType, itemType, type Scalar } from "../types.js";
import { jsonParserFor } from "./json.js";
import { afterMember, CLOSE_LIST, digitsEnd, OPEN_LIST, QUOTE, skipSpace, valueEnd } from "./jsonsyntax.js";
import { BAD, type Parser } from "./parser.js";
import { MINUS } from "./reader.js";

/** It fits any type of list. */
export const EMPTY_LIST = "[]";
export type JsonType = FixedType | typeof EMPTY_LIST;

const [LETTER_T, LETTER_F, CAPITAL_N, CAPITAL_I] = [0x74, 0x66, 0x4e, 0x49];
/** A float holds any integer with this many digits. */
const MOST_EXACT_DIGITS = 15;

function scalarTypeOf(bytes: Buffer, start: number, end: number): Scalar | undefined {
  const first = bytes[start];
  if (first === QUOTE) return "STRING";
  if (first === LETTER_T || first === LETTER_F) return "BOOL";
  const digits = first === MINUS ? start + 1 : start;
  const wholeEnd = digitsEnd(bytes, digits, end);
  if (wholeEnd === end) return "INT";
  // Python writes NaN and Infinity.
  return wholeEnd > 0 || first === CAPITAL_N || bytes[digits] === CAPITAL_I ? "FLOAT" : undefined;
}

function listTypeOf(bytes: Buffer, start: number, end: number): JsonType | undefined {
  let shared: Scalar | undefined;
  let hasLongInteger = false;
  for (let at = skipSpace(bytes, start + 1, end); at < end - 1; ) {
    const itemEnd = valueEnd(bytes, at, end);
    const type = scalarTypeOf(bytes, at, itemEnd);
    if (!type) return undefined;
    hasLongInteger ||= type === "INT" && itemEnd - at > MOST_EXACT_DIGITS;
    if (!shared || (shared === "INT" && type === "FLOAT")) shared = type;
    else if (shared !== type && !(shared === "FLOAT" && type === "INT")) return undefined;
    at = afterMember(bytes, itemEnd, end, CLOSE_LIST);
  }
  if (!shared) return EMPTY_LIST;
  return shared === "FLOAT" && hasLongInteger ? undefined : `${shared}[]`;
}

/** The bytes must be valid JSON. Nothing, for an object or a mixed list, which are left to SQL. */
export function jsonTypeOf(bytes: Buffer, start: number, end: number): JsonType | undefined {
  return bytes[start] === OPEN_LIST ? listTypeOf(bytes, start, end) : scalarTypeOf(bytes, start, end);
}

export function fitsType(found: JsonType | undefined, type: FixedType): boolean {
  return found === type || (found === EMPTY_LIST && itemType(type) !== undefined);
}

/** Converts nothing: a value that is not already of this type is BAD. */
export function ownTypeParser(type: FixedType): Parser {
  const parse = jsonParserFor({ type }, PLAIN_FORMAT);
  return (bytes, start, end, sink) =>
    fitsType(jsonTypeOf(bytes, start, end), type) ? parse(bytes, start, end, sink) : BAD;
}
