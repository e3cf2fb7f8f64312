import { statSync } from "node:fs";
import type { Duck } from "../duckdb/duck.js";
import { unionAll } from "../duckdb/sql.js";
import { partsOf } from "../plan/expr.js";
import { filesOf, type InputFile, type LoadPlan, nodesOf } from "../plan/plan.js";
import type { RowsFile } from "../staging/rowsfile.js";
import type { FileSpan, RecordCounts, Staged } from "../staging/staged.js";
import { refuse } from "../util/errors.js";
import { at, sum } from "../util/lists.js";
import type { Progress } from "../util/progress.js";
import { counted, figure } from "../util/wording.js";
import { defineReaders } from "../values/macros.js";
import type { Table } from "./formats/format.js";
import { PARQUET } from "./formats/parquet.js";
import { formatOf, openTable, wantedFields } from "./formats/registry.js";
import { checkNamedFields } from "./mapping/absent.js";
import { bindExpressions } from "./mapping/binding.js";
import { gatherEvidence, type ReadSource } from "./mapping/evidence.js";
import { inferTypes, observeTypes } from "./mapping/infer.js";
import { askForIntegers } from "./mapping/integers.js";
import { withListEnds } from "./mapping/listends.js";
import { askForRows, dropWrongGuesses, observeRows } from "./mapping/packedsteps.js";
import { RecordMapping } from "./mapping/recordmapping.js";
import { type OpenedSource, undeclaredFields, withSlots } from "./mapping/slots.js";
import { spreadObjects } from "./mapping/spread.js";
import { addRows } from "./mapping/stagedrows.js";
import { StagedTable } from "./mapping/stagedtable.js";

interface Input {
  file: InputFile;
  /** Nothing, for an empty file. */
  table?: Table;
}

async function noteChecks(duck: Duck, { source, table, checks }: RecordMapping, progress: Progress): Promise<void> {
  for (const notice of table.notices) progress.notice(notice);
  for (const [index, { sql, level }] of checks.entries()) {
    const [found] = await duck.rows<{ count: number; example: string }>(
      `SELECT count(DISTINCT record) AS count, min({r: record, v: ${sql}}).v AS example
       FROM ${table.rowsOf([level])} WHERE ${sql} IS NOT NULL`,
    );
    if (!found?.count) continue;
    const { message, outcome = "That part is left out." } = at(source.checks, index);
    progress.notice(
      `In ${counted(found.count, "record")} of ${source.name}, ${message}, first ${found.example}. ${outcome}`,
    );
  }
}

function checkWhole({ name, options: { statedRecords = 0 } }: InputFile, records: number): void {
  if (records < statedRecords)
    refuse(
      `${name} says that it has ${counted(statedRecords, "record")}, and it has ${figure(records)}. It seems to be cut short, so get it again.`,
    );
}

const MOST_FILES_TOGETHER = 1024;

/** Returns the records of each file. Files of one layout share a statement, which costs more than a small file does. */
async function insertFiles(duck: Duck, mapping: RecordMapping, inputs: Input[], progress: Progress): Promise<number[]> {
  const { table } = at(inputs, 0);
  if (!table) return inputs.map(() => 0);
  const statement = (query: string): string => mapping.insertFrom(table, query);
  const files = inputs.map(({ file }) => file);
  const counts =
    table.insertAll && files.length > 1
      ? await table.insertAll(duck, files, statement)
      : [await table.insert(duck, statement)];
  progress.advance(sum(counts));
  return counts;
}

function runsOfLayouts(inputs: Input[]): Input[][] {
  const runs: Input[][] = [];
  for (const input of inputs) {
    const [run, key] = [runs.at(-1), input.table?.layoutKey];
    if (key && run && run[0]?.table?.layoutKey === key && run.length < MOST_FILES_TOGETHER) run.push(input);
    else runs.push([input]);
  }
  return runs;
}

type Opened = OpenedSource & { inputs: Input[]; runs: Input[][] };

/** Every header is checked before any file is read through. */
async function openSources(duck: Duck, plan: LoadPlan, progress: Progress): Promise<Opened[]> {
  const opened: Opened[] = [];
  for (const source of plan.sources) {
    const [inputs, wanted, types] = [[] as Input[], wantedFields(source), new Map<string, string>()];
    const hasSql = nodesOf(source)
      .flatMap(partsOf)
      .some(({ op }) => op === "sql" || op === "kept");
    for (const file of source.files) {
      duck.settings.signal.throwIfAborted();
      const table = await openTable(duck, file, source, progress, wanted);
      inputs.push({ file, table });
      if (!table && !source.mayBeEmpty && !file.mayBeEmpty)
        progress.notice(`${file.name} ${file.options.isSequel ? "has no new messages" : "is empty"}.`);
      if (table && hasSql) await bindExpressions(duck, source, table, types);
    }
    const runs = runsOfLayouts(inputs);
    const tables = runs.flatMap((run) => at(run, 0).table ?? []);
    for (const table of tables) await table.guessTypes?.(undeclaredFields(plan, source));
    opened.push({ source: await withListEnds(duck, source, inputs), tables, inputs, runs });
  }
  return opened;
}

/** Fills a table for each source. Returns the plan with its slots, and the records of each source's files. */
async function readSources(
  duck: Duck,
  asked: LoadPlan,
  opened: Opened[],
  rowsFile: RowsFile,
  progress: Progress,
): Promise<{ plan: LoadPlan; sources: ReadSource[]; recordCounts: number[][] }> {
  const plan = withSlots(asked, opened);
  const sources = opened.map(({ source, tables, inputs, runs }, index): ReadSource & { runs: Input[][] } => {
    const mapping = new RecordMapping(plan, source, new StagedTable(`source${index}`, source.levels, tables));
    askForIntegers(plan, source, tables);
    askForRows(source, mapping.table, rowsFile);
    return {
      runs,
      inputs: inputs.flatMap(({ file, table }) => (table ? { file, table } : [])),
      mapping,
      firstRecord: 0,
    };
  });
  const recordCounts = await duck.each(sources, async (own, { runs, mapping }) => {
    await own.run(`CREATE OR REPLACE TABLE ${mapping.table.name} (${mapping.table.definition()})`);
    const counts: number[] = [];
    for (const run of runs) counts.push(...(await insertFiles(own, mapping, run, progress)));
    await checkNamedFields(own, mapping, runs.flat(), progress);
    await observeTypes(own, mapping.table);
    observeRows(mapping.table);
    return counts;
  });
  if (sources.filter(({ mapping }) => dropWrongGuesses(mapping.table)).length === 0)
    return { plan, sources, recordCounts };
  // Every value has now been seen, so the guesses that are left will hold.
  progress.advance(-sum(recordCounts.flat()));
  return readSources(duck, asked, opened, rowsFile, progress);
}

/** Reads and converts the whole input into DuckDB. A record's row id is its number, so order costs no column. */
export async function stage(duck: Duck, asked: LoadPlan, rowsFile: RowsFile, progress: Progress): Promise<Staged> {
  const texts = filesOf(asked).filter((file) => formatOf(file) !== PARQUET);
  duck.pool.expect(sum(texts.map(({ path }) => statSync(path).size)));
  const opened = await openSources(duck, asked, progress);
  await defineReaders(duck);
  const { plan, sources, recordCounts } = await readSources(duck, asked, opened, rowsFile, progress);
  const spans: FileSpan[] = [];
  let firstRecord = 0;
  for (const [source, counts] of recordCounts.entries()) {
    at(sources, source).firstRecord = firstRecord;
    const blocks = new Map(at(sources, source).inputs.flatMap(({ table }) => [...(table.blocks ?? [])]));
    for (const [file, records] of counts.entries()) {
      checkWhole(at(at(plan.sources, source).files, file), records);
      spans.push({ source, file, firstRecord, records, blocks: blocks.get(at(at(plan.sources, source).files, file)) });
      firstRecord += records;
    }
    await noteChecks(duck, at(sources, source).mapping, progress);
  }
  const all = unionAll(
    sources.map(
      (each) => `SELECT rowid + ${each.firstRecord} AS record, blank, problem FROM ${each.mapping.table.name}`,
    ),
  );
  const counts = `SELECT count(*) AS read, count(*) FILTER (blank) AS blank, count(problem) AS rejected FROM (${all})`;
  const mappings = sources.map(({ mapping }) => mapping);
  const staged: Staged = {
    // Before objects are spread, which changes the steps' columns.
    evidence: await gatherEvidence(duck, plan, sources),
    layout: inferTypes(await spreadObjects(duck, plan, mappings, progress), mappings, progress),
    vertices: plan.vertexSets.map(() => ({ rows: [], counts: [], references: [], skipped: 0, rejected: 0 })),
    edges: plan.edgeSets.map(() => ({ rows: [], counts: [], skipped: 0, rejected: 0 })),
    problems: `SELECT record, problem FROM (${all}) WHERE problem IS NOT NULL`,
    spans,
    records: at(await duck.rows<RecordCounts>(counts), 0),
  };
  const countings = sources.flatMap((source) =>
    addRows(staged, source.mapping, source.firstRecord, plan.syncs === true),
  );
  await duck.each(countings, (own, count) => count(own));
  return staged;
}
