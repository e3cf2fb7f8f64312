import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { foldedGraph, single } from "../support/folded.js";
import { cli, EXECUTABLE, project, start } from "../support/project.js";

const ROWS = "id:ID,n:int\na,1\nb,x\n";
const nodesIn = async ({ stagingDir }) => (await foldedGraph(stagingDir)).nodes;

function piping(text, args) {
  const { child, done } = start(args);
  child.stdin.on("error", () => {}).end(text);
  return done;
}

test.each([
  'cat rows.csv | "$@" P=/dev/stdin',
  '"$@" P=/dev/stdin < rows.csv',
  '"$@" P=<(cat rows.csv)',
  'mkfifo late.csv; (sleep 2; cat rows.csv > late.csv) & "$@" P=late.csv',
  'mkfifo early.csv; cat rows.csv > early.csv & "$@" P=early.csv',
  'mkfifo ended.csv; cat rows.csv > ended.csv & exec 3< ended.csv; wait; "$@" P=/dev/fd/3',
])("%s gives its rows, and the lines of its rejects", async (script) => {
  const made = project({ "rows.csv": ROWS });
  const args = [process.execPath, EXECUTABLE, "fold", "--staging-dir", made.stagingDir, "--max-rejects=1", "--nodes"];
  const { code, stderr } = await cli(args, { command: ["bash", "-c", script, "bash"], cwd: made.folder });
  expect(code, stderr).toBe(0);
  expect([await nodesIn(made), made.rejects()]).toMatchObject([['P{id:"a",n:1n}'], [{ line: "3" }]]);
});

test("a named pipe in a manifest is read once for two resources, by its name's ending", async () => {
  const spec = single(["id"]);
  spec.resources.again = { pipeline: [{ vertex: "P", from: { id: "other" } }], connector: { regex: "^rows" } };
  const made = project({}, spec);
  execFileSync("mkfifo", [made.path("rows.jsonl.gz")]);
  const [{ code, stderr }] = await Promise.all([
    cli(["fold", made.manifest, "--staging-dir", made.stagingDir]),
    writeFile(made.path("rows.jsonl.gz"), gzipSync('{"id":"a","other":"b"}\n')),
  ]);
  expect(code, stderr).toBe(0);
  expect(await nodesIn(made)).toEqual(['P{id:"a"}', 'P{id:"b"}']);
});

test.each(["fold", "load"])("after a %s whose input was rejected, an empty pipe is empty input", async (command) => {
  const made = project({}, single(["id", "n:INT"], { regex: "", sub_path: "/dev/stdin" }));
  const to = command === "load" ? ["--to", made.path("g.lbug")] : [];
  const run = async (text, ...flags) => {
    const { code } = await piping(text, [command, made.manifest, "--staging-dir", made.stagingDir, ...to, ...flags]);
    return code === 0 ? nodesIn(made) : code;
  };
  expect([await run("id,n\na,1\nb,x\n"), await run("", "--max-rejects=1")]).toEqual([3, []]);
});

test.each(["no writer", "a silent writer", "silent stdin"])("a wait on %s yields to SIGTERM", async (kind) => {
  const { path, stagingDir } = project();
  execFileSync("mkfifo", [path("rows.csv")]);
  const source = kind === "silent stdin" ? "/dev/stdin" : path("rows.csv");
  const { child, done } = start(["fold", "--nodes", source, "--staging-dir", stagingDir]);
  const writer = kind === "a silent writer" ? await open(source, "w") : undefined;
  const downloads = join(stagingDir, "downloads");
  await vi.waitUntil(() => existsSync(downloads) && readdirSync(downloads).length > 0, { timeout: 60_000 });
  child.kill("SIGTERM");
  expect((await done).code).toBe(130);
  await writer?.close();
});

test("the planning of a statement over 2,000 typed columns yields to SIGTERM", async () => {
  const names = Array.from({ length: 1990 }, (_, index) => `c${index}`);
  // A date_format keeps the columns in DuckDB. Otherwise the scanner would pack them.
  const spec = single(["id", ...names.map((name) => `${name}:DATETIME`)], { date_format: "%d.%m.%Y" });
  const { manifest, stagingDir } = project({ "rows.csv": `id,${names}\n1${",".repeat(names.length)}\n` }, spec);
  const { child, done } = start(["fold", manifest, "--staging-dir", stagingDir, "--json"]);
  while (!existsSync(join(stagingDir, "fold"))) await sleep(20);
  await sleep(1500);
  child.kill("SIGTERM");
  const { code, signal, stdout } = await done;
  expect([code ?? signal, JSON.parse(stdout).status]).toEqual([expect.toBeOneOf([130, "SIGINT"]), "interrupted"]);
});
