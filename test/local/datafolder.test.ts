import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { load } from "../../src/index.js";
import { failureOf, project } from "../support/project.js";
import { social } from "../support/social.js";

function volume(files = {}) {
  const [{ manifest, stagingDir }, { folder, path }] = [social(), project(files)];
  return { folder, path, fill: (options) => load(manifest, { offline: folder, stagingDir, ...options }) };
}

test.runIf(process.getuid?.() === 0)("root gives a new volume to the user of Neo4j's image", async () => {
  const { folder, path, fill } = volume();
  mkdirSync(path("databases"));
  await fill();
  const owners = ["", ...readdirSync(folder, { recursive: true })].map((name) => statSync(path(name)).uid);
  expect(new Set(owners)).toEqual(new Set([7474]));
});

test.each([
  [{ "notes.txt": "" }, {}, "is no data folder"],
  [{}, { importer: "neo4j-admin" }, "A data folder has no neo4j-admin"],
  [{ "databases/shop/neostore": "" }, { replace: true }, 'it has "shop". Name the one to fill with --database'],
  [{ "databases/system/neostore": "" }, {}, "keeps its transaction logs elsewhere"],
  [{ server_id: "", "cluster-state/x": "" }, {}, "a member of a cluster"],
])("a folder with %j is refused under %j", async (files, options, message) => {
  const { folder, fill } = volume(files);
  const before = readdirSync(folder, { recursive: true });
  expect(await failureOf(fill(options))).toMatchObject({ exitCode: 2, message: expect.stringContaining(message) });
  expect(readdirSync(folder, { recursive: true })).toEqual(before);
});

test("a folder that is not there is refused, since its name may be mistyped", async () => {
  const { path, fill } = volume();
  expect((await failureOf(fill({ offline: path("neo4j-5") }))).message).toContain("make an empty folder");
});

test.each([
  ["log's format", 0],
  ["last checkpoint", 128],
])("a server that is older by its %s keeps its database", async (_, place) => {
  const { path, fill } = volume();
  await fill();
  for (const root of ["databases", "transactions"])
    cpSync(path(root, "neo4j"), path(root, "system"), { recursive: true });
  await fill({ replace: true });
  const checkpoints = readFileSync(path("transactions/system/checkpoint.0"));
  checkpoints[place]--;
  writeFileSync(path("transactions/system/checkpoint.0"), checkpoints);
  expect((await failureOf(fill({ replace: true }))).message).toContain("older than 5.26");
});
