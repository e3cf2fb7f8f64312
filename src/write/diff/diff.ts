import type { GroupCounts } from "../../staging/folded.js";
import { rowsIn } from "../../staging/rowcounts.js";
import type { Chunk, Sharder, Shards } from "../../staging/shards.js";
import {
  askCounts,
  DIFFERENCES_SHOWN,
  type Expectation,
  expectationsFor,
  mismatch,
  queriesOf,
  UNACCOUNTED,
} from "../../targets/counts.js";
import type { CountQuery } from "../../targets/target.js";
import { at, sortedPairs } from "../../util/lists.js";
import type { Phase } from "../../util/progress.js";
import { inOrder } from "../../util/schedule.js";
import { IdSet, NodeIds } from "../ids.js";
import { countRows, type WriterPool } from "../pool.js";
import { Removal, type RemovalPlan } from "../removal.js";
import { addResult, type ChunkResult, emptyResult, type Kind, type NoteKind, type RowTask } from "../task.js";
import type { Baseline } from "./baseline.js";

export type DiffOptions = Pick<RowTask, "policy" | "appends" | "describes"> & {
  phase: Phase;
  removal?: RemovalPlan;
  /** The counts that a stopped merge saved. */
  baseline?: Baseline["counts"];
};

/** What is known under one lease. */
interface Comparison {
  lease: string;
  /** The database's counts, by query. */
  counts: Map<string, number>;
  results: Map<number, ChunkResult>;
  matched: Record<Kind, IdSet>;
  differing: Record<Kind, IdSet>;
  checked: Record<Kind, IdSet>;
  removal?: Removal;
  /** Why a stored row that the load leaves as it is stands in the way of an index. */
  unfit?: string;
  isWhole?: boolean;
}

/** How the database differs from the fold. It writes nothing. A merge applies it, and `verify` wants it empty. */
export class Diff {
  private shards?: Shards;
  private comparison?: Comparison;
  private readonly baseline?: Baseline;

  constructor(
    private readonly pool: WriterPool,
    private readonly sharder: Sharder,
    private readonly options: DiffOptions,
  ) {
    const counts = options.baseline;
    this.baseline = counts && { counts, keyHashes: NodeIds.forOrdinals(pool.ids.cells.length).cells };
  }

  /** Returns the ordinals that the database has. Which edges are kept depends on the phantoms among them. */
  async compareNodes(): Promise<number[]> {
    const { pool, sharder, options } = this;
    const shards = await pool.progress.during("shard", () =>
      sharder.shardNodes(pool.capabilities, options.policy !== "exact"),
    );
    this.shards = shards;
    await this.compare(shards);
    return pool.ids.knownOrdinals();
  }

  /**
   * Returns the shards, each marked if it overlaps what is stored, and the lease under which that was found. `then` runs
   * under that lease, and again after a fault.
   */
  async compareEdges(
    stored: number[],
    then?: (removal?: Removal) => Promise<void>,
  ): Promise<{ shards: Shards; lease: string }> {
    const { pool, sharder, shards: nodes } = this;
    if (!nodes) throw new Error("Nodes must be compared first.");
    const shards = await pool.progress.during("shard", () =>
      sharder.shardEdges(pool.capabilities, nodes, stored, pool.settings.signal),
    );
    this.shards = shards;
    const { lease, results } = await this.compare(shards, then);
    for (const chunk of [...shards.nodes, ...shards.edges]) chunk.overlaps = results.get(chunk.id)?.matched.size !== 0;
    return { shards, lease };
  }

  /** In the order of the shards. */
  total(kinds: (Kind | "phantoms")[] = ["nodes", "edges"]): ChunkResult {
    const chunks = kinds.flatMap((kind) => this.shards?.[kind] ?? []);
    return chunks.flatMap(({ id }) => this.comparison?.results.get(id) ?? []).reduce(addResult, emptyResult());
  }

  first(note: NoteKind): string | undefined {
    const first = this.total(["nodes", "phantoms", "edges"]).notes[note]?.first[0];
    return first ?? (note === "refusal" ? (this.comparison?.removal?.refusal ?? this.comparison?.unfit) : undefined);
  }

  hasNothingToWrite({ id }: Chunk): boolean {
    const result = this.comparison?.results.get(id);
    return result !== undefined && result.created.size + result.changed.size === 0;
  }

  /** What was stored, and what applying the difference will add. */
  expectations(): Expectation[] {
    const { folded } = this.pool;
    const matched = expectationsFor(folded, this.byGroup("matched"));
    const mayLose = (query: CountQuery): boolean =>
      this.options.policy === "sync" &&
      query.of === "nodes" &&
      query.label !== undefined &&
      !folded.vertexSets.some(({ label }) => label === query.label);
    return expectationsFor(folded, this.byGroup("created")).map(({ query, count }, index) => {
      // A count after the deletions would hide what another client has deleted since the comparison.
      const least = this.options.removal ? at(matched, index).count : 0;
      return { query, count: count + Math.max(least, mayLose(query) ? 0 : this.count(query)) };
    });
  }

  /** Throws a mismatch that names the first differences. Returns the rows that were found. */
  async expectNone(): Promise<GroupCounts> {
    const { count = 0, first = [] } = this.total().notes.difference ?? {};
    const { matched, removal } = this.comparison ?? {};
    const stale = (removal?.ids.nodes.size ?? 0) + (removal?.ids.edges.size ?? 0);
    if (removal && stale > 0) {
      const names = await this.pool.retry(async (lease) =>
        lease === this.comparison?.lease ? removal.examples() : [],
      );
      throw mismatch([...first, ...names.map((name) => `${name} ${UNACCOUNTED}`)], count + stale);
    }
    const stored = this.count({ of: "nodes" }) + this.count({ of: "relationships" });
    const surplus = matched && this.options.policy === "exact" ? stored - matched.nodes.size - matched.edges.size : 0;
    if (matched && surplus > 0) first.push(...(await this.nameSurplus(matched, DIFFERENCES_SHOWN - first.length)));
    if (count > 0 || surplus > 0) throw mismatch(first, count + Math.max(0, surplus));
    return this.byGroup("matched");
  }

  /** The rows that a limit on deletions is a share of: those of the input's labels and types, or for a merge all. */
  storedRows(): number {
    const { matched, removal } = this.comparison ?? {};
    if (!matched || !removal || !this.options.removal?.owned)
      return this.count({ of: "nodes" }) + this.count({ of: "relationships" });
    return matched.nodes.size + matched.edges.size + rowsIn(removal.counts());
  }

  /** For a sync, which rows are worth comparing again when they are written. */
  differing(): Comparison["differing"] | undefined {
    return this.options.policy === "sync" ? this.comparison?.differing : undefined;
  }

  /** The baseline to save before the first write, if the input needs one. */
  baselineCounts(): Baseline["counts"] | undefined {
    const parts = (this.shards?.edges ?? []).map(({ id }) => this.comparison?.results.get(id)?.numbers ?? []);
    return this.baseline && sortedPairs(parts);
  }

  /** After rows were deleted. */
  async recount(): Promise<void> {
    if (this.comparison) this.comparison.counts = await this.askCounts();
  }

  private count(query: CountQuery): number {
    return this.comparison?.counts.get(JSON.stringify(query)) ?? 0;
  }

  byGroup(how: "created" | "changed" | "matched"): GroupCounts {
    const { nodeGroups, edgeGroups } = this.pool.folded;
    const [nodes, edges] = [this.total(["nodes"])[how], this.total(["edges"])[how]];
    return {
      nodes: nodeGroups.map((_, group) => nodes.get(group) ?? 0),
      edges: edgeGroups.map((_, group) => edges.get(group) ?? 0),
    };
  }

  /** Compares the chunks that have not been compared under the present lease. */
  private compare(
    { nodes, phantoms, edges, lacksEdges }: Shards,
    then?: (removal?: Removal) => Promise<void>,
  ): Promise<Comparison> {
    const [{ pool }, { removal: plan, ...options }] = [this, this.options];
    const attempt = async (lease: string): Promise<Comparison> => {
      const comparison = this.comparison?.lease === lease ? this.comparison : await this.begin(lease);
      const rest = (chunks: Chunk[]): Chunk[] => chunks.filter(({ id }) => !comparison.results.has(id));
      const run = (
        chunks: Chunk[],
        task: Pick<RowTask, "kind" | "action" | "lookup" | "absent" | "gone">,
      ): Promise<void> =>
        pool.each(inOrder(rest(chunks)), async (chunk) => {
          const result = await pool.perform({
            ...options,
            ...task,
            owned: plan?.owned,
            baseline: this.baseline,
            folder: this.sharder.folder,
            chunk,
          });
          for (const id of result.matchedIds.splice(0)) comparison.matched[task.kind].add(id);
          for (const id of result.checkedIds.splice(0)) comparison.checked[task.kind].add(id);
          for (const ordinal of result.differing.splice(0)) comparison.differing[task.kind].add(ordinal);
          comparison.removal?.add(result.stale.splice(0));
          comparison.results.set(chunk.id, result);
        });
      const runAll = async (): Promise<void> => {
        const lookup =
          rest([...nodes, ...phantoms]).length > 0
            ? await pool.lookup(phantoms.length > 0, this.sharder.folder, nodes, plan?.owned)
            : undefined;
        const { removal, matched } = comparison;
        const gone = removal?.goneNodes().table;
        await run(nodes, { kind: "nodes", action: "diff", lookup, gone });
        await run(phantoms, { kind: "nodes", action: "locate", lookup, gone });
        if (lacksEdges) return;
        await removal?.findMarkedEdges();
        const absent = queriesOf(pool.folded).edges.flatMap((each, group) =>
          this.count(at(each, 1)) === 0 ? group : [],
        );
        await run(edges, { kind: "edges", action: "diff", absent: new Set(absent), gone: removal?.ids.edges.table });
        const stored = { nodes: this.count({ of: "nodes" }), edges: this.count({ of: "relationships" }) };
        if (comparison.isWhole) return;
        await removal?.findRest((["nodes", "edges"] as const).filter((kind) => stored[kind] > matched[kind].size));
        if (options.describes?.includes("refusal")) comparison.unfit = await this.findUnfit(comparison);
        comparison.isWhole = true;
      };
      await pool.progress.during(options.phase, runAll, countRows(rest([...nodes, ...phantoms, ...edges])));
      await then?.(comparison.removal);
      return comparison;
    };
    return pool.retry(attempt, () => this.comparison?.results.size ?? 0);
  }

  /** A vector index that the load makes also covers the stored rows that are neither changed nor deleted. */
  private async findUnfit({ checked, removal }: Comparison): Promise<string | undefined> {
    const { pool } = this;
    for (const index of pool.capabilities.simplifies?.vectors.filter(({ isStored }) => !isStored) ?? []) {
      const kind: Kind = index.on === "label" ? "nodes" : "edges";
      const suspects = (await pool.target.suspectVectors?.(index)) ?? [];
      const left = suspects.filter(({ id }) => !checked[kind].has(id) && !removal?.ids[kind].has(id));
      while (left.length > 0) {
        const items = left.splice(0, pool.settings.chunkSize).map((row) => ({ ...row, kind }));
        const { refusal } = (await pool.perform({ action: "check", items })).notes;
        if (refusal) return refusal.first[0];
      }
    }
    return undefined;
  }

  private async askCounts(): Promise<Comparison["counts"]> {
    const answers = await askCounts(this.pool.target, expectationsFor(this.pool.folded, { nodes: [], edges: [] }));
    return new Map(answers.map(({ query, found }) => [JSON.stringify(query), found]));
  }

  private async begin(lease: string): Promise<Comparison> {
    const matched = { nodes: new IdSet(), edges: new IdSet() };
    const removal = this.options.removal && new Removal(this.pool, this.options.removal, matched);
    this.comparison = {
      lease,
      counts: await this.askCounts(),
      results: new Map(),
      matched,
      differing: { nodes: new IdSet(), edges: new IdSet() },
      checked: { nodes: new IdSet(), edges: new IdSet() },
      removal,
    };
    return this.comparison;
  }

  private nameSurplus({ nodes, edges }: Comparison["matched"], most: number): Promise<string[]> {
    const { pool } = this;
    return pool.retry(async (lease) => {
      const names: string[] = [];
      // Under another lease the ids would name the wrong rows. The mismatch stands without names.
      if (lease !== this.comparison?.lease) return names;
      await pool.eachRange([undefined], async (firstId) => {
        if (names.length >= most) return;
        const matched = { nodes: nodes.table, edges: edges.table };
        names.push(...((await pool.perform({ action: "surplus", firstId, matched })).notes.difference?.first ?? []));
      });
      return names;
    });
  }
}
