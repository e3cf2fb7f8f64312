/** What a fold says of stored rows besides its own: which to delete, and which a rejected record stands for. */
import { allOf, literal, numbered, unionAll } from "../duckdb/sql.js";
import { columnsOf } from "../plan/plan.js";
import { endsOf, type Folded } from "../staging/folded.js";
import type { StagedSet } from "../staging/staged.js";
import { at } from "../util/lists.js";
import { jsonArray } from "../values/encoding.js";
import { type FoldContext, keysTable } from "./context.js";
import { matchEnds } from "./matches.js";

/** Joins the key that is `prefix`0… in `own` to the one that is `p0`… in another table. */
const sameKey = (prefix: string, other: string, length: number): string =>
  allOf(numbered(prefix, length).map((column, index) => `own.${column} = ${other}.p${index}`));

/** Only a key's last deletion counts. To join every row to every deletion of its key would take quadratic time. */
const deletedLater = (deletions: string[], identity: string[], isSame: string): string =>
  `EXISTS (FROM (SELECT ${identity}, max(pos) AS pos FROM (${unionAll(deletions)}) GROUP BY ALL) AS deletion
     WHERE ${isSame} AND deletion.pos > own.pos)`;

async function dropRows({ duck }: FoldContext, set: StagedSet, conditions: string[]): Promise<void> {
  if (conditions.length === 0 || set.rows.length === 0) return;
  const isDeleted = conditions.join(" OR ");
  set.skipped += await duck.number(`SELECT count(*) FROM (${unionAll(set.rows)}) AS own WHERE ${isDeleted}`);
  set.rows = set.rows.map((query) => `SELECT * FROM (${query}) AS own WHERE NOT (${isDeleted})`);
  for (const count of set.counts ?? []) Object.assign(count, { isFlat: false, isDense: false });
}

const namedRejects = ({ rejects = [] }: StagedSet): string[] =>
  rejects.map((query) => `FROM (${query}) WHERE is_named`);

/** Drops the rows that a later one deletes, and has every marked key numbered, if only as a phantom. */
export async function applyDeletions(context: FoldContext): Promise<void> {
  const { layout, vertices, edges } = context.staged;
  const ofVertex = (set: number, prefix: string): string[] => {
    const { deletions } = at(vertices, set);
    const { length } = at(layout.vertexSets, set).key;
    return deletions ? [deletedLater(deletions, numbered("p", length), sameKey(prefix, "deletion", length))] : [];
  };
  const refer = (set: number, prefix: string, from: StagedSet): void => {
    const key = numbered(prefix, at(layout.vertexSets, set).key.length).map(
      (column, index) => `${column} AS p${index}`,
    );
    for (const query of [...(from.deletions ?? []), ...namedRejects(from)])
      at(vertices, set).references.push(`SELECT 0::BIGINT AS pos, ${key} FROM (${query})`);
  };
  for (const [index, set] of vertices.entries()) {
    await dropRows(context, set, ofVertex(index, "p"));
    refer(index, "p", set);
  }
  await matchEnds(context);
  for (const [index, set] of edges.entries()) {
    const [{ source, target, key }, [from, to]] = [at(layout.edgeSets, index), endsOf(layout, index)];
    const identity = [...numbered("s", from.key.length), ...numbered("t", to.key.length), ...numbered("p", key.length)];
    const isSame = allOf(identity.map((column) => `own.${column} IS NOT DISTINCT FROM deletion.${column}`));
    const own = set.deletions ? [deletedLater(set.deletions, identity, isSame)] : [];
    await dropRows(context, set, [...own, ...ofVertex(source, "s"), ...ofVertex(target, "t")]);
    refer(source, "s", set);
    refer(target, "t", set);
  }
}

/** Writes the marks, once the keys have their ordinals. */
export async function saveMarks({
  duck,
  staged,
  files,
}: FoldContext): Promise<Pick<Folded, "marks" | "unnamedRejects">> {
  const { layout } = staged;
  const join = (set: number, prefix: string): string =>
    `JOIN ${keysTable(set)} AS ${prefix}_key ON ${sameKey(prefix, `${prefix}_key`, at(layout.vertexSets, set).key.length)}`;
  const marksOf = (set: StagedSet, select: (deletes: boolean) => string, joins: string): string[] =>
    [set.deletions ?? [], namedRejects(set)].flatMap((queries, place) =>
      queries.map(
        (query) =>
          `SELECT ${place === 0} AS deletes, ${place === 0 ? false : "own.has_values"} AS hasValues, ${select(place === 0)} FROM (${query}) AS own ${joins}`,
      ),
    );
  const ofVertices = staged.vertices.flatMap((set, index) =>
    marksOf(
      set,
      () => `${index} AS set, p_key.ordinal AS source, NULL::BIGINT AS target, NULL::VARCHAR AS type, '[]' AS key`,
      join(index, "p"),
    ),
  );
  const ofEdges = staged.edges.flatMap((set, index) => {
    const edgeSet = at(layout.edgeSets, index);
    const typeColumn = columnsOf(edgeSet).findIndex(({ role }) => role === "type");
    const stored = edgeSet.key.flatMap(({ role }, column) => (role ? [] : `own.p${column}`));
    const key = jsonArray(edgeSet.key.filter(({ role }) => !role)).replace(/\bp(\d+)\b/g, (_, column) =>
      at(stored, Number(column)),
    );
    const type = typeColumn < 0 ? literal(edgeSet.type) : `own.p${typeColumn}`;
    const select = (deletes: boolean): string =>
      `${index} AS set, s_key.ordinal AS source, t_key.ordinal AS target, ${deletes ? type : "NULL::VARCHAR"} AS type, ${deletes ? `concat(${key})` : "'[]'"} AS key`;
    return marksOf(set, select, `${join(edgeSet.source, "s")} ${join(edgeSet.target, "t")}`);
  });
  const unnamed = async (sets: StagedSet[]): Promise<number[]> => {
    const found: number[] = [];
    for (const [index, { rejects }] of sets.entries())
      if (rejects && (await duck.number(`SELECT count(*) FROM (${unionAll(rejects)}) WHERE NOT is_named`)) > 0)
        found.push(index);
    return found;
  };
  const all = [...ofVertices, ...ofEdges];
  if (all.length === 0) return {};
  const marks = await duck.run(
    `COPY (SELECT DISTINCT * FROM (${unionAll(all)})) TO ${literal(files.marks())} (FORMAT parquet)`,
  );
  return { marks, unnamedRejects: { nodes: await unnamed(staged.vertices), edges: await unnamed(staged.edges) } };
}
