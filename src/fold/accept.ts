import { existsSync } from "node:fs";
import { parquet, unionAll } from "../duckdb/sql.js";
import { type Accepted, HAS_UNKNOWN_END } from "../staging/accepted.js";
import type { Folded, FoldFiles } from "../staging/folded.js";
import { REASONS } from "../staging/staged.js";
import { describeKey } from "./describe.js";
import { beginRejects, listRejects, type Rejects, type RejectsContext } from "./rejects.js";

/** Its DuckDB holds the table of unknown phantoms. */
export interface AcceptContext extends RejectsContext {
  folded: Folded;
  files: FoldFiles;
}

export interface Acceptance extends Omit<Rejects, "rejected"> {
  accepted: Accepted;
}

type Dropped = { grp: number; staged: number; folded: number };

function problemsQuery({ folded, files }: AcceptContext): string {
  const unreadable = `SELECT record, problem FROM ${parquet(files.problems())}`;
  if (existsSync(files.origins())) {
    return `${unreadable} UNION ALL
      SELECT record, '${REASONS.duplicate}: its key is ' || CASE WHEN repeats THEN 'on an earlier line' ELSE 'in the database' END
      FROM ${parquet(files.origins())} WHERE repeats OR ordinal IN (FROM found)`;
  }
  if (folded.phantomCount === 0) return unreadable;
  const names = folded.vertexSets.map(
    ({ name, key }, set) =>
      `SELECT ordinal, ${describeKey(name, key, "p")} AS name FROM ${parquet(files.phantoms(set))}`,
  );
  return `${unreadable} UNION ALL
    SELECT record, '${REASONS.noEndpoint}: there is no ' || array_to_string(list_sort(list(DISTINCT name)), ' and no ')
    FROM (SELECT record, unnest([s, t]) AS ordinal FROM ${parquet(files.dangling())})
    JOIN unknown USING (ordinal) JOIN (${unionAll(names)}) USING (ordinal) GROUP BY record`;
}

/** For a fold with no rejects and no phantoms. */
export async function acceptAll(
  { edgeGroups }: Folded,
  alreadyStored: number,
  rejectsPath?: string,
): Promise<Acceptance> {
  await beginRejects(rejectsPath);
  const accepted = { edgeGroups, dangling: edgeGroups.map(() => 0), rejected: 0, alreadyStored };
  return { accepted, charged: 0, firstCharged: [] };
}

/** The edges with an unknown end, by their group. */
async function countDangling({ duck, folded, files }: AcceptContext): Promise<Map<number, Dropped>> {
  if (folded.phantomCount === 0 || folded.edgeSets.length === 0) return new Map();
  const edges = folded.edgeSets.map((_, set) => `SELECT s, t, grp, staged FROM ${parquet(files.edges(set))}`);
  const counts = await duck.rows<Dropped>(
    `SELECT grp, sum(staged) AS staged, count(*) AS folded FROM (${unionAll(edges)}) WHERE ${HAS_UNKNOWN_END} GROUP BY grp`,
  );
  return new Map(counts.map((count) => [count.grp, count]));
}

/** Decides which edges are rejects, and writes rejects.csv. */
export async function accept(context: AcceptContext): Promise<Acceptance> {
  const { rejected, ...charges } = await listRejects(context, problemsQuery(context));
  const { duck, folded } = context;
  const alreadyStored = await duck.number(`SELECT count(*) FROM found WHERE ordinal < ${folded.vertexCount}`);
  const lost = await countDangling(context);
  const dangling = folded.edgeGroups.map((_, index) => lost.get(index)?.staged ?? 0);
  const edgeGroups = folded.edgeGroups.map((group, index) => ({
    ...group,
    folded: group.folded - (lost.get(index)?.folded ?? 0),
    rejected: group.rejected + (lost.get(index)?.staged ?? 0),
  }));
  return { accepted: { edgeGroups, dangling, rejected, alreadyStored }, ...charges };
}
