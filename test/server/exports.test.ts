import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { launch, prepareNeo4j, shutDown, stopNeo4j } from "../../scripts/neo4j/server.js";
import { exportGraph, generate, load, query, verify } from "../../src/index.js";
import { AWKWARD_ROWS, awkward } from "../support/awkward.js";
import { cypher } from "../support/graph.js";
import { server, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, failureOf, project } from "../support/project.js";

startEachTestEmpty();

async function runFile(uri, path) {
  for (const statement of readFileSync(path, "utf8").split(";\n").filter(Boolean)) await cypher(uri, statement);
}

async function stoppedServer() {
  const own = await prepareNeo4j();
  onTestFinished(() => stopNeo4j(own));
  return own;
}

test("the printed neo4j-admin command imports every type and awkward value", async () => {
  const [{ manifest, stagingDir, path }, own] = [awkward(), await stoppedServer()];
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
  const env = { ...process.env, PATH: `${join(own.home, "bin")}:${process.env.PATH}` };
  await promisify(execFile)("sh", ["-c", stdout.trim().split("\n").at(-1)], { env });
  await launch(own);
  await runFile(own.uri, path("o 'ut", "after-import.cypher"));
  expect((await verify(manifest, { to: own.uri, stagingDir })).runs.map(({ verified }) => verified)).toEqual([
    6, 6, 6, 6,
  ]);
  expect(await cypher(own.uri, "SHOW CONSTRAINTS")).toHaveLength(2);
});

test("--offline fills only a database that is stopped and empty, from RDF too", async () => {
  const own = await stoppedServer();
  const { path, stagingDir } = project({
    "a.ttl": '<urn:a> a <urn:C>, <urn:D;E> ; <urn:p> 1, 2 ; <urn:q> <urn:b> .\n<urn:b> <urn:p> "x" .',
  });
  const { manifest } = await generate({ out: path("people"), people: 300 });
  await launch(own);
  expect((await failureOf(load(manifest, { offline: own.home, stagingDir }))).message).toContain("in use");
  await shutDown(own);
  expect((await load(path("a.ttl"), { offline: own.home, stagingDir })).status).toBe("finished");
  await launch(own);
  await verify(path("a.ttl"), { to: own.uri, stagingDir });
  await shutDown(own);
  expect(await failureOf(load(manifest, { offline: own.home, stagingDir }))).toMatchObject({
    exitCode: 2,
    message: expect.stringContaining("not empty"),
  });
  await load(manifest, { offline: own.home, stagingDir, replace: true });
  await launch(own);
  await runFile(own.uri, join(stagingDir, "offline/after-import.cypher"));
  expect((await verify(manifest, { to: own.uri, stagingDir })).runs.map(({ verified }) => verified)).toEqual([
    300, 1500,
  ]);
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

test("the LOAD CSV statements are exact when their batches deadlock", async () => {
  const { path, stagingDir } = project();
  const { manifest } = await generate({ out: path("people"), people: 1000 });
  const { out, summary } = await throughLoadCsv(manifest, stagingDir, "people", { workers: 4, chunkSize: 100 });
  expect([
    readdirSync(out).filter((name) => name.startsWith("relationships")).length,
    summary.runs[1].verified,
  ]).toEqual([4, 5000]);
});
