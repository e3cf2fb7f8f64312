import { Pool } from "../../../util/pool.js";
import type { StoreSetup, StoreTask } from "./tasks.js";

/** Threads that write one store. Few tasks wait for them, which bounds the memory. */
export class StorePool {
  private readonly threads: Pool;
  private readonly running = new Set<Promise<void>>();
  private readonly spare: ArrayBufferLike[] = [];
  private readonly failures: unknown[] = [];

  constructor(
    workerData: StoreSetup,
    readonly count: number,
    private readonly signal: AbortSignal,
  ) {
    this.threads = new Pool("store", count, signal, { minThreads: count, workerData });
  }

  /** Zeros, for the records of a task. The memory is used again once that task is done. */
  newRecords(bytes: number): Uint8Array {
    const spare = this.spare.pop();
    return spare && spare.byteLength >= bytes
      ? new Uint8Array(spare).fill(0)
      : new Uint8Array(new SharedArrayBuffer(bytes));
  }

  /** Returns once the task is queued. */
  async start(task: StoreTask): Promise<void> {
    await this.waitUntil(2 * this.count);
    const done: Promise<void> = this.threads
      .call<void>("store", task)
      .then(() => void ("records" in task && this.spare.push(task.records.buffer)))
      .catch((error: unknown) => void this.failures.push(error))
      .finally(() => this.running.delete(done));
    this.running.add(done);
  }

  /** For a task that has a result. */
  ask<Result>(task: StoreTask): Promise<Result> {
    return this.threads.call("store", task);
  }

  drain(): Promise<void> {
    return this.waitUntil(0);
  }

  close(): Promise<void> {
    return this.threads.close();
  }

  private async waitUntil(most: number): Promise<void> {
    while (this.running.size > most && this.failures.length === 0) await Promise.race(this.running);
    this.signal.throwIfAborted();
    if (this.failures.length > 0) throw this.failures[0];
  }
}
