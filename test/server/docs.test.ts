import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, EXECUTABLE, project, ROOT } from "../support/project.js";

const pages = readdirSync(join(ROOT, "docs")).flatMap((name) => {
  const blocks = [
    ...readFileSync(join(ROOT, "docs", name), "utf8").matchAll(/^```sh\n((?:mkdir|graphfold).*?)^```/gms),
  ];
  return blocks.length > 0 ? [[name, blocks.map(([, commands]) => commands).join("")]] : [];
});

if (pages.length === 0) throw new Error("No page in docs/ has commands to run.");

startEachTestEmpty();

test.each(pages)("the commands in %s run as written", async (_, script) => {
  const { folder, path } = project();
  cpSync(join(ROOT, "examples"), path("examples"), { recursive: true });
  mkdirSync(path("bin"));
  symlinkSync(EXECUTABLE, path("bin/graphfold"));
  const env = { NEO4J_URI: to, PATH: path("bin") + delimiter + process.env.PATH };
  const { code, stderr } = await cli(["-ec", script], { command: ["sh"], cwd: folder, env });
  expect(code, stderr).toBe(0);
});
