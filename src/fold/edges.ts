import type { Duck } from "../duckdb/duck.js";
import { allOf, literal, numbered, parquet, unionAll } from "../duckdb/sql.js";
import { columnsOf } from "../plan/plan.js";
import { type EdgeGroup, endsOf } from "../staging/folded.js";
import { slotsOf } from "../staging/packedrows.js";
import { ROWS_PER_RECORD } from "../staging/staged.js";
import { at } from "../util/lists.js";
import { collapse, collapseRepeats, stagedRows } from "./collapse.js";
import { type FoldContext, keysTable } from "./context.js";
import { describeKey } from "./describe.js";
import { checkDuplicates, checkEdgeIds } from "./duplicates.js";
import { addGroups, groupRows, hasRoles, storedColumns } from "./groups.js";
import type { FoldedVertices } from "./vertices.js";

/** Up to this many, taking the values through the aggregate costs less than joining the ends twice. */
const MOST_NARROW_PROPERTIES = 4;

/** The staged edges with their endpoints' ordinals, `s` and `t`. Every key has one, if only as a phantom. */
function resolvedRows({ staged }: FoldContext, index: number): string {
  const set = at(staged.layout.edgeSets, index);
  const [source, target] = endsOf(staged.layout, index);
  const rows = stagedRows(at(staged.edges, index).rows, { s: source.key, t: target.key, p: columnsOf(set) });
  const on = (end: string, key: unknown[]): string => allOf(key.map((_, at) => `e.${end}${at} = ${end}_key.p${at}`));
  return `SELECT s_key.ordinal AS s, t_key.ordinal AS t, e.* FROM (${rows}) AS e
    JOIN ${keysTable(set.source)} AS s_key ON ${on("s", source.key)}
    JOIN ${keysTable(set.target)} AS t_key ON ${on("t", target.key)}`;
}

async function foldSet(context: FoldContext, index: number, next: number): Promise<EdgeGroup[]> {
  const { duck, staged, files, policy, rowsFile } = context;
  const set = at(staged.layout.edgeSets, index);
  const rows = resolvedRows(context, index);
  const { counts, skipped, rejected } = at(staged.edges, index);
  // Routers declare an edge for each pair of types, and most get no row.
  if (counts?.every((step) => step.rows === 0)) {
    const columns = [
      "0::BIGINT AS s",
      "0::BIGINT AS t",
      `${index} AS grp`,
      "0::BIGINT AS staged",
      ...storedColumns(set),
    ];
    const none = stagedRows([], { p: columnsOf(set) });
    await duck.run(`COPY (SELECT ${columns} FROM (${none})) TO ${literal(files.edges(index))} (FORMAT parquet)`);
    return [{ set: index, type: set.type, staged: 0, folded: 0, skipped, rejected }];
  }
  if (set.hasIds) await checkEdgeIds(context, set, rows);
  const key = numbered("p", set.key.length);
  const collapsing = { set, identity: ["s", "t", ...key], policy, rowsFile, kind: "edges" as const };
  const collapsed = set.parallel
    ? `SELECT *, 1 AS staged FROM (${rows})`
    : set.properties.length > MOST_NARROW_PROPERTIES || slotsOf(set.properties) > 1
      ? (await collapseRepeats(duck, rows, collapsing)).query
      : await collapse(duck, rows, collapsing);
  const save = (grouped: string): Promise<number> =>
    duck.run(
      `COPY (SELECT ${["s", "t", "grp", "staged", ...storedColumns(set)]} FROM (${grouped}))
       TO ${literal(files.edges(index))} (FORMAT parquet, ROW_GROUP_SIZE 32768)`,
    );
  // Rows of one type go straight to their file, and are counted there.
  const table = hasRoles(set) ? "edges" : parquet(files.edges(index));
  if (hasRoles(set)) await duck.run(`CREATE OR REPLACE TEMP TABLE edges AS ${collapsed}`);
  else await save(`SELECT *, ${index} AS grp FROM (${collapsed})`);
  const { rows: grouped, groups } = await groupRows(duck, table, set, { skipped, rejected, own: index, next });
  if (hasRoles(set)) await save(grouped);
  if (groups.some(({ staged, folded }) => staged > folded)) {
    const [source, target] = endsOf(staged.layout, index);
    const identity = [...numbered("s", source.key.length), ...numbered("t", target.key.length), ...key];
    const name = `'The edge ' || ${describeKey(set.type, set.key, "p")}
      || ' from ' || ${describeKey(source.name, source.key, "s")} || ' to ' || ${describeKey(target.name, target.key, "t")}`;
    await checkDuplicates(context, { set, rows, identity, name });
  }
  return groups.map(({ type = set.type, ...rest }) => ({ ...rest, type }));
}

export async function foldEdges(context: FoldContext, vertices: FoldedVertices): Promise<EdgeGroup[]> {
  const sets = [...context.staged.edges.keys()];
  const groups: EdgeGroup[] = new Array(sets.length);
  // Further groups are numbered in turn, and the locator reads one file at a time.
  const inTurn =
    context.policy === "fail" ||
    context.staged.layout.edgeSets.some(
      (set) => hasRoles(set) || set.hasIds || set.properties.some(({ union }) => union),
    );
  const add = async (duck: Duck, index: number): Promise<void> =>
    addGroups(groups, await foldSet({ ...context, duck }, index, groups.length));
  if (inTurn) for (const index of sets) await add(context.duck, index);
  else await context.duck.each(sets, add);
  if (vertices.phantomCount === 0) return groups;
  const dangling = sets.map(
    (index) =>
      `SELECT pos // ${ROWS_PER_RECORD} AS record, s, t FROM (${resolvedRows(context, index)})
       WHERE greatest(s, t) >= ${vertices.vertexCount}`,
  );
  const none = "SELECT 0::BIGINT AS record, 0::BIGINT AS s, 0::BIGINT AS t WHERE false";
  await context.duck.run(
    `COPY (${unionAll([...dangling, none])}) TO ${literal(context.files.dangling())} (FORMAT parquet)`,
  );
  return groups;
}
