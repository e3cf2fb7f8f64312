import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import neo4j from "neo4j-driver";
import { expect, onTestFinished, test } from "vitest";
import { pack, TAGS, unpack } from "../../scripts/bolt/packstream.js";
import { tagOf } from "../../scripts/bolt/proxy.js";
import { freePort } from "../../scripts/neo4j/server.js";
import { fold, load } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, countsOf, failureOf, link, project, ROOT, TEST_DATA, typed, vertex } from "../support/project.js";
import { at, CONSTRAINT, commits, EDGE_WRITE, runs } from "../support/proxy.js";
import { SOCIAL, social } from "../support/social.js";

startEachTestEmpty();

test("the example loads, with the later title, constraints and the contract's JSON", async () => {
  const { stagingDir, staged } = project();
  const { code, stdout } = await cli(
    ["load", join(ROOT, "examples/library/manifest.yaml"), "--staging-dir", stagingDir, "--json"],
    { env: { NEO4J_URI: to } },
  );
  const summary = JSON.parse(stdout);
  expect([code, summary]).toMatchObject([0, { status: "finished", resumed: false, rejected: 0, retries: 0 }]);
  expect(summary.runs[0]).toMatchObject({
    type: { kind: "vertex", name: "work" },
    staged: 5,
    folded: 4,
    rejected: 0,
    verified: 4,
  });
  expect(summary.runs[3]).toMatchObject({
    type: { kind: "edge", edge_id: ["work", "author", "written_by"] },
    staged: 5,
    folded: 4,
    verified: 4,
  });
  expect(Object.keys(summary.seconds)).toEqual(
    expect.arrayContaining(["fold", "nodes", "indexes", "relationships", "verify", "total"]),
  );
  expect(JSON.parse(staged("counts.json")).runs).toEqual(summary.runs);
  expect((await readGraph(to)).nodes).toContain(
    'work{doi:"10.5555/fold",title:"Folding rows, then writing each once",year:2023n}',
  );
  const constraints = await cypher(
    to,
    "SHOW CONSTRAINTS YIELD labelsOrTypes AS on, properties RETURN on + properties AS key ORDER BY key",
  );
  expect(constraints.map(({ key }) => key.join("."))).toEqual(["author.id", "venue.name", "work.doi"]);
});

test.skipIf(!TEST_DATA).each([
  [[], 36_907],
  [[["airline"]], 66_771],
])("OpenFlights with the edge identities %j", async (identities, routes) => {
  const connector = (file, columns) => ({
    regex: file,
    sub_path: join(TEST_DATA, "data/openflights"),
    has_header: false,
    null_value: "\\N",
    columns: columns.split(" "),
  });
  const { manifest, stagingDir, rejects } = project(
    {},
    {
      vertices: [vertex("airport", "id", "id:INT", "name", "iata", "latitude:FLOAT", "altitude:INT")],
      edges: [
        {
          source: "airport",
          target: "airport",
          relation: "route",
          properties: typed("airline", "stops:INT"),
          identities,
        },
      ],
      resources: {
        airports: {
          pipeline: [{ vertex: "airport" }],
          connector: connector(
            "airports",
            "id name city country iata icao latitude longitude altitude offset dst zone kind source",
          ),
        },
        routes: {
          pipeline: link("airport"),
          connector: connector("routes", "airline airline_id from_code from to_code to codeshare stops equipment"),
        },
      },
    },
  );
  const summary = await load(manifest, { to, stagingDir, maxRejects: 892, verify: "values" });
  expect([summary.rejected, countsOf(summary, "verified")]).toEqual([892, { airport: 7698, route: routes }]);
  expect(rejects().filter(({ reason }) => reason === "unknown_endpoint")).toHaveLength(469);
  expect(await cypher(to, "MATCH (a)-[r]->(a) RETURN count(r) AS loops")).toEqual([{ loops: 1n }]);
});

test("a deadlock with another client is retried, and the load ends exact", async () => {
  const { manifest, stagingDir } = project(
    { "people.csv": "id\n1\n2\n", "payments.csv": "from,to,tx\n1,2,1\n" },
    SOCIAL,
  );
  const proxy = await proxyTo();
  const driver = neo4j.driver(to);
  onTestFinished(() => driver.close());
  let rival = Promise.resolve();
  // The load locks the lower id first. Neo4j ends the transaction that has fewer locks, so the rival takes many.
  const provoke = async (transaction) => {
    // A commit that waits for a lock is not listed as blocked, so there is nothing to poll.
    await sleep(2000);
    await transaction.run("MATCH (n:person) WITH n ORDER BY id(n) LIMIT 1 SET n.lock = 1");
    await transaction.rollback();
  };
  await cypher(to, "UNWIND range(1, 50) AS id CREATE (:other {id: id})");
  at(proxy, commits(EDGE_WRITE), 1, async ({ pass }) => {
    const transaction = await driver.session().beginTransaction();
    await transaction.run("MATCH (n:other) SET n.lock = 1");
    await transaction.run("MATCH (n:person) WITH n ORDER BY id(n) DESC LIMIT 1 SET n.lock = 1");
    rival = provoke(transaction);
    return pass();
  });
  const summary = await load(manifest, { to: proxy.uri, stagingDir, merge: true });
  await rival;
  expect(summary.retries).toBeGreaterThan(0);
  expect((await readGraph(to)).edges).toEqual(["person{id:1n}-paid{tx:1n}->person{id:2n}"]);
});

test("50,000 edges into one hub meet no storm of retries", async () => {
  const ids = Array.from({ length: 50_000 }, (_, index) => index + 1);
  const { manifest, stagingDir } = project(
    { "people.csv": `id\n0\n${ids.join("\n")}`, "payments.csv": `from,to\n${ids.join(",0\n")},0` },
    SOCIAL,
  );
  const summary = await load(manifest, { to, stagingDir, workers: 4 });
  expect([countsOf(summary, "verified").paid, summary.retries]).toEqual([50_000, 0]);
});

test("a database that holds data is refused before the fold, and again the second time", async () => {
  await cypher(to, "CREATE (:other)");
  const { args, stagingDir } = social();
  for (const _ of [1, 2])
    expect(await cli(args(to))).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/not empty.*--merge.*--replace/),
    });
  expect(existsSync(join(stagingDir, "fold"))).toBe(false);
});

test("--replace deletes nothing while the input is refused", async () => {
  await cypher(to, "CREATE (:other)");
  const { manifest, stagingDir } = project({ "people.csv": "id\nx\n", "payments.csv": "from,to\n" }, SOCIAL);
  expect((await failureOf(load(manifest, { to, stagingDir, replace: true }))).exitCode).toBe(3);
  expect((await readGraph(to)).nodes).toEqual(["other{}"]);
});

test("the fail policy also meets stored keys, before anything is written", async () => {
  await cypher(to, "CREATE (:person {id: 2})");
  const { manifest, stagingDir } = project({ "people.csv": "id\n1\n2\n", "payments.csv": "from,to\n" }, SOCIAL);
  const failure = await failureOf(load(manifest, { to, stagingDir, merge: true, onDuplicate: "fail" }));
  expect([failure.exitCode, failure.message]).toEqual([3, expect.stringContaining("(:person {id: 2})")]);
  expect((await readGraph(to)).nodes).toHaveLength(1);
});

test("a key too long to index is refused before anything is written", async () => {
  const { manifest, stagingDir } = project(
    { "rows.csv": `id\n${"x".repeat(9000)}\n` },
    { vertices: [vertex("P", "id", "id")], resources: { rows: [{ vertex: "P" }] } },
  );
  expect((await failureOf(load(manifest, { to, stagingDir }))).message).toMatch(/9,000 bytes/);
  expect((await readGraph(to)).nodes).toEqual([]);
});

test("a load reuses a dry run's fold, and reports each phase", async () => {
  const { manifest, stagingDir, options } = social();
  await fold(manifest, { stagingDir });
  const events = [];
  await load(manifest, options(to, { onProgress: (event) => events.push(event) }));
  expect(events.map(({ phase }) => phase)).not.toContain("fold");
  expect(events).toContainEqual(expect.objectContaining({ phase: "relationships", done: 30, total: 30 }));
});

test("an unreachable server or an unknown database is one clear message", async () => {
  const { args } = social();
  const down = await cli(args(`bolt://127.0.0.1:${await freePort()}`, "--json"));
  expect([down.code, JSON.parse(down.stdout).status, down.stderr]).toEqual([
    1,
    "stopped",
    expect.stringMatching(/^graphfold: Cannot reach .*\n$/),
  ]);
  expect(await cli(args(to, "--database", "absent"))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--database"),
  });
});

test("through a router, edge writers wait for the node phase's bookmarks", async () => {
  const { manifest, options, graph } = social();
  const proxy = await proxyTo();
  const [address, own] = [to, proxy.uri].map((uri) => new URL(uri).host);
  const [nodeCommits, waitedFor, begun] = [[], [], new Map()];
  proxy.handler = async (message, link) => {
    const replies = await link.forward(message);
    const reply = unpack(replies.at(-1));
    if (tagOf(message) === TAGS.ROUTE) {
      for (const server of reply.fields[0].rt.servers)
        server.addresses = server.addresses.map((each) => each.replace(address, own));
      return [pack(reply)];
    }
    if (tagOf(message) === TAGS.BEGIN) begun.set(link, unpack(message).fields[0].bookmarks ?? []);
    if (tagOf(message) === TAGS.COMMIT && !EDGE_WRITE.test(link.statement)) nodeCommits.push(reply.fields[0].bookmark);
    if (runs(CONSTRAINT)(message, link)) waitedFor.push(unpack(message).fields[2].bookmarks);
    if (runs(EDGE_WRITE)(message, link)) waitedFor.push(begun.get(link));
    return replies;
  };
  await load(manifest, options(`neo4j://${own}`, { workers: 1 }));
  // The constraint waits for the last node commit, and its own bookmark then stands for both.
  expect(waitedFor[0]).toContain(nodeCommits.at(-1));
  expect(waitedFor.slice(1).map((bookmarks) => bookmarks.length > 0)).toEqual(Array(waitedFor.length - 1).fill(true));
  expect(waitedFor.length).toBeGreaterThan(2);
  expect(await readGraph(to)).toEqual(graph);
});

test.each([1, 3, 100])(
  "texts and floats that travel as one text arrive unchanged, in chunks of %i",
  async (chunkSize) => {
    const texts = ["", "a,b", "", "😀 é", "\\u001f", " ", "null", "\x1e", "a\x1fb", "\x1f"];
    const floats = [0.1, 2, 5e-324, Number.MAX_VALUE, 1e21, 1e-7, 0.1 + 0.2, -(2 ** 53), -0, 0];
    const rows = texts.map((s, index) => ({ id: `${index}${s}.`, s, x: floats[index] }));
    const line = (row) => JSON.stringify({ ...row, x: Object.is(row.x, -0) ? "-0.0" : `${row.x}` });
    for (const count of [8, 10]) {
      const wanted = rows.slice(0, count);
      const { manifest, stagingDir } = project(
        { "rows.jsonl": wanted.map(line).join("\n") },
        { vertices: [vertex("Row", "id", "s:STRING", "x:FLOAT")], resources: { rows: [{ vertex: "Row" }] } },
      );
      await load(manifest, { to, stagingDir, chunkSize, replace: true, verify: "values" });
      const stored = await cypher(to, "MATCH (n:Row) RETURN n.id AS id, n.s AS s, n.x AS x ORDER BY id");
      expect(stored).toEqual(wanted);
    }
  },
);
