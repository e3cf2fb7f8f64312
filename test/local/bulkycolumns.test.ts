/** Threads pack the embeddings of Arrow and Parquet, and Parquet's long texts, beside the columns that DuckDB reads. */
import { createHash } from "node:crypto";
import * as arrow from "@uwdata/flechette";
import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { range } from "../../src/util/lists.js";
import { fileOf } from "../support/duckdb.js";
import { folding, refusal, single } from "../support/folded.js";
import { nodeText } from "../support/graph.js";
import { project } from "../support/project.js";

const md5 = (number) => createHash("md5").update(`${number}`).digest("hex");
const floatsOf = (row) => range(50).map((item) => (row * 50 + item + 1) / 100);
const isSame = (found, wanted) => found.join() === wanted.sort().join();

test.each([
  ["here", 3000, 10],
  ["on threads", 24_000, 100],
])("Parquet's row groups, packed %s, stay beside their keys", async (_, count, repeats) => {
  const query = `SELECT {a: 1, b: [2]} AS unused, range % ${count - 500} AS id, -range AS file_row_number,
    CASE WHEN range % 7 > 0 THEN repeat(md5(range::VARCHAR), ${repeats}) || 'é' END AS t,
    CASE WHEN range % 5 > 0 THEN list_transform(range(50), lambda item: ((range * 50 + item + 1) / 100)::FLOAT) END AS e,
    if(range = 2000, 'many', (range % 9)::VARCHAR) AS n FROM range(${count})`;
  const files = { "rows.parquet": await fileOf(query, "FORMAT parquet, ROW_GROUP_SIZE 2048") };
  const { nodes, rejects } = await folding(files, single(["id:INT", "t", "e", "n:INT"]));
  const merged = new Map();
  for (const row of range(count).filter((each) => each !== 2000)) {
    const id = BigInt(row % (count - 500));
    const [t, e] = [row % 7 && { t: `${md5(row).repeat(repeats)}é` }, row % 5 && { e: floatsOf(row) }];
    merged.set(id, { ...merged.get(id), id, ...t, ...e, n: BigInt(row % 9) });
  }
  const short = (value) => [6, 7, 8, 9].map((n) => +value.toPrecision(n)).find((x) => Math.fround(x) === value);
  const wanted = [...merged.values()].map(({ e, ...rest }) =>
    nodeText("P", { ...rest, ...(e && { e: e.map(Math.fround).map(short) }) }),
  );
  expect(isSame(nodes, wanted)).toBe(true);
  expect(rejects).toMatchObject([{ line: "2001", record: expect.stringContaining('"n":"many"') }]);
});

const LISTS = [floatsOf(0), null, [], [0.1, null], [Number.NaN, -Infinity, -0], ...range(40).map(floatsOf)];
const sqlOf = (list) =>
  list ? `[${list.map((x) => (x === null ? "NULL" : `'${Object.is(x, -0) ? "-0" : x}'`))}]` : "NULL";
const ids = range(LISTS.length);
const WRITERS = {
  parquet: (bits) =>
    fileOf(
      `FROM (VALUES ${ids.map((id) => `(${id}, ${sqlOf(LISTS[id])}::${bits > 32 ? "DOUBLE" : "FLOAT"}[])`)}) AS t(id, e)`,
    ),
  arrow(bits) {
    const types = { id: arrow.int32(), e: arrow.list(bits > 32 ? arrow.float64() : arrow.float32()) };
    return arrow.tableToIPC(arrow.tableFromArrays({ id: ids, e: LISTS }, { types }), { format: "file" });
  },
};

test.each([
  ["parquet", 32],
  ["parquet", 64],
  ["arrow", 32],
  ["arrow", 64],
])("%s's lists of %i-bit floats are the same packed as through an expression", async (ending, bits) => {
  const files = { [`rows.${ending}`]: await WRITERS[ending](bits) };
  const packed = await folding(files, single(["id:INT", "e"]));
  const wanted = LISTS.flatMap((e, id) => (id === 3 ? [] : nodeText("P", { id: BigInt(id), ...(e && { e }) })));
  expect(packed.nodes).toEqual(wanted.sort());
  expect(packed.rejects).toMatchObject([
    { line: "4", detail: expect.stringMatching(/^"e" is \[0\.1,null], not a list without nulls/) },
  ]);
  // A field that two properties read is not packed.
  const twice = single(["id:INT", "e", "f"]);
  twice.resources.rows.pipeline = [{ vertex: "P", from: { f: "e" } }];
  expect((await folding(files, twice)).nodes.map((node) => node.replace(/,f:\[.*]/, ""))).toEqual(packed.nodes);
  expect((await folding(files, single(["id:INT", "e:STRING[]"]))).nodes[0]).toMatch(/^P{e:\["/);
});

test("a long text of Parquet is parsed as its declared type, and a record over the limit is a reject", async () => {
  const texts = ["'[' || repeat('0.5,', 99) || '1]'", "'[0.5,x]'", "repeat('1;', 9000000)", "'2'"];
  const query = `FROM (VALUES ${texts.map((t, id) => `(${id}, ${t})`)}) AS t(id, e) UNION ALL SELECT 3, NULL FROM range(2000)`;
  const files = { "rows.parquet": await fileOf(query) };
  const { nodes, rejects } = await folding(files, single(["id:INT", "e:FLOAT[]"]));
  expect(nodes).toEqual([`P{e:[${"0.5,".repeat(99)}1],id:0n}`, "P{e:[2],id:3n}"]);
  expect(rejects.map(({ line, detail }) => `${line} ${detail.slice(0, 25)}`)).toEqual([
    '2 "e" is "[0.5,x]", not a l',
    "3 this record is over 16 MB",
  ]);
});

test.each([
  ["short texts", 1],
  ["long texts", 20],
])("the parts of a Parquet table with %s are read together, in order, each by its own types", async (_, repeats) => {
  const partOf = (part, n = "range::VARCHAR") =>
    fileOf(`SELECT range % 1500 AS id, repeat(md5((range + ${part})::VARCHAR), ${repeats}) AS t, ${n} AS n
      FROM range(${500 * part}, ${500 * part + (part === 2 ? 0 : 700)})`);
  const columns = { 1: "if(range = 1100, 'x', range::VARCHAR)", 5: "range", 6: "range + 0.5" };
  const files = {};
  for (const part of range(7)) files[`rows${part}.parquet`] = await partOf(part, columns[part]);
  const { nodes, rejects } = await folding(files, single(["id:INT", "t", "n:INT"]));
  const last = new Map();
  for (const part of [0, 1, 3, 4, 5]) {
    for (const row of range(700).map((each) => 500 * part + each)) {
      const properties = { id: BigInt(row % 1500), t: md5(row + part).repeat(repeats), n: BigInt(row) };
      if (part !== 1 || row !== 1100) last.set(row % 1500, nodeText("P", properties));
    }
  }
  expect(isSame(nodes, [...last.values()])).toBe(true);
  expect(rejects.map(({ file, line }) => `${file}:${line}`)).toEqual([
    "rows1.parquet:601",
    ...range(700).map((row) => `rows6.parquet:${row + 1}`),
  ]);

  files["rows3.parquet"].fill(0xff, 4, 200);
  expect((await refusal(files, single(["id:INT", "t", "n:INT"]))).message).toMatch(/^rows3.parquet cannot be read/);
});

test.each(["NULL", "NULL::DOUBLE", "NULL::VARCHAR"])("a part whose lists are all %s has no lists", async (empty) => {
  const files = {
    "rows1.parquet": await fileOf(`SELECT 1 AS id, ${empty} AS e`),
    "rows2.parquet": await fileOf(`SELECT 2 AS id, [${floatsOf(0)}]::FLOAT[] AS e`),
    "rows3.parquet": await fileOf("SELECT 3 AS id, '[0.5, 1]' AS e"),
  };
  const { nodes } = await folding(files, single(["id:INT", "e:FLOAT[]"]));
  expect(nodes).toEqual([`P{e:[${floatsOf(0)}],id:2n}`, "P{e:[0.5,1],id:3n}", "P{id:1n}"]);
});

test("a row group need not fit in the memory limit", async () => {
  const query = "SELECT range AS id, repeat(md5(range::VARCHAR), 100) AS t FROM range(100000)";
  const options = "FORMAT parquet, COMPRESSION uncompressed, DATA_PAGE_SIZE_LIMIT 1000000";
  const { manifest, stagingDir } = project({ "rows.parquet": await fileOf(query, options) }, single(["id:INT", "t"]));
  expect((await fold(manifest, { stagingDir, memoryLimit: "250MB" })).runs).toMatchObject([{ folded: 100_000 }]);
});
