import { sum } from "../util/lists.js";
import type { Folded, GroupCounts } from "./folded.js";

/** Rows by the fold's groups, and those that are of none. */
export interface RowCounts extends GroupCounts {
  others: Record<keyof GroupCounts, number>;
}

export function zeroCounts({ nodeGroups, edgeGroups }: Folded): RowCounts {
  return { nodes: nodeGroups.map(() => 0), edges: edgeGroups.map(() => 0), others: { nodes: 0, edges: 0 } };
}

export const rowsIn = ({ nodes, edges }: GroupCounts): number => sum(nodes) + sum(edges);
