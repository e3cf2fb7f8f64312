import type { ChangeSet } from "../changes/changeset.js";
import type { OnFindings, StoredGraph } from "../changes/comparison.js";
import { type LocalTask, performAlone } from "../changes/tasks.js";
import { staleEdgesIn, updatesIn } from "../changes/updates.js";
import { graphToSend, Work } from "../changes/work.js";
import { numbered } from "../duckdb/sql.js";
import { type Batch, bytesOfVector } from "../duckdb/vectors.js";
import { type RunContext, withDuck } from "../run/context.js";
import { KINDS, type Kind } from "../staging/folded.js";
import type { Difference } from "../targets/ladybug/apply.js";
import type { Scan } from "../targets/ladybug/scan.js";
import { sum } from "../util/lists.js";
import type { Pool } from "../util/pool.js";
import { mapAhead, mapAtOnce } from "../util/schedule.js";

const TASK_BYTES = 1 << 20;

/** An embedded database's rows, from a scan of all its tables. */
export class EmbeddedGraph implements StoredGraph {
  readonly threads: number;
  private readonly unread = new Set<Kind>(KINDS);

  constructor(
    private readonly context: RunContext,
    private readonly pool: Pool,
    private readonly changes: ChangeSet,
    private readonly scan: Scan,
  ) {
    this.threads = pool.size;
  }

  async run(tasks: LocalTask[], onFindings: OnFindings): Promise<void> {
    await mapAtOnce(tasks, 2 * this.threads, async (task) => onFindings(await this.perform(task)));
  }

  async read(kind: Kind, tasks: LocalTask[]): Promise<void> {
    const { changes, context } = this;
    await this.run(tasks, (findings) => changes.add(kind, findings));
    context.progress.advance(sum(tasks.map((task) => (task.action === "spill" ? task.chunk.rows : 0))));
    if (!this.unread.delete(kind)) return;
    const [job, tables] = [
      changes.jobFor(kind),
      this.scan.tables.filter(({ ends }) => (ends ? "edges" : "nodes") === kind),
    ];
    await withDuck(context, async (duck) => {
      await duck.run("SET TimeZone = 'UTC'");
      async function* all(): AsyncGenerator<LocalTask> {
        for (const { name, columns, from } of tables) {
          const ids = (kind === "edges" ? ["source", "target", "id"] : ["id"]).map((id) => `${id}::BIGINT`);
          let [batches, bytes]: [Batch[], number] = [[], 0];
          for await (const batch of duck.batches(`SELECT ${[...ids, ...numbered("p", columns.length)]} FROM ${from}`)) {
            batches.push(batch);
            bytes += sum(batch.vectors.map(bytesOfVector));
            if (bytes < TASK_BYTES) continue;
            yield { action: "table", job, name, columns, batches };
            [batches, bytes] = [[], 0];
          }
          yield { action: "table", job, name, columns, batches };
        }
      }
      for await (const findings of mapAhead(all(), 2 * this.threads, (task) => this.perform(task)))
        changes.add(kind, findings);
    });
  }

  /** The scan has them all. */
  async readAttached(): Promise<void> {}

  difference(): Difference {
    const { changes, scan } = this;
    const { folded, ids, file } = changes;
    function* deleted(): Generator<number> {
      for (const span of changes.edges.stale) for (const { id } of staleEdgesIn(file.path, span)) yield Number(id);
      for (const part of changes.staleNodes.inParts(TASK_BYTES)) yield* part;
    }
    function* updates(): Difference["updates"] {
      for (const kind of KINDS)
        for (const span of changes[kind].changed)
          yield* updatesIn(new Work({ ...folded, shape: folded, ids }, changes.jobFor(kind)), span);
    }
    return { scan, ids, deleted: deleted(), updates: updates() };
  }

  private perform(task: LocalTask): ReturnType<typeof performAlone> {
    const { folded, ids, storedRows } = this.changes;
    const graph = graphToSend(folded, ids);
    return this.pool.run("compare", performAlone, { graph, task }, { bytes: folded.bytes + 32 * storedRows });
  }
}
