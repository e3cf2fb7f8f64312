import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { resetNeo4j } from "../../scripts/neo4j/server.js";
import { load } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, server, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, countsOf, failureOf, start } from "../support/project.js";
import { at, CONSTRAINT, commits, EDGE_WRITE, NODE_WRITE, runs } from "../support/proxy.js";
import { social } from "../support/social.js";

startEachTestEmpty();

/** Runs the command and kills it at the nth matching message, before or after the server gets it. */
async function killAt(input, matches, nth, { when = "after", flags = [], signal = "SIGKILL" } = {}) {
  const proxy = await proxyTo();
  const { child, done } = start(input.args(proxy.uri, ...flags));
  at(proxy, matches, nth, async ({ pass, link }) => {
    const replies = when === "after" ? await pass() : [];
    child.kill(signal);
    if (signal !== "SIGKILL") return replies;
    link.cut();
  });
  return done;
}

async function expectResumes(input, more) {
  const summary = await load(input.manifest, input.options(to, more));
  expect(await readGraph(to)).toEqual(input.graph);
  expect(readdirSync(input.stagingDir)).not.toContain("shards");
  return summary;
}

test.each(["before", "after"])("a kill %s each chunk's commit in turn loses and doubles nothing", async (when) => {
  const [input, flags] = [social(), ["--workers", "1"]];
  // Each run gets one commit further than the last.
  const nth = (run) => (when === "before" && run > 0 ? 2 : 1);
  let [kills, last] = [0, {}];
  for (; kills < 30; kills++) {
    last = await killAt(input, commits(/CREATE/), nth(kills), { when, flags: [...flags, "--json"] });
    if (last.signal !== "SIGKILL") break;
  }
  expect([kills > 7, last.code, JSON.parse(last.stdout).resumed]).toEqual([true, 0, true]);
  expect(await readGraph(to)).toEqual(input.graph);
  expect(readdirSync(input.stagingDir)).not.toContain("shards");
});

test.each(["fold", "shards"])("a kill as the %s folder appears", async (entry) => {
  const input = social(3000, 9000);
  const { child, done } = start(input.args(to, "--chunk-size", "1000"));
  while (!existsSync(join(input.stagingDir, entry))) await tick();
  child.kill("SIGKILL");
  expect((await done).signal).toBe("SIGKILL");
  await expectResumes(input, { chunkSize: 1000 });
});

test.each([
  ["the indexes", runs(CONSTRAINT)],
  ["the counts", runs(/RETURN count\(r\)/)],
  ["the read-back", runs(/type\(x\)/)],
])("a kill during %s", async (_, matches) => {
  const input = social();
  expect((await killAt(input, matches, 1, { flags: ["--verify", "values"] })).signal).toBe("SIGKILL");
  await expectResumes(input, { verify: "values" });
});

test("a kill while --replace deletes, and another while it writes", async () => {
  await cypher(to, "UNWIND range(1, 9) AS id CREATE (:old {id: id})-[:r]->(:old)");
  const input = social();
  expect((await killAt(input, commits(/DELETE r/), 1, { flags: ["--replace"] })).signal).toBe("SIGKILL");
  expect((await killAt(input, commits(EDGE_WRITE), 4, { flags: ["--replace"] })).signal).toBe("SIGKILL");
  expect(countsOf(await expectResumes(input, { replace: true }), "written").person).toBe(0);
});

test.each([1, 3, 5])("a merge killed at commit %i resumes", async (nth) => {
  const [first, input] = [social(12, 8), social()];
  await load(first.manifest, first.options(to));
  await cypher(to, "MATCH (n) WHERE n.id % 2 = 0 SET n.name = 'stale'");
  expect((await killAt(input, commits(/CREATE|SET/), nth, { flags: ["--merge"] })).signal).toBe("SIGKILL");
  await expectResumes(input, { merge: true });
});

test("a commit still on its way when the next run starts cannot land", async () => {
  const input = social();
  const proxy = await proxyTo();
  const { child, done } = start(input.args(proxy.uri));
  const late = new Promise((resolve) => {
    at(proxy, commits(EDGE_WRITE), 2, async ({ pass }) => {
      child.kill("SIGKILL");
      await done;
      resolve(load(input.manifest, input.options(to)).then(pass));
      await late;
    });
  });
  await late;
  expect(await readGraph(to)).toEqual(input.graph);
});

test("Ctrl-C exits with 130 and says how to go on, with any chunk size or workers", async () => {
  const input = social(50, 400);
  const stopped = await killAt(input, commits(EDGE_WRITE), 2, { signal: "SIGINT", flags: ["--json"] });
  expect([stopped.code, JSON.parse(stopped.stdout).status, stopped.stderr]).toEqual([
    130,
    "interrupted",
    expect.stringContaining("same command again"),
  ]);
  expect(countsOf(await expectResumes(input, { chunkSize: 7, workers: 3 }), "written").paid).toBeLessThan(400);
});

test("an AbortSignal stops the library's load", async () => {
  const input = social();
  const stop = new AbortController();
  const onProgress = ({ phase, done }) => phase === "relationships" && done > 0 && stop.abort();
  expect((await failureOf(load(input.manifest, input.options(to, { signal: stop.signal, onProgress })))).status).toBe(
    "interrupted",
  );
  await expectResumes(input);
});

test("a kill while nodes are written and edges are half cut", async () => {
  const input = social();
  await killAt(input, commits(NODE_WRITE), 2);
  input.write(".staging/shards/shards.json", JSON.stringify({ ...unsealedPlan(input), edges: [], lacksEdges: true }));
  input.write(".staging/shards/edges.vectors", Buffer.from([0xff, 0x0f, 0x41, 0x01]));
  expect((await expectResumes(input)).resumed).toBe(true);
});

function unsealedPlan(input) {
  return { ...JSON.parse(input.staged("shards/shards.json")), checksum: undefined, checksums: undefined };
}

async function halfLoaded() {
  const input = social();
  await killAt(input, commits(EDGE_WRITE), 4);
  return input;
}

test("a torn last ledger line is passed over", async () => {
  const input = await halfLoaded();
  appendFileSync(join(input.stagingDir, "ledger.jsonl"), '{"event":"comm');
  await expectResumes(input);
  await expectResumes(input);
});

test.each([
  ["emptied", () => cypher(to, "MATCH (n) DETACH DELETE n")],
  ["swapped for an empty one", () => resetNeo4j(server)],
  ["robbed of a node", () => cypher(to, "MATCH (n {id: 0}) DETACH DELETE n")],
  ["robbed of its edges", () => cypher(to, "MATCH ()-[r]->() DELETE r")],
])("a database that was %s is loaded from the same fold", async (_, damage) => {
  const input = await halfLoaded();
  await damage();
  expect((await expectResumes(input)).seconds.fold).toBe(0);
});

test.each([
  ["another store", () => resetNeo4j(server)],
  ["the same store", () => cypher(to, "MATCH (n) DETACH DELETE n")],
])("someone else's data in %s is refused", async (_, swap) => {
  const input = await halfLoaded();
  await swap();
  await cypher(to, "CREATE (:other {id: 1})");
  expect((await cli(input.args(to))).code).toBe(2);
  expect((await readGraph(to)).nodes).toEqual(["other{id:1n}"]);
});

test("input that changed under an unfinished load is refused until --restart", async () => {
  const input = await halfLoaded();
  appendFileSync(input.path("people.csv"), "99,late\n");
  expect(await cli(input.args(to))).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/people\.csv has changed.*--restart/),
  });
  expect(countsOf(await load(input.manifest, input.options(to, { restart: true, replace: true }))).person).toBe(13);
});

const respell = (name, from, to) => (input) => {
  const bytes = readFileSync(join(input.stagingDir, name), "latin1");
  expect(bytes).toMatch(from);
  input.write(`.staging/${name}`, Buffer.from(bytes.replace(from, to), "latin1"));
};

test.each([
  ["lost", (input) => rmSync(join(input.stagingDir, "shards"), { recursive: true })],
  ["changed in a value", respell("shards/edges.vectors", /\xc1@\0/g, "\xc1@\x08")],
  ["changed in their plan", respell("shards/shards.json", /"rows": \d/g, '"rows": 1')],
])("shards that are %s are made again, in other chunks", async (_, damage) => {
  const input = await halfLoaded();
  damage(input);
  expect((await expectResumes(input, { chunkSize: 7 })).notices.join()).toContain("made again");
});
