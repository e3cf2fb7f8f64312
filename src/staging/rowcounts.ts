import type { GroupCounts } from "./folded.js";

/** Rows by the fold's groups, and those that are of none. */
export interface RowCounts extends GroupCounts {
  others: Record<keyof GroupCounts, number>;
}
