/** What a relational source must answer. */
import type { Scalar } from "../../values/types.js";

export interface ForeignKey {
  columns: string[];
  table: string;
  references: string[];
  /** It may match a key that is written differently, such as in another case, so only the database can follow it. */
  isLoose: boolean;
  /** The database makes sure that it matches no more than one row. */
  isUnique?: boolean;
  /** For each column, what goes between the referenced value and the own one, and what after. The default is `=`. */
  comparisons?: { operator: string; suffix: string }[];
  /** How a query refers to the rows that it may match, such as one partition. The default is all of `table`. */
  referencedSql?: string;
  /** The database does not enforce it in all partitions, or in the tables that inherit from this one. */
  isPartial?: boolean;
  /** SQL for whether it applies to the row `t`. The default is every row. */
  scope?: string;
}

export interface TableInfo {
  /** With its schema, unless that is the default one. */
  name: string;
  /** The schema that it is in, also where `name` lacks that. */
  schema?: string;
  /** How a query refers to it. */
  sql: string;
  columns: string[];
  /** The columns that `SELECT *` leaves out. */
  invisible?: string[];
  /** It has others than `columns`, which are not to be read. */
  isNarrowed?: boolean;
  /** The columns that cannot be NULL. */
  required: string[];
  /** Its primary key, or else a unique one of required columns, or else nothing. */
  key: string[];
  foreignKeys: ForeignKey[];
  /** Other tables inherit from this one, and the database does not hold their rows to the key. */
  keyMayRepeat?: boolean;
  /** A notice about the table, less its name. */
  caveat?: string;
  /** Why a mapping of the whole database has no label for it. */
  leftOut?: string;
}

/** A column of a spool. A list is a JSON array, and so is each value of a column that has several types, less the brackets. */
export interface SourceColumn {
  name: string;
  type: Scalar | `${Scalar}[]` | "JSON";
  caveat?: string;
}

export interface Database {
  quote(name: string): string;
  /** SQL for a text that is equal only for values which are written alike. */
  exactText(value: string): string;
  tables(): Promise<TableInfo[]>;
  /**
   * Runs `work` in one read-only snapshot, which is taken once the tables of these queries are locked. No snapshot
   * hides a TRUNCATE or a rename, so a table could otherwise read as empty. It throws if the read must be repeated.
   */
  inSnapshot<T>(queries: string[], work: () => Promise<T>): Promise<T>;
  rows(query: string): Promise<unknown[][]>;
  /** The query's rows as CSV with no header, each starting with the field `r`, so that none looks blank. */
  read(query: string): Promise<{ columns: SourceColumn[]; csv: AsyncIterable<Buffer | string> }>;
  close(): Promise<void>;
}

export interface Login {
  url: URL;
  /** The hosts and ports as they were written, where `url` cannot hold them. */
  hosts?: string;
  password?: string;
  signal: AbortSignal;
}

/** A query that gives the columns of `query` and no rows. It takes the locks that `query` would. */
export const withoutRows = (query: string): string => `SELECT * FROM (${query}\n) AS q LIMIT 0`;

/** SQL for what holds all values of an exact number: 0 for an integer of 64 bits, 1 for a float, and 2 for neither. */
export function widthOf(column: string, text: string): string {
  const digits = `replace(replace(${text}, '-', ''), '.', '')`;
  const allAre = (test: string): string => `count(${column}) = count(CASE WHEN ${test} THEN 1 END)`;
  return `CASE WHEN ${allAre(`${text} NOT LIKE '%.%' AND ${column} BETWEEN -9223372036854775808 AND 9223372036854775807`)} THEN 0
    WHEN ${allAre(`length(trim(BOTH '0' FROM ${digits})) <= 15 AND length(${text}) < 300`)} THEN 1 ELSE 2 END`;
}

export function exactNumber(width: unknown): Omit<SourceColumn, "name"> {
  const type = (["INT", "FLOAT"] as const)[Number(width)];
  return type
    ? { type }
    : {
        type: "STRING",
        caveat: "has numbers that a float cannot hold exactly, so it is stored as text. Declare it a FLOAT to round it",
      };
}

/** A graph's points are in WGS 84, or in a plane with no reference system. Any other SRID would be lost. */
export const GRAPH_SRIDS = { none: 0, cartesian: 7203, wgs84: 4326, wgs84WithHeight: 4979 } as const;

/** For a column of geometries. */
export function geometryType(hasOtherShapes: unknown, hasOtherSystems: unknown): Omit<SourceColumn, "name"> {
  if (Number(hasOtherShapes)) return { type: "STRING" };
  if (!Number(hasOtherSystems)) return { type: "POINT" };
  return {
    type: "STRING",
    caveat:
      "has points in a reference system that a graph lacks, so it is stored as text. A query can ST_Transform them to 4326",
  };
}

/** The first of a table's unique keys that can identify every row. The primary one comes first. */
export function keyAmong(uniqueKeys: string[][], required: string[]): string[] {
  return uniqueKeys.find((columns) => columns.every((column) => required.includes(column))) ?? [];
}

export const doubleQuoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;
