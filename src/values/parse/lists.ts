import type { ValueSink } from "../sink.js";
import { listDelimiterOf, type TextFormat } from "../text.js";
import type { Scalar } from "../types.js";
import { scanDecimal } from "./decimal.js";
import { COMMA, DOT, type Reader, SPACE, strippedEnd, strippedStart, UNREADABLE } from "./reader.js";
import { splitItems } from "./split.js";

const [OPEN_BRACKET, BACKSLASH, CLOSE_BRACKET, OPEN_BRACE] = [0x5b, 0x5c, 0x5d, 0x7b];
const LONGEST_CACHED_VIEW = 4096;

let floats = new Float64Array(LONGEST_CACHED_VIEW);
/** The start of `floats` by length, so that a list costs no allocation. */
let views: Float64Array[] = new Array(LONGEST_CACHED_VIEW + 1);
let itemBytes = Buffer.allocUnsafe(1024);

function skipWhitespace(bytes: Buffer, at: number, end: number, delimiter: number): number {
  while (at < end && bytes[at] !== delimiter && (bytes[at] === SPACE || ((bytes[at] as number) - 9) >>> 0 <= 4)) at++;
  return at;
}

/** Fills `floats` and returns their count, or 0 unless all items are finite decimal numbers. */
function scanFloats(bytes: Buffer, start: number, end: number, delimiter: number): number {
  for (let at = start, count = 0; ; at++) {
    if (count === floats.length) {
      const larger = new Float64Array(2 * count);
      larger.set(floats);
      [floats, views] = [larger, new Array(LONGEST_CACHED_VIEW + 1)];
    }
    at = scanDecimal(bytes, skipWhitespace(bytes, at, end, delimiter), end, DOT, floats, count);
    if (at < 0 || !Number.isFinite(floats[count++])) return 0;
    at = skipWhitespace(bytes, at, end, delimiter);
    if (at === end) return count;
    if (bytes[at] !== delimiter) return 0;
  }
}

function firstFloats(count: number): Float64Array {
  if (count > LONGEST_CACHED_VIEW) return floats.subarray(0, count);
  views[count] ??= floats.subarray(0, count);
  return views[count];
}

/** The items of a list in brackets, if all are finite decimal numbers. The next list overwrites them. */
export function bracketedFloats(bytes: Buffer, start: number, end: number): Float64Array | undefined {
  const count = scanFloats(bytes, start + 1, end - 1, COMMA);
  return count > 0 ? firstFloats(count) : undefined;
}

/** The delimiter's byte, or -1 if it has more than one or none. */
function delimiterByte(format: TextFormat): number {
  const bytes = Buffer.from(listDelimiterOf(format));
  return bytes.length === 1 ? (bytes[0] as number) : -1;
}

/** The same, but also -1 for a delimiter that may be part of a number. */
export function plainFloatDelimiter(format: TextFormat): number {
  return /[\d.eE+-]/.test(listDelimiterOf(format)) ? -1 : delimiterByte(format);
}

export function itemReader(read: Reader, { trims }: TextFormat): Reader {
  if (!trims) return read;
  return (bytes, start, end, sink) => {
    const first = strippedStart(bytes, start, end);
    return read(bytes, first, strippedEnd(bytes, first, end), sink);
  };
}

/** Unlike a scalar's reader, it may have written some items when it gives UNREADABLE. */
export function listReader(item: Scalar, readItem: Reader, format: TextFormat, dimensions?: number): Reader {
  const { keepsBrackets, escapesItems } = format;
  const delimiter = delimiterByte(format);
  const read = itemReader(readItem, format);

  const readAnyNotation = (text: string, sink: ValueSink): number => {
    const items = splitItems(text, format, item !== "STRING");
    if (dimensions && items.length !== dimensions) return UNREADABLE;
    if (itemBytes.length < 3 * text.length) itemBytes = Buffer.allocUnsafe(3 * text.length);
    sink.list(item, items.length);
    let shared = UNREADABLE;
    for (const each of items) {
      const variant = each === undefined ? UNREADABLE : read(itemBytes, 0, itemBytes.write(each), sink);
      if (variant === UNREADABLE || (shared !== UNREADABLE && variant !== shared)) return UNREADABLE;
      shared = variant;
    }
    return 0;
  };

  return (bytes, start, end, sink) => {
    const isBracketed = !keepsBrackets && (bytes[start] === OPEN_BRACKET || bytes[start] === OPEN_BRACE);
    if (delimiter < 0 || start === end || isBracketed) return readAnyNotation(bytes.toString("utf8", start, end), sink);
    let count = 1;
    for (let at = start; at < end; at++) {
      if (escapesItems && bytes[at] === BACKSLASH) return readAnyNotation(bytes.toString("utf8", start, end), sink);
      if (bytes[at] === delimiter) count++;
    }
    if (dimensions && count !== dimensions) return UNREADABLE;
    sink.list(item, count);
    for (let from = start, shared = UNREADABLE; from <= end; ) {
      let to = from;
      while (to < end && bytes[to] !== delimiter) to++;
      const variant = read(bytes, from, to, sink);
      if (variant === UNREADABLE || (shared !== UNREADABLE && variant !== shared)) return UNREADABLE;
      shared = variant;
      from = to + 1;
    }
    return 0;
  };
}

/** Reads a list of floats with decimal points in one pass, and leaves what is not plain to `otherwise`. */
export function floatListReader(otherwise: Reader, format: TextFormat, dimensions?: number): Reader {
  if (format.decimalSeparator !== "." || format.listDelimiter === "") return otherwise;
  const delimiter = plainFloatDelimiter(format);
  const takesBrackets = !format.keepsBrackets;
  return (bytes, start, end, sink) => {
    const count =
      takesBrackets && bytes[start] === OPEN_BRACKET && bytes[end - 1] === CLOSE_BRACKET
        ? scanFloats(bytes, start + 1, end - 1, COMMA)
        : delimiter < 0
          ? 0
          : scanFloats(bytes, start, end, delimiter);
    if (count === 0) return otherwise(bytes, start, end, sink);
    if (dimensions && count !== dimensions) return UNREADABLE;
    sink.floats(firstFloats(count));
    return 0;
  };
}
