import type { ValueSink } from "../sink.js";

export const UNREADABLE = -1;

/**
 * Reads one scalar from UTF-8. It gives UNREADABLE and writes nothing, or else it gives the value's variant: a number
 * that all items of a list must share for Neo4j to store the list. Most types have only the variant 0.
 */
export type Reader = (bytes: Buffer, start: number, end: number, sink: ValueSink) => number;

export const [TAB, LF, CR, SPACE, PLUS, COMMA, MINUS, DOT, ZERO] = [
  0x09, 0x0a, 0x0d, 0x20, 0x2b, 0x2c, 0x2d, 0x2e, 0x30,
];

/** A regular expression's `\s` would also take spaces outside ASCII. */
export const WHITESPACE = String.raw`[ \t\n\f\r]`;

/** Where the text starts after any spaces, tabs and no-break spaces. */
export function strippedStart(bytes: Buffer, start: number, end: number): number {
  while (start < end) {
    const byte = bytes[start];
    if (byte === SPACE || byte === TAB) start++;
    else if (byte === 0xc2 && bytes[start + 1] === 0xa0) start += 2;
    else return start;
  }
  return end;
}

export function strippedEnd(bytes: Buffer, start: number, end: number): number {
  while (start < end) {
    const byte = bytes[end - 1];
    if (byte === SPACE || byte === TAB) end--;
    else if (byte === 0xa0 && bytes[end - 2] === 0xc2) end -= 2;
    else return end;
  }
  return start;
}

export function stripped(bytes: Buffer, start: number, end: number): string {
  const first = strippedStart(bytes, start, end);
  return bytes.toString("utf8", first, strippedEnd(bytes, first, end));
}

export function hasAt(bytes: Uint8Array, position: number, word: Uint8Array, end: number = bytes.length): boolean {
  if (position + word.length > end) return false;
  for (let index = 0; index < word.length; index++) if (bytes[position + index] !== word[index]) return false;
  return true;
}

export function equalsBytes(bytes: Buffer, start: number, end: number, word: Uint8Array): boolean {
  return end - start === word.length && hasAt(bytes, start, word, end);
}
