import type { Findings, Span } from "../changes/findings.js";
import type { LocalTask } from "../changes/tasks.js";
import type { Job, SentGraph } from "../changes/work.js";
import type { Kind } from "../staging/folded.js";
import type { Chunk, ChunkSizes } from "../staging/shards.js";
import type { Reading, TransactionOptions } from "../targets/store.js";
import type { IdRange } from "../targets/target.js";

/** What every writer knows for the whole load. */
export interface WriterConfig extends ChunkSizes, SentGraph {
  maxWait: number;
}

/** Creates a chunk's rows without looking. */
export interface CreateTask {
  action: "create";
  kind: Kind;
  /** Of the shard files. */
  folder: string;
  chunk: Chunk;
  /** For a chunk that was compared: the rows that are missing, and the number of its first. */
  only?: { missing: Int32Array; first: number };
}

/**
 * Each adds stored rows to a comparison. scan: the nodes of a range of ids, or the edges that leave them. seek: the rows
 * that a chunk or some marks could match. attach: the edges of these nodes, and with `withEnds` the nodes that they join.
 * One transaction asks for at `most` so many ids or keys.
 */
export type ReadTask = { job: Job; reading: Omit<Reading, "onRows"> & { most: number } } & (
  | { action: "scan"; range: IdRange }
  | { action: "seek"; rows: Extract<LocalTask, { action: "spill" | "mark" }> }
  | { action: "attach"; ids: Float64Array; withEnds: boolean }
);

/** With `claimed`, an update only takes those unique values from their rows. With `yields`, a deletion that meets a conflict is left. */
export type ChangeTask = { job: Job } & (
  | { action: "update"; spans: Span[]; claimed?: Int32Array }
  | { action: "delete"; spans: Span[]; ids?: Float64Array; yields?: boolean }
);

export type AnyTask = CreateTask | ReadTask | ChangeTask | LocalTask;
export type Task = AnyTask & TransactionOptions;

export interface TaskResult {
  /** The rows that it created, by group. */
  created?: Map<number, number>;
  findings?: Findings;
  /** The same for the nodes that `attach` read. */
  ends?: Findings;
  hasYielded?: boolean;
  retries: number;
  timing?: { ms: number; waitMs: number };
}
