import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { checkJob, load, resumeJob, showJobs } from "../../src/index.js";
import { FIXTURES, storedCase } from "../support/fixtures.js";
import { cypher, edgeText, nodeText, readGraph } from "../support/graph.js";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, countsOf, project } from "../support/project.js";

startEachTestEmpty();

/** Puts the staging directory and the database back as they were at the kill. */
async function restore(name, format) {
  const [{ id }] = await cypher(to, "CALL db.info() YIELD id");
  const made = storedCase(name, { storeId: id, uri: to, format });
  for (const statement of made.statements) await cypher(to, statement);
  return made;
}

/** What the two CSV files say, on top of the given people and payments. */
function graphOf({ path }, stored = { people: [], payments: [] }) {
  const rows = (name) => [...stored[name], ...parse(readFileSync(path(`${name}.csv`)), { columns: true })];
  const people = new Map(rows("people").map(({ id, name }) => [id, nodeText("person", { id: BigInt(id), name })]));
  const edges = rows("payments")
    .filter(({ from, to }) => people.has(from) && people.has(to))
    .map(({ from, to, tx, sum }) => edgeText(people.get(from), "paid", { tx: BigInt(tx), sum: +sum }, people.get(to)));
  return { nodes: [...people.values()].sort(), edges: edges.sort() };
}

const STORED = { people: [{ id: "99", name: "stored" }], payments: [{ from: "99", to: "0", tx: 77, sum: 7.5 }] };

test.each([
  { name: "nodes", most: { person: 7, paid: 30 }, rejected: 1 },
  { name: "edges", most: { person: 0, paid: 20 }, rejected: 1 },
  { name: "edges", format: 3, most: { person: 0, paid: 20 }, rejected: 1 },
  { name: "merge", most: { person: 0, paid: 25 }, rejected: 0, merge: true, stored: STORED },
])(
  "a load that an earlier release left half done resumes: $name $format",
  async ({ name, format, most, rejected, merge, stored }) => {
    const made = await restore(name, format);
    const options = { to, stagingDir: made.stagingDir, maxRejects: 1, merge, verify: "values" };
    const summary = await load(made.manifest, options);
    expect(await readGraph(to)).toEqual(graphOf(made, stored));
    expect(summary).toMatchObject({ resumed: true, rejected, seconds: { fold: 0 } });
    const written = countsOf(summary, "written");
    for (const type of ["person", "paid"]) expect(written[type]).toBeLessThanOrEqual(most[type]);
    expect(countsOf(await load(made.manifest, options), "written")).toEqual({ person: 0, paid: 0 });
  },
);

test("a fold in which 18b917b misread a time is not loaded, though its input is unchanged", async () => {
  const { folder, stagingDir } = project();
  cpSync(join(FIXTURES, "format-3/zone/times.csv"), join(folder, "times.csv"));
  cpSync(join(FIXTURES, "format-3/zone/staging"), stagingDir, { recursive: true });
  const args = ["load", "--nodes", "times.csv", "--to", to, "--staging-dir", stagingDir];
  const { code, stderr } = await cli(args, { cwd: folder });
  expect([code, await cypher(to, "MATCH (n:T) RETURN toString(n.at) AS at")], stderr).toEqual([
    0,
    [{ at: "2024-01-01T12:00:00+09:00[Asia/Tokyo]" }],
  ]);
});

test("f6d4ce4's job records open, and the killed job resumes without doubling its edges", async () => {
  const { stagingDir } = await restore("jobs");
  expect(await showJobs({ stagingDir })).toMatchObject([
    { id: "job_1", kind: "Finished", load_data_rows: 2, statement: "IMPORT VERTEX Person FROM names.csv" },
    { id: "job_2", kind: "Failed", reason: expect.stringContaining("RESUME JOB job_2") },
  ]);
  await resumeJob("job_2", { stagingDir, blocking: true });
  expect(await checkJob("job_2", { stagingDir })).toMatchObject({
    kind: "Finished",
    load_data_rows: 6,
    warning: "Skipped 1 row: 1 with a missing endpoint.",
  });
  const [a, b] = [nodeText("Person", { id: "1", name: "a" }), nodeText("Person", { id: "2", name: "b" })];
  const knows = (source, target) => edgeText(source, "Knows", { since: 0n }, target);
  // The file has three from a to b, and the database had one before the job.
  const edges = [knows(a, a), ...Array(4).fill(knows(a, b)), knows(b, a), knows(b, b)];
  expect(await readGraph(to)).toEqual({ nodes: [a, b], edges: edges.sort() });
});
