/** Reads the changes that a comparison has kept in its file. */
import { readRange } from "../staging/files.js";
import type { EdgePlace } from "../targets/store.js";
import { range } from "../util/lists.js";
import { updateOfEdge } from "./edges.js";
import type { Span } from "./findings.js";
import { Records } from "./hashjoin.js";
import { candidateAt, updateOfNode } from "./nodes.js";
import { storedAt, wantedAt } from "./rows.js";
import type { AnyUpdate } from "./unique.js";
import type { Work } from "./work.js";

export function updatesIn(work: Work, { offset, bytes }: Span): AnyUpdate[] {
  const records = new Records(readRange(work.job.file.path, offset, bytes));
  return records.all().flatMap((record, index): AnyUpdate | [] => {
    if (index % 2 === 1) return [];
    const [row, stored] = [wantedAt(records, record), records.endOf(record)];
    if (work.job.kind === "edges") return updateOfEdge(work, records, row, storedAt(records, stored)) ?? [];
    return updateOfNode(work, records, row, candidateAt(work, records, stored)) ?? [];
  });
}

export function staleEdgesIn(path: string, { offset, bytes, rows }: Span): EdgePlace[] {
  const ids = readRange(path, offset, bytes);
  return range(rows).map((row) => ({
    id: ids.readBigInt64LE(24 * row),
    source: Number(ids.readBigInt64LE(24 * row + 8)),
    target: Number(ids.readBigInt64LE(24 * row + 16)),
  }));
}
