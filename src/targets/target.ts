import type { Folded } from "../staging/folded.js";
import type { WithReader } from "../staging/foldreader.js";
import type { ServerMemory } from "../util/progress.js";
import type { ServerError } from "./errors.js";
import type { Index } from "./schema.js";
import type { Simplifications } from "./simplified.js";

/** Something to count. What is left out matches anything. */
export type CountQuery =
  { of: "nodes"; label?: string } | { of: "relationships"; type?: string; source?: string; target?: string };

/** How a database keeps values and labels, as far as a comparison must know. Plain data, for the worker threads. */
export interface Storage {
  /** Now or in an earlier run, a failed statement may have left a row without its properties. */
  tearsRows: boolean;
  /** The items of a stored list may differ in type. */
  mixesLists: boolean;
  /** A stored node cannot get another label. */
  fixesLabels?: boolean;
  /** Set by `learnStorage`, for a database that gives some values back in another form. */
  simplifies?: Simplifications;
  /** Set by `learnStorage`: the properties that a constraint wants every node with a label to have. */
  required?: { label: string; property: string; dropStatement: string }[];
}

/** How chunks must be sent to a server as it is now. */
export interface Capabilities extends Storage {
  /** A failed transaction leaves nothing behind. */
  rollsBack: boolean;
  /** Writers that share a node wait for each other, or fail. */
  conflicts: boolean;
  /** It cannot take a time before 1970 without a zone as a parameter. */
  dropsEarlyTimes: boolean;
  /** It copies a parameter or a variable each time that a statement reads it. */
  copiesParameters?: boolean;
  /** It finds an edge by its id alone, without a scan. */
  findsEdgesById?: boolean;
  /** One statement can take labels and types from its rows. */
  namesFromData: boolean;
  mostRows?: number;
  storageMode?: string;
}

export interface BeginOptions {
  /** What the database held before the load stays. */
  keepsData: boolean;
}

/** A load that is about to begin. */
export interface Fit extends BeginOptions {
  folded: Folded;
  /** Those that the database will have. */
  indexes: Index[];
  /** Those of them that the load makes, unless they are there. */
  made: Index[];
  withReader: WithReader;
}

export interface IdRange {
  first: number;
  size: number;
}

export interface StoredIndex extends Index {
  /** Nodes can be looked up through it. */
  isSeekable: boolean;
  /** Its name shows that graphfold made it. */
  isOwn: boolean;
  dropStatement: string;
}

/** What graphfold's transactions carry as metadata, so that every load can find them. */
export interface Tags {
  /** The staging directory's id. */
  graphfold: string;
  /** What the load may write: see `scopeOf`. A load of an earlier release has none, and may write anything. */
  scope?: string;
  /** Only on the transaction that holds a lease. */
  lease?: string;
}

export interface OpenTransaction {
  tags: Tags;
  /** It has been told to end. It stays listed for as long as its client neither speaks nor hangs up. */
  isTerminated: boolean;
  terminate(): Promise<unknown>;
}

/** A transaction that writes nothing and stays open. */
export interface HeldTransaction {
  /** Throws unless it has been open all the time. */
  check(): Promise<void>;
  /** Swaps it for a new one, with no moment between them. */
  renew(): Promise<void>;
  /** For statements that an open transaction would keep waiting. Other loads go on seeing it. */
  suspendForDdl<T>(work: () => Promise<T>): Promise<T>;
  /** Waits for terminated transactions that can still write, where the server no longer lists them. */
  awaitTerminated(): Promise<void>;
  close(): Promise<void>;
}

/**
 * A database server, as the coordinator sees it. Rows go through its `GraphStore`. Every method is safe to repeat after
 * a fault or a kill.
 */
export interface Target {
  readonly name: string;
  /** A sentence on how to fill this kind of server faster than over Bolt. */
  readonly fasterWay?: string;
  readonly version: string;
  readonly uri: string;
  /** Enough for reading. `begin` gives those for writing. */
  readonly capabilities: Capabilities;
  /** Two targets are the same database if they share an entry. */
  identity(): Promise<string[]>;
  /** Drops the connection that met this error. */
  reconnect(error: ServerError): Promise<void>;
  hold(tags: Tags): Promise<HeldTransaction>;
  /** Those of any graphfold on this database. */
  transactions(): Promise<OpenTransaction[]>;
  /** It changes whenever the database is stopped and started. Only some servers tell. */
  startedAt?(): Promise<string | undefined>;
  /** Bookmarks for all that is committed so far. Nothing, if an earlier copy of the data has been restored `since` those. */
  bookmarks?(since?: string[]): Promise<string[] | undefined>;
  /** Adds to `capabilities` what a comparison with this fold must know. `checkFit` does that too. */
  learnStorage?(fit: Pick<Fit, "indexes" | "withReader">): Promise<void>;
  /** Refuses a fold that this server would not hold exactly, or that the account could not finish. It changes nothing. */
  checkFit(fit: Fit): Promise<void>;
  begin(options: BeginOptions): Promise<Capabilities>;
  isEmpty(): Promise<boolean>;
  /** Deletes every node and relationship, and keeps the schema. */
  clear(): Promise<void>;
  /** Deletes what a failed statement can leave: nodes with no property, no relationship and only these labels. */
  deleteBareNodes?(labels: string[]): Promise<void>;
  indexes(): Promise<StoredIndex[]>;
  changeIndexes(changes: { drop?: StoredIndex[]; create?: Index[] }): Promise<void>;
  /** Afterwards, the data is durable, and these indexes and constraints exist or a notice has said why not. */
  finish(indexes: Index[]): Promise<void>;
  /** Ranges of at most `width` ids that hold all nodes with one of these labels. Deletions can leave wide gaps. */
  idRanges(width: number, labels?: string[]): Promise<IdRange[]>;
  count(queries: CountQuery[]): Promise<number[]>;
  /** By property, some of the values that these rows have. A property that none of them has gets no entry. */
  sample?(rows: CountQuery, properties: string[]): Promise<Map<string, unknown[]>>;
  memory?(): Promise<ServerMemory | undefined>;
}

export async function isBehind(target: Pick<Target, "bookmarks">, bookmarks: string[] = []): Promise<boolean> {
  return target.bookmarks !== undefined && (await target.bookmarks(bookmarks)) === undefined;
}
