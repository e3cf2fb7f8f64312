import { join } from "node:path";
import { expect, test } from "vitest";
import { load, verify } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, countsOf, project, TEST_DATA, vertex } from "../support/project.js";

startEachTestEmpty();
const one = async (text) => (await cypher(to, text))[0];

test.skipIf(!TEST_DATA)("air-routes loads from its headers alone", async () => {
  const files = ["--nodes", "nodes.csv", "--relationships", "edges.csv", "--staging-dir", project().stagingDir];
  const { stdout } = await cli(["load", ...files, "--to", to, "--verify", "values", "--json"], {
    cwd: join(TEST_DATA, "data/air-routes"),
  });
  expect(countsOf(JSON.parse(stdout), "verified")).toEqual({
    airport: 3504,
    country: 237,
    continent: 7,
    version: 1,
    route: 50637,
    contains: 7008,
  });
  expect(await one("MATCH ()-[r:route]->() RETURN max(r.dist) AS longest, round(avg(r.dist), 3) AS mean")).toEqual({
    longest: 9526n,
    mean: 1212.918,
  });
  expect(await one("MATCH (a:airport) RETURN min(a.elev) AS lowest")).toEqual({ lowest: -72n });
  expect(await one("MATCH (n) WHERE n.code IN ['NA', 'NAN', 'INF'] RETURN count(DISTINCT n.code) AS codes")).toEqual({
    codes: 3n,
  });
});

test.skipIf(!TEST_DATA)("the DBpedia fragment has its counts, and verifies from a new fold", async () => {
  const file = join(TEST_DATA, "data/dbpedia/fragment.ttl");
  expect((await load(file, { to, stagingDir: project().stagingDir })).records.read).toBe(25000);
  const sizes =
    "MATCH (n) UNWIND keys(n) AS key WITH n[key] AS value WHERE key <> 'uri' WITH CASE WHEN value IS :: LIST<ANY> THEN size(value) ELSE 1 END AS size";
  expect({
    ...(await one("MATCH (n:Resource) RETURN count(n) AS resources")),
    ...(await one("MATCH ()-[r]->() RETURN count(r) AS relationships")),
    ...(await one(
      `${sizes} RETURN sum(size) AS literals, count(*) AS pairs, count(CASE WHEN size > 1 THEN 1 END) AS several`,
    )),
  }).toEqual({ resources: 4497n, relationships: 4920n, literals: 20080n, pairs: 15696n, several: 1302n });
  expect((await verify(file, { to, stagingDir: project().stagingDir })).status).toBe("finished");
});

test("RDF with many labels and types merges into what is stored", async () => {
  const triples = (from) =>
    Array.from({ length: 9 }, (_, n) => `<urn:${from + n}> a <urn:C${n}> ; <urn:p${n}> <urn:0>, ${from} .`).join("\n");
  const { path, stagingDir } = project({ "a.ttl": triples(0), "b.ttl": triples(5) });
  await load(path("a.ttl"), { to, stagingDir, verify: "values" });
  await load(path("b.ttl"), { to, stagingDir, merge: true, verify: "values" });
  const { nodes, edges } = await readGraph(to);
  expect([nodes.length, edges.length]).toEqual([14, 18]);
});

test("nodes that name their ID differently, or have no label, load and merge", async () => {
  const { path, stagingDir } = project({
    "a.csv": "aid:ID\nx\n",
    "b.csv": "bid:ID,:LABEL\ny,B\nz,\n",
    "r.csv": ":START_ID,:END_ID,:TYPE\nx,y,r\nx,y,r\ny,z,s\n",
  });
  const input = { nodes: [`A=${path("a.csv")}`, path("b.csv")], relationships: [path("r.csv")] };
  await load(input, { to, stagingDir, verify: "values" });
  const again = await load(input, { to, stagingDir, merge: true, restart: true, verify: "values" });
  expect(again.runs.map(({ written }) => written)).toEqual([0, 0, 0, 0, 0]);
  expect((await readGraph(to)).edges).toEqual([
    'A{aid:"x"}-r{}->B{bid:"y"}',
    'A{aid:"x"}-r{}->B{bid:"y"}',
    'B{bid:"y"}-s{}->{bid:"z"}',
  ]);
});

test("declared indexes are made under their storage names, on the server that db.yaml names", async () => {
  const profile = {
    vertex_storage_names: { P: "Person" },
    vertex_property_names: { P: { mail: "email" } },
    vertex_indexes: { P: [{ fields: ["mail"], unique: true }, { fields: ["v"] }] },
  };
  const files = {
    "rows.jsonl": '{"id":1,"mail":"a","v":[1.5]}\n{"id":"b","v":true}',
    "db.yaml": `db_type: neo4j\nuri: ${to}\nbulk: {parallelism: 1}\n`,
  };
  const { manifest, stagingDir, path } = project(files, {
    vertices: [vertex("P", "id", "mail", "v")],
    resources: { rows: [{ vertex: "P" }] },
    profile,
  });
  await load(manifest, { dbConfigPath: path("db.yaml"), stagingDir, verify: "values" });
  expect((await readGraph(to)).nodes).toEqual(['Person{email:"a",id:1n,v:[1.5]}', 'Person{id:"b",v:true}']);
  const indexes = await cypher(to, "SHOW RANGE INDEXES YIELD properties, owningConstraint");
  expect(
    indexes.map(({ properties, owningConstraint }) => `${properties} ${owningConstraint !== null}`).sort(),
  ).toEqual(["email true", "id true", "v false"]);
});
