/** A dump is a store, packed for any Neo4j to load. */
import type { RunContext } from "../run/context.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import { foldedCounts } from "../targets/counts.js";
import { writeArchive } from "../targets/neo4j/archive.js";
import { atPath, refuse } from "../util/errors.js";
import { sum } from "../util/lists.js";
import type { AcceptedFold } from "./destination.js";
import { reasonTooLarge } from "./importers.js";
import { checkStoreFit, refuseUnknownZones, verifyStore, writeOwnStore } from "./ownstore.js";

export async function checkDumpFit(run: RunContext, folded: Folded): Promise<void> {
  const reason = reasonTooLarge(folded);
  if (reason) refuse(`graphfold cannot write this dump: ${reason}. Give --format neo4j-admin.`);
  await checkStoreFit(run, folded);
  await refuseUnknownZones(run, folded);
}

/** Returns the rows that the store's own counts answer for. */
export async function buildDump(run: RunContext, graph: AcceptedFold, path: string): Promise<GroupCounts | undefined> {
  const [{ progress, settings }, folder] = [run, run.staging.path("scratch", "store")];
  const { nodes, edges } = foldedCounts({ ...graph.folded, ...graph.accepted });
  const write = (): Promise<void> =>
    writeOwnStore(run, graph.folded, { store: folder, logs: folder, isLasting: false });
  await progress.during("importer", write, sum(nodes) + sum(edges)).catch(atPath(folder));
  const verified = await verifyStore(graph, folder);
  await progress.during("shard", () => writeArchive({ ...settings, folder, path })).catch(atPath(path));
  return verified;
}
