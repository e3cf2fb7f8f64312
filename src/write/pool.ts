import { graphToSend } from "../changes/work.js";
import type { Settings } from "../run/options.js";
import { type Folded, hasKeyless } from "../staging/folded.js";
import { type IdsFile, NodeIds } from "../staging/nodeids.js";
import type { Chunk } from "../staging/shards.js";
import { lapsed } from "../targets/errors.js";
import type { Session } from "../targets/session.js";
import type { Executor } from "../targets/store.js";
import type { Capabilities, Tags, Target } from "../targets/target.js";
import { sum } from "../util/lists.js";
import type { Progress } from "../util/progress.js";
import { chunksAtOnce, inOrder, runSchedule, type Schedule } from "../util/schedule.js";
import type { AnyTask, Task, TaskResult, WriterConfig } from "./task.js";

export type StartWriters = (config: WriterConfig) => Executor<Task, TaskResult>;

const MEMORY_POLL_MS = 1000;

export function countRows(chunks: Chunk[]): number {
  return sum(chunks.map(({ rows }) => rows));
}

/** Gives tasks to the writers, under a lease. It hands out descriptors, and never sees a row. */
export class WriterPool {
  readonly target: Target;
  readonly progress: Progress;
  /** They hold only under the lease that found them. Under another, they are hints for the next comparison. */
  readonly ids: NodeIds;
  capabilities: Capabilities;
  /** How many tasks have written. While it grows, the load is getting on. */
  writes = 0;
  private readonly executor: Executor<Task, TaskResult>;
  private tags?: Tags;
  private polledAt = -Infinity;

  constructor(
    readonly session: Session,
    readonly folded: Folded,
    readonly settings: Settings,
    start: StartWriters,
    private readonly idsFile?: IdsFile,
  ) {
    const { chunkSize, largeChunkSize, maxWait } = settings;
    ({ target: this.target, progress: this.progress } = session.context);
    this.capabilities = this.target.capabilities;
    this.ids = NodeIds.of(folded);
    if (hasKeyless(folded)) idsFile?.readInto(this.ids);
    this.executor = start({ ...graphToSend(folded, this.ids), chunkSize, largeChunkSize, maxWait });
  }

  /** As `Session.retry`. `attempt` gets the lease, and must find ids again if it learnt them under another. */
  retry<T>(attempt: (lease: string, isRetry: boolean) => Promise<T>, done?: () => number): Promise<T> {
    return this.session.retry(async (isRetry) => {
      if (isRetry) this.executor.reconnect();
      const { lease, ...tags } = await this.session.lease.claim();
      this.tags = tags;
      await this.session.checkIdentity();
      return attempt(lease, isRetry);
    }, done);
  }

  /** Its transactions fail as "stale" unless this lease is held. */
  async perform(lease: string, task: AnyTask): Promise<TaskResult> {
    const { tags } = this;
    if (!tags) throw new Error("A task needs a lease.");
    this.settings.signal.throwIfAborted();
    const isHeld = (): Promise<boolean> => this.session.lease.isHeld(lease);
    const result = await this.executor.run({ ...task, tags, capabilities: this.capabilities }, isHeld);
    this.progress.retries += result.retries;
    if (["create", "update", "delete"].includes(task.action)) this.writes++;
    if (task.action === "create" && result.timing) this.progress.noteChunk({ rows: task.chunk.rows, ...result.timing });
    if (this.session.context.clock.now() - this.polledAt > MEMORY_POLL_MS) await this.pollMemory();
    return result;
  }

  each<Item>(schedule: Schedule<Item>, work: (item: Item) => Promise<void>, most?: number): Promise<void> {
    return runSchedule(schedule, most ?? chunksAtOnce(this.settings.workers), work).finally(() =>
      this.executor.synchronize(),
    );
  }

  /** For tasks that are safe to repeat. A dropped connection costs just those at work, as long as the lease holds. */
  async performAll<Own extends AnyTask>(
    lease: string,
    tasks: Own[],
    onResult: (task: Own, result: TaskResult) => void,
    most?: number,
  ): Promise<void> {
    const left = new Set(tasks);
    const perform = async (task: Own): Promise<void> => {
      onResult(task, await this.perform(lease, task));
      left.delete(task);
    };
    const attempt = async (isRetry: boolean): Promise<void> => {
      if (isRetry) this.executor.reconnect();
      if (!isRetry || (await this.session.lease.isHeld(lease))) await this.each(inOrder([...left]), perform, most);
    };
    await this.session.retry(attempt, () => -left.size);
    if (left.size > 0) throw lapsed();
  }

  /** Sets the server up for writing. */
  async begin(keepsData: boolean): Promise<void> {
    this.capabilities = await this.withSchema(() => this.target.begin({ keepsData }));
  }

  withSchema<T>(work: () => Promise<T>): Promise<T> {
    return this.session.lease.suspendForDdl(work);
  }

  /** Before any relationship is written. Nodes with no key may then no longer stand for each other. */
  async saveIds(): Promise<void> {
    if (hasKeyless(this.folded)) await this.idsFile?.write(this.ids);
  }

  async pollMemory(): Promise<void> {
    this.polledAt = this.session.context.clock.now();
    this.progress.noteMemory(await this.target.memory?.());
  }

  close(): Promise<void> {
    return this.executor.close();
  }
}
