import { expect, test } from "vitest";
import { load, verify } from "../../src/index.js";
import { range } from "../../src/util/lists.js";
import { cypher } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { failureOf, project, start } from "../support/project.js";
import { at, commits } from "../support/proxy.js";

startEachTestEmpty();

/** A ring of nodes that only their relationships tell apart. */
const SIZE = 40;
const FILES = {
  "n.csv": `:ID,odd:boolean\n${range(SIZE)
    .map((id) => `${id},${id % 2 === 1}`)
    .join("\n")}`,
  "e.csv": `:START_ID,:END_ID,n:int\n${range(SIZE)
    .map((id) => `${id},${(id + 1) % SIZE},${id}`)
    .join("\n")}`,
};

test("nodes with no key, and alike, resume after each kill, verify, and are left with nothing added", async () => {
  const { folder: cwd, path, stagingDir } = project(FILES);
  const args = [
    "load",
    "--nodes",
    `N=${path("n.csv")}`,
    "--relationships",
    `NEXT=${path("e.csv")}`,
    "--as-neo4j-admin",
  ];
  let [kills, last] = [0, {}];
  for (; last.code !== 0 && kills < 20; kills++) {
    const proxy = await proxyTo();
    const { child, done } = start([...args, "--to", proxy.uri, "--chunk-size", "7", "--staging-dir", stagingDir], {
      cwd,
    });
    at(proxy, commits(/CREATE/), 3, async ({ pass, link }) => {
      await pass();
      child.kill("SIGKILL");
      link.cut();
    });
    last = await done;
  }
  expect([last.code, kills > 2]).toEqual([0, true]);
  const joints = await cypher(
    to,
    "MATCH ()-[a]->(n)-[b]->() RETURN b.n AS n, (a.n + 1) % 40 AS next, properties(n) AS own ORDER BY n",
  );
  expect(joints).toEqual(range(SIZE).map((id) => ({ n: BigInt(id), next: BigInt(id), own: { odd: id % 2 === 1 } })));
  const input = { nodes: [`N=${path("n.csv")}`], relationships: [`NEXT=${path("e.csv")}`], asNeo4jAdmin: true };
  await verify(input, { to, stagingDir });
  expect((await failureOf(load(input, { to, stagingDir: path("other"), merge: true }))).message).toContain("no key");
  await cypher(to, "MATCH (n)-[{n: 3}]->() SET n.odd = false");
  expect((await failureOf(verify(input, { to, stagingDir }))).exitCode).toBe(4);
});
