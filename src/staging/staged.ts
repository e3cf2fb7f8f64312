import type { Layout } from "../plan/plan.js";
import type { Evidence } from "./evidence.js";

/** A row's `pos` is its record's number times this, plus its place among that record's rows. */
export const ROWS_PER_RECORD = 2 ** 28;

/** Records that a set's steps read and got no row from. */
export interface Losses {
  skipped: number;
  rejected: number;
}

/** What one step gave. */
export interface StepCount {
  /** Of its source. */
  firstRecord: number;
  rows: number;
  /** It gives a record at most one row, and its query gives them in order. */
  isFlat: boolean;
  /** Its rows are from the first records of its source, with no gap. */
  isDense: boolean;
}

/** For an edge's source and target, the vertex's columns that `s0`… or `t0`… have in place of its key. */
export type Matching = Partial<Record<"s" | "t", number[]>>;

/** Each query has `pos`, which orders its rows, and `p0`, `p1`… for the set's columns. */
export interface StagedSet extends Losses {
  /** An edge's rows also have its endpoints' keys, `s0`… and `t0`…. */
  rows: string[];
  /** For each of `rows`. RDF has none. */
  counts?: StepCount[];
  /** As `rows`, for those that name one to delete. */
  deletions?: string[];
  /** Those of `rows` and `deletions` that name an end by a secondary identity. */
  matches?: Map<string, Matching>;
  /** For a sync: the rejected records' keys, as `rows` has them, whether each `is_named` by those, and whether its step `has_values`. */
  rejects?: string[];
}

export interface StagedVertexSet extends StagedSet {
  /** The keys that edges use without creating the vertex. */
  references: string[];
  /** No two rows share a key. */
  isFolded?: boolean;
}

/** A block of a delimited file, and where the scan stood at its end. */
export interface ScannedBlock {
  bytes: number;
  records: number;
  /** The line of the next record, and how much of that record's text lies before the next block. */
  line: number;
  tailBytes: number;
  /** Titles and headers that were still to come. */
  toSkip: number;
  /** In JSON, the next record is inside a top-level array. */
  isInArray?: boolean;
}

/** Records are numbered through all files, in the plan's order. */
export interface FileSpan {
  source: number;
  file: number;
  firstRecord: number;
  records: number;
  /** Where records are lines: its triples, or its nodes and edges. */
  triples?: number;
  /** For a delimited file of several blocks. With them, finding a record takes only its own block. */
  blocks?: ScannedBlock[];
}

export interface RecordCounts {
  read: number;
  blank: number;
  rejected: number;
}

/** What the stage leaves in DuckDB for the fold. */
export interface Staged {
  layout: Layout;
  vertices: StagedVertexSet[];
  edges: StagedSet[];
  /** A query for `record` and `problem`, the latter as "reason: detail". */
  problems: string;
  spans: FileSpan[];
  records: RecordCounts;
  /** RDF and dumps have none: they have no columns, and each value states its type. */
  evidence?: Evidence;
}

export interface RecordPlace {
  file: string;
  line: number;
  text: string;
}

/** Finds records in the input again. Numbers must not decrease from one call to the next. */
export interface Locator {
  find(record: number): Promise<RecordPlace>;
}

/** The `reason` column of rejects.csv. */
export const REASONS = {
  badValue: "bad_value",
  badRecord: "bad_record",
  noIdentity: "missing_identity",
  duplicate: "duplicate",
  noEndpoint: "unknown_endpoint",
} as const;
