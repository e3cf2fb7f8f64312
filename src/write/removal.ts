import type { Mark } from "../staging/folded.js";
import type { Ownership } from "../staging/owned.js";
import { type RowCounts, zeroCounts } from "../staging/rowcounts.js";
import { EXAMPLES } from "../targets/counts.js";
import { at, range } from "../util/lists.js";
import { chunksAtOnce, inOrder, runSchedule } from "../util/schedule.js";
import { IdSet } from "./ids.js";
import type { WriterPool } from "./pool.js";
import type { AnyTask, ChunkResult, Kind, StaleRow } from "./task.js";

/** Why stored rows may have to go. */
export interface RemovalPlan {
  marks: Mark[];
  /** For a sync. */
  owned?: Ownership;
}

function count(counts: RowCounts, rows: StaleRow[]): void {
  for (const { kind, group } of rows) {
    if (group === undefined) counts.others[kind]++;
    else counts[kind][group] = at(counts[kind], group) + 1;
  }
}

/** The stored rows that must go, by their ids, and so only for as long as one lease. */
export class Removal {
  readonly ids: Record<Kind, IdSet> = { nodes: new IdSet(), edges: new IdSet() };
  /** Why the first row that is in doubt may not be deleted. */
  refusal?: string;
  private readonly rows: Record<Kind, StaleRow[]> = { nodes: [], edges: [] };
  private readonly deleted: Record<Kind, number> = { nodes: 0, edges: 0 };

  constructor(
    private readonly pool: WriterPool,
    private readonly plan: RemovalPlan,
    private readonly matched: Record<Kind, IdSet>,
  ) {}

  add(stale: StaleRow[]): void {
    for (const row of stale) {
      this.refusal ??= row.refusal;
      if (!this.ids[row.kind].has(row.id)) this.rows[row.kind].push(row);
      this.ids[row.kind].add(row.id);
    }
  }

  /** The ordinals whose stored nodes go. An edge of the input does not keep a node that a sync's input lacks. */
  goneNodes(): IdSet {
    const [{ marks, owned }, { vertexCount, phantomsBySet }, gone] = [this.plan, this.pool.folded, new IdSet()];
    const ofNodes = marks.filter(({ target }) => target === null);
    const spared = new Set(ofNodes.flatMap(({ deletes, source }) => (deletes ? [] : source)));
    let ordinal = vertexCount;
    for (const [set, phantoms] of phantomsBySet.entries())
      for (const end = ordinal + phantoms; ordinal < end; ordinal++)
        if (owned?.nodes[set]?.deletesRows && !spared.has(ordinal)) gone.add(ordinal);
    for (const { deletes, source } of owned ? [] : ofNodes) if (deletes) gone.add(source);
    return gone;
  }

  /** Once the nodes have their ids. A sync has no use for deletions, which its fold simply lacks. */
  findMarkedEdges(): Promise<void> {
    const { marks, owned } = this.plan;
    return this.inParts(
      marks.filter(({ target, deletes }) => target !== null && !(owned && deletes)),
      (items) => ({ action: "mark", items }),
    );
  }

  /** Once every row is compared. `kinds` are those of which more may be stored than was matched. */
  async findRest(kinds: Kind[]): Promise<void> {
    const [{ pool }, { owned }] = [this, this.plan];
    const matched = { nodes: this.matched.nodes.table, edges: this.matched.edges.table };
    if (owned && kinds.length > 0) {
      // A dump owns the labels of its last load too, which may be in none of today's sets.
      const labels =
        owned.hasEverything || owned.pooled
          ? [undefined]
          : [...new Set(pool.folded.vertexSets.map(({ label }) => label))];
      await pool.eachRange(labels, async (firstId) =>
        this.take(await pool.perform({ action: "sweep", firstId, matched, owned, kinds })),
      );
    }
    await this.inParts(this.rows.nodes, (items) => ({ action: "attach", items, owned }));
  }

  counts(): RowCounts {
    const counts = zeroCounts(this.pool.folded);
    for (const rows of Object.values(this.rows)) count(counts, rows);
    return counts;
  }

  async examples(): Promise<string[]> {
    const examples: string[] = [];
    for (const rows of Object.values(this.rows).filter(({ length }) => length > 0))
      examples.push(
        ...((await this.pool.perform({ action: "describe", items: rows.slice(0, EXAMPLES) })).notes.deleted?.first ??
          []),
      );
    return examples;
  }

  /** Edges go first, so that no hub makes one transaction huge. One writer does it, since any two rows may share a node. */
  apply(done: RowCounts): Promise<void> {
    const { pool, rows, deleted } = this;
    const deleteAll = async (): Promise<void> => {
      for (const kind of ["edges", "nodes"] as const) {
        while (deleted[kind] < rows[kind].length) {
          const items = rows[kind].slice(deleted[kind], deleted[kind] + pool.settings.chunkSize);
          await pool.perform({ action: "delete", items });
          deleted[kind] += items.length;
          count(done, items);
          pool.progress.advance(items.length);
        }
      }
    };
    return pool.progress
      .during("clear", deleteAll, rows.nodes.length + rows.edges.length)
      .finally(() => pool.synchronize());
  }

  private take({ stale, matchedIds }: ChunkResult): void {
    this.add(stale);
    for (const id of matchedIds) this.matched.edges.add(id);
  }

  private inParts<T>(items: T[], taskFor: (part: T[]) => AnyTask): Promise<void> {
    const { chunkSize, workers } = this.pool.settings;
    return runSchedule(inOrder(range(Math.ceil(items.length / chunkSize))), chunksAtOnce(workers), async (part) =>
      this.take(await this.pool.perform(taskFor(items.slice(part * chunkSize, (part + 1) * chunkSize)))),
    );
  }
}
