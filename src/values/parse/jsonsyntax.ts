/**
 * JSON in UTF-8, as DuckDB reads and writes it, so that a value means the same on a thread as it does in SQL. Beyond the
 * standard, that allows NaN, infinities and a comma before a closing bracket. It refuses half of a surrogate pair.
 */
import { COMMA, CR, DOT, hasAt, LF, MINUS, PLUS, SPACE, TAB, ZERO } from "./reader.js";

export const [QUOTE, COLON, BACKSLASH] = [0x22, 0x3a, 0x5c];
export const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
/** What the functions that find an end give for text that is not JSON. */
export const INVALID = -1;

const [LETTER_E, LETTER_U] = [0x65, 0x75];
const SHORT_ESCAPES = new Set(Buffer.from('"\\/bfnrt'));
const WORDS = ["true", "false", "null"].map((word) => Buffer.from(word));
const NOT_FINITE = /^-?(infinity|inf|nan)/i;
/** A pattern for a whole string would overflow the stack on a long one, so its quotes and escapes are tokens. */
const TOKEN = /"|\\ud[89ab]..\\u....|\\u....|\\.|-?\d[\d.e+-]*|,(?=\s*[\]}])|\s+/gi;

export function skipSpace(bytes: Buffer, at: number, end: number): number {
  for (; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte > SPACE || (byte !== SPACE && byte !== LF && byte !== CR && byte !== TAB)) break;
  }
  return at;
}

export const isNull = (bytes: Buffer, at: number, end: number): boolean => hasAt(bytes, at, WORDS[2] as Buffer, end);

/** The code unit of the `\u` escape that starts here. */
function codeUnitAt(bytes: Buffer, at: number, end: number): number {
  if (at + 6 > end || bytes[at] !== BACKSLASH || bytes[at + 1] !== LETTER_U) return INVALID;
  let unit = 0;
  for (let place = at + 2; place < at + 6; place++) {
    const byte = bytes[place] as number;
    if ((byte - ZERO) >>> 0 < 10) unit = 16 * unit + byte - ZERO;
    else if (((byte | 0x20) - 0x61) >>> 0 < 6) unit = 16 * unit + (byte | 0x20) - 0x57;
    else return INVALID;
  }
  return unit;
}

function escapeEnd(bytes: Buffer, at: number, end: number): number {
  if (SHORT_ESCAPES.has(bytes[at + 1] as number)) return at + 2;
  const unit = codeUnitAt(bytes, at, end);
  if (unit === INVALID || (unit & 0xfc00) === 0xdc00) return INVALID;
  if ((unit & 0xfc00) !== 0xd800) return at + 6;
  return (codeUnitAt(bytes, at + 6, end) & 0xfc00) === 0xdc00 ? at + 12 : INVALID;
}

export function stringEnd(bytes: Buffer, start: number, end: number): number {
  if (bytes[start] !== QUOTE) return INVALID;
  for (let at = start + 1; at < end; ) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) return at + 1;
    if (byte < SPACE) break;
    if (byte !== BACKSLASH) at++;
    else at = escapeEnd(bytes, at, end);
    if (at === INVALID) break;
  }
  return INVALID;
}

/** After one digit or more. */
export function digitsEnd(bytes: Buffer, start: number, end: number): number {
  let at = start;
  while (at < end && ((bytes[at] as number) - ZERO) >>> 0 < 10) at++;
  return at > start ? at : INVALID;
}

function wordEnd(bytes: Buffer, start: number, end: number): number {
  for (const word of WORDS) if (hasAt(bytes, start, word, end)) return start + word.length;
  const [word] = NOT_FINITE.exec(bytes.toString("latin1", start, Math.min(end, start + 9))) ?? [];
  return word ? start + word.length : INVALID;
}

function scalarEnd(bytes: Buffer, start: number, end: number): number {
  if (bytes[start] === QUOTE) return stringEnd(bytes, start, end);
  const first = bytes[start] === MINUS ? start + 1 : start;
  let at = digitsEnd(bytes, first, end);
  if (at === INVALID) return wordEnd(bytes, start, end);
  if (bytes[first] === ZERO && at > first + 1) return INVALID;
  if (at < end && bytes[at] === DOT) at = digitsEnd(bytes, at + 1, end);
  if (at === INVALID || at === end || ((bytes[at] as number) | 0x20) !== LETTER_E) return at;
  return digitsEnd(bytes, bytes[at + 1] === PLUS || bytes[at + 1] === MINUS ? at + 2 : at + 1, end);
}

/** Where a key's value starts. */
export function afterColon(bytes: Buffer, keyEnd: number, end: number): number {
  if (keyEnd === INVALID) return INVALID;
  const at = skipSpace(bytes, keyEnd, end);
  return at < end && bytes[at] === COLON ? skipSpace(bytes, at + 1, end) : INVALID;
}

/** From the end of a member, to the next member or to the `closer`. */
export function afterMember(bytes: Buffer, memberEnd: number, end: number, closer: number): number {
  if (memberEnd === INVALID) return INVALID;
  const at = skipSpace(bytes, memberEnd, end);
  return at === end
    ? INVALID
    : bytes[at] === COMMA
      ? skipSpace(bytes, at + 1, end)
      : bytes[at] === closer
        ? at
        : INVALID;
}

export const isNested = (byte: number | undefined): boolean => byte === OPEN_LIST || byte === OPEN_OBJECT;

/** It does not call itself, so no depth of nesting can overflow the stack. */
export function valueEnd(bytes: Buffer, start: number, end: number): number {
  if (start === INVALID || start >= end) return INVALID;
  if (!isNested(bytes[start])) return scalarEnd(bytes, start, end);
  const outer: number[] = [];
  let closer = bytes[start] === OPEN_LIST ? CLOSE_LIST : CLOSE_OBJECT;
  for (let at = skipSpace(bytes, start + 1, end); at !== INVALID && at < end; ) {
    if (bytes[at] === closer) {
      if (outer.length === 0) return at + 1;
      closer = outer.pop() as number;
      at = afterMember(bytes, at + 1, end, closer);
      continue;
    }
    if (closer === CLOSE_OBJECT) at = afterColon(bytes, stringEnd(bytes, at, end), end);
    if (at === INVALID || at >= end) break;
    if (isNested(bytes[at])) {
      outer.push(closer);
      closer = bytes[at] === OPEN_LIST ? CLOSE_LIST : CLOSE_OBJECT;
      at = skipSpace(bytes, at + 1, end);
    } else at = afterMember(bytes, scalarEnd(bytes, at, end), end, closer);
  }
  return INVALID;
}

function normalEscape(token: string): string {
  if (token.length === 2) return token === "\\/" ? "/" : token;
  const normal = JSON.stringify(JSON.parse(`"${token}"`)).slice(1, -1);
  return normal.startsWith("\\u") ? `\\u${normal.slice(2).toUpperCase()}` : normal;
}

/** For a number, or for spaces or a last comma, which are dropped. */
function normalToken(token: string): string {
  if (!/\d/.test(token)) return "";
  if (!/[.eE]/.test(token)) return token === "-0" ? "0" : token;
  const value = Number(token);
  if (!Number.isFinite(value)) return token;
  const shortest = Object.is(value, -0) ? "-0" : `${value}`.replace("+", "");
  return /[.e]/.test(shortest) ? shortest : `${shortest}.0`;
}

/** Valid JSON as DuckDB writes it again: with no spaces, the fewest escapes, and each float's shortest digits. */
export function normalJson(json: string): string {
  let isInString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    else if (!isInString) return normalToken(token);
    return token[0] === "\\" ? normalEscape(token) : token;
  });
}
