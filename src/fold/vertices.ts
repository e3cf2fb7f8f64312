import { literal, numbered, unionAll } from "../duckdb/sql.js";
import { columnsOf } from "../plan/plan.js";
import type { NodeGroup } from "../staging/folded.js";
import { ROWS_PER_RECORD } from "../staging/staged.js";
import { refuse } from "../util/errors.js";
import { at, sum } from "../util/lists.js";
import { figure } from "../util/wording.js";
import { collapseRepeats, stagedRows } from "./collapse.js";
import { type FoldContext, keysTable } from "./context.js";
import { describeKey } from "./describe.js";
import { checkDuplicates, checkIdCollisions, noteSpacedKeys } from "./duplicates.js";
import { gatherValues } from "./gather.js";
import { addGroups, groupRows, hasRoles, storedColumns } from "./groups.js";

export interface FoldedVertices {
  nodeGroups: NodeGroup[];
  vertexCount: number;
  phantomCount: number;
  phantomsBySet: number[];
}

/** Makes `vertices`, with a row for each key and a `rowid` from 0 up. Rows that need no merging are not sorted. */
async function makeVertices(
  { duck, staged, policy, rowsFile }: FoldContext,
  index: number,
  rows: string,
  identity: string[],
): Promise<"TABLE" | "VIEW"> {
  const set = at(staged.layout.vertexSets, index);
  const { isFolded, counts = [] } = at(staged.vertices, index);
  const { query, hasRepeats } = isFolded
    ? { query: `SELECT *, 1 AS staged FROM (${rows})`, hasRepeats: false }
    : await collapseRepeats(duck, rows, { set, identity, policy, rowsFile, kind: "nodes" });
  const [only, other] = counts;
  if (!hasRepeats && only?.isDense && !other && !hasRoles(set)) {
    await duck.run(
      `CREATE VIEW vertices AS SELECT first_pos // ${ROWS_PER_RECORD} - ${only.firstRecord} AS rowid, * FROM (${query})`,
    );
    return "VIEW";
  }
  const isInOrder = isFolded || (!hasRepeats && only?.isFlat && !other);
  await duck.run(`CREATE TABLE vertices AS FROM (${query}) ${isInOrder ? "" : "ORDER BY first_pos"}`);
  return "TABLE";
}

async function foldSet(context: FoldContext, index: number, firstOrdinal: number, next: number): Promise<NodeGroup[]> {
  const { duck, staged, files } = context;
  await gatherValues(context, index);
  const set = at(staged.layout.vertexSets, index);
  const { skipped, rejected, rows: queries } = at(staged.vertices, index);
  const rows = stagedRows(queries, { p: columnsOf(set) });
  const identity = numbered("p", set.key.length);
  const kind = await makeVertices(context, index, rows, identity);
  const { rows: grouped, groups } = await groupRows(duck, "vertices", set, { own: index, next, skipped, rejected });
  if (groups.some(({ staged, folded }) => staged > folded)) {
    await checkIdCollisions(context, index);
    await checkDuplicates(context, { set, rows, identity, name: describeKey(set.name, set.key, "p") });
  }
  await duck.run(
    `COPY (SELECT position + ${firstOrdinal} AS ordinal, grp, ${storedColumns(set)} FROM (${grouped}))
       TO ${literal(files.vertices(index))} (FORMAT parquet, ROW_GROUP_SIZE 32768);
     CREATE TABLE ${keysTable(index)} AS SELECT rowid + ${firstOrdinal} AS ordinal, ${identity} FROM vertices;
     DROP ${kind} vertices`,
  );
  await noteSpacedKeys(context, index);
  return groups.map(({ labels = [], ...rest }) => ({ ...rest, labels: [set.label ?? [], labels].flat() }));
}

/** Numbers the keys that edges refer to and no vertex has. Returns how many there are. */
async function addPhantoms({ duck, staged, files }: FoldContext, index: number, firstOrdinal: number): Promise<number> {
  const key = numbered("p", at(staged.layout.vertexSets, index).key.length);
  const { references } = at(staged.vertices, index);
  const keys = keysTable(index);
  const insert = `INSERT INTO ${keys} SELECT ${firstOrdinal - 1} + row_number() OVER (ORDER BY ${key}), ${key}
    FROM (SELECT DISTINCT ${key} FROM (${unionAll(references)}) ANTI JOIN ${keys} USING (${key}))`;
  const added = references.length > 0 ? await duck.run(insert) : 0;
  await duck.run(
    `COPY (SELECT ordinal, ${index} AS grp, ${key} FROM ${keys} WHERE ordinal >= ${firstOrdinal})
     TO ${literal(files.phantoms(index))} (FORMAT parquet)`,
  );
  return added;
}

/** Ordinals are read as integers of 32 bits. */
const MOST_VERTICES = 2 ** 31 - 1;

export async function foldVertices(context: FoldContext): Promise<FoldedVertices> {
  const nodeGroups: NodeGroup[] = new Array(context.staged.vertices.length);
  let vertexCount = 0;
  for (const index of context.staged.vertices.keys()) {
    const groups = await foldSet(context, index, vertexCount, nodeGroups.length);
    addGroups(nodeGroups, groups);
    vertexCount += sum(groups.map(({ folded }) => folded));
  }
  const phantomsBySet: number[] = [];
  for (const index of context.staged.vertices.keys())
    phantomsBySet.push(await addPhantoms(context, index, vertexCount + sum(phantomsBySet)));
  const phantomCount = sum(phantomsBySet);
  if (vertexCount + phantomCount > MOST_VERTICES)
    refuse(`The input has over ${figure(MOST_VERTICES)} nodes, which is the limit. Split it, and load with --merge.`);
  return { nodeGroups, vertexCount, phantomCount, phantomsBySet };
}

/** Notes where each vertex of the only set came from, so that ignored rows can be found in the input. */
export async function saveOrigins({ duck, staged, files }: FoldContext): Promise<void> {
  const key = numbered("p", at(staged.layout.vertexSets, 0).key.length);
  await duck.run(
    `COPY (SELECT pos // ${ROWS_PER_RECORD} AS record, ordinal, pos > min(pos) OVER (PARTITION BY ordinal) AS repeats
       FROM (${unionAll(at(staged.vertices, 0).rows)}) JOIN ${keysTable(0)} USING (${key}))
     TO ${literal(files.origins())} (FORMAT parquet)`,
  );
}
