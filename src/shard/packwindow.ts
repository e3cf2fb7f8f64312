/** The part of packing that runs on a thread. A link is all edges from one node to another: they share a chunk. */
import { concat, gather } from "../duckdb/vectors.js";
import type { RowsFile } from "../staging/rowsfile.js";
import { type EdgeBlock, endsAndGroups } from "../staging/shards.js";
import { at, groupBy, sum } from "../util/lists.js";
import { Adjacency } from "./adjacency.js";
import { appendChunk, type ChunkSpan, SAME_LINK, type Weighed } from "./cut.js";
import { type Links, type PackedChunk, Packer, type PackLimits } from "./packer.js";

export interface WindowTask extends PackLimits {
  /** As many of the sorted edges as are packed at once. */
  window: Weighed<EdgeBlock>[];
  /** The `newestShared` of an earlier window. */
  earlier: Int32Array;
  /** Ordinals are below this. */
  nodes: number;
  /** No later window needs its `newestShared`. */
  isLast: boolean;
  file: RowsFile;
}

export interface PackedWindow {
  spans: ChunkSpan[];
  newestShared: Int32Array;
}

function linksOf(window: Weighed<EdgeBlock>[]): Links & { ends: Int32Array } {
  const most = sum(window.map(({ weights }) => weights.length));
  const [ends, rows, bytes] = [new Int32Array(2 * most), new Int32Array(most), new Float32Array(most)];
  let count = 0;
  for (const { block, weights, begins } of window) {
    const [sources, targets] = endsAndGroups(block.vectors);
    for (let row = 0; row < weights.length; row++) {
      if (begins?.[row] !== SAME_LINK) {
        ends[2 * count] = sources[row] as number;
        ends[2 * count++ + 1] = targets[row] as number;
      }
      (rows[count - 1] as number)++;
      (bytes[count - 1] as number) += weights[row] as number;
    }
  }
  return { ends: ends.subarray(0, 2 * count), rows: rows.subarray(0, count), bytes };
}

/** The numbers of the window's rows, by chunk and then as they came. */
function inChunkOrder({ rows }: Links, chunkOf: Int32Array, chunks: PackedChunk[]): Int32Array {
  const next = new Int32Array(chunks.length + 2);
  for (const [index, chunk] of chunks.entries()) next[index + 2] = (next[index + 1] as number) + chunk.rows;
  const order = new Int32Array(next.at(-1) as number);
  for (let link = 0, row = 0; link < rows.length; link++)
    for (const end = row + (rows[link] as number); row < end; row++)
      order[(next[chunkOf[link] as number] as number)++] = row;
  return order;
}

/** Returns the function that makes blocks of the rows with these numbers, which must rise. */
function gatherer(window: Weighed<EdgeBlock>[]): (numbers: Int32Array) => EdgeBlock[] {
  let end = 0;
  const families = [...groupBy(window, ({ block }) => at(block.sets, 0).set).values()].map((parts) => {
    const { sets, vectors } = at(parts, 0).block;
    const joined = vectors.map((_, column) => concat(parts.map(({ block }) => at(block.vectors, column))));
    const start = end;
    end += at(joined, 0).valid.length;
    return { sets, joined, start, end };
  });
  return (numbers) => {
    let next = 0;
    return families.flatMap(({ sets, joined, start, end }) => {
      const first = next;
      while (next < numbers.length && (numbers[next] as number) < end) (numbers[next++] as number) -= start;
      return next > first
        ? { sets, vectors: joined.map((vector) => gather(vector, numbers.subarray(first, next))) }
        : [];
    });
  };
}

export function packWindow({ window, earlier, nodes, isLast, file, ...limits }: WindowTask): PackedWindow {
  const links = linksOf(window);
  const packer = new Packer(new Adjacency([links.ends, earlier], nodes), links, limits);
  const chunks: PackedChunk[] = [];
  for (let chunk = packer.next(); chunk; chunk = packer.next()) chunks.push(chunk);
  const [order, blocksOf] = [inChunkOrder(links, packer.chunkOf, chunks), gatherer(window)];
  let done = 0;
  const spans = chunks.map(({ rows, beside }) => {
    done += rows;
    return { ...appendChunk(file, blocksOf(order.subarray(done - rows, done))), beside };
  });
  // Bounded, so that many small windows cost no more than one large one.
  return { spans, newestShared: isLast ? new Int32Array() : packer.newestShared().slice(0, links.ends.length) };
}
