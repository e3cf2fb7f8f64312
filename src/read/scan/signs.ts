/** Quick looks at a record's bytes. Each rules out a rare case, which spares nearly all records a look at their text. */

import { WHITESPACE } from "../../plan/plan.js";
import { CR, LF, SPACE } from "../../values/parse/reader.js";
import type { Dialect } from "../formats/csvrecords.js";
import type { Fields } from "./fields.js";
import { BACKTICK } from "./splitter.js";

const LOWER_CASE = 0x20;
const BYTE_ORDER_MARK_START = 0xef;
const TOTAL_STARTS = ["tot", "sum", "sub", "gra", "ges"].map((start) => Buffer.from(start).readUIntBE(0, 3));

/** False if `looksLikeTotal` would be. One character, such as a quote, may come before the word. */
export function mayBeTotal(text: Buffer, start: number, end: number): boolean {
  const first = text[start] as number;
  const isLetter = (first | LOWER_CASE) >= 0x61 && (first | LOWER_CASE) <= 0x7a;
  const word = start + (isLetter ? 0 : first < 0x80 ? 1 : first < 0xe0 ? 2 : 3);
  if (word + 3 > end) return false;
  const letters = ((text[word] as number) << 16) | ((text[word + 1] as number) << 8) | (text[word + 2] as number);
  return TOTAL_STARTS.includes(letters | 0x202020);
}

/** False if `swallowsRows` would be, since no line after the first has enough delimiters for a row. */
export function maySwallowRows(text: Buffer, start: number, end: number, dialect: Dialect, width: number): boolean {
  const { delimiter } = dialect;
  const mark = delimiter.charCodeAt(0);
  if (delimiter === WHITESPACE || mark >= 0x80 || width < 2) return true;
  const isPunctuation = delimiter === "," || delimiter === ";";
  let fields = Number.NEGATIVE_INFINITY;
  for (let position = start; position < end; position++) {
    const byte = text[position];
    if (byte === LF || byte === CR) fields = 1;
    else if (byte === mark && !(isPunctuation && text[position + 1] === SPACE) && ++fields >= width) return true;
  }
  return false;
}

/** Whether a character that starts with these bytes may be one of Unicode's spaces. */
function mayBeSpace(first: number, second: number): boolean {
  if (first === 0xc2) return second === 0xa0;
  if (first === 0xe1) return second === 0x9a;
  if (first === 0xef) return second === 0xbb;
  return (first === 0xe2 || first === 0xe3) && second <= 0x81 - (first - 0xe2);
}

/** False if some value plainly has more than spaces, and is no Markdown fence. */
export function mayBeBlank({ bytes, starts, ends }: Fields, width: number): boolean {
  for (let place = 0; place < width; place++) {
    const end = ends[place] as number;
    let position = starts[place] as number;
    if (position < 0) continue;
    while (position < end && (bytes[position] as number) <= SPACE) position++;
    if (position === end) continue;
    const first = bytes[position] as number;
    if (first < 0x80 ? first !== BACKTICK || place > 0 : !mayBeSpace(first, bytes[position + 1] as number))
      return false;
  }
  return true;
}

/** False if `repeatsHeader` would be. */
export function mayRepeatHeader({ bytes, starts, ends }: Fields, names: Buffer[]): boolean {
  for (let place = 0; place < names.length; place++) {
    const name = names[place] as Buffer;
    const start = starts[place] as number;
    const length = start < 0 ? 0 : (ends[place] as number) - start;
    if (length > name.length && bytes[start] === BYTE_ORDER_MARK_START) continue;
    if (length !== name.length || (length > 0 && bytes[start] !== name[0])) return false;
  }
  return names.length > 1;
}
