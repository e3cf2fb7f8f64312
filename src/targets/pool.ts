import { createRequire } from "node:module";
import { threadId } from "node:worker_threads";
import { Piscina, workerData } from "piscina";
import { messageOf } from "../errors.js";
import { at, range } from "../lists.js";
import { type Address, Connection } from "./connection.js";
import { corkSockets } from "./corking.js";
import { Fault, type FaultKind } from "./faults.js";

interface Briefing<Mission> {
  address: Address;
  tag: string;
  mission: Mission;
}

export interface Request<Task> {
  task: Task;
  bookmarks: string[];
  patienceSeconds: number;
  /** Changes when every connection should be made anew. */
  epoch: number;
}

/** Errors cross threads as plain data, which keeps their kind. */
export type Reply<Result> =
  { result: Result; lane: string; bookmarks: string[] } | { failure: string; kind?: FaultKind; code?: string };

/** How long running chunks get to finish after an interrupt. */
const DRAIN_MS = 2000;
const ROWS_WORTH_A_THREAD = 20_000;
const LANES_PER_THREAD = 2;

/** Worker threads with connections of their own, to the same database as `connection`. */
export class Pool<Mission, Task, Result> {
  private threads?: Piscina;
  private readonly latestBookmarks = new Map<string, string[]>();
  private epoch = 0;
  private drainTimer?: NodeJS.Timeout;

  constructor(
    private readonly worker: "write" | "dump",
    private readonly mission: Mission,
    private readonly connection: Connection,
    private readonly settings: { workers: number; rows: number; signal: AbortSignal },
  ) {
    settings.signal.addEventListener("abort", this.drain);
  }

  start(): Piscina {
    if (this.threads) return this.threads;
    const { worker, mission, connection, settings } = this;
    this.threads = new Piscina({
      filename: createRequire(import.meta.url).resolve(`#workers/${worker}`),
      workerData: { address: connection.address, tag: connection.tag, mission } satisfies Briefing<Mission>,
      minThreads: Math.min(settings.workers, Math.floor(settings.rows / ROWS_WORTH_A_THREAD)),
      resourceLimits: { maxYoungGenerationSizeMb: 96 },
      maxThreads: settings.workers,
      concurrentTasksPerWorker: LANES_PER_THREAD,
      idleTimeout: 3_600_000,
      // With atomics, an idle thread would not see that its socket has closed.
      atomics: "disabled",
    });
    // A thread that dies while idle is replaced, and one that dies at work fails its task.
    return this.threads.on("error", () => {});
  }

  async run(task: Task): Promise<Result> {
    const { signal } = this.settings;
    signal.throwIfAborted();
    const { bookmarks, patienceSeconds } = this.connection;
    const request: Request<Task> = { task, bookmarks, patienceSeconds, epoch: this.epoch };
    const reply: Reply<Result> = await this.start()
      .run(request)
      .catch((error: unknown) => {
        signal.throwIfAborted();
        throw new Fault("lost", `A worker thread crashed (${messageOf(error)})`);
      });
    if ("failure" in reply)
      throw reply.kind ? new Fault(reply.kind, reply.failure, reply.code) : new Error(reply.failure);
    this.latestBookmarks.set(reply.lane, reply.bookmarks);
    return reply.result;
  }

  /** From here on, every connection waits for all that any thread has committed so far. */
  shareBookmarks(): void {
    this.connection.bookmarks = [...new Set([this.connection.bookmarks, ...this.latestBookmarks.values()].flat())];
    this.latestBookmarks.clear();
  }

  reconnect(): void {
    this.epoch++;
  }

  async close(): Promise<void> {
    this.settings.signal.removeEventListener("abort", this.drain);
    clearTimeout(this.drainTimer);
    await this.threads?.destroy();
  }

  private readonly drain = (): void => {
    this.drainTimer = setTimeout(() => this.threads?.destroy(), DRAIN_MS);
  };
}

/** The worker's side of a `Pool`. Tasks that run at once have a lane each, with its own connection. */
export function serve<Mission, Task, Result>(
  start: (mission: Mission, connection: Connection) => (task: Task) => Promise<Result>,
): (request: Request<Task>) => Promise<Reply<Result>> {
  corkSockets();
  const free = range(LANES_PER_THREAD).map((lane) => openLane(`${threadId}.${lane}`, start));
  return (request) => {
    const lane = at(free.splice(-1), 0);
    return lane(request).finally(() => free.push(lane));
  };
}

function openLane<Mission, Task, Result>(
  lane: string,
  start: (mission: Mission, connection: Connection) => (task: Task) => Promise<Result>,
): (request: Request<Task>) => Promise<Reply<Result>> {
  const { address, tag, mission } = workerData as Briefing<Mission>;
  const connection = new Connection(address, tag);
  const perform = start(mission, connection);
  let lastEpoch = 0;
  return async ({ task, bookmarks, patienceSeconds, epoch }) => {
    if (epoch !== lastEpoch) await connection.close();
    lastEpoch = epoch;
    Object.assign(connection, { bookmarks, patienceSeconds });
    try {
      return { result: await perform(task), lane, bookmarks: connection.bookmarks };
    } catch (error) {
      return { failure: messageOf(error), ...(error instanceof Fault && { kind: error.kind, code: error.code }) };
    }
  };
}
