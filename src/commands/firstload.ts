/**
 * A saved copy of a source never stands in for new input, with one exception: a first load that was stopped may
 * finish from its copy. A merge, a sync or a replacement is about tonight's input, so it reads its source again.
 */
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import type { StoppedLoad } from "../sources/store.js";
import type { StagingDirectory } from "../staging/directory.js";
import { Ledger, ledgerFile } from "../staging/ledger.js";
import type { LedgerHeader } from "../write/header.js";

/** What a server said before the source was read. */
export interface ServerState {
  identity: string[];
  isEmpty: boolean;
}

export async function findStoppedLoad(staging: StagingDirectory, server?: ServerState): Promise<StoppedLoad> {
  const ledger = await Ledger.read<LedgerHeader>(ledgerFile(staging.path("ledger")));
  // A load into a file keeps no ledger, and a load into a server has none until its fold is accepted.
  if (ledger?.finished !== false) return existsSync(staging.path("firstLoad")) ? "unwritten" : "none";
  if (ledger.header.keepsData) return "none";
  const isSameDatabase = server?.identity.some((entry) => ledger.header.identity.includes(entry));
  return isSameDatabase && !(server?.isEmpty && ledger.hasCommits) ? "partly written" : "unwritten";
}

/** The mark says that the copies in the staging directory are those of a first load that has not ended. */
export function markFirstLoad(staging: StagingDirectory, isUnderWay: boolean): Promise<void> {
  const path = staging.path("firstLoad");
  return isUnderWay ? writeFile(path, "") : rm(path, { force: true });
}
