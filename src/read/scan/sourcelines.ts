import type { InputFile } from "../../plan/plan.js";
import type { SourceLines } from "../decode.js";
import type { Dialect } from "../formats/csvrecords.js";
import { blocksOf, textOf } from "./blocks.js";
import { Splitter } from "./splitter.js";

/** Where each record of a scanned file is. A record becomes text only when it is asked for. */
export async function* sourceLinesOf(
  file: InputFile,
  dialect: Dialect,
  skipped: number,
  blockBytes?: number,
): AsyncGenerator<SourceLines> {
  let [line, toSkip] = [1, skipped];
  let tail: Buffer = Buffer.alloc(0);
  for await (const block of blocksOf(file, blockBytes)) {
    const own = textOf(block).text;
    const text = tail.length > 0 ? Buffer.concat([tail, own]) : own;
    const splitter = new Splitter(text, dialect, 0, block.endsFile);
    const [starts, lines]: [number[], number[]] = [[], []];
    let start = 0;
    for (; start < text.length; start = splitter.end) {
      const found = splitter.read(start);
      if (found === "unfinished") break;
      if (found !== "comment" && toSkip-- <= 0) {
        starts.push(start);
        lines.push(line);
      }
      line += splitter.lines;
    }
    tail = text.subarray(start);
    yield {
      length: starts.length,
      at(index) {
        splitter.read(starts[index] as number);
        return { line: lines[index] as number, text: text.toString("utf8", starts[index], splitter.textEnd) };
      },
    };
  }
}
