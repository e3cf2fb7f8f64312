import type { TextOptions } from "../plan/plan.js";
import type { Duck } from "../staging/duck.js";

/** How a file spells its values. */
export interface Spelling extends Pick<TextOptions, "nullValues" | "listDelimiter" | "dateFormat"> {
  /** "either" is for a file that may come from any locale: a number that could be read two ways is refused. */
  decimalSeparator: "." | "," | "either";
}

/** An SQL expression for one cell of a record. */
export interface Cell {
  sql: string;
  spelling: Spelling;
}

/** A record as the user sees it. */
export interface Place {
  line: number;
  text: string;
}

/** The fields that a source's steps read, and whether each is required. */
export type WantedFields = Map<string, boolean>;

/** An opened input file. Its records are numbered from 0 in file order, the same way by both methods. */
export interface Table {
  cell(field: string): Cell | undefined;
  /**
   * Runs the INSERT that `statement` builds over a query with one row per record, in order. Beside the cells, the
   * query has `blank`, and `problem` for a record that cannot be read. Returns the number of records.
   */
  insert(duck: Duck, statement: (records: string) => string): Promise<number>;
  places(): AsyncIterable<Place[]>;
}

/** The `reason` column of rejects.csv. */
export const REASONS = {
  badValue: "bad_value",
  badRecord: "bad_record",
  noIdentity: "missing_identity",
} as const;
