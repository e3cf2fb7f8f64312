import type { DuplicatePolicy } from "../plan/plan.js";
import type { GroupCounts, Mark, Shape } from "../staging/folded.js";
import type { Ownership } from "../staging/owned.js";
import type { Chunk, ChunkSizes } from "../staging/shards.js";
import { DIFFERENCES_SHOWN } from "../targets/counts.js";
import type { EdgePlace, GraphTransaction, TransactionOptions } from "../targets/store.js";
import type { Baseline } from "./diff/baseline.js";
import type { IdSet, NodeIds } from "./ids.js";
import type { KeyIndex } from "./keyindex.js";

export type Kind = keyof GroupCounts;

/**
 * What happens where a row meets a stored one. repair: what is missing is written, and nothing is overwritten.
 * exact: any difference counts. sync: the same, within what the input owns.
 */
export type Policy = DuplicatePolicy | "repair" | "exact" | "sync";

/**
 * difference: a row that is not stored as the policy wants. match: a row whose identity is stored. refusal: a row that
 * cannot be merged. addition: a row with a property that is not the input's. The rest are examples for a dry run.
 */
export type NoteKind = "difference" | "match" | "refusal" | "addition" | "created" | "changed" | "deleted";

export const LONGEST_EXAMPLE = 300;

/** What every writer knows for the whole load. */
export interface WriterConfig extends ChunkSizes {
  shape: Shape;
  vertexCount: number;
  ids: NodeIds["cells"];
  maxWait: number;
}

/** How nodes are found by key. */
export interface Lookup {
  /** The server's indexes, by `indexName`. */
  indexed: Set<string>;
  scanned: KeyIndex;
  /** The stored node that each row without a key is taken to be. */
  keyless?: NodeIds["cells"];
}

export interface RowTask {
  /**
   * create: writes without looking. diff: only compares. apply: compares, and writes the difference. locate: finds ids.
   * hash: gives a hash and the ordinal of each node that has no key.
   */
  action: "create" | "diff" | "apply" | "locate" | "hash";
  kind: Kind;
  /** Of the shard files. */
  folder: string;
  chunk: Chunk;
  policy: Policy;
  /** Parallel edges come on top of equal ones that were stored before the load. */
  appends?: boolean;
  /** The same for only the edges that are marked as new. A diff gives their next baseline as its `numbers`. */
  baseline?: Baseline;
  lookup?: Lookup;
  owned?: Ownership;
  /** The ordinals of nodes, or the ids of edges, that will be deleted before this row is written. */
  gone?: IdSet["table"];
  /** The rows that may differ, by their ordinals or their sources'. The others are known to be stored. */
  only?: IdSet["table"];
  /** Edge groups of which the database is known to hold nothing. */
  absent?: Set<number>;
  /** The notes that are worth describing. The others are only counted. */
  describes?: NoteKind[];
}

/** Each reads the nodes of one range of ids. index: hashes their keys. hash: all they have. surplus: notes what no row has matched. sweep: finds the unmatched rows that the input owns. */
export type ScanTask = { firstId: number } & (
  | { action: "index"; keys: string[][] }
  | { action: "hash"; owned?: Ownership }
  | { action: "surplus"; matched: Record<Kind, IdSet["table"]> }
  | { action: "sweep"; matched: Record<Kind, IdSet["table"]>; owned: Ownership; kinds: Kind[] }
);

/** A stored row that is to be deleted. A node is its own source and target. Others' rows have no group. */
export interface StaleRow extends EdgePlace {
  kind: Kind;
  group?: number;
  /** Why the input is no safe ground for deleting it. */
  refusal?: string;
}

/**
 * mark: finds the edges that marks name. attach: finds the edges of stale nodes. describe: notes rows as deleted.
 * check: notes those that a vector index cannot take.
 */
export type MarkTask = { action: "mark"; items: Mark[] };
export type StaleTask = { action: "attach" | "check" | "describe" | "delete"; items: StaleRow[]; owned?: Ownership };
export type AnyTask = RowTask | ScanTask | MarkTask | StaleTask;

export type Task = AnyTask & TransactionOptions;

export type CountsByGroup = Map<number, number>;

/** Where a task only compares, what it would have done. */
export interface ChunkResult {
  created: CountsByGroup;
  changed: CountsByGroup;
  matched: CountsByGroup;
  notes: Partial<Record<NoteKind, { count: number; first: string[] }>>;
  /** From a scan or a hash, hashes and ids in turn. */
  numbers: number[];
  /** From an exact diff or a sync, the ids of the stored rows that were matched. */
  matchedIds: (number | bigint)[];
  stale: StaleRow[];
  /** From a diff, the stored rows that change and were checked against the vector indexes that the load will make. */
  checkedIds: (number | bigint)[];
  /** From a sync's diff, what `only` takes. */
  differing: number[];
  retries: number;
  timing?: { ms: number; waitMs: number };
}

/** One transaction of a task. */
export interface Batch<T = RowTask> extends Omit<WriterConfig, "ids"> {
  task: T & TransactionOptions;
  ids: NodeIds;
  graph: GraphTransaction;
  keyLabels: (string | undefined)[];
  result: ChunkResult;
  note(kind: NoteKind, describe: () => string | Promise<string>): void;
}

export function emptyResult(): ChunkResult {
  return {
    created: new Map(),
    changed: new Map(),
    matched: new Map(),
    notes: {},
    numbers: [],
    matchedIds: [],
    stale: [],
    checkedIds: [],
    differing: [],
    retries: 0,
  };
}

export function addCount(counts: CountsByGroup, group: number, rows = 1): void {
  counts.set(group, (counts.get(group) ?? 0) + rows);
}

/** All but the lists, which are too many to keep. */
export function addResult(total: ChunkResult, part: ChunkResult): ChunkResult {
  for (const how of ["created", "changed", "matched"] as const)
    for (const [group, rows] of part[how]) addCount(total[how], group, rows);
  for (const [kind, { count, first }] of Object.entries(part.notes)) {
    const before = total.notes[kind as NoteKind] ?? { count: 0, first: [] };
    const described = [...before.first, ...first].slice(0, DIFFERENCES_SHOWN);
    total.notes[kind as NoteKind] = { count: before.count + count, first: described };
  }
  total.retries += part.retries;
  return total;
}
