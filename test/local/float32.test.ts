import * as arrow from "@uwdata/flechette";
import { expect, test } from "vitest";
import { Duck } from "../../src/duckdb/duck.js";
import { seededRandom } from "../../src/generate/random.js";
import { range } from "../../src/util/lists.js";
import { shortFloat, shortFloatText } from "../../src/values/float32.js";
import { fileOf } from "../support/duckdb.js";
import { folding, single } from "../support/folded.js";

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

/** In whole numbers, so that nothing is rounded on the way. */
function naive(value) {
  const [digits, exponent] = Math.abs(value).toExponential(100).replace(".", "").split("e");
  for (let count = 1; ; count++) {
    const [head, rest] = [BigInt(digits.slice(0, count)), digits.slice(count)];
    const goesUp = /^50*$/.test(rest) ? head % 2n === 1n : rest[0] >= "5";
    const short = Math.sign(value) * Number(`${head + BigInt(goesUp)}e${exponent - count + 1}`);
    if (Math.fround(short) === value) return short;
  }
}

const FINITE = FLOATS.filter((value) => value && Number.isFinite(value));

test("a 32-bit float is the nearest decimal with the fewest digits that gives it back", () => {
  expect(FINITE.filter((value) => shortFloat(value) !== naive(value))).toEqual([]);
  const shown = [0.1, -0, 170_772.88, 7.4804688, 6.8476562, 1.5474251e26, 1.2621775e-29, 1e-45, Infinity, Number.NaN];
  expect(shown.map((value) => shortFloat(Math.fround(value)))).toEqual(shown);
});

test("in SQL it is the same", async () => {
  const values = [...FINITE, ...range(277).map((power) => 2 ** (power - 149))];
  const floats = `SELECT unnest(string_split('${values},nan,inf,-0.0', ','))::DOUBLE::FLOAT AS x`;
  const rows = await Duck.briefly((duck) =>
    duck.rows(`SELECT (${shortFloatText("x")})::DOUBLE AS short FROM (${floats})`),
  );
  expect(values.filter((value, index) => shortFloat(value) !== rows[index].short)).toEqual([]);
  expect(rows.slice(-3).map(({ short }) => short)).toEqual([Number.NaN, Infinity, -0]);
});

test.each(["parquet", "arrow"])("%s gives it alone, in a list and in a struct", async (ending) => {
  const types = {
    id: arrow.int32(),
    x: arrow.float32(),
    l: arrow.list(arrow.float32()),
    s: arrow.struct({ FLOAT: arrow.float32() }),
  };
  const columns = { id: [1], x: [6.84765625], l: [[7.48046875, 0.1]], s: [{ FLOAT: 0.1 }] };
  const file =
    ending === "arrow"
      ? arrow.tableToIPC(arrow.tableFromArrays(columns, { types }), { format: "file" })
      : await fileOf(
          "SELECT 1 AS id, 6.84765625::FLOAT AS x, [7.48046875, 0.1]::FLOAT[] AS l, {FLOAT: 0.1::FLOAT} AS s",
        );
  const { nodes } = await folding({ [`rows.${ending}`]: file }, single(["id:INT", "x", "l", "s.FLOAT"]));
  expect(nodes).toEqual(["P{id:1n,l:[7.4804688,0.1],s.FLOAT:0.1,x:6.8476562}"]);
});

test("a table gives the same graph from Arrow as from Parquet, whatever its numbers are declared to be", async () => {
  const floats = [1, 2.5, -0, 1e15, 1e16, 1.25e20, 1e-4, 1.5e-5, 1e-100, Infinity, -Infinity, Number.NaN];
  const ids = range(floats.length);
  const lists = {
    n: [arrow.int64(), "BIGINT", [3n, null]],
    b: [arrow.bool(), "BOOLEAN", [true]],
    f: [arrow.float32(), "FLOAT", [0.1, 2]],
  };
  const [columns, types] = [
    { id: ids, x: floats },
    { id: arrow.int32(), x: arrow.float64() },
  ];
  for (const [name, [item, , list]] of Object.entries(lists))
    [columns[name], types[name]] = [ids.map(() => list), arrow.list(item)];
  const values = ids.map((id) => `(${id}, '${Object.is(floats[id], -0) ? "-0" : floats[id]}'::DOUBLE)`);
  const inSql = Object.entries(lists).map(([name, [, type, list]]) => `[${list.map(String)}]::${type}[] AS ${name}`);
  const files = [
    { "rows.arrow": arrow.tableToIPC(arrow.tableFromArrays(columns, { types }), { format: "file" }) },
    { "rows.parquet": await fileOf(`SELECT *, ${inSql} FROM (VALUES ${values}) AS t(id, x)`) },
  ];
  for (const [type, first, count] of [
    ["STRING", '"1.0"', 12],
    ["INT", "1n", 3],
    ["FLOAT", "1", 12],
  ]) {
    const spec = single(["id:INT", `x:${type}`, "n:STRING", "b:STRING", "f:STRING"]);
    const [{ nodes }, fromParquet] = [await folding(files[0], spec), await folding(files[1], spec)];
    expect(nodes).toEqual(fromParquet.nodes);
    expect([nodes[0], nodes.length]).toEqual([`P{b:"[true]",f:"[0.1,2.0]",id:0n,n:"[3,null]",x:${first}}`, count]);
  }
});
