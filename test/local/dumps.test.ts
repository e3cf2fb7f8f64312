/** Dumps and scripts of Cypher. What APOC and Memgraph themselves write is in the tests of those servers. */
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { folding, refusal } from "../support/folded.js";
import { cli, project, ROOT, start } from "../support/project.js";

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
    [/float 1.0 as 1/],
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
  ["APOC's JSON", "g.json", [...JSON_NODES, JSON_EDGE, JSON_EDGE].join("\n"), [/^APOC's JSON/]],
  ["APOC's single JSON", "g.json", `{"nodes":[${JSON_NODES}],"rels":[${twice(JSON_EDGE, ",")}]}`, [/^APOC's JSON/]],
])("%s dump", async (_, name, text, notices = []) => {
  const result = await folding({ [name]: text }, ({ path }) => path(name));
  expect([result, result.summary.notices]).toMatchObject([
    PEOPLE,
    notices.map((start) => expect.stringMatching(start)),
  ]);
});

const dump = (text, run = folding) => run({ "g.cypher": text }, ({ path }) => path("g.cypher"));

test.each([
  "MERGE (:P {id: 1})",
  "CREATE (:P {id: 1 + 1})",
  "CREATE (:P {at: datetime()})",
  "MATCH (n:P {id: 1}) SET n.x = 1",
  "MATCH (n:P) REMOVE n.id",
  "LOAD CSV FROM 'file:///x' AS row CREATE ()",
  "CALL apoc.util.sleep(1)",
  "MATCH (:Q) CREATE (:R)",
  "MATCH (n:P {id: 2}) WHERE n.id = 1 CREATE (n)-[:R]->(n)",
  "MATCH (n) REMOVE n:__mg_vertex__ DETACH DELETE n",
  "CREATE (a) RETURN a CREATE (b)",
  "CREATE INDEX FOR (n:P) ON (n.id) CREATE (:Q)",
  "CREATE (a)-[:R]->(b) MERGE (a)-[:R]->(b)",
  "CREATE (:P {ok: -true})",
])("%s is refused with its line", async (statement) => {
  const error = await dump(`CREATE (:P {id: 1,\n t: "a\nb"});\n\n${statement};`, refusal);
  expect(error).toMatchObject({ exitCode: 2, message: expect.stringMatching(/g.cypher:5: expected/) });
});

test.each([
  ["MATCH (n) DETACH DELETE n", "deletes after others have created"],
  ["MATCH (q:Q {id: 9}), (n:P {id: 1}) CREATE (n)-[:R]->(n)", "finds 0 nodes"],
  ["MATCH (n:P {k: 0}) CREATE (n)-[:R]->(:Q)", "finds 2 nodes"],
  ["MATCH (n:Q {id: 9}) CREATE (n)-[:R]->(:Q {id: 9})", "finds 0 nodes"],
  ["MATCH (n) DETACH DELETE n CREATE (:Q)", "expected"],
  ["UNWIND [1, 2] AS i CREATE (:Q) WITH count(*) AS n CREATE (:R)", "expected"],
])("%s, which a server would not run just once, is refused", async (statement, message) => {
  const error = await dump(`CREATE (:P {id: 1, k: 0}), (:P {k: 0});\n${statement};`, refusal);
  expect(error.message).toMatch(new RegExp(`g.cypher:2: .*${message}`));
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

const dumps = (files, run = folding) => run(files, ({ path }) => Object.keys(files).map((name) => path(name)));
const BATCH = "UNWIND [{id: 1, properties: {age: 42}}] AS row\nCREATE (n:P{id: row.id})";
const APOC_CONSTRAINT =
  "CREATE CONSTRAINT UNIQUE_IMPORT_NAME FOR (node:`UNIQUE IMPORT LABEL`) REQUIRE (node.`UNIQUE IMPORT ID`) IS UNIQUE;\n";
const CSV = '"_id","_labels","age","_start","_end","_type"\n';

test.each([
  ["before a SET", "g.cypher", BATCH, /:1: the file ends inside this statement/],
  ["inside a name", "g.cypher", `${BATCH} SET n += row.prop`, /:1: the file ends inside this statement/],
  ["inside a number", "g.cypher", "CREATE (n:P {id: 1}) SET n.age = 4", /:1: the file ends inside this statement/],
  ["before a relationship", "g.cypher", "CREATE (:P);\nCREATE (:Q)", /:2: the file ends inside this statement/],
  ["inside an index", "g.cypher", "CREATE INDEX ON :Pers", /:1: the file ends inside this statement/],
  ["inside a text", "g.cypher", 'CREATE (:P {a: "x', /:1: expected a closing quote.*cut short/],
  ["with :begin open", "g.cypher", ":begin\nCREATE (:P);\n:commit\n:begin\nCREATE (:Q);\n", /:4: .* never committed/],
  ["with BEGIN open", "g.cypher", "BEGIN\nCREATE (:P);\n", /:1: .* never committed/],
  ["where another begins", "g.cypher", ":begin\nCREATE (:P);\n:begin\n:commit\n", /:1: .* not committed before/],
  ["in a rollback", "g.cypher", ":begin\nCREATE (:P);\n:rollback\n", /:3: this script rolls a transaction back/],
  ["before Memgraph's clean-up", "g.cypherl", "CREATE (:__mg_vertex__ {__mg_id__: 0});\n", /removes "__mg_vertex__"/],
  ["before APOC's clean-up", "g.cypher", `${APOC_CONSTRAINT}CREATE (:${IMPORT_ID(0)});\n`, /removes "UNIQUE IMPORT/],
  ["inside a line of JSON", "g.json", JSON_NODES.join("\n").slice(0, -2), /:2: .*cut short/],
  ["inside an array of JSON", "g.json", `[${JSON_NODES}`, /cut short/],
  ["after a cell of CSV", "g.csv", `${CSV}"0",":P","42"`, /cut short/],
  ["inside a cell of CSV", "g.csv", "_id,_labels,_start,_end,_type\n0,:P,,,\n,,0,0,KNO", /cut short/],
])("a dump that ends %s is refused", async (_, name, text, message) => {
  expect((await dumps({ [name]: text }, refusal)).message).toMatch(message);
});

test("a time keeps its zone, for every zone", async () => {
  const zones = [...Intl.supportedValuesOf("timeZone"), "UTC", "Etc/UTC", "GMT", "Etc/GMT+5", "CET", "EST5EDT"];
  const local = (timeZone) => new Date(Date.UTC(2024, 0, 1, 3)).toLocaleString("sv", { timeZone }).replace(" ", "T");
  const offset = (timeZone) =>
    new Date(Date.UTC(2024, 0, 1, 3)).toLocaleString("en", { timeZone, timeZoneName: "longOffset" }).split("GMT")[1];
  const texts = zones.map((zone) => `${local(zone)}${offset(zone).replace(/^(\+00:00)?$/, "Z")}[${zone}]`);
  const create = (text, place) =>
    `CREATE (:P {a: datetime('${text}'), b: [datetime('2024-01-01T03:00Z[${zones[place]}]'), datetime('2024-01-01T03:00Z')]});`;
  const unzoned = "CREATE (:P {a: localdatetime('2024-01-01T12:00[Europe/Paris]')});";
  const { nodes, rejects } = await dump([...texts.map(create), unzoned].join("\n"));
  expect(nodes).toEqual(texts.map((text) => `P{a:<${text}>,b:[<${text}>,<2024-01-01T03:00:00Z>]}`).sort());
  expect(rejects).toMatchObject([{ line: `${zones.length + 1}`, reason: "bad_value" }]);
});

test("a value that a server would not store as written is a reject", async () => {
  const values = [
    "{crs: 'cartesian', x: 1, y: 2}",
    "[1, 2.5]",
    "[1, null]",
    "[[1], [2]]",
    "[[1, 2.5]]",
    "point({x: 1, y: 2, z: null})",
    "point({x: '1', y: 2})",
    "date(20200101)",
    "010",
    "1e999",
    "9".repeat(30),
    String.raw`'\ud800'`,
    String.raw`'\U0001F600'`,
    "Mood::Glad",
  ];
  const kept = String.raw`CREATE (:P {a: 'a\/b\u0000\ud83d\ude00', किताब: 1})`;
  const { nodes, rejects } = await dump([...values.map((value) => `CREATE (:P {a: ${value}})`), kept].join("\n"));
  expect(rejects).toMatchObject(values.map((_, place) => ({ line: `${place + 1}`, reason: "bad_value" })));
  expect(nodes).toEqual([String.raw`P{a:"a\\/b\u0000😀",किताब:1n}`]);
});

test("under a vector index, integers among floats are floats, as on both servers", async () => {
  const { nodes, rejects } = await dump(`CREATE (:P {v: [1, 2.5]}), (:P {v: [0.5, 0.5]});
    CREATE (:Q {v: [1, 2.5]});\nCREATE (:P {v: [0, 0.5], w: [1, 2.5]});
    CREATE VECTOR INDEX near ON :P(v) WITH CONFIG {"dimension": 2, "capacity": 10};`);
  expect([nodes, rejects]).toMatchObject([
    ["P{v:[0.5,0.5]}", "P{v:[1,2.5]}"],
    [{ line: "2" }, { line: "3", detail: expect.stringContaining('"w" is a list of integers and floats') }],
  ]);
});

test("MATCH finds what a server would", async () => {
  const { edges, rejects } = await dump(`CREATE CONSTRAINT FOR (k:K) REQUIRE k.id IS UNIQUE;
    CREATE (:P {id: 1, x: NaN}), (:Q {id: 2, n: 1}), (:Q {id: 2, n: 2}), (:K {id: 3}), (:K {id: 3});
    MATCH (a:P {id: 1, no: null}), (b:P {id: 1}) CREATE (a)-[:NULL]->(b);
    UNWIND [{}] AS row MATCH (a:P {id: row.id}), (b:P {id: 1}) CREATE (a)-[:ABSENT]->(b);
    MATCH (a:P {x: NaN}), (b:P {id: 1}) CREATE (a)-[:NAN]->(b);
    MATCH (a:Q {id: 2}) CREATE (a)-[:LOOP]->(a);
    MATCH (a:K {id: 3}), (b:K {id: 3}) CREATE (a)-[:ONCE]->(b);`);
  expect(edges).toEqual([
    "K{id:3n}-ONCE{}->K{id:3n}",
    "Q{id:2n,n:1n}-LOOP{}->Q{id:2n,n:1n}",
    "Q{id:2n,n:2n}-LOOP{}->Q{id:2n,n:2n}",
  ]);
  expect(rejects).toMatchObject(["3", "4", "5"].map((line) => ({ line, reason: "unknown_endpoint" })));
});

test.each([
  ["json", (label) => `${jsonNode(0, [label], "")}\n`],
  ["csv", (label) => `${CSV}"0",":${label}","",,,\n`],
  ["cypher", (label) => `CREATE (:${label}:${IMPORT_ID(0)});\n`],
  ["cypherl", (label) => `CREATE (:__mg_vertex__:${label} {__mg_id__: 0});\nMATCH (u) REMOVE u:__mg_vertex__;\n`],
])("two exports as .%s, which both number their nodes from 0, are refused", async (ending, textOf) => {
  const error = await dumps({ [`a.${ending}`]: textOf("A"), [`b.${ending}`]: textOf("B") }, refusal);
  expect(error).toMatchObject({
    exitCode: 2,
    message: expect.stringMatching(/b\.\w+:\d: this node has the id .* at .*a\.\w+:\d has/),
  });
});

test("the nodes and the relationships of one JSON export may be in two files", async () => {
  const files = { "nodes.json": JSON_NODES.join("\n"), "rels.json": twice(JSON_EDGE, "\n") };
  expect(await dumps(files)).toMatchObject(PEOPLE);
});

test("a CSV export has only the types that its header declares", async () => {
  const typed = await dumps({
    "g.csv": `"_id:id","_labels:label","born:long","score:double","tags","_start:id","_end:id","_type:label","since:int"
"0",":P","1990","1","[1,2]",,,,\n"1",":P","[1]","","",,,,\n,,,,,"0","0","KNOWS","0.5"\n`,
  });
  const node = 'P{born:1990n,score:1,tags:"[1,2]"}';
  expect(typed).toMatchObject({
    nodes: [node],
    edges: [`${node}-KNOWS{since:0.5}->${node}`],
    rejects: [{ line: "3" }],
  });
  const plain = await dumps({ "g.csv": '_id,_labels,a:int,_start,_end,_type\n0,:P,7,,,\n1,:P,"said",,,\n' });
  expect(plain).toMatchObject({ nodes: ['P{a:int:"7"}'], rejects: [{ line: "3" }] });
});

test.each([
  "CREATE TABLE t (id int);",
  "BEGIN;\nCREATE TABLE t (id int);",
  "/* schema */ CREATE UNIQUE INDEX i ON t (id);",
  "begin,end\n1,2\n",
  "create,unwind\n1,2\n",
])("%j is not taken for Cypher", async (text) => {
  expect((await dumps({ "schema.txt": text }, refusal)).message).not.toMatch(/dump is read/);
  expect((await dumps({ schema: text }, refusal)).message).not.toMatch(/dump is read/);
});

test("a script with no ending is known by its first statement", async () => {
  const openings = ["/* a */ // b\nBEGIN\nCOMMIT\n", "CREATE ENUM E VALUES { A };", "CREATE INDEX ON :P(a);", ""];
  const files = Object.fromEntries(openings.map((opening, place) => [`g${place}`, `${opening}CREATE (n:P);`]));
  expect((await dumps(files)).nodes).toEqual(Array(4).fill("P{}"));
});

test("what a dump has beside its data is made, or a notice names it", async () => {
  const statements = [
    "CREATE ENUM Mood VALUES { Glad, Create }",
    'ENABLE TTL EVERY "3600s" AT "03:00:00"',
    'SET DESCRIPTION ON LABEL :`A` "Of; CREATE (them)"',
    "CREATE TRIGGER t SECURITY DEFINER ON () CREATE AFTER COMMIT EXECUTE CREATE (:Log) // it's noted",
    "CREATE TRIGGER u SECURITY DEFINER BEFORE COMMIT EXECUTE CREATE (:Log)",
    "CREATE INDEX ON :`A`(`m`.`k`)",
    'CREATE INDEX ON :`A`(`d`) WITH CONFIG {"order": "DESC"}',
    "CREATE GLOBAL EDGE INDEX ON :(`w`)",
    "CREATE TEXT INDEX `all` ON :`A`",
    'CREATE VECTOR INDEX `any` ON (`v`) WITH CONFIG { "dimension": 2 }',
    "CREATE CONSTRAINT ON (u:`A`) ASSERT EXISTS (u.`d`)",
    "CREATE CONSTRAINT k FOR (n:B) REQUIRE n.id IS NODE KEY",
    "CREATE FULLTEXT INDEX my words FOR (n:A) ON EACH [n.t]",
    "CREATE FULLTEXT INDEX f FOR (n:A) ON EACH [n.t] OPTIONS {indexConfig: {`fulltext.analyzer`: 'german'}}",
  ];
  const { nodes, summary } = await dump([...statements, "CREATE (:A {d: 1});"].join(";\n"));
  expect(nodes).toEqual(["A{d:1n}"]);
  expect(summary.notices.map((notice) => notice.replace(/^This is (not made|made without)[^:]*: /, ""))).toEqual(
    statements,
  );
});

test("a dump that Memgraph 3.12 wrote gives its data, and its indexes on the right properties", async () => {
  const file = join(ROOT, "test/fixtures/dumps/memgraph.cypherl");
  const { nodes, edges, rejects, summary } = await folding({}, () => file);
  const [ann, bo] = [
    "Odd `one:Person{at:<2024-01-01T12:00:00+09:00[Asia/Tokyo]>,clock:<09:00:00.500000000>,day:<2020-02-29>," +
      String.raw`home:<Point{srid=4326, x=13.4, y=52.5}>,id:1n,name:"Ann's \"A\";\n",v:[1,0.5],wait:<P-1DT-0.500000000S>,x:0.1}`,
    "Person{id:2n,v:[1,0],x:NaN}",
  ];
  expect({ nodes, edges, rejects }).toMatchObject({
    nodes: [ann, bo, "{}"],
    edges: [`${ann}-KNOWS{since:<2001-01-01T00:00:00>}->${bo}`, `${bo}-KNOWS{}->{}`],
    rejects: [{ detail: expect.stringContaining("Mood::Glad") }],
  });
  for (const part of ["ENUM Mood", "`m`.`k`", "DESC", "EXISTS", "GLOBAL", "SET DESCRIPTION", "TRIGGER log"])
    expect(summary.notices).toContainEqual(expect.stringContaining(part));
  const { folder, path } = project();
  await cli(["export", file, "--format", "neo4j-admin", "--out", "out", "--max-rejects", "1"], { cwd: folder });
  const schema = readFileSync(path("out/after-import.cypher"), "utf8");
  const made = [...schema.matchAll(/CREATE (\w+).* FOR .*?:`?(\w+).*? (?:ON|REQUIRE) .*?\.`?(\w+)/g)];
  expect(made.map(([, ...parts]) => parts.join(" ")).sort()).toEqual([
    "CONSTRAINT Person id",
    "FULLTEXT KNOWS note",
    "FULLTEXT Person name",
    "INDEX Person x",
    "POINT Person home",
    "VECTOR KNOWS v",
    "VECTOR Person v",
  ]);
});

test("Ctrl-C is heard inside one statement that makes millions of nodes", async () => {
  const { folder, path } = project({
    "g.cypher": `UNWIND [${Array(100_000).fill(1)}] AS row CREATE ${Array(2000).fill("(:P)")};`,
  });
  const { child, done } = start(["fold", "g.cypher", "--staging-dir", "staging"], { cwd: folder });
  onTestFinished(() => child.kill("SIGKILL"));
  while (!statSync(path("staging/scratch/batch-0.nodes"), { throwIfNoEntry: false })?.size) await sleep(20);
  child.kill("SIGINT");
  expect((await done).code).toBe(130);
}, 60_000);
