import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { exportGraph, generate } from "../../src/index.js";
import { unzstdSync } from "../../src/sources/zstd.js";
import { cli, countsOf, failureOf, project, start, vertex } from "../support/project.js";
import { social } from "../support/social.js";

const format = "neo4j-dump";

test.each(["SIGKILL", "SIGINT"])(
  "%s while a dump is packed leaves none, and the same command then writes it",
  async (signal) => {
    const { path, stagingDir } = project();
    const { manifest } = await generate({ out: path("people"), people: 100_000, duplicates: 0 });
    const args = ["export", manifest, "--format", format, "--out", path("out"), "--staging-dir", stagingDir, "--json"];
    const { child, done } = start(args);
    await expect
      .poll(() => existsSync(path("out/.export.partial/neo4j.dump")), { timeout: 60_000, interval: 2 })
      .toBe(true);
    child.kill(signal);
    expect([(await done).code, existsSync(path("out/neo4j.dump"))]).toEqual([signal === "SIGINT" ? 130 : null, false]);
    expect(countsOf(JSON.parse((await cli(args)).stdout), "verified")).toEqual({ Person: 100_000, KNOWS: 500_000 });
    expect(readdirSync(path("out"))).toEqual(["neo4j.dump"]);
    const archive = unzstdSync(readFileSync(path("out/neo4j.dump")).subarray(4));
    const [files, bytes] = [8, 16].map((place) => Number(archive.readBigInt64BE(place)));
    // Each file has a header in the tar, and is filled up to 512 bytes.
    expect(archive.length - bytes).toBeGreaterThan(512 * files);
    expect(archive.length - bytes).toBeLessThan(1024 * (files + 2));
  },
);

test("a dump is named after its database, and says how each kind of server takes it", async () => {
  const { manifest, stagingDir, path } = social();
  const options = { stagingDir, format, out: path("out"), database: "Shop", serverDir: "/my dumps" };
  const { command, nextSteps } = await exportGraph(manifest, options);
  expect([readdirSync(path("out")), command]).toEqual([
    ["shop.dump"],
    "neo4j-admin database load shop '--from-path=/my dumps'",
  ]);
  expect(nextSteps.map(({ server }) => server)).toEqual(["installed", "docker", "desktop", "aura", "cluster"]);
});

test("an index that would fail on the server is refused", async () => {
  const vector =
    'CREATE VECTOR INDEX `near` ON :`P`(`v`) WITH CONFIG {"dimension": 5000, "capacity": 9, "metric": "cos"};';
  const { manifest, stagingDir, path } = project(
    { "rows.csv": "id,name\n1,a\n2,a\n", "graph.cypherl": `CREATE (:\`P\` {\`id\`: 1});\n${vector}\n` },
    {
      vertices: [vertex("P", "id", "name")],
      resources: { rows: [{ vertex: "P" }] },
      profile: { vertex_indexes: { P: [{ fields: ["name"], unique: true }] } },
    },
  );
  const refusal = async (input) =>
    (await failureOf(exportGraph(input, { stagingDir, format, out: path("out") }))).message;
  expect(await refusal(manifest)).toContain("more than once");
  expect(await refusal(path("graph.cypherl"))).toContain("at most 4,096");
});

test.each([
  [[{ fields: ["name", "name"] }], "names a property twice"],
  [[{ fields: ["name"], type: "fulltext", name: "index_343aff4e" }], "an index of its own"],
  [["a", "b"].map((name) => ({ fields: ["name"], type: "fulltext", name })), "Neo4j makes only one"],
])("indexes that Neo4j would not make as they are declared are refused: %j", async (indexes, message) => {
  const { manifest, stagingDir, path } = project(
    { "rows.csv": "id,name\n1,a\n" },
    {
      vertices: [vertex("P", "id", "name")],
      resources: { rows: [{ vertex: "P" }] },
      profile: { vertex_indexes: { P: indexes } },
    },
  );
  expect((await failureOf(exportGraph(manifest, { stagingDir, format, out: path("out") }))).message).toContain(message);
});

test("a sync owns the labels of every dump, since any of them may have been loaded", async () => {
  const { path, write, stagingDir, staged } = project();
  for (const label of ["Cat", "Dog"]) {
    write("n.csv", `id:ID,:LABEL\n1,${label}\n`);
    await exportGraph({ nodes: [path("n.csv")] }, { stagingDir, format, out: path(label) });
  }
  expect(staged("scope.json")).toMatch(/Cat.*Dog/s);
});

test("an export for neo4j-admin names its files as the server will see them", async () => {
  const { manifest, stagingDir, path } = social();
  const { command } = await exportGraph(manifest, {
    stagingDir,
    format: "neo4j-admin",
    out: path("out"),
    serverDir: "/import",
  });
  const text = readFileSync(path("out/import.args"), "utf8");
  expect([command, text]).toEqual([
    expect.stringContaining("@/import/import.args"),
    expect.stringContaining("/import/nodes-0.csv"),
  ]);
  expect(text).not.toContain(path("out"));
});

test.each([
  [{ database: "System" }, "", "holds Neo4j's users"],
  [{}, "2025-07-01T12:00[America/Coyhaique]", "does not know that zone"],
])("a dump with %j of the time %j is refused", async (options, time, message) => {
  const { path, stagingDir } = project({ "n.csv": `id:ID,t:datetime\n1,${time}\n` });
  const exporting = exportGraph({ nodes: [path("n.csv")] }, { stagingDir, format, out: path("out"), ...options });
  expect((await failureOf(exporting)).message).toContain(message);
});

test("a dump can go into the working folder, and is not overwritten there", async () => {
  const [{ manifest }, { folder: cwd }] = [social(), project()];
  const run = () => cli(["export", manifest, "--format", format, "--out", "."], { cwd });
  expect([(await run()).code, (await run()).stderr]).toEqual([
    0,
    expect.stringContaining("already has a whole neo4j.dump"),
  ]);
});
