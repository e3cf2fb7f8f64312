import type { Folded, Shape } from "../staging/folded.js";
import type { WithReader } from "../staging/foldreader.js";
import type { ServerMemory } from "../util/progress.js";
import type { ServerError } from "./errors.js";
import type { Index } from "./schema.js";
import type { Simplifications } from "./simplified.js";
import type { EdgePlace } from "./store.js";

/** Something to count. What is left out matches anything. */
export type CountQuery =
  { of: "nodes"; label?: string } | { of: "relationships"; type?: string; source?: string; target?: string };

/** How chunks must be sent to a server as it is now. Plain data, for the worker threads. */
export interface Capabilities {
  /** A failed transaction leaves nothing behind. */
  rollsBack: boolean;
  /** Now or in an earlier run, a failed statement may have left a row without its properties. */
  tearsRows: boolean;
  /** Writers that share a node wait for each other, or fail. */
  conflicts: boolean;
  /** It cannot take a time before 1970 without a zone as a parameter. */
  dropsEarlyTimes: boolean;
  /** It copies a parameter each time that a statement reads it. */
  copiesParameters?: boolean;
  /** One statement can take labels and types from its rows. */
  namesFromData: boolean;
  /** The items of a stored list may differ in type. */
  mixesLists: boolean;
  /** Set by `learnStorage`, for a server that gives some values back in another form. */
  simplifies?: Simplifications;
  /** Set by `learnStorage`: the properties that a constraint wants every node with a label to have. */
  required?: { label: string; property: string; dropStatement: string }[];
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
  withReader: WithReader;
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
  id: string;
  tags: Tags;
  /** It has been told to end. It stays listed for as long as its client neither speaks nor hangs up. */
  isTerminated: boolean;
}

/** A transaction that writes nothing and stays open. */
export interface HeldTransaction {
  /** Throws unless it has been open all the time. */
  check(): Promise<void>;
  /** Swaps it for a new one, with no moment between them. */
  renew(): Promise<void>;
  /** For statements that an open transaction would keep waiting. Other loads go on seeing it. */
  suspendForDdl<T>(work: () => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/**
 * A database server, as the coordinator sees it. Rows go through its `GraphStore`. Every method is safe to repeat after
 * a fault or a kill. Whatever `begin` changes on the server, `close` changes back.
 */
export interface Target {
  readonly name: string;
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
  terminate(ids: string[]): Promise<void>;
  /** Waits for terminated transactions that can still write, where the server no longer lists them. */
  awaitTerminated?(suspendForDdl: HeldTransaction["suspendForDdl"]): Promise<void>;
  /** Adds to `capabilities` what a comparison with this fold must know. `checkFit` does that too. */
  learnStorage?(fit: Omit<Fit, "keepsData">): Promise<void>;
  /** The stored rows that this vector index may be unable to take. A node is its own source and target. */
  suspectVectors?(index: Index): Promise<EdgePlace[]>;
  /** Refuses a fold that this server would not hold exactly. */
  checkFit(fit: Fit): Promise<void>;
  /** Throws if the account may not write these rows or make these indexes. It changes nothing. */
  checkAccount(shape: Shape, indexes: Index[]): Promise<void>;
  begin(options: BeginOptions): Promise<Capabilities>;
  isEmpty(): Promise<boolean>;
  /** Deletes every node and relationship, and keeps the schema. */
  clear(): Promise<void>;
  /** It changes whenever the database is stopped and started. Nothing, where the server does not tell. */
  startedAt(): Promise<string | undefined>;
  /** Stands for all that is committed so far. */
  bookmarks(): Promise<string[]>;
  /** Whether an earlier copy of the data has been restored since then. */
  isBehind(bookmarks: string[]): Promise<boolean>;
  /** Deletes what a failed statement can leave: nodes with no property, no relationship and only these labels. */
  deleteBareNodes(labels: string[]): Promise<void>;
  indexes(): Promise<StoredIndex[]>;
  dropIndex(index: StoredIndex): Promise<void>;
  /** Afterwards, nodes are found quickly by these keys. */
  createIndexes(indexes: Index[]): Promise<void>;
  /** Afterwards, the data is durable, and these indexes and constraints exist or a notice has said why not. */
  finish(indexes: Index[]): Promise<void>;
  /** The first id of each range of `width` ids that holds a node with this label. Deletions can leave wide gaps. */
  idRanges(width: number, label?: string): Promise<number[]>;
  count(queries: CountQuery[]): Promise<number[]>;
  /** By property, some of the values that these rows have. A property that none of them has gets no entry. */
  sample?(rows: CountQuery, properties: string[]): Promise<Map<string, unknown[]>>;
  memory(): Promise<ServerMemory | undefined>;
  close(): Promise<void>;
}
