import type { InputFile } from "../../plan/plan.js";
import type { ScannedBlock } from "../../staging/staged.js";
import { sum } from "../../util/lists.js";
import type { SourceLine, SourceLines } from "../decode.js";
import type { Dialect } from "../formats/csvrecords.js";
import { type Block, blocksOf, textOf } from "./blocks.js";
import { Splitter } from "./splitter.js";

/** Where a scan stands between two blocks. */
type Place = Pick<ScannedBlock, "line" | "toSkip" | "tailBytes" | "isInArray">;

/** Finds the records of a text that starts with one. */
type Split = (text: Buffer, endsFile: boolean, from: Place) => [SourceLines, Place];

/** The records of a text. Each becomes a string only when it is asked for. */
export class RecordPlaces implements SourceLines {
  private readonly numbers: number[] = [];

  constructor(private readonly text: Buffer) {}

  get length(): number {
    return this.numbers.length / 3;
  }

  add(start: number, end: number, line: number): void {
    this.numbers.push(start, end, line);
  }

  at(index: number): SourceLine | undefined {
    const [start, end, line] = this.numbers.slice(3 * index, 3 * index + 3);
    return line === undefined ? undefined : { line, text: this.text.toString("utf8", start, end) };
  }
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

function splitDelimited(
  text: Buffer,
  dialect: Dialect,
  endsFile: boolean,
  { line, toSkip }: Place,
): [SourceLines, Place] {
  const splitter = new Splitter(text, dialect, 0, endsFile);
  const places = new RecordPlaces(text);
  let start = 0;
  for (; start < text.length; start = splitter.end) {
    const found = splitter.read(start);
    if (found === "unfinished") break;
    if (found !== "comment" && toSkip > 0) toSkip--;
    else if (found !== "comment") places.add(start, splitter.textEnd, line);
    line += splitter.lines;
  }
  return [places, { line, toSkip, tailBytes: text.length - start }];
}

/** The line and text of each record of a file. With the scan's `index`, a block is split only if a record of it is asked for. */
export async function* indexedLines(
  blocks: AsyncIterable<Block>,
  skipped: number,
  index: ScannedBlock[] = [],
  split: Split,
): AsyncGenerator<SourceLines> {
  let place: Place = { line: 1, toSkip: skipped, tailBytes: 0 };
  let [number, isIndexed] = [0, true];
  /** The blocks that the tail may start in. */
  let earlier: { bytes: number; text: () => Buffer }[] = [];
  for await (const block of blocks) {
    const [from, before] = [place, earlier];
    const own = { bytes: block.content.length, text: once(() => textOf(block).text) };
    const found = once(() => {
      const texts = Buffer.concat([...before, own].map(({ text }) => text()));
      return split(texts.subarray(texts.length - own.text().length - from.tailBytes), block.endsFile, from);
    });
    const known = index[number++];
    // Another release may have cut the file elsewhere.
    isIndexed &&= known?.bytes === own.bytes && block.endsFile === (number === index.length);
    yield isIndexed && known ? { length: known.records, at: (record) => found()[0].at(record) } : found()[0];
    place = isIndexed && known ? known : found()[1];
    earlier = [...earlier, own];
    // No encoding takes over twice the bytes that UTF-8 does.
    while (earlier.length > 0 && sum(earlier.slice(1).map(({ bytes }) => bytes)) >= 2 * place.tailBytes)
      earlier.shift();
  }
}

/** The same for delimited text. */
export function sourceLinesOf(
  file: InputFile,
  dialect: Dialect,
  skipped: number,
  index?: ScannedBlock[],
  blockBytes?: number,
): AsyncGenerator<SourceLines> {
  return indexedLines(blocksOf(file, blockBytes), skipped, index, (text, endsFile, from) =>
    splitDelimited(text, dialect, endsFile, from),
  );
}
