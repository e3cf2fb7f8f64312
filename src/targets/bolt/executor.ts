import { once } from "node:events";
import { MessageChannel, type MessagePort, threadId } from "node:worker_threads";
import { at, range } from "../../util/lists.js";
import { Pool, ThreadLost } from "../../util/pool.js";
import { chunksAtOnce } from "../../util/schedule.js";
import { ServerError } from "../errors.js";
import type { Executor, LeaseCheck } from "../store.js";
import { type Address, Connection } from "./connection.js";

interface WorkerInit<Config> {
  address: Address;
  config: Config;
}

export interface Request<Config, Task> {
  task: Task;
  /** Only for a thread that has asked. */
  init?: WorkerInit<Config>;
  bookmarks: string[];
  timeoutSeconds: number;
  /** Changes when every connection should be made anew. */
  epoch: number;
  /** Answers each message with whether the lease is held. */
  leasePort: MessagePort;
}

interface Reply<Result> {
  result: Result;
  lane: string;
  bookmarks: string[];
}

/** How long running chunks get to finish after an interrupt. */
const DRAIN_MS = 2000;
const NEEDS_INIT = "needs init";
const LANES_PER_THREAD = 4;

/**
 * They can load their code before anything else about the work is known. A thread takes long to start and to compile
 * its code, so there are only as many as the work is `worth`, or as it takes to keep each worker's chunk in flight.
 */
export function startThreads(workers: number, worth: number, startsNow: boolean): Pool {
  const most = Math.min(workers, Math.max(worth, Math.ceil(chunksAtOnce(workers) / LANES_PER_THREAD)));
  const options = {
    minThreads: startsNow ? Math.max(1, Math.min(most, worth)) : 0,
    concurrentTasksPerWorker: LANES_PER_THREAD,
  };
  // It gets no signal, since running chunks may finish after an interrupt.
  return new Pool("write", most, undefined, options);
}

/** Runs tasks on threads that have connections of their own, to the same database as `target`. */
export class BoltExecutor<Config, Task, Result> implements Executor<Task, Result> {
  private readonly latestBookmarks = new Map<string, string[]>();
  private epoch = 0;
  private drainTimer?: NodeJS.Timeout;

  constructor(
    private readonly threads: Pool,
    private readonly config: Config,
    private readonly target: { connection: Connection },
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener("abort", this.drain);
  }

  async run(task: Task, isHeld: LeaseCheck): Promise<Result> {
    const { address, bookmarks, timeoutSeconds } = this.target.connection;
    const request = { task, bookmarks, timeoutSeconds, epoch: this.epoch };
    const first = await this.send<Reply<Result> | typeof NEEDS_INIT>(request, isHeld);
    const init = { address, config: this.config };
    const reply = first === NEEDS_INIT ? await this.send<Reply<Result>>({ ...request, init }, isHeld) : first;
    this.latestBookmarks.set(reply.lane, reply.bookmarks);
    return reply.result;
  }

  synchronize(): void {
    const { connection } = this.target;
    connection.bookmarks = [...new Set([connection.bookmarks, ...this.latestBookmarks.values()].flat())];
    this.latestBookmarks.clear();
  }

  reconnect(): void {
    this.epoch++;
    this.latestBookmarks.clear();
  }

  async close(): Promise<void> {
    this.signal.removeEventListener("abort", this.drain);
    clearTimeout(this.drainTimer);
    await this.threads.close();
  }

  private async send<Answer>(request: Omit<Request<Config, Task>, "leasePort">, isHeld: LeaseCheck): Promise<Answer> {
    this.signal.throwIfAborted();
    const { port1: own, port2: leasePort } = new MessageChannel();
    own.on("message", async () => own.postMessage(await isHeld()));
    try {
      return await this.threads.call("write", { ...request, leasePort }, [leasePort]);
    } catch (error) {
      this.signal.throwIfAborted();
      if (error instanceof ThreadLost) throw new ServerError("lost", `A worker thread crashed (${error.message})`);
      // Between threads, a `ServerError` keeps only its fields.
      const { kind, message, code } = error as Partial<ServerError> & Error;
      throw kind ? new ServerError(kind, message, code) : error;
    } finally {
      own.close();
    }
  }

  private readonly drain = (): void => {
    this.drainTimer = setTimeout(() => this.threads.close(), DRAIN_MS);
  };
}

type Start<Config, Task, Result> = (
  config: Config,
  connection: Connection,
) => (task: Task, isHeld: LeaseCheck) => Promise<Result>;
type Lane<Config, Task, Result> = (request: Request<Config, Task>) => Promise<Reply<Result>>;

/** The worker's side of a `BoltExecutor`. Tasks that run at once have a lane each, with its own connection. */
export function serve<Config, Task, Result>(
  start: Start<Config, Task, Result>,
): (request: Request<Config, Task>) => Promise<Reply<Result>> | typeof NEEDS_INIT {
  let lanes: Lane<Config, Task, Result>[] | undefined;
  return (request) => {
    const { init } = request;
    lanes ??= init && range(LANES_PER_THREAD).map((lane) => openLane(`${threadId}.${lane}`, init, start));
    if (!lanes) return NEEDS_INIT;
    const lane = at(lanes.splice(-1), 0);
    return lane(request).finally(() => lanes?.push(lane));
  };
}

function openLane<Config, Task, Result>(
  lane: string,
  { address, config }: WorkerInit<Config>,
  start: Start<Config, Task, Result>,
): Lane<Config, Task, Result> {
  const connection = new Connection(address);
  const perform = start(config, connection);
  let lastEpoch = 0;
  return async ({ task, bookmarks, timeoutSeconds, epoch, leasePort }) => {
    const isHeld = async (): Promise<boolean> => {
      leasePort.postMessage(null);
      return (await once(leasePort, "message"))[0];
    };
    if (epoch !== lastEpoch) await connection.close();
    lastEpoch = epoch;
    Object.assign(connection, { bookmarks, timeoutSeconds });
    return { result: await perform(task, isHeld), lane, bookmarks: connection.bookmarks };
  };
}
