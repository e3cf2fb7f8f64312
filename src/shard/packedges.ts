/** Hands the sorted edges to the threads that pack them, a window at a time. */
import type { RowsFile } from "../staging/rowsfile.js";
import type { EdgeBlock } from "../staging/shards.js";
import { sum } from "../util/lists.js";
import { Pool } from "../util/pool.js";
import { mapAhead } from "../util/schedule.js";
import { type ChunkSpan, cut, type Weighed } from "./cut.js";
import { type PackedWindow, packWindow } from "./packwindow.js";

export interface PackRequest {
  file: RowsFile;
  /** Ordinals are below this. */
  nodes: number;
  edges: number;
  chunkSize: number;
  /** This many chunks should be able to run at once without sharing a node. */
  writers: number;
  threads: number;
  byGroup: boolean;
  hasTypes: boolean;
  memoryBytes: number;
  signal?: AbortSignal;
}

/** The packer takes 130 at worst, where no two edges have a node in common. The rest is for the window's copies. */
const BYTES_PER_EDGE = 240;
/** A window's vectors may have four times the bytes that it weighs, and their offsets have 31 bits. */
const MOST_WINDOW_BYTES = 2 ** 28;
const EDGES_WORTH_A_THREAD = 20_000;
/** Edges that fit in this many chunks are written sooner in those than in many small ones side by side. */
const FEW_CHUNKS = 3;

export async function packEdges(
  sorted: AsyncIterable<Weighed<EdgeBlock>> | Weighed<EdgeBlock>[],
  { file, nodes, edges, chunkSize, writers, threads, byGroup, hasTypes, memoryBytes, signal }: PackRequest,
): Promise<ChunkSpan[]> {
  // Wider than what runs at once, so that one slow chunk does not stop the others.
  const concurrency = writers > 1 && edges > FEW_CHUNKS * chunkSize ? 2 * writers : 1;
  const share = memoryBytes / threads;
  const windows = cut(sorted, {
    mostRows: Math.ceil(Math.min(edges / threads, Math.min(share, 2 ** 33) / BYTES_PER_EDGE)),
    mostBytes: Math.min(share / 16, MOST_WINDOW_BYTES),
    enoughRows: byGroup ? 4 * concurrency * chunkSize : undefined,
  });
  const [pool, spans] = [new Pool("pack", threads, signal), [] as ChunkSpan[][]];
  let [earlier, left]: [Int32Array, number] = [new Int32Array(), edges];
  const pack = async (window: Weighed<EdgeBlock>[]): Promise<PackedWindow> => {
    left -= sum(window.map(({ weights }) => weights.length));
    const task = { window, earlier, nodes, isLast: left === 0, file, mostRows: chunkSize, concurrency, hasTypes };
    return edges < EDGES_WORTH_A_THREAD ? packWindow(task) : pool.call("pack", task);
  };
  try {
    for await (const packed of mapAhead(windows, threads, pack)) {
      spans.push(packed.spans);
      earlier = packed.newestShared;
    }
    return spans.flat();
  } finally {
    await pool.close();
  }
}
