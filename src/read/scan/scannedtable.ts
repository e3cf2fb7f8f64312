import { mkdir, rm } from "node:fs/promises";
import { sep } from "node:path";
import type { Duck } from "../../duckdb/duck.js";
import { parquet } from "../../duckdb/sql.js";
import type { Holdings, InputFile } from "../../plan/plan.js";
import type { ScannedBlock } from "../../staging/staged.js";
import { at, range, sum } from "../../util/lists.js";
import { type OutputPlan, type OutputSummary, outputColumns } from "./output.js";
import { joinHoldings } from "./rowpacker.js";
import { type ScanJob, withScanned } from "./scanfiles.js";

/** A query for the scanned records, in order. */
function recordsIn(outputs: OutputSummary[], plan: OutputPlan): string {
  if (outputs.length > 0) return `SELECT * FROM ${parquet(...outputs.map(({ path }) => path))}`;
  return `SELECT ${outputColumns(plan).map(({ name, type }) => `NULL::${type} AS ${name}`)} WHERE false`;
}

/** By the plan's row and slot, what all the outputs have held. */
function holdingsOf(outputs: OutputSummary[], { rows = [] }: OutputPlan): Holdings[][] {
  return rows.map(({ slots }, row) =>
    range(slots).map((slot) => joinHoldings(outputs.map(({ holdings }) => at(at(holdings, row), slot)))),
  );
}

/** Has `scan` write outputs whose paths start with `stem`, and inserts their records. */
export async function insertOutputs(
  duck: Duck,
  plan: OutputPlan,
  scan: (stem: string) => Promise<OutputSummary[]>,
  statement: (records: string) => string,
): Promise<{ records: number; holdings: Holdings[][] }> {
  const folder = duck.scratchPath("outputs");
  await mkdir(folder);
  try {
    const outputs = await scan(folder + sep);
    await duck.run(statement(recordsIn(outputs, plan)));
    return { records: sum(outputs.map(({ rows }) => rows)), holdings: holdingsOf(outputs, plan) };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** What the tables that are scanned on threads have in common. */
export abstract class ScannedTable {
  readonly blocks = new Map<InputFile, ScannedBlock[]>();
  holdings: Holdings[][] = [];

  constructor(protected readonly file: InputFile) {}

  protected abstract job(): Omit<ScanJob, "files">;

  async insert(duck: Duck, statement: (records: string) => string): Promise<number> {
    return at(await this.insertAll(duck, [this.file], statement), 0);
  }

  insertAll(duck: Duck, files: InputFile[], statement: (records: string) => string): Promise<number[]> {
    const job = { ...this.job(), files };
    return withScanned(duck, job, async ({ counts, blocks, outputs }) => {
      await duck.run(statement(recordsIn(outputs, job.output)));
      this.holdings = holdingsOf(outputs, job.output);
      for (const [index, own] of blocks.entries()) if (own.length > 1) this.blocks.set(at(files, index), own);
      return counts;
    });
  }
}
