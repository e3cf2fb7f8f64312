import type { LoadMode } from "../run/mode.js";
import type { Accepted } from "../staging/accepted.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import type { RowCounts } from "../staging/rowcounts.js";
import type { ServerMemory } from "../util/progress.js";

export interface ServerReport {
  name: string;
  version: string;
  /** The embedded database's file, or the installation that was loaded offline. */
  path?: string;
  /** Who wrote the store of an offline load. */
  importer?: "graphfold" | "neo4j-admin";
  /** Memgraph's storage mode during the load. */
  storageMode?: string;
  memory?: ServerMemory;
}

/** The fold, and the part of it that this destination gets. */
export interface AcceptedFold {
  folded: Folded;
  accepted: Accepted;
}

/** What a load did, or would do. */
export interface Changes {
  created: GroupCounts;
  changed?: GroupCounts;
  deleted?: RowCounts;
  examples?: Record<"created" | "changed" | "deleted", string[]>;
}

/** Where a graph goes. A load calls these in this order, and nothing may change there before `prepare`. */
export interface Destination {
  /** Looks at what is there, and chooses how to load or refuses. `hasFold`: the staging directory has this input's. */
  inspect(hasFold: boolean): Promise<LoadMode>;
  /** Waits until no other load can write the same rows, and chooses again, since one may have run during the fold. */
  claim?(folded: Folded): Promise<LoadMode>;
  /** Refuses a fold that it would not hold exactly, or that the account could not finish. */
  checkFit(folded: Folded): Promise<void> | void;
  /** The ordinals that it has already, since an edge may end at a stored node. Or what an earlier run accepted. */
  findStored?(folded: Folded): Promise<number[] | Accepted>;
  prepare?(graph: AcceptedFold): Promise<void>;
  /** Returns the rows that it created, if it did no more. It is left out for a load that had finished. */
  write(graph: AcceptedFold): Promise<GroupCounts | Changes>;
  /** Returns the rows that the destination answered for, or throws a mismatch. An export has nothing to ask. */
  verify?(graph: AcceptedFold): Promise<GroupCounts>;
  /** Makes the verified result the one that counts. It is left out for a load that had finished. */
  commit?(graph: AcceptedFold): Promise<void>;
  /** Checks what only then can be asked, and returns the rows that were answered for in place of those of `verify`. */
  confirm?(graph: AcceptedFold): Promise<GroupCounts | undefined>;
  describe?(): ServerReport;
  /** Called however the load ends. */
  close?(): Promise<void>;
}

/** The steps of a dry run. */
export interface Preview extends Pick<Destination, "findStored" | "describe" | "close"> {
  preview(graph: AcceptedFold): Promise<Changes>;
}
