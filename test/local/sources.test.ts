/** Sources that need no server: SQLite, dumps, standard input and a program's own rows. */
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { init, load, query } from "../../src/index.js";
import { folding, refusal, single } from "../support/folded.js";
import { manifestOf, project, start } from "../support/project.js";
import { SHOP, SHOP_GRAPH } from "../support/shop.js";

const sqlite =
  (sql) =>
  ({ path }) => {
    new Sqlite(path("shop.db")).exec(`PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF; ${sql}`);
    return path("shop.db");
  };

test("a SQLite file's tables and keys become the graph, and init writes the same mapping", async () => {
  expect(await folding({}, sqlite(SHOP))).toMatchObject({ ...SHOP_GRAPH, rejects: [] });
  const made = project();
  await init([sqlite(SHOP)(made)], { out: made.manifest });
  expect(await folding({}, () => made.manifest)).toMatchObject(SHOP_GRAPH);
});

test("its values keep their types, whatever their columns declare", async () => {
  const { nodes } = await folding(
    {},
    sqlite(`CREATE TABLE t (id INTEGER PRIMARY KEY, ok BOOLEAN, day DATE, at DATETIME, price DECIMAL(9, 2), x REAL, b BLOB, any, soon DATE);
    INSERT INTO t VALUES (9223372036854775807, 1, '2020-01-02', '2020-01-02 03:04:05', 10, 0.1 + 0.2, x'00ff', 1, 'soon'), (2, 0, NULL, NULL, 10.5, 1e999, NULL, '1', '2020-01-02')`),
  );
  expect(nodes).toEqual([
    't{any:"1",id:2n,ok:false,price:10.5,soon:"2020-01-02",x:Infinity}',
    't{any:1n,at:<2020-01-02T03:04:05>,b:"\\\\x00ff",day:<2020-01-02>,id:9223372036854775807n,ok:true,price:10,soon:"soon",x:0.30000000000000004}',
  ]);
});

test("a foreign key matches as the database has it, and one that matches nothing is a reject", async () => {
  const tables =
    "CREATE TABLE a (k TEXT COLLATE NOCASE PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY, a TEXT REFERENCES A); INSERT INTO a VALUES ('x')";
  expect((await folding({}, sqlite(`${tables}; INSERT INTO b VALUES (1, 'X')`))).edges).toEqual([
    'b{a:"X",id:1n}-HAS_A{}->a{k:"x"}',
  ]);
  expect((await folding({}, sqlite(`${tables}; INSERT INTO b VALUES (1, 'y')`))).rejects).toMatchObject([
    { reason: "unknown_endpoint", line: "1" },
  ]);
});

const [ANN, BO] = ['Admin:Person{born:1990n,name:"Ann; \\"A\\"",tags:["a"]}', "Person{score:1}"];
const PEOPLE = { nodes: [ANN, BO], edges: Array(2).fill(`${ANN}-KNOWS{since:2001n}->${BO}`), rejects: [] };
const [NAME, twice] = ['"Ann; \\"A\\""', (text, between = "") => [text, text].join(between)];
const IMPORT_ID = (id) => `\`UNIQUE IMPORT LABEL\`{\`UNIQUE IMPORT ID\`: ${id}}`;
const jsonNode = (id, labels, own) =>
  `{"type":"node","id":"${id}","labels":${JSON.stringify(labels)},"properties":{${own}}}`;
const JSON_NODES = [
  jsonNode(0, ["Person", "Admin"], `"name":${NAME},"born":1990,"tags":["a"]`),
  jsonNode(1, ["Person"], '"score":1.0'),
];
const JSON_EDGE =
  '{"type":"relationship","id":"0","label":"KNOWS","properties":{"since":2001},"start":{"id":"0"},"end":{"id":"1"}}';

test.each([
  [
    "Memgraph's",
    "g.cypherl",
    `CREATE INDEX ON :__mg_vertex__(__mg_id__);
CREATE (:__mg_vertex__:\`Person\`:\`Admin\` {__mg_id__: 0, \`name\`: ${NAME}, \`born\`: 1990, \`tags\`: ["a"]});
CREATE (:__mg_vertex__:\`Person\` {__mg_id__: 1, \`score\`: 1.0});
${twice("MATCH (u:__mg_vertex__), (v:__mg_vertex__) WHERE u.__mg_id__ = 0 AND v.__mg_id__ = 1 CREATE (u)-[:`KNOWS` {`since`: 2001}]->(v);\n")}CREATE INDEX ON :\`Person\`;
CREATE CONSTRAINT ON (u:\`Person\`) ASSERT u.\`name\` IS UNIQUE;
DROP INDEX ON :__mg_vertex__(__mg_id__);
MATCH (u) REMOVE u:__mg_vertex__, u.__mg_id__;`,
  ],
  [
    "APOC's batched",
    "g.cypher",
    `:begin
CREATE CONSTRAINT person FOR (node:Person) REQUIRE (node.name) IS UNIQUE;
CREATE CONSTRAINT UNIQUE_IMPORT_NAME FOR (node:\`UNIQUE IMPORT LABEL\`) REQUIRE (node.\`UNIQUE IMPORT ID\`) IS UNIQUE;
:commit
CALL db.awaitIndexes(300);
:begin
UNWIND [{name:${NAME}, properties:{born:1990, tags:["a"]}}] AS row
CREATE (n:Person{name: row.name}) SET n += row.properties SET n:Admin;
:param rows => [{_id:1, properties:{score:1.0}}]
UNWIND $rows AS row
CREATE (n:${IMPORT_ID("row._id")}) SET n += row.properties SET n:Person;
UNWIND [${twice(`{start: {name:${NAME}}, end: {_id:1}, properties:{since:2001}}`, ", ")}] AS row
MATCH (start:Person{name: row.start.name})
MATCH (end:${IMPORT_ID("row.end._id")})
CREATE (start)-[r:KNOWS]->(end) SET r += row.properties;
:commit
MATCH (n:\`UNIQUE IMPORT LABEL\`)  WITH n LIMIT 20000 REMOVE n:\`UNIQUE IMPORT LABEL\` REMOVE n.\`UNIQUE IMPORT ID\`;
DROP CONSTRAINT UNIQUE_IMPORT_NAME;`,
  ],
  [
    "a plain",
    "g.cql",
    `// it's; a comment\r\ncreate (a:Person:Admin {name: 'Ann; "A"', born: 1990, tags: ['a'], no: null}) /* ; */\r\nCREATE (a)-[:KNOWS {since: 2001}]->(b:Person {score: 1e0})<-[:KNOWS {since: 2001}]-(a)`,
  ],
  ["APOC's JSON", "g.json", [...JSON_NODES, JSON_EDGE, JSON_EDGE].join("\n")],
  ["APOC's single JSON", "g.json", `{"nodes":[${JSON_NODES}],"rels":[${twice(JSON_EDGE, ",")}]}`],
  [
    "APOC's typed CSV",
    "g.csv",
    `"_id:id","_labels:label","born:long","name","score:double","tags","_start:id","_end:id","_type:label","since:long"
"0",":Admin:Person","1990","Ann; ""A""","","[""a""]",,,,\n"1",":Person","","","1.0","",,,,\n${twice(',,,,,,"0","1","KNOWS","2001"\n')}`,
  ],
])("%s dump", async (_, name, text) => {
  const result = await folding({ [name]: text }, ({ path }) => path(name));
  expect([result, result.summary.notices]).toMatchObject([PEOPLE, []]);
});

const dump = (text, run = folding) => run({ "g.cypher": text }, ({ path }) => path("g.cypher"));

test.each([
  "MATCH (n) DETACH DELETE n",
  "MERGE (:P {id: 1})",
  "CREATE (:P {id: 1 + 1})",
  "CREATE (:P {at: datetime()})",
  "MATCH (n:P {id: 1}) SET n.x = 1",
  "MATCH (n:P) REMOVE n.id",
  "MATCH (n:P {id: 1}) CREATE (n)-[:R]->(:Q)",
  "LOAD CSV FROM 'file:///x' AS row CREATE ()",
  "CALL apoc.util.sleep(1)",
])("%s is refused with its line", async (statement) => {
  const error = await dump(`CREATE (:P {id: 1,\n t: "a\nb"});\n\n${statement};`, refusal);
  expect(error).toMatchObject({ exitCode: 2, message: expect.stringMatching(/g.cypher:5: expected/) });
});

test("a value that no property holds, and an end that is not there yet, are rejects with their lines", async () => {
  const link = "MATCH (a:P {id: 1.0}), (b:P {id: 1}) CREATE (a)-[:R]->(b);";
  const { edges, rejects } = await dump(`${link}\nCREATE (:P {id: 1});\nCREATE (:P {m: {a: 1}});\n${link}`);
  expect([edges, rejects]).toMatchObject([
    ["P{id:1n}-R{}->P{id:1n}"],
    [
      { line: "1", reason: "unknown_endpoint" },
      { line: "3", detail: expect.stringContaining('"m" is a map') },
    ],
  ]);
});

test.each([
  [["-"], "CREATE (:P {id: 1});"],
  [["--edges", "-"], "1 2\n"],
  [["--nodes", "P=-"], "id:ID\n1\n"],
  [["manifest.yaml"], '{"id": 1}'],
])("%j reads standard input", async (args, text) => {
  const { folder } = project({}, single(["id"], { sub_path: "-", regex: "", file_type: "jsonl" }));
  const { child, done } = start(["fold", ...args, "--json"], { cwd: folder });
  child.stdin.end(text);
  expect(JSON.parse((await done).stdout)).toMatchObject({ status: "finished", records: { read: 1 } });
});

test("a manifest may be an object, and its rows come from any iterable", async () => {
  const { bindings: _, ...manifest } = parse(manifestOf(single(["id", "x", "at:DATETIME", "v"])));
  async function* rows() {
    yield { id: 2n ** 60n + 1n, x: Number.NaN, at: new Date(0), v: new Float64Array([0.5]) };
    yield 7;
  }
  const { nodes, rejects } = await folding({}, () => manifest, { rows: { rows: rows() } });
  expect([nodes, rejects]).toMatchObject([
    ["P{at:<1970-01-01T00:00:00Z>,id:1152921504606846977n,v:[0.5],x:NaN}"],
    [{ line: "2" }],
  ]);
  const broken = (function* () {
    yield { id: 1 };
    throw new Error("The cursor broke");
  })();
  expect(await refusal({}, () => manifest, { rows: { rows: broken } })).toMatchObject({
    exitCode: 1,
    message: expect.stringContaining("The cursor broke"),
  });
  const wrong = { ...manifest, ingestion_model: { resources: [{ name: "rows", pipeline: [{ vertex: "Q" }] }] } };
  expect((await refusal({}, () => wrong, { rows: { rows: [] } })).message).toMatch(
    /at ingestion_model.resources.0.pipeline.0.vertex: no vertex "Q"/,
  );
  const { path, stagingDir } = project();
  await load(manifest, { rows: { rows: [{ id: 1, x: "it's" }] }, stagingDir, to: path("g.lbug") });
  expect(
    (await query("MATCH (p:P {x: $x}) RETURN p.id AS id", { to: path("g.lbug"), parameters: { x: "it's" } })).rows,
  ).toEqual([{ id: 1 }]);
});
