import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { exportGraph } from "../../src/index.js";
import { awkward } from "../support/awkward.js";
import { failureOf } from "../support/project.js";

const MEMGRAPH = { format: "load-csv", dialect: "memgraph" };

test.each([
  [MEMGRAPH, { s: "a\nb" }, /"s" of \(Rich `one` "k,\\"0"\) has a line end/],
  [MEMGRAPH, { ns: ["9007199254740993"] }, /32 bits/],
  [MEMGRAPH, { at: "2024-01-01T00:00:00.123456789" }, /six decimals/],
  [{ format: "load-csv" }, { s: "C:\\" }, /backslash/],
  [{ format: "load-csv" }, { ss: [""] }, /one empty text/],
  [{ format: "neo4j-admin" }, { ns: [] }, /list that is empty/],
])("%j refuses %j, and leaves no file", async (options, row, message) => {
  const { manifest, stagingDir, path } = awkward([row]);
  expect(await failureOf(exportGraph(manifest, { ...options, stagingDir, out: path("out") }))).toMatchObject({
    exitCode: 2,
    message: expect.stringMatching(message),
  });
  expect(existsSync(path("out")) ? readdirSync(path("out")) : []).toEqual([]);
});

test("a folder that holds files is refused", async () => {
  const { manifest, stagingDir, folder } = awkward();
  expect(
    (await failureOf(exportGraph(manifest, { format: "neo4j-admin", stagingDir, out: folder }))).message,
  ).toContain("not an empty folder");
});

test("Memgraph's script hands over every statement as written: indexes, nodes, edges, constraints", async () => {
  const { manifest, stagingDir, path, write } = awkward([{ s: "" }, {}]);
  const { command, steps } = await exportGraph(manifest, { ...MEMGRAPH, stagingDir, out: path("out"), workers: 2 });
  write("bin/mgconsole", `#!/bin/sh\ncat >> '${path("heard")}'\n`);
  chmodSync(path("bin/mgconsole"), 0o755);
  execFileSync("sh", ["-c", command], { env: { PATH: `${path("bin")}:${process.env.PATH}` } });
  expect(readFileSync(path("heard"), "utf8").split(";\n").sort()).toEqual(
    ["", "SHOW INDEX INFO", ...steps.flat()].sort(),
  );
  const kinds = steps.map((step) =>
    step.map((statement) => /DROP|INDEX|CONSTRAINT|nodes|relationships|SNAPSHOT|MODE/.exec(statement)[0]).join("+"),
  );
  expect([...new Set(kinds)]).toEqual([
    "DROP",
    "MODE",
    "INDEX",
    "nodes+nodes",
    "relationships+relationships",
    "CONSTRAINT",
    "SNAPSHOT",
  ]);
  expect(readFileSync(path("out/nodes-1.csv"), "utf8")).toBe(
    '"c0","c1","c2"\n"k,""0","0",""\n"k,""1","1","<missing>"\n',
  );
});
