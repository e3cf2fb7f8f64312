import fc from "fast-check";
import { expect, test } from "vitest";
import { VectorBuilder } from "../../src/duckdb/vectorbuilder.js";
import { concat, gather, sliceOf } from "../../src/duckdb/vectors.js";
import { VectorCells } from "../../src/staging/cells.js";
import { VectorSink } from "../../src/values/decoding.js";
import { writeValue } from "../../src/values/sink.js";
import { sqlType } from "../../src/values/types.js";

const SCALARS = {
  INT: fc.maxSafeInteger(),
  FLOAT: fc.double({ noNaN: true }),
  BOOL: fc.boolean(),
  DATE: fc.constantFrom("1969-12-31", "2024-02-29"),
  STRING: fc.string({ unit: "grapheme", maxLength: 60, size: "max" }),
};
const TYPES = Object.entries(SCALARS).flatMap(([type, value]) => [
  [type, value],
  [`${type}[]`, fc.array(value, { maxLength: 4 })],
]);

function vectorOf(type, values) {
  const builder = new VectorBuilder(sqlType(type));
  for (const value of values)
    if (value === null) builder.missing();
    else writeValue(type, value, new VectorSink(builder));
  return builder.finish();
}

test.each(TYPES)("slices of %s vectors that are joined and gathered keep their values", (type, value) => {
  const parts = fc.array(fc.array(fc.option(value, { freq: 3 }), { minLength: 2, maxLength: 8 }), { minLength: 1 });
  fc.assert(
    fc.property(parts, fc.array(fc.nat()), (lists, picks) => {
      const joined = concat(lists.map((list) => sliceOf(vectorOf(type, list), 1, list.length)));
      const values = lists.flatMap((list) => list.slice(1));
      const rows = picks.map((pick) => pick % values.length);
      const cells = new VectorCells(type, gather(joined, Int32Array.from(rows)));
      expect(rows.map((_, row) => cells.json(row))).toEqual(rows.map((row) => values[row]));
    }),
    { seed: 1, numRuns: 60 },
  );
});
