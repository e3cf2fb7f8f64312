import { chunkSizeFor } from "../staging/shards.js";
import { isServerError, ServerError } from "../targets/errors.js";
import { retryConflicts } from "../targets/retry.js";
import { type GraphStore, type GraphTransaction, type LeaseCheck, underLease } from "../targets/store.js";
import type { Clock } from "../util/clock.js";
import type { Task, TaskResult, WriterConfig } from "./task.js";

/** Does `work` for all the rows, in transactions of at most `most` of them. */
export type InBatches = <Row>(
  rows: Row[],
  work: (graph: GraphTransaction, rows: Row[]) => Promise<unknown>,
  most?: number,
) => Promise<void>;

/** How fast batches grow back after the server was short of memory or time. */
const REGROWTH = 1.1;

/** One connection's transactions. A task gets as few of them as the server can take. */
export class Transactions {
  private mostRows = Infinity;

  constructor(
    private readonly config: WriterConfig,
    private readonly store: GraphStore,
    private readonly clock: Clock,
  ) {}

  for(task: Task, isHeld: LeaseCheck, result: TaskResult): InBatches {
    const { rollsBack, mostRows = Infinity } = task.capabilities;
    const largest = Math.min(chunkSizeFor(task.capabilities, this.config), mostRows);
    const onConflict = (error: unknown): void => {
      if (!isServerError(error, "conflict")) throw error;
      // Without rollback, part of it may be written, so it cannot simply be sent again.
      if (!rollsBack) throw new ServerError("lost", error.message);
      if (task.action !== "delete" || !task.yields) throw error;
      result.hasYielded = true;
    };
    this.mostRows *= REGROWTH;
    return async (rows, work, most = Infinity) => {
      for (let start = 0; start < rows.length; ) {
        const batch = rows.slice(start, start + Math.floor(Math.min(this.mostRows, largest, most)));
        const send = (): Promise<unknown> =>
          underLease(this.store, task, isHeld, (graph) => work(graph, batch)).catch(onConflict);
        try {
          await retryConflicts(send, this.config.maxWait, () => result.retries++, this.clock);
          start += batch.length;
        } catch (error) {
          if (!isServerError(error, "size") || !rollsBack || this.mostRows < 2) throw error;
          this.mostRows = Math.ceil(batch.length / 2);
          result.retries++;
          // Other writers may hold the memory.
          await this.clock.pause(20);
        }
      }
    };
  }
}
