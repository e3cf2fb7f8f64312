import { expect, test } from "vitest";
import { load, verify } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { FIRST, nights, specOf, testSync } from "../support/nights.js";
import { cli, countsOf, failureOf, project, start } from "../support/project.js";
import { at, commits } from "../support/proxy.js";
import { testStale, testStaleOnServer } from "../support/stale.js";

startEachTestEmpty();

testSync(to);
testStale(to);
testStaleOnServer(to);

test("unchanged rows keep their ids, a value of another type is changed, and others' relationships count", async () => {
  const night = nights(to);
  await night.load(FIRST);
  const ids = () => night.ask("MATCH (a)-[r]->(b) WHERE a.id = 1 RETURN elementId(a), elementId(r), elementId(b)");
  const [before, graph] = [await ids(), await night.graph()];
  await night.ask(
    "MATCH (p:P {id: 3}), (:P {id: 1})-[k:KNOWS]->(b) SET b.age = 40.0, k.w = '0.5' CREATE (:Note)-[:ON]->(p)",
  );
  const gone = { people: FIRST.people.slice(0, 2), knows: FIRST.knows.slice(0, 1) };
  expect((await failureOf(night.sync(gone, { maxDeletes: 2 }))).message).toContain(
    "2 relationships, 1 of which others added",
  );
  const summary = await night.sync(gone, { maxDeletes: 3 });
  expect([summary.othersDeleted, countsOf(summary, "changed"), await ids()]).toMatchObject([
    { edges: 1 },
    { P: 1, KNOWS: 1 },
    before,
  ]);
  expect([await night.people(), await night.ask("MATCH (n:Note) RETURN 1")]).toEqual([graph[0].slice(0, 2), ["[1]"]]);
});

test.each([/DELETE r/, /DETACH DELETE/, /CREATE \(n/, /CREATE \(a\)/])(
  "killed at %s, it ends the same",
  async (statement) => {
    const [night, proxy] = [nights(to), await proxyTo()];
    await night.load(FIRST);
    night.put({ people: ["1,Ann,", "2,Bo,40", "4,Di,60"], knows: ["4,2,1,0.25"], paid: ["1,2,5", "1,2,6"] });
    const { child, done } = start([
      "load",
      night.manifest,
      "--sync",
      "--max-deletes",
      "50%",
      "--to",
      proxy.uri,
      "--staging-dir",
      night.stagingDir,
    ]);
    at(proxy, commits(statement), 1, ({ pass }) => {
      child.kill("SIGKILL");
      return pass();
    });
    expect((await done).signal).toBe("SIGKILL");
    await night.sync({});
    await verify(night.manifest, { to, stagingDir: night.path("other") });
  },
);

test.each([
  [
    "typed headers",
    { "n.csv": "id:ID,a,:LABEL\n1,x,P;Old\n2,y,P\n3,z,Q\n", "e.csv": ":START_ID,:END_ID,:TYPE\n1,2,WAS\n1,3,IS\n" },
    { "n.csv": "id:ID,a,:LABEL\n1,,P;New\n2,y,P\n", "e.csv": ":START_ID,:END_ID,:TYPE\n1,2,IS\n" },
    (path) => ({ nodes: [path("n.csv")], relationships: [path("e.csv")] }),
  ],
  [
    "RDF",
    { "g.ttl": '@prefix : <urn:x/> . :a a :Old ; :was "x" ; :kept "k" ; :knew :b . :c :kept "c" .' },
    { "g.ttl": '@prefix : <urn:x/> . :a a :New ; :kept "k" ; :knows :b .' },
    (path) => path("g.ttl"),
  ],
  [
    "a dump with nodes that have no key",
    { "g.cypher": "CREATE (a:A {n: 1})-[:WAS]->(:A {n: 1}), (a)-[:R]->(:B), (a)-[:R]->(a);" },
    { "g.cypher": "CREATE (:A {n: 1})-[:R]->(:A {n: 2}), (a:A {n: 1})-[:R]->(a);" },
    (path) => path("g.cypher"),
  ],
])("from %s, labels, types and properties that no row has any more are removed", async (_, first, second, inputOf) => {
  const { path, write, stagingDir } = project(first);
  await load(inputOf(path), { to, stagingDir });
  for (const [name, text] of Object.entries(second)) write(name, text);
  await load(inputOf(path), { to, stagingDir, sync: true, dryRun: true });
  await load(inputOf(path), { to, stagingDir, sync: true, maxDeletes: "unlimited" });
  const synced = await readGraph(to);
  await load(inputOf(path), { to, stagingDir, replace: true });
  expect(synced).toEqual(await readGraph(to));
});

test("a delta file deletes, and a row that comes back has none of its old values or relationships", async () => {
  const night = nights(to);
  await night.load({ ...FIRST, knows: [...FIRST.knows, "1,2,2,0.5", "1,1,1,0.5"] });
  const delta = nights(to, specOf({ delete_when: "op = 'D'" }));
  delta.write("people.csv", "op,id,name,age\nD,3,,\nD,7,,\n");
  delta.write("knows.csv", "op,from,to,k,w\nD,1,2,1,\nD,1,1,1,\nI,1,1,1,\n");
  const options = { merge: true, only: ["people", "knows"] };
  const dry = await delta.load({}, { ...options, dryRun: true });
  for (const summary of [dry, await delta.load({}, { ...options, verify: "values" })])
    expect([countsOf(summary, "deleted"), countsOf(summary, "created")]).toMatchObject([
      { P: 1, KNOWS: 3 },
      { KNOWS: 1 },
    ]);
  expect((await night.graph())[2]).toEqual(["[1,1,1,null]", "[1,2,2,0.5]"]);
  delta.write("people.csv", "op,id,name,age\nD,2,,\nI,2,Bob,\n");
  await delta.load({}, { merge: true, only: ["people"] });
  expect([await night.people(), await cypher(to, "MATCH ({id: 2})--() RETURN 1")]).toEqual([
    ['[1,"Ann",30]', '[2,"Bob",null]'],
    [],
  ]);
});

test("typed-header files with a date in their names are one input, from night to night", async () => {
  const { folder } = project({
    "n-2024-05-30.csv": "id:ID,old,:LABEL\n1,x,P\n2,y,P\n",
    "n-2024-05-31.csv": "id:ID,:LABEL\n1,P\n",
  });
  const run = async (day, ...flags) => {
    const { code, stdout, stderr } = await cli(
      ["load", "--nodes", `n-2024-05-${day}.csv`, "--to", to, "--json", ...flags],
      { cwd: folder },
    );
    expect(code, stderr).toBe(0);
    return [JSON.parse(stdout).undeclared?.properties, (await readGraph(to)).nodes];
  };
  await run(30);
  expect(await run(31, "--sync", "--max-deletes", "1")).toEqual([
    [expect.stringContaining(".old")],
    ['P{id:"1",old:"x"}'],
  ]);
  expect(await run(31, "--sync", "--prune")).toEqual([undefined, ['P{id:"1"}']]);
});
