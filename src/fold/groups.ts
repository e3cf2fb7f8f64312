import type { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import { type Column, columnsOf, type RowSet } from "../plan/plan.js";
import type { Group } from "../staging/folded.js";
import { isPacked, PACKED } from "../staging/packedrows.js";
import type { Losses } from "../staging/staged.js";
import { at } from "../util/lists.js";

/** What a group's rows have in their columns with a role. */
interface Kind {
  labels?: string[];
  type?: string;
  keyName?: string;
}

type GroupedSet = RowSet<Column> & { label?: string; type?: string };

export function withoutRoles<Set extends RowSet<Column>>(set: Set): Set {
  const isStored = ({ role }: Column): boolean => !role;
  return { ...set, key: set.key.filter(isStored), properties: set.properties.filter(isStored) };
}

/** The staged columns that stay, numbered as `withoutRoles` has them. */
export function storedColumns(set: RowSet<Column>): string[] {
  const kept = [...columnsOf(set).entries()].filter(([, { role }]) => !role);
  const held = kept.flatMap(([staged, column], index) => (isPacked(column) ? [] : `p${staged} AS p${index}`));
  return set.properties.some(isPacked) ? [...held, PACKED] : held;
}

export function hasRoles(set: RowSet<Column>): boolean {
  return columnsOf(set).some(({ role }) => role);
}

/** SQL for each part of a row's kind. All are empty for the set's own group. */
function kindOf(set: GroupedSet): { role: string; sql: string; empty: string }[] {
  return columnsOf(set).flatMap(({ role }, index) => {
    if (role !== "labels")
      return role ? { role, sql: `nullif(p${index}, ${literal(set.type ?? "")})`, empty: "NULL" } : [];
    const others = `list_filter(list_distinct(p${index}), lambda label: label <> ${literal(set.label ?? "")})`;
    return { role, sql: `list_sort(coalesce(${others}, []))`, empty: "[]" };
  });
}

/**
 * Sorts the folded rows of `table` into groups that are stored alike. The set's own group, which it has even if no row
 * is of that kind, takes the set's number. The others are numbered from `next`. `rows` is the table with `grp`.
 */
export async function groupRows(
  duck: Duck,
  table: string,
  set: GroupedSet,
  { own, next, skipped, rejected }: Losses & { own: number; next: number },
): Promise<{ rows: string; groups: (Kind & Group)[] }> {
  const parts = kindOf(set);
  if (parts.length === 0) {
    const counts = `SELECT coalesce(sum(staged), 0) AS staged, count(*) AS folded FROM ${table}`;
    const group = at(await duck.rows<{ staged: number; folded: number }>(counts), 0);
    const rows = `SELECT rowid AS position, *, ${own} AS grp FROM ${table}`;
    return { rows, groups: [{ ...group, skipped, rejected, set: own }] };
  }
  const isOwn = parts.map(({ role, empty }) => `"${role}" IS NOT DISTINCT FROM ${empty}`).join(" AND ");
  await duck.run(
    `CREATE OR REPLACE TEMP TABLE kinds AS
     SELECT *, CASE WHEN ${isOwn} THEN ${own} ELSE ${next - 1} + row_number() OVER (
       PARTITION BY ${isOwn} ORDER BY ${[...parts.map(({ role }) => `"${role}"`), "folded"]}) END::INTEGER AS grp
     FROM (SELECT ${[...parts.map(({ role, sql }) => `${sql} AS "${role}"`), "coalesce(sum(staged), 0) AS staged"]}, count(*) AS folded
       FROM ${table} GROUP BY ALL)`,
  );
  const found = await duck.rows<Kind & { grp: number; staged: number; folded: number }>("FROM kinds ORDER BY grp");
  if (found[0]?.grp !== own) found.unshift({ grp: own, staged: 0, folded: 0 });
  const groups = found.map(({ grp: _, labels, type, keyName, ...counts }) => ({
    ...counts,
    labels: labels ?? undefined,
    type: type ?? undefined,
    keyName: keyName ?? undefined,
    skipped: 0,
    rejected: 0,
    set: own,
  }));
  // A row that was lost has no kind, so it counts with the first group that is shown.
  Object.assign(groups.find(({ staged }) => staged > 0) ?? at(groups, 0), { skipped, rejected });
  const joined = parts.map(({ role, sql }) => `${sql} IS NOT DISTINCT FROM kinds."${role}"`).join(" AND ");
  const rows = `SELECT folded.rowid AS position, folded.*, grp FROM ${table} AS folded JOIN kinds ON ${joined}`;
  return { rows, groups };
}

/** A set's own group has the set's number, and the others follow after all of those. */
export function addGroups<G extends Group>(all: G[], groups: G[]): void {
  for (const [index, group] of groups.entries()) all[index === 0 ? group.set : all.length] = group;
}
