import { ServerError } from "../../src/targets/errors.js";
import type { Index } from "../../src/targets/schema.js";
import type { StoredEdge, StoredNode } from "../../src/targets/store.js";
import type { OpenTransaction, Tags } from "../../src/targets/target.js";
import { formatProperties } from "../../src/targets/values.js";

/** All that a backup holds. Rows are replaced and never changed, so copies can share them. */
export interface Data {
  nodes: Map<number, StoredNode>;
  edges: Map<bigint, StoredEdge>;
  indexes: Index[];
  commits: number;
}

export interface Transaction extends Omit<OpenTransaction, "terminate"> {
  /** Nodes that it has created, whose ids are taken. */
  reserved: number[];
  /** Ids that were freed while it was open. They are not given out until it ends. */
  pinned: number[];
  writes: ((data: Data) => void)[];
}

/**
 * transactional: like Neo4j. analytical: like Memgraph, which fills an empty database with no rollback and no log, stops
 * listing a terminated transaction that can still write, and gives ids out again only after a crash. unlogged: the same,
 * and a crash also loses each commit since the last snapshot.
 */
export type Engine = "transactional" | "analytical" | "unlogged";

export function copyOf({ nodes, edges, indexes, commits }: Data): Data {
  return { nodes: new Map(nodes), edges: new Map(edges), indexes, commits };
}

export function checkUnique({ nodes, indexes }: Data): void {
  for (const { name, properties } of indexes.filter(({ unique, on }) => unique && on === "label")) {
    const keys = [...nodes.values()]
      .filter((node) => node.labels.includes(name) && properties.every((each) => node.properties.has(each)))
      .map((node) => formatProperties(node.properties, properties));
    if (new Set(keys).size < keys.length) throw new ServerError("fatal", `A key of ${name} is stored twice`);
  }
}

/** A graph server in memory. */
export class MemoryDatabase {
  data: Data = { nodes: new Map(), edges: new Map(), indexes: [], commits: 0 };
  starts = 1;
  readonly open = new Set<Transaction>();
  /** What a crash would bring back, while there is no rollback. */
  durable?: Data;
  /** What it would bring back at other times, where there is no log. */
  snapshot?: Data;
  /** The next statement that creates rows fails after this share of them. */
  failsAt?: number;
  private serial = 0;
  private nextNodeId = 0;

  constructor(readonly engine: Engine) {}

  begin(tags: Tags): Transaction {
    const transaction = { tags, isTerminated: false, reserved: [], pinned: [], writes: [] };
    this.open.add(transaction);
    return transaction;
  }

  check(transaction: Transaction, isUnstoppable = false): void {
    if (!this.open.has(transaction) || (transaction.isTerminated && !isUnstoppable))
      throw new ServerError("lost", "The transaction has ended");
  }

  write(transaction: Transaction, change: (data: Data) => void): void {
    if (this.durable) change(this.data);
    else transaction.writes.push(change);
  }

  commit(transaction: Transaction): void {
    this.open.delete(transaction);
    if (transaction.writes.length === 0) return;
    const data = copyOf(this.data);
    for (const change of transaction.writes) change(data);
    checkUnique(data);
    this.data = { ...data, commits: data.commits + 1 };
  }

  /** One statement of another client. */
  change<T>(work: (transaction: Transaction) => T): T {
    const transaction = this.begin({ graphfold: "" });
    const result = work(transaction);
    this.commit(transaction);
    return result;
  }

  createNode(transaction: Transaction, node: Omit<StoredNode, "id">): number {
    const taken = [...this.open].flatMap(({ reserved, pinned }) => [...reserved, ...pinned]);
    let id = this.engine === "transactional" ? 0 : this.nextNodeId++;
    while (this.data.nodes.has(id) || taken.includes(id)) id++;
    transaction.reserved.push(id);
    this.write(transaction, ({ nodes }) => nodes.set(id, { ...node, id }));
    return id;
  }

  createEdge(transaction: Transaction, edge: Omit<StoredEdge, "id">): void {
    const id = 2n ** 60n + BigInt(this.serial++);
    this.write(transaction, ({ nodes, edges }) => {
      if (!nodes.has(edge.source) || !nodes.has(edge.target)) throw new ServerError("stale", "A node has been deleted");
      edges.set(id, { ...edge, id });
    });
  }

  /** With its edges. */
  deleteNode(transaction: Transaction, id: number): void {
    this.write(transaction, ({ nodes, edges }) => {
      nodes.delete(id);
      for (const edge of edges.values()) if (edge.source === id || edge.target === id) edges.delete(edge.id);
      for (const { pinned } of this.open) pinned.push(id);
    });
  }

  afterCrash(): Data {
    return copyOf(this.durable ?? this.snapshot ?? this.data);
  }

  takeSnapshot(): void {
    this.durable &&= copyOf(this.data);
    if (this.engine === "unlogged") this.snapshot = copyOf(this.data);
  }

  /** Comes back with what was durable, or with a backup. */
  restart(backup: Data = this.afterCrash()): void {
    this.data = copyOf(backup);
    this.durable = undefined;
    this.takeSnapshot();
    this.nextNodeId = Math.max(-1, ...backup.nodes.keys()) + 1;
    this.open.clear();
    this.starts++;
  }
}
