import { performance } from "node:perf_hooks";
import { performLocal } from "../changes/tasks.js";
import { type AnyUpdate, DigestSet, vacating } from "../changes/unique.js";
import { staleEdgesIn, updatesIn } from "../changes/updates.js";
import { type Graph, receivedGraph, Work } from "../changes/work.js";
import { RowBits } from "../staging/rowbits.js";
import type { EdgeRow, NodeRow, Row, ShardFiles } from "../staging/shards.js";
import { ServerError } from "../targets/errors.js";
import type { GraphStore, GraphTransaction, LeaseCheck, StoredEdge, StoredNode, Update } from "../targets/store.js";
import type { Clock } from "../util/clock.js";
import { groupBy } from "../util/lists.js";
import { figure } from "../util/wording.js";
import { PackReader } from "../values/packreader.js";
import { readStored } from "./reading.js";
import type { ChangeTask, CreateTask, Task, TaskResult, WriterConfig } from "./task.js";
import { type InBatches, Transactions } from "./transactions.js";

/** Two deletions lock the same edges wherever their nodes are neighbours. In transactions this small, that is rare. */
const EDGES_DELETED_AT_ONCE = 500;

const deleted = (): ServerError => new ServerError("stale", "Another client has deleted part of the graph");

export const lostEnd = (): ServerError =>
  new ServerError(
    "fatal",
    "Another client has deleted a stored node that the input has edges to. Add --restart, which rejects those edges",
  );

function shortWrite(written: number, rows: Row[]): ServerError {
  const figures = `${figure(written)} of the ${figure(rows.length)} rows`;
  return new ServerError("fatal", `The server wrote ${figures} that it was sent, with no error`);
}

/** A worker thread's part: it does one task at a time, on its own connection. */
export class Writer {
  private readonly graph: Graph;
  private readonly transactions: Transactions;

  constructor(
    config: WriterConfig,
    store: GraphStore,
    private readonly files: ShardFiles,
    clock: Clock,
  ) {
    this.graph = receivedGraph(config);
    this.transactions = new Transactions(config, store, clock);
  }

  async perform(task: Task, isHeld: LeaseCheck): Promise<TaskResult> {
    const [before, result] = [performance.eventLoopUtilization(), { retries: 0 } as TaskResult];
    const inBatches = this.transactions.for(task, isHeld, result);
    if (task.action === "create") result.created = await this.create(task, inBatches);
    else if (task.action === "update" || task.action === "delete") await this.change(task, inBatches);
    else if (task.action === "scan" || task.action === "seek" || task.action === "attach")
      Object.assign(
        result,
        await readStored(this.graph, task, this.files, (rows, work) => inBatches(rows, work, task.reading.most)),
      );
    else result.findings = await performLocal(new Work(this.graph, task.job), task as never, this.files);
    const { idle, active } = performance.eventLoopUtilization(before);
    return { ...result, timing: { ms: idle + active, waitMs: idle } };
  }

  private async create({ kind, folder, chunk, only }: CreateTask, inBatches: InBatches): Promise<Map<number, number>> {
    const { ids, shape } = this.graph;
    const all = kind === "nodes" ? this.files.readNodes(folder, chunk) : this.files.readEdges(folder, chunk, shape);
    const missing = only && new RowBits(only.missing);
    const rows: Row[] = only ? all.filter((_, place) => missing?.has(only.first + place)) : all;
    await inBatches(rows, async (graph, batch) => {
      const written = await (kind === "nodes"
        ? graph.createNodes(batch as NodeRow[], ({ ordinal }, id) => ids.set(ordinal, id))
        : graph.createEdges(batch as EdgeRow[], (ordinal) => ids.get(ordinal)));
      if (written === batch.length) return;
      throw kind === "nodes" ? shortWrite(written, batch) : await this.explain(graph, written, batch as EdgeRow[]);
    });
    return new Map([...groupBy(rows, ({ group }) => group)].map(([group, { length }]) => [group, length]));
  }

  /** Why fewer edges were written than sent. */
  private async explain(graph: GraphTransaction, written: number, rows: EdgeRow[]): Promise<ServerError> {
    const { ids, vertexCount } = this.graph;
    const ordinals = [...new Set(rows.flatMap(({ source, target }) => [source, target]))];
    if (ordinals.some((ordinal) => ordinal >= vertexCount && ids.get(ordinal) === undefined)) return lostEnd();
    let found = 0;
    const onRows = (bytes: Buffer, start: number): void => {
      found += new PackReader(bytes).sizeAt(start);
    };
    await graph.readNodes(
      ordinals.flatMap((ordinal) => ids.get(ordinal) ?? []),
      { onRows, atOnce: 1 },
    );
    return found < ordinals.length ? deleted() : shortWrite(written, rows);
  }

  /** All of it goes by id, so it is safe to repeat under the same lease. */
  private change(task: ChangeTask, inBatches: InBatches): Promise<void> {
    const { job, spans } = task;
    if (task.action === "delete") {
      if (task.ids) return inBatches([...task.ids], (graph, ids) => graph.deleteNodes(ids));
      const edges = spans.flatMap((span) => staleEdgesIn(job.file.path, span));
      return inBatches(
        edges,
        (graph, batch) => graph.deleteEdges(batch),
        task.yields ? EDGES_DELETED_AT_ONCE : Infinity,
      );
    }
    const [work, claimed] = [new Work(this.graph, job), task.claimed && new DigestSet(task.claimed)];
    const all = spans.flatMap((span) => updatesIn(work, span));
    const updates: AnyUpdate[] = claimed ? all.flatMap((update) => vacating(work, update, claimed)) : all;
    return inBatches(updates, async (graph, batch) => {
      const written = await (job.kind === "nodes"
        ? graph.updateNodes(batch as Update<StoredNode>[])
        : graph.updateEdges(batch as Update<StoredEdge>[]));
      if (written < batch.length) throw deleted();
    });
  }
}
