/** The part of reading Arrow that runs on a thread. */
import { REASONS } from "../../staging/staged.js";
import { LARGEST_RECORD_BYTES } from "../decode.js";
import type { Message } from "../formats/arrowbatches.js";
import { type RangeIndex, unreadableArrow } from "../formats/framemetadata.js";
import { BLOCK_BYTES } from "./blocks.js";
import { type Fields, writeTexts } from "./fields.js";
import { ColumnOutput, type OutputPlan, type OutputSummary } from "./output.js";

const TOO_LARGE = `${REASONS.badRecord}: this record is over 16 MB, the limit`;

export interface ArrowTask {
  file: { name: string; path: string };
  /** The schema and the dictionaries that come before the batches. */
  earlier: Message[];
  batches: Message[];
  firstRow: number;
  /** It is the last column. */
  index?: RangeIndex;
  output: OutputPlan;
  /** The start of each output's path. */
  stem: string;
}

export function refuseArrow({ name }: ArrowTask["file"], error: unknown): never {
  throw unreadableArrow(`${name} cannot be read as Arrow`, error);
}

/** A batch may be of any size, so an output ends once it has a block's worth of text. */
export async function scanArrow({
  file,
  earlier,
  batches,
  firstRow,
  index,
  output: plan,
  stem,
}: ArrowTask): Promise<OutputSummary[]> {
  const { readPart } = await import("../formats/arrowbatches.js");
  const outputs: OutputSummary[] = [];
  let [output, length, number] = [new ColumnOutput(plan, `${stem}-0`), 0, firstRow];
  const part = await readPart(file.path, [...earlier, ...batches]).catch((error) => refuseArrow(file, error));
  for (const batch of part.batches) {
    const width = part.columns.length + (index ? 1 : 0);
    const fields: Fields = { bytes: Buffer.alloc(0), starts: new Int32Array(width), ends: new Int32Array(width) };
    for (let row = 0; row < batch.rows; row++, number++) {
      let texts: (string | Uint8Array | undefined)[];
      try {
        texts = batch.readers.map((read) => read(row));
      } catch (error) {
        refuseArrow(file, error);
      }
      const own = texts.reduce((all, text = "") => all + text.length, texts.length - 1);
      if (own > LARGEST_RECORD_BYTES) texts.fill(undefined);
      if (index) texts.push(`${index.start + number * index.step}`);
      fields.bytes = writeTexts(texts, fields, fields.bytes);
      output.add(fields, false, own > LARGEST_RECORD_BYTES ? TOO_LARGE : undefined);
      length += own + 1;
      if (length < BLOCK_BYTES) continue;
      outputs.push(output.finish());
      [output, length] = [new ColumnOutput(plan, `${stem}-${outputs.length}`), 0];
    }
  }
  return [...outputs, output.finish()].filter(({ rows }) => rows > 0);
}
