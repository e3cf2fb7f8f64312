import { at, sum } from "../lists.js";
import { columnsOf, type DuplicatePolicy } from "../plan/plan.js";
import type { Duck } from "../staging/duck.js";
import type { FoldFiles, NodeGroup } from "../staging/folded.js";
import { literal, numbered, unionAll } from "../staging/sql.js";
import type { Locator, Staged } from "../staging/staged.js";
import { collapse, stagedRows } from "./collapse.js";
import { describeKey } from "./describe.js";
import { failOnDuplicate } from "./duplicates.js";

export interface FoldContext {
  duck: Duck;
  staged: Staged;
  files: FoldFiles;
  policy: DuplicatePolicy;
  locator: Locator;
}

export interface FoldedVertices {
  nodeGroups: NodeGroup[];
  vertexCount: number;
  phantomCount: number;
}

/** The table of a set's keys and their ordinals, phantoms included, that edges are joined to. */
export function keysTable(set: number): string {
  return `keys${set}`;
}

async function foldSet(context: FoldContext, index: number, firstOrdinal: number): Promise<NodeGroup> {
  const { duck, staged, files, policy, locator } = context;
  const set = at(staged.layout.vertexSets, index);
  const { skipped, rejected, rows: queries } = at(staged.vertices, index);
  const rows = stagedRows(queries, { p: columnsOf(set) });
  const identity = numbered("p", set.key.length);
  const collapsed = await collapse(duck, rows, { set, identity, policy });
  await duck.run(`CREATE TABLE vertices AS SELECT * EXCLUDE (first_pos) FROM (${collapsed}) ORDER BY first_pos`);
  const counts = {
    staged: await duck.number("SELECT sum(staged) FROM vertices"),
    folded: await duck.number("SELECT count(*) FROM vertices"),
  };
  if (policy === "fail" && counts.staged > counts.folded) {
    await failOnDuplicate(duck, locator, { rows, identity, description: describeKey(set.name, set.key, "p") });
  }
  const ordinal = `rowid + ${firstOrdinal} AS ordinal`;
  await duck.run(
    `COPY (SELECT ${ordinal}, ${index} AS grp, ${numbered("p", columnsOf(set).length)} FROM vertices)
       TO ${literal(files.vertices(index))} (FORMAT parquet, ROW_GROUP_SIZE 32768);
     CREATE TABLE ${keysTable(index)} AS SELECT ${ordinal}, ${identity} FROM vertices;
     DROP TABLE vertices`,
  );
  return { set: index, labels: set.label === undefined ? [] : [set.label], skipped, rejected, ...counts };
}

async function addPhantoms({ duck, staged, files }: FoldContext, index: number, firstOrdinal: number): Promise<number> {
  const key = numbered("p", at(staged.layout.vertexSets, index).key.length);
  const { references } = at(staged.vertices, index);
  const keys = keysTable(index);
  const added =
    references.length === 0
      ? 0
      : await duck.run(
          `INSERT INTO ${keys} SELECT ${firstOrdinal - 1} + row_number() OVER (ORDER BY ${key}), ${key}
           FROM (SELECT DISTINCT ${key} FROM (${unionAll(references)}) ANTI JOIN ${keys} USING (${key}))`,
        );
  await duck.run(
    `COPY (SELECT ordinal, ${index} AS grp, ${key} FROM ${keys} WHERE ordinal >= ${firstOrdinal})
     TO ${literal(files.phantoms(index))} (FORMAT parquet)`,
  );
  return added;
}

export async function foldVertices(context: FoldContext): Promise<FoldedVertices> {
  const nodeGroups: NodeGroup[] = [];
  const countVertices = (): number => sum(nodeGroups.map(({ folded }) => folded));
  for (const index of context.staged.vertices.keys()) nodeGroups.push(await foldSet(context, index, countVertices()));
  const vertexCount = countVertices();
  let phantomCount = 0;
  for (const index of context.staged.vertices.keys()) {
    phantomCount += await addPhantoms(context, index, vertexCount + phantomCount);
  }
  return { nodeGroups, vertexCount, phantomCount };
}
