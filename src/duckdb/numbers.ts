import type { Duck } from "./duck.js";
import { writeParquet } from "./parquet.js";
import { parquet } from "./sql.js";
import type { Batch } from "./vectors.js";

const ROWS_AT_ONCE = 1 << 16;

function* batchesOf(numbers: Iterable<number>): Generator<Batch> {
  const [values, valid] = [new Float64Array(ROWS_AT_ONCE), new Uint8Array(ROWS_AT_ONCE).fill(1)];
  const batch = (rows: number): Batch => ({
    rows,
    vectors: [{ valid: valid.subarray(0, rows), bytes: new Uint8Array(values.buffer, 0, 8 * rows) }],
  });
  let rows = 0;
  for (const number of numbers) {
    values[rows++] = number;
    if (rows < ROWS_AT_ONCE) continue;
    yield batch(rows);
    rows = 0;
  }
  yield batch(rows);
}

/** SQL for a table with each whole `number`, and its `place` among them. */
export function tableOfNumbers(duck: Duck, numbers: Iterable<number>): string {
  const path = duck.scratchPath("numbers.parquet");
  writeParquet(path, [{ name: "number", type: "DOUBLE" }], batchesOf(numbers));
  return `(SELECT number::BIGINT AS number, file_row_number AS place FROM ${parquet(path)})`;
}
