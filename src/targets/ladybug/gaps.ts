import type { Duck } from "../../duckdb/duck.js";
import { describeGap, gapAgainstDeleting, gapAgainstErasing } from "../../staging/gaps.js";
import type { Owned } from "../../staging/owned.js";

/** Describes a change that the input is no safe ground for. `table` pairs wanted with stored rows, and `subject` is SQL that names one. */
export async function findRefusal(
  duck: Duck,
  { table, title, compared }: { table: string; title: string; compared: { name: string; isOwned: boolean }[] },
  owned: Owned | undefined,
  subject: string,
): Promise<string | undefined> {
  const gaps = owned?.gaps;
  const changes = [
    { gap: gapAgainstDeleting(gaps, () => false), where: "outcome = 'deleted'", erased: undefined },
    ...compared.flatMap(({ name, isOwned }, index) => [
      {
        gap: isOwned ? gapAgainstErasing(gaps, name) : undefined,
        where: `outcome = 'changed' AND w${index} IS NULL AND s${index} IS NOT NULL`,
        erased: name,
      },
      {
        gap: gapAgainstDeleting(gaps, (property) => property === name),
        where: `outcome = 'deleted' AND s${index} IS NOT NULL`,
        erased: undefined,
      },
    ]),
  ];
  for (const { gap, where, erased } of changes) {
    if (!gap) continue;
    const [row] = await duck.rows<{ name: string }>(
      `SELECT concat(${subject}) AS name FROM ${table} WHERE ${where} LIMIT 1`,
    );
    if (row) return describeGap(gap, `${title} ${row.name}`, erased);
  }
  return undefined;
}
