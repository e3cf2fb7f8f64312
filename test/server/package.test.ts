import { execFile } from "node:child_process";
import { cpSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { project, ROOT } from "../support/project.js";

const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_local_prefix)|^NODE_ENV$/i.test(name),
  ),
);
const run = async (cwd, command, ...args) =>
  (await promisify(execFile)(command, args, { cwd, env: { ...env, NODE_EXTRA_CA_CERTS: env.OUTER_CA_CERTS } })).stdout;

const PROGRAM = `import { load, type Summary } from "graphfold";
const summary: Summary = await load("a.nt", { to: "${to}", replace: true, verify: "values" });
// @ts-expect-error The types are real.
summary.runs[0].absent;
console.log(summary.runs[0].verified);
`;

/** The project's files as they are now, with nothing built or installed. */
async function sources() {
  const { folder, path } = project();
  const names = (await run(ROOT, "git", "ls-files", "-co", "--exclude-standard")).trim().split("\n");
  for (const name of names.filter((each) => existsSync(join(ROOT, each)))) cpSync(join(ROOT, name), path(name));
  return folder;
}

async function repository() {
  const folder = await sources();
  await run(folder, "git", "init", "-q");
  await run(folder, "git", "add", ".");
  await run(folder, "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "All");
  return `git+${pathToFileURL(folder)}`;
}

/** Packed from a copy, since packing builds, and other tests are running the project's own build. */
async function tarball() {
  const folder = await sources();
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return join(folder, (await run(folder, "npm", "pack", "--silent")).trim().split("\n").at(-1));
}

startEachTestEmpty();

test.each([
  ["npm pack", tarball],
  ["a git URL", repository],
])("installed from %s, the executable and the typed library load", { timeout: 900_000 }, async (_, source) => {
  const { folder, path } = project({
    "package.json": '{"type":"module"}',
    "main.ts": PROGRAM,
    "a.nt": '<urn:a> <urn:p> "x" .\n',
    "a.csv": "1\n",
  });
  await run(folder, "npm", "install", "--prefer-offline", "--no-audit", await source());
  const graphfold = (...args) => run(folder, path("node_modules/.bin/graphfold"), ...args);
  const example = path("node_modules/graphfold/examples/library/manifest.yaml");
  for (const place of [to, "graph.lbug"]) expect(await graphfold("load", example, "--to", place)).toContain("Finished");
  expect(await graphfold("bench", "--people", "20", "--rounds", "1")).toContain("rows a second");
  expect(await graphfold("exec", 'IMPORT VERTEX A COLUMNS (id = $0) FROM "a.csv" FORMAT AS CSV', "--to", to)).toBe(
    "job_1\n",
  );
  await expect.poll(() => graphfold("exec", "CHECK JOB job_1"), { timeout: 60_000 }).toContain("Finished");
  const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules/@types"), "--skipLibCheck"];
  await run(
    folder,
    join(ROOT, "node_modules/.bin/tsc"),
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    ...types,
    "main.ts",
  );
  expect(await run(folder, process.execPath, "main.js")).toBe("1\n");
});
