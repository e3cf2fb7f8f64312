import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { isRunning, launch, shutDown, startNeo4j, stopNeo4j } from "../../scripts/neo4j/server.js";
import { clear, load } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, countsOf, EXECUTABLE, start } from "../support/project.js";
import { at, CONSTRAINT, commits, EDGE_WRITE, NODE_WRITE, runs } from "../support/proxy.js";
import { social } from "../support/social.js";

startEachTestEmpty();

test.each([
  ["nodes", NODE_WRITE],
  ["the constraint", CONSTRAINT],
  ["edges", EDGE_WRITE],
  ["the counts", /count\(r\)/],
])("every connection dropped at %s is ridden out", async (_, pattern) => {
  const { manifest, options, graph } = social();
  const proxy = await proxyTo();
  const fault = at(proxy, runs(pattern), 1, () => proxy.cutAll());
  await load(manifest, options(proxy.uri));
  expect([fault.struck, await readGraph(to)]).toEqual([true, graph]);
});

test("a reply that never comes is treated as lost", async () => {
  const { manifest, options, graph } = social();
  const proxy = await proxyTo();
  at(proxy, commits(EDGE_WRITE), 2, async ({ pass }) => void (await pass()));
  expect((await load(manifest, options(proxy.uri, { maxWait: 15 }))).retries).toBeGreaterThan(0);
  expect(await readGraph(to)).toEqual(graph);
});

test("the wait for a server that stays away is visible and bounded, and the load resumes", async () => {
  const { args, graph } = social();
  const proxy = await proxyTo();
  at(proxy, commits(EDGE_WRITE), 2, () => {
    proxy.handler = (_, link) => link.cut();
    proxy.cutAll();
  });
  expect(await cli(args(proxy.uri, "--max-wait", "1"))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/waiting up to 1 s.*Gave up after 1 s.*same command/s),
  });
  expect([(await cli(args(to))).code, await readGraph(to)]).toEqual([0, graph]);
});

test("a worker thread that dies is replaced", async () => {
  const input = social();
  const [trigger, preload] = [input.path("trigger"), input.path("crash.cjs")];
  input.write(
    "crash.cjs",
    `if (!require("node:worker_threads").isMainThread) setInterval(() => {
       try { require("node:fs").unlinkSync(${JSON.stringify(trigger)}); process.exit(9); } catch {}
     }, 5).unref();`,
  );
  const proxy = await proxyTo();
  at(proxy, commits(EDGE_WRITE), 2, async ({ pass }) => {
    const replies = await pass();
    input.write("trigger", "");
    while (existsSync(trigger)) await sleep(5);
    await sleep(200);
    return replies;
  });
  const result = await cli(input.args(proxy.uri, "--workers", "1"), { env: { NODE_OPTIONS: `--require ${preload}` } });
  expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining("worker thread crashed") });
  expect(await readGraph(to)).toEqual(input.graph);
});

test("an endpoint that is deleted during the load is written again, with its edges", async () => {
  const { manifest, options, graph } = social();
  const proxy = await proxyTo();
  at(proxy, runs(EDGE_WRITE), 3, ({ pass }) => cypher(to, "MATCH (n {id: 0}) DETACH DELETE n").then(pass));
  expect((await load(manifest, options(proxy.uri, { workers: 1 }))).retries).toBeGreaterThan(0);
  expect(await readGraph(to)).toEqual(graph);
});

test("a staging directory that cannot grow stops the load, which resumes once it can", async () => {
  const { args, graph } = social(3000, 60_000);
  const limited = { command: ["bash", "-c", 'ulimit -f 600; exec "$@"', "-", process.execPath, EXECUTABLE] };
  expect(await cli(args(to, "--chunk-size", "5000"), limited)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^graphfold: .*disk is full.*same command.*\n$/),
  });
  expect([(await cli(args(to, "--chunk-size", "5000"))).code, await readGraph(to)]).toEqual([0, graph]);
});

test("a staging directory in use is refused", async () => {
  const { args } = social();
  const proxy = await proxyTo();
  let second = {};
  at(proxy, commits(NODE_WRITE), 1, async ({ pass }) => {
    second = await cli(args(to));
    return pass();
  });
  const first = start(args(proxy.uri));
  expect((await first.done).code).toBe(0);
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining(`process ${first.child.pid}`) });
});

describe("a server with a password and little memory", () => {
  const password = "correct horse";
  let own = {};
  beforeAll(async () => {
    own = await startNeo4j({ password, settings: { "db.memory.transaction.max": "4m" } });
    return () => stopNeo4j(own);
  });
  beforeEach(() => clear({ to: own.uri, password }));

  test("a wrong password is refused, and no password is shown or stored", async () => {
    const { args, stagingDir } = social();
    const wrong = await cli(args(own.uri), { env: { NEO4J_PASSWORD: "wrong horse" } });
    const inUri = await cli(args(own.uri.replace("//", "//neo4j:horse@")));
    const right = await cli(args(own.uri, "--json"), { env: { NEO4J_PASSWORD: password } });
    expect([wrong.code, inUri.code, right.code, wrong.stderr]).toEqual([
      2,
      2,
      0,
      expect.stringContaining("NEO4J_PASSWORD"),
    ]);
    expect(JSON.stringify([wrong, inUri, right])).not.toContain("horse");
    expect((await cli(["-r", "horse", stagingDir], { command: ["grep"] })).code).toBe(1);
  });

  test("chunks that are too large are split, for writing and for deleting", async () => {
    const { manifest, options } = social(20_000, 20_000);
    for (const replace of [false, true]) {
      const summary = await load(manifest, options(own.uri, { password, chunkSize: 20_000, replace }));
      expect([countsOf(summary, "verified"), summary.retries > 0]).toEqual([{ person: 20_000, paid: 20_000 }, true]);
    }
  });

  test("a server that is shut down among the nodes and killed among the edges is ridden out", async () => {
    const { manifest, options } = social(600, 900);
    const stops = { nodes: () => shutDown(own), relationships: () => process.kill(own.pid, "SIGKILL") };
    const restart = async (stop) => {
      await stop();
      while (await isRunning(own)) await sleep(50);
      await sleep(1000);
      await launch(own, { password });
    };
    const restarts = {};
    const onProgress = ({ phase, done }) => {
      if (phase in stops && done > 0) restarts[phase] ??= restart(stops[phase]);
    };
    const summary = await load(
      manifest,
      options(own.uri, { password, onProgress, chunkSize: 20, maxWait: 120, verify: "values" }),
    );
    expect(await Promise.all(Object.values(restarts))).toHaveLength(2);
    expect([summary.retries > 1, countsOf(summary, "verified")]).toEqual([true, { person: 600, paid: 900 }]);
  });
});
