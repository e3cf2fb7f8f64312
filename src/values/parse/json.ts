/** How a JSON value becomes a declared type on a thread. A test holds it to the SQL of `read/mapping/convert.ts`. */
import type { TextFormat } from "../text.js";
import { itemType, type Scalar } from "../types.js";
import {
  afterMember,
  BACKSLASH,
  CLOSE_LIST,
  digitsEnd,
  isNested,
  isNull,
  normalJson,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
  skipSpace,
  valueEnd,
} from "./jsonsyntax.js";
import { bracketedFloats, itemReader } from "./lists.js";
import { adviceFor, BAD, MISSING, type Parser, parserFor, readerFor, VALUE } from "./parser.js";
import { MINUS, type Reader, UNREADABLE, ZERO } from "./reader.js";

type Target = Parameters<typeof parserFor>[0];

export const KEEP_AS_JSON = "Declare it a STRING to keep it as JSON";

const isFloat = (normal: string): boolean => !/^(-?\d+$|[tfn])/.test(normal);

/** Whether the value is an integer whose digits are already as `normalJson` writes them. */
function isPlainInteger(bytes: Buffer, start: number, end: number): boolean {
  if (bytes[start] !== MINUS) return digitsEnd(bytes, start, end) === end;
  return bytes[start + 1] !== ZERO && digitsEnd(bytes, start + 1, end) === end;
}

function hasEscape(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (bytes[at] === BACKSLASH) return true;
  return false;
}

/** Has `read` take the text that a JSON value stands for. It gives `unreadable` where that is no text of the type. */
function fromJson(read: Reader, type: Scalar, { decimalSeparator }: TextFormat, unreadable: number): Reader {
  const takesNested = type === "STRING" || type === "POINT";
  const takesFloatsAsWritten = type === "FLOAT" && decimalSeparator === ".";
  const textOf = (json: string): string | undefined => {
    if (json[0] === '"') return JSON.parse(json);
    if (isNested(json.charCodeAt(0))) return takesNested ? normalJson(json) : undefined;
    const normal = normalJson(json);
    if ((type !== "INT" && type !== "FLOAT") || !isFloat(normal)) return normal;
    // A number with a fraction may have been rounded, so a large one is no integer.
    if (type === "INT" && !(Math.abs(Number(normal)) < 2 ** 53)) return undefined;
    return decimalSeparator === "," ? normal.replace(".", ",") : normal;
  };
  return (bytes, start, end, sink) => {
    const first = bytes[start] as number;
    if (first === QUOTE) {
      if (!hasEscape(bytes, start, end)) return read(bytes, start + 1, end - 1, sink);
    } else if (!isNested(first)) {
      const isWord = first > OPEN_LIST;
      const isMinusZero = end - start === 2 && first === MINUS && bytes[start + 1] === ZERO;
      if (takesFloatsAsWritten ? !isMinusZero : (isWord && type === "BOOL") || isPlainInteger(bytes, start, end))
        return read(bytes, start, end, sink);
    }
    const text = textOf(bytes.toString("utf8", start, end));
    if (text === undefined) return unreadable;
    const own = Buffer.from(text);
    return read(own, 0, own.length, sink);
  };
}

function scalarParser(target: Target, format: TextFormat): Parser {
  const type = target.type as Scalar;
  const parse = fromJson(parserFor(target, format) as Parser, type, format, BAD) as Parser;
  const markers = format.nullValues;
  if (type === "STRING" && !target.only) return parse;
  if (!markers.some((marker) => /^([-\d[{]|inf|nan)/i.test(marker))) return parse;
  // A number is a marker of a missing value by its normal spelling, and a list or an object is never one.
  const unmarked = { ...format, nullValues: [] };
  const parseUnmarked = fromJson(parserFor(target, unmarked) as Parser, type, format, BAD) as Parser;
  return (bytes, start, end, sink) => {
    if (bytes[start] === QUOTE) return parse(bytes, start, end, sink);
    const isMarker = !isNested(bytes[start]) && markers.includes(normalJson(bytes.toString("latin1", start, end)));
    return isMarker ? MISSING : parseUnmarked(bytes, start, end, sink);
  };
}

/** Its spelling decides its value: `-0` is an integer, which has no sign. */
function hasMinusZero(floats: Float64Array): boolean {
  for (let index = 0; index < floats.length; index++) if (Object.is(floats[index], -0)) return true;
  return false;
}

function listParser(target: Target, item: Scalar, format: TextFormat): Parser {
  const readItem = fromJson(itemReader(readerFor(target, format), format), item, format, UNREADABLE);
  const parseText = fromJson(parserFor(target, format) as Parser, "STRING", format, BAD) as Parser;
  const takesPlainFloats = item === "FLOAT" && !target.only && format.decimalSeparator === ".";
  const bounds: number[] = [];
  return (bytes, start, end, sink) => {
    if (bytes[start] !== OPEN_LIST) return bytes[start] === OPEN_OBJECT ? BAD : parseText(bytes, start, end, sink);
    const floats = takesPlainFloats && bracketedFloats(bytes, start, end);
    if (floats && !hasMinusZero(floats)) {
      if (target.dimensions && floats.length !== target.dimensions) return BAD;
      sink.floats(floats);
      return VALUE;
    }
    let count = 0;
    for (let at = skipSpace(bytes, start + 1, end); at < end - 1; count++) {
      if (isNull(bytes, at, end) || (item === "STRING" && bytes[at] === OPEN_LIST)) return BAD;
      const itemEnd = valueEnd(bytes, at, end);
      bounds[2 * count] = at;
      bounds[2 * count + 1] = itemEnd;
      at = afterMember(bytes, itemEnd, end, CLOSE_LIST);
    }
    if (target.dimensions && count !== target.dimensions) return BAD;
    sink.list(item, count);
    for (let index = 0, shared = UNREADABLE; index < count; index++) {
      const variant = readItem(bytes, bounds[2 * index] as number, bounds[2 * index + 1] as number, sink);
      if (variant === UNREADABLE || (index > 0 && variant !== shared)) return BAD;
      shared = variant;
    }
    return VALUE;
  };
}

/** For a target that `parserFor` takes. The bytes must be valid JSON, and not null. */
export function jsonParserFor(target: Target, format: TextFormat): Parser {
  const item = itemType(target.type);
  return item ? listParser(target, item, format) : scalarParser(target, format);
}

/** What a reject's message adds for this value, which is as `normalJson` writes it. */
export function jsonAdviceFor({ type, dimensions }: Target, json: string): string | undefined {
  if (itemType(type)) return dimensions ? undefined : KEEP_AS_JSON;
  return adviceFor(type, json[0] === '"' ? JSON.parse(json) : json);
}
