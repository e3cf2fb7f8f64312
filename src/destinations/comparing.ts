/** What a server and the embedded file do alike, to compare a whole fold. */
import type { BaselineFile } from "../changes/baseline.js";
import type { ChangeSet } from "../changes/changeset.js";
import type { Comparison } from "../changes/comparison.js";
import type { Rules } from "../changes/rules.js";
import { IS_NEW } from "../plan/plan.js";
import type { CommandContext } from "../run/context.js";
import { keepsData, type Mode } from "../run/mode.js";
import type { Accepted } from "../staging/accepted.js";
import { type Folded, hasKeyless } from "../staging/folded.js";
import { NodeIds } from "../staging/nodeids.js";
import type { Packing, Sharder, Shards } from "../staging/shards.js";
import type { Storage } from "../targets/target.js";
import { refuse } from "../util/errors.js";
import { countRows } from "../write/pool.js";
import type { ChangeCounts, Offer } from "./destination.js";

export interface ComparingContext extends CommandContext {
  baselineFile?: BaselineFile;
}

export function refuseKeyless(folded: Folded, mode: Mode): void {
  if (keepsData(mode) && mode !== "sync" && hasKeyless(folded))
    refuse(
      "Some of the input's nodes have no key, so they cannot be matched with stored ones. Load with --replace or --sync.",
    );
}

/** `isAfterLoad`: the database should be as a load in this mode has left it. */
export async function rulesFor(
  { baselineFile }: ComparingContext,
  { folded, scope }: Pick<Offer, "folded" | "scope">,
  { mode, storage, isAfterLoad }: { mode: Mode; storage: Storage; isAfterLoad: boolean },
): Promise<Rules> {
  if (!keepsData(mode)) return { policy: "exact", storage, isAfterLoad };
  const rules: Rules = { policy: mode === "sync" ? mode : folded.onDuplicate, storage, scope, isAfterLoad };
  if (isAfterLoad) return rules;
  if (mode === "append") return { ...rules, appends: true, baseline: { counts: new Float64Array() } };
  const hasEvents = folded.edgeSets.some(({ properties }) => properties.some(({ name }) => name === IS_NEW.name));
  const counts = hasEvents ? await baselineFile?.readBaseline() : undefined;
  return { ...rules, baseline: counts && { counts, keyHashes: NodeIds.of(folded).cells } };
}

/** Which edges are rejects depends on the nodes that are stored, so the input is accepted between the two. */
export async function compareFold(
  { progress }: CommandContext,
  comparison: Comparison,
  [sharder, packing]: [Sharder, Packing],
  accept: Offer["accept"],
): Promise<{ shards: Shards; accepted: Accepted }> {
  const { rules, ids } = comparison.changes;
  const phase = rules.isAfterLoad ? "verify" : "survey";
  const shards = await progress.during("shard", () => sharder.shardNodes(packing, true));
  const nodes = [...shards.nodes, ...shards.phantoms];
  await progress.during(phase, () => comparison.compareNodes(nodes), countRows(nodes));
  const accepted = await accept(ids);
  const edges = await progress.during("shard", () => sharder.listEdges());
  await progress.during(phase, () => comparison.compareEdges(edges), countRows(edges));
  return { shards, accepted };
}

/** Before the first write. */
export async function saveBaseline({ baselineFile }: ComparingContext, changes: ChangeSet): Promise<void> {
  if (changes.rules.baseline?.keyHashes) await baselineFile?.saveBaseline(changes.baseline());
}

export function countsOf(changes: ChangeSet): ChangeCounts {
  const mayDelete = changes.rules.policy === "exact" || changes.rules.scope || changes.marks;
  return {
    created: changes.counts("created"),
    changed: changes.counts("changed"),
    deleted: mayDelete ? changes.counts("deleted") : undefined,
  };
}
