/** `--offline` on a data folder alone, with a real server on it. */
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isRunning, launch, prepareNeo4j, shutDown, stopNeo4j, whileClosed } from "../../scripts/neo4j/server.js";
import { load, verify } from "../../src/index.js";
import { cypher } from "../support/graph.js";
import { failureOf } from "../support/project.js";
import { social } from "../support/social.js";

test("a data folder is filled before the server's first start, and later only if that has stopped cleanly", async () => {
  const [own, { manifest, stagingDir, path, write }] = [await prepareNeo4j(), social()];
  onTestFinished(() => stopNeo4j(own));
  write("volume/.gitkeep", "");
  symlinkSync(path("volume"), join(own.home, "data"));
  const options = { offline: path("volume"), stagingDir };
  const refusal = async (more) => (await failureOf(load(manifest, { ...options, ...more }))).message;
  await load(manifest, options);
  await launch(own);
  await verify(manifest, { to: own.uri, stagingDir });
  expect(await refusal({ replace: true })).toContain("in use");

  await cypher(own.uri, "MATCH (n) DETACH DELETE n");
  await whileClosed(own, async () => expect(await refusal()).toContain("has indexes or constraints"));
  await cypher(own.uri, "CREATE (:OnlyInTheLog)");
  process.kill(own.pid, "SIGKILL");
  await expect.poll(() => isRunning(own)).toBe(false);
  await expect.poll(() => refusal({ replace: true }), { timeout: 30_000 }).toContain("is running, or it was killed");
  expect(await refusal({ offline: own.home })).toContain("is not empty, or cannot be seen to be");

  await launch(own);
  await whileClosed(own, () => load(manifest, { ...options, replace: true }));
  await verify(manifest, { to: own.uri, stagingDir });
  await shutDown(own);
});
