import neo4j from "neo4j-driver";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { message } from "../../scripts/bolt/packstream.js";
import { tagOf } from "../../scripts/bolt/proxy.js";
import { freePort, startNeo4j, stopNeo4j } from "../../scripts/neo4j/server.js";
import { load, query, verify } from "../../src/index.js";
import { cypher, emptyNeo4j, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { failureOf, project } from "../support/project.js";
import { at, runs } from "../support/proxy.js";
import { expectStoredOrRejected } from "../support/sourcevalues.js";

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

const LOGON = 0x6a;

test("advice about the source names the source's flags", async () => {
  const [proxy, options] = [await proxyTo(source.uri), { to, stagingDir: project().stagingDir }];
  const refusal = message("FAILURE", { code: "Neo.ClientError.Security.Unauthorized", message: "Unauthorized" });
  const usual = proxy.handler;
  proxy.handler = async (bytes, link) => (tagOf(bytes) === LOGON ? [refusal] : usual(bytes, link));
  for (const [location, more, advice] of [
    [proxy.uri, {}, /Check --source-user and GRAPHFOLD_SOURCE_PASSWORD\.$/],
    [source.uri, { sourceDatabase: "absent" }, /Check --source-database\.$/],
    [`bolt://127.0.0.1:${await freePort()}`, {}, /that the input has its address/],
  ])
    expect((await failureOf(load(location, { ...options, ...more }))).message).toMatch(advice);
});

// These give the source other graphs, so they come last.
describe("from a source with", () => {
  const isCurrent = process.env.NEO4J_RELEASE === "current";

  test("values of every type, each is stored as it is, or its row is a reject", async () => {
    await emptyNeo4j(source.uri);
    await expectStoredOrRejected(source.uri, to, {
      asText: "[each IN [] + x.v | toString(each)]",
      parameters: {
        bytes: Int8Array.of(1, 2),
        time: new neo4j.Time(12, 0, 0, 0, 3630),
        moment: new neo4j.DateTime(2020, 1, 1, 12, 0, 0, 0, 3630),
      },
      stored: [
        ["[9223372036854775807]", "time('00:00:00.000000001-18:00')", "duration('P-13M40DT-0.000000001S')"],
        ["date('-0044-03-15')", "date('-270000-01-01')", "localdatetime('-0001-12-31T23:59:59.999999999')"],
        ["datetime('-0044-03-15T12:00+01:00')", "datetime('2020-10-25T02:30+01:00[Europe/Paris]')"],
        ["datetime('2020-10-25T02:30+02:00[Europe/Paris]')", "duration({seconds: 999999999999999})"],
        ["datetime('-0044-03-15T12:00[Europe/Paris]')", "datetime('1900-01-01T12:00[Europe/Amsterdam]')"],
      ].flat(),
      rejected: [
        ["date('+10000-01-01')", "date('+999999999-12-31')", "date('-999999999-01-01')", "[date('+275760-09-13')]"],
        ["localdatetime('+275760-09-13T23:00')", "datetime('+999999999-01-01T00:00+01:00')"],
        ["datetime('+999999999-01-01T00:00[Europe/Paris]')", "[datetime('-999999-01-01T00:00[Asia/Tokyo]')]"],
        ["duration({seconds: 9007199254740993})", "duration({days: 99999999999999})", "$bytes"],
        ["$time", "$moment"],
      ].flat(),
    });
  });

  test("indexes that cannot be made as they are, each is named, or refused before the wipe", async () => {
    await emptyNeo4j(source.uri);
    const statements = [
      "CREATE (:P {v: [1.0, 0.0], k: 1, s: 'a'})",
      "CREATE TEXT INDEX taken FOR (n:P) ON (n.s)",
      "CREATE FULLTEXT INDEX stems FOR (n:P) ON EACH [n.s] OPTIONS {indexConfig: {`fulltext.analyzer`: 'english'}}",
      "CREATE FULLTEXT INDEX both FOR (n:P|Q) ON EACH [n.s]",
    ];
    const filtered = "CREATE VECTOR INDEX filtered FOR (n:P) ON n.v WITH [n.k]";
    if (isCurrent) statements.push(`CYPHER 25 ${filtered} OPTIONS {indexConfig: {\`vector.dimensions\`: 2}}`);
    for (const statement of statements) await cypher(source.uri, statement);
    await cypher(to, "CREATE INDEX taken FOR (n:Old) ON (n.x)");
    await cypher(to, "CREATE (:Old)");
    const copy = () => load(source.uri, { to, stagingDir: project().stagingDir, replace: true });
    const failure = await failureOf(copy());
    expect([failure.exitCode, failure.message]).toEqual([2, expect.stringContaining("DROP INDEX `taken`")]);
    expect((await readGraph(to)).nodes).toEqual(["Old{}"]);
    await cypher(to, "DROP INDEX taken");
    await copy();
    // Now the indexes are stored already.
    const { notices } = await copy();
    for (const named of [/stems.*fulltext\.analyzer/, /both/, ...(isCurrent ? [/not copied.*filtered.*k/] : [])])
      expect(notices).toContainEqual(expect.stringMatching(named));
    expect(await readGraph(to)).toEqual(await readGraph(source.uri));
  });
});
