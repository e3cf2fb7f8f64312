/**
 * A Parquet file's long texts and embeddings. DuckDB folds short values faster than threads could pack them, but it could
 * put long ones aside only through the main thread. So threads pack those, and DuckDB reads the other columns beside them.
 */
import type { Duck } from "../../duckdb/duck.js";
import { onDuckThreads } from "../../duckdb/duckthreads.js";
import { exactPath } from "../../duckdb/sql.js";
import type { Holdings, InputFile } from "../../plan/plan.js";
import { at, groupBy, sum } from "../../util/lists.js";
import type { OutputPlan, OutputSummary } from "../scan/output.js";
import { type ParquetTask, scanParquet } from "../scan/parquettask.js";
import { type RowPlan, rowColumns } from "../scan/rowpacker.js";
import { insertOutputs } from "../scan/scannedtable.js";
import type { ParquetSchema } from "./parquetschema.js";

/** For a row, on average and before compression. */
const LEAST_BULKY_BYTES = 128;
/** A thread gets copies of 2,048 rows at a time, so longer texts take less time and memory if DuckDB puts them aside. */
const MOST_TEXT_BYTES = 16_384;
const TASK_BYTES = 32e6;
/** A thread takes long to load DuckDB. */
const BYTES_WORTH_A_THREAD = 24e6;

export interface BulkyColumn {
  /** Among the file's columns, and among its leaves. */
  place: number;
  leaf: number;
  /** A text, or a list that `readBatch` takes. */
  sql: string;
}

type Group = { rows: number; bytes: number };

/** By leaf, its size in each of the file's row groups. */
async function groupsOf(duck: Duck, file: InputFile, columns: BulkyColumn[]): Promise<Map<number, Group[]>> {
  const chunks = await duck.rows<Group & { leaf: number }>(
    `SELECT column_id AS leaf, row_group_num_rows AS rows, total_uncompressed_size AS bytes
     FROM parquet_metadata(${exactPath(file.path)}) WHERE column_id IN (${columns.map(({ leaf }) => leaf)}) ORDER BY row_group_id`,
  );
  return groupBy(chunks, ({ leaf }) => leaf);
}

/** `types` has DuckDB's type for each column that is read as it is stored. */
export async function findBulky(
  duck: Duck,
  file: InputFile,
  { columns }: ParquetSchema,
  types: Map<number, string>,
): Promise<BulkyColumn[]> {
  const candidates = [...types].flatMap(([place, type]) => {
    const [found, item] = /^VARCHAR$|^(FLOAT|DOUBLE)\[\d*\]$/.exec(type) ?? [];
    return found ? { place, leaf: at(columns, place).leaf, sql: `c${place}${item ? `::${item}[]` : ""}` } : [];
  });
  if (candidates.length === 0) return [];
  const byLeaf = await groupsOf(duck, file, candidates);
  return candidates.filter(({ place, leaf }) => {
    const groups = byLeaf.get(leaf) ?? [];
    if (types.get(place) === "VARCHAR" && groups.some(({ rows, bytes }) => bytes > MOST_TEXT_BYTES * rows))
      return false;
    return sum(groups.map(({ rows, bytes }) => bytes - LEAST_BULKY_BYTES * rows)) > 0;
  });
}

/** What one task reads. Each range is of whole row groups, since DuckDB decodes a group from its start. */
interface Share {
  ranges: { file: InputFile; start: number; end: number }[];
  bytes: number;
}

async function sharesOf(duck: Duck, files: InputFile[], columns: BulkyColumn[]): Promise<Share[]> {
  const shares: Share[] = [{ ranges: [], bytes: 0 }];
  for (const file of files) {
    const leaves = [...(await groupsOf(duck, file, columns)).values()];
    let start = 0;
    for (const [group, { rows }] of (leaves[0] ?? []).entries()) {
      if (at(shares, shares.length - 1).bytes >= TASK_BYTES) shares.push({ ranges: [], bytes: 0 });
      const share = at(shares, shares.length - 1);
      const last = group > 0 ? share.ranges.at(-1) : undefined;
      if (last) last.end += rows;
      else share.ranges.push({ file, start, end: start + rows });
      share.bytes += sum(leaves.map((groups) => at(groups, group).bytes));
      start += rows;
    }
  }
  return shares;
}

/** SQL for the rows of files that have one layout. */
export interface ParquetLayout {
  /** With `file_row_number`. */
  stored(files: InputFile[]): string;
  /** With the columns that are computed from those. */
  typed(files: InputFile[]): string;
  /** Over either, why a record cannot be read. */
  problem: string;
  /** A cell's position is its column's among these. */
  bulky: BulkyColumn[];
}

export async function insertParquet(
  duck: Duck,
  { stored, typed, problem, bulky }: ParquetLayout,
  files: InputFile[],
  rows: RowPlan[],
  statement: (records: string) => string,
): Promise<{ records: number; holdings: Holdings[][] }> {
  const output: OutputPlan = { positions: [], rows };
  const positions = [...new Set(rows.flatMap(({ values }) => values.map(({ position }) => position)))];
  if (positions.length === 0) {
    const empty = rows.flatMap((_, row) => rowColumns(row).map(({ name, type }) => `NULL::${type} AS ${name}`));
    const records = `SELECT ${["*", ...empty]}, false AS blank, ${problem} AS problem FROM ${typed(files)}`;
    return { records: await duck.run(statement(records)), holdings: [] };
  }
  const columns = positions.map((position) => at(bulky, position));
  const shares = await sharesOf(duck, files, columns);
  const queryOf = ({ file, start, end }: Share["ranges"][0]): string =>
    `SELECT ${columns.map(({ sql }) => sql)}, (${problem})::VARCHAR FROM ${stored([file])}
     WHERE file_row_number >= ${start} AND file_row_number < ${end}`;
  const scan = async (stem: string): Promise<OutputSummary[]> => {
    const tasks = shares.map(
      ({ ranges }, number): ParquetTask => ({ queries: ranges.map(queryOf), positions, output, stem: stem + number }),
    );
    const isLarge = sum(shares.map(({ bytes }) => bytes)) >= BYTES_WORTH_A_THREAD;
    return (await onDuckThreads(duck, "scanParquet", scanParquet, tasks, { isLarge })).flat();
  };
  const beside = (packed: string): string => statement(`SELECT * FROM ${typed(files)} POSITIONAL JOIN (${packed})`);
  return insertOutputs(duck, output, scan, beside);
}
