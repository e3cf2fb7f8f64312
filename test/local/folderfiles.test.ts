/** Which files of a folder are read, and how. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fold, init } from "../../src/index.js";
import { folding, refusal } from "../support/folded.js";
import { cli, countsOf, project, ROOT } from "../support/project.js";

const inside = ({ path }) => path("in");
const SHOP = {
  "in/people.csv": "id,name\n1,Ann\n2,Bo\n",
  "in/orders.csv": "id,person_id\n7,1\n",
  "in/archive/people.csv": "id,name\n3,Cy\n",
};

test("a folder beside tables is left out and named, until it is included", async () => {
  const { summary } = await folding(SHOP, inside);
  expect(countsOf(summary).Person).toBe(2);
  expect(summary.notices.join()).toContain('These folders are left out: "archive"');
  expect(countsOf((await folding(SHOP, inside, { include: ["archive", "people"] })).summary)).toEqual({ Person: 3 });
});

test("an excluded file is never read, and a glob that matches nothing is refused", async () => {
  const files = { ...SHOP, "in/broken.parquet": "no Parquet" };
  const { summary } = await folding(files, inside, { exclude: ["*.parquet", "orders"] });
  expect(countsOf(summary)).toEqual({ Person: 2 });
  expect(summary.notices.join()).toMatch(/leaves out "broken.parquet", "orders.csv"/);
  expect((await refusal(files, inside, { exclude: ["order.csv"] })).message).toMatch(/matches no file.*orders.csv/);
});

test("a manifest takes neither a filter nor the options of text files", async () => {
  const { manifest } = project({ "manifest.yaml": "schema: {}" });
  await expect(fold(manifest, { exclude: ["a"] })).rejects.toThrow("do not go with a manifest");
  await expect(fold(manifest, { encoding: "utf-16" })).rejects.toThrow("--encoding is for text files");
});

test("a zip of several files is a folder, for a load and for a draft", async () => {
  const { path, stagingDir } = project({ "shop.zip": readFileSync(join(ROOT, "test/fixtures/shop.zip")) });
  const counts = { Person: 2, Order: 1, HAS_PERSON: 1 };
  expect(countsOf(await fold(path("shop.zip"), { stagingDir }))).toEqual(counts);
  const { manifest } = await init([path("shop.zip")], { out: path("m.yaml") });
  expect(manifest).toContain("file: shop.zip/in/people.csv");
  expect(countsOf(await fold(path("m.yaml"), { stagingDir: project().stagingDir }))).toEqual(counts);
});

test("a folder in UTF-16 is read with the option that its refusal asks for", async () => {
  const { folder: cwd } = project({ "in/people.csv": Buffer.from("\uFEFFid\tname\n1\tÅse\n", "utf16le") });
  expect((await cli(["load", "in"], { cwd })).stderr).toContain("utf-16");
  expect((await cli(["load", "in", "--encoding", "utf-16"], { cwd })).code).toBe(0);
  expect((await cli(["query", "MATCH (p) RETURN p.name"], { cwd })).stdout).toContain("Åse");
});
