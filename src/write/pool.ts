import type { Settings } from "../run/options.js";
import type { Folded } from "../staging/folded.js";
import type { IdsFile } from "../staging/idsfile.js";
import type { Ownership } from "../staging/owned.js";
import type { Chunk } from "../staging/shards.js";
import { keyLabels } from "../targets/schema.js";
import type { Session } from "../targets/session.js";
import type { Executor } from "../targets/store.js";
import type { Capabilities, Tags, Target } from "../targets/target.js";
import { sum } from "../util/lists.js";
import type { Progress } from "../util/progress.js";
import { chunksAtOnce, inOrder, runSchedule, type Schedule } from "../util/schedule.js";
import { indexName, keyNames } from "./diff/lookup.js";
import { NodeIds } from "./ids.js";
import { buildKeyIndex } from "./keyindex.js";
import { hasKeyless, matchKeyless } from "./keyless.js";
import type { AnyTask, ChunkResult, Lookup, RowTask, ScanTask, Task, WriterConfig } from "./task.js";

export type StartWriters = (config: WriterConfig) => Executor<Task, ChunkResult>;

const MEMORY_POLL_MS = 1000;
/** Past this many, one pass over all nodes is quicker than one for each label. */
const MOST_SCANNED_LABELS = 20;

export function countRows(chunks: Chunk[]): number {
  return sum(chunks.map(({ rows }) => rows));
}

/** Gives tasks to the writers, under a lease. It hands out descriptors, and never sees a row. */
export class WriterPool {
  readonly target: Target;
  readonly progress: Progress;
  readonly ids: NodeIds;
  capabilities: Capabilities;
  private readonly executor: Executor<Task, ChunkResult>;
  private tags?: Required<Tags>;
  private polledAt = -Infinity;

  constructor(
    readonly session: Session,
    readonly folded: Folded,
    readonly settings: Settings,
    start: StartWriters,
    private readonly idsFile?: IdsFile,
  ) {
    const { vertexSets, edgeSets, nodeGroups, edgeGroups, vertexCount, phantomCount } = folded;
    ({ target: this.target, progress: this.progress } = session.context);
    this.capabilities = this.target.capabilities;
    this.ids = NodeIds.forOrdinals(vertexCount + phantomCount);
    const [shape, { chunkSize, largeChunkSize, maxWait }] = [
      { vertexSets, edgeSets, nodeGroups, edgeGroups },
      settings,
    ];
    this.executor = start({ shape, vertexCount, ids: this.ids.cells, chunkSize, largeChunkSize, maxWait });
  }

  /** As `Session.retry`. `attempt` gets the lease, and must find ids again if it learnt them under another. */
  retry<T>(attempt: (lease: string, isRetry: boolean) => Promise<T>, done?: () => number): Promise<T> {
    return this.session.retry(async (isRetry) => {
      if (isRetry) this.executor.reconnect();
      const tags = await this.session.lease.claim();
      if (this.tags && this.tags.lease !== tags.lease) this.ids.clear();
      this.tags = tags;
      await this.session.checkIdentity();
      return attempt(tags.lease, isRetry);
    }, done);
  }

  async perform(task: AnyTask): Promise<ChunkResult> {
    if (!this.tags) throw new Error("A task needs a lease.");
    const { lease, ...tags } = this.tags;
    this.settings.signal.throwIfAborted();
    const isHeld = (): Promise<boolean> => this.session.lease.isHeld(lease);
    const result = await this.executor.run({ ...task, tags, capabilities: this.capabilities }, isHeld);
    this.progress.retries += result.retries;
    if ("chunk" in task && result.timing) this.progress.noteChunk({ rows: task.chunk.rows, ...result.timing });
    return result;
  }

  /** Works through a schedule, reporting each chunk's rows as done. */
  async each(schedule: Schedule<Chunk>, work: (chunk: Chunk) => Promise<void>): Promise<void> {
    await runSchedule(schedule, chunksAtOnce(this.settings.workers), async (chunk) => {
      this.settings.signal.throwIfAborted();
      await work(chunk);
      if (this.session.context.clock.now() - this.polledAt > MEMORY_POLL_MS) await this.pollMemory();
      this.progress.advance(chunk.rows);
    }).finally(() => this.synchronize());
  }

  synchronize(): void {
    this.executor.synchronize();
  }

  /** Visits each range of ids that holds a node with one of these labels. No label stands for every node. */
  async eachRange(labels: (string | undefined)[], work: (firstId: number) => Promise<void>): Promise<void> {
    const ranges = new Set<number>();
    for (const label of labels.includes(undefined) || labels.length > MOST_SCANNED_LABELS ? [undefined] : labels)
      for (const firstId of await this.target.idRanges(this.settings.chunkSize, label)) ranges.add(firstId);
    await runSchedule(inOrder([...ranges].sort((a, b) => a - b)), chunksAtOnce(this.settings.workers), work);
  }

  /** It changes no schema. Keys that have no index are read in one scan, which misses nodes that are written later. */
  async lookup(withPhantoms: boolean, folder: string, chunks: Chunk[], owned?: Ownership): Promise<Lookup> {
    const { folded } = this;
    const stored = (await this.target.indexes()).filter(({ on, isSeekable }) => on === "label" && isSeekable);
    const indexed = new Set(stored.map(({ name, properties }) => indexName(name, properties)));
    const unindexed = keyLabels(folded)
      .map((label, group) => ({ label, names: keyNames(folded, group), rows: folded.nodeGroups[group]?.folded }))
      .filter(
        ({ label, names, rows }) => names.length > 0 && (withPhantoms || rows) && !indexed.has(indexName(label, names)),
      );
    const keys = [...new Map(unindexed.map(({ names }) => [JSON.stringify(names), names])).values()];
    const parts: number[][] = [];
    await this.eachRange([...new Set(unindexed.map(({ label }) => label))], async (firstId) => {
      parts.push((await this.perform({ action: "index", firstId, keys })).numbers);
    });
    const keyless = hasKeyless(folded) ? await this.matchKeyless(folder, chunks, owned) : undefined;
    return { indexed, scanned: buildKeyIndex(parts), keyless };
  }

  /** Before any relationship is written. */
  async saveIds(): Promise<void> {
    if (hasKeyless(this.folded)) await this.idsFile?.write(this.ids.cells);
  }

  async pollMemory(): Promise<void> {
    this.polledAt = this.session.context.clock.now();
    this.progress.noteMemory(await this.target.memory());
  }

  close(): Promise<void> {
    return this.executor.close();
  }

  private async matchKeyless(folder: string, chunks: Chunk[], owned?: Ownership): Promise<NodeIds["cells"]> {
    const [rows, stored]: [Float64Array[], Float64Array[]] = [[], []];
    const hashes = async (task: RowTask | ScanTask): Promise<Float64Array> =>
      Float64Array.from((await this.perform(task)).numbers);
    await runSchedule(inOrder(chunks), chunksAtOnce(this.settings.workers), async (chunk) => {
      rows.push(await hashes({ action: "hash", kind: "nodes", policy: "exact", folder, chunk }));
    });
    await this.eachRange([undefined], async (firstId) => {
      stored.push(await hashes({ action: "hash", firstId, owned }));
    });
    const saved = new NodeIds((await this.idsFile?.read()) ?? new Float64Array());
    // The saved ones may be of another fold.
    return matchKeyless(rows, stored, [this.ids, saved], this.ids.cells.length).cells;
  }
}
