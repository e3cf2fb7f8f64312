import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { unpack } from "../../scripts/bolt/packstream.js";
import { launch, prepareNeo4j, stopNeo4j, whileClosed } from "../../scripts/neo4j/server.js";
import { load, verify } from "../../src/index.js";
import { cypher, emptyNeo4j, readGraph } from "../support/graph.js";
import { proxyTo } from "../support/neo4j.js";
import { cli, countsOf, start } from "../support/project.js";
import { runs } from "../support/proxy.js";
import { social } from "../support/social.js";

let own = {};
const inHome = (...names) => join(own.home, ...names);

/** A private authority, and a certificate from it where Neo4j looks for one. */
function makeCertificates() {
  mkdirSync(inHome("certificates/bolt"), { recursive: true });
  const make = (name, key, out, ...more) =>
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", `/CN=${name}`, "-keyout", key, "-out", out, ...more],
      { cwd: inHome("certificates"), stdio: "ignore" },
    );
  make("authority", "ca.key", "ca.crt");
  make(
    "server",
    "bolt/private.key",
    "bolt/public.crt",
    "-CA",
    "ca.crt",
    "-CAkey",
    "ca.key",
    "-addext",
    "subjectAltName=IP:127.0.0.1",
  );
}

beforeAll(async () => {
  own = await prepareNeo4j({
    settings: {
      "server.bolt.tls_level": "OPTIONAL",
      "dbms.ssl.policy.bolt.enabled": "true",
      "dbms.ssl.policy.bolt.client_auth": "NONE",
      "db.transaction.bookmark_ready_timeout": "1s",
    },
  });
  makeCertificates();
  await launch(own);
  return () => stopNeo4j(own);
});
beforeEach(() => emptyNeo4j(own.uri));

const restart = (work = () => {}) => whileClosed(own, work);
const backUp = () => cpSync(inHome("data"), inHome("backup"), { recursive: true });
const restore = () => {
  rmSync(inHome("data"), { recursive: true });
  cpSync(inHome("backup"), inHome("data"), { recursive: true });
  rmSync(inHome("backup"), { recursive: true });
};

/** A load of 30 node chunks and at least 60 edge chunks, straight to the server, that can be paused by signal. */
function pausableLoad(...flags) {
  const input = social(300, 600);
  const { child, done } = start(input.args(own.uri, "--chunk-size", "10", "--max-wait", "600", ...flags));
  onTestFinished(() => child.kill("SIGKILL"));
  const ledger = join(input.stagingDir, "ledger.jsonl");
  const committed = () => (existsSync(ledger) ? readFileSync(ledger, "utf8").split('"commit"').length - 1 : 0);
  const pauseAfter = async (chunks, work) => {
    while (committed() < chunks && child.exitCode === null) await sleep(1);
    expect(child.kill("SIGSTOP")).toBe(true);
    await work();
    child.kill("SIGCONT");
  };
  return { ...input, done, pauseAfter };
}

test("nodes that get the ids of deleted ones across restarts get none of their edges", async () => {
  const { done, pauseAfter, graph } = pausableLoad();
  await pauseAfter(33, async () => {
    await restart();
    const deleted = await cypher(
      own.uri,
      "MATCH (n:person) WHERE n.id >= 200 WITH n, id(n) AS id DETACH DELETE n RETURN id",
    );
    await restart();
    const created = await cypher(own.uri, "UNWIND range(1, 100) AS i CREATE (n:other) RETURN id(n) AS id");
    expect(created.some(({ id }) => deleted.some((node) => node.id === id))).toBe(true);
  });
  expect(await done).toMatchObject({ code: 4, stderr: expect.stringContaining("all nodes: 400 stored, 300 expected") });
  expect(await readGraph(own.uri)).toEqual({ ...graph, nodes: [...Array(100).fill("other{}"), ...graph.nodes] });
});

test("a clean restart among the nodes, and a return to that copy among the edges, end exact", async () => {
  const { done, pauseAfter, graph } = pausableLoad();
  await pauseAfter(3, () => restart(backUp));
  await pauseAfter(50, () => restart(restore));
  expect([await done, await readGraph(own.uri)]).toMatchObject([{ code: 0 }, graph]);
});

test("a --replace wipes again when the old graph, with the same counts, is restored beneath it", async () => {
  const old = social(300, 600);
  await load(old.manifest, old.options(own.uri, { chunkSize: 1000 }));
  await cypher(own.uri, "MATCH (n) SET n.name = 'old'");
  await restart(backUp);
  const { done, pauseAfter, graph } = pausableLoad("--replace");
  await pauseAfter(33, () => restart(restore));
  expect([await done, await readGraph(own.uri)]).toMatchObject([{ code: 0 }, graph]);
});

test("over TLS, bolt+s needs the authority and bolt+ssc does not", async () => {
  const { args, graph } = social();
  const [checked, unchecked] = ["bolt+s", "bolt+ssc"].map((scheme) => own.uri.replace("bolt", scheme));
  expect(await cli(args(checked))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^graphfold: .*NODE_EXTRA_CA_CERTS.*\n$/),
  });
  const env = { NODE_EXTRA_CA_CERTS: inHome("certificates/ca.crt") };
  for (const run of [() => cli(args(checked), { env }), () => cli(args(unchecked, "--replace"))]) {
    expect([await run(), await readGraph(own.uri)]).toMatchObject([
      { code: 0, stderr: expect.not.stringContaining("Warning") },
      graph,
    ]);
  }
});

test("under a transaction timeout, verify reads less at a time", async () => {
  const { manifest, options } = social();
  await load(manifest, options(own.uri, { verify: "values" }));
  const settings = "db.transaction.timeout=2s\ndb.transaction.monitor.check.interval=100ms\n";
  await restart(() => appendFileSync(inHome("conf/neo4j.conf"), settings));
  const proxy = await proxyTo(own.uri);
  // A large read is held up until the server has given up on it.
  proxy.handler = async (message, link) => {
    if (runs(/labels\(x\)/)(message, link) && unpack(message).fields[1].n > 6) await sleep(2500);
    return link.forward(message);
  };
  const summary = await verify(manifest, options(proxy.uri, { chunkSize: 100 }));
  expect([summary.retries > 0, countsOf(summary, "verified")]).toEqual([true, { person: 12, paid: 30 }]);
});
