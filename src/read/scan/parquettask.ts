/** The part of reading Parquet that runs on a thread: it packs the bulky columns of some row groups. */
import type { Duck } from "../../duckdb/duck.js";
import { floatsOf, type Vector } from "../../duckdb/vectors.js";
import { shortFloat } from "../../values/float32.js";
import type { Floats } from "./fields.js";
import type { OutputPlan, OutputSummary } from "./output.js";
import { floatsCopier, plainDouble, TypedRecords } from "./typedrecords.js";

export interface ParquetTask {
  /** Their columns are those at these positions, and then the record's problem. */
  queries: string[];
  positions: number[];
  output: OutputPlan;
  stem: string;
}

function textAt({ valid, bytes, starts = new Int32Array() }: Vector, row: number): Uint8Array | undefined {
  return valid[row] ? bytes.subarray(starts[row], starts[row + 1]) : undefined;
}

function listReader({ valid, starts }: Vector, items: Vector): (row: number) => Floats | undefined {
  const isSingle = items.bytes.length === 4 * items.valid.length;
  const all = isSingle
    ? new Float32Array(items.bytes.buffer, items.bytes.byteOffset, items.valid.length)
    : floatsOf(items.bytes);
  const [copy, hasNulls] = [floatsCopier(isSingle ? shortFloat : plainDouble), items.valid.includes(0)];
  return (row) => {
    if (!valid[row]) return undefined;
    const start = starts?.[row] ?? 0;
    const own = all.subarray(start, starts?.[row + 1]);
    return copy(hasNulls ? Array.from(own, (item, index) => (items.valid[start + index] ? item : null)) : own);
  };
}

export async function scanParquet(
  duck: Duck,
  { queries, positions, output, stem }: ParquetTask,
): Promise<OutputSummary[]> {
  const records = new TypedRecords(output, stem, Math.max(...positions) + 1);
  for (const query of queries)
    for await (const { rows, vectors } of duck.batches(query)) {
      const problems = vectors.pop() as Vector;
      const lists = vectors.map((vector) => vector.items && listReader(vector, vector.items));
      for (let row = 0; row < rows; row++) {
        for (const [column, position] of positions.entries()) {
          const list = lists[column];
          if (list) records.floats[position] = list(row);
          else records.texts[position] = textAt(vectors[column] as Vector, row);
        }
        const problem = textAt(problems, row);
        records.add(problem && Buffer.from(problem).toString());
      }
    }
  return records.finish();
}
