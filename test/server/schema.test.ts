import { expect, test } from "vitest";
import { message, pack, TAGS, unpack } from "../../scripts/bolt/packstream.js";
import { tagOf } from "../../scripts/bolt/proxy.js";
import { clear, load, verify } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { countsOf, failureOf, project, start, vertex } from "../support/project.js";
import { at, commits, EDGE_WRITE, NODE_WRITE, runs } from "../support/proxy.js";
import { SOCIAL, social } from "../support/social.js";

startEachTestEmpty();

const indexes = async () =>
  (await cypher(to, "SHOW RANGE INDEXES YIELD labelsOrTypes, properties RETURN labelsOrTypes + properties AS key"))
    .map(({ key }) => key.join("."))
    .sort();
const everything = async () => [await readGraph(to), await indexes()];

/** Has the real server fail a statement, and puts in the code that only a cluster or an Enterprise server would give. */
async function failAs(link, code) {
  const [reply] = await link.forward(message("RUN", "NOT CYPHER", {}, {}));
  expect(tagOf(reply)).toBe(TAGS.FAILURE);
  return [message("FAILURE", { code, message: "Not now" })];
}

async function proxyThatFails(pattern, code) {
  const proxy = await proxyTo();
  proxy.handler = (bytes, link) => (runs(pattern)(bytes, link) ? failAs(link, code) : link.forward(bytes));
  return proxy;
}

test.each([
  ["a reject", { "people.csv": "id\n1\n", "payments.csv": "from,to\n1,77\n" }, {}, 3],
  ["a stored key", { "people.csv": "id\n1\n", "payments.csv": "from,to\n1,1\n" }, { onDuplicate: "fail" }, 3],
  ["a key that is stored twice", { "people.csv": "id\n2\n", "payments.csv": "from,to\n1,1\n" }, {}, 2],
])("a merge that is refused for %s makes no constraint", async (_, files, more, exitCode) => {
  await cypher(to, "CREATE (:person {id: 1}), (:person {id: 2}), (:person {id: 2})");
  const [before, { manifest, stagingDir }] = [await everything(), project(files, SOCIAL)];
  expect((await failureOf(load(manifest, { to, stagingDir, merge: true, ...more }))).exitCode).toBe(exitCode);
  expect(await everything()).toEqual(before);
});

test("a merge whose union would mix zoned and local times in a stored list is refused before any write", async () => {
  await cypher(to, "CREATE (:P {id: 2, at: [localdatetime('2024-01-01T00:00')]})");
  const times = { name: "at", type: "LIST", item_type: "DATETIME", merge: "union" };
  const { manifest, stagingDir } = project(
    { "rows.csv": "id,at\n1,2024-01-01T00:00:00Z\n2,2024-01-01T00:00:00Z\n" },
    {
      vertices: [{ name: "P", identity: ["id"], properties: [{ name: "id", type: "INT" }, times] }],
      resources: { rows: [{ vertex: "P" }] },
    },
  );
  const before = await everything();
  expect(await failureOf(load(manifest, { to, stagingDir, merge: true, chunkSize: 1 }))).toMatchObject({
    exitCode: 2,
    message: expect.stringMatching(/\(:P \{id: 2\}\).*one list cannot hold both types/),
  });
  expect(await everything()).toEqual(before);
});

test("an account that may not make constraints is stopped before the wipe, and loads with --no-schema", async () => {
  await cypher(to, "CREATE (:old)");
  const [{ manifest, options, graph }, before] = [social(), await everything()];
  const { uri } = await proxyThatFails(/^(CREATE|DROP) (CONSTRAINT|INDEX)/, "Neo.ClientError.Security.Forbidden");
  expect(await failureOf(load(manifest, options(uri, { replace: true })))).toMatchObject({
    exitCode: 2,
    message: expect.stringContaining("--no-schema"),
  });
  expect(await everything()).toEqual(before);
  await load(manifest, options(uri, { replace: true, noSchema: true, verify: "values" }));
  expect(await everything()).toEqual([graph, []]);
});

test("with --no-schema, a killed load resumes and a merge finds its nodes, with no index", async () => {
  const [first, second, proxy] = [social(12, 8), social(), await proxyTo()];
  const { child, done } = start(first.args(proxy.uri, "--no-schema"));
  at(proxy, commits(NODE_WRITE), 2, ({ pass }) => child.kill("SIGKILL") && pass());
  await done;
  await load(first.manifest, first.options(to, { noSchema: true }));
  const summary = await load(second.manifest, second.options(to, { noSchema: true, merge: true }));
  expect([countsOf(summary, "written"), await everything()]).toEqual([{ person: 0, paid: 22 }, [second.graph, []]]);
});

const keyedBy = (identity, rows) =>
  project(
    { "rows.csv": `id,mail\n${rows}` },
    { vertices: [vertex("P", identity, "id", "mail")], resources: { rows: [{ vertex: "P" }] } },
  );

test.each(["--replace", "clear"])(
  "after %s, a label with a new identity loses graphfold's old constraint",
  async (how) => {
    const [first, second] = [keyedBy("id", "a,x\n"), keyedBy("mail", "a,x\na,y\n")];
    await cypher(to, "CREATE INDEX theirs FOR (n:P) ON (n.age)");
    await load(first.manifest, { to, stagingDir: first.stagingDir });
    if (how === "clear") await clear({ to });
    await load(second.manifest, { to, stagingDir: second.stagingDir, replace: how !== "clear" });
    expect([(await readGraph(to)).nodes.length, await indexes()]).toEqual([2, ["P.age", "P.mail"]]);
  },
);

test("someone else's constraint that the input breaks is named before the wipe", async () => {
  await cypher(to, "CREATE CONSTRAINT theirs FOR (n:P) REQUIRE n.id IS UNIQUE");
  await cypher(to, "CREATE (:old)");
  const [{ manifest, stagingDir }, before] = [keyedBy("mail", "a,x\na,y\n"), await everything()];
  expect(await failureOf(load(manifest, { to, stagingDir, replace: true }))).toMatchObject({
    exitCode: 2,
    message: expect.stringMatching(/"a" more than once.*DROP CONSTRAINT `theirs`/),
  });
  expect(await everything()).toEqual(before);
});

test("someone else's failed index does not stop a load", async () => {
  await cypher(to, "CREATE (:other {text: $text})", { text: "x".repeat(9000) });
  await cypher(to, "CREATE INDEX broken FOR (n:other) ON (n.text)");
  await failureOf(cypher(to, "CALL db.awaitIndex('broken')"));
  const spec = { vertices: [vertex("P", "id", "id", "mail")], resources: { rows: [{ vertex: "P" }] } };
  const { manifest, stagingDir } = project(
    { "rows.csv": "id,mail\na,x\n" },
    { ...spec, profile: { vertex_indexes: { P: [{ fields: ["mail"], unique: false }] } } },
  );
  await load(manifest, { to, stagingDir, merge: true });
  expect(
    await cypher(to, "SHOW RANGE INDEXES YIELD properties, state WHERE properties = ['mail'] RETURN state"),
  ).toEqual([{ state: "ONLINE" }]);
});

test("routing failures and transient errors are ridden out at every kind of statement", async () => {
  const [{ manifest, options, graph }, proxy] = [social(), await proxyTo()];
  const statements = [
    /db\.info/,
    /^SHOW TRANSACTIONS YIELD database/,
    /^SHOW INDEXES/,
    /count\(n\)/,
    /count\(r\)/,
    EDGE_WRITE,
  ];
  const faults = statements.flatMap((pattern) =>
    ["Neo.TransientError.Transaction.LeaderSwitch", "Neo.ClientError.Cluster.RoutingFailed"].map((code) =>
      at(proxy, runs(pattern), 1, ({ link }) => failAs(link, code)),
    ),
  );
  await load(manifest, options(proxy.uri));
  expect([faults.every(({ struck }) => struck), await readGraph(to)]).toEqual([true, graph]);
  expect(countsOf(await verify(manifest, options(to)), "verified")).toEqual({ person: 12, paid: 30 });
});

test("a cluster member that is not the leader is refused with advice, before the wipe", async () => {
  await cypher(to, "CREATE (:old)");
  const { manifest, options } = social();
  const { uri } = await proxyThatFails(/CREATE/, "Neo.ClientError.Cluster.NotALeader");
  expect((await failureOf(load(manifest, options(uri, { replace: true })))).message).toContain("Use neo4j://");
  expect((await readGraph(to)).nodes).toEqual(["old{}"]);
});

test("a Neo4j that is too old is refused by its version", async () => {
  const [{ manifest, options }, proxy] = [social(), await proxyTo()];
  proxy.handler = async (bytes, link) => {
    const replies = await link.forward(bytes);
    if (tagOf(bytes) !== TAGS.HELLO) return replies;
    const reply = unpack(replies[0]);
    reply.fields[0].server = "Neo4j/5.6.0";
    return [pack(reply)];
  };
  expect(await failureOf(load(manifest, options(proxy.uri)))).toMatchObject({
    exitCode: 2,
    message: expect.stringContaining("5.7 or later"),
  });
});
