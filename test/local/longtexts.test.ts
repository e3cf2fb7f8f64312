import { stringify } from "csv-stringify/sync";
import { expect, test } from "vitest";
import { fold, load, query } from "../../src/index.js";
import { folding, shardsOf, single } from "../support/folded.js";
import { nodeText } from "../support/graph.js";
import { project } from "../support/project.js";

const long = (word) => `${word} "é😀\\ \n$& ]`.repeat(300);
const ROWS = [
  { id: "a", t: long("first") },
  { id: "b", t: "short" },
  { id: long("key"), t: long("key") },
  { id: "a", t: long("second") },
];
const FILES = {
  "rows.csv": stringify(ROWS, { header: true }),
  "rows-untidy.csv": `A title\n\n${stringify(ROWS, { header: true })}`,
  "rows.jsonl": ROWS.map((row) => JSON.stringify(row)).join("\n"),
};

test.each(Object.keys(FILES))("the long texts of %s arrive whole, and the later one wins", async (name) => {
  const { nodes } = await folding({ [name]: FILES[name] }, single(["id", "t"]));
  expect(nodes).toEqual(
    ROWS.slice(1)
      .map((row) => nodeText(["P"], row))
      .sort(),
  );
});

test("long texts arrive in the embedded database", async () => {
  const { manifest, stagingDir, path } = project({ "rows.jsonl": FILES["rows.jsonl"] }, single(["id", "t"]));
  const options = { to: path("graph.lbug"), stagingDir };
  await load(manifest, options);
  expect((await query("MATCH (n:P) RETURN n.t AS t ORDER BY n.id", options)).rows).toEqual(
    [3, 1, 2].map((index) => ({ t: ROWS[index].t })),
  );
});

test("a chunk is bounded by the size of its texts", async () => {
  const rows = Array.from({ length: 5 }, (_, id) => `${id},${"x".repeat(3 << 20)}\n`);
  const { manifest, stagingDir } = project({ "rows.csv": `id,t\n${rows.join("")}` }, single(["id", "t"]));
  await fold(manifest, { stagingDir });
  expect((await shardsOf(stagingDir)).nodes.map((chunk) => chunk.rows)).toEqual([2, 2, 1]);
});

test("a file that is read in several batches keeps its order and its lines", async () => {
  const rows = Array.from({ length: 8000 }, (_, n) => JSON.stringify({ id: 1, n, unused: "x".repeat(1000) }));
  const files = { "rows.jsonl": `${rows.join("\n")}\n{` };
  const { nodes, rejects } = await folding(files, single(["id", "n"]), { memoryLimit: "200MB" });
  expect([nodes, rejects.map(({ line }) => line)]).toEqual([["P{id:1n,n:7999n}"], ["8001"]]);
});
