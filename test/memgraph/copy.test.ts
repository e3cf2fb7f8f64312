/** A real Memgraph as the source. */
import { expect, onTestFinished, test } from "vitest";
import { startNeo4j, stopNeo4j } from "../../scripts/neo4j/server.js";
import { load, query, verify } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { ANALYTICAL, runAll, startMemgraph } from "../support/memgraph.js";
import { countsOf, failureOf, project } from "../support/project.js";
import { at, runs, startProxy } from "../support/proxy.js";
import { expectStoredOrRejected } from "../support/sourcevalues.js";

const open = async (flags) => (await startMemgraph(flags)).uri;
const vector = (head, more = "") => `CREATE VECTOR ${head} WITH CONFIG {"dimension": 2, "capacity": 9${more}}`;
const INDEXES = [
  "CREATE INDEX ON :B",
  "CREATE EDGE INDEX ON :R",
  "CREATE EDGE INDEX ON :R(w)",
  "CREATE INDEX ON :A(m.k)",
  "CREATE INDEX ON :A(`a.b`.c, x)",
  "CREATE INDEX ON :B(`m.k`)",
  'CREATE INDEX ON :A(x) WITH CONFIG {"order": "DESC"}',
  "CREATE GLOBAL EDGE INDEX ON :(w)",
  "CREATE POINT INDEX ON :A(p)",
  "CREATE TEXT INDEX `all of A` ON :A",
  "CREATE TEXT INDEX words ON :A(s)",
  "CREATE TEXT INDEX `the same words` ON :A(s)",
  "CREATE TEXT EDGE INDEX notes ON :R(s)",
  vector("INDEX near ON :A(v)"),
  vector("INDEX `of R&D` ON :`R&D`(v)"),
  vector("INDEX halves ON :A|B(h)", ', "metric": "ip", "scalar_kind": "f16"'),
  vector("EDGE INDEX any ON (v)"),
];
const GRAPH = `CREATE (:A {s: 'fox', x: 1, p: point({x: 1, y: 2}), v: [0.1, 0.2], h: [0.1, 0.2]})
  -[:R {w: 1, s: 'hen', v: [0.1, 0.2]}]->(:B {\`m.k\`: 1}), (:\`R&D\`)`;

/** As the server's own dump has them. A vector index grows by itself. */
const indexesOf = async (uri) =>
  (await cypher(uri, "DUMP DATABASE"))
    .flatMap(({ QUERY }) => (/^CREATE [A-Z ]*INDEX(?!.*__mg_)/.test(QUERY) ? QUERY.replace(/"capacity": \d+/, "") : []))
    .sort();

test.each(["bolt", "snapshot"])("via %s, every kind of index is made as it was", async (via) => {
  const [source, to, { stagingDir }] = [await open(), await open(), project()];
  await runAll(source, GRAPH, ...INDEXES);
  for (const replace of [false, true]) {
    const { notices } = await load(source, { to, stagingDir, via, replace, verify: "values" });
    expect([await readGraph(to), await indexesOf(to)]).toEqual([await readGraph(source), await indexesOf(source)]);
    expect(notices.join()).not.toMatch(/not (copied|made)/);
    expect(await cypher(to, "CALL text_search.search_all('words', 'fox') YIELD node RETURN node.x AS x")).toEqual([
      { x: 1n },
    ]);
  }
  expect(Object.values(countsOf(await load(source, { to, stagingDir, sync: true }), "written"))).toEqual([0, 0, 0, 0]);
});

test("Neo4j gets the indexes that it has, and a notice names the rest", async () => {
  const [source, server, { stagingDir }] = [await open(), await startNeo4j(), project()];
  onTestFinished(() => stopNeo4j(server));
  const wide = 'CREATE VECTOR INDEX wide ON :B(u) WITH CONFIG {"dimension": 5000, "capacity": 1}';
  await runAll(source, GRAPH, ...INDEXES, wide, vector("INDEX notes ON :B(t)"));
  await cypher(server.uri, "CREATE (:Old)");
  for (const [title, message] of [
    ["notes", /both named "notes"/],
    ["wide", /"u" of "B".*dimensions/],
  ]) {
    const failure = await failureOf(load(source, { to: server.uri, stagingDir, replace: true }));
    expect([failure.exitCode, failure.message]).toEqual([2, expect.stringMatching(message)]);
    expect((await readGraph(server.uri)).nodes).toEqual(["Old{}"]);
    await cypher(source, `DROP VECTOR INDEX ${title}`);
  }
  const { notices } = await load(source, { to: server.uri, stagingDir, replace: true });
  const made = await cypher(server.uri, "SHOW INDEXES YIELD type, labelsOrTypes, properties WHERE type <> 'LOOKUP'");
  expect(made.map((row) => Object.values(row).join(" ")).sort()).toEqual([
    "FULLTEXT A s",
    "FULLTEXT R s",
    "POINT A p",
    "RANGE B m.k",
    "RANGE R w",
    "VECTOR A v",
    "VECTOR R&D v",
  ]);
  for (const named of ['"B"', '"R"', "(`m`.`k`)", "DESC", "GLOBAL", "all of A", "halves", "`any`"])
    expect(notices.join()).toContain(named);
});

test("every value is stored as the source has it, or its row is a reject", async () => {
  const [source, to] = [await open(), await open()];
  await cypher(source, "CREATE ENUM Mood VALUES {Good}");
  await expectStoredOrRejected(source, to, {
    stored: ["datetime()", "datetime('2020-01-01T00:00:00[Asia/Calcutta]')", "duration({day: 9999999})"],
    rejected: [
      ["[1, null]", "[null]", "[1, 2.5]", "[1, 'a']", "[[1], [2]]", "[[]]", "[localdatetime(), datetime()]"],
      [
        "{}",
        "{a: 1}",
        "{crs: 'cartesian', x: 1, y: 2}",
        "{constructor: 1}",
        "{__isDate__: true, year: 1, month: 1, day: 1}",
      ],
      ["[{a: 1}]", "Mood::Good", "[Mood::Good]", "point({x: 0.0 / 0.0, y: 1})"],
    ].flat(),
  });
});

test("a plain datetime() is UTC to the embedded file", async () => {
  const [source, { path, stagingDir }] = [await open(), project()];
  const [time, options] = ["datetime('2020-01-02T03:04:05Z')", { to: path("g.lbug"), stagingDir }];
  await runAll(
    source,
    "CREATE CONSTRAINT ON (n:K) ASSERT n.at IS UNIQUE",
    `CREATE (:A {at: ${time}, all: [${time}, datetime('2020-01-02T03:04:05+00:00')], now: datetime()})-[:R]->(:K {at: ${time}})`,
  );
  await load(source, { ...options, verify: "values" });
  await verify(source, options);
  const { rows } = await query("MATCH (a:A)-->(k:K) RETURN a.at AS a, a.`all`[2] AS b, k.at AS c", { to: options.to });
  expect(Object.values(rows[0]).map((each) => new Date(each).toISOString())).toEqual(
    Array(3).fill("2020-01-02T03:04:05.000Z"),
  );
});

test.each([
  ["analytical mode", { "storage-mode": ANALYTICAL }],
  ["READ_COMMITTED", { "isolation-level": "READ_COMMITTED" }],
])("in %s, a write during the read begins it again, and a steady writer stops the copy", async (_, flags) => {
  const [source, to] = [await open(flags), await open()];
  await cypher(source, "CREATE (:A {n: 0})-[:R {n: 0}]->(:B)");
  const [proxy, readsEdges] = [await startProxy(source), runs(/MATCH \(a\)-\[r\]->\(b\)/)];
  const write = () => cypher(source, "MATCH (a)-[r]->() SET a.n = a.n + 1, r.n = r.n + 1");
  const usual = proxy.handler;
  at(proxy, readsEdges, 1, ({ pass }) => write().then(pass));
  await load(proxy.uri, { to, stagingDir: project().stagingDir });
  expect((await readGraph(to)).edges).toEqual(["A{n:1n}-R{n:1n}->B{}"]);
  proxy.handler = async (message, link) => {
    if (readsEdges(message, link)) await write();
    return usual(message, link);
  };
  const failure = await failureOf(load(proxy.uri, { to, stagingDir: project().stagingDir, replace: true }));
  expect([failure.exitCode, failure.message]).toEqual([1, expect.stringContaining("written to while it was read")]);
  expect((await readGraph(to)).edges).toEqual(["A{n:1n}-R{n:1n}->B{}"]);
});

test("a login that fails names the source's flag and variable", async () => {
  const [source, { path, stagingDir }] = [await open(), project()];
  await cypher(source, "CREATE USER ann IDENTIFIED BY 'right'");
  const options = { to: path("g.lbug"), stagingDir, sourceUser: "ann", sourcePassword: "wrong" };
  const { exitCode, message } = await failureOf(load(source, options));
  expect([exitCode, message]).toEqual([2, expect.stringMatching(/--source-user and GRAPHFOLD_SOURCE_PASSWORD\.$/)]);
});
