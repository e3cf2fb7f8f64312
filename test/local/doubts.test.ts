import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { testDoubts } from "../support/doubts.js";
import { foldedGraph } from "../support/folded.js";
import { project, vertex } from "../support/project.js";

testDoubts();

test("a key that is written and deleted 50,000 times folds within the test's time", { timeout: 60_000 }, async () => {
  const rows = Array.from({ length: 100_001 }, (_, index) => `${index % 2 ? "D" : "I"},1,${index}\n`);
  const spec = {
    vertices: [vertex("P", "id", "id:INT", "n:INT")],
    resources: { rows: [{ vertex: "P", delete_when: "op = 'D'" }] },
  };
  const made = project({ "rows.csv": `op,id,n\n${rows.join("")}` }, spec);
  await fold(made.manifest, { stagingDir: made.stagingDir, signal: AbortSignal.timeout(50_000) });
  expect((await foldedGraph(made.stagingDir)).nodes).toEqual(["P{id:1n,n:100000n}"]);
});
