import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { single } from "../support/folded.js";
import { cli, countsOf, failureOf, project } from "../support/project.js";

const small = () => project({ "rows.csv": "id\n1\nx\n" }, single(["id:INT"]));

test("a fold is kept for another budget, and made again for other input or --restart", async () => {
  const { manifest, stagingDir, write } = small();
  const run = (more) => fold(manifest, { stagingDir, maxRejects: 1, ...more });
  await failureOf(run({ maxRejects: 0 }));
  expect((await run()).seconds.fold).toBe(0);
  expect((await run({ restart: true })).seconds.fold).toBeGreaterThan(0);
  write("rows.csv", "id\n1\n2\n");
  expect(countsOf(await run())).toEqual({ P: 2 });
});

test("someone else's folder is refused and left alone, even with --restart", async () => {
  const { manifest, path, write } = small();
  write("theirs/counts.json", "{}");
  expect((await failureOf(fold(manifest, { stagingDir: path("theirs"), restart: true }))).exitCode).toBe(2);
  expect(readdirSync(path("theirs"))).toEqual(["counts.json"]);
});

test("--restart keeps a file that the user added", async () => {
  const { manifest, stagingDir, write, staged } = small();
  await fold(manifest, { stagingDir, maxRejects: 1 });
  write(".staging/notes.txt", "mine");
  await fold(manifest, { stagingDir, maxRejects: 1, restart: true });
  expect(staged("notes.txt")).toBe("mine");
});

test("a later format is refused", async () => {
  const { manifest, stagingDir, write } = small();
  write(".staging/graphfold.json", '{"formatVersion": 99, "id": "x"}');
  expect((await failureOf(fold(manifest, { stagingDir }))).message).toMatch(/format 99.*Upgrade/);
});

test("format 1, which was never released, is refused", async () => {
  const { manifest, stagingDir, write } = small();
  write(".staging/graphfold.json", '{"formatVersion": 1, "id": "x"}');
  expect((await failureOf(fold(manifest, { stagingDir }))).message).toMatch(/has staging format 1, and/);
});

test.each([
  [["fold"], /missing required argument|Give/],
  [["fold", "absent.yaml"], /Cannot read absent\.yaml/],
  [["fold", "manifest.yaml", "--workers", "0"], /--workers must be a whole number from 1/],
  [["fold", "manifest.yaml", "--memory-limit", "lots"], /--memory-limit must be a size/],
  [["load", "manifest.yaml", "--merge", "--replace"], /Give one/],
  [["load", "manifest.yaml", "--to", "http://localhost"], /bolt:\/\//],
  [["clear"], /--yes/],
])("wrong usage exits with 2: %j", async (args, message) => {
  const { code, stdout, stderr } = await cli([...args, "--json"], { cwd: small().folder });
  expect([code, JSON.parse(stdout).status, stderr]).toEqual([2, "refused", expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/\n\s+at /);
});

test("the default staging directory is under .graphfold, and the table closes the run", async () => {
  const { folder, path } = small();
  const { stdout } = await cli(["fold", "manifest.yaml", "--max-rejects", "unlimited"], { cwd: folder });
  expect(stdout).toMatch(/read +skipped +rejected +duplicates +folded\nP +2 +0 +1 +0 +1\n/);
  expect(readdirSync(path(".graphfold"))).toEqual([expect.stringMatching(/^manifest-/)]);
});
