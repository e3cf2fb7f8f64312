import { describe, expect, test } from "vitest";
import { clear, fold, load, query, verify } from "../../src/index.js";
import { single } from "../support/folded.js";
import { cypher, readGraph } from "../support/graph.js";
import { ANALYTICAL, LOADED, recordedMemgraph, runAll, stateOf, TRANSACTIONAL } from "../support/memgraph.js";
import { countsOf, failureOf, project, vertex } from "../support/project.js";
import { social } from "../support/social.js";
import { overBolt, storeContract } from "../support/stores.js";

const open = recordedMemgraph();
const EMPTY = { nodes: [], edges: [] };
const OTHERS = [
  "CREATE CONSTRAINT ON (n:other) ASSERT n.a, n.b IS UNIQUE",
  "CREATE CONSTRAINT ON (n:person) ASSERT EXISTS (n.name)",
  "CREATE CONSTRAINT ON (n:other) ASSERT n.at IS TYPED LOCALDATETIME",
  "CREATE INDEX ON :other(a, b)",
  "CREATE EDGE INDEX ON :paid(sum)",
];
const WITH_OTHERS = {
  mode: TRANSACTIONAL,
  indexes: ["other(a,b)", "paid(sum)", ...LOADED.indexes],
  constraints: ["other(a,b) unique", "other(at) LOCAL DATE TIME", "person(id) unique", "person(name) exists"],
};

async function setUp(flags) {
  const [to, input] = [await open(flags), social()];
  return { to, input, run: (more) => load(input.manifest, input.options(to, { workers: 1, chunkSize: 20, ...more })) };
}

const loadRows = (to, rows, columns, more) => {
  const { manifest, stagingDir } = project({ "rows.csv": rows }, single(columns));
  return load(manifest, { to, stagingDir, workers: 1, ...more });
};

describe("the store of Memgraph", () => storeContract(async () => overBolt(await open())));

describe.each(["bolt", "snapshot"])("a load via %s", (via) => {
  test("ends transactional, indexed and constrained, and writes nothing a second time", async () => {
    const { to, input, run } = await setUp();
    const { server } = await run({ via, verify: "values" });
    expect(server).toMatchObject({ name: "Memgraph", memory: { peak: expect.any(Number) } });
    expect([await readGraph(to), await stateOf(to)]).toEqual([input.graph, LOADED]);
    expect(countsOf(await run({ via }), "written")).toEqual({ person: 0, paid: 0 });
  });

  test("is refused where there is data, and with --replace keeps others' schema", async () => {
    const { to, input, run } = await setUp();
    await runAll(to, ...OTHERS, "CREATE (:other {a: 1})-[:paid]->(:other)");
    expect(await failureOf(run({ via }))).toMatchObject({ exitCode: 2, message: expect.stringContaining("--replace") });
    const { server } = await run({ via, replace: true });
    expect([await readGraph(to), await stateOf(to)]).toEqual([input.graph, WITH_OTHERS]);
    expect(server.storageMode).toBe(via === "bolt" ? ANALYTICAL : undefined);
  });

  test("leaves a server analytical that was so, with a notice", async () => {
    const { to, run } = await setUp({ "storage-mode": ANALYTICAL });
    expect((await run({ via })).notices.join()).toContain("not unique");
    expect(await stateOf(to)).toEqual({ ...LOADED, mode: ANALYTICAL, constraints: [] });
  });

  test.each([
    [
      "a wide integer in a list",
      "id,t\n1,1;1700000000000\n",
      ["id", "t:INT[]"],
      /"t" of "P" has 1700000000000.*32 bits/,
    ],
    ["nanoseconds", "id,t\n1,2024-01-01T00:00:00.1234567\n", ["id", "t:DATETIME"], /00\.1234567.*six decimals/],
    [
      "keys that are one instant",
      "t\n2020-01-01T01:00:00+01:00\n2020-01-01T00:00:00Z\n",
      ["t:DATETIME"],
      /"2020-01-01T00:00:00\+00:00" and "2020-01-01T01:00:00\+01:00" for one value/,
    ],
  ])("refuses %s before the wipe", async (_, rows, columns, message) => {
    const to = await open();
    await cypher(to, "CREATE (:old)");
    const failure = await failureOf(loadRows(to, rows, columns, { via, replace: true }));
    expect([failure.exitCode, failure.message]).toEqual([2, expect.stringMatching(message)]);
    expect((await readGraph(to)).nodes).toEqual(["old{}"]);
  });

  test("stores times before 1970, as keys too", async () => {
    const to = await open();
    const rows = "t,ts,z\n1960-05-06T07:08:09,1969-12-31T23:59:59.5;2000-01-01T01:02:03,1500-01-01T00:00:00.25+02:00\n";
    await loadRows(to, rows, ["t:DATETIME", "ts:DATETIME[]", "z:DATETIME"], { via, verify: "values" });
    expect((await query("MATCH (n) RETURN n.t AS t, n.ts AS ts, n.z AS z", { to })).rows).toEqual([
      {
        t: "1960-05-06T07:08:09",
        ts: ["1969-12-31T23:59:59.500000000", "2000-01-01T01:02:03"],
        z: "1500-01-01T00:00:00.250000000+02:00",
      },
    ]);
  });
});

test("a merge finds and changes times before 1970, and RDF has them too", async () => {
  const to = await open();
  const columns = ["t:DATETIME", "u:DATETIME"];
  await loadRows(to, "t,u\n1960-05-06T07:08:09,2000-01-01T00:00:01\n", columns);
  await loadRows(to, "t,u\n1960-05-06T07:08:09,1900-01-01T00:00:01\n", columns, { merge: true });
  const time = (text) => `"${text}"^^<http://www.w3.org/2001/XMLSchema#dateTime>`;
  const { path, stagingDir } = project({
    "a.nt": `<x:a> <x:at> ${time("1901-02-03T04:05:06")} .\n<x:b> <x:at> ${time("2001-02-03T04:05:06")} .\n`,
  });
  await load(path("a.nt"), { to, stagingDir, workers: 1, merge: true, rdfNames: "full" });
  expect((await readGraph(to)).nodes).toEqual([
    "P{t:<1960-05-06T07:08:09>,u:<1900-01-01T00:00:01>}",
    'Resource{uri:"x:a",x:at:<1901-02-03T04:05:06>}',
    'Resource{uri:"x:b",x:at:<2001-02-03T04:05:06>}',
  ]);
});

test("a wide integer in a list of RDF is refused by its property's name", async () => {
  const [to, { path, stagingDir }] = [
    await open(),
    project({ "a.ttl": "<x:a> <x:small> 1, 2; <x:t> 1, 1700000000000 ." }),
  ];
  const { message } = await failureOf(load(path("a.ttl"), { to, stagingDir, rdfNames: "full" }));
  expect(message).toMatch(/^"x:t" of .* has 1700000000000/);
});

test.each([
  ["2024-03-10T02:30:00", "bolt", /has 2024-03-10T02:30:00, which the clocks skip or repeat.*America\/New_York/],
  ["2024-11-03T01:30:00.5", "bolt", /has 2024-11-03T01:30:00.5, which the clocks skip or repeat/],
  ["2024-06-01T12:00:00", "snapshot", /would shift into its time zone/],
])("in New York, %s is refused via %s, and other times are stored as written", async (time, via, message) => {
  const to = await open({ timezone: "America/New_York" });
  const [rows, columns] = ["id,t\n1,1960-05-06T07:08:09\n2,2024-03-10T03:00:00\n", ["id", "t:DATETIME"]];
  expect((await failureOf(loadRows(to, `${rows}3,${time}\n`, columns, { via }))).message).toMatch(message);
  expect(countsOf(await loadRows(to, rows, columns, { verify: "values" }), "verified")).toEqual({ P: 2 });
});

test.each([
  [
    "n.name IS TYPED INTEGER",
    /"name" of "person" to be of type INTEGER, and \(:person {id: 0}\) has "p0".*DROP CONSTRAINT/,
  ],
  ["EXISTS (n.mail)", /"mail" of "person" to exist, and \(:person {id: 0}\) has none/],
])("a row that breaks the constraint %s is named before the wipe", async (rule, message) => {
  const { to, run } = await setUp();
  await runAll(to, `CREATE CONSTRAINT ON (n:person) ASSERT ${rule}`, "CREATE (:old)");
  expect(await failureOf(run({ replace: true }))).toMatchObject({
    exitCode: 2,
    message: expect.stringMatching(message),
  });
  expect((await readGraph(to)).nodes).toEqual(["old{}"]);
});

test.each([
  [{ "storage-mode": "ON_DISK_TRANSACTIONAL" }, /0x7C.*stored "a\|b" as/],
  [{ "storage-properties-on-edges": false }, /--storage-properties-on-edges=true/],
])("a server with %j is refused, and left empty", async (flags, message) => {
  const { to, run } = await setUp(flags);
  expect(await failureOf(run())).toMatchObject({ exitCode: 2, message: expect.stringMatching(message) });
  expect(await readGraph(to)).toEqual(EMPTY);
});

test("neo4j:// is refused with its cause", async () => {
  const { to, run } = await setUp();
  expect((await failureOf(run({ to: to.replace("bolt", "neo4j") }))).message).toContain("Use bolt://");
});

test("--storage-mode keep and a merge stay transactional, and say why", async () => {
  const { to, input, run } = await setUp({ "storage-wal-enabled": false });
  const kept = await run({ storageMode: "keep" });
  await cypher(to, "MATCH (n {id: 3}) SET n.name = 'stale'");
  const merged = await run({ merge: true });
  expect([kept, merged].map(({ server, notices }) => [server.storageMode, notices.join()])).toEqual([
    [TRANSACTIONAL, expect.stringContaining("--storage-mode")],
    [TRANSACTIONAL, expect.stringContaining("holds data")],
  ]);
  await verify(input.manifest, input.options(to, { workers: 1 }));
});

test("clear and --replace keep triggers and descriptions, and the next load is analytical", async () => {
  const { to, run } = await setUp();
  const trigger = "CREATE TRIGGER audit ON () UPDATE AFTER COMMIT EXECUTE RETURN 1";
  await runAll(to, trigger, 'SET DESCRIPTION ON LABEL :person "Someone"');
  await run();
  await run({ replace: true });
  expect(await clear({ to })).toMatchObject({ nodes: 12, relationships: 30 });
  expect((await loadRows(to, "id\n1\n", ["id"])).server.storageMode).toBe(ANALYTICAL);
  const kept = [await cypher(to, "SHOW TRIGGERS"), await cypher(to, "SHOW DESCRIPTIONS")];
  expect([kept.map(({ length }) => length), (await stateOf(to)).constraints]).toEqual([
    [1, 1],
    ["P(id) unique", "person(id) unique"],
  ]);
});

test.each([
  ['SET DESCRIPTION ON LABEL :person "Someone"', {}, "descriptions"],
  ["CREATE POINT INDEX ON :place(at)", {}, 'point index on "place"'],
  ["RETURN 1", { serverDir: ":/nowhere" }, "--server-dir"],
])("a snapshot that would lose something, or cannot be read, changes nothing: %s", async (statement, more, cause) => {
  const { to, input, run } = await setUp();
  await runAll(to, statement, "CREATE (:old)");
  const serverDir = more.serverDir && input.path("shared") + more.serverDir;
  const failure = await failureOf(run({ via: "snapshot", replace: true, serverDir }));
  expect([failure.exitCode, failure.message]).toEqual([2, expect.stringContaining(cause)]);
  expect((await readGraph(to)).nodes).toEqual(["old{}"]);
});

test("a snapshot holds composite keys and the manifest's indexes", async () => {
  const to = await open();
  const { manifest, stagingDir } = project(
    { "rows.csv": "a,b,c\n1,1,x\n1,2,y\n" },
    {
      vertices: [vertex("P", ["a", "b"], "a:INT", "b:INT", "c")],
      resources: { rows: [{ vertex: "P" }] },
      profile: { vertex_indexes: { P: [{ fields: ["c"], unique: true }] } },
    },
  );
  await load(manifest, { to, stagingDir, via: "snapshot" });
  expect(await stateOf(to)).toMatchObject({
    indexes: ["P()", "P(a,b)", "P(c)"],
    constraints: ["P(a,b) unique", "P(c) unique"],
  });
  expect((await failureOf(cypher(to, "CREATE (:P {c: 'x'})"))).message).toContain("unique constraint");
});

test("the mode that a load of staging format 2 left behind is put back", async () => {
  const { to, input } = await setUp();
  await fold(input.manifest, { stagingDir: input.stagingDir });
  await cypher(to, `STORAGE MODE ${ANALYTICAL}`);
  const state = { identity: [`${new URL(to).host}/`], originalMode: TRANSACTIONAL };
  input.write(".staging/server-state.json", JSON.stringify(state));
  await load(input.manifest, input.options(to, { workers: 1 }));
  expect(await stateOf(to)).toEqual(LOADED);
});
