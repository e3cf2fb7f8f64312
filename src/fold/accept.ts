import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { stringify } from "csv-stringify";
import { type Accepted, HAS_UNKNOWN_END } from "../staging/accepted.js";
import type { Duck } from "../staging/duck.js";
import type { Folded, FoldFiles } from "../staging/folded.js";
import { parquet, unionAll } from "../staging/sql.js";
import { type Locator, REASONS } from "../staging/staged.js";
import { describeKey } from "./describe.js";

export interface Reject {
  file: string;
  line: number;
  reason: string;
  detail: string;
  record: string;
}

export interface AcceptContext {
  /** Holds the table of unknown phantoms. */
  duck: Duck;
  folded: Folded;
  files: FoldFiles;
  locator: Locator;
  rejectsPath: string;
}

const REJECTS_SHOWN = 3;

function problemsQuery({ folded, files }: AcceptContext): string {
  const unreadable = `SELECT record, problem FROM ${parquet(files.problems())}`;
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

async function* rejects(context: AcceptContext): AsyncGenerator<Reject> {
  const problems = context.duck.stream<{ record: number; problem: string }>(
    `${problemsQuery(context)} ORDER BY record`,
  );
  for await (const { record, problem } of problems) {
    const { file, line, text } = await context.locator.find(record);
    const split = problem.indexOf(": ");
    yield { file, line, reason: problem.slice(0, split), detail: problem.slice(split + 2), record: text };
  }
}

async function countDangling({
  duck,
  folded,
  files,
}: AcceptContext): Promise<Map<number, { staged: number; folded: number }>> {
  if (folded.phantomCount === 0) return new Map();
  const edges = folded.edgeSets.map((_, set) => `SELECT s, t, grp, staged FROM ${parquet(files.edges(set))}`);
  const counts = await duck.rows<{ grp: number; staged: number; folded: number }>(
    `SELECT grp, sum(staged) AS staged, count(*) AS folded FROM (${unionAll(edges)}) WHERE ${HAS_UNKNOWN_END} GROUP BY grp`,
  );
  return new Map(counts.map((count) => [count.grp, count]));
}

/** Settles which edges are rejects, and writes rejects.csv. Also returns the first few, for a message. */
export async function accept(context: AcceptContext): Promise<{ accepted: Accepted; firstRejects: Reject[] }> {
  const firstRejects: Reject[] = [];
  let rejected = 0;
  async function* counted(): AsyncGenerator<Reject> {
    for await (const reject of rejects(context)) {
      if (rejected++ < REJECTS_SHOWN) firstRejects.push(reject);
      yield reject;
    }
  }
  const columns = ["file", "line", "reason", "detail", "record"];
  await pipeline(
    counted,
    stringify({ header: true, columns, escape_formulas: true }),
    createWriteStream(context.rejectsPath),
  );
  const lost = await countDangling(context);
  const dangling = context.folded.edgeGroups.map((_, index) => lost.get(index)?.staged ?? 0);
  const edgeGroups = context.folded.edgeGroups.map((group, index) => ({
    ...group,
    folded: group.folded - (lost.get(index)?.folded ?? 0),
    rejected: group.rejected + (lost.get(index)?.staged ?? 0),
  }));
  return { accepted: { edgeGroups, dangling, rejected }, firstRejects };
}
