import type { SourceColumn } from "../sources/databases/database.js";
import type { FoundFile } from "../sources/found.js";
import type { TextFormat } from "../values/text.js";
import type { ValueType } from "../values/types.js";
import type { Expr, Target, Test } from "./expr.js";

/** What a column has besides its type. */
interface ColumnTraits {
  name: string;
  /** A list that gathers the items of its duplicates. */
  union?: boolean;
  /** It is no property: it holds the row's labels, its relationship type, or the name that its key is stored under. */
  role?: "labels" | "type" | "keyName";
  /** It is not stored. Such a key is repeated in a column named by each row's own file, or its set is keyless. */
  hidden?: boolean;
  /** Where the rows of one vertex give it several values, it has the list of them. */
  gathers?: boolean;
  /** Duplicates that differ in it are different nodes, with one ID by accident. */
  isIdPart?: boolean;
  /** Edges may find their ends by it. */
  isSecondaryKey?: boolean;
  /** A key that is the number of the row's record. */
  isRowNumber?: boolean;
  /** How many items a vector has. */
  dimensions?: number;
  /** Its values do not pass through DuckDB. They have this place in each packed row. */
  slot?: number;
}

/** What some check looks for among the values. */
export type Peculiarity =
  "named zone" | "local time" | "nanoseconds" | "year before 0" | "wide integer" | "another type";

/** What packing saw of a column, so that most checks need not read it. It may count records that were left out later. */
export interface Holdings {
  /** The most bytes that a value takes in its row, or 0 if there is none. */
  longest: number;
  peculiarities: Peculiarity[];
}

export interface Property extends ColumnTraits, Target {
  /** Where that differs from the name that steps use. */
  storedAs?: string;
  /** It is a number if all its texts are written as one, and otherwise text. */
  narrows?: boolean;
}

export const DUPLICATE_POLICIES = ["merge", "overwrite", "ignore", "fail"] as const;
export type DuplicatePolicy = (typeof DUPLICATE_POLICIES)[number];

/** Rows that fold together when their keys are equal. Its columns are the key, then the other properties. */
export interface RowSet<P = Property> {
  key: P[];
  properties: P[];
}

export interface IndexRequest {
  properties: string[];
  unique: boolean;
  /** Without one, it finds values by equality and range. */
  kind?: "vector" | "fulltext" | "text" | "point";
  /** Queries ask for a vector or full-text index by this name. */
  title?: string;
  dimensions?: number;
  similarity?: "cosine" | "euclidean";
}

export interface Index extends IndexRequest {
  on: "label" | "type";
  name: string;
  /** For a copy's index of a kind that only Memgraph has: the statement that makes it. */
  memgraphStatement?: string;
}

/** The vertices that share one ID space. It is not a label: its rows may carry labels of their own. */
export interface VertexSet<P = Property> extends RowSet<P> {
  name: string;
  /** The label that every row has, if there is one. */
  label?: string;
  /** Set for typed headers, whose rules tell a repeated node from two that collide. */
  convention?: "neo4j-admin" | "gremlin";
  /** Its key only joins the input. In a database, its nodes are known by their labels and values. */
  isKeyless?: boolean;
  indexes: IndexRequest[];
}

/** An edge's identity is its endpoints, its type and the set's key. */
export interface EdgeSet<P = Property> extends RowSet<P> {
  /** Indexes into the plan's vertex sets. */
  source: number;
  target: number;
  /** The relation as the user names it, and as it is stored for rows that bring none. */
  relation: string;
  type: string;
  /** Every row is an edge of its own. */
  parallel: boolean;
  /** The last column of its key is an ID, which no two edges may share. */
  hasIds?: boolean;
  indexes: IndexRequest[];
}

export interface Step {
  set: number;
  /** It runs once for each element of this level. */
  level: number;
  /** By the names of the set's columns that this step fills. */
  values: Map<string, Expr>;
  /** Where this is not true, the record is not meant for the step. */
  when?: Test;
  /** Where this is not true, the row is skipped, whatever its values, and so are a vertex's edges. */
  where?: Test;
  /** Where this is true, the row only names one to delete. */
  deletes?: Test;
}

export interface VertexStep extends Step {
  /** Only names a vertex for the record's edges. */
  lookupOnly: boolean;
  /** It names the vertex by these properties, and not by its key. */
  match?: string[];
  /** Where this is false, the row is skipped, and so are its edges. */
  filter?: Test;
}

/** Its level is that of one of its ends. Ends at different levels pair up within the element that holds both. */
export interface EdgeStep extends Step {
  /** Indexes into the source's vertex steps. */
  from: number;
  to: number;
  dropsLoops?: boolean;
}

/** Elements nested in a record. Level 0 is the record itself, and level n is entry n - 1 of `Source.levels`. */
export interface Level {
  parent: number;
  /** A list of the elements, or a single one. Without a `key`, an object that has those under each of its keys. */
  value: Expr;
  key?: string;
  /** `value` is a list of texts, and not JSON. */
  isSplit?: boolean;
  /** A cell that cannot be split rejects its record only where this is true. */
  where?: Test;
}

/** A record for which `when` is true is rejected, or only counted in a notice. */
export interface Check {
  level: number;
  when: Test;
  value: Expr;
  /** What is wrong, to be followed by the value. */
  message: string;
  rejects: boolean;
  /** For the notice, what becomes of such a record. By default, that part of it is left out. */
  outcome?: string;
}

export interface ReadOptions extends Omit<TextFormat, "decimalSeparator"> {
  /** An ending, such as `csv`, to read the file by in place of its own. */
  format?: string;
  delimiter?: string;
  /** The plan has found that delimiter, which the user did not name. */
  isDelimiterFound?: boolean;
  /** For these two, the empty text is none. */
  quote?: string;
  comment?: string;
  escape?: string;
  hasHeader: boolean;
  columns?: string[];
  /** Records before the data, where the plan has found the header itself. */
  skip?: number;
  /** How many records the file itself says that it has. */
  statedRecords?: number;
  /** The columns are named $0, $1…, and a record that lacks a wanted one is a reject. */
  byPosition?: boolean;
  encoding: string;
  decimalSeparator?: "." | ",";
  dropsEmptyTexts?: boolean;
  /** The same for only these columns. */
  dropsEmptyTextsIn?: string[];
  dropsExtraFields?: boolean;
  where?: Test;
  /** Each line of JSON is a record, whatever it looks like. */
  isByLine?: boolean;
  /** The file has only the messages that a topic got since the last load. */
  isSequel?: boolean;
  /** The file has a topic's earlier messages, whose edges of these types were loaded under another mapping. */
  loadedTypes?: string[];
  /** By position, what a database says that its columns hold. */
  types?: (SourceColumn | undefined)[];
}

/** As a delimiter, any run of spaces and tabs. */
export const WHITESPACE = "whitespace";

export const PLAIN_TEXT: ReadOptions = { hasHeader: true, nullValues: [], encoding: "utf-8" };

export interface InputFile extends FoundFile {
  options: ReadOptions;
  /** It is only a part of what the user named, so it is not worth a notice if it is empty. */
  mayBeEmpty?: boolean;
  /** For a topic's copy: the file that has each line's partition and offset. */
  origins?: { topic: string; path: string };
}

/** Files whose records all go through the same steps. */
export interface Source {
  name: string;
  files: InputFile[];
  vertices: VertexStep[];
  edges: EdgeStep[];
  levels: Level[];
  checks: Check[];
  /** It is one table of a whole database, where an empty one is no sign of a failed export. */
  mayBeEmpty?: boolean;
}

/** All that a source computes from a record. */
export function nodesOf({
  vertices,
  edges,
  levels,
  checks,
}: Pick<Source, "vertices" | "edges" | "levels" | "checks">): (Expr | Test | undefined)[] {
  return [
    ...[...vertices, ...edges].flatMap(({ values, when, where, deletes }) => [
      ...values.values(),
      when,
      where,
      deletes,
    ]),
    ...vertices.map(({ filter }) => filter),
    ...levels.map(({ value }) => value),
    ...checks.flatMap(({ when, value }) => [when, value]),
  ];
}

/** RDF needs no steps, since its mapping to a graph is fixed. */
export interface RdfMapping {
  files: InputFile[];
  types: "labels" | "relationships";
  names: "prefixed" | "local" | "full";
  /** Literals with another language tag are left out. */
  languages?: string[];
  keepsTags: boolean;
}

/** What to load, however it was asked for. Later rows win, in the order source, file, record, step. */
export interface LoadPlan {
  /** Its types were guessed from this very input, and nobody has confirmed them. */
  isDrafted?: boolean;
  /** What the draft of a folder decided, which a load saves for the next. */
  decisions?: object[];
  /** The request in the user's own terms. Fingerprints use it, so they outlive changes to this type. */
  request: unknown;
  onDuplicate: DuplicatePolicy;
  /** In a database that holds data, parallel edges are added to equal stored ones. Otherwise those stand for them. */
  appends?: boolean;
  /** In place of a reject budget: what is left out, where anything else fails the load. */
  leniency?: { badRecords: boolean; unknownEndpoints: boolean; logsLines: boolean };
  /** As neo4j-admin has it: whether edges with an unknown end are left out, and how many rows may be in all. */
  tolerance?: { skipsDangling: boolean; most: number };
  vertexSets: VertexSet[];
  edgeSets: EdgeSet[];
  /** Those that belong to no one set. */
  indexes?: Index[];
  sources: Source[];
  rdf?: RdfMapping;
  /** Files that hold a graph as it is. */
  dump?: { files: InputFile[] };
  /** The steps of the resources that `--only` leaves out. */
  leftOut?: Pick<Source, "vertices" | "edges">[];
  /** What it lacks will be deleted, so the fold notes which rows the rejected records stand for. */
  syncs?: boolean;
  /** It has only what came after an earlier load. */
  isSequel?: boolean;
  /** Where its topics are read from, if they give keyless edges. The same messages at other offsets are other events. */
  startOffsets?: unknown;
  notices: string[];
}

export const DEFAULT_RELATION = "RELATED_TO";

export function columnsOf<P>(set: RowSet<P>): P[] {
  return [...set.key, ...set.properties];
}

/** A property whose type is declared or inferred. */
export interface Column extends ColumnTraits {
  type: ValueType;
  /** For one that has a slot. */
  holds?: Holdings;
}

/** A plan's sets, with every type known. */
export interface Layout {
  vertexSets: VertexSet<Column>[];
  edgeSets: EdgeSet<Column>[];
  indexes?: Index[];
}

/** Files that need no steps, and whose records are lines. */
export function graphFilesOf({ rdf, dump }: Pick<LoadPlan, "rdf" | "dump">): InputFile[] | undefined {
  return (rdf ?? dump)?.files;
}

export function filesOf(plan: LoadPlan): InputFile[] {
  return graphFilesOf(plan) ?? plan.sources.flatMap(({ files }) => files);
}

/** Columns with a role. No property can have their names. */
export const LABELS: Property & Column = { name: "\0labels", type: "STRING[]", role: "labels", union: true };
/** The key of a vertex that has none. */
export const ROW_NUMBER: Property = { name: "\0key", type: "INT", hidden: true, isRowNumber: true };
/** True for a keyless edge that comes on top of equal stored ones, and false for an edge that must be stored already. */
export const IS_NEW: Property = { name: "\0new", type: "BOOL", hidden: true };
export const KEY_NAME: Property = { name: "\0keyName", type: "STRING", role: "keyName" };
export const TYPE: Property & Column = { name: "\0type", type: "STRING", role: "type" };

/** The plan, with these notices before its own. */
export function saying(plan: LoadPlan, ...notices: string[]): LoadPlan {
  return { ...plan, notices: [...notices, ...plan.notices] };
}

export const storedName = ({ name, storedAs }: Property): string => storedAs ?? name;
