/**
 * A Parquet file's long texts and embeddings. DuckDB folds short values faster than threads could pack them, but it could
 * put long ones aside only through the main thread. So threads pack those, and DuckDB reads the other columns beside them.
 */
import type { Duck } from "../../duckdb/duck.js";
import { onDuckThreads } from "../../duckdb/duckthreads.js";
import { exactPath } from "../../duckdb/sql.js";
import type { Holdings, InputFile } from "../../plan/plan.js";
import { at, groupBy, sum } from "../../util/lists.js";
import { type OutputPlan, outputColumns } from "../scan/output.js";
import { type ParquetTask, scanParquet } from "../scan/parquettask.js";
import type { RowPlan } from "../scan/rowpacker.js";
import { insertOutputs } from "../scan/scannedtable.js";
import type { ParquetSchema } from "./parquetschema.js";

/** For a row, on average and before compression. */
const LEAST_BULKY_BYTES = 128;
const TASK_BYTES = 32e6;
/** A thread takes long to load DuckDB. */
const BYTES_WORTH_A_THREAD = 24e6;

export interface BulkyColumn {
  /** Among the file's columns. */
  place: number;
  isFloats: boolean;
  /** A text, or a list that `readBatch` takes. */
  sql: string;
  groups: { rows: number; bytes: number }[];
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
    return found ? { place, isFloats: item !== undefined, sql: `c${place}${item ? `::${item}[]` : ""}` } : [];
  });
  if (candidates.length === 0) return [];
  const chunks = await duck.rows<{ leaf: number; rows: number; bytes: number }>(
    `SELECT column_id AS leaf, row_group_num_rows AS rows, total_uncompressed_size AS bytes
     FROM parquet_metadata(${exactPath(file.path)}) WHERE column_id IN (${candidates.map(({ place }) => at(columns, place).leaf)})
     QUALIFY sum(bytes) OVER (PARTITION BY leaf) >= ${LEAST_BULKY_BYTES} * sum(rows) OVER (PARTITION BY leaf) ORDER BY row_group_id`,
  );
  const byLeaf = groupBy(chunks, ({ leaf }) => leaf);
  return candidates.flatMap((column) => {
    const groups = byLeaf.get(at(columns, column.place).leaf);
    return groups ? { ...column, groups } : [];
  });
}

/** Runs of whole row groups, since DuckDB decodes a group from its start. */
function sharesOf(columns: BulkyColumn[]): { start: number; end: number; bytes: number }[] {
  const shares = [{ start: 0, end: 0, bytes: 0 }];
  for (const [group, { rows }] of at(columns, 0).groups.entries()) {
    const { end, bytes } = at(shares, shares.length - 1);
    if (bytes >= TASK_BYTES) shares.push({ start: end, end, bytes: 0 });
    const share = at(shares, shares.length - 1);
    share.end += rows;
    share.bytes += sum(columns.map(({ groups }) => at(groups, group).bytes));
  }
  return shares;
}

/** SQL for a file's rows. */
export interface ParquetRows {
  /** With `file_row_number`. */
  stored: string;
  /** With the columns that are computed from those. */
  typed: string;
  /** Over either, why a record cannot be read. */
  problem: string;
}

/** A cell's position is its column's among `bulky`. */
export async function insertPacked(
  duck: Duck,
  { stored, typed, problem }: ParquetRows,
  bulky: BulkyColumn[],
  rows: RowPlan[],
  statement: (records: string) => string,
): Promise<{ records: number; holdings: Holdings[][] }> {
  const output: OutputPlan = { positions: [], rows };
  const positions = [...new Set(rows.flatMap(({ values }) => values.map(({ position }) => position)))];
  if (positions.length === 0) {
    const empty = outputColumns(output).flatMap(({ name, type }) =>
      /\d$/.test(name) ? `NULL::${type} AS ${name}` : [],
    );
    const records = `SELECT ${["*", ...empty]}, false AS blank, ${problem} AS problem FROM ${typed}`;
    return { records: await duck.run(statement(records)), holdings: [] };
  }
  const columns = positions.map((position) => at(bulky, position));
  const shares = sharesOf(columns);
  const select = `SELECT ${columns.map(({ sql }) => sql)}, (${problem})::VARCHAR FROM ${stored}`;
  const scan = async (stem: string): Promise<Awaited<ReturnType<typeof scanParquet>>> => {
    const tasks = shares.map(({ start, end }, number): ParquetTask => {
      const query = `${select} WHERE file_row_number >= ${start} AND file_row_number < ${end}`;
      return { query, positions, output, stem: `${stem}${number}` };
    });
    const isLarge = sum(shares.map(({ bytes }) => bytes)) >= BYTES_WORTH_A_THREAD;
    return (await onDuckThreads(duck, "scanParquet", scanParquet, tasks, { isLarge })).flat();
  };
  return insertOutputs(duck, output, scan, (packed) => statement(`SELECT * FROM ${typed} POSITIONAL JOIN (${packed})`));
}
