import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { generate } from "../../src/generate/generate.js";
import { fold } from "../../src/index.js";
import { readEdges } from "../../src/staging/shards.js";
import { DisjointSchedule } from "../../src/write/disjoint.js";
import { shardsOf, single } from "../support/folded.js";
import { countsOf, project } from "../support/project.js";

test("running chunks never share a bucket, none waits needlessly, and each runs once", () => {
  const bucket = fc.nat(6);
  const chunks = fc.array(fc.record({ rows: fc.integer({ min: 1, max: 9 }), buckets: fc.tuple(bucket, bucket) }), {
    maxLength: 60,
  });
  fc.assert(
    fc.property(chunks, fc.infiniteStream(fc.nat()), (all, choices) => {
      const [schedule, waiting, running] = [new DisjointSchedule(all), new Set(all), []];
      const isFree = ({ buckets }) => !running.some((other) => other.buckets.some((each) => buckets.includes(each)));
      while (waiting.size > 0) {
        const chunk = schedule.take();
        if (chunk) {
          expect([isFree(chunk), waiting.delete(chunk)]).toEqual([true, true]);
          running.push(chunk);
        } else {
          expect([...waiting].some(isFree)).toBe(false);
          schedule.release(running.splice(choices.next().value % running.length, 1)[0]);
        }
      }
    }),
    { seed: 4 },
  );
});

test("a generated graph has its expected counts, and each of its nodes lies in one bucket", async () => {
  const { path, stagingDir } = project();
  const { manifest, nodes, relationships } = await generate({ out: path("g"), people: 5000, skew: 4 });
  expect(countsOf(await fold(manifest, { stagingDir }))).toEqual({ Person: nodes, KNOWS: relationships });
  const { edges, folder } = await shardsOf(stagingDir, { chunkSize: 300, writers: 3 });
  const candidates = new Map();
  for (const chunk of edges) {
    for (const { source, target } of readEdges(folder, chunk)) {
      for (const node of [source, target])
        candidates.set(
          node,
          (candidates.get(node) ?? chunk.buckets).filter((each) => chunk.buckets.includes(each)),
        );
    }
  }
  expect([...candidates.values()].every((buckets) => buckets.length > 0)).toBe(true);
  expect([
    new Set(edges.flatMap(({ buckets }) => buckets)).size > 3,
    Math.max(...edges.map(({ rows }) => rows)),
  ]).toEqual([true, 300]);
});

test("the same seed gives the same files", async () => {
  const { path } = project();
  for (const [out, seed] of [
    ["a", 1],
    ["b", 1],
    ["c", 2],
  ])
    await generate({ out: path(out), people: 100, seed });
  const [a, b, c] = ["a", "b", "c"].map((out) => readFileSync(path(out, "knows.csv"), "utf8"));
  expect([a === b, a === c]).toEqual([true, false]);
});

test("chunks are bounded in bytes as well as rows", async () => {
  const rows = Array.from({ length: 12 }, (_, id) => `${id},${"é".repeat(500_000)}\n`);
  const { manifest, stagingDir } = project({ "rows.csv": `id,t\n${rows.join("")}` }, single(["id", "t"]));
  await fold(manifest, { stagingDir });
  expect((await shardsOf(stagingDir)).nodes.map(({ rows }) => rows)).toEqual([5, 5, 2]);
});
