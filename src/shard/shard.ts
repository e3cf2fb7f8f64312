import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { at, sum } from "../lists.js";
import { columnsOf } from "../plan/plan.js";
import { HAS_UNKNOWN_END } from "../staging/accepted.js";
import { jsonArray } from "../staging/columns.js";
import type { Duck } from "../staging/duck.js";
import { type Folded, type FoldFiles, longTextsOf } from "../staging/folded.js";
import type { LongTexts } from "../staging/longtexts.js";
import type { Chunk } from "../staging/shards.js";
import { literal, parquet, unionAll } from "../staging/sql.js";
import { cut, readBlocks } from "./cut.js";

export interface ShardContext {
  duck: Duck;
  folded: Folded;
  files: FoldFiles;
  folder: string;
  chunkSize: number;
  /** Rows of a group stay together, for a server that needs a statement for each group. */
  byGroup?: boolean;
}

export interface EdgeSharding {
  /** How many chunks should be able to run at once without sharing a node. */
  writers: number;
  withKeys: boolean;
  firstId: number;
}

const LEAST_EDGES_PER_CELL = 500;

async function restoreLongTexts(path: string, longTexts: LongTexts, signal: AbortSignal): Promise<void> {
  async function* pieces(): AsyncGenerator<string> {
    for await (const block of readBlocks(path, signal)) yield* longTexts.restored(block.toString());
  }
  await writeFile(`${path}.whole`, pieces(), { signal });
  await rename(`${path}.whole`, path);
}

async function writeShard(
  context: ShardContext,
  file: string,
  lines: string,
  firstId: number,
  buckets = 0,
): Promise<Chunk[]> {
  const { duck, folder, chunkSize } = context;
  const path = join(folder, file);
  await duck.run(
    `COPY (${lines}) TO ${literal(path)} (FORMAT csv, HEADER false, QUOTE '', DELIMITER '\x01', NEW_LINE '\\n')`,
  );
  const longTexts = longTextsOf(context.folded, context.files);
  if (longTexts) await restoreLongTexts(path, longTexts, duck.settings.signal);
  const pieces = await cut(path, buckets > 0 ? "edges" : "nodes", chunkSize, duck.settings.signal);
  return pieces.map(({ cell, ...piece }, index) => ({
    id: firstId + index,
    file,
    ...piece,
    buckets: buckets > 0 ? [Math.floor(cell / buckets), cell % buckets] : [],
  }));
}

/** Each chunk holds rows of one set. */
export async function shardNodes(context: ShardContext, kind: "vertices" | "phantoms", firstId = 0): Promise<Chunk[]> {
  let chunks: Chunk[] = [];
  for (const [index, set] of context.folded.vertexSets.entries()) {
    const values = jsonArray(kind === "vertices" ? columnsOf(set) : set.key);
    const lines = `SELECT concat('[', ordinal, ',', grp, ',', ${values}, ']') FROM ${parquet(context.files[kind](index))}
      ${context.byGroup && context.folded.nodeGroups.length > context.folded.vertexSets.length ? "ORDER BY grp, ordinal" : ""}`;
    chunks = chunks.concat(await writeShard(context, `${kind}-${index}.jsonl`, lines, firstId + chunks.length));
  }
  return chunks;
}

function edgeRows({ folded, files }: ShardContext, index: number, withKeys: boolean): string {
  const set = at(folded.edgeSets, index);
  const known = folded.phantomCount > 0 ? `NOT ${HAS_UNKNOWN_END}` : "true";
  const keysOf = (end: number): string => {
    const key = `concat(${jsonArray(at(folded.vertexSets, end).key)}) AS key`;
    return unionAll(
      [files.vertices(end), files.phantoms(end)].map((path) => `SELECT ordinal, ${key} FROM ${parquet(path)}`),
    );
  };
  const keys = withKeys ? ", ',[', a.key, ',', b.key, ']'" : "";
  const joins = withKeys
    ? `JOIN (${keysOf(set.source)}) AS a ON a.ordinal = s JOIN (${keysOf(set.target)}) AS b ON b.ordinal = t`
    : "";
  return `SELECT s, t, grp, concat(s, ',', t, ',', grp, ',', ${jsonArray(columnsOf(set))}${keys}, ']') AS rest
    FROM ${parquet(files.edges(index))} ${joins} WHERE ${known}`;
}

/** Each writer holds two. Spare ones let many writers find a free pair, but each makes a commit touch more nodes. */
function countBuckets(writers: number, edges: number): number {
  const most = Math.floor(Math.sqrt((2 * edges) / LEAST_EDGES_PER_CELL));
  return Math.max(1, Math.min(3 * writers - 2, most));
}

/**
 * Nodes go into buckets of equal total degree, and an edge into the cell of its ends' buckets. Within a cell, edges
 * are ordered by their end of higher degree, so that a commit touches few nodes. Needs the table of unknown phantoms.
 */
export async function shardEdges(
  context: ShardContext,
  { writers, withKeys, firstId }: EdgeSharding,
): Promise<Chunk[]> {
  const { duck, folded, files } = context;
  const total = sum(folded.edgeGroups.map((group) => group.folded));
  if (total === 0) return [];
  const buckets = countBuckets(writers, total);
  const sets = [...folded.edgeSets.keys()];
  const ends = sets.flatMap((set) =>
    ["s", "t"].map((end) => `SELECT ${end} AS node FROM ${parquet(files.edges(set))}`),
  );
  await duck.run(
    `CREATE TABLE degrees AS
     SELECT node, degree, ((sum(degree) OVER (ORDER BY node ROWS UNBOUNDED PRECEDING) - degree)::BIGINT * ${buckets} // ${2 * total})::INTEGER AS bucket
     FROM (SELECT node, count(*) AS degree FROM (${unionAll(ends)}) GROUP BY node)`,
  );
  const lines = `SELECT concat('[', cell, ',', rest) FROM (
      SELECT least(a.bucket, b.bucket) * ${buckets} + greatest(a.bucket, b.bucket) AS cell, rest, s, t, grp,
        CASE WHEN a.degree >= b.degree THEN s ELSE t END AS hub
      FROM (${unionAll(sets.map((set) => edgeRows(context, set, withKeys)))})
      JOIN degrees AS a ON a.node = s JOIN degrees AS b ON b.node = t)
    ORDER BY cell, ${context.byGroup ? "grp," : ""} hub, (s + t - hub) * 2 + (s = hub)::INTEGER`;
  return writeShard(context, "edges.jsonl", lines, firstId, buckets);
}
