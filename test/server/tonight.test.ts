/** Exit 0 is about the input that the run was given. */
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import Database from "libsql";
import { expect, test } from "vitest";
import { freePort } from "../../scripts/neo4j/server.js";
import { clear, load, verify } from "../../src/index.js";
import { cypher } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, failureOf, project, ROOT, start, vertex } from "../support/project.js";
import { at, commits, NODE_WRITE } from "../support/proxy.js";

startEachTestEmpty();

const P = vertex("P", "id", "id:INT");
const MANIFEST = {
  schema: { graph: { vertex_config: { vertices: [P] } } },
  ingestion_model: { resources: [{ name: "people", pipeline: [{ vertex: "P" }] }] },
};
const rowsOf = (...ids) => ({ people: ids.map((id) => ({ id })) });
const ids = async () => (await cypher(to, "MATCH (p:P) RETURN p.id AS id ORDER BY id")).map(({ id }) => Number(id));

/** Cancels a load once its first node is stored. */
async function stopHalfWay(input, options) {
  const [proxy, stop] = [await proxyTo(), new AbortController()];
  at(proxy, commits(NODE_WRITE), 2, ({ link }) => {
    stop.abort();
    link.cut();
  });
  const loading = load(input, { ...options, to: proxy.uri, workers: 1, chunkSize: 1, signal: stop.signal });
  expect((await failureOf(loading)).status).toBe("interrupted");
}

test("after a cancelled call, the next call's rows are stored or refused, and never dropped", async () => {
  const { stagingDir } = project();
  await stopHalfWay(MANIFEST, { stagingDir, rows: rowsOf(1, 2, 3) });
  const other = { to, stagingDir, rows: rowsOf(7, 8) };
  expect((await failureOf(load(MANIFEST, other))).message).toContain("has changed since it began");
  await stopHalfWay(MANIFEST, { stagingDir, rows: rowsOf(4, 5, 6), merge: true });
  const { notices } = await load(MANIFEST, { ...other, merge: true });
  expect([await ids(), notices.join()]).toEqual([[1, 4, 7, 8], expect.stringContaining("is given up")]);
});

test("--replace after a stopped merge of the same input empties the database", async () => {
  const { stagingDir } = project();
  await cypher(to, "CREATE (:P {id: 9})");
  await stopHalfWay(MANIFEST, { stagingDir, rows: rowsOf(1, 2, 3), merge: true });
  await load(MANIFEST, { to, stagingDir, rows: rowsOf(1, 2, 3), replace: true });
  expect(await ids()).toEqual([1, 2, 3]);
});

function sourceDatabase() {
  const made = project();
  const path = made.path("shop.sqlite");
  const put = (...rows) => {
    const database = new Database(path);
    database.exec(
      `DROP TABLE IF EXISTS P; CREATE TABLE P (id INTEGER PRIMARY KEY); INSERT INTO P VALUES ${rows.map((id) => `(${id})`)}`,
    );
    database.close();
  };
  return { path, put, stagingDir: made.stagingDir };
}

test.each([{ sync: true, maxDeletes: "unlimited" }, { replace: true }])(
  "after a stopped run with %j, the database is read again",
  async (flags) => {
    const { path, put, stagingDir } = sourceDatabase();
    put(1);
    await load(path, { to, stagingDir });
    put(1, 2, 3, 4);
    await stopHalfWay(path, { stagingDir, ...flags });
    put(1, 5);
    await load(path, { to, stagingDir, ...flags });
    expect(await ids()).toEqual([1, 5]);
  },
);

test("a stopped first load finishes from its copy, but only into the database that has its first rows", async () => {
  const { path, put, stagingDir } = sourceDatabase();
  put(1, 2, 3);
  await stopHalfWay(path, { stagingDir });
  put(4, 5, 6);
  expect((await load(path, { to, stagingDir })).notices.join()).toContain("goes on with what it read");
  expect([await ids(), (await failureOf(verify(path, { to, stagingDir }))).exitCode]).toEqual([[1, 2, 3], 4]);

  await clear({ to });
  await stopHalfWay(path, { stagingDir });
  await clear({ to });
  put(7);
  expect([(await failureOf(load(path, { to, stagingDir }))).message, await ids()]).toEqual([
    expect.stringContaining("--restart"),
    [],
  ]);
});

test.each([
  [[], [1, 2, 3]],
  [["--merge"], [1]],
])("after a killed load with %j, an empty pipe gives %j", async (flags, expected) => {
  const spec = {
    vertices: [P],
    resources: { people: { pipeline: [{ vertex: "P" }], connector: { regex: "", sub_path: "-" } } },
  };
  const [{ manifest, stagingDir }, proxy] = [project({}, spec), await proxyTo()];
  const piping = (text) => {
    const run = start([
      "load",
      manifest,
      "--staging-dir",
      stagingDir,
      "--to",
      proxy.uri,
      "--chunk-size=1",
      "--workers=1",
      ...flags,
    ]);
    run.child.stdin.end(text);
    return run;
  };
  const first = piping("id\n1\n2\n3\n");
  at(proxy, commits(NODE_WRITE), 2, () => void first.child.kill("SIGKILL"));
  await first.done;
  const { code, stderr } = await piping("").done;
  expect([code, await ids()], stderr).toEqual([0, expected]);
});

test.each([async () => `bolt://127.0.0.1:${await freePort()}`, () => "localhost:7687"])(
  "a wrong --to is found before the source is read",
  async (wrong) => {
    let isRead = false;
    function* people() {
      isRead = true;
      yield { id: 1 };
    }
    const options = { to: await wrong(), stagingDir: project().stagingDir, rows: { people: people() }, maxWait: 0 };
    const { message } = await failureOf(load(MANIFEST, options));
    expect([message, isRead]).toEqual([expect.stringMatching(/Cannot reach|without its scheme/), false]);
  },
);

test("no other user can read the staged rows", async () => {
  const { stagingDir } = project();
  const people = [...["key-7731", 1, 2].map((id) => ({ id }))];
  await stopHalfWay(MANIFEST, { stagingDir, rows: { people }, maxRejects: 1 });
  const isOpen = (name) => statSync(join(stagingDir, name)).mode & 0o077;
  expect(readdirSync(stagingDir)).toEqual(expect.arrayContaining(["downloads", "fold", "shards", "rejects.csv"]));
  const records = ["counts.json", "first-load", "graphfold.json", "graphfold.lock", "ledger.jsonl"];
  expect(readdirSync(stagingDir).filter((name) => isOpen(name) && !records.includes(name))).toEqual([]);
});

test("the signal is heard while rows is stalled", async () => {
  const stop = new AbortController();
  async function* people() {
    yield { id: 1 };
    stop.abort();
    await new Promise(() => {});
  }
  const options = { to, stagingDir: project().stagingDir, rows: { people: people() }, signal: stop.signal };
  expect((await failureOf(load(MANIFEST, options))).status).toBe("interrupted");
}, 60_000);

test("under node --input-type=module -e, two calls at once with one manifest both store their rows", async () => {
  const script = `import { load } from ${JSON.stringify(pathToFileURL(join(ROOT, "dist/src/index.js")))};
    const merge = (id) => load(${JSON.stringify(MANIFEST)}, { to: "${to}", merge: true, maxWait: 5, rows: { people: [{ id }] } });
    await Promise.all([merge(1), merge(2)]);`;
  const command = [process.execPath, "--input-type=module"];
  const { code, stderr } = await cli(["-e", script], { command, cwd: project().folder });
  expect([code, await ids()], stderr).toEqual([0, [1, 2]]);
});
