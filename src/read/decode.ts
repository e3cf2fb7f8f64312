import type { InputFile } from "../plan/plan.js";
import { readBytes } from "../sources/bytes.js";
import { REASONS } from "../staging/staged.js";
import { GraphfoldError } from "../util/errors.js";

export const LARGEST_RECORD_BYTES = 16 * 1024 * 1024;
export const RECORD_TOO_LARGE: string = `${REASONS.badRecord}: this record is over 16 MB, the limit`;
export const LINE_TOO_LARGE = "this line is over 16 MB, the limit.";

/** A record as an editor shows it. */
export interface SourceLine {
  line: number;
  text: string;
}

/** Some records in a row. An array will do, but a reader may make each record only when it is asked for. */
export interface SourceLines {
  length: number;
  at(index: number): SourceLine | undefined;
}

export function notTextOf(encoding: string): string {
  return `this is not ${encoding} text. Set the encoding option (such as windows-1252 or utf-16), or save it as UTF-8.`;
}

export function stopAt(file: InputFile, line: number, message: string): never {
  throw new GraphfoldError("rejected", `${file.name}:${line}: ${message}`);
}

export function countLineEnds(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}

/** The file's text, piece by piece. Bytes that are not of its encoding stop the load, never become other text. */
export async function* readText(file: InputFile): AsyncGenerator<string> {
  const { encoding } = file.options;
  const decoder = new TextDecoder(encoding, { fatal: true });
  let line = 1;
  let last = "";
  const decode = (bytes?: Buffer): string => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      // A piece may begin inside a character, which is not the error.
      const lenient = new TextDecoder(encoding).decode(bytes);
      const [before = ""] = (line > 1 ? lenient.replace(/^\uFFFD{1,3}/, "") : lenient).split("\uFFFD", 1);
      return stopAt(file, line + countLineEnds(before), notTextOf(encoding));
    }
  };
  for await (const bytes of readBytes(file)) {
    const text = decode(bytes);
    line += countLineEnds(last + text) - countLineEnds(last);
    last = text.slice(-1);
    yield text;
  }
  yield decode();
}

/** Cuts the file's text into lines as it arrives. With `kept`, a line may be of any length, and only its start is given. */
export async function* splitLines(
  file: InputFile,
  texts: AsyncIterable<string>,
  kept?: number,
): AsyncGenerator<SourceLine[]> {
  let [line, rest, endedInCr] = [1, "", false];
  for await (const text of texts) {
    const lines = (endedInCr ? text.replace(/^\n/, "") : text).split(/\r\n?|\n/);
    endedInCr = text.endsWith("\r");
    lines[0] = rest + lines[0];
    rest = (lines.pop() ?? "").slice(0, kept);
    yield lines.map((each) => ({ line: line++, text: each.slice(0, kept) }));
    if (rest.length > LARGEST_RECORD_BYTES) stopAt(file, line, LINE_TOO_LARGE);
  }
  if (rest) yield [{ line, text: rest }];
}
