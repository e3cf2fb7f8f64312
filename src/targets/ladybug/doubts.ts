import type { Duck } from "../../duckdb/duck.js";
import { describeDoubt, doubtAboutDeleting, doubtAboutErasing } from "../../staging/doubts.js";
import type { Owned } from "../../staging/owned.js";

/** Describes a change that the input is no safe ground for. `table` pairs wanted with stored rows, and `subject` is SQL that names one. */
export async function findObstacle(
  duck: Duck,
  { table, title, compared }: { table: string; title: string; compared: { name: string; isOwned: boolean }[] },
  owned: Owned | undefined,
  subject: string,
): Promise<string | undefined> {
  const doubts = owned?.doubts;
  const changes = [
    { doubt: doubtAboutDeleting(doubts, () => false), where: "outcome = 'deleted'", erased: undefined },
    ...compared.flatMap(({ name, isOwned }, index) => [
      {
        doubt: isOwned ? doubtAboutErasing(doubts, name) : undefined,
        where: `outcome = 'changed' AND w${index} IS NULL AND s${index} IS NOT NULL`,
        erased: name,
      },
      {
        doubt: doubtAboutDeleting(doubts, (property) => property === name),
        where: `outcome = 'deleted' AND s${index} IS NOT NULL`,
        erased: undefined,
      },
    ]),
  ];
  for (const { doubt, where, erased } of changes) {
    if (!doubt) continue;
    const [row] = await duck.rows<{ name: string }>(
      `SELECT concat(${subject}) AS name FROM ${table} WHERE ${where} LIMIT 1`,
    );
    if (row) return describeDoubt(doubt, `${title} ${row.name}`, erased);
  }
  return undefined;
}
