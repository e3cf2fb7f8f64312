import { WHITESPACE } from "../../plan/textoptions.js";
import { readBytes } from "../../sources/bytes.js";
import type { FoundFile } from "../../sources/found.js";
import { countLineEnds, LARGEST_RECORD_BYTES } from "../decode.js";
import type { Dialect } from "./csvrecords.js";
import { looksLikeTotal, swallowsRows } from "./csvsigns.js";

/** V8 keeps a longer text outside its young generation. */
const PIECE_BYTES = 1 << 16;

export interface StrictLayout extends Dialect {
  /** The one character between fields, which for whitespace is what the first record has. */
  separator: string;
  width: number;
  /** Before the data. */
  skippedLines: number;
}

export interface StrictFile {
  records: number;
  /** The first line of a record that `swallowsRows`. */
  swallowsAt?: number;
}

const hex = (text: string): string => Buffer.from(text).toString("hex").replace(/../g, "\\x$&");

/** Matches one record that is no blank line, comment or Markdown fence. */
function recordPattern(layout: StrictLayout, lineEnd: string, spansLines: boolean): RegExp {
  const { width, comment, delimiter } = layout;
  const [separator, quote, before] = [layout.separator, layout.quote, layout.escape].map(hex);
  const inside = `[^${quote}${before}${spansLines ? "" : "\\n"}]*`;
  // Each doubled quote takes a place on the regular expression's stack.
  const quoted = `${quote}${inside}(?:${before}[${quote}${before}]${inside}){0,${Math.floor(1e6 / width)}}${quote}|`;
  const plain = `[^${quote}${before}\\r\\n${separator}${delimiter === WHITESPACE ? " \\t]+" : "]*"}`;
  const field = `(?:${quote && quoted}${plain})`;
  const start = `(?![\\r\\n]|\`\`\`${comment && `|${hex(comment)}`})`;
  return new RegExp(`${start}${field}(?:${separator}${field}){${width - 1}}${lineEnd}`, "y");
}

/**
 * Counts the records of a file that follows RFC 4180 to the letter, and returns nothing for any other. DuckDB reads
 * only such files, because it silently accepts surplus empty fields and text around quotes.
 */
export async function countStrictRecords(
  file: FoundFile,
  layout: StrictLayout,
  signal: AbortSignal,
): Promise<StrictFile | undefined> {
  let [records, rest, unmatched, toSkip, otherLines, last] = [0, "", 0, layout.skippedLines, layout.skippedLines, ""];
  let lineEnd: string | undefined;
  let swallowsAt: number | undefined;
  const count = (text: string): void => {
    lineEnd ??= /\r?\n/.exec(text)?.[0];
    const [oneLine, manyLines] = [false, true].map((spans) => recordPattern(layout, lineEnd ?? "\n", spans)) as [
      RegExp,
      RegExp,
    ];
    let end = records === 0 && text.startsWith("\xEF\xBB\xBF") ? 3 : 0;
    for (; toSkip > 0 && text.includes("\n", end); toSkip--) end = text.indexOf("\n", end) + 1;
    let start = end;
    while (toSkip === 0) {
      for (oneLine.lastIndex = end; oneLine.test(text); records++) [start, end] = [end, oneLine.lastIndex];
      manyLines.lastIndex = end;
      const record = manyLines.exec(text)?.[0].slice(0, -(lineEnd ?? "\n").length);
      if (record === undefined) break;
      if (swallowsAt === undefined && swallowsRows(record, layout, layout.width)) swallowsAt = 1 + records + otherLines;
      [start, end, records, otherLines] = [end, manyLines.lastIndex, records + 1, otherLines + countLineEnds(record)];
    }
    if (end > start) last = text.slice(start, end);
    rest = text.slice(end);
    unmatched = rest.length;
  };
  for await (const bytes of readBytes(file, PIECE_BYTES)) {
    signal.throwIfAborted();
    // Latin-1 keeps one character for each byte, wherever a piece ends.
    rest += bytes.toString("latin1");
    // A long record would otherwise be searched again for each of its pieces.
    if (rest.length > 2 * unmatched) count(rest);
    if (unmatched > LARGEST_RECORD_BYTES) return undefined;
  }
  count(rest + (lineEnd ?? "\n"));
  const isWhole = rest.replaceAll(lineEnd ?? "\n", "") === "" && !looksLikeTotal(last.replace(/\r?\n$/, ""));
  return isWhole ? { records, swallowsAt } : undefined;
}
