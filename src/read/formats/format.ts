import type { Duck } from "../../duckdb/duck.js";
import type { Expr, Test } from "../../plan/expr.js";
import type { Holdings, InputFile, ReadOptions } from "../../plan/plan.js";
import type { ScannedBlock } from "../../staging/staged.js";
import { refuse } from "../../util/errors.js";
import type { Progress } from "../../util/progress.js";
import { listed, quoted, suggestion } from "../../util/wording.js";
import type { TextFormat } from "../../values/text.js";
import type { FixedType, Scalar } from "../../values/types.js";
import type { SourceLines } from "../decode.js";
import type { RowPlan } from "../scan/rowpacker.js";

/** One value of a record. */
export interface Cell {
  /** Whether `sql` gives text, a list of texts or JSON. It gives NULL for a missing value. */
  form: "text" | "list" | "json";
  sql: string;
  /** What the text or each item stands for, where no type is declared. JSON values bring their own. */
  type: Scalar;
  /** The value in its own type, where that needs no parsing. */
  exact?: string;
  /** The same for a list whose items may be NULL. */
  items?: string;
  /** A list as JSON, with its nulls and any inner lists. */
  json?: string;
  format: TextFormat;
  /** Where the scanner has it among a record's fields. Of lists, only those of floats have one. */
  position?: number;
  /** The cell as an INT, where the scanner could read it as one. `sql` then has only the other texts. */
  integer?: string;
  /** The column itself, with its DuckDB type, for a user's expression. */
  native?: { sql: string; type: string };
  /** What a notice says of it where no type is declared. */
  caveat?: string;
  /** The type of JSON that stands for times or points, where none is declared. */
  standsFor?: FixedType;
  /** The one type that a sample of its JSON values has. It is dropped if a later value has another. */
  guess?: FixedType;
  /** Why a property must have a declared type to take it, and the one type that will do, if there is only one. */
  needsType?: { reason: string; only?: Scalar };
}

/** The fields that a source's steps read, and whether each is required. */
export type WantedFields = Map<string, boolean>;

/** An opened input file. `insert` and `records` go through the same records in the same order. */
export interface Table {
  /** By the wanted fields that the file has. */
  cells: Map<string, Cell>;
  /** The record as JSON, in a format that can nest. */
  whole?: Cell;
  /** The refusal for a step that reads all of `whole`, where a column of that would be wrong. */
  faultOfWhole?: string;
  /**
   * Runs the INSERT that `statement` builds over a query with one row per record, in order. Beside the cells, the
   * query has `blank`, and `problem` for a record that cannot be read. It may run once for each part of the file.
   * Returns the number of records.
   */
  insert(duck: Duck, statement: (records: string) => string): Promise<number>;
  /** Files that have the same can be read as one. */
  layoutKey?: string;
  /** Inserts files with this one's `layoutKey` in one statement, and counts each. */
  insertAll?(duck: Duck, files: InputFile[], statement: (records: string) => string): Promise<number[]>;
  /** What its inserts found in each file of several blocks, which makes `records` quicker. */
  blocks?: Map<InputFile, ScannedBlock[]>;
  /** A table that can seek may ask which record is `wanted` next, and give the records before that one no text. */
  records(blocks?: ScannedBlock[], wanted?: () => number): AsyncIterable<SourceLines>;
  /** From now on the query has these rows' `rowColumns`, of the cells only those of these fields, and `whole` only if asked. */
  pack?(rows: RowPlan[], fields: string[], readsWhole: boolean): void;
  /** Gives the cells of these fields a `guess`, where the start of the file allows one. */
  guessTypes?(fields: string[]): Promise<void>;
  /** Reads the file as if `pack` had not been called. */
  unpacked?(): Pick<Table, "insert">;
  /** From now on these fields, which are only ever converted to an INT, have an `integer`. */
  parseIntegers?(fields: string[]): void;
  /** By row and slot, what has been packed. */
  holdings?: Holdings[][];
  /** Which records are to be loaded. */
  where?: Test;
  isSequel?: boolean;
  loadedTypes?: string[];
  /** The DuckDB type of each SQL expression over it. */
  resultTypes?: Map<Expr, string>;
}

export interface Format {
  /** Reads only the start of the file. Gives nothing for a file that is empty. */
  open(duck: Duck, file: InputFile, wanted: WantedFields, progress: Progress): Promise<Table | undefined>;
  /** For `init`: the file's columns, and the options that reading it takes. */
  describe(duck: Duck, file: InputFile): Promise<{ columns: string[]; options?: Partial<ReadOptions> }>;
}

export const MOST_COLUMNS = 2000;

/** Call it as soon as the number is known, since the work on a header can grow with the square of its width. */
export function checkWidth(file: InputFile, columns: number): void {
  if (columns > MOST_COLUMNS) refuse(`${file.name} has ${columns} columns. The limit is ${MOST_COLUMNS}.`);
}

export function textFormatOf(options: ReadOptions, decimalSeparator: TextFormat["decimalSeparator"] = "."): TextFormat {
  return { ...options, decimalSeparator: options.decimalSeparator ?? decimalSeparator };
}

export function loosely(name: string): string {
  return name.trim().normalize().toLowerCase();
}

/** The position of each wanted field. Case and stray spaces are forgiven where only one column could be meant. */
export function matchColumns(file: InputFile, header: string[], wanted: WantedFields, hint = ""): [string, number][] {
  checkWidth(file, header.length);
  const loose = header.map((name) => (wanted.has(name) ? undefined : loosely(name)));
  return [...wanted].flatMap(([field, isRequired]): [string, number][] => {
    const [names, name] = header.includes(field) ? [header, field] : [loose, loosely(field)];
    if (names.indexOf(name) !== names.lastIndexOf(name)) {
      const advice = "Name them by position with the connector's columns option.";
      refuse(`${file.name} has more than one column named ${quoted(field)}. ${advice}`);
    }
    if (names.includes(name)) return [[field, names.indexOf(name)]];
    if (!isRequired) return [];
    const nearest = suggestion(field, header).replace(/ The nearest.*/s, "");
    return refuse(`${file.name} has no column ${quoted(field)}. Its columns are ${listed(header)}.${nearest}${hint}`);
  });
}
