import { range } from "../lists.js";
import { type Column, columnsOf, type DuplicatePolicy, itemType, type RowSet } from "../plan/plan.js";
import { sqlType } from "../staging/columns.js";
import type { Duck } from "../staging/duck.js";
import { numbered, unionAll } from "../staging/sql.js";

/** `arg_max` passes over missing values, so an empty cell erases nothing. The `_null` forms take the row as it is. */
const PICKS = { merge: "arg_max", overwrite: "arg_max_null", ignore: "arg_min_null", fail: "arg_min_null" } as const;

/** The staged rows as one query, which has the right columns even when there are none. */
export function stagedRows(queries: string[], columns: Record<string, Column[]>): string {
  const empty = Object.entries(columns).flatMap(([prefix, list]) =>
    list.map(({ type }, index) => `NULL::${sqlType(type)} AS ${prefix}${index}`),
  );
  return unionAll(queries.length > 0 ? queries : [`SELECT ${["0::BIGINT AS pos", ...empty]} WHERE false`]);
}

/** DuckDB cannot spill the text and lists that it is aggregating, so large ones are folded a share at a time. */
async function countPasses(duck: Duck, rows: string, set: RowSet<Column>): Promise<number> {
  const sizes = set.properties.flatMap(({ type }, index) => {
    const column = `p${set.key.length + index}`;
    if (itemType(type)) return `coalesce(sum(strlen(${column}::VARCHAR) + 16 * len(${column}) + 64), 0)`;
    return sqlType(type) === "VARCHAR" ? `coalesce(sum(strlen(${column})) FILTER (strlen(${column}) > 12), 0)` : [];
  });
  const bytes = sizes.length > 0 ? await duck.number(`SELECT ${sizes.join(" + ")} FROM (${rows})`) : 0;
  return Math.max(1, Math.ceil(bytes / (duck.settings.memoryBytes / 8)));
}

/**
 * A query with one row for each value of `identity`: those columns, `first_pos`, `staged` and the set's properties.
 * It may leave a table named `collapsed`, which the next call replaces.
 */
export async function collapse(
  duck: Duck,
  rows: string,
  { set, identity, policy }: { set: RowSet<Column>; identity: string[]; policy: DuplicatePolicy },
): Promise<string> {
  const properties = numbered("p", columnsOf(set).length).slice(set.key.length);
  const picks = properties.map((column) => `${PICKS[policy]}(${column}, pos) AS ${column}`);
  const share = (filter: string): string =>
    `SELECT ${[...identity, "min(pos) AS first_pos", "count(*) AS staged", ...picks]}
     FROM (${rows}) WHERE ${filter} GROUP BY ${identity}`;
  const passes = await countPasses(duck, rows, set);
  if (passes === 1) return share("true");
  await duck.run(`CREATE OR REPLACE TABLE collapsed AS ${share("false")}`);
  for (const pass of range(passes))
    await duck.run(`INSERT INTO collapsed ${share(`hash(${identity}) % ${passes} = ${pass}`)}`);
  return "SELECT * FROM collapsed";
}
