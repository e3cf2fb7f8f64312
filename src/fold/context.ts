import type { Duck } from "../duckdb/duck.js";
import type { DuplicatePolicy } from "../plan/plan.js";
import type { FoldFiles } from "../staging/folded.js";
import type { RowsFile } from "../staging/rowsfile.js";
import type { Locator, Staged } from "../staging/staged.js";

export interface FoldContext {
  duck: Duck;
  staged: Staged;
  files: FoldFiles;
  rowsFile: RowsFile;
  policy: DuplicatePolicy;
  locator: Locator;
  logsDuplicates: boolean;
  notice(message: string): void;
}

/** The table of a set's keys and their ordinals, phantoms included, that edges are joined to. */
export function keysTable(set: number): string {
  return `keys${set}`;
}
