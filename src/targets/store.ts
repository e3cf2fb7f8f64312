import type { EdgeRow, NodeRow } from "../staging/shards.js";
import { ServerError } from "./errors.js";
import type { Capabilities, Tags } from "./target.js";
import type { Properties } from "./values.js";

/** Hears of one stored row, as its values in PackStream, end to end. The bytes are good only during the call. */
export type OnRecord = (bytes: Buffer, start: number, end: number) => void;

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
  /** For a node, to add. */
  labels: string[];
  lostLabels?: string[];
}

export type EdgePlace = Pick<StoredEdge, "id" | "source" | "target">;

/** What it takes to bring some rows into the database. */
export interface ChangeSet<Row, Stored> {
  missing: Row[];
  updates: Update<Stored>[];
}

/** Rows in and out of one transaction. The nodes of one call are of one set. Writes return how many rows they wrote. */
export interface GraphTransaction {
  /** `onCreated` hears each row's id. */
  createNodes(rows: NodeRow[], onCreated: (row: NodeRow, id: number) => void): Promise<number>;
  /** An edge whose end is gone is left out. */
  createEdges(rows: EdgeRow[], idOf: (ordinal: number) => number | undefined): Promise<number>;
  updateNodes(updates: Update<StoredNode>[]): Promise<number>;
  updateEdges(updates: Update<StoredEdge>[]): Promise<number>;
  /** For each row, the nodes with this label and the row's key. With `idsOnly`, they have no labels or properties. */
  seekNodes(label: string, rows: NodeRow[], idsOnly: boolean): Promise<StoredNode[][]>;
  /** Those that exist. */
  readNodes(ids: number[]): Promise<StoredNode[]>;
  /** The edges that leave each source: all, or those to the target in the same place. */
  readEdges(sources: number[], targets?: number[], type?: string): Promise<StoredEdge[]>;
  /**
   * By each row's place, the id of a stored row that is equal to it in all its columns, as the server finds. The rows are
   * of one group. Nothing, where the server could not tell exactly.
   */
  findEqualNodes?(
    label: string,
    rows: NodeRow[],
    lacking: string[],
  ): Promise<[place: number, id: number][]> | undefined;
  findEqualEdges?(
    rows: EdgeRow[],
    idOf: (ordinal: number) => number | undefined,
  ): Promise<[place: number, id: bigint][]> | undefined;
  /** The id of each edge that leaves these nodes, and its source. */
  listEdges(sources: number[]): Promise<[id: bigint, source: number][]>;
  /** The edges that leave or reach these nodes. One between two of them may come twice. */
  readAttached(ids: number[]): Promise<StoredEdge[]>;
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
    if (!(await isHeld())) throw new ServerError("stale", "The server has ended this load's lease");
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
