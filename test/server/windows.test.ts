/** Windows is only played here: by its name, and by the error that it gives for the flush of a folder. */
import { open } from "node:fs/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { load } from "../../src/index.js";
import { emptyNeo4j, readGraph } from "../support/graph.js";
import { to } from "../support/neo4j.js";
import { EXECUTABLE, failureOf } from "../support/project.js";
import { social } from "../support/social.js";

async function playWindows() {
  const file = await open(EXECUTABLE);
  await file.close();
  const { datasync } = Object.getPrototypeOf(file);
  vi.spyOn(Object.getPrototypeOf(file), "datasync").mockImplementation(async function () {
    if ((await this.stat()).isDirectory()) throw new Error("EPERM: operation not permitted, fdatasync");
    return datasync.call(this);
  });
  vi.spyOn(process, "platform", "get").mockReturnValue("win32");
  onTestFinished(() => void vi.restoreAllMocks());
}

test("a load flushes no folder on Windows, and --offline is refused before any work", async () => {
  await emptyNeo4j(to);
  const { manifest, options, graph } = social();
  await playWindows();
  await load(manifest, options(to));
  expect(await readGraph(to)).toEqual(graph);
  expect((await failureOf(load(manifest, { offline: "neo4j" }))).message).toMatch(
    /Windows.*export --format neo4j-admin/,
  );
});
