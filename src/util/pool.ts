import { createRequire } from "node:module";
import type { Transferable } from "node:worker_threads";
import type { Piscina } from "piscina";
import { type FailureStatus, GraphfoldError, messageOf } from "./errors.js";
import { workerPath } from "./threads.js";

/** A thread takes about as long to start, and to compile its code, as this much input takes to read. */
export const BYTES_WORTH_A_THREAD = 6e6;

/**
 * Piscina first tries to `require` a worker's file. Where Node allows that for an ES module, ending the thread at that
 * moment aborts the whole process. With this flag, Piscina imports the file.
 */
const THREAD_FLAGS = ["--no-experimental-require-module"].filter((flag) =>
  process.allowedNodeEnvironmentFlags.has(flag),
);

export interface Request {
  name: string;
  task: unknown;
}

/** An error loses its class and its fields between threads, so it crosses as plain data. */
export type Reply = { result: unknown } | { message: string; status?: FailureStatus; fields: object };

export function resultOf<Result>(reply: Reply): Result {
  if ("result" in reply) return reply.result as Result;
  const { message, status, fields } = reply;
  throw status ? new GraphfoldError(status, message) : Object.assign(new Error(message), fields);
}

/** A task got no answer, since its thread died or was ended. It may have been done in part. */
export class ThreadLost extends Error {}

type PoolOptions = Pick<
  NonNullable<ConstructorParameters<typeof Piscina>[0]>,
  "minThreads" | "workerData" | "concurrentTasksPerWorker"
>;

/** Threads that run one file of `workers/`. None starts before it is needed, and the signal ends them all. */
export class Pool {
  private threads?: Piscina<Request, Reply>;
  private closing?: Promise<void>;
  private readonly watched = new WeakSet<object>();

  constructor(
    private readonly worker: string,
    readonly size: number,
    private readonly signal?: AbortSignal,
    private readonly options: PoolOptions = {},
  ) {
    signal?.addEventListener("abort", this.close);
    if (options.minThreads) this.start();
  }

  /** Starts as many threads as jobs of so many bytes in all are worth, so that they are ready for the first. */
  expect(bytes: number): void {
    if (bytes >= BYTES_WORTH_A_THREAD) this.start(Math.min(this.size, Math.ceil(bytes / BYTES_WORTH_A_THREAD)));
  }

  /** Runs the function that the worker serves under this name. */
  async call<Result>(name: string, task: unknown, transferList?: Transferable[]): Promise<Result> {
    this.signal?.throwIfAborted();
    if (this.closing) throw new ThreadLost("The threads have been closed");
    const threads = this.start();
    const running = threads.run({ name, task }, { transferList } as never);
    this.watch(threads);
    const reply = await running
      .catch((cause: unknown) => Promise.reject(new ThreadLost(messageOf(cause), { cause })))
      .finally(() => this.signal?.throwIfAborted());
    return resultOf(reply);
  }

  /** The same, but `work` is called on this thread if the whole job, of so many `bytes`, is too small for another. */
  async run<Task, Result>(
    name: string,
    work: (task: Task) => Result | Promise<Result>,
    task: Task,
    { bytes }: { bytes: number },
  ): Promise<Result> {
    this.signal?.throwIfAborted();
    return bytes < BYTES_WORTH_A_THREAD && !this.threads ? work(task) : this.call(name, task);
  }

  /** The items of the generator that the worker serves by `iterating`. The pool must have one thread, which keeps its state. */
  async *iterate<Item>(parameters: unknown[]): AsyncGenerator<Item> {
    await this.call("open", parameters);
    for (;;) {
      const { done, value } = await this.call<IteratorResult<Item>>("next", undefined);
      if (done) return;
      yield value;
    }
  }

  /** Every call waits until the threads have ended. */
  readonly close = (): Promise<void> => {
    this.signal?.removeEventListener("abort", this.close);
    this.closing ??= this.threads?.destroy() ?? Promise.resolve();
    return this.closing;
  };

  /** Piscina would keep queued tasks waiting for ever once its last thread has died. The next call starts anew. */
  private watch(threads: Piscina<Request, Reply>): void {
    for (const thread of threads.threads.filter((each) => !this.watched.has(each))) {
      this.watched.add(thread);
      thread.once("exit", () => {
        if (this.closing || this.threads !== threads || threads.threads.length > 0) return;
        this.threads = undefined;
        threads.destroy();
      });
    }
  }

  private start(minThreads = 0): Piscina<Request, Reply> {
    if (this.threads) return this.threads;
    // Loading the package takes a command that needs no thread a tenth of its time.
    const piscina: { Piscina: typeof Piscina } = createRequire(import.meta.url)("piscina");
    this.threads = new piscina.Piscina<Request, Reply>({
      // Threads would inherit Node's flags, and some of those, such as `--input-type`, keep them from starting.
      execArgv: THREAD_FLAGS,
      filename: workerPath(this.worker),
      minThreads,
      maxThreads: this.size,
      idleTimeout: 3_600_000,
      resourceLimits: { maxYoungGenerationSizeMb: 96 },
      // With atomics, an idle thread would not see that its socket has closed.
      atomics: "disabled",
      ...this.options,
      // A thread that dies while idle is replaced, and one that dies at work fails its task.
    }).on("error", () => {});
    return this.threads;
  }
}

/** The worker's side of a `Pool`: its default export. */
export function serveTasks(tasks: Record<string, (task: never) => unknown>): (request: Request) => Promise<Reply> {
  return async ({ name, task }) => {
    try {
      return { result: await (tasks[name] as (task: unknown) => unknown)(task) };
    } catch (error) {
      const { stack, code, syscall, path, kind } = Object(error) as Record<string, unknown>;
      const status = error instanceof GraphfoldError ? error.status : undefined;
      return { message: messageOf(error), status, fields: { stack, code, syscall, path, kind } };
    }
  };
}

/** The tasks behind `Pool.iterate`. */
export function iterating<Given extends unknown[]>(
  generate: (...given: Given) => AsyncGenerator<unknown>,
): Record<string, (task: never) => unknown> {
  let items: AsyncGenerator<unknown> | undefined;
  return {
    open(given: Given): void {
      items = generate(...given);
    },
    next: () => items?.next(),
  };
}
