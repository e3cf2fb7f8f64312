import Database from "libsql";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { findServer, startPostgres } from "../../scripts/sources/databases.js";
import { SOURCE_LOGIN } from "../../scripts/sources/serve.js";
import { init, load, verify } from "../../src/index.js";
import { nightly, testDoubts } from "../support/doubts.js";
import { cypher, readGraph } from "../support/graph.js";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { countsOf, failureOf, manifestOf, project, vertex } from "../support/project.js";

startEachTestEmpty();

testDoubts(to);

const people = (vertices, step = {}) => ({ vertices, resources: { people: [{ vertex: "P", ...step }] } });

test("a delta whose keys or values are of another type than the stored ones is refused, with what to declare", async () => {
  const base = { "people.jsonl": '{"id":1,"n":1}\n{"id":2,"n":2}\n' };
  await nightly(to, base, people([vertex("P", "id", "id", "n")])).load();
  const spec = (...properties) => people([vertex("P", "id", ...properties)], { delete_when: "op = 'D'" });
  const delta = nightly(to, { "people.csv": "op,id,n\nD,1,\nI,3,3\n" }, spec("id", "n"));
  const refusal = async () => (await failureOf(delta.load({}, { merge: true }))).message;
  expect(await refusal()).toMatch(/"id" of "P" is stored as INT, such as \d, and the input has STRING.*type: INT/);
  delta.write("manifest.yaml", manifestOf(spec("id:INT", "n")));
  expect(await refusal()).toContain('"n" of "P" is stored as INT');
  delta.write("manifest.yaml", manifestOf(spec("id:INT", "n:INT")));
  await delta.load({}, { merge: true });
  expect((await readGraph(to)).nodes).toEqual(["P{id:2n,n:2n}", "P{id:3n,n:3n}"]);

  const headers = project({ "n.csv": "id:ID,:LABEL\n2,P\n" });
  const merging = load({ nodes: [headers.path("n.csv")] }, { to, stagingDir: headers.stagingDir, merge: true });
  expect((await failureOf(merging)).message).toContain("--id-type integer");

  // Each JSON number has its own type, and a declared type may differ from the stored one.
  await nightly(to, { "people.jsonl": '{"id":2,"n":2.5}\n' }, people([vertex("P", "id", "id", "n")])).sync();
  await nightly(to, { "people.csv": "id,n\n2,2.5\n" }, people([vertex("P", "id", "id:INT", "n:STRING")])).sync();
  expect((await readGraph(to)).nodes).toEqual(['P{id:2n,n:"2.5"}']);
});

test("one odd value in a folder's file does not turn a stored column into text", async () => {
  const { folder, write } = project({ "items.csv": "id,price\n1,5\n2,7\n" });
  const options = { to, stagingDir: project().stagingDir };
  await load(folder, options);
  write("items.csv", "id,price\n1,5\n2,on request\n");
  const { message } = await failureOf(load(folder, { ...options, sync: true }));
  expect(message).toMatch(/"price" of "\w+" is stored as INT.*the input has STRING/);
});

test.skipIf(!findServer("postgres") && !process.env.CI)(
  "one long numeric in PostgreSQL does not turn a stored column into text",
  async () => {
    const server = await startPostgres();
    const client = new pg.Client({ ...SOURCE_LOGIN, host: "127.0.0.1", port: server.port, database: "postgres" });
    onTestFinished(() => client.end().finally(() => server.stop()));
    await client.connect();
    await client.query("CREATE TABLE item (id int PRIMARY KEY, price numeric); INSERT INTO item VALUES (1, 1.5)");
    const url = `postgres://${SOURCE_LOGIN.user}@127.0.0.1:${server.port}/postgres`;
    const options = { to, stagingDir: project().stagingDir, sourcePassword: SOURCE_LOGIN.password };
    await load(url, options);
    await client.query("INSERT INTO item VALUES (2, 10 / 3.0)");
    const { message } = await failureOf(load(url, { ...options, sync: true }));
    expect([message, (await readGraph(to)).nodes]).toEqual([
      expect.stringContaining('{ name: "price", type: FLOAT }'),
      ["item{id:1n,price:1.5}"],
    ]);
  },
);

test("a sync whose label column has gone takes no label away", async () => {
  const spec = people([{ ...vertex("P", "id", "id:INT"), label_field: "kind" }]);
  const night = nightly(to, { "people.csv": "id,kind\n1,Boss\n" }, spec);
  await night.load();
  expect(await night.refusal({ "people.csv": "id,sort\n1,Boss\n" })).toContain("would erase a label");
  expect((await readGraph(to)).nodes).toEqual(["Boss:P{id:1n}"]);
});

const OTHERS = ['Active:Subscription{id:"7"}', 'Person{email:"a@b"}'];

test.each([
  [
    "typed headers",
    "n.csv",
    (ids) => `id:ID,:LABEL\n${ids.map((id) => `${id},Person;Active\n`).join("")}`,
    (path) => ({ nodes: [path] }),
  ],
  ["a dump", "g.cypher", (ids) => ids.map((id) => `CREATE (:Active:Person {id: '${id}'});\n`).join(""), (path) => path],
  [
    "a manifest",
    "n.csv",
    (ids) => `id\n${ids.join("\n")}\n`,
    (file) => ({
      schema: {
        graph: { vertex_config: { vertices: [{ ...vertex("Person", "id", "id"), labels: ["Active"], file }] } },
      },
    }),
  ],
])("from %s, a sync deletes only nodes that the input could have written", async (_, name, textOf, inputOf) => {
  const { path, write, stagingDir } = project({ [name]: textOf([1, 2, 3]) });
  await load(inputOf(path(name)), { to, stagingDir });
  await cypher(
    to,
    "MATCH (n:Person {id: '3'}) SET n:Starred CREATE (:Subscription:Active {id: '7'}), (:Person {email: 'a@b'})",
  );
  write(name, textOf([1]));
  await load(inputOf(path(name)), { to, stagingDir, sync: true, maxDeletes: "unlimited" });
  expect((await readGraph(to)).nodes).toEqual(['Active:Person{id:"1"}', ...OTHERS]);
  await verify(inputOf(path(name)), { to, stagingDir, sync: true });
});

test("under typed headers, a node whose label changes keeps what others gave it", async () => {
  const { path, write, stagingDir } = project({ "n.csv": "id:ID,:LABEL\n1,Person\n2,Person\n3,Person\n" });
  const [input, options] = [{ nodes: [path("n.csv")] }, { to, stagingDir }];
  await load(input, options);
  await cypher(to, "MATCH (n:Person) SET n.score = 7");
  write("n.csv", "id:ID,:LABEL\n1,Person\n2,Customer\n3,\n");
  await load(input, { ...options, sync: true, maxDeletes: 0, verify: "values" });
  expect((await readGraph(to)).nodes).toEqual([
    'Customer{id:"2",score:7n}',
    'Person{id:"1",score:7n}',
    '{id:"3",score:7n}',
  ]);
});

test("one key of another type among a JSON file's stops a sync", async () => {
  const night = nightly(to, { "people.jsonl": '{"id":1}\n{"id":5}\n' }, people([vertex("P", "id", "id")]));
  await night.load();
  expect(await night.refusal({ "people.jsonl": '{"id":1}\n{"id":"5"}\n' })).toMatch(/stored as INT.*has STRING/);
});

test("rows whose field has become undefined do not erase it", async () => {
  const night = nightly(to, {}, people([vertex("P", "id", "id", "email")]));
  await night.load({}, { rows: { people: [{ id: 1, email: "a@b" }] } });
  const refusal = await night.refusal({}, { rows: { people: [{ id: 1, email: undefined }] } });
  expect(refusal).toContain('would erase "email"');
});

test("a folder's sync stops at stray quotes and at an empty file, and takes a table with no key", async () => {
  const parts = (second, fourth) => `id,name,size\n1,a,1\n${second}\n3,c,3\n${fourth}\n5,e,5\n`;
  const { folder, write } = project({ "parts.csv": parts("2,b,2", "4,d,4"), "notes.csv": "text,n\nx,1\nx,1\n" });
  const options = { to, stagingDir: project().stagingDir, sync: true, maxDeletes: "unlimited" };
  await load(folder, options);
  const before = await readGraph(to);
  await load(folder, options);
  write("parts.csv", parts('2,"b,2', '4,pipe 3",4'));
  expect((await failureOf(load(folder, options))).message).toContain("look like whole rows");
  write("parts.csv", "");
  expect((await failureOf(load(folder, options))).message).toContain("parts.csv is empty");
  expect(await readGraph(to)).toEqual(before);
});

test("a database's renamed key stops a sync, and its tables with no key or no rows do not", async () => {
  const { path, write, stagingDir } = project();
  const change = (sql) => {
    const database = new Database(path("shop.sqlite"));
    database.exec(sql);
    database.close();
  };
  change(`CREATE TABLE item (id INTEGER PRIMARY KEY); CREATE TABLE log (v TEXT); CREATE TABLE unused (id INTEGER PRIMARY KEY);
    INSERT INTO item VALUES (1); INSERT INTO log VALUES ('x')`);
  const options = { to, stagingDir, sync: true, maxDeletes: "unlimited" };
  await load(path("shop.sqlite"), options);
  write("manifest.yaml", (await init([path("shop.sqlite")])).manifest);
  await load(path("manifest.yaml"), options);
  change("ALTER TABLE item RENAME id TO item_no");
  expect((await failureOf(load(path("shop.sqlite"), options))).message).toContain('changed from "id" to "item_no"');
  await load(path("shop.sqlite"), { ...options, allowEmpty: true });
  change("ALTER TABLE item ADD note TEXT");
  await load(path("shop.sqlite"), options);
  change("DROP TABLE log; ALTER TABLE item DROP note");
  expect((await load(path("shop.sqlite"), options)).notices.join()).toContain(
    'no longer declares "log", "item.id", "item.note"',
  );
  expect((await readGraph(to)).nodes).toEqual(["item{item_no:1n}", 'log{v:"x"}']);
});

test("a node with no key keeps what others gave it through a sync", async () => {
  const spec = people([{ name: "P", keyless: true, properties: ["name"] }]);
  const night = nightly(to, { "people.csv": "name\nAnn\nAnn\nBo\n" }, spec);
  await night.load();
  await cypher(
    to,
    "MATCH (p:P {name: 'Ann'}) WITH p LIMIT 1 SET p.score = 7, p:Starred CREATE (p)-[:NOTED]->(:Note), (:P {other: 1})",
  );
  const before = await readGraph(to);
  const summary = await night.sync({}, { verify: "values" });
  expect([countsOf(summary, "written"), await readGraph(to)]).toEqual([{ P: 0 }, before]);
  await night.sync({ "people.csv": "name\nAnn\nAnn\n" });
  expect(await readGraph(to)).toEqual({ ...before, nodes: before.nodes.filter((node) => !node.includes("Bo")) });
});
