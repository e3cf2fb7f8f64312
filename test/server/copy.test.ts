import { afterAll, beforeAll, expect, test } from "vitest";
import { startNeo4j, stopNeo4j } from "../../scripts/neo4j/server.js";
import { load, query, verify } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { project } from "../support/project.js";
import { at, runs } from "../support/proxy.js";

startEachTestEmpty();

const SCHEMA = [
  "CREATE CONSTRAINT FOR (p:Person) REQUIRE p.id IS UNIQUE",
  "CREATE CONSTRAINT FOR (s:Seat) REQUIRE (s.row, s.place) IS UNIQUE",
  "CREATE INDEX FOR ()-[k:KNOWS]-() ON (k.since)",
  "CREATE TEXT INDEX names FOR (p:Person) ON (p.name)",
  "CREATE FULLTEXT INDEX words FOR (p:Person) ON EACH [p.name]",
  "CREATE VECTOR INDEX near FOR (p:Person) ON (p.v) OPTIONS {indexConfig: {`vector.dimensions`: 2, `vector.similarity_function`: 'euclidean'}}",
];
const GRAPH = `CREATE (a:Person:Admin {id: 1, name: 'Ann\\n"A"', v: [1.0, 0.5], at: datetime('2020-03-01T10:00[Europe/Paris]'), p: point({x: 1, y: 2})}),
  (b:Person {id: '1', big: -9223372036854775808, x: 0.0 / 0.0, d: [duration('P1M-2D')], none: []}), (c:Person {name: 'no key'}), (s:Seat {row: 1, place: date('2020-01-01')}),
  (t {t: localtime('09:00')}), (u), (v), (a)-[:KNOWS {since: 1}]->(b), (a)-[:KNOWS {since: 1}]->(b), (a)-[:KNOWS {since: 1.0}]->(a), (c)-[:\`SITS ON\`]->(s), (u)-[:R]->(t), (v)-[:R]->(c)`;
const schemaOf = async (uri) =>
  (
    await cypher(
      uri,
      "SHOW INDEXES YIELD * RETURN type, labelsOrTypes, properties, owningConstraint IS NULL, CASE WHEN type <> 'RANGE' AND type <> 'LOOKUP' THEN name END, options.indexConfig['vector.similarity_function']",
    )
  )
    .map((row) => `${Object.values(row)}`)
    .sort();

let source = null;
beforeAll(async () => {
  source = await startNeo4j();
  for (const statement of [...SCHEMA, GRAPH]) await cypher(source.uri, statement);
});
afterAll(() => stopNeo4j(source));

test("a graph is copied whole, with its schema, and nothing is added to it", async () => {
  const { stagingDir } = project();
  await load(source.uri, { to, stagingDir, verify: "values" });
  expect([await readGraph(to), await schemaOf(to)]).toEqual([await readGraph(source.uri), await schemaOf(source.uri)]);
  await verify(source.uri, { to, stagingDir });
});

test("the same statements as a dump give the same graph and schema", async () => {
  const { path, stagingDir } = project({ "g.cypher": [...SCHEMA, GRAPH].join(";\n") });
  await load(path("g.cypher"), { to, stagingDir });
  expect([await readGraph(to), await schemaOf(to)]).toEqual([await readGraph(source.uri), await schemaOf(source.uri)]);
});

test.each([
  [
    "a write between its nodes and its relationships",
    async ({ pass }) => {
      await cypher(source.uri, "MATCH (p:Admin) CREATE (p)-[:NEW]->(:New)");
      return pass();
    },
  ],
  ["a cut connection", ({ link }) => link.cut()],
])("after %s, it is read again", async (_, fault) => {
  const proxy = await proxyTo(source.uri);
  at(proxy, runs(/MATCH \(a\)-\[r\]->\(b\)/), 1, fault);
  await load(proxy.uri, { to, stagingDir: project().stagingDir });
  expect(await readGraph(to)).toEqual(await readGraph(source.uri));
});

test("query takes parameters", async () => {
  const parameters = { n: 1, m: { x: [0.5, "') DELETE"] }, at: new Date(0) };
  const { rows } = await query("RETURN $n / 2 AS half, $m.x AS x, $at.year AS year LIMIT $n", { to, parameters });
  expect(rows).toEqual([{ half: 0, x: parameters.m.x, year: 1970 }]);
});
