/**
 * Applies a change set to a server that holds data. There is no record of its chunks, and none is repaired: after any
 * doubt, the comparison runs again and finds what is left. That also finds what a crashed server has brought back.
 */
import type { ChangeSet } from "../changes/changeset.js";
import type { Comparison } from "../changes/comparison.js";
import type { Kind } from "../staging/folded.js";
import type { Sharder, Shards } from "../staging/shards.js";
import { type CountAnswer, type Expectation, expectationsFor } from "../targets/counts.js";
import type { CountQuery } from "../targets/target.js";
import { at } from "../util/lists.js";
import { createRows, deleteRows, finish, holdsLess, indexKeys, updateRows } from "./apply.js";
import type { WriterPool } from "./pool.js";

/** A whole fold, compared with a server. */
export interface Compared {
  comparison: Comparison;
  lease: string;
  sharder: Sharder;
  /** They lack their edges. */
  shards: Shards;
  /** What the server counted first. */
  before: CountAnswer[];
}

export const TOTALS: CountQuery[] = [{ of: "nodes" }, { of: "relationships" }];

/**
 * The least that the server must hold afterwards. It goes by the counts from before the comparison, since later ones
 * would hide what another client has deleted meanwhile. A label or a type that may lose rows keeps those that matched.
 */
export function expectationsAfter({ comparison: { changes }, before }: Compared): Expectation[] {
  const counts = new Map(before.map(({ query, found }) => [JSON.stringify(query), found]));
  const matched = expectationsFor(changes.folded, changes.counts("matched"));
  return expectationsFor(changes.folded, changes.counts("created")).map(({ query, count }, index) => {
    const kind: Kind = query.of === "nodes" ? "nodes" : "edges";
    const stored = counts.get(JSON.stringify(query));
    const deleted = index < TOTALS.length ? changes.rows("deleted", [kind]) : 0;
    return { query, count: count + (stored === undefined ? at(matched, index).count : stored - deleted) };
  });
}

async function write(pool: WriterPool, compared: Compared): Promise<CountAnswer[]> {
  const { comparison, lease, sharder, shards } = compared;
  const [{ changes }, { folder }] = [comparison, sharder];
  await deleteRows(pool, lease, changes);
  // A key that cannot be made unique should stop the load early. Into a new label, nodes are written faster without it.
  if (changes.rows("matched") > 0) await indexKeys(pool);
  await updateRows(pool, lease, changes, "nodes");
  await createRows(pool, lease, { kind: "nodes", folder, chunks: shards.nodes, changes });
  await pool.saveIds();
  await updateRows(pool, lease, changes, "edges");
  const { edges: chunks } = await packMissing(pool, sharder, shards, changes);
  await createRows(pool, lease, { kind: "edges", folder, chunks });
  return finish(pool, lease, expectationsAfter(compared));
}

export function packMissing(pool: WriterPool, sharder: Sharder, shards: Shards, { edges }: ChangeSet): Promise<Shards> {
  return pool.progress.during("shard", () =>
    sharder.shardEdges(pool.capabilities, shards, pool.settings.signal, edges.missing),
  );
}

/** `again` compares anew. Returns what the server counted in the end. */
export function applyChanges(
  pool: WriterPool,
  first: Compared,
  again: () => Promise<Compared>,
): Promise<CountAnswer[]> {
  const unused = [first];
  let hasDoubted = false;
  const attempt = async (): Promise<CountAnswer[]> => {
    const answers = await write(pool, unused.pop() ?? (await again()));
    if (hasDoubted || !holdsLess(pool, answers)) return answers;
    hasDoubted = true;
    return attempt();
  };
  return pool.retry(attempt, () => pool.writes);
}
