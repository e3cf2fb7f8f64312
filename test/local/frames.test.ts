/** On files that pandas, pyarrow, Polars and GeoPandas wrote. See fixtures/README.md. */
import { readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { expect, test } from "vitest";
import { foldedGraph, folding, refusal, single } from "../support/folded.js";
import { cli, project, ROOT } from "../support/project.js";

const fixture = (name) => ({ [`rows${extname(name)}`]: readFileSync(join(ROOT, "test/fixtures/frames", name)) });
const both = (stem) => [[`${stem}.parquet`], [`${stem}.feather`]];

/** Each property of the first node must be shown as `expected` has it. Returns the other nodes. */
async function expectFirst(name, expected, connector) {
  const { nodes, rejects } = await folding(fixture(name), single(Object.keys(expected), connector));
  const shown = Object.keys(expected)
    .sort()
    .map((key) => `${key}:${expected[key]}`);
  expect([nodes[0], rejects]).toEqual([`P{${shown}}`, []]);
  return nodes.slice(1);
}

test.each(both("pandas"))("%s keeps its zones, timedeltas, periods, categories and index", async (name) => {
  const others = await expectFirst(name, {
    id: "10n",
    paris: "<2024-07-01T12:00:00.123456789+02:00[Europe/Paris]>",
    fixed: "<2024-07-01T12:00:00.123456000+05:30>",
    utc: "<2024-07-01T12:00:00.123456789Z>",
    local: "<2024-07-01T12:00:00.123456789>",
    wait: "<PT26H0.000000005S>",
    seconds: "<PT-1M-30S>",
    waits: "[<PT1S>]",
    month: "<2024-02-01>",
    day: "<2024-02-09>",
    quarter: "<2023-04-01>",
    size: '"small"',
    grade: "7n",
    count: "4611686018427387905n",
  });
  expect(others).toEqual(["P{id:25n}"]);
});

test.each(both("pandas-range"))("%s has its index only in its metadata, and a draft finds it", async (name) => {
  const files = Object.fromEntries(Object.entries(fixture(name)).map(([file, bytes]) => [`data/${file}`, bytes]));
  const { nodes } = await folding(files, ({ path }) => path("data"));
  expect(nodes).toEqual(['Row{id:10n,v:"a"}', 'Row{id:15n,v:"b"}']);
});

test.each(both("pandas"))("the executable, which is bundled, reads the types of %s too", async (name) => {
  const { manifest, stagingDir } = project(fixture(name), single(["id", "wait"]));
  expect(await cli(["fold", manifest, "--staging-dir", stagingDir])).toMatchObject({ code: 0 });
  expect((await foldedGraph(stagingDir)).nodes[0]).toBe("P{id:10n,wait:<PT26H0.000000005S>}");
});

test("a period of any length is the start that pandas gives it", async () => {
  const names = Array.from({ length: 16 }, (_, n) => [`period${n}`, `start${n}`]).flat();
  const { nodes } = await folding(fixture("periods.parquet"), single(["id", ...names]));
  const all = (kind) =>
    [...nodes.join().matchAll(new RegExp(`${kind}\\d+:<(.*?)(T00:00:00)?>`, "g"))].map(([, at]) => at);
  expect(all("period")).toHaveLength(32);
  expect(all("period")).toEqual(all("start"));
});

test.each(both("polars"))("%s keeps its types, in lists too", async (name) => {
  const at = "<2024-07-01T19:00:00+09:00[Asia/Tokyo]>";
  await expectFirst(name, {
    id: "1n",
    at,
    ats: `[${at}]`,
    wait: "<PT1.500000000S>",
    time: "<09:30:00>",
    size: '"small"',
  });
  const spec = { ...single(["id", "v:DURATION"]), resources: { rows: [{ vertex: "P", from: { v: "trip.wait" } }] } };
  expect((await folding(fixture(name), spec)).nodes).toEqual(["P{id:1n,v:<PT1.500000000S>}"]);
});

test.each(both("pyarrow"))("%s keeps its types", async (name) => {
  await expectFirst(name, {
    id: "1n",
    at: "<2024-07-01T07:30:00-02:30[America/St_Johns]>",
    wait: "<PT1.500000000S>",
    day: "<2024-02-09>",
    time: "<09:30:00.000000001>",
    ms: "<09:30:00.001000000>",
    half: "1.5",
    uuid: '"00000000-0000-0000-0000-000000000001"',
    flag: "true",
  });
});

test("a decimal of over 38 digits in Parquet is rounded only where it is declared a FLOAT", async () => {
  const files = fixture("pyarrow.parquet");
  expect((await refusal(files, single(["id", "wide"]))).message).toMatch(
    /"wide" is DECIMAL\(50,1\).*Declare it a FLOAT/,
  );
  expect((await folding(files, single(["id", "wide:FLOAT"]))).nodes).toEqual(["P{id:1n,wide:1.2345678901234568e+39}"]);
});

test("such a decimal inside a struct, a map or a list of those is refused where its column is read", async () => {
  const files = fixture("nested-decimals.parquet");
  for (const field of ["struct", "struct.d", "struct:STRING", "map", "structs", "structs:STRING", "lists:STRING"])
    expect((await refusal(files, single(["id", field]))).message).toMatch(
      /"(structs?|map|lists)" holds a DECIMAL\(50,2\)/,
    );
  expect((await folding(files, single(["id", "other"]))).nodes).toEqual(["P{id:1n,other.n:2n}"]);
  expect((await folding(files, single(["id", "other.absent"]))).nodes).toEqual(["P{id:1n}"]);
  const inside = (descent, key) => {
    const manifest = single([key]);
    manifest.resources.rows = [{ ...descent, pipeline: [{ vertex: "P" }] }];
    return manifest;
  };
  for (const descent of [{ key: "structs" }, { any_key: true }])
    expect((await refusal(files, inside(descent, "d"))).message).toContain("DECIMAL(50,2)");
  expect((await folding(files, inside({ key: "other" }, "n"))).nodes).toEqual(["P{n:2n}"]);
});

const OSLO = "P{geometry:<Point{srid=4326, x=10.75, y=59.91}>,id:1n}";
const POINTS = [OSLO, "P{geometry:<Point{srid=4979, x=1.0, y=2.0, z=3.0}>,id:2n}", "P{id:3n}"];

test.each([
  ["geo.parquet", POINTS],
  ["geo.feather", POINTS],
  ["geo-arrow.parquet", [OSLO]],
  ["geo-projected.parquet", ["P{geometry:<Point{srid=7203, x=1196684.5260276909, y=8379727.581938424}>,id:1n}"]],
  ["geo-mixed.parquet", ['P{geometry:"LINESTRING (0 0, 1 1)",id:2n}', 'P{geometry:"POINT (1 2)",id:1n}']],
])("%s has points where all of its shapes are, and otherwise text", async (name, expected) => {
  expect((await folding(fixture(name), single(["id", "geometry"]))).nodes).toEqual(expected);
});

test.each(both("decimals"))("%s keeps every digit of a decimal inside a struct", async (name) => {
  const long = '"12345678901234567.89"';
  const { nodes } = await folding(fixture(name), single(["id", "price", "trip", "prices"]));
  const prices = JSON.stringify(`[{"long":${long}}]`);
  expect(nodes).toEqual([
    `P{id:1n,price.long:${long},price.short:1.25,prices:${prices},trip.long:${long},trip.wait:"P0M0DT3600S"}`,
  ]);
});

test.each(both("int128"))("%s is refused, as its types cannot be known", async (name) => {
  expect((await refusal(fixture(name), single(["id", "n"]))).message).toMatch(/128-bit integer.*Cast that column/);
});

test("in Parquet, the column of 128-bit integers is named", async () => {
  expect((await refusal(fixture("int128.parquet"), single(["id"]))).message).toContain('128-bit integer in "n"');
});

test("a struct whose fields differ only in case is refused where it is read", async () => {
  const files = fixture("case.parquet");
  for (const field of ["clash", "clash.K"])
    expect((await refusal(files, single(["id", field]))).message).toContain('"K" inside "clash" differs');
  expect((await folding(files, single(["id", "same"]))).nodes).toEqual(["P{id:1n,same.inner.K:2n,same.k:1n}"]);
});
