import { gzipSync } from "node:zlib";
import { tableFromArrays, tableToIPC } from "@uwdata/flechette";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fileOf } from "../support/duckdb.js";
import { folding, refusal, single } from "../support/folded.js";
import { nodeText } from "../support/graph.js";
import { link, vertex } from "../support/project.js";

const jsonl = (text, properties, connector) => folding({ "rows.jsonl": text }, single(properties, connector));
const CLEAN = ['P{id:1n,name:"Zoë"}', 'P{id:2n,name:"Bo"}'];
const LINES = '{"id":1,"name":"Zoë"}\n{"id":2,"name":"Bo"}\n';
const ROWS = "FROM (VALUES (1, 'Zoë'), (2, 'Bo')) AS t(id, name)";
const OBJECTS = [
  { id: 1, name: "Zoë" },
  { id: 2, name: "Bo" },
];

test.each([
  ["rows.tsv", () => "id\tname\n1\tZoë\n2\tBo\n"],
  ["rows.csv.gz", () => gzipSync("id,name\n1,Zoë\n2,Bo\n")],
  ["rows.CSV.GZ", () => Buffer.concat([gzipSync("id,name\n1,Zoë\n"), gzipSync("2,Bo\n")])],
  ["rows.csv.zst", () => fileOf(ROWS, "FORMAT csv, COMPRESSION zstd")],
  ["rows.jsonl.zst", () => fileOf(ROWS, "FORMAT json, COMPRESSION zstd")],
  ["rows.jsonl.gz", () => gzipSync(LINES)],
  ["rows.parquet", () => fileOf(ROWS)],
  ["rows.json", () => JSON.stringify(OBJECTS)],
  ["rows-indented.json", () => JSON.stringify(OBJECTS, null, 2)],
  ["rows-by-line.json", () => LINES],
  ["rows-array.jsonl", () => JSON.stringify(OBJECTS, null, 2)],
  ["rows-indented.jsonl", () => OBJECTS.map((row) => JSON.stringify(row, null, 2)).join("\n")],
  ["rows-windows.jsonl", () => `\uFEFF${LINES.replaceAll("\n", "\r\n\r\n")}`],
  ["rows-cr.ndjson", () => LINES.replaceAll("\n", "\r")],
  ["rows-shouted.jsonl", () => LINES.replaceAll('"id"', '"ID "').replaceAll("name", "Name")],
])("%s gives the clean graph", async (name, contents) => {
  expect(await folding({ [name]: await contents() }, single(["id:INT", "name"]))).toMatchObject({
    nodes: CLEAN,
    rejects: [],
  });
});

test.each(
  [
    ["rows.arrow", "ARROW1", /cannot be read as Arrow/],
    ["rows.parquet", "id\n1\n", /cannot be read as Parquet/],
    ["rows.csv.gz", gzipSync(`id\n${"1\n".repeat(9999)}`).subarray(0, -9), /not whole gzip/],
    ["rows.json", '[{"id":1},\n{"id":2', /rows\.json:2: .*not closed/],
    ["rows.json", '[{"id":1},\n{"id":"2},\n{"id":"3"}]', /rows\.json:2: .*not closed/],
    ["rows.jsonl", Buffer.from(`\uFEFF${LINES}`, "utf16le"), /rows\.jsonl:1: .*encoding/],
    ["rows.jsonl", `{"id":"${"x".repeat(17 << 20)}"}`, /16 MB/],
  ].map(([name, contents, message]) => ({ name, contents, message })),
)("$name is refused with $message", async ({ name, contents, message }) => {
  expect((await refusal({ [name]: contents }, single(["id"]))).message).toMatch(message);
});

test("JSON integers past 2^53 stay apart and exact", async () => {
  expect((await jsonl('{"id":9007199254740992}\n{"id":9007199254740993}', ["id"])).nodes).toEqual([
    "P{id:9007199254740992n}",
    "P{id:9007199254740993n}",
  ]);
});

test("any JSON value keeps its own type", async () => {
  const scalars = [
    fc.string({ unit: "binary" }),
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    fc.boolean(),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
  ];
  const value = fc.oneof(...scalars, ...scalars.map((item) => fc.array(item, { maxLength: 3 })));
  const spell = (v) =>
    Array.isArray(v)
      ? `[${v.map(spell)}]`
      : typeof v === "number"
        ? v.toExponential()
        : typeof v === "bigint"
          ? `${v}`
          : JSON.stringify(v);
  const property = fc.asyncProperty(fc.array(value, { minLength: 1, maxLength: 30 }), async (values) => {
    const { nodes } = await jsonl(values.map((v, id) => `{"id":${id},"v":${spell(v)}}\n`).join(""), ["id", "v"]);
    expect(nodes).toEqual(values.map((v, id) => nodeText("P", { id: BigInt(id), v })).sort());
  });
  await fc.assert(property, { seed: 6, numRuns: 15 });
});

test.each([
  ["INT", '"12"', "12n"],
  ["INT", "12.0", "12n"],
  ["FLOAT", "12", "12"],
  ["STRING", "12", '"12"'],
  ["DATE", '"2024-02-29"', "<2024-02-29>"],
  ["DATE[]", '["2024-02-29"]', "[<2024-02-29>]"],
  ["INT[]", '"1;2"', "[1n,2n]"],
  ["INT[]", "[9007199254740993]", "[9007199254740993n]"],
])("a declared %s takes the JSON %s", async (type, json, shown) => {
  expect((await jsonl(`{"id":1,"v":${json}}`, ["id", `v:${type}`])).nodes).toEqual([`P{id:1n,v:${shown}}`]);
});

test.each([
  ["v", '{"id":2,"v":}', /not valid JSON/],
  ["v", '"id"', /not a JSON object/],
  ["v", '{"id":2,"id":3}', /same key twice/],
  ["v", '{"id":2,"v":[1,"a"]}', /list of one/],
  ["v", '{"id":2,"v":[1,null]}', /list of one/],
  ["v", '{"id":2,"v":[0.5,9007199254740993]}', /list of one/],
  ["v", '{"id":2,"v":9223372036854775808}', /64-bit/],
  ["v", '{"id":2,"v":92233720368547758089}', /64-bit/],
  ["v", '{"id":[2]}', /no single value in "id"/],
  ["v", '{"id":null}', /value in "id"/],
  ["v:INT", '{"id":2,"v":9007199254740993.0}', /not an INT/],
  ["v:BOOL", '{"id":2,"v":[1]}', /not a BOOL/],
])("for %s, the line %s is a reject", async (property, line, detail) => {
  expect(await jsonl(`{"id":1}\n\n${line}\n`, ["id", property])).toMatchObject({
    nodes: ["P{id:1n}"],
    rejects: [{ line: "3", record: line, detail: expect.stringMatching(detail) }],
  });
});

test("a reject in an indented array has the line where it starts", async () => {
  const { rejects } = await folding(
    { "rows.json": JSON.stringify([{ id: 1 }, { name: "]" }], null, 2) },
    single(["id", "name"]),
  );
  expect(rejects).toMatchObject([{ line: "5" }]);
});

test("Parquet values keep their own types", async () => {
  const values = {
    id: ["9007199254740993", "9007199254740993n"],
    day: ["DATE '2024-02-29'", "<2024-02-29>"],
    local: ["TIMESTAMP_NS '2024-02-29 01:02:03.123456789'", "<2024-02-29T01:02:03.123456789>"],
    zoned: ["TIMESTAMPTZ '2024-02-29 03:00:00+02'", "<2024-02-29T01:00:00Z>"],
    ints: ["[1, 9007199254740993]", "[1n,9007199254740993n]"],
    days: ["[DATE '2024-02-29']", "[<2024-02-29>]"],
    none: ["[]::VARCHAR[]", "[]"],
    real: ["0.1::REAL", "0.1"],
    price: ["1.25::DECIMAL(9,2)", "1.25"],
    wide: ["1234567890123456789.5::DECIMAL(30,1)", '"1234567890123456789.5"'],
    ok: ["false", "false"],
    text: ["'007'", '"007"'],
  };
  const file = await fileOf(
    `SELECT {a: {b: 7}} AS nested, ${Object.entries(values).map(([name, [sql]]) => `${sql} AS "${name}"`)}`,
  );
  const { nodes } = await folding({ "rows.parquet": file }, single([...Object.keys(values), "nested.a.b"]));
  const shown = Object.entries({ ...values, "nested.a.b": ["", "7n"] }).sort(([a], [b]) => (a < b ? -1 : 1));
  expect(nodes).toEqual([`P{${shown.map(([name, [, text]]) => `${name}:${text}`)}}`]);
});

test("a Parquet reject has its row's number", async () => {
  const file = await fileOf(
    "SELECT range AS id, CASE WHEN range % 5000 = 4999 THEN 1.5 ELSE 1 END::DOUBLE AS n FROM range(10000)",
  );
  const { rejects } = await folding({ "rows.parquet": file }, single(["id", "n:INT"]));
  expect(rejects).toMatchObject([{ line: "5000", record: '{"id":4999,"n":1.5}' }, { line: "10000" }]);
});

test("without a declared type, the key 1.0 is 1 and the text 1 is not", async () => {
  const spec = {
    vertices: [vertex("P", "id")],
    edges: [{ source: "P", target: "P" }],
    resources: { nodes: [{ vertex: "P" }], links: link("P") },
  };
  const files = { "nodes.jsonl": '{"id":1}\n{"id":2}\n', "links.jsonl": '{"from":1.0,"to":2}\n{"from":"1","to":2}\n' };
  const { edges, rejects, summary } = await folding(files, spec);
  expect(edges).toEqual(["P{id:1n}-RELATED_TO{}->P{id:2n}"]);
  expect([rejects[0].detail, summary.notices[0]]).toEqual([
    'there is no P {id: "1"}',
    expect.stringContaining("Declare its type"),
  ]);
});

test("an Arrow file whose schema lacks its length, as Polars writes it, is read", async () => {
  const bytes = Buffer.from(tableToIPC(tableFromArrays({ id: ["a", "b"] }), { format: "file" }));
  const length = bytes.readInt32LE(12);
  bytes.copy(bytes, 8, 16, 16 + length);
  expect((await folding({ "rows.arrow": bytes }, single(["id"]))).nodes).toEqual(['P{id:"a"}', 'P{id:"b"}']);
});
