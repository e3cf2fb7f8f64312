export type Scalar = "STRING" | "INT" | "FLOAT" | "BOOL" | "DATE" | "DATETIME";

export type FixedType = Scalar | `${Scalar}[]`;

/** What a column holds once it is staged. An ANY value brings its own type. A MAP holds many properties by name. */
export type ValueType = FixedType | "ANY" | "MAP";

export interface Property {
  name: string;
  /** Without one, the value keeps the type that its file gives it. */
  type?: ValueType;
  /** A narrower reading of the type, which the input must meet. */
  only?: "UINT" | "UUID";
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
}

/** An identity space. It is not a label: its rows may carry labels of their own. */
export interface VertexSet<P = Property> extends RowSet<P> {
  name: string;
  /** The label that every row has, if there is one. */
  label?: string;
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
  indexes: IndexRequest[];
}

/** How a value is taken from a record. A file without a required field is refused. */
export type Expr = { op: "field"; name: string; required: boolean };

interface Step {
  set: number;
  /** One for each column of the set, where this step fills it. */
  values: (Expr | undefined)[];
}

export interface VertexStep extends Step {
  /** Only names a vertex for the record's edges. */
  lookupOnly: boolean;
  /** The record's own labels, as a list. */
  labels?: Expr;
}

export interface EdgeStep extends Step {
  /** Indexes into the source's vertex steps. */
  from: number;
  to: number;
  /** The record's own relation type. */
  type?: Expr;
  dropsLoops: boolean;
}

export interface TextOptions {
  delimiter?: string;
  hasHeader: boolean;
  columns?: string[];
  nullValues: string[];
  encoding: string;
  listDelimiter: string;
  decimalSeparator?: "." | ",";
  dateFormat?: string;
}

export interface InputFile {
  path: string;
  /** As messages and rejects.csv show it. */
  name: string;
  options: TextOptions;
}

/** Files whose records all go through the same steps. */
export interface Source {
  name: string;
  files: InputFile[];
  vertices: VertexStep[];
  edges: EdgeStep[];
}

/** What to load, however it was asked for. Later rows win, in the order source, file, record, step. */
export interface LoadPlan {
  name: string;
  /** Where the request came from, which picks the default staging directory. */
  origin: string;
  /** The request in the user's own terms. Fingerprints use it, so they outlive changes to this type. */
  request: unknown;
  onDuplicate: DuplicatePolicy;
  /** In a database that holds data, parallel edges come on top of their stored twins. Otherwise those count. */
  addsTwins?: boolean;
  vertexSets: VertexSet[];
  edgeSets: EdgeSet[];
  sources: Source[];
  notices: string[];
}

export const DEFAULT_RELATION = "RELATED_TO";

export function columnsOf<P>(set: RowSet<P>): P[] {
  return [...set.key, ...set.properties];
}

export function itemType(type: ValueType): Scalar | undefined {
  return type.endsWith("[]") ? (type.slice(0, -2) as Scalar) : undefined;
}

/** A property whose type is settled. */
export interface Column {
  name: string;
  type: ValueType;
  /** A list that gathers the items of its duplicates. */
  union?: boolean;
}

/** A plan's sets, with every type settled. */
export interface Layout {
  vertexSets: VertexSet<Column>[];
  edgeSets: EdgeSet<Column>[];
}
