import type { Comparison } from "../changes/comparison.js";
import type { Scope } from "../changes/scope.js";
import type { LoadMode } from "../run/mode.js";
import type { Accepted } from "../staging/accepted.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import type { NodeIds } from "../staging/nodeids.js";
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
export interface ChangeCounts {
  created: GroupCounts;
  changed?: GroupCounts;
  deleted?: RowCounts;
  examples?: Record<"created" | "changed" | "deleted", string[]>;
}

/** The input, as a destination gets it. */
export interface Offer {
  folded: Folded;
  /** An earlier run made this very fold, so that run's ledger holds for it. */
  isKept: boolean;
  /** For a sync. */
  scope?: Scope;
  /** Settles the rejects. `ids` are of the nodes that the destination has, since an edge may end at a stored one. */
  accept(ids?: NodeIds): Promise<Accepted>;
}

/** What a load has to do. A destination adds what its own later steps need. */
export interface Changes extends AcceptedFold, LoadMode {
  /** Nothing, where every row is new. */
  comparison?: Comparison;
  /** Once they are applied. */
  written?: ChangeCounts;
}

/** Where a graph goes. `conduct` calls these in this order, and nothing may change there before `apply`. */
export interface Destination<Own extends Changes = Changes> {
  /** Refuses before the input is folded, if what is there rules the load out. */
  open(isKept: boolean): Promise<unknown>;
  /** Waits until no other load can write the same rows, refuses a fold that does not fit, and finds what differs. */
  changes(offer: Offer): Promise<Own>;
  /** It is left out for a load that had finished. */
  apply(changes: Own): Promise<Own>;
  /** Returns the rows that were answered for, or throws a mismatch. What was built aside then takes its place. */
  verify(changes: Own): Promise<GroupCounts | undefined>;
  /** Called however the load ends. An export has nothing to report. */
  close(): Promise<ServerReport | undefined>;
}
