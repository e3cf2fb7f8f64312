/** Values that are packed as CSV is scanned, held to the same values read from nested JSON, which DuckDB holds. */
import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { range } from "../../src/util/lists.js";
import { dateTimeText } from "../../src/values/canonical.js";
import { JsonSink } from "../../src/values/decoding.js";
import { foldedGraph, folding, single, withReader } from "../support/folded.js";
import { link, project, typed, vertex } from "../support/project.js";

const ITEMS = {
  STRING: fc.oneof(
    fc.stringMatching(/^[a-zé"\n,]{1,20}$/),
    fc.constantFrom(300, 2047, 2049, 70_000).map((length) => "x".repeat(length)),
  ),
  INT: fc.oneof(fc.integer({ min: -200, max: 200 }), fc.integer(), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)).map(String),
  FLOAT: fc.double().map((value) => (Object.is(value, -0) ? "-0.0" : `${value}`)),
  BOOL: fc.boolean().map(String),
  DATE: fc.constantFrom("2024-02-29", "1969-12-31", "0001-01-01", "-0044-03-15"),
  DATETIME: fc.constantFrom(
    "2024-02-29T23:59:59.000000001Z",
    "1960-01-01T00:00:00.5-03:30",
    "2024-10-27T02:30:00+01:00[Europe/Paris]",
    "1850-01-01T12:00:00[Europe/Amsterdam]",
    "-0044-03-15T12:00:00Z",
  ),
  TIME: fc.constantFrom("23:59:59.999999999", "00:00"),
  DURATION: fc.constantFrom("P1Y2M3DT4.5S", "PT-0.25S", "P0D", "PT900000000000S"),
  POINT: fc.constantFrom("{x: 1.5, y: -2}", "{x: 0, y: 1e300}"),
};
const TYPES = Object.keys(ITEMS).flatMap((type) => [type, `${type}[]`]);
const PROPERTIES = TYPES.map((type, index) => `c${index}:${type}`);

const cellOf = (type) => {
  const item = ITEMS[type.replace("[]", "")];
  const list = fc
    .array(
      item.filter((text) => text.length < 3000),
      { minLength: 1, maxLength: 20 },
    )
    .map((items) => items.join(";"));
  return fc.option(type.endsWith("[]") ? list : item, { freq: 2 });
};
const values = fc
  .tuple(...TYPES.map(cellOf))
  .map((cells) => Object.fromEntries(cells.map((cell, index) => [`c${index}`, cell])));
const id = fc.integer({ min: 0, max: 11 });

const SPEC = {
  vertices: [vertex("P", "id", "id:INT", ...PROPERTIES)],
  edges: [{ source: "P", target: "P", relation: "R", properties: typed(...PROPERTIES) }],
  resources: { nodes: [{ vertex: "P" }], links: link("P") },
};

/** The second file of nodes has only some of the columns. */
function inputOf(seed) {
  const rows = (keys, numRuns) =>
    fc.sample(fc.tuple(fc.record(keys), values), { seed, numRuns }).map(([a, b]) => ({ ...a, ...b }));
  const some = rows({ id }, 8).map(({ id, c0, c5, c10 }) => ({ c10, id: 11 - id, c0, c5 }));
  const ends = fc.integer({ min: 0, max: 3 });
  const bare = range(12).map((id) => ({ id }));
  return { nodes0: bare, nodes1: rows({ id }, 25), nodes2: some, links: rows({ from: ends, to: ends }, 40) };
}

/** What a step finds below a record's top level is never packed. */
const NESTED = {
  ...SPEC,
  resources: {
    nodes: [{ key: "row", pipeline: SPEC.resources.nodes }],
    links: [{ key: "row", pipeline: SPEC.resources.links }],
  },
};

const WRITERS = {
  csv: (rows) => stringify(rows, { header: true }),
  jsonl: (rows) => rows.map((row) => JSON.stringify(row)).join("\n"),
  json: (rows) => JSON.stringify(rows.map((row) => ({ row }))),
};

async function foldedAs(format, input, onDuplicate) {
  const files = Object.entries(input).map(([name, rows]) => [`${name}.${format}`, WRITERS[format](rows)]);
  const { manifest, stagingDir } = project(Object.fromEntries(files), format === "json" ? NESTED : SPEC);
  await fold(manifest, { stagingDir, onDuplicate });
  return withReader(stagingDir, async (reader) => {
    const inSql = [];
    for (const rows of [reader.vertexRows(0), reader.edgeRows(0)]) for await (const row of rows) inSql.push(row);
    const { vertexSets, edgeSets } = reader.folded;
    const slots = [vertexSets, edgeSets].map(([{ properties }]) => properties.filter(({ slot }) => slot >= 0).length);
    return { slots, inSql, graph: await foldedGraph(stagingDir) };
  });
}

test.each([
  ["merge", 1],
  ["merge", 2],
  ["overwrite", 3],
  ["ignore", 4],
])("packed rows fold, unpack and shard as columns do, under %s (seed %i)", async (policy, seed) => {
  const [packed, held] = [await foldedAs("csv", inputOf(seed), policy), await foldedAs("json", inputOf(seed), policy)];
  expect(packed.slots).toEqual([TYPES.length, TYPES.length]);
  expect(held.slots).toEqual([0, 0]);
  expect(await foldedAs("jsonl", inputOf(seed), policy)).toEqual(packed);
  expect(packed.inSql).toEqual(held.inSql);
  expect(packed.graph).toEqual(held.graph);
});

test("two large files that each give some of a vertex's columns are merged on threads", async () => {
  const file = (names, fill) =>
    `id,${names}\n${range(30_000)
      .map((id) => `${id},${id}${fill.repeat(450)},\n`)
      .join("")}`;
  const { nodes } = await folding(
    { "rows1.csv": file("a,b", "x"), "rows2.csv": file("b,a", "y") },
    single(["id:INT", "a", "b"]),
  );
  const wanted = range(30_000).map((id) => `P{a:"${id}${"x".repeat(450)}",b:"${id}${"y".repeat(450)}",id:${id}n}`);
  expect(nodes.join() === wanted.sort().join()).toBe(true);
});

test("a key with thousands of rows keeps the last value of each column", async () => {
  const lines = range(9000).map((row) => `${row % 3},${row % 7 === 0 ? row : ""},${row % 11 === 0 ? row : ""}\n`);
  const { nodes } = await folding({ "rows.csv": `id,a,b\n${lines.join("")}` }, single(["id:INT", "a:INT", "b:INT"]));
  const last = (id, step) => range(9000).findLast((row) => row % 3 === id && row % step === 0);
  expect(nodes).toEqual([0, 1, 2].map((id) => `P{a:${last(id, 7)}n,b:${last(id, 11)}n,id:${id}n}`).sort());
});

test("a bad value rejects its record only where the step takes it", async () => {
  const spec = single(["id:INT", "a:INT", "b:DATE"]);
  spec.resources.rows.pipeline = [{ vertex: "P", where: "kind <> 'other'", delete_when: "kind = 'gone'" }];
  const text = "id,kind,a,b\n1,p,1,\n2,other,x,\n3,gone,x,\n4,p,1,infinity\nx,p,y,\n";
  const { nodes, rejects } = await folding({ "rows.csv": text }, spec);
  expect([nodes, rejects.map(({ line, detail }) => `${line}: ${detail}`)]).toEqual([
    ["P{a:1n,id:1n}"],
    [
      expect.stringMatching(/^5: "b" is "infinity", not a DATE.*add "infinity" to null_value$/),
      expect.stringMatching(/^6: "id" is "x"/),
    ],
  ]);
});

test("a time is unpacked to its canonical text", () => {
  const sink = new JsonSink();
  const offset = fc.option(
    fc.integer({ min: -1080, max: 1080 }).map((minutes) => 60 * minutes + 0),
    { nil: undefined },
  );
  const second = fc.integer({ min: -62_200_000_000, max: 253_402_200_000 });
  const nanosecond = fc.oneof(
    fc.nat(999).map((milli) => 1e6 * milli),
    fc.nat(1e9 - 1),
  );
  fc.assert(
    fc.property(second, nanosecond, offset, (second, nanosecond, offset) => {
      sink.dateTime(second - (offset ?? 0), nanosecond, offset);
      expect(sink.take()).toBe(dateTimeText({ second, nanosecond, offset }));
    }),
    { seed: 8, numRuns: 20_000 },
  );
});

test("an INT key that the scanner parses is read as one that DuckDB converts", async () => {
  const text = `id,t\n${["1", " 2 ", "3.0", "4e0", "-9223372036854775808", "9223372036854775808", "1.5", "", "-999", '"-999"'].map((id) => `${id},a\n`).join("")}`;
  const spec = single(["id:INT", "t"], { null_value: ["-999"] });
  const scanned = await folding({ "rows.csv": text }, spec);
  // An expression that reads the key makes it reach DuckDB as text.
  spec.resources.rows.pipeline = [{ vertex: "P", where: "id IS DISTINCT FROM 'none'" }];
  const converted = await folding({ "rows.csv": text }, spec);
  expect([scanned.nodes.length, scanned.rejects.length]).toEqual([5, 5]);
  expect([scanned.nodes, scanned.rejects]).toEqual([converted.nodes, converted.rejects]);
});
