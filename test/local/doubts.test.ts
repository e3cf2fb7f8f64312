import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { nightly, testDoubts } from "../support/doubts.js";
import { fileOf } from "../support/duckdb.js";
import { foldedGraph } from "../support/folded.js";
import { project, vertex } from "../support/project.js";

testDoubts();

test("a column that one Parquet file loses stops a sync", async () => {
  const spec = { vertices: [vertex("P", "id", "id", "age")], resources: { people: [{ vertex: "P" }] } };
  const night = nightly(undefined, {}, spec);
  const put = async (part, columns) => night.write(`people-${part}.parquet`, await fileOf(`SELECT ${columns}`));
  await put(1, "1 AS id, 30 AS age");
  await put(2, "2 AS id, 40 AS age");
  await night.load();
  await put(2, "2 AS id, 40 AS years");
  expect(await night.refusal()).toContain('people-2.parquet has no column "age"');
  await put(2, "2 AS id, NULL::INT AS age");
  await night.sync();
  expect(await night.ask("MATCH (p:P) RETURN p.id, p.age")).toEqual(["[1,30]", "[2,null]"]);
});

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
