import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { launch, prepareNeo4j, resetNeo4j, stopNeo4j, whileClosed } from "../../scripts/neo4j/server.js";
import { generate, load, verify } from "../../src/index.js";
import { isKnownEmpty, storeCounter } from "../../src/targets/neo4j/store/countstore.js";
import { range } from "../../src/util/lists.js";
import { cypher, runFile } from "../support/graph.js";
import { server, startEachTestEmpty, to } from "../support/neo4j.js";
import { countsOf, failureOf, project, start } from "../support/project.js";
import { social } from "../support/social.js";

startEachTestEmpty();

async function stoppedServer() {
  const own = await prepareNeo4j();
  onTestFinished(() => stopNeo4j(own));
  return own;
}

test("--offline fills only a database that is stopped and empty, from RDF too", async () => {
  const { path, stagingDir } = project({
    "a.ttl": '<urn:a> a <urn:C>, <urn:D;E> ; <urn:p> 1, 2 ; <urn:q> <urn:b> .\n<urn:b> <urn:p> "x" .',
  });
  const { manifest } = await generate({ out: path("people"), people: 300 });
  const options = { offline: server.home, stagingDir };
  expect((await failureOf(load(manifest, options))).message).toContain("in use");
  expect((await whileClosed(server, () => load(path("a.ttl"), options))).status).toBe("finished");
  await verify(path("a.ttl"), { to, stagingDir });
  await whileClosed(server, async () => {
    expect(await failureOf(load(manifest, options))).toMatchObject({
      exitCode: 2,
      message: expect.stringContaining("not empty"),
    });
    const summary = await load(manifest, { ...options, replace: true });
    expect(countsOf(summary, "verified")).toEqual({ Person: 300, KNOWS: 1500 });
  });
  expect(await cypher(to, "SHOW CONSTRAINTS")).toHaveLength(1);
  await runFile(to, join(stagingDir, "offline/after-import.cypher"));
  expect((await verify(manifest, { to, stagingDir })).runs.map(({ verified }) => verified)).toEqual([300, 1500]);
});

/** Puts a shell script in neo4j-admin's place. It finds the real one in `$real`. */
function wrapAdmin({ home }, script) {
  const tool = join(home, "bin/neo4j-admin");
  renameSync(tool, `${tool}.real`);
  writeFileSync(tool, `#!/bin/sh\nreal='${tool}.real'\n${script}\n`, { mode: 0o755 });
}

test("the count store's files give what the server counts, before and after deletes", async () => {
  // Its 300 labels would slow the planning of later tests' statements.
  onTestFinished(() => resetNeo4j(server));
  const store = join(server.home, "data/databases/neo4j");
  const [label, type] = [(index) => `é${"l".repeat(index % 70)}${index}`, (index) => `T${index % 7}`];
  const indexes = range(300);
  const create = (index) => `(:\`${label(index)}\`)-[:${type(index)}]->(:\`${label((index * index) % 300)}\`)`;
  const change = async (...statements) => {
    for (const statement of statements) await cypher(to, statement);
    const edges = await cypher(to, "MATCH (a)-[r]->(b) RETURN labels(a)[0] AS a, type(r) AS r, labels(b)[0] AS b");
    const [count, isEmpty] = await whileClosed(server, () => [storeCounter(store), isKnownEmpty(store)]);
    const counted = (index) => [
      count({ of: "nodes", label: label(index) }),
      count({ of: "relationships", type: type(index), source: label(index) }),
      count({ of: "relationships", target: label(index) }),
    ];
    const expected = (index) => [
      edges.flatMap(({ a, b }) => [a, b]).filter((end) => end === label(index)).length,
      edges.filter(({ a, r }) => a === label(index) && r === type(index)).length,
      edges.filter(({ b }) => b === label(index)).length,
    ];
    expect(indexes.map(counted)).toEqual(indexes.map(expected));
    return [count({ of: "relationships" }), isEmpty];
  };
  const creates = range(15).map((batch) => `CREATE ${indexes.slice(20 * batch, 20 * batch + 20).map(create)}`);
  expect(await change(...creates)).toEqual([300, false]);
  expect(await change("MATCH (a)-[:T0]->(b) DETACH DELETE a, b")).toEqual([257, false]);
  expect(await change("MATCH (n) DETACH DELETE n")).toEqual([0, true]);
});

test("--offline notices rows that are stored under the wrong label, although the totals are right", async () => {
  const [own, { manifest, stagingDir }] = [await stoppedServer(), social()];
  const args = join(stagingDir, "offline/import.args");
  wrapAdmin(own, `sed s/nodes=person/nodes=other/ '${args}' > '${args}2'; mv '${args}2' '${args}'; exec "$real" "$@"`);
  expect(await failureOf(load(manifest, { offline: own.home, importer: "neo4j-admin", stagingDir }))).toMatchObject({
    exitCode: 4,
    message: expect.stringContaining("(:person): 0 stored, 12 expected"),
  });
  expect(readdirSync(join(own.home, "data/databases"))).toEqual([]);
});

test("a store whose names cannot be read, as in the block format, is not called verified", async () => {
  const [own, { manifest, stagingDir }] = [await stoppedServer(), social()];
  wrapAdmin(
    own,
    `"$real" "$@" && rm '${own.home}/data/databases/.neo4j.partial/databases/neo4j/neostore.labeltokenstore.db'`,
  );
  const summary = await load(manifest, { offline: own.home, importer: "neo4j-admin", stagingDir, noSchema: true });
  expect([countsOf(summary, "verified"), summary.notices]).toEqual([
    { person: 0, paid: 0 },
    ["neo4j-admin writes the store.", expect.stringContaining("Only neo4j-admin's totals")],
  ]);
  expect(readFileSync(join(stagingDir, "offline/after-import.cypher"), "utf8")).toBe("");
});

test("--offline finds the programs, settings and data of a Debian or RPM package", async () => {
  const [own, { manifest, stagingDir, path, write }] = [await stoppedServer(), social()];
  const script = readFileSync(join(own.home, "bin/neo4j-admin"), "utf8").replace(/NEO4J_HOME=\S+ NEO4J_CONF=\S+/, "");
  write("etc/neo4j/neo4j.conf", `server.directories.data=${path("volume")}\n`);
  for (const folder of ["usr/share/neo4j/bin", "var/lib/neo4j"]) mkdirSync(path(folder), { recursive: true });
  writeFileSync(path("usr/share/neo4j/bin/neo4j-admin"), script, { mode: 0o755 });
  const summary = await load(manifest, { offline: path("var/lib/neo4j"), stagingDir });
  expect(countsOf(summary, "verified")).toEqual({ person: 12, paid: 30 });
  expect((await failureOf(load(manifest, { offline: path("usr/share/neo4j"), stagingDir }))).message).toContain(
    `${path("volume/databases/neo4j")} is not empty`,
  );
});

test.each(["SIGKILL", "SIGINT"])("%s of --offline ends neo4j-admin and the process that it started", async (signal) => {
  const [own, { manifest, stagingDir, path }] = [await stoppedServer(), social()];
  // A pipe that nobody writes to holds the importer, which runs as a child of the script.
  wrapAdmin(own, `mkfifo '${path("pipe")}'; "$real" "$@" '@${path("pipe")}' & echo $! > '${path("pid")}'; wait`);
  const { child, done } = start([
    "load",
    manifest,
    "--offline",
    own.home,
    "--importer",
    "neo4j-admin",
    "--staging-dir",
    stagingDir,
  ]);
  const pid = () => (existsSync(path("pid")) ? readFileSync(path("pid"), "utf8").trim() : "");
  const state = () =>
    promisify(execFile)("ps", ["-o", "stat=", "-p", pid()]).then(
      ({ stdout }) => stdout,
      () => "gone",
    );
  await expect.poll(pid, { timeout: 60_000 }).not.toBe("");
  expect(await state()).toMatch(/^[RSD]/);
  child.kill(signal);
  await done;
  await expect.poll(state, { timeout: 30_000 }).toMatch(/^(gone|Z)/);
});

test("with --to, the command waits for the server, and makes the constraints that neo4j-admin cannot", async () => {
  const { manifest, stagingDir } = social();
  const options = { offline: server.home, importer: "neo4j-admin", replace: true, to, stagingDir, verify: "values" };
  expect(await whileClosed(server, () => failureOf(load(manifest, { ...options, maxWait: 0 })))).toMatchObject({
    exitCode: 1,
    message: expect.stringContaining("The store is in place"),
  });
  expect(await cypher(to, "SHOW CONSTRAINTS")).toEqual([]);
  const again = await load(manifest, options);
  expect([again.resumed, again.server.importer, countsOf(again, "verified")]).toEqual([
    true,
    "neo4j-admin",
    { person: 12, paid: 30 },
  ]);
  expect(await cypher(to, "SHOW CONSTRAINTS")).toHaveLength(1);

  let loading = Promise.resolve();
  await whileClosed(
    server,
    () =>
      new Promise((resolve, reject) => {
        const onProgress = ({ type }) => type === "waiting" && resolve();
        loading = load(manifest, { ...options, importer: "auto", onProgress });
        loading.catch(reject);
      }),
  );
  expect(await loading).toMatchObject({ resumed: false, server: { importer: "graphfold" } });
});

test("a server that starts during the load keeps its database", async () => {
  const { manifest, stagingDir } = social();
  const [own, started] = [await stoppedServer(), project().path("started")];
  wrapAdmin(own, `"$real" "$@" && touch '${started}.1' && while [ ! -e '${started}' ]; do sleep 0.1; done`);
  const loading = failureOf(load(manifest, { offline: own.home, importer: "neo4j-admin", replace: true, stagingDir }));
  await expect.poll(() => existsSync(`${started}.1`), { timeout: 120_000 }).toBe(true);
  await launch(own);
  writeFileSync(started, "");
  expect((await loading).message).toContain("in use");
  expect(await cypher(own.uri, "MATCH (n) RETURN n")).toEqual([]);
});
