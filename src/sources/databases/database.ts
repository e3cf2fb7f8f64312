/** What a relational source must answer. All of it comes from one read-only snapshot. */
import type { Scalar } from "../../values/types.js";

export interface ForeignKey {
  columns: string[];
  table: string;
  references: string[];
}

export interface TableInfo {
  /** With its schema, unless that is the default one. */
  name: string;
  /** How a query refers to it. */
  sql: string;
  columns: string[];
  /** The columns that cannot be NULL. */
  required: string[];
  /** Its primary key, or else a unique one of required columns, or else nothing. */
  key: string[];
  foreignKeys: ForeignKey[];
  /** Why its rows may be from another moment than the others'. */
  caveat?: string;
}

/** A column of a spool. A list is a JSON array, and so is each value of a column that has several types, less the brackets. */
export interface SourceColumn {
  name: string;
  type: Scalar | `${Scalar}[]` | "JSON";
  caveat?: string;
}

export interface Database {
  /** A text key may match one that differs in case or in type, so only the database can follow it. */
  readonly comparesLoosely: boolean;
  quote(name: string): string;
  tables(): Promise<TableInfo[]>;
  rows(query: string): Promise<unknown[][]>;
  /** The query's rows as CSV with no header, each starting with the field `r`, so that none looks blank. */
  read(query: string): Promise<{ columns: SourceColumn[]; csv: AsyncIterable<Buffer | string> }>;
  close(): Promise<void>;
}

export interface Login {
  url: URL;
  password?: string;
  signal: AbortSignal;
}

/** SQL for what the values of an exact number are: 0 for integers of 64 bits, 1 for what a float holds, and else 2. */
export function widthOf(column: string, text: string): string {
  const digits = `replace(replace(${text}, '-', ''), '.', '')`;
  return `max(CASE WHEN ${column} IS NULL THEN 0
    WHEN ${text} NOT LIKE '%.%' AND ${column} BETWEEN -9223372036854775808 AND 9223372036854775807 THEN 0
    WHEN length(trim(BOTH '0' FROM ${digits})) <= 15 AND length(${text}) < 300 THEN 1 ELSE 2 END)`;
}

export function exactNumber(width: unknown): Omit<SourceColumn, "name"> {
  const type = (["INT", "FLOAT"] as const)[Number(width)];
  return type
    ? { type }
    : { type: "STRING", caveat: "has numbers that a float cannot hold exactly, so it is stored as text" };
}

/** The first of a table's unique keys that can identify every row. The primary one comes first. */
export function keyAmong(uniqueKeys: string[][], required: string[]): string[] {
  return uniqueKeys.find((columns) => columns.every((column) => required.includes(column))) ?? [];
}

export const doubleQuoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;
