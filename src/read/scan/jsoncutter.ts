/** Finds the records of JSON in UTF-8 text. It follows only quotes and brackets, so a record may yet be invalid. */
import {
  BACKSLASH,
  CLOSE_LIST,
  CLOSE_OBJECT,
  isNested,
  OPEN_LIST,
  QUOTE,
  skipSpace,
} from "../../values/parse/jsonsyntax.js";
import { COMMA, CR, LF, SPACE } from "../../values/parse/reader.js";
import { countLineEnds, LARGEST_RECORD_BYTES, LINE_TOO_LARGE } from "../decode.js";
import type { Findings } from "./scanner.js";

const TOO_LARGE = "this record is over 16 MB, the limit. Save the records one to a line, or as one top-level array.";
const UNCLOSED = "the JSON from here on has a quote or a bracket that is not closed. Is the file cut short?";
const BETWEEN_OBJECTS = /\}\s*(?:,\s*)?(?=\{)/g;
const GUESS_BYTES = 1 << 18;

/** Takes a record's place in the text, and its line, which counts from 0. */
export type Visit = (start: number, end: number, line: number) => void;

export interface CutText {
  text: Buffer;
  endsFile: boolean;
  isInArray?: boolean;
}

export type Cut = Pick<Findings, "records" | "lines" | "bytes" | "isInArray" | "stop">;

/** The limit counts characters, which are never more than their bytes. */
function isTooLarge(text: Buffer, start: number, end: number): boolean {
  return end - start > LARGEST_RECORD_BYTES && text.toString("utf8", start, end).length > LARGEST_RECORD_BYTES;
}

const isVisible = (byte: number | undefined): boolean => (byte as number) > SPACE && (byte as number) < 0x80;

/** The bounds without what `String.trim` removes. Nothing, in the usual case that it removes nothing. */
export function trimmed(text: Buffer, start: number, end: number): [start: number, end: number] | undefined {
  if (start === end || (isVisible(text[start]) && isVisible(text[end - 1]))) return undefined;
  const rest = text.toString("utf8", start, end).trimStart();
  const first = end - Buffer.byteLength(rest);
  return [first, first + Buffer.byteLength(rest.trimEnd())];
}

/** Each line is a record, also a blank one. */
export function cutLines({ text, endsFile }: CutText, visit: Visit): Cut {
  const next = (byte: number, from: number): number => Math.min(text.indexOf(byte, from) >>> 0, text.length);
  const cut: Cut = { records: 0, lines: 0, bytes: 0 };
  for (let lf = -1, cr = -1; cut.bytes < text.length; ) {
    const start = cut.bytes;
    if (lf < start) lf = next(LF, start);
    if (cr < start) cr = next(CR, start);
    const end = Math.min(lf, cr);
    if (isTooLarge(text, start, end)) return { ...cut, stop: { line: cut.lines, message: LINE_TOO_LARGE } };
    if (end === text.length && !endsFile) break;
    visit(start, end, cut.lines++);
    cut.records++;
    cut.bytes = Math.min(text.length, lf === end + 1 ? lf + 1 : end + 1);
  }
  return cut;
}

/** The position of the string's closing quote, or of the line end or the text's end that comes first. */
function closingQuote(text: Buffer, opening: number): number {
  for (let at = opening + 1; at < text.length; at++) {
    const byte = text[at];
    if (byte === QUOTE || byte === LF || byte === CR) return at;
    if (byte === BACKSLASH && text[at + 1] !== LF && text[at + 1] !== CR) at++;
  }
  return text.length;
}

function lineEndsIn(text: Buffer, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) if (text[at] === LF || (text[at] === CR && text[at + 1] !== LF)) count++;
  return count;
}

/** The records are the values that follow each other, or fill a top-level array, over any number of lines. */
export function cutValues({ text, endsFile, isInArray = false }: CutText, visit: Visit): Cut {
  const cut: Cut = { records: 0, lines: 0, bytes: 0, isInArray };
  const firstLine = (start: number): number => cut.lines + countLineEnds(text.toString("utf8", cut.bytes, start));
  const stop = (message: string): Cut => {
    const [start = cut.bytes] = trimmed(text, cut.bytes, text.length) ?? [];
    return { ...cut, stop: { line: firstLine(start), message } };
  };
  while (true) {
    const start = skipSpace(text, cut.bytes, text.length);
    cut.lines += lineEndsIn(text, cut.bytes, start);
    cut.bytes = start;
    let [at, depth, lines, isInString, isSeparator] = [start, 0, 0, false, false];
    for (; at < text.length; at++) {
      const byte = text[at] as number;
      if (byte === QUOTE) {
        at = closingQuote(text, at);
        isInString = at === text.length;
        if (!isInString && text[at] !== QUOTE) return stop(UNCLOSED);
      } else if (byte < SPACE) lines += lineEndsIn(text, at, at + 1);
      else if (depth === 0 && (byte === COMMA || byte === (cut.isInArray ? CLOSE_LIST : OPEN_LIST))) {
        isSeparator = true;
        break;
      } else if (isNested(byte)) depth++;
      else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && --depth <= 0) break;
    }
    const isLast = at >= text.length;
    const end = isLast ? text.length : isSeparator ? at : at + 1;
    if (depth < 0) return stop(UNCLOSED);
    if (isTooLarge(text, start, end)) return stop(TOO_LARGE);
    if (isLast && !endsFile) return cut;
    if (isLast && (depth > 0 || isInString || cut.isInArray)) return stop(UNCLOSED);
    const inner = start < end ? trimmed(text, start, end) : undefined;
    if (inner ? inner[0] < inner[1] : start < end) {
      if (inner) visit(inner[0], inner[1], firstLine(inner[0]));
      else visit(start, end, cut.lines);
      cut.records++;
    }
    cut.lines += lines;
    cut.bytes = Math.min(text.length, at + 1);
    if (isLast) return cut;
    if (isSeparator && text[at] !== COMMA) cut.isInArray = !cut.isInArray;
  }
}

/**
 * Where the first record seems to start, in a text from the middle of a file of values: at an object that follows
 * another, unless a bracket closes later that would have had to open before it.
 */
export function guessValueStart(text: Buffer, isInArray: boolean): number {
  const sample = { text: text.subarray(0, GUESS_BYTES), endsFile: false, isInArray };
  const characters = sample.text.toString("latin1");
  for (BETWEEN_OBJECTS.lastIndex = 0; BETWEEN_OBJECTS.test(characters); ) {
    const start = BETWEEN_OBJECTS.lastIndex;
    const { stop, bytes } = cutValues({ ...sample, text: sample.text.subarray(start) }, () => {});
    if (!stop) return start;
    BETWEEN_OBJECTS.lastIndex = start + bytes;
  }
  return 0;
}
