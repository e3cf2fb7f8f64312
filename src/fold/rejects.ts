/** Writes rejects.csv. Finding a record's line means reading its file again, so many rejects are shared among threads. */
import { createReadStream, createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { devNull } from "node:os";
import { pipeline } from "node:stream/promises";
import { stringify } from "csv-stringify/sync";
import type { Duck } from "../duckdb/duck.js";
import { onDuckThreads } from "../duckdb/duckthreads.js";
import { literal, parquet } from "../duckdb/sql.js";
import type { InputFile } from "../plan/plan.js";
import { fileOf, type LocatedInput, withLocator } from "../read/locator.js";
import { VectorCells } from "../staging/cells.js";
import { PRIVATE_FILE } from "../staging/directory.js";
import { type Locator, REASONS } from "../staging/staged.js";
import { at, range, sum } from "../util/lists.js";

export interface Reject {
  file: string;
  line: number;
  reason: string;
  detail: string;
  record: string;
}

export interface RejectsContext {
  duck: Duck;
  input: LocatedInput;
  /** Without it, rejects are only counted. */
  rejectsPath?: string;
  /** Whether a reason counts against the budget. */
  isCharged(reason: string): boolean;
  /** Called with the files that are about to be read again. */
  beforeReading(files: InputFile[]): Promise<unknown>;
}

export interface Rejects {
  rejected: number;
  /** The rejects that count against the budget, and the first few of them. */
  charged: number;
  firstCharged: Reject[];
}

interface RejectsTask {
  /** For each record, in order, its number and its problem. */
  query: string;
  input: LocatedInput;
  chargedReasons: string[];
  /** The file that its lines are added to. */
  path: string;
}

const REJECTS_SHOWN = 3;
const MOST_CHARACTERS_AT_ONCE = 1 << 20;
const REJECTS_WORTH_A_THREAD = 50_000;
/** Even one reject may take a pass over all the records before it. */
const RECORDS_WORTH_A_THREAD = 2_000_000;
const REASON = "split_part(problem, ': ', 1)";

export function beginRejects(path = devNull): Promise<void> {
  const header = stringify([["file", "line", "reason", "detail", "record"]]);
  return pipeline([header], createWriteStream(path, { mode: PRIVATE_FILE }));
}

const appendingTo = (path: string): NodeJS.WritableStream =>
  createWriteStream(path, { flags: "a", mode: PRIVATE_FILE });

/** The rejects come many at a time, since a stream costs more for each piece than a line takes to write. */
async function* located(duck: Duck, query: string, locator: Locator): AsyncGenerator<Reject[]> {
  for await (const { rows, vectors } of duck.batches(query)) {
    const [records, problems] = [new VectorCells("INT", at(vectors, 0)), new VectorCells("STRING", at(vectors, 1))];
    const found: Reject[] = [];
    for (let row = 0, characters = 0; row < rows; row++) {
      const problem = problems.json(row) as string;
      const [reason = ""] = problem.split(": ", 1);
      const { file, line, text } = await locator.find(records.json(row) as number);
      found.push({ file, line, reason, detail: problem.slice(reason.length + 2), record: text });
      characters += text.length;
      if (characters < MOST_CHARACTERS_AT_ONCE) continue;
      yield found.splice(0);
      characters = 0;
    }
    yield found;
  }
}

/** Returns the first few that are charged. */
export async function writeRejects(duck: Duck, { query, input, chargedReasons, path }: RejectsTask): Promise<Reject[]> {
  const shown: Reject[] = [];
  async function* lines(locator: Locator): AsyncGenerator<string> {
    for await (const rejects of located(duck, query, locator)) {
      const charged = rejects.filter(({ reason }) => chargedReasons.includes(reason));
      shown.push(...charged.slice(0, REJECTS_SHOWN - shown.length));
      const rows = rejects.map(({ file, line, reason, detail, record }) => [file, line, reason, detail, record]);
      yield stringify(rows, { escape_formulas: true });
    }
  }
  await withLocator(duck, input, (locator) => pipeline(lines(locator), appendingTo(path)));
  return shown;
}

async function filesWith(duck: Duck, records: string, input: LocatedInput): Promise<InputFile[]> {
  const spans = input.spans.filter((span) => span.records > 0);
  const starts = `SELECT unnest([${spans.map(({ firstRecord }) => firstRecord)}]::BIGINT[]) AS start`;
  const found = await duck.rows<{ start: number }>(
    `SELECT DISTINCT start FROM (${records}) ASOF JOIN (${starts}) ON record >= start`,
  );
  const used = new Set(found.map(({ start }) => start));
  return spans.filter(({ firstRecord }) => used.has(firstRecord)).map((span) => fileOf(input, span));
}

/** `problems` is a query for each `record` that has a `problem`. */
export async function listRejects(context: RejectsContext, problems: string): Promise<Rejects> {
  const { duck, input, rejectsPath, isCharged } = context;
  const sorted = duck.scratchPath("problems.parquet");
  await duck.run(
    `COPY (SELECT record::BIGINT AS record, problem FROM (${problems}) ORDER BY record) TO ${literal(sorted)}`,
  );
  const counts = await duck.rows<{ reason: string; count: number }>(
    `SELECT ${REASON} AS reason, count(*) AS count FROM ${parquet(sorted)} GROUP BY reason`,
  );
  const rejects = counts.filter(({ reason }) => reason !== REASONS.duplicate);
  const charges = rejects.filter(({ reason }) => isCharged(reason));
  const [all = 0, rejected = 0, charged = 0] = [counts, rejects, charges].map((each) =>
    sum(each.map(({ count }) => count)),
  );
  const chargedReasons = charges.map(({ reason }) => reason);
  await beginRejects(rejectsPath);
  const listed = rejectsPath ? all : Math.min(charged, REJECTS_SHOWN);
  if (listed === 0) return { rejected, charged, firstCharged: [] };
  const records = rejectsPath
    ? `FROM ${parquet(sorted)}`
    : `FROM ${parquet(sorted)} WHERE ${REASON} IN (${chargedReasons.map(literal)}) LIMIT ${listed}`;
  await context.beforeReading(await filesWith(duck, records, input));
  const parts = Math.min(duck.settings.threads, Math.ceil(listed / REJECTS_WORTH_A_THREAD));
  const tasks = range(parts).map((part): RejectsTask => {
    const share = parts > 1 ? ` WHERE file_row_number // ${Math.ceil(listed / parts)} = ${part}` : "";
    const path = part > 0 ? duck.scratchPath("rejects.csv") : (rejectsPath ?? devNull);
    return { query: records + share, input, chargedReasons, path };
  });
  const isLarge =
    listed > REJECTS_WORTH_A_THREAD || sum(input.spans.map((span) => span.records)) >= RECORDS_WORTH_A_THREAD;
  const shown = await onDuckThreads(duck, "writeRejects", writeRejects, tasks, { isLarge });
  for (const { path } of tasks.slice(1)) {
    await pipeline(createReadStream(path, { highWaterMark: MOST_CHARACTERS_AT_ONCE }), appendingTo(at(tasks, 0).path));
    await rm(path);
  }
  return { rejected, charged, firstCharged: shown.flat().slice(0, REJECTS_SHOWN) };
}
