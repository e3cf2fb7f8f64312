import { appendFileSync, closeSync, openSync } from "node:fs";
import { serialize } from "node:v8";
import { sliceOf } from "../duckdb/vectors.js";
import type { Column } from "../plan/plan.js";
import { VectorCells } from "../staging/cells.js";
import type { FoldBatch } from "../staging/foldreader.js";
import { PackedRows, slotsOf } from "../staging/packedrows.js";
import type { NodeBlock } from "../staging/shards.js";
import { at } from "../util/lists.js";
import { type ChunkSpan, MOST_CHUNK_BYTES } from "./spans.js";

/** A long value costs the server far less than as many bytes of short ones. */
const OVERFLOW_WEIGHT = 1 / 4;

const SHORT_VALUE_BYTES = 16;

function weightsOf({ rows, cells, vectors }: FoldBatch, slots: number): Float64Array {
  const [own, behind] = [new Float64Array(rows), new Float64Array(rows)];
  for (const column of cells) if (column instanceof VectorCells) column.measure(own, behind);
  const packed = slots > 0 ? new PackedRows(at(vectors, vectors.length - 1), slots, "") : undefined;
  return own.map((bytes, row) => {
    const length = packed?.lengthOf(row) ?? 0;
    const short = Math.min(length, SHORT_VALUE_BYTES * slots);
    return bytes + slots + short + OVERFLOW_WEIGHT * (length - short + (behind[row] as number));
  });
}

/** Cuts the fold's vectors into chunks that are bounded in rows and bytes. No value is converted. */
export async function cutNodes(
  batches: AsyncIterable<FoldBatch>,
  columns: Column[],
  path: string,
  mostRows: number,
  marker: string | undefined,
): Promise<ChunkSpan[]> {
  const [file, spans, blocks] = [openSync(path, "w"), [] as ChunkSpan[], [] as NodeBlock[]];
  const [types, slots] = [columns.map(({ type }) => type), columns.map(({ slot }) => slot)];
  let [offset, rows, weight] = [0, 0, 0];
  const endChunk = (): void => {
    const bytes = serialize(blocks.splice(0));
    appendFileSync(file, bytes);
    spans.push({ offset, bytes: bytes.length, rows, marker });
    [offset, rows, weight] = [offset + bytes.length, 0, 0];
  };
  try {
    for await (const batch of batches) {
      const weights = weightsOf(batch, slotsOf(columns));
      for (let start = 0, row = 0; row < batch.rows; row++) {
        weight += weights[row] as number;
        const isFull = ++rows >= mostRows || weight >= MOST_CHUNK_BYTES;
        if (!isFull && row + 1 < batch.rows) continue;
        blocks.push({ types, slots, vectors: batch.vectors.map((vector) => sliceOf(vector, start, row + 1)) });
        start = row + 1;
        if (isFull) endChunk();
      }
    }
    if (rows > 0) endChunk();
    return spans;
  } finally {
    closeSync(file);
  }
}
