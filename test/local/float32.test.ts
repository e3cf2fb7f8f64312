import { expect, test } from "vitest";
import { Duck } from "../../src/duckdb/duck.js";
import { seededRandom } from "../../src/generate/random.js";
import { range } from "../../src/util/lists.js";
import { shortFloat } from "../../src/values/float32.js";

const random = seededRandom(32);
const below = (limit) => Math.floor(random() * limit);
/** Any bits, usual sizes, and the few bits of 16-bit floats, whose digits often end in a tie. */
const FLOATS = [
  ...new Float32Array(Uint32Array.from(range(40_000), () => below(2 ** 32)).buffer),
  ...range(40_000).map(() => Math.fround((random() - 0.5) * 10 ** (below(24) - 14))),
  ...range(20_000).map(() => (1024 + below(1024)) * 2 ** (below(50) - 34)),
  ...range(2000).map(() => Math.fround(below(1e5) / 10 ** below(9))),
  ...[0, -0, Infinity, -Infinity, 2 ** -149, Math.fround(1e-13), Math.fround(999_999.94)],
];

test("a 32-bit float is the nearest number with the fewest digits that gives it back", () => {
  const naive = (value) =>
    [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits))).find((short) => Math.fround(short) === value);
  expect(FLOATS.filter((value) => value && shortFloat(value) !== naive(value))).toEqual([]);
  expect([0.1, -0, 170_772.88, Number.NaN].map((value) => shortFloat(Math.fround(value)))).toEqual([
    0.1,
    -0,
    170_772.88,
    Number.NaN,
  ]);
});

test("for Parquet it is what DuckDB makes of it", async () => {
  const floats = FLOATS.filter((value) => value && Number.isFinite(value));
  const rows = await Duck.briefly((duck) =>
    duck.rows(`SELECT unnest(string_split('${floats}', ','))::DOUBLE::FLOAT::VARCHAR::DOUBLE AS short`),
  );
  expect(floats.filter((value, index) => shortFloat(value, true) !== rows[index].short)).toEqual([]);
});
