import { expect, test } from "vitest";
import { load, verify } from "../../src/index.js";
import { DIFFERENCES_SHOWN } from "../../src/targets/counts.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { countsOf, failureOf, start } from "../support/project.js";
import { at, commits, EDGE_WRITE, NODE_WRITE } from "../support/proxy.js";
import { social } from "../support/social.js";

startEachTestEmpty();

/** Kills a load just after the server has committed a chunk, which is then in doubt. */
async function killedAfter(pattern, nth, ...flags) {
  const [input, proxy] = [social(), await proxyTo()];
  const { child, done } = start(input.args(proxy.uri, "--workers", "1", ...flags));
  at(proxy, commits(pattern), nth, ({ pass }) => pass().then(() => void child.kill("SIGKILL")));
  expect((await done).signal).toBe("SIGKILL");
  return input;
}

const countOf = async (pattern) => Number((await cypher(to, `MATCH ${pattern} RETURN count(*) AS count`))[0].count);

test.each([
  ["nodes", NODE_WRITE],
  ["edges", EDGE_WRITE],
])("a repair among the %s leaves and reports the properties that another client added", async (_, pattern) => {
  const { manifest, options, graph } = await killedAfter(pattern, 2);
  await cypher(to, "MATCH (n) OPTIONAL MATCH (n)-[r]->() SET n.seen = true, r.seen = true");
  const seen = async () => [await countOf("({seen: true})"), await countOf("()-[{seen: true}]->()")];
  const before = await seen();
  const { notices } = await load(manifest, options(to));
  expect([await seen(), notices.join()]).toEqual([before, expect.stringMatching(/added properties.*seen: true/)]);
  await cypher(to, "MATCH (n) OPTIONAL MATCH (n)-[r]->() REMOVE n.seen, r.seen");
  expect(await readGraph(to)).toEqual(graph);
});

test("a repair counts all the rows that another client has added to, not only those that it could name", async () => {
  const { manifest, options } = await killedAfter(NODE_WRITE, 1, "--chunk-size", "25");
  await cypher(to, "MATCH (n) SET n.seen = true");
  const seen = await countOf("({seen: true})");
  expect(seen).toBeGreaterThan(DIFFERENCES_SHOWN);
  expect((await load(manifest, options(to))).notices.join()).toContain(`added properties to ${seen} rows`);
});

test("a repair leaves another client's edges of the same type, writes each of its own once, and exits 4", async () => {
  const { manifest, options, graph } = await killedAfter(EDGE_WRITE, 2);
  await cypher(to, "MATCH (a), (b) CREATE (a)-[:paid {tx: -1}]->(b)");
  expect(await failureOf(load(manifest, options(to)))).toMatchObject({
    exitCode: 4,
    message: expect.stringContaining("174 stored, 30 expected"),
  });
  expect(await countOf("()-[{tx: -1}]->()")).toBe(144);
  await cypher(to, "MATCH ()-[r {tx: -1}]->() DELETE r");
  expect([(await load(manifest, options(to))).status, await readGraph(to)]).toEqual(["finished", graph]);
});

test("a value that another client changed in a chunk in doubt stays, and every later run names it", async () => {
  const { manifest, options } = await killedAfter(NODE_WRITE, 1);
  await cypher(to, "MATCH (n) SET n.name = 'theirs'");
  for (const _ of [1, 2])
    expect(await failureOf(load(manifest, options(to)))).toMatchObject({
      exitCode: 4,
      message: expect.stringContaining('has {name: "theirs"} where the input has {name: "p'),
    });
  expect(await countOf("({name: 'theirs'})")).toBe(5);
});

test.each([
  ["an empty database", "RETURN 1"],
  ["one that holds data", "CREATE (:person {id: 0, name: 'p0'})"],
])("two merges of one input into %s take turns", async (_, setUp) => {
  await cypher(to, setUp);
  const [first, second, proxy] = [social(), social(), await proxyTo()];
  let other = Promise.resolve();
  // The first is held among its edges until the second has either had to wait or ended.
  at(proxy, commits(EDGE_WRITE), 1, async ({ pass }) => {
    await new Promise((go) => {
      const onProgress = ({ type }) => type === "waiting" && go();
      other = load(second.manifest, second.options(to, { merge: true, onProgress })).finally(go);
    });
    return pass();
  });
  await load(first.manifest, first.options(proxy.uri, { merge: true, workers: 1 }));
  expect([countsOf(await other, "written"), await readGraph(to)]).toEqual([{ person: 0, paid: 0 }, first.graph]);
});

test("a load that was killed does not double what another wrote meanwhile", async () => {
  const [{ manifest, options, graph }, other] = [await killedAfter(EDGE_WRITE, 1), social()];
  await load(other.manifest, other.options(to, { merge: true }));
  await load(manifest, options(to));
  expect(await readGraph(to)).toEqual(graph);
});

test("after a merge, a plain verify is strict and one with --merge is not", async () => {
  await cypher(to, "CREATE (:person {id: 500, name: 'stale'})");
  const { manifest, options } = social();
  await load(manifest, options(to, { merge: true }));
  expect(await failureOf(verify(manifest, options(to)))).toMatchObject({
    exitCode: 4,
    message: expect.stringContaining("(:person {id: 500}) is stored"),
  });
  expect(countsOf(await verify(manifest, options(to, { merge: true })), "verified")).toEqual({ person: 12, paid: 30 });
});
