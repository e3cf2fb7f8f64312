import fc from "fast-check";
import { expect, test } from "vitest";
import { Duck } from "../../src/duckdb/duck.js";
import { writeParquet } from "../../src/duckdb/parquet.js";
import { parquet } from "../../src/duckdb/sql.js";
import { VectorBuilder } from "../../src/duckdb/vectorbuilder.js";
import { project } from "../support/project.js";

const SCALARS = {
  VARCHAR: [
    fc.string({ unit: "grapheme", maxLength: 80 }),
    (to, text) => to.text(Buffer.from(text), 0, Buffer.byteLength(text)),
  ],
  BOOLEAN: [fc.boolean(), (to, value) => to.boolean(value)],
  BIGINT: [fc.maxSafeInteger(), (to, value) => to.integer(Math.floor(value / 2 ** 32), value >>> 0)],
  DOUBLE: [fc.double(), (to, value) => to.float(value)],
  DATE: [fc.integer({ min: -1e6, max: 1e6 }).map((day) => new Date(864e5 * day)), (to, day) => to.date(day / 864e5)],
};
const COLUMNS = Object.keys(SCALARS)
  .flatMap((type) => [type, `${type}[]`])
  .map((type, index) => ({ name: `c${index}`, type }));

function batchOf(rows) {
  const vectors = COLUMNS.map(({ type }, column) => {
    const [builder, [, add]] = [new VectorBuilder(type), SCALARS[type.replace("[]", "")]];
    for (const { [column]: value } of rows) {
      if (value === null) builder.missing();
      else if (!Array.isArray(value)) add(builder, value);
      else {
        builder.list(value.length);
        for (const item of value) add(builder.items, item);
      }
    }
    return builder.finish();
  });
  return { rows: rows.length, vectors };
}

test("DuckDB reads back the columns that were written, of every type", async () => {
  const cells = Object.values(SCALARS).flatMap(([value]) => [value, fc.array(value, { maxLength: 4 })]);
  const row = fc.tuple(...cells.map((cell) => fc.option(cell, { freq: 4 })));
  const samples = fc.sample(fc.array(fc.array(row, { maxLength: 40, size: "max" }), { maxLength: 17 }), {
    seed: 5,
    numRuns: 12,
  });
  const large = fc.sample(row, { seed: 6, numRuns: 2500 });
  const path = project().path("rows.parquet");
  await Duck.briefly(async (duck) => {
    for (const batches of [[], [large], ...samples]) {
      writeParquet(path, COLUMNS, batches.map(batchOf));
      const found = await duck.rows(`SELECT * REPLACE (c5::DOUBLE[] AS c5) FROM ${parquet(path)}`);
      expect(found.map(Object.values)).toEqual(batches.flat());
    }
  });
});
