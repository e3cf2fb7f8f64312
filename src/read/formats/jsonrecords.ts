import type { InputFile, ReadOptions } from "../../plan/plan.js";
import type { ScannedBlock } from "../../staging/staged.js";
import { countLineEnds, notTextOf, type SourceLine, type SourceLines, stopAt } from "../decode.js";
import { blocksOf, textOf } from "../scan/blocks.js";
import { cutLines, cutValues } from "../scan/jsoncutter.js";
import { indexedLines, RecordPlaces } from "../scan/sourcelines.js";

/** How a file of JSON is scanned. It is plain data, so that it can go to a thread. */
export interface JsonRules {
  /** A record on each line, or else values that start with an array's bracket, or without one. */
  layout: "lines" | "array" | "values";
  /** The top-level keys that are wanted. */
  keys: string[];
  options: Pick<ReadOptions, "encoding">;
}

export function jsonLinesOf(
  file: InputFile,
  { layout }: JsonRules,
  index?: ScannedBlock[],
  blockBytes?: number,
): AsyncGenerator<SourceLines> {
  const blocks = blocksOf(file, blockBytes, layout !== "lines");
  return indexedLines(blocks, 0, index, (text, endsFile, { line, isInArray }) => {
    const places = new RecordPlaces(text);
    const cut = (layout === "lines" ? cutLines : cutValues)({ text, endsFile, isInArray }, (start, end, own) =>
      places.add(start, end, line + own),
    );
    return [
      places,
      { line: line + cut.lines, toSkip: 0, tailBytes: text.length - cut.bytes, isInArray: cut.isInArray },
    ];
  });
}

/** The text of each value in a file, for a reader that parses them in order. */
export async function* splitValues(file: InputFile): AsyncGenerator<SourceLine[]> {
  let [line, tail, isInArray] = [1, Buffer.alloc(0), false];
  for await (const block of blocksOf(file, undefined, true)) {
    const { text: own, isBroken } = textOf(block);
    const [text, records] = [Buffer.concat([tail, own]), [] as SourceLine[]];
    const cut = cutValues({ text, endsFile: block.endsFile && !isBroken, isInArray }, (start, end, offset) =>
      records.push({ line: line + offset, text: text.toString("utf8", start, end) }),
    );
    yield records;
    if (cut.stop) stopAt(file, line + cut.stop.line, cut.stop.message);
    [line, tail, isInArray] = [line + cut.lines, text.subarray(cut.bytes), cut.isInArray === true];
    if (isBroken) stopAt(file, line + countLineEnds(`${tail}`), notTextOf(file.options.encoding));
  }
}
