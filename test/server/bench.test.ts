import { expect, test } from "vitest";
import { load } from "../../src/index.js";
import { DATASETS } from "../support/datasets.js";
import { cypher } from "../support/graph.js";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, project } from "../support/project.js";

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

test("the drafts for folders of tables load into a server", async () => {
  for (const { files } of Object.values(DATASETS)) {
    const { folder, stagingDir } = project(files);
    const { runs } = await load(folder, { to, stagingDir, replace: true, verify: "values" });
    expect(runs.map(({ verified }) => verified)).toEqual(runs.map(({ folded }) => folded));
  }
});
