import { existsSync } from "node:fs";
import { tableOfNumbers } from "../duckdb/numbers.js";
import { parquet, unionAll } from "../duckdb/sql.js";
import type { Accepted } from "../staging/accepted.js";
import type { Folded, FoldFiles } from "../staging/folded.js";
import type { NodeIds } from "../staging/nodeids.js";
import { REASONS } from "../staging/staged.js";
import { describeKey } from "./describe.js";
import { beginRejects, listRejects, type Rejects, type RejectsContext } from "./rejects.js";

export interface AcceptContext extends RejectsContext {
  folded: Folded;
  files: FoldFiles;
  /** Of the nodes that the destination has. */
  ids: NodeIds;
}

export interface Acceptance extends Omit<Rejects, "rejected"> {
  accepted: Accepted;
}

type Dropped = { grp: number; staged: number; folded: number };

function countStored({ vertexCount }: Folded, { cells }: NodeIds): number {
  return cells.subarray(0, vertexCount).reduce((count, cell) => count + Number(cell !== 0), 0);
}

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
export async function acceptAll(folded: Folded, ids: NodeIds, rejectsPath?: string): Promise<Acceptance> {
  const [{ edgeGroups }, alreadyStored] = [folded, countStored(folded, ids)];
  await beginRejects(rejectsPath);
  const accepted = { edgeGroups, dangling: edgeGroups.map(() => 0), rejected: 0, alreadyStored };
  return { accepted, charged: 0, firstCharged: [] };
}

/** The edges with an unknown end, by their group. */
async function countDangling({ duck, folded, files }: AcceptContext): Promise<Map<number, Dropped>> {
  if (folded.phantomCount === 0 || folded.edgeSets.length === 0) return new Map();
  const edges = folded.edgeSets.map((_, set) => `SELECT s, t, grp, staged FROM ${parquet(files.edges(set))}`);
  const counts = await duck.rows<Dropped>(
    `SELECT grp, sum(staged) AS staged, count(*) AS folded FROM (${unionAll(edges)}) WHERE s IN (FROM unknown) OR t IN (FROM unknown) GROUP BY grp`,
  );
  return new Map(counts.map((count) => [count.grp, count]));
}

/** Decides which edges are rejects, and writes rejects.csv. */
export async function accept(context: AcceptContext): Promise<Acceptance> {
  const { duck, folded, ids } = context;
  const { vertexCount, phantomCount } = folded;
  await duck.run(
    `CREATE VIEW found AS SELECT place AS ordinal FROM ${tableOfNumbers(duck, ids.cells)} WHERE number > 0`,
  );
  await duck.run(
    `CREATE TABLE unknown AS SELECT range AS ordinal FROM range(${vertexCount}, ${vertexCount + phantomCount})
     EXCEPT FROM found WHERE ordinal >= ${vertexCount}`,
  );
  const { rejected, ...charges } = await listRejects(context, problemsQuery(context));
  const alreadyStored = countStored(folded, ids);
  const lost = await countDangling(context);
  const dangling = folded.edgeGroups.map((_, index) => lost.get(index)?.staged ?? 0);
  const edgeGroups = folded.edgeGroups.map((group, index) => ({
    ...group,
    folded: group.folded - (lost.get(index)?.folded ?? 0),
    rejected: group.rejected + (lost.get(index)?.staged ?? 0),
  }));
  return { accepted: { edgeGroups, dangling, rejected, alreadyStored }, ...charges };
}
