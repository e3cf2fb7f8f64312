import { expect, test } from "vitest";
import { bench as benchLibrary, load } from "../../src/index.js";
import { DATASETS } from "../support/datasets.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, project } from "../support/project.js";
import { at, EDGE_WRITE, NODE_WRITE, runs } from "../support/proxy.js";

startEachTestEmpty();

const bench = (...flags) => cli(["bench", "--to", to, "--people", "50", "--rounds", "1", "--json", ...flags]);
const stored = async () => [await cypher(to, "MATCH (n) RETURN n.k"), await cypher(to, "SHOW CONSTRAINTS")].flat();

test("bench holds its rate against a threshold and a saved result, and leaves the database empty", async () => {
  const { path, write } = project();
  const first = await bench("--rounds", "2", "--min-rate", "0");
  const result = JSON.parse(first.stdout);
  expect([first.code, result.nodes, result.relationships, result.rounds.length, await stored()]).toEqual([
    0,
    50,
    250,
    2,
    [],
  ]);
  write("fast.json", JSON.stringify({ ...result, rate: 1e12 }));
  const slow = await bench("--against", path("fast.json"), "--min-rate", "1000000000000");
  expect([slow.code, JSON.parse(slow.stdout), await stored()]).toMatchObject([
    5,
    { status: "slow", nodes: 50, error: expect.stringMatching(/--min-rate.*fast.json/) },
    [],
  ]);
  expect(await bench("--against", path("fast.json"), "--people", "60")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("another graph"),
  });
});

test("bench refuses a database that holds data, and leaves it", async () => {
  await cypher(to, "CREATE ({k: 1})");
  expect([(await bench()).code, await stored()]).toEqual([2, [{ "n.k": 1n }]]);
});

/** Runs bench while another client runs a statement, just before bench's first statement that matches. */
async function benchBeside(moment, statement, { interrupts = false } = {}) {
  const [proxy, controller] = [await proxyTo(), new AbortController()];
  const fault = at(proxy, runs(moment), 1, async ({ pass }) => {
    await cypher(to, statement);
    if (interrupts) controller.abort();
    return pass();
  });
  const options = { to: proxy.uri, people: 50, rounds: 1, signal: controller.signal };
  const outcome = await benchLibrary(options).catch((error) => error);
  expect(fault.struck).toBe(true);
  return outcome;
}

test.each([
  ["while it prepares", /CREATE CONSTRAINT/, {}, "stopped"],
  ["while it loads", NODE_WRITE, {}, "mismatch"],
  ["before it is interrupted", EDGE_WRITE, { interrupts: true }, "interrupted"],
  ["before it tidies up", /DELETE r/, {}, "finished"],
])("bench deletes only its own rows when another client writes %s", async (_, moment, options, status) => {
  const theirs = "CREATE (:Person {id: 1000})-[:KNOWS]->(:Person {id: 1001})";
  expect((await benchBeside(moment, theirs, options)).status).toBe(status);
  expect(await readGraph(to)).toEqual({
    nodes: ["Person{id:1000n}", "Person{id:1001n}"],
    edges: ["Person{id:1000n}-KNOWS{}->Person{id:1001n}"],
  });
  expect(await cypher(to, "SHOW CONSTRAINTS")).toEqual([]);
});

test("bench leaves a node of its own that another client's relationship needs", async () => {
  await benchBeside(/DELETE r/, "MATCH (n {id: 7}) CREATE (:Fan)-[:LIKES]->(n)");
  const { nodes, edges } = await readGraph(to);
  expect([nodes.length, edges]).toEqual([2, [expect.stringMatching(/^Fan{}-LIKES{}->.*id:7n/)]]);
});

test("the drafts for folders of tables load into a server", async () => {
  for (const { files } of Object.values(DATASETS)) {
    const { folder, stagingDir } = project(files);
    const { runs } = await load(folder, { to, stagingDir, replace: true, verify: "values" });
    expect(runs.map(({ verified }) => verified)).toEqual(runs.map(({ folded }) => folded));
  }
});
