import { createWriteStream, existsSync } from "node:fs";
import { devNull } from "node:os";
import { pipeline } from "node:stream/promises";
import { stringify } from "csv-stringify/sync";
import type { Duck } from "../duckdb/duck.js";
import { parquet, unionAll } from "../duckdb/sql.js";
import { type Accepted, HAS_UNKNOWN_END } from "../staging/accepted.js";
import { VectorCells } from "../staging/cells.js";
import { PRIVATE_FILE } from "../staging/directory.js";
import type { Folded, FoldFiles } from "../staging/folded.js";
import { type Locator, REASONS } from "../staging/staged.js";
import { at } from "../util/lists.js";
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
  /** Without it, rejects are only counted. */
  rejectsPath?: string;
  /** Whether a reason counts against the budget. */
  isCharged(reason: string): boolean;
}

export interface Acceptance {
  accepted: Accepted;
  /** The rejects that count against the budget, and the first few of them. */
  charged: number;
  firstCharged: Reject[];
}

type Dropped = { grp: number; staged: number; folded: number };

const REJECTS_SHOWN = 3;
const MOST_CHARACTERS_AT_ONCE = 1 << 20;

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

/** The rejects come many at a time, since a stream costs more for each piece than a line takes to write. */
function writeRejects(batches: AsyncIterable<Reject[]> | Reject[][], path = devNull): Promise<void> {
  async function* lines(): AsyncGenerator<string> {
    yield stringify([["file", "line", "reason", "detail", "record"]]);
    for await (const rejects of batches) {
      const rows = rejects.map(({ file, line, reason, detail, record }) => [file, line, reason, detail, record]);
      yield stringify(rows, { escape_formulas: true });
    }
  }
  return pipeline(lines, createWriteStream(path, { mode: PRIVATE_FILE }));
}

/** For a fold with no rejects and no phantoms. */
export async function acceptAll(
  { edgeGroups }: Folded,
  alreadyStored: number,
  rejectsPath?: string,
): Promise<Acceptance> {
  await writeRejects([], rejectsPath);
  const accepted = { edgeGroups, dangling: edgeGroups.map(() => 0), rejected: 0, alreadyStored };
  return { accepted, charged: 0, firstCharged: [] };
}

/** Goes through the rejects in order. Finding a line means reading its file, so only those that are shown are found. */
async function listRejects(context: AcceptContext): Promise<Omit<Acceptance, "accepted"> & { rejected: number }> {
  const { duck, locator, rejectsPath, isCharged } = context;
  const counts = { rejected: 0, charged: 0, firstCharged: [] as Reject[] };
  async function* rejects(): AsyncGenerator<Reject[]> {
    const query = `SELECT record::BIGINT, problem FROM (${problemsQuery(context)}) ORDER BY record`;
    for await (const { rows, vectors } of duck.batches(query)) {
      const [records, problems] = [new VectorCells("INT", at(vectors, 0)), new VectorCells("STRING", at(vectors, 1))];
      const found: Reject[] = [];
      for (let row = 0, characters = 0; row < rows; row++) {
        const problem = problems.json(row) as string;
        const [reason = ""] = problem.split(": ", 1);
        if (reason !== REASONS.duplicate) counts.rejected++;
        const isShown = reason !== REASONS.duplicate && isCharged(reason) && counts.charged++ < REJECTS_SHOWN;
        if (!isShown && !rejectsPath) continue;
        const { file, line, text } = await locator.find(records.json(row) as number);
        const reject = { file, line, reason, detail: problem.slice(reason.length + 2), record: text };
        if (isShown) counts.firstCharged.push(reject);
        found.push(reject);
        characters += text.length;
        if (characters < MOST_CHARACTERS_AT_ONCE) continue;
        yield found.splice(0);
        characters = 0;
      }
      yield found;
    }
  }
  await writeRejects(rejects(), rejectsPath);
  return counts;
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
  const { rejected, ...charges } = await listRejects(context);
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
