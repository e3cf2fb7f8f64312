/** What a draft knows of each table. */
import { nameProblem } from "../plan/names.js";
import type { InputFile } from "../plan/plan.js";
import { itemType, type ValueType } from "../values/types.js";

export interface ColumnProfile {
  name: string;
  /** Its text in the dataset's table. */
  sql: string;
  /** The one type that holds every value as it is written. */
  type?: ValueType;
  /** Every record has a single value that is not empty. */
  isComplete: boolean;
  isUnique: boolean;
  /** How many records have a value, how many of those differ, and the longest one's bytes. */
  filled: number;
  distinct: number;
  longest: number;
  listDelimiter?: string;
  /** Tonight or earlier, it has had a value that looks like no number or date. */
  hasWords?: boolean;
  /** Any one of its texts. */
  example?: string | null;
  /** It numbers the rows, from 0 or from 1. */
  isCounter?: boolean;
  /** In a file with types, it has only texts, and no objects or other values that become text. */
  hasOnlyTexts?: boolean;
  /** Its values that may stand for no value, such as `NA`. */
  markers: string[];
}

/** A column's distinct values, against the keys of a table. */
export interface Overlap {
  known: number;
  unknown: number;
  /** One of the unknown. */
  example: string | null;
  /** Those such as `NA` that are no key, and so stand for none. */
  blanks: string[];
}

export interface Reference extends Overlap {
  column: ColumnProfile;
  target: Dataset;
  /** The target's column that it matches, where that is not the key. */
  by?: ColumnProfile;
  /** The column stays a property, since the edge could not give its values back. */
  isStored?: boolean;
  reason: string;
}

/** What the evidence leaves open, and a load must not guess. */
export interface Choice {
  question: string;
  /** Each is a foreign key, or the two ends of the dataset's rows. */
  options: Reference[][];
}

export interface EdgeRows {
  arePairsUnique: boolean;
  /** Has each edge's type. */
  typeColumn?: ColumnProfile;
  /** Their type, where that is not the table's name. */
  verb?: string;
}

/** Files of one kind, read as one table, and what that is in the graph. */
export interface Dataset {
  name: string;
  table: string;
  files: InputFile[];
  records: number;
  badRecords: number;
  columns: ColumnProfile[];
  /** Without one, each row is a vertex of its own. */
  key: ColumnProfile[];
  references: Reference[];
  /** Those that may as well be chance. */
  doubts: Reference[];
  /** Its rows are edges, between its two references. */
  edges?: EdgeRows;
  choices: Choice[];
  /** It has no file. Its vertices are the keys that edges name. */
  isImplied?: boolean;
  /** Its key, and whether its rows are edges, are an earlier draft's decisions. */
  isKept?: boolean;
  /** What was assumed about its values. */
  remarks: string[];
  /** Its files have no types of their own. */
  isText: boolean;
}

export function undecided(): Pick<Dataset, "key" | "references" | "doubts" | "choices" | "remarks"> {
  return { key: [], references: [], doubts: [], choices: [], remarks: [] };
}

/** An empty table, which the datasets with no file share. */
export const NO_ROWS = "CREATE TABLE no_rows (value VARCHAR)";

export function withoutFile(
  name: string,
  columns: (Pick<ColumnProfile, "name" | "type"> & Partial<ColumnProfile>)[],
  isImplied?: boolean,
): Dataset {
  const noValues = { sql: "value", isComplete: true, isUnique: true, filled: 0, distinct: 0, longest: 0 };
  const nothing = { table: "no_rows", files: [], records: 0, badRecords: 0, isText: true, ...undecided() };
  return { name, columns: columns.map((column) => ({ markers: [], ...column, ...noValues })), isImplied, ...nothing };
}

/** Well within what an index holds. */
const LONGEST_KEY = 1000;

export const canBeKey = ({ name, type, longest }: ColumnProfile): boolean =>
  (type === "STRING" || type === "INT") && longest <= LONGEST_KEY && !nameProblem(name);

export const isList = ({ type }: ColumnProfile): boolean => type !== undefined && itemType(type) !== undefined;

/** It has no name of its own. */
export const isNumbered = ({ name }: ColumnProfile): boolean => /^column\d+$/.test(name);
