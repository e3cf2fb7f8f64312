/** The coordinator's steps in writing, which a first load and a merge share. */
import type { ChangeSet } from "../changes/changeset.js";
import type { Span } from "../changes/findings.js";
import type { Kind } from "../staging/folded.js";
import type { Chunk } from "../staging/shards.js";
import { askCounts, type CountAnswer, type Expectation } from "../targets/counts.js";
import { lapsed } from "../targets/errors.js";
import { allIndexes, identityIndexes } from "../targets/schema.js";
import { sum } from "../util/lists.js";
import { chunksAtOnce, inOrder } from "../util/schedule.js";
import { DisjointSchedule } from "./disjoint.js";
import { countRows, type WriterPool } from "./pool.js";
import type { ChangeTask, CreateTask } from "./task.js";

const MOST_TASK_BYTES = 1 << 22;
/** Fewer rows than this are not worth a task of their own. */
const LEAST_TASK_ROWS = 250;

const rowsIn = (spans: Span[]): number => sum(spans.map(({ rows }) => rows));

/** Spans for a task each, so that all writers get some. */
function shared({ settings }: WriterPool, spans: Span[]): Span[][] {
  const even = Math.max(LEAST_TASK_ROWS, rowsIn(spans) / chunksAtOnce(settings.workers));
  const parts: Span[][] = [];
  let [rows, bytes] = [Infinity, 0];
  for (const span of spans) {
    if (rows >= Math.min(even, settings.chunkSize) || bytes >= MOST_TASK_BYTES) {
      parts.push([]);
      [rows, bytes] = [0, 0];
    }
    parts.at(-1)?.push(span);
    [rows, bytes] = [rows + span.rows, bytes + span.bytes];
  }
  return parts;
}

/**
 * Edges go first, so that no hub makes one transaction huge. All writers delete at once, and leave whatever meets a
 * conflict, as a hub's edges may. One writer then does the rest, so none can be kept waiting for ever.
 */
export function deleteRows(pool: WriterPool, lease: string, changes: ChangeSet): Promise<void> {
  const job = changes.jobFor("edges");
  const deleteAll = async (): Promise<void> => {
    const edges = shared(pool, changes.edges.stale).map((spans) => ({ spans }));
    const nodes = changes.staleNodes.inParts(pool.settings.chunkSize).map((ids) => ({ spans: [], ids }));
    for (const parts of [edges, nodes]) {
      const tasks = parts.map((part) => ({ action: "delete", job, ...part, yields: parts.length > 1 }) as ChangeTask);
      const left: ChangeTask[] = [];
      await pool.performAll(lease, tasks, (task, { hasYielded }) => {
        if (hasYielded) left.push({ ...task, action: "delete", yields: false });
        pool.progress.advance(("ids" in task && task.ids?.length) || rowsIn(task.spans));
      });
      await pool.performAll(lease, left, () => {}, 1);
    }
  };
  const rows = changes.rows("deleted");
  return rows > 0 ? pool.progress.during("clear", deleteAll, rows) : Promise.resolve();
}

export async function updateRows(pool: WriterPool, lease: string, changes: ChangeSet, kind: Kind): Promise<void> {
  const [{ changed, unique }, job] = [changes[kind], changes.jobFor(kind)];
  const tasks = shared(pool, changed).map((spans) => ({ action: "update" as const, job, spans }));
  const vacating = unique.move ? tasks.map((task) => ({ ...task, claimed: unique.claimed.parts.table })) : [];
  const updateAll = async (): Promise<void> => {
    await pool.performAll(lease, vacating, () => {});
    await pool.performAll(lease, tasks, ({ spans }) => pool.progress.advance(rowsIn(spans)));
  };
  if (tasks.length > 0) await pool.progress.during(phaseOf(kind), updateAll, rowsIn(changed));
}

const phaseOf = (kind: Kind): "nodes" | "relationships" => (kind === "nodes" ? kind : "relationships");

export interface Creation {
  kind: Kind;
  folder: string;
  chunks: Chunk[];
  /** Of the chunks that it has compared, only the missing rows are created. */
  changes?: ChangeSet;
  /** For the progress, the rows of the chunks that are done. */
  done?: number;
  /** Wraps the sending of each chunk, which gives the rows created by group. A chunk that lacks none is not sent. */
  around?(chunk: Chunk, send?: () => Promise<Map<number, number>>): Promise<unknown>;
}

export function createRows(
  pool: WriterPool,
  lease: string,
  { kind, folder, chunks, changes, done = 0, around }: Creation,
): Promise<void> {
  const create = async (chunk: Chunk): Promise<void> => {
    const first = changes?.[kind].firstRows.get(chunk.id);
    const only = changes && first !== undefined ? { missing: changes[kind].missing.words, first } : undefined;
    const task: CreateTask = { action: "create", kind, folder, chunk, only };
    const send = async (): Promise<Map<number, number>> => (await pool.perform(lease, task)).created ?? new Map();
    const needed = !only || changes?.lacksRowsOf(kind, chunk) ? send : undefined;
    pool.settings.signal.throwIfAborted();
    await (around ? around(chunk, needed) : needed?.());
    pool.progress.advance(chunk.rows);
  };
  const schedule = kind === "edges" && pool.capabilities.conflicts ? new DisjointSchedule(chunks) : inOrder(chunks);
  return pool.progress.during(phaseOf(kind), () => pool.each(schedule, create), done + countRows(chunks), done);
}

/** Afterwards, nodes are found quickly by their keys. */
export async function indexKeys(pool: WriterPool): Promise<void> {
  const create = (): Promise<void> => pool.target.changeIndexes({ create: identityIndexes(pool.folded) });
  if (!pool.settings.noSchema) await pool.progress.during("indexes", () => pool.withSchema(create));
}

/** Makes the graph durable and indexed, and returns what the server then counts. It fails unless the lease has held. */
export async function finish(pool: WriterPool, lease: string, expected: Expectation[]): Promise<CountAnswer[]> {
  const { target, progress, settings, folded, session } = pool;
  await pool.pollMemory();
  await progress.during("indexes", () =>
    pool.withSchema(() => target.finish(settings.noSchema ? [] : allIndexes(folded))),
  );
  const answers = await progress.during("verify", () => askCounts(target, expected));
  if ((await session.lease.claim()).lease !== lease) throw lapsed();
  return answers;
}

/** Whether rows have gone missing since they were written or found. A notice says so. */
export function holdsLess({ progress }: WriterPool, answers: CountAnswer[]): boolean {
  const isLess = answers.some(({ found, count }) => found < count);
  if (isLess) progress.notice("The server holds less than was written, so every chunk is compared with it.");
  return isLess;
}
