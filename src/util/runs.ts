import { figure, printable, shortened } from "./wording.js";

export type RunType = { kind: "vertex"; name: string } | { kind: "edge"; edge_id: [string, string, string] };

/** The rows of one vertex or edge type. `read` is `skipped` + `rejected` + `duplicates` + `folded`. */
export interface Run {
  type: RunType;
  read: number;
  /** Rows that were readable and had an identity, edges to an unknown vertex included. */
  staged: number;
  /** Rows without this type's identity, in records that gave something else. */
  skipped: number;
  rejected: number;
  duplicates: number;
  folded: number;
  /** Created or changed by this run. */
  written: number;
  created: number;
  changed: number;
  deleted: number;
  verified: number;
}

export const COUNT_COLUMNS = ["read", "skipped", "rejected", "duplicates", "folded", "written", "verified"] as const;
export const CHANGE_COLUMNS = ["created", "changed", "deleted"] as const;

/** After a first load, `written` says it all. */
export const hasChanges = (runs: Run[]): boolean =>
  runs.some(({ changed, deleted, created, folded }) => changed + deleted > 0 || (created > 0 && created < folded));

function nameOf(type: RunType): string {
  if (type.kind === "vertex") return type.name;
  const [source, target, relation] = type.edge_id;
  return `(${source})-[${relation}]->(${target})`;
}

/** The name and the counts of each of the largest runs, for a table. */
export function tableRows(
  runs: Run[],
  most: number,
  columns: readonly Exclude<keyof Run, "type">[] = COUNT_COLUMNS,
): string[][] {
  const largest = new Set(runs.toSorted((a, b) => b.read - a.read).slice(0, most));
  return runs
    .filter((run) => largest.has(run))
    .map((run) => [printable(shortened(nameOf(run.type))), ...columns.map((column) => figure(run[column]))]);
}
