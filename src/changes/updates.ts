/** Reads the changes that a comparison has kept in its file. */
import { readRange } from "../staging/files.js";
import type { EdgePlace, StoredEdge, StoredNode, Update } from "../targets/store.js";
import { range } from "../util/lists.js";
import { updateOfEdge } from "./edges.js";
import type { Span } from "./findings.js";
import { Records } from "./hashjoin.js";
import type { IdSet } from "./idset.js";
import { candidateAt, updateOfNode } from "./nodes.js";
import { movedValues } from "./properties.js";
import { storedAt, wantedAt } from "./rows.js";
import type { Work } from "./work.js";

export type AnyUpdate = Update<StoredNode | StoredEdge>;

export function updatesIn(work: Work, { offset, bytes }: Span): AnyUpdate[] {
  const records = new Records(readRange(work.job.file.path, offset, bytes));
  return records.all().flatMap((record, index): AnyUpdate | [] => {
    if (index % 2 === 1) return [];
    const [row, stored] = [wantedAt(records, record), records.endOf(record)];
    if (work.job.kind === "edges") return updateOfEdge(work, records, row, storedAt(records, stored)) ?? [];
    return updateOfNode(work, records, row, candidateAt(work, records, stored)) ?? [];
  });
}

/**
 * Where a unique value moves from one row to another, a constraint would turn down whichever is written first. So this
 * takes the value from its old row beforehand. Nothing, if no other row has `claimed` one of this row's.
 */
export function vacating(work: Work, update: AnyUpdate, claimed: IdSet): AnyUpdate | [] {
  const moved = movedValues(work, update, "given up").filter(([hash]) => claimed.has(hash));
  if (moved.length === 0) return [];
  const names = moved.flatMap(([, properties]) => properties).filter((name) => update.changes.has(name));
  // A property that must exist holds the row's id meanwhile.
  const standIn = (name: string): unknown =>
    work.rules.storage.required?.some(({ property }) => property === name) ? `graphfold ${update.stored.id}` : null;
  return { ...update, changes: new Map(names.map((name) => [name, standIn(name)])), labels: [] };
}

export function staleEdgesIn(path: string, { offset, bytes, rows }: Span): EdgePlace[] {
  const ids = readRange(path, offset, bytes);
  return range(rows).map((row) => ({
    id: ids.readBigInt64LE(24 * row),
    source: Number(ids.readBigInt64LE(24 * row + 8)),
    target: Number(ids.readBigInt64LE(24 * row + 16)),
  }));
}
