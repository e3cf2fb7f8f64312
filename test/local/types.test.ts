import { readFileSync } from "node:fs";
import * as arrow from "@uwdata/flechette";
import lz4 from "lz4js";
import { expect, test } from "vitest";
import { exportGraph, load, query } from "../../src/index.js";
import { fileOf } from "../support/duckdb.js";
import { folding, refusal, single } from "../support/folded.js";
import { failureOf, project } from "../support/project.js";

const linesOf = (cells) => `id,v\n${cells.map((cell, id) => `${id + 10},"${cell.replaceAll('"', '""')}"`).join("\n")}`;

test.each([
  [
    "DATE",
    {
      "-0044-03-15": "-000044-03-15",
      "0044-03-15 BC": "-000043-03-15",
      "0000-02-29": "0000-02-29",
      2024: null,
      "-0001-02-29": null,
    },
  ],
  [
    "DATETIME",
    {
      "2020-03-01T10:00:00+01:00[Europe/Paris]": "2020-03-01T10:00:00+01:00[Europe/Paris]",
      "2020-07-01 10:00[europe/paris]": "2020-07-01T10:00:00+02:00[Europe/Paris]",
      "2020-03-29T02:30[Europe/Paris]": "2020-03-29T03:30:00+02:00[Europe/Paris]",
      "2020-10-25T02:30[Europe/Paris]": "2020-10-25T02:30:00+02:00[Europe/Paris]",
      "2020-10-25T01:30Z[Europe/Paris]": "2020-10-25T02:30:00+01:00[Europe/Paris]",
      "-0044-03-15T12:00:00.5": "-000044-03-15T12:00:00.500000000",
      "2020-03-01T10:00+05:00[Europe/Paris]": null,
      "2020-03-01T10:00[Mars/Olympus]": null,
    },
  ],
  [
    "TIME",
    {
      "9:30": "09:30:00",
      "12:05 am": "00:05:00",
      "23:59:59.25-0330": "23:59:59.250000000-03:30",
      "24:00": null,
      930: null,
    },
  ],
  [
    "DURATION",
    {
      P1Y2M3W4DT5H: "P1Y2M25DT5H",
      "-PT0.5S": "PT-0.500000000S",
      "P0.5D": "PT12H",
      "1 mon -2 days +01:00:00": "P1M-2DT1H",
      "36:00:00": "PT36H",
      P: null,
      5: null,
    },
  ],
  [
    "POINT",
    {
      "{latitude: 59.9, longitude: 10.7}": "Point{srid=4326, x=10.7, y=59.9}",
      '{"type":"Point","coordinates":[1,2,3]}': "Point{srid=4979, x=1.0, y=2.0, z=3.0}",
      "point({x: 1, y: 2})": "Point{srid=7203, x=1.0, y=2.0}",
      "POINT(1 2)": null,
      "{latitude: 91, longitude: 0}": null,
    },
  ],
])("%s takes each form exactly, or rejects it", async (type, cases) => {
  const { nodes, rejects } = await folding(
    { "rows.csv": linesOf(Object.keys(cases)) },
    single(["id:INT", `v:${type}`]),
  );
  expect(nodes).toEqual(Object.values(cases).flatMap((value, id) => (value ? `P{id:${id + 10}n,v:<${value}>}` : [])));
  expect(rejects).toHaveLength(Object.values(cases).filter((value) => !value).length);
});

test.each([
  ["TIME", "09:00;10:00Z"],
  ["POINT", "{x:1,y:2};{latitude:1,longitude:2}"],
])("a list of %s that no server stores is a reject", async (type, cell) => {
  const { rejects } = await folding({ "rows.csv": linesOf([cell, cell.split(";")[0]]) }, single(["id", `v:${type}[]`]));
  expect(rejects).toMatchObject([{ line: "2", detail: expect.stringContaining("; all ") }]);
});

test("Parquet's times, intervals and early dates keep their types, and its names may be typed", async () => {
  const select = `SELECT 'a' AS "id:ID", TIME '09:30' AS t, INTERVAL '14 months 2 days 3 seconds' AS d, DATE '0044-03-15 (BC)' AS day, '5' AS "n:int", ['X', 'Y'] AS ":LABEL"`;
  const { nodes } = await folding({ "n.parquet": await fileOf(select) }, ({ path }) => ({
    nodes: [path("n.parquet")],
  }));
  expect(nodes).toEqual(['X:Y{d:<P1Y2M2DT3S>,day:<-000043-03-15>,id:"a",n:5n,t:<09:30:00>}']);
});

test.each([["file"], ["stream"], ["file", arrow.CompressionType.LZ4_FRAME]])(
  "Arrow as a %s, with the codec %s",
  async (format, codec) => {
    arrow.setCompressionCodec(arrow.CompressionType.LZ4_FRAME, { encode: lz4.compress, decode: lz4.decompress });
    const columns = {
      id: [arrow.int64(), [2n ** 60n + 1n, 2n, 3n]],
      name: [arrow.dictionary(arrow.utf8()), ["", null, "é".repeat(40)]],
      x: [arrow.list(arrow.float32()), [[0.1, Number.NaN], [], null]],
      at: [arrow.timestamp(arrow.TimeUnit.MICROSECOND, "UTC"), [-1500, null, null]],
      day: [arrow.dateDay(), [86_400_000, null, null]],
      price: [arrow.decimal(10, 2), [-0.05, null, null]],
      home: [arrow.struct({ city: arrow.utf8(), n: arrow.int32() }), [null, { city: "Oslo", n: 1 }, null]],
    };
    const by = (part) => Object.fromEntries(Object.entries(columns).map(([name, parts]) => [name, parts[part]]));
    const bytes = arrow.tableToIPC(arrow.tableFromArrays(by(1), { types: by(0), maxBatchRows: 2 }), { format, codec });
    const spec = single(Object.keys(columns));
    expect((await folding({ "rows.feather": bytes }, spec)).nodes).toEqual([
      'P{at:<1969-12-31T23:59:58.500000000Z>,day:<1970-01-02>,id:1152921504606846977n,name:"",price:-0.05,x:[0.1,NaN]}',
      'P{home.city:"Oslo",home.n:1n,id:2n,x:[]}',
      `P{id:3n,name:"${"é".repeat(40)}"}`,
    ]);
    expect((await refusal({ "rows.arrow": bytes.subarray(0, -30) }, spec)).message).toMatch(
      /rows.arrow cannot be read as Arrow .it is cut short/,
    );
  },
);

const VECTORS = { vertex_indexes: { P: [{ fields: ["v"], type: "vector", dimensions: 2 }] } };

test("a vector of another length than its index's is a reject", async () => {
  const { nodes, rejects } = await folding(
    { "rows.csv": linesOf(["[1, 2]", "1;2;3"]) },
    { ...single(["id", "v"]), profile: VECTORS },
  );
  expect([nodes, rejects]).toMatchObject([
    ['P{id:"10",v:[1,2]}'],
    [{ detail: expect.stringContaining("a vector of 2 numbers") }],
  ]);
});

test("the embedded database holds durations and years before 1", async () => {
  const { manifest, stagingDir, path } = project(
    { "rows.csv": "id,d,day,at\n1,P14M2DT3.5S,-0043-03-15,-0043-03-15T10:00\n" },
    single(["id", "d:DURATION", "day:DATE", "at:DATETIME"]),
  );
  await load(manifest, { stagingDir, to: path("g.lbug") });
  const { rows } = await query("MATCH (p:P) RETURN CAST(p.d AS STRING) AS d, p.day AS day, p.at AS at", {
    to: path("g.lbug"),
  });
  expect(rows).toEqual([
    { d: "1 year 2 months 2 days 00:00:03.5", day: "-000043-03-15", at: "-000043-03-15T10:00:00" },
  ]);
});

test.each([
  ["embedded", "POINT", "{x:1,y:2}", /no type POINT/],
  ["embedded", "TIME", "09:00", /no type TIME/],
  ["embedded", "DURATION", "-P1D", /negative/],
  ["embedded", "DATETIME", "2020-01-01T00:00[Europe/London]", /a named zone/],
  ["embedded", "FLOAT[]", "1;2", /the vector index/, VECTORS],
  ["Memgraph", "DATE", "-0044-03-15", /-000044-03-15, and Memgraph has no years before 0/],
  ["Memgraph", "TIME[]", "09:00Z", /no time of day with an offset/],
  ["Memgraph", "DURATION", "P1M", /no months/],
])("%s refuses the %s %s before it writes", async (target, type, cell, message, profile) => {
  const { manifest, stagingDir, path } = project(
    { "rows.csv": linesOf([cell]) },
    { ...single(["id", `v:${type}`]), profile },
  );
  const run =
    target === "embedded"
      ? load(manifest, { stagingDir, to: path("g.lbug") })
      : exportGraph(manifest, { stagingDir, format: "memgraph-snapshot", out: path("out") });
  expect(await failureOf(run)).toMatchObject({ exitCode: 2, message: expect.stringMatching(message) });
});

test("a snapshot takes the lowest format that has its points, and its vector index comes after it", async () => {
  const files = { "rows.csv": 'id,v,p,d,t,at\n1,1;2,"{x:1,y:2}",-PT36H,09:30,2020-01-01T00:00[Europe/Paris]\n' };
  const { manifest, stagingDir, path } = project(files, {
    ...single(["id", "v", "p:POINT", "d:DURATION", "t:TIME", "at:DATETIME"]),
    profile: VECTORS,
  });
  const { steps } = await exportGraph(manifest, { stagingDir, format: "memgraph-snapshot", out: path("out") });
  expect(readFileSync(path("out/graph.snapshot")).readUInt32LE(4)).toBe(20);
  expect(steps[1]).toEqual([
    'CREATE VECTOR INDEX `P_v_vector` ON :`P`(`v`) WITH CONFIG {"dimension":2,"capacity":65536,"metric":"cos"}',
  ]);
});
