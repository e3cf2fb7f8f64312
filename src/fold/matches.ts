/** Gives the edges that name an end by a secondary identity the key of that end. */
import { allOf, anyOf, numbered } from "../duckdb/sql.js";
import { type Column, columnsOf } from "../plan/plan.js";
import { endsOf } from "../staging/folded.js";
import { type Matching, REASONS, ROWS_PER_RECORD } from "../staging/staged.js";
import { at, remember } from "../util/lists.js";
import { sqlType } from "../values/types.js";
import { PICKS, stagedRows } from "./collapse.js";
import type { FoldContext } from "./context.js";
import { describeKey } from "./describe.js";

/** Returns a table of each value that the columns have after the fold, as `m0`…, with its `matches` and the key of one. */
type TableOf = (set: number, columns: number[]) => Promise<string>;

function tablesOf({ duck, staged, policy }: FoldContext): TableOf {
  const tables = new Map<string, Promise<string>>();
  return (index, columns) => {
    const [set, table] = [at(staged.layout.vertexSets, index), ["matches", index, ...columns].join("_")];
    return remember(tables, table, async () => {
      const [key, values] = [numbered("p", set.key.length), numbered("m", columns.length)];
      const picks = columns.map((column, place) => `${PICKS[policy]}(p${column}, pos) AS m${place}`);
      const rows = stagedRows(at(staged.vertices, index).rows, { p: columnsOf(set) });
      await duck.run(
        `CREATE TABLE ${table} AS SELECT ${values}, count(*) AS matches, ${key.map((part) => `any_value(${part}) AS ${part}`)}
         FROM (SELECT ${key}, ${picks} FROM (${rows}) GROUP BY ${key}) GROUP BY ${values}`,
      );
      return table;
    });
  };
}

interface MatchedEnd {
  /** The edge's own columns for it, and what takes their place. */
  own: string[];
  key: string[];
  /** SQL, for an end that has a secondary identity. */
  match?: { join: string; count: string; name: string };
}

async function matchedEnd(
  { staged }: FoldContext,
  tableOf: TableOf,
  end: "s" | "t",
  index: number,
  columns?: number[],
): Promise<MatchedEnd> {
  const set = at(staged.layout.vertexSets, index);
  const own = numbered(end, (columns ?? set.key).length);
  if (!columns) return { own, key: own };
  const [by, named] = [`${end}_by`, columns.map((column): Column => at(columnsOf(set), column))];
  const on = allOf(own.map((column, place) => `own.${column} = ${by}.m${place}`));
  return {
    own,
    key: set.key.map((_, place) => `${by}.p${place} AS ${end}${place}`),
    match: {
      join: `LEFT JOIN ${await tableOf(index, columns)} AS ${by} ON ${on}`,
      count: `coalesce(${by}.matches, 0)`,
      name: describeKey(set.name, named, end),
    },
  };
}

/** Returns a query for the rows that find exactly one vertex at each end. The others go into `unmatched`. */
async function withKeys(
  context: FoldContext,
  tableOf: TableOf,
  index: number,
  query: string,
  matching: Matching,
): Promise<string> {
  const { duck, staged } = context;
  const { source, target } = at(staged.layout.edgeSets, index);
  const ends = [
    await matchedEnd(context, tableOf, "s", source, matching.s),
    await matchedEnd(context, tableOf, "t", target, matching.t),
  ];
  const matches = ends.flatMap(({ match }) => match ?? []);
  const from = `FROM (${query}) AS own ${matches.map(({ join }) => join).join(" ")}`;
  const isFound = allOf(matches.map(({ count }) => `${count} = 1`));
  const problems = matches.map(
    ({ count, name }) => `WHEN ${count} = 0 THEN 'no ' || ${name} WHEN ${count} > 1 THEN ${count} || ' of ' || ${name}`,
  );
  at(staged.edges, index).rejected += await duck.run(
    `INSERT INTO unmatched SELECT ${index}, pos // ${ROWS_PER_RECORD}, ${anyOf(matches.map(({ count }) => `${count} > 1`))},
       '${REASONS.noEndpoint}: the input has ' || CASE ${problems.join(" ")} END ${from} WHERE NOT (${isFound})`,
  );
  const others = `own.* EXCLUDE (pos, ${ends.flatMap(({ own }) => own)})`;
  return `SELECT pos, ${ends.flatMap(({ key }) => key)}, ${others} ${from} WHERE ${isFound}`;
}

/** For after the deleted vertices are dropped, and before anything reads an edge's keys. */
export async function matchEnds(context: FoldContext): Promise<void> {
  const { duck, staged } = context;
  if (!staged.edges.some(({ matches }) => matches)) return;
  const tableOf = tablesOf(context);
  await duck.run("CREATE TABLE unmatched (edges INTEGER, record BIGINT, is_ambiguous BOOLEAN, problem VARCHAR)");
  for (const [index, set] of staged.edges.entries()) {
    if (!set.matches) continue;
    for (const queries of [set.rows, set.deletions ?? []]) {
      for (const [place, query] of queries.entries()) {
        const matching = set.matches.get(query);
        if (matching) queries[place] = await withKeys(context, tableOf, index, query, matching);
      }
    }
    // A record that fits several vertices may stand for a stored edge of any of them, which a sync must then keep.
    const noKeys = endsOf(staged.layout, index).flatMap(({ key }, end) =>
      key.map(({ type }, place) => `NULL::${sqlType(type)} AS ${"st"[end]}${place}`),
    );
    const ambiguous = `SELECT ${noKeys}, true AS has_values, false AS is_named FROM unmatched WHERE edges = ${index} AND is_ambiguous`;
    if ((await duck.number(`SELECT count(*) FROM (${ambiguous})`)) > 0)
      set.rejects = [...(set.rejects ?? []), ambiguous];
  }
  const problems = "SELECT record, min(problem) FROM unmatched GROUP BY record";
  staged.problems += ` UNION ALL ${problems}`;
  staged.records.rejected += await duck.number(`SELECT count(*) FROM (${problems})`);
}
