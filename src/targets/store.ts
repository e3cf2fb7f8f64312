import type { Column } from "../plan/plan.js";
import type { EdgeRow, NodeRow } from "../staging/shards.js";
import { lapsed } from "./errors.js";
import type { Capabilities, Tags } from "./target.js";
import type { Properties } from "./values.js";

/** Hears of a record of one value, in PackStream. The bytes are good only during the call. */
export type OnRecord = (bytes: Buffer, start: number) => void;

export interface StoredNode {
  id: number;
  labels: string[];
  properties: Properties;
}

export interface StoredEdge {
  /** Neo4j's block format uses all 64 bits, which a float cannot hold. */
  id: bigint;
  /** The ids of its nodes. */
  source: number;
  target: number;
  type: string;
  properties: Properties;
}

export interface Update<Stored> {
  stored: Stored;
  /** A null removes the property. */
  changes: Properties;
  /** For a node, to add and to remove. */
  labels: string[];
  lostLabels: string[];
}

export const unchanged = <Stored>(stored: Stored): Update<Stored> => ({
  stored,
  changes: new Map(),
  labels: [],
  lostLabels: [],
});

export type EdgePlace = Pick<StoredEdge, "id" | "source" | "target">;

export interface Reading {
  /**
   * Gets lists of rows, each of which is a list too. A node has its id, its labels and its properties. An edge has the
   * ids of its ends, its own id, its type and its properties.
   */
  onRows: OnRecord;
  /** How many rows a list may have. */
  atOnce: number;
  /** Only the nodes that have one of these, or the edges of such nodes. */
  labels?: string[];
  types?: string[];
}

export interface GraphReader {
  /** Those that exist. */
  readNodes(ids: ArrayLike<number>, reading: Reading): Promise<void>;
  /** Those with this label and the key of one of the rows, which is in their first columns. A hidden one is no part of it. */
  seekNodes(label: string, key: Column[], rows: NodeRow[], reading: Reading): Promise<void>;
  /** Those that leave these nodes, or that reach them. */
  readEdges(ids: ArrayLike<number>, way: "out" | "in", reading: Reading): Promise<void>;
  seekEdges(links: [source: number, target: number][], reading: Reading): Promise<void>;
}

/** Rows in and out of one transaction. The nodes of one call are of one set. Writes return how many rows they wrote. */
export interface GraphTransaction extends GraphReader {
  /** `onCreated` hears each row's id. */
  createNodes(rows: NodeRow[], onCreated: (row: NodeRow, id: number) => void): Promise<number>;
  /** An edge whose end is gone is left out. */
  createEdges(rows: EdgeRow[], idOf: (ordinal: number) => number | undefined): Promise<number>;
  updateNodes(updates: Update<StoredNode>[]): Promise<number>;
  updateEdges(updates: Update<StoredEdge>[]): Promise<number>;
  /** With any edges that they still have. */
  deleteNodes(ids: number[]): Promise<void>;
  deleteEdges(edges: EdgePlace[]): Promise<void>;
}

export interface TransactionOptions {
  capabilities: Capabilities;
  tags: Tags;
}

/** A database, as a writer sees it. It never repeats anything, and what goes wrong is a `ServerError`. */
export interface GraphStore {
  transaction<T>(options: TransactionOptions, work: (graph: GraphTransaction) => Promise<T>): Promise<T>;
}

/** Asks the server whether the lease that a task began under is still open. */
export type LeaseCheck = () => Promise<boolean>;

/**
 * A transaction that fails as "stale" if the lease has ended. An id can go to another node at any time after that, so
 * the check follows the work. Without rollback it must come first, and there only a restart frees ids.
 */
export function underLease<T>(
  store: GraphStore,
  options: TransactionOptions,
  isHeld: LeaseCheck,
  work: (graph: GraphTransaction) => Promise<T>,
): Promise<T> {
  const check = async (): Promise<void> => {
    if (!(await isHeld())) throw lapsed();
  };
  return store.transaction(options, (graph) =>
    options.capabilities.rollsBack ? work(graph).finally(check) : check().then(() => work(graph)),
  );
}

/** Runs tasks on `GraphStore`s: in worker threads, or in a simulation. */
export interface Executor<Task, Result> {
  run(task: Task, isHeld: LeaseCheck): Promise<Result>;
  /** From here on, every connection sees all that any has committed so far. */
  synchronize(): void;
  reconnect(): void;
  close(): Promise<void>;
}
