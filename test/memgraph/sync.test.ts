import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { MemgraphServer } from "../../scripts/memgraph/server.js";
import { load, verify } from "../../src/index.js";
import { testDoubts } from "../support/doubts.js";
import { single } from "../support/folded.js";
import { cypher, readGraph } from "../support/graph.js";
import { runAll, startMemgraph } from "../support/memgraph.js";
import { testSync } from "../support/nights.js";
import { countsOf, failureOf, project } from "../support/project.js";
import { testStale, testStaleOnServer } from "../support/stale.js";

const shared = await MemgraphServer.start();
const to = shared.uri;
afterAll(() => shared.stop());
beforeEach(() => runAll(to, "MATCH (n) DETACH DELETE n", "DROP ALL CONSTRAINTS", "DROP ALL INDEXES"));

describe("a sync of Memgraph", () => {
  testSync(to);
  testDoubts(to);
  testStale(to);
  testStaleOnServer(to);
});

/** Returns a function that loads rows with these columns, always from one staging directory. */
function loader(columns) {
  const { manifest, stagingDir, write } = project({}, single(columns));
  const run = (rows, more) => {
    write("rows.csv", rows);
    return load(manifest, { to, stagingDir, ...more });
  };
  return Object.assign(run, { verify: () => verify(manifest, { to, stagingDir }) });
}

test.each([true, false])("a change to a value that compares equal outlasts a crash (deltas: %s)", async (deltas) => {
  const server = await startMemgraph({ "storage-delta-on-identical-property-update": deltas });
  const { path, write, stagingDir } = project();
  const sync = (values) => {
    write(
      "g.cypher",
      `CREATE CONSTRAINT ON (n:P) ASSERT n.id IS UNIQUE; CREATE (a:P {id: 1, ${values}})-[:R {${values}}]->(a);`,
    );
    return load(path("g.cypher"), { to: server.uri, stagingDir, sync: true, maxDeletes: "unlimited" });
  };
  await sync("n: 5, z: 0.0, l: [1, 2], at: datetime('2020-01-01T01:00:00+01:00')");
  await sync("n: 5.0, z: -0.0, l: [1.0, 2.0], at: datetime('2020-01-01T02:00:00+02:00')");
  await server.crash();
  await verify(path("g.cypher"), { to: server.uri, stagingDir });
  expect((await readGraph(server.uri)).nodes).toEqual(["P{at:<2020-01-01T02:00:00+02:00>,id:1n,l:[1,2],n:5,z:-0}"]);
});

test("a row that would lack a property that must exist is refused first, and one that keeps it is not", async () => {
  const run = loader(["id:INT", "name"]);
  await run("id,name\n1,Ann\n2,Bo\n3,Cy\n");
  await runAll(
    to,
    "MATCH (n) SET n.score = 1",
    ...["name", "score"].map((name) => `CREATE CONSTRAINT ON (n:P) ASSERT EXISTS (n.${name})`),
  );
  const [before, sync] = [await readGraph(to), { sync: true, maxDeletes: "unlimited" }];
  for (const [rows, options, message] of [
    ["1,Anne\n2,\n", sync, /"name" of "P" to exist.*\(:P \{id: 2\}\)/],
    ["1,Anne\n4,Di\n", sync, /"score" of "P" to exist.*\(:P \{id: 4\}\)/],
    ["1,Anne\n4,Di\n", { merge: true }, /"score" of "P" to exist.*\(:P \{id: 4\}\)/],
  ]) {
    const failure = await failureOf(run(`id,name\n${rows}`, options));
    expect([failure.exitCode, failure.message, await readGraph(to)]).toEqual([
      2,
      expect.stringMatching(message),
      before,
    ]);
  }
  await run("id,name\n2,\n", { merge: true });
  await run("id,name\n1,Anne\n2,Bo\n", sync);
  expect((await readGraph(to)).nodes).toEqual(['P{id:1n,name:"Anne",score:1n}', 'P{id:2n,name:"Bo",score:1n}']);
});

test.each([
  ["durations", "duration('P1D')", "duration('PT24H')"],
  ["negative durations", "duration('P1DT-0.5S')", "duration('PT86399.5S')"],
  ["lists of durations", "[duration('P1D')]", "[duration('PT24H')]"],
  ["times", "datetime('2020-01-01T01:00+01:00')", "datetime('2020-01-01T00:00[Europe/London]')"],
])("unique %s that Memgraph takes for one are refused before the wipe", async (_, one, other) => {
  await cypher(to, "CREATE (:Old)");
  for (const more of ["", ", (:P {k: 'of another type'})"]) {
    const text = `CREATE CONSTRAINT ON (n:P) ASSERT n.k IS UNIQUE; CREATE (:P {k: ${one}}), (:P {k: ${other}})${more};`;
    const { path, stagingDir } = project({ "g.cypher": text });
    const { exitCode, message } = await failureOf(load(path("g.cypher"), { to, stagingDir, replace: true }));
    expect([exitCode, message, (await readGraph(to)).nodes]).toEqual([
      2,
      expect.stringContaining("for one value"),
      ["Old{}"],
    ]);
  }
});

test("a zone that the server renames is equal, and another zone is a change", async () => {
  const aliases = ["US/Eastern", "Asia/Calcutta", "Europe/Kiev", "Japan", "GMT", "Zulu", "Europe/Vatican", "Iceland"];
  const rows = (zones) =>
    `id,at,all\n${zones.map((zone, id) => `${id},2024-07-01T12:00[${zone}],1900-01-01T12:00[${zone}]\n`).join("")}`;
  const [run, zones] = [
    loader(["id:INT", "at:DATETIME", "all:DATETIME[]"]),
    [...aliases, ...Intl.supportedValuesOf("timeZone")],
  ];
  await run(rows(zones), { verify: "values" });
  await run.verify();
  expect(countsOf(await run(rows(zones), { sync: true }), "written")).toEqual({ P: 0 });
  expect(countsOf(await run(rows(zones.with(0, "America/Detroit")), { sync: true }), "written")).toEqual({ P: 1 });
});

test("rows with no key are matched although the server renames their zones and rounds their vectors", async () => {
  await cypher(to, 'CREATE VECTOR INDEX near ON :A(v) WITH CONFIG {"dimension": 2, "capacity": 9}');
  const values = "{at: datetime('2024-07-01T12:00[US/Eastern]'), v: [0.1, 0.2], d: duration('PT25H')}";
  const { path, stagingDir } = project({ "g.cypher": `CREATE (:A ${values})-[:R ${values}]->(:B);` });
  await load(path("g.cypher"), { to, stagingDir, verify: "values" });
  const { runs } = await load(path("g.cypher"), { to, stagingDir, sync: true });
  expect(runs.map(({ written, deleted }) => written + deleted)).toEqual([0, 0, 0]);
});

test("points, times of day and durations are stored exactly, over Bolt and by snapshot", async () => {
  const run = loader(["id:INT", "p:POINT", "q:POINT[]", "t:TIME", "d:DURATION", "at:DATETIME"]);
  const rows =
    'id,p,q,t,d,at\n1,SRID=9157;POINT(1 2 -3e-7),"{latitude: 59.9, longitude: 10.7}",23:59:59.000001,P-1DT-0.5S,1850-01-01T12:00[Europe/Paris]\n';
  const isSame = `MATCH (n) RETURN [n.p = point({x: 1, y: 2, z: -3e-7}), n.q = [point({longitude: 10.7, latitude: 59.9})],
    n.t = localtime('23:59:59.000001'), n.d = duration({second: -86400.5}), n.at = datetime('1850-01-01T12:00:00[Europe/Paris]')] AS same`;
  for (const via of ["bolt", "snapshot"]) {
    await run(rows, { via, replace: true, verify: "values" });
    expect(await cypher(to, isSame)).toEqual([{ same: Array(5).fill(true) }]);
  }
});

test("keys that are text tonight, and integers in the database, stop a merge", async () => {
  const files = { "rows.jsonl": '{"id": 1, "name": "Ann"}\n', "rows.csv": "id,name\n1,Anne\n" };
  const [base, delta] = Object.entries(files).map(([name, text]) => project({ [name]: text }, single(["id", "name"])));
  await load(base.manifest, { to, stagingDir: base.stagingDir });
  const { exitCode, message } = await failureOf(
    load(delta.manifest, { to, stagingDir: delta.stagingDir, merge: true }),
  );
  expect([exitCode, message, (await readGraph(to)).nodes]).toEqual([
    2,
    expect.stringContaining('"id"'),
    ['P{id:1n,name:"Ann"}'],
  ]);
});
