/** Dumps that graphfold writes, as Neo4j's own tools and a running server take them. */
import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { resetNeo4j, whileClosed } from "../../scripts/neo4j/server.js";
import { exportGraph, generate, load, verify } from "../../src/index.js";
import { ZONE_IDS } from "../../src/targets/neo4j/store/zoneids.js";
import { Zone } from "../../src/values/zones.js";
import { admin, expectConsistent, indexStates, loadDump } from "../support/admin.js";
import { anyRows } from "../support/anyrows.js";
import { AWKWARD_ROWS, awkward } from "../support/awkward.js";
import { cypher } from "../support/graph.js";
import { server, to } from "../support/neo4j.js";
import { cli, failureOf, project, vertex } from "../support/project.js";
import { social } from "../support/social.js";

afterAll(() => resetNeo4j(server));

async function viaDump(input, { stagingDir, path }) {
  await exportGraph(input, { stagingDir, format: "neo4j-dump", out: path("dump") });
  await whileClosed(server, () => loadDump(path("dump")));
}

test("a dump of every type of value, made with no Java, is loaded, checked and verified by the printed commands", async () => {
  const rows = [...AWKWARD_ROWS, { s: "é".repeat(3e6) }, ...anyRows(29, 2500)];
  const { manifest, stagingDir, path } = awkward(rows);
  const args = ["export", manifest, "--format", "neo4j-dump", `--out=${path("out")}`, "--staging-dir", stagingDir];
  const { code, stdout, stderr } = await cli(args, { env: { PATH: "", JAVA_HOME: "" } });
  expect(code, stderr).toBe(0);
  const printed = (start) =>
    stdout
      .split("\n")
      .find((line) => line.startsWith(`  ${start} `))
      .trim()
      .split(" ");
  await whileClosed(server, async () => {
    await admin("load", ...printed("neo4j-admin database load neo4j").slice(4), "--overwrite-destination");
    await expectConsistent();
  });
  expect(await indexStates()).toEqual(["LOOKUP ONLINE", "LOOKUP ONLINE", "UNIQUE ONLINE", "UNIQUE ONLINE"]);
  const verified = await cli([...printed("graphfold verify").slice(1, -1), to, "--json"]);
  expect(JSON.parse(verified.stdout).runs.map((run) => run.verified)).toEqual(Array(4).fill(rows.length));
});

test("Neo4j reads the number of files from the header, and notices a damaged byte", async () => {
  const { manifest, stagingDir, path } = social();
  await exportGraph(manifest, { stagingDir, format: "neo4j-dump", out: path("dump") });
  const { stdout } = await admin("load", `--from-path=${path("dump")}`, "--info");
  expect(stdout).toMatch(/ZSTD.*Files: 3\d\b/is);
  const bytes = readFileSync(path("dump/neo4j.dump"));
  bytes[bytes.length - 1] ^= 1;
  writeFileSync(path("dump/neo4j.dump"), bytes);
  await whileClosed(server, async () =>
    expect((await failureOf(loadDump(path("dump")))).stderr).toContain("Not a valid Neo4j archive"),
  );
  await resetNeo4j(server);
});

test("each named zone is the one that the server reads", async () => {
  const knows = (zone) =>
    cypher(to, "RETURN datetime({year: 2020, timezone: $zone})", { zone }).then(Boolean, () => false);
  const zones = [];
  for (const zone of ZONE_IDS.keys()) if (Zone.named(zone) && (await knows(zone))) zones.push(zone);
  expect(zones.length).toBeGreaterThan(590);
  const made = project(
    { "rows.csv": `zone,at\n${zones.map((zone) => `${zone},2020-06-01T12:00[${zone}]\n`).join("")}` },
    { vertices: [vertex("P", "zone", "zone", "at:DATETIME")], resources: { rows: [{ vertex: "P" }] } },
  );
  await viaDump(made.manifest, made);
  const rows = await cypher(to, "MATCH (p:P) RETURN p.zone AS zone, p.at.timezone AS read");
  expect([rows.length, rows.filter(({ zone, read }) => zone !== read)]).toEqual([zones.length, []]);
});

test("a dump has every kind of index, and each answers", async () => {
  await resetNeo4j(server);
  for (const statement of [
    "CREATE (:P {id: 1, s: 'a red fox', at: point({x: 1, y: 2}), v: [1.0, 0.0]})-[:R {s: 'a hen', v: [0.0, 1.0]}]->(:P {id: 2})",
    "CREATE CONSTRAINT FOR (p:P) REQUIRE p.id IS UNIQUE",
    "CREATE TEXT INDEX texts FOR (p:P) ON (p.s)",
    "CREATE POINT INDEX places FOR (p:P) ON (p.at)",
    "CREATE FULLTEXT INDEX words FOR ()-[r:R]-() ON EACH [r.s]",
    "CREATE VECTOR INDEX near FOR ()-[r:R]-() ON (r.v) OPTIONS {indexConfig: {`vector.dimensions`: 2, `vector.similarity_function`: 'euclidean'}}",
  ])
    await cypher(to, statement);
  const before = await indexStates();
  await viaDump(to, project());
  expect(await indexStates()).toEqual(before);
  for (const query of [
    "MATCH (x:P) USING TEXT INDEX x:P(s) WHERE x.s CONTAINS 'red'",
    "MATCH (x:P) USING POINT INDEX x:P(at) WHERE point.distance(x.at, point({x: 1, y: 1})) < 2",
    "CALL db.index.fulltext.queryRelationships('words', 'hen') YIELD relationship AS x",
    "CALL db.index.vector.queryRelationships('near', 1, [0.1, 0.9]) YIELD relationship AS x",
  ])
    expect(await cypher(to, `${query} RETURN count(x) AS found`), query).toEqual([{ found: 1n }]);
});

test("a later sync finds a dump's graph as it would have written it", async () => {
  const made = social();
  await viaDump(made.manifest, made);
  const { runs } = await load(made.manifest, { to, stagingDir: made.stagingDir, sync: true });
  expect(runs.map(({ written, deleted }) => written + deleted)).toEqual(runs.map(() => 0));
  await verify(made.manifest, { to, stagingDir: made.stagingDir });
});

test("a dump that several threads have counted and compressed has all its relationships in the lookup index", async () => {
  const { path, stagingDir } = project();
  const { manifest } = await generate({ out: path("people"), people: 70_000, duplicates: 0 });
  await exportGraph(manifest, { stagingDir, format: "neo4j-dump", out: path("dump"), workers: 3 });
  await whileClosed(server, () => loadDump(path("dump")).then(expectConsistent));
  const scan = "MATCH ()-[r:KNOWS]->() USING SCAN r:KNOWS RETURN count(DISTINCT r) AS found";
  expect(await cypher(to, scan)).toEqual([{ found: 350_000n }]);
});

test("a folder's later sync goes by the draft that its dump was made of", async () => {
  const made = project({ "in/items.csv": "id,zip,note\n1,01234,a\n2,56789,b\n" });
  await viaDump(made.path("in"), made);
  made.write("in/items.csv", "id,zip\n1,12345\n2,56789\n");
  const { undeclared } = await load(made.path("in"), { to, stagingDir: made.stagingDir, sync: true });
  expect([undeclared.properties, await cypher(to, "MATCH (i {id: 1}) RETURN i.zip AS zip")]).toEqual([
    ["Item.note"],
    [{ zip: "12345" }],
  ]);
});
