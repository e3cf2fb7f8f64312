import { performance } from "node:perf_hooks";
import { chunkSizeFor, type EdgeRow, type ShardFiles } from "../staging/shards.js";
import { DIFFERENCES_SHOWN } from "../targets/counts.js";
import { isServerError, ServerError } from "../targets/errors.js";
import { retryConflicts } from "../targets/retry.js";
import { keyLabels } from "../targets/schema.js";
import { type GraphStore, type GraphTransaction, type LeaseCheck, underLease } from "../targets/store.js";
import type { Clock } from "../util/clock.js";
import { at, range } from "../util/lists.js";
import { applyEdges, applyNodes } from "./apply.js";
import { pairOf } from "./diff/edges.js";
import { scanNodes } from "./diff/scan.js";
import { findMarked, handleStale } from "./diff/stale.js";
import { IdSet, NodeIds } from "./ids.js";
import { addResult, type Batch, type ChunkResult, emptyResult, type Task, type WriterConfig } from "./task.js";

type Work<T, Row> = (batch: Batch<T>, rows: Row[]) => Promise<void>;

/** How fast batches grow back after the server was short of memory or time. */
const REGROWTH = 1.1;

/** A worker thread's part: it reads a chunk and sends it, in as few transactions as the server can take. */
export class Writer {
  private readonly shared: Omit<Batch, "task" | "graph" | "result" | "note">;
  private mostRows = Infinity;

  constructor(
    config: WriterConfig,
    private readonly store: GraphStore,
    private readonly files: ShardFiles,
    private readonly clock: Clock,
  ) {
    this.shared = { ...config, ids: new NodeIds(config.ids), keyLabels: keyLabels(config.shape) };
  }

  async perform(task: Task, isHeld: LeaseCheck): Promise<ChunkResult> {
    const before = performance.eventLoopUtilization();
    const result = await this.work(task, isHeld);
    const { idle, active } = performance.eventLoopUtilization(before);
    return { ...result, timing: { ms: idle + active, waitMs: idle } };
  }

  private async work(task: Task, isHeld: LeaseCheck): Promise<ChunkResult> {
    const { files } = this;
    if ("firstId" in task) {
      const ids = range(this.shared.chunkSize).map((offset) => task.firstId + offset);
      return this.inBatches(task, isHeld, ids, scanNodes);
    }
    if (task.action === "mark") return this.inBatches(task, isHeld, task.items, findMarked);
    if ("items" in task) return this.inBatches(task, isHeld, task.items, handleStale);
    const { folder, chunk, action } = task;
    const only = task.only && new IdSet(task.only);
    const among = <R>(rows: R[], ordinalOf: (row: R) => number): R[] =>
      only ? rows.filter((row) => only.has(ordinalOf(row))) : rows;
    if (task.kind === "nodes")
      return this.inBatches(
        task,
        isHeld,
        among(files.readNodes(folder, chunk), ({ ordinal }) => ordinal),
        applyNodes,
      );
    const earlier = (action === "apply" && (await files.readEarlier(folder, chunk))) || {};
    const apply = (batch: Batch, rows: EdgeRow[]): Promise<void> => applyEdges(batch, rows, earlier);
    const unit = action === "create" ? undefined : pairOf;
    const result = await this.inBatches(
      task,
      isHeld,
      among(files.readEdges(folder, chunk, this.shared.shape), ({ source }) => source),
      apply,
      unit,
    );
    if (action === "diff" && Object.keys(earlier).length > 0) await files.writeEarlier(folder, chunk, earlier);
    return result;
  }

  /** Rows of the same `unit` stay in one transaction. */
  private async inBatches<T extends Task, Row>(
    task: T,
    isHeld: LeaseCheck,
    rows: Row[],
    work: Work<T, Row>,
    unit?: (row: Row) => string,
  ): Promise<ChunkResult> {
    const { rollsBack, mostRows = Infinity } = task.capabilities;
    const total = emptyResult();
    this.mostRows *= REGROWTH;
    for (let start = 0; start < rows.length; ) {
      const size = Math.floor(Math.min(this.mostRows, chunkSizeFor(task.capabilities, this.shared), mostRows));
      let end = Math.min(start + size, rows.length);
      while (unit && end < rows.length && unit(at(rows, end)) === unit(at(rows, end - 1))) end++;
      const send = (): Promise<ChunkResult> =>
        underLease(this.store, task, isHeld, (graph) => this.inBatch(task, graph, rows.slice(start, end), work)).catch(
          (error: unknown) => {
            // Without rollback, part of it may be written, so it cannot simply be sent again.
            throw isServerError(error, "conflict") && !rollsBack ? new ServerError("lost", error.message) : error;
          },
        );
      try {
        const result = await retryConflicts(send, this.shared.maxWait, () => total.retries++, this.clock);
        addResult(total, result).numbers = total.numbers.concat(result.numbers);
        total.matchedIds = total.matchedIds.concat(result.matchedIds);
        total.checkedIds = total.checkedIds.concat(result.checkedIds);
        total.stale = total.stale.concat(result.stale);
        total.differing = total.differing.concat(result.differing);
        start = end;
      } catch (error) {
        if (!isServerError(error, "size") || !rollsBack || size === 1) throw error;
        this.mostRows = Math.ceil(Math.min(size, end - start) / 2);
        total.retries++;
        // Other writers may hold the memory.
        await this.clock.pause(20);
      }
    }
    return total;
  }

  private async inBatch<T extends Task, Row>(
    task: T,
    graph: GraphTransaction,
    rows: Row[],
    work: Work<T, Row>,
  ): Promise<ChunkResult> {
    const result = emptyResult();
    // A description may have to ask the server, so they wait until the work is done.
    const descriptions: (() => Promise<unknown>)[] = [];
    const note: Batch["note"] = (kind, describe) => {
      const notes = result.notes[kind] ?? { count: 0, first: [] };
      result.notes[kind] = notes;
      if (++notes.count <= DIFFERENCES_SHOWN && (!("chunk" in task) || task.describes?.includes(kind)))
        descriptions.push(async () => notes.first.push(await describe()));
    };
    await work({ ...this.shared, task, graph, result, note }, rows);
    for (const describe of descriptions) await describe();
    return result;
  }
}
