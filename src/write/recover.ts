import type { Chunk, Shards } from "../staging/shards.js";
import { refuse } from "../util/errors.js";
import { at, sum } from "../util/lists.js";
import { inOrder } from "../util/schedule.js";
import type { LoadLedger } from "./header.js";
import { countRows, type WriterPool } from "./pool.js";
import type { Lookup } from "./task.js";

export interface Recovery {
  pool: WriterPool;
  ledger: LoadLedger;
  shards: Shards;
  folder: string;
  lookup(): Promise<Lookup>;
  /** Nodes that the load did not write may mean that it was pointed at the wrong database. */
  refusesStrangers: boolean;
}

function refuseStrangers(): never {
  return refuse(
    "The database holds nodes that this unfinished load did not write. " +
      "Start again with --restart and either --replace or --merge.",
  );
}

/** Returns how many it found. */
async function locate(
  { pool, ledger, folder, lookup: prepare }: Recovery,
  chunks: Chunk[],
  phantoms: Chunk[],
): Promise<number> {
  if (chunks.length + phantoms.length === 0) return 0;
  const lookup = await prepare();
  let [found, hasLost] = [0, false];
  await pool.each(inOrder([...chunks, ...phantoms]), async (chunk) => {
    const { matched, created } = await pool.perform({
      action: "locate",
      kind: "nodes",
      policy: "repair",
      folder,
      chunk,
      lookup,
    });
    found += sum([...matched.values()]);
    hasLost ||= created.size > 0 && ledger.stateOf(chunk.id) === "committed";
  });
  // A node takes its edges with it, and they may be in any chunk.
  if (hasLost) await ledger.record({ event: "doubt", chunks: "sent" });
  return found;
}

/** The server outranks the ledger. This finds the id of every node that was sent, and doubts what does not add up. */
export function recoverNodes(recovery: Recovery): Promise<void> {
  const { pool, ledger, shards, refusesStrangers } = recovery;
  const { target, folded } = pool;
  const sent = shards.nodes.filter(({ id }) => ledger.stateOf(id) !== "unwritten");
  const countNodes = async (): Promise<number> => at(await target.count([{ of: "nodes" }]), 0);
  const recover = async (): Promise<void> => {
    if (ledger.header.keepsData) return void (await locate(recovery, sent, shards.phantoms));
    if (refusesStrangers && (await countNodes()) > countRows(sent)) refuseStrangers();
    const found = await locate(recovery, sent, []);
    let stored = await countNodes();
    // A statement that fails without rollback can leave one bare node.
    const mayBeBare = pool.capabilities.tearsRows
      ? sent.filter(({ id }) => ledger.stateOf(id) === "in doubt").length
      : 0;
    if (stored > found && stored - found <= mayBeBare) {
      await target.deleteBareNodes([...new Set(folded.nodeGroups.flatMap(({ labels }) => labels))]);
      stored = await countNodes();
    }
    if (stored <= found) return;
    if (refusesStrangers) refuseStrangers();
    await ledger.record({ event: "doubt", chunks: "all" });
  };
  return pool.progress.during("survey", recover, countRows(sent));
}
