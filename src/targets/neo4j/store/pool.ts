import { Piscina } from "piscina";
import { refuse } from "../../../util/errors.js";
import { OWN_FLAGS, workerPath } from "../../../util/threads.js";
import type { StoreSetup, StoreTask } from "./tasks.js";

/** Threads that write one store. Few tasks wait for them, which bounds the memory. */
export class StorePool {
  private readonly threads: Piscina<StoreTask, string | undefined>;
  private readonly running = new Set<Promise<void>>();
  private readonly failures: unknown[] = [];

  constructor(
    workerData: StoreSetup,
    private readonly count: number,
    private readonly signal: AbortSignal,
  ) {
    this.threads = new Piscina({
      ...OWN_FLAGS,
      filename: workerPath("store"),
      minThreads: count,
      maxThreads: count,
      workerData,
    });
    // A thread that dies at work fails its task.
    this.threads.on("error", () => {});
    signal.addEventListener("abort", this.stop);
  }

  /** Returns once the task is queued. */
  async start(task: StoreTask): Promise<void> {
    await this.waitUntil(2 * this.count);
    const done: Promise<void> = this.threads
      .run(task)
      .then((refusal) => (refusal === undefined ? undefined : refuse(refusal)))
      .catch((error: unknown) => void this.failures.push(error))
      .finally(() => this.running.delete(done));
    this.running.add(done);
  }

  drain(): Promise<void> {
    return this.waitUntil(0);
  }

  close(): Promise<void> {
    this.signal.removeEventListener("abort", this.stop);
    return this.threads.destroy();
  }

  private readonly stop = (): void => void this.threads.destroy();

  private async waitUntil(most: number): Promise<void> {
    while (this.running.size > most && this.failures.length === 0) await Promise.race(this.running);
    this.signal.throwIfAborted();
    if (this.failures.length > 0) throw this.failures[0];
  }
}
