/** All that is checked before a load changes a Memgraph. */
import { refuseZone } from "../../fold/search.js";
import { describeIndex, type Index } from "../schema.js";
import type { Fit } from "../target.js";
import { refuseBreaches, refuseEqualTimes } from "./constraints.js";
import { refuseDamagedValues, refuseDamagingDisk, refuseSkippedTimes } from "./damage.js";
import { definitionsOf } from "./definitions.js";
import { checkFlags, ON_DISK, storageMode } from "./info.js";
import type { MemgraphTarget } from "./memgraph.js";
import { refuseReplica, staysAnalytical } from "./modes.js";
import { refuseOtherDefinitions, refuseTextIndexes, refuseUnheldIndexes } from "./search.js";
import { learnStorage } from "./storage.js";
import { refuseUnfitVectors } from "./vectors.js";

export async function checkFit(target: MemgraphTarget, { folded, indexes, keepsData, withReader }: Fit): Promise<void> {
  const { context } = target;
  await refuseReplica(context);
  await checkFlags(context, folded);
  const schema = await target.schema();
  const stored = await definitionsOf(context, schema.indexes);
  refuseUnheldIndexes(indexes, target.version);
  refuseOtherDefinitions(indexes, stored);
  const isWritten = ({ on, name }: Index): boolean =>
    on === "label"
      ? folded.nodeGroups.some(({ labels }) => labels.includes(name))
      : folded.edgeGroups.some(({ type }) => type === name);
  const texts = [...indexes, ...stored.filter(isWritten)].filter(({ kind }) => kind === "fulltext");
  if (texts.length > 0 && (await staysAnalytical(context))) refuseTextIndexes(texts);
  for (const index of [...indexes, ...stored.filter(isWritten)].filter(({ kind }) => kind === "vector"))
    if (!index.memgraphStatement)
      context.progress.notice(`Memgraph keeps ${describeIndex(index)} as floats of 32 bits, for its vector index.`);
  // A stored node may have the property that must exist, so the comparison checks those constraints.
  const rules = schema.constraints.filter(({ rule }) => rule !== "unique" && !(keepsData && rule === "exists"));
  const zones = await learnStorage(target, { indexes, withReader }, schema);
  await withReader(async (reader) => {
    await refuseDamagedValues(reader, context);
    for (const [zone, own] of zones) if (!own) await refuseZone(reader, zone, "Memgraph");
    await refuseSkippedTimes(reader, context);
    await refuseEqualTimes(reader, indexes);
    await refuseBreaches(reader, rules);
    await refuseUnfitVectors(reader, target.capabilities.simplifies?.vectors ?? []);
  });
  if ((await storageMode(context)) === ON_DISK) await refuseDamagingDisk(context);
}
