import { execFile } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { whileClosed } from "../../scripts/neo4j/server.js";
import { exportGraph, generate, query, verify } from "../../src/index.js";
import { AWKWARD_ROWS, awkward } from "../support/awkward.js";
import { cypher, runFile } from "../support/graph.js";
import { server, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, countsOf, project } from "../support/project.js";
import { social } from "../support/social.js";

startEachTestEmpty();

test("the printed neo4j-admin command imports every type and awkward value", async () => {
  const { manifest, stagingDir, path } = awkward();
  const { stdout } = await cli([
    "export",
    manifest,
    "--format",
    "neo4j-admin",
    "--out",
    path("o 'ut"),
    "--staging-dir",
    stagingDir,
  ]);
  const env = { ...process.env, PATH: `${join(server.home, "bin")}:${process.env.PATH}` };
  await whileClosed(server, () => {
    rmSync(join(server.home, "data"), { recursive: true });
    return promisify(execFile)("sh", ["-c", stdout.trim().split("\n").at(-1)], { env });
  });
  await runFile(to, path("o 'ut", "after-import.cypher"));
  expect((await verify(manifest, { to, stagingDir })).runs.map(({ verified }) => verified)).toEqual([6, 6, 6, 6]);
  expect(await cypher(to, "SHOW CONSTRAINTS")).toHaveLength(2);
});

async function throughLoadCsv(manifest, stagingDir, serverDir, options) {
  const out = join(server.home, "import", serverDir);
  const { steps } = await exportGraph(manifest, { format: "load-csv", out, serverDir, stagingDir, ...options });
  for (const statement of steps.flat()) await cypher(to, statement);
  return { out, summary: await verify(manifest, { to, stagingDir }) };
}

test("the LOAD CSV statements import every type and awkward value", async () => {
  const { manifest, stagingDir } = awkward([...AWKWARD_ROWS, { ss: [], ns: [] }, { ss: ["", "a", ""] }]);
  const { summary } = await throughLoadCsv(manifest, stagingDir, "awkward one");
  expect(summary.runs.map(({ verified }) => verified)).toEqual([8, 8, 8, 8]);
  const { rows } = await query(
    "MATCH (n:Plain {part: 0})<-[r]-() RETURN n.n AS n, n.day AS day, r {.ok} AS r, 1 AS one",
    { to },
  );
  expect(rows).toEqual([{ n: "9223372036854775807", day: "0001-01-01", r: { ok: false }, one: 1 }]);
});

test("with --no-schema and one worker, the LOAD CSV statements make no index and run nothing at once", async () => {
  const { manifest, stagingDir } = social();
  const { out, summary } = await throughLoadCsv(manifest, stagingDir, "plain", { noSchema: true, workers: 1 });
  expect(countsOf(summary, "verified")).toEqual({ person: 12, paid: 30 });
  expect(readFileSync(join(out, "load.cypher"), "utf8")).not.toMatch(/CONCURRENT|CONSTRAINT|INDEX|CALL \(/i);
});

test("the LOAD CSV statements are exact when their batches deadlock", async () => {
  const { path, stagingDir } = project();
  const { manifest } = await generate({ out: path("people"), people: 1000 });
  const { out, summary } = await throughLoadCsv(manifest, stagingDir, "people", { workers: 4, chunkSize: 100 });
  expect([
    readdirSync(out).filter((name) => name.startsWith("relationships")).length,
    summary.runs[1].verified,
  ]).toEqual([4, 5000]);
});
