/** The part of reading Arrow that runs on a thread. */
import { LARGEST_RECORD_BYTES, RECORD_TOO_LARGE } from "../decode.js";
import type { Message } from "../formats/arrowbatches.js";
import { type RangeIndex, unreadableArrow } from "../formats/framemetadata.js";
import type { OutputPlan, OutputSummary } from "./output.js";
import { floatsCopier, TypedRecords } from "./typedrecords.js";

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

export async function scanArrow({
  file,
  earlier,
  batches,
  firstRow,
  index,
  output,
  stem,
}: ArrowTask): Promise<OutputSummary[]> {
  const { readPart } = await import("../formats/arrowbatches.js");
  const part = await readPart(file.path, [...earlier, ...batches]).catch((error) => refuseArrow(file, error));
  const { length: width } = part.columns;
  const records = new TypedRecords(output, stem, width + (index ? 1 : 0));
  const { texts, floats } = records;
  const copiers = part.columns.map(({ sqlType, widen }) => sqlType.endsWith("[]") && widen && floatsCopier(widen));
  // Turning floats into text takes many times as long as packing them.
  const needsText = copiers.map((copy, position) => !copy || output.positions.includes(position));
  let number = firstRow;
  for (const { rows, readers, values } of part.batches) {
    for (let row = 0; row < rows; row++, number++) {
      try {
        for (let position = 0; position < width; position++) {
          if (needsText[position]) texts[position] = readers[position]?.(row);
          const copy = copiers[position];
          if (!copy) continue;
          const items = values[position]?.at(row) as ArrayLike<number | null> | null;
          floats[position] = items ? copy(items) : undefined;
        }
      } catch (error) {
        refuseArrow(file, error);
      }
      const isTooLarge = records.size() > LARGEST_RECORD_BYTES;
      if (isTooLarge) texts.fill(undefined);
      if (index) texts[width] = `${index.start + number * index.step}`;
      records.add(isTooLarge ? RECORD_TOO_LARGE : undefined);
    }
  }
  return records.finish();
}
