import { expect, test } from "vitest";
import { Duck } from "../../src/duckdb/duck.js";
import { columnsOf } from "../../src/plan/plan.js";
import { planFromImport } from "../../src/plan/statements/importplan.js";
import { parseStatements } from "../../src/plan/statements/parse.js";
import { stage } from "../../src/read/stage.js";
import { Overflow } from "../../src/staging/overflow.js";
import { newRowsFile } from "../../src/staging/rowsfile.js";
import { unpack } from "../../src/staging/unpacking.js";
import { Progress } from "../../src/util/progress.js";
import { folding, single } from "../support/folded.js";
import { project } from "../support/project.js";

const STONE = '1, Ada, P\n2,"Stone, Bo", P\n3, "Cy, Jr","P"\n';
const NAMES = ['P{id:"1",name:"Ada"}', 'P{id:"2",name:"Stone, Bo"}', 'P{id:"3",name:"Cy, Jr"}'];

test("a spaced typed header splits no quoted field", async () => {
  const files = { "n.csv": `id:ID, name, :LABEL\n${STONE}` };
  expect(await folding(files, ({ path }) => ({ nodes: [path("n.csv")] }))).toMatchObject({ nodes: NAMES, rejects: [] });
});

test.each([
  ["a spaced header", `id, name, kind\n${STONE}`, {}],
  ["the quotes far down", `id, name, kind\n${"1, Ada, P\n".repeat(100)}${STONE}`, {}],
  ["some records without spaces", `id, name, kind\n1,Ada,P\n${STONE}`, {}],
  ["the space in a declared delimiter", `id, name, kind\n${STONE}`, { delimiter: ", " }],
  ["no header", STONE, { has_header: false, columns: ["id", "name", "kind"] }],
])("nor does a manifest's file with %s", async (_, text, connector) => {
  expect(await folding({ "rows.csv": text }, single(["id", "name"], connector))).toMatchObject({
    nodes: NAMES,
    rejects: [],
  });
});

test.each([
  ["true", `id, name, kind\n${STONE}`],
  ["false", STONE],
])("nor does IMPORT with has_header = %s", async (hasHeader, text) => {
  const { path } = project({ "rows.csv": text });
  const [{ what }] = parseStatements(
    `IMPORT VERTEX P COLUMNS (id = $0, name = $1, kind = $2) FROM "rows.csv" FORMAT AS CSV (has_header = ${hasHeader})`,
  );
  const plan = planFromImport(what, [{ name: "rows.csv", path: path("rows.csv") }]);
  const settings = {
    spillDirectory: path("spill"),
    memoryBytes: 1e9,
    threads: 1,
    signal: new AbortController().signal,
  };
  const rows = await Duck.use(settings, async (duck) => {
    const rowsFile = newRowsFile(path("rows"));
    new Overflow(rowsFile.path).collect(duck, rowsFile);
    const { vertices, layout } = await stage(duck, plan, rowsFile, new Progress());
    const from = await unpack(duck, `(${vertices[0].rows[0]})`, columnsOf(layout.vertexSets[0]), rowsFile);
    return duck.rows(`SELECT concat_ws('|', p0, p1, p2) AS row FROM ${from} ORDER BY pos`);
  });
  expect(rows.map(({ row }) => row)).toEqual(["1|Ada|P", "2|Stone, Bo|P", "3|Cy, Jr|P"]);
});

test("where every delimiter has its space, a comma without one is text", async () => {
  const { nodes } = await folding({ "rows.csv": 'id, name, x\n1, a,b, "c"\n2,, d\n3, e,' }, single(["id", "name"]));
  expect(nodes).toEqual(['P{id:"1",name:"a,b"}', 'P{id:"2"}', 'P{id:"3",name:"e"}']);
});

test("in a file without such spaces, one before a quoted field is a reject", async () => {
  const text = 'id,name,kind\n1, "Stone, Bo"\n2, Ada,P\n';
  expect(await folding({ "rows.csv": text }, single(["id", "name"]))).toMatchObject({
    nodes: ['P{id:"2",name:" Ada"}'],
    rejects: [{ line: "2", detail: expect.stringContaining("a space before") }],
  });
});

test("an INT may have an exponent, if it is whole and no spreadsheet has rounded it", async () => {
  const whole = {
    "2E+00": 2n,
    "1e3": 1000n,
    "-1.5E+01": -15n,
    "1200E-2": 12n,
    "0.0E-05": 0n,
    "1.5E+12": 1_500_000_000_000n,
    "9.007199254740993E15": 9_007_199_254_740_993n,
  };
  const others = ["1.5E+00", "1E-01", "1E+19", "1.23457E+11", "E5", "1.00000000000000000000001E+2", "1E+99999"];
  const text = [...Object.keys(whole), ...others].map((value) => `${value},${value}\n`).join("");
  const { nodes, rejects } = await folding({ "rows.csv": `id,n\n${text}` }, single(["id", "n:INT"]));
  expect(nodes).toEqual(
    Object.entries(whole)
      .map(([id, n]) => `P{id:"${id}",n:${n}n}`)
      .sort(),
  );
  expect(rejects.map(({ record }) => record.split(",")[1])).toEqual(others);
});

test("try_int leaves a code that looks like an exponent as text, as Python does", async () => {
  const spec = single(["id"]);
  spec.resources.rows.pipeline.push({
    transform: { call: { module: "graflo.util.transform", foo: "try_int", input: "id" } },
  });
  expect((await folding({ "rows.csv": "id\n12e3\n7\n" }, spec)).nodes).toEqual(['P{id:"12e3"}', "P{id:7n}"]);
});

const LATE_KEYS = [
  ...Array.from({ length: 150 }, () => '{"id":0,"name":"first"}'),
  '{"ID":1," Name":"Ann","Home":{"city":"Oslo"}}',
  '{"id":2,"NAME":"Bo"}',
  '{"id":3,"Name":"other","name":"Cy"}',
  '{"id":4,"Name":"other","name":null}',
  '{"id":5,"Name":"a","NAME":"b"}',
];

test.each([
  ["rows.jsonl", LATE_KEYS.join("\n")],
  ["rows.json", `[${LATE_KEYS.join(",\n")}]`],
])("every record of %s has its keys matched despite case", async (name, text) => {
  const spec = single(["id", "name", "city"]);
  spec.resources.rows.pipeline[0].from = { city: "home.city" };
  expect(await folding({ [name]: text }, spec)).toMatchObject({
    nodes: [
      'P{city:"Oslo",id:1n,name:"Ann"}',
      'P{id:0n,name:"first"}',
      'P{id:2n,name:"Bo"}',
      'P{id:3n,name:"Cy"}',
      "P{id:4n}",
    ],
    rejects: [{ line: "155", detail: expect.stringContaining('more than one key could be "name"') }],
  });
});
