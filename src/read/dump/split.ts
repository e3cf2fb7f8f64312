/** Cuts a script of Cypher into its statements. */
import { endOfSpace } from "../../plan/dump.js";
import type { InputFile } from "../../plan/plan.js";
import { countLineEnds, LARGEST_RECORD_BYTES, readText, type SourceLine, stopAt } from "../decode.js";
import { endOfString } from "./tokens.js";

export interface ScriptStatement extends SourceLine {
  /** False for the text after the last semicolon. */
  isClosed: boolean;
}

/** Commands of cypher-shell and neo4j-shell, which the end of the line closes. */
const SHELL_COMMAND = /:?(?:begin|commit|rollback)\b|schema await\b|:param\s/iy;
const TRIGGER = /CREATE\s+TRIGGER\s/iy;
const BOUNDARY = /[;'"`]|\/\/[^\r\n]*|\/\*/g;
const BOUNDARY_OR_LINE_END = new RegExp(`${BOUNDARY.source}|[\\r\\n]`, "g");

function isAt(pattern: RegExp, text: string, offset: number): boolean {
  pattern.lastIndex = offset;
  return pattern.test(text);
}

/** Where the statement that begins at `start` ends. Nothing, if more text is needed to tell. */
function endOfStatement(text: string, start: number): number | undefined {
  const first = endOfSpace(text, start);
  const boundary = isAt(SHELL_COMMAND, text, first) ? BOUNDARY_OR_LINE_END : BOUNDARY;
  boundary.lastIndex = first;
  for (let found = boundary.exec(text); found; found = boundary.exec(text)) {
    const { 0: mark, index } = found;
    if (mark === ";" || mark === "\r" || mark === "\n") return index;
    if (mark.startsWith("//")) {
      // Memgraph dumps a trigger on one line, so a comment in the trigger takes in the semicolon.
      const isWhole = boundary.lastIndex < text.length;
      if (isWhole && mark.endsWith(";") && isAt(TRIGGER, text, first)) return boundary.lastIndex - 1;
      continue;
    }
    const end = mark === "/*" ? text.indexOf("*/", index + 2) : (endOfString(text, index, mark) ?? -1);
    if (end < 0) return undefined;
    boundary.lastIndex = end + mark.length;
  }
  return undefined;
}

/** Yields once for each piece of the file, also when the piece closes no statement. */
export async function* splitStatements(file: InputFile): AsyncGenerator<ScriptStatement[]> {
  let [rest, line, searched] = ["", 1, 0];
  const takeClosed = (): ScriptStatement[] => {
    const statements: ScriptStatement[] = [];
    let start = 0;
    for (let end = endOfStatement(rest, 0); end !== undefined; end = endOfStatement(rest, start)) {
      const text = rest.slice(start, end);
      statements.push({ line, text, isClosed: true });
      line += countLineEnds(text);
      start = rest[end] === ";" ? end + 1 : end;
    }
    rest = rest.slice(start);
    searched = rest.length;
    return statements;
  };
  for await (const text of readText(file)) {
    rest += text;
    // A long statement would otherwise be searched again for each of its pieces.
    yield rest.length > 2 * searched ? takeClosed() : [];
    if (searched > LARGEST_RECORD_BYTES)
      stopAt(file, line, "this statement is over 16 MB, the limit. Is a quote left unclosed?");
  }
  rest += "\n";
  yield [...takeClosed(), { line, text: rest, isClosed: false }];
}
