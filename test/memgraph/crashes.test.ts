import { describe, expect, test } from "vitest";
import { TAGS } from "../../scripts/bolt/packstream.js";
import { tagOf } from "../../scripts/bolt/proxy.js";
import { clear, load, query } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { ANALYTICAL, LOADED, runAll, startMemgraph, stateOf, TRANSACTIONAL } from "../support/memgraph.js";
import { failureOf, start } from "../support/project.js";
import { at, commits, EDGE_WRITE, NODE_WRITE, startProxy } from "../support/proxy.js";
import { social } from "../support/social.js";

/** Memgraph runs a statement when its rows are asked for. */
const pulls = (pattern) => (message, link) => tagOf(message) === TAGS.PULL && pattern.test(link.statement);
const STEP = pulls(/^(CREATE|DROP|STORAGE|RECOVER|FREE)|CREATE \(|DELETE| SET |count\(r\)/);
const OTHER = "CREATE CONSTRAINT ON (n:other) ASSERT EXISTS (n.x)";
const WITH_OTHER = { ...LOADED, constraints: ["other(x) exists", ...LOADED.constraints] };

const STARTS = {
  "an empty database": async () => ({}),
  "the same keys with old values": async (to) => {
    const old = social();
    await load(old.manifest, old.options(to, { chunkSize: 50 }));
    await cypher(to, "MATCH (n) SET n.name = 'old'");
    return { replace: true };
  },
  "other keys": async (to) => {
    await runAll(
      to,
      "UNWIND range(100, 120) AS id CREATE (:person {id: id})-[:paid]->(:person {id: -id})",
      "CREATE SNAPSHOT",
    );
    return { replace: true };
  },
  "a graph to merge into": async (to) => {
    await runAll(to, "UNWIND range(0, 5) AS id CREATE (:person {id: id, name: 'old'})", "CREATE SNAPSHOT");
    return { merge: true };
  },
};

describe.each([
  ["bolt", "an empty database", true],
  ["bolt", "the same keys with old values", true],
  ["bolt", "other keys", false],
  ["bolt", "a graph to merge into", false],
  ["snapshot", "an empty database", false],
  ["snapshot", "the same keys with old values", true],
])("via %s, over %s, with the log %s", (via, name, hasLog) => {
  test("a crash of the server after each step in turn is ridden out, and so is one after the end", async () => {
    const input = social();
    let step = 0;
    for (let hasStruck = true; hasStruck; ) {
      const server = await startMemgraph({ "storage-wal-enabled": hasLog });
      await runAll(server.uri, OTHER, "CREATE SNAPSHOT");
      const [options, proxy] = [await STARTS[name](server.uri), await startProxy(server.uri)];
      const fault = at(proxy, STEP, ++step, async ({ pass, link }) => {
        await pass();
        await server.crash();
        link.cut();
      });
      await load(input.manifest, input.options(proxy.uri, { ...options, via, chunkSize: 10 }));
      await server.crash();
      expect([await readGraph(server.uri), await stateOf(server.uri)], `step ${step}`).toEqual([
        input.graph,
        WITH_OTHER,
      ]);
      hasStruck = fault.struck;
      await server.stop();
    }
    expect(step).toBeGreaterThan(via === "bolt" ? 6 : 2);
  });
});

async function killedAt(server, input, matches, nth, flags = [], signal = "SIGKILL") {
  const proxy = await startProxy(server.uri);
  const { child, done } = start(input.args(proxy.uri, ...flags));
  at(proxy, matches, nth, ({ pass }) => pass().finally(() => child.kill(signal)));
  return { ...(await done), to: proxy.uri };
}

test.each(["bolt", "snapshot"])("a loader that is killed after each step in turn resumes via %s", async (via) => {
  for (let step = 1; ; step++) {
    const [server, input] = [await startMemgraph(), social()];
    await runAll(server.uri, OTHER, ...(via === "bolt" ? ["CREATE (:old)"] : []));
    const replace = via === "bolt";
    const flags = ["--via", via, "--chunk-size", "15", ...(replace ? ["--replace"] : [])];
    const { signal, code, to } = await killedAt(server, input, STEP, step, flags);
    if (signal) await load(input.manifest, input.options(to, { via, replace }));
    expect([await readGraph(to), await stateOf(to)], `step ${step}`).toEqual([input.graph, WITH_OTHER]);
    await server.stop();
    if (!signal) return expect([code, step > 2]).toEqual([0, true]);
  }
});

test.each([
  ["Ctrl-C", "SIGINT", async () => {}],
  ["kill -9 and a query", "SIGKILL", (to) => query("RETURN 1", { to })],
  ["kill -9 and clear", "SIGKILL", (to) => clear({ to })],
  ["kill -9 and a load that is refused", "SIGKILL", (to, other) => failureOf(load(other.manifest, other.options(to)))],
  ["kill -9, a crash and a query", "SIGKILL", (to, _, server) => server.crash().then(() => query("RETURN 1", { to }))],
])("after %s the mode and the constraints are back", async (_, signal, next) => {
  const server = await startMemgraph();
  await runAll(server.uri, OTHER);
  await killedAt(server, social(), commits(EDGE_WRITE), 1, [], signal);
  expect((await stateOf(server.uri)).mode).toBe(signal === "SIGINT" ? TRANSACTIONAL : ANALYTICAL);
  await next(server.uri, social(5, 5), server);
  const { mode, constraints, indexes } = await stateOf(server.uri);
  expect([mode, constraints, indexes.join()]).toEqual([
    TRANSACTIONAL,
    ["other(x) exists"],
    expect.not.stringContaining("graphfold"),
  ]);
});

test("a command beside a load that is at work leaves its mode alone", async () => {
  const [server, input] = [await startMemgraph(), social()];
  const [proxy, modes] = [await startProxy(server.uri), []];
  for (const pattern of [NODE_WRITE, /^CREATE INDEX ON :`person`/]) {
    at(proxy, pulls(pattern), 1, async ({ pass }) => {
      const replies = await pass();
      await query("RETURN 1", { to: server.uri });
      modes.push((await stateOf(server.uri)).mode);
      return replies;
    });
  }
  const { retries } = await load(input.manifest, input.options(proxy.uri));
  expect([modes, retries, await readGraph(server.uri)]).toEqual([[ANALYTICAL, ANALYTICAL], 0, input.graph]);
});

test("nodes that are stored twice stop a resume, and not the server", async () => {
  const [server, input] = [await startMemgraph(), social()];
  const { to } = await killedAt(server, input, commits(EDGE_WRITE), 2);
  await cypher(
    to,
    "MATCH (n:person) WITH collect(properties(n)) AS all UNWIND all AS each CREATE (m:person) SET m = each",
  );
  expect((await failureOf(load(input.manifest, input.options(to)))).message).toContain("did not write");
  await load(input.manifest, input.options(to, { restart: true, replace: true }));
  expect([await readGraph(to), await stateOf(to)]).toEqual([input.graph, LOADED]);
});

test("a server that runs out of memory stops the load with the remedy, and is transactional again", async () => {
  const [server, input] = [await startMemgraph({ "memory-limit": 60 }), social(1000, 300_000)];
  const failure = await failureOf(load(input.manifest, input.options(server.uri, { chunkSize: 5000 })));
  expect([failure.exitCode, failure.message]).toEqual([1, expect.stringContaining("--memory-limit")]);
  await query("RETURN 1", { to: server.uri }).catch(() => {});
  expect((await stateOf(server.uri)).mode).toBe(TRANSACTIONAL);
});
