import { appendFileSync, closeSync, openSync } from "node:fs";
import { serialize } from "node:v8";
import { sliceOf } from "../duckdb/vectors.js";
import type { FoldBatch } from "../staging/foldreader.js";
import type { NodeBlock } from "../staging/shards.js";
import { type ChunkSpan, MOST_CHUNK_BYTES } from "./spans.js";

/** A long value costs the server far less than as many bytes of short ones. */
const OVERFLOW_WEIGHT = 1 / 4;

/** Cuts the fold's vectors into chunks that are bounded in rows and bytes. No value is converted. */
export async function cutNodes(
  batches: AsyncIterable<FoldBatch>,
  path: string,
  mostRows: number,
  marker: string | undefined,
): Promise<ChunkSpan[]> {
  const [file, spans, blocks] = [openSync(path, "w"), [] as ChunkSpan[], [] as NodeBlock[]];
  let [offset, rows, weight] = [0, 0, 0];
  const endChunk = (): void => {
    const bytes = serialize(blocks.splice(0));
    appendFileSync(file, bytes);
    spans.push({ offset, bytes: bytes.length, rows, marker });
    [offset, rows, weight] = [offset + bytes.length, 0, 0];
  };
  try {
    for await (const batch of batches) {
      const [own, behind] = [new Float64Array(batch.rows), new Float64Array(batch.rows)];
      for (const cells of batch.cells) cells.measure(own, behind);
      const types = batch.cells.map(({ type }) => type);
      for (let start = 0, row = 0; row < batch.rows; row++) {
        weight += (own[row] as number) + OVERFLOW_WEIGHT * (behind[row] as number);
        const isFull = ++rows >= mostRows || weight >= MOST_CHUNK_BYTES;
        if (!isFull && row + 1 < batch.rows) continue;
        blocks.push({ types, vectors: batch.vectors.map((vector) => sliceOf(vector, start, row + 1)) });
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
