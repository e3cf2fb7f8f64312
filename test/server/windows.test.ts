/** Windows is only played here: by its name, and by the error that it gives for the flush of a folder. */
import { open } from "node:fs/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { load } from "../../src/index.js";
import { emptyNeo4j, readGraph } from "../support/graph.js";
import { to } from "../support/neo4j.js";
import { EXECUTABLE, failureOf, project } from "../support/project.js";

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
  // The ids of nodes with no key are saved in a file whose folder is flushed.
  const { path, stagingDir } = project({
    "notes.csv": "text\nhello\n",
    "links.csv": ":START_ID,:END_ID\n1,1\n",
    "n.csv": ":ID\n1\n",
  });
  const input = {
    nodes: [`Note=${path("notes.csv")}`, `N=${path("n.csv")}`],
    relationships: [path("links.csv")],
    asNeo4jAdmin: true,
  };
  await playWindows();
  await load(input, { to, stagingDir });
  expect((await readGraph(to)).nodes).toEqual(['Note{text:"hello"}', "N{}"]);
  expect((await failureOf(load(input, { offline: "neo4j" }))).message).toMatch(/Windows.*export --format neo4j-admin/);
});
