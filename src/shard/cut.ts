/** Cuts the fold's vectors into runs of rows, and writes a run as a chunk. No value is converted. */
import { serialize } from "node:v8";
import { sliceOf, type Vector } from "../duckdb/vectors.js";
import { type CellsLayout, cellsOf, type Referents, VectorCells } from "../staging/cells.js";
import { PackedRows, slotsOf } from "../staging/packedrows.js";
import { appendRows, type RowsFile } from "../staging/rowsfile.js";
import type { Chunk } from "../staging/shards.js";
import { at, sum } from "../util/lists.js";

/** Neo4j spends a third more on wide rows in transactions of four times this. */
export const MOST_CHUNK_BYTES: number = 1024 * 1024;
/** A long value costs the server far less than as many bytes of short ones. */
const LONG_VALUE_WEIGHT = 1 / 4;
const SHORT_VALUE_BYTES = 16;

/** A chunk's place in its file. */
export type ChunkSpan = Omit<Chunk, "id" | "file">;

/** How a row stands to the row before it. */
export const [SAME_LINK, NEW_LINK, NEW_SECTION] = [0, 1, 2];

interface Block {
  vectors: Vector[];
}

/** A block of rows, with what decides where it may be cut. */
export interface Weighed<B extends Block> {
  block: B;
  /** By row, about the bytes that it costs the server. */
  weights: Float64Array;
  /** By row. Nodes have none, since they may be cut anywhere. */
  begins?: Uint8Array;
}

export interface RunLimits {
  mostRows: number;
  mostBytes: number;
  /** A run with this many rows ends where its section does. */
  enoughRows?: number;
}

/** Adds to `weights` what each row has in the vectors of these columns. */
export function weigh(columns: CellsLayout, vectors: Vector[], referents: Referents, weights: Float64Array): void {
  const [slots, long] = [slotsOf(columns), new Float64Array(weights.length)];
  for (const cells of cellsOf(columns, vectors, referents))
    if (cells instanceof VectorCells) cells.measure(weights, long);
  const packed = slots > 0 ? new PackedRows(at(vectors, vectors.length - 1), slots) : undefined;
  for (let row = 0; row < weights.length; row++) {
    const length = packed?.lengthOf(row) ?? 0;
    const short = Math.min(length, SHORT_VALUE_BYTES * slots);
    (weights[row] as number) += slots + short + LONG_VALUE_WEIGHT * (length - short + (long[row] as number));
  }
}

function sliced<B extends Block>({ block, weights, begins }: Weighed<B>, start: number, end: number): Weighed<B> {
  return {
    block: { ...block, vectors: block.vectors.map((vector) => sliceOf(vector, start, end)) },
    weights: weights.subarray(start, end),
    begins: begins?.subarray(start, end),
  };
}

/** A run ends once it has reached a limit, but never inside a link. */
export async function* cut<B extends Block>(
  parts: AsyncIterable<Weighed<B>> | Weighed<B>[],
  { mostRows, mostBytes, enoughRows = Infinity }: RunLimits,
): AsyncGenerator<Weighed<B>[]> {
  const run: Weighed<B>[] = [];
  const size = { rows: 0, bytes: 0 };
  /** Counts rows from `row` on into the run. Returns the first that belongs in the next run. */
  const fill = ({ weights, begins }: Weighed<B>, row: number): number => {
    for (; row < weights.length; row++) {
      const begin = begins ? begins[row] : NEW_LINK;
      if (begin !== SAME_LINK && (size.rows >= mostRows || size.bytes >= mostBytes)) break;
      if (begin === NEW_SECTION && size.rows >= enoughRows) break;
      size.rows++;
      size.bytes += weights[row] as number;
    }
    return row;
  };
  for await (const part of parts) {
    for (let start = 0, end = 0; start < part.weights.length; start = end) {
      end = fill(part, start);
      if (end > start) run.push(sliced(part, start, end));
      if (end === part.weights.length) break;
      yield run.splice(0);
      Object.assign(size, { rows: 0, bytes: 0 });
    }
  }
  if (run.length > 0) yield run;
}

export function appendChunk(file: RowsFile, blocks: Block[]): ChunkSpan {
  const [bytes, rows] = [serialize(blocks), sum(blocks.map(({ vectors }) => at(vectors, 0).valid.length))];
  return { offset: appendRows(file, bytes), bytes: bytes.length, rows };
}

/** Writes the rows in the order in which they come. */
export async function cutChunks<B extends Block>(
  parts: AsyncIterable<Weighed<B>>,
  file: RowsFile,
  chunkSize: number,
): Promise<ChunkSpan[]> {
  const spans: ChunkSpan[] = [];
  for await (const run of cut(parts, { mostRows: chunkSize, mostBytes: MOST_CHUNK_BYTES }))
    spans.push(
      appendChunk(
        file,
        run.map(({ block }) => block),
      ),
    );
  return spans;
}
