import * as arrow from "@uwdata/flechette";
import { describe, expect, test } from "vitest";
import { arrowOf, csvOf } from "../support/cells.js";
import { fileOf } from "../support/duckdb.js";
import { folding, single } from "../support/folded.js";

const ROWS = [
  { id: 0, flat: ["a", "b"], nested: null },
  { id: 1, flat: ["a", null], nested: null },
  { id: 2, flat: null, nested: [["a", "b"], ["c"]] },
];
const JSON_LINES = ROWS.map((row) => JSON.stringify(row)).join("\n");
const column = (name) => ROWS.map((row) => row[name]);
const parquet = () =>
  fileOf(
    "FROM (VALUES (0, ['a', 'b'], NULL), (1, ['a', NULL], NULL), (2, NULL, [['a', 'b'], ['c']])) t(id, flat, nested)",
  );
const arrowFile = () =>
  arrowOf({
    id: [arrow.int32(), column("id")],
    flat: [arrow.list(arrow.utf8()), column("flat")],
    nested: [arrow.list(arrow.list(arrow.utf8())), column("nested")],
  });

describe.each([
  ["JSON", () => [{ "rows.jsonl": JSON_LINES }]],
  ["Parquet", async () => [{ "rows.parquet": await parquet() }]],
  ["Arrow", () => [{ "rows.arrow": arrowFile() }]],
  ["rows", () => [{}, { rows: { rows: ROWS } }]],
])("in %s, a list with a null and a list of lists", (_, input) => {
  const load = async (properties) => {
    const [files, options] = await input();
    return folding(files, single(properties), options);
  };

  test.each([[""], [":STRING[]"]])("are rejects, with the type '%s'", async (type) => {
    const { nodes, rejects } = await load(["id", `flat${type}`, `nested${type}`]);
    expect(nodes).toEqual(['P{flat:["a","b"],id:0n}']);
    expect(rejects).toMatchObject([
      { line: "2", detail: expect.stringContaining('is ["a",null], not') },
      { line: "3", detail: expect.stringContaining('is [["a","b"],["c"]], not') },
    ]);
  });

  test("are kept as JSON by a STRING", async () => {
    const { nodes } = await load(["id", "flat:STRING", "nested:STRING"]);
    expect(nodes.map((node) => node.replaceAll('\\"', ""))).toEqual([
      'P{flat:"[a,b]",id:0n}',
      'P{flat:"[a,null]",id:1n}',
      'P{id:2n,nested:"[[a,b],[c]]"}',
    ]);
  });
});

test("in CSV, a list with a null and a list of lists are rejects, however they are written", async () => {
  const bad = ["{a,NULL}", '["a",null]', "['a', None]", "{{a,b},{c,d}}", '[["a;"],["b"]]', "['a', ['b']]", "[[a, b]]"];
  const good = ["[[A]];[[B]]", '["[a]", "{b}"]'];
  const { nodes, rejects } = await folding({ "rows.csv": csvOf([...good, ...bad]) }, single(["id:INT", "v:STRING[]"]));
  expect(nodes).toEqual(['P{id:0n,v:["[[A]]","[[B]]"]}', 'P{id:1n,v:["[a]","{b}"]}']);
  expect(rejects).toHaveLength(bad.length);
});

test("a folder's draft keeps such lists as JSON", async () => {
  const { nodes, rejects } = await folding({ "data/rows.jsonl": JSON_LINES }, ({ path }) => path("data"));
  expect(rejects).toEqual([]);
  expect(nodes.join().replaceAll('\\"', "")).toMatch(/flat:"\[a,null]".*nested:"\[\[a,b],\[c]]"/);
});

test("an expression's list with a null, and its list of lists, are rejects", async () => {
  const from = { a: { sql: "['x', v]" }, b: { sql: "CASE WHEN v = 'deep' THEN [[v]] END" } };
  const spec = { ...single(["id:INT", "a", "b"]), resources: { rows: [{ vertex: "P", from }] } };
  const { nodes, rejects } = await folding({ "rows.csv": "id,v\n0,y\n1,\n2,deep\n" }, spec);
  expect([nodes, rejects]).toMatchObject([['P{a:["x","y"],id:0n}'], [{ line: "3" }, { line: "4" }]]);
});

test("an expression does not take a value that cannot be read for a missing one", async () => {
  const spec = { ...single(["id", "n"]), resources: { rows: [{ vertex: "P", from: { n: { sql: "len(flat)" } } }] } };
  const { nodes, rejects } = await folding({ "rows.arrow": arrowFile() }, spec);
  expect([nodes, rejects]).toMatchObject([["P{id:0n,n:2n}", "P{id:2n}"], [{ line: "2" }]]);
});

test("lists with a null that differ give different hashes", async () => {
  const file = await fileOf("FROM (VALUES ('x', [1, NULL]), ('y', [2, NULL]), ('z', NULL)) t(name, v)");
  const vertices = [
    { name: "P", properties: ["name", { name: "v", type: "STRING" }], hash_identity_properties: ["v"] },
  ];
  const { nodes } = await folding({ "rows.parquet": file }, { vertices, resources: { rows: [{ vertex: "P" }] } });
  expect(nodes.filter((node) => node.includes("null]"))).toHaveLength(2);
});

test.each(["merge", "overwrite", "ignore"])(
  "a list keeps the sign of zero when its row is repeated, under %s",
  async (onDuplicate) => {
    const files = { "rows.jsonl": '{"id":1,"v":[-0.0,1.5],"all":[-0.0]}\n{"id":1,"v":[-0.0,1.5],"all":[0.0,-0.0]}' };
    const spec = single(["id"]);
    spec.vertices[0].properties.push("v", { name: "all", type: "LIST", item_type: "FLOAT", merge: "union" });
    const all = { merge: "-0,0", overwrite: "0,-0", ignore: "-0" }[onDuplicate];
    expect((await folding(files, spec, { onDuplicate })).nodes).toEqual([`P{all:[${all}],id:1n,v:[-0,1.5]}`]);
  },
);
