import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { generate, load } from "../../src/index.js";
import { storeCounter } from "../../src/targets/neo4j/store/countstore.js";
import { RecordFile } from "../../src/targets/neo4j/store/records.js";
import { range } from "../../src/util/lists.js";
import { failureOf, project, start, vertex } from "../support/project.js";
import { social } from "../support/social.js";

/** The files by which an installation is known. Its neo4j-admin cannot be run. */
function installation(jars = ["neo4j-kernel-5.26.3.jar"], settings = "") {
  const files = Object.fromEntries(jars.map((jar) => [`lib/${jar}`, ""]));
  const { folder, path } = project({ ...files, "bin/neo4j-admin": "", "conf/neo4j.conf": settings });
  const nodes = () => storeCounter(path("data/databases/neo4j"))({ of: "nodes" });
  return { offline: folder, path, nodes };
}

test.each([
  [["neo4j-kernel-5.26.3.jar"], "", "graphfold writes the store"],
  [["neo4j-kernel-api-2026.08.0.jar", "neo4j-kernel-2026.08.0.jar"], "#db.format=block", "graphfold writes the store"],
  [["neo4j-kernel-5.26.3.jar"], "db.format = standard", "neo4j-admin writes the store: db.format is standard"],
  [
    ["neo4j-kernel-5.26.3.jar", "neo4j-enterprise-5.26.3.jar"],
    "",
    "neo4j-admin writes the store: this is the Enterprise",
  ],
  [["neo4j-kernel-5.20.0.jar"], "", "neo4j-admin writes the store: Neo4j 5.20.0 is older"],
  [["neo4j-kernel-2027.01.0.jar"], "", "neo4j-admin writes the store: graphfold's own is not tested"],
  [[], "", "neo4j-admin writes the store: its lib folder"],
])("with %j and the settings %j, %s", async (jars, settings, notice) => {
  const [{ manifest, stagingDir }, { offline }, notices] = [social(), installation(jars, settings), []];
  const onProgress = ({ message }) => message && notices.push(message);
  await load(manifest, { offline, stagingDir, onProgress }).catch(() => {});
  expect(notices).toEqual([expect.stringContaining(notice)]);
});

test("--importer graphfold is refused for a Neo4j that could not open its store", async () => {
  const [{ manifest, stagingDir }, { offline }] = [social(), installation(["neo4j-kernel-4.4.1.jar"])];
  const { message } = await failureOf(load(manifest, { offline, stagingDir, importer: "graphfold" }));
  expect(message).toContain("Neo4j 4.4.1 is older than 5.26");
});

test("values that would break a constraint are refused, since the server would start with a failed index", async () => {
  const { offline, path } = installation();
  const { manifest, stagingDir } = project(
    { "rows.csv": "id,name\n1,a\n2,a\n" },
    {
      vertices: [vertex("P", "id", "name")],
      resources: { rows: [{ vertex: "P" }] },
      profile: { vertex_indexes: { P: [{ fields: ["name"], unique: true }] } },
    },
  );
  expect((await failureOf(load(manifest, { offline, stagingDir }))).message).toContain('has "a" more than once');
  expect(existsSync(path("data"))).toBe(false);
});

test("the log goes where the settings put it", async () => {
  const { manifest, stagingDir } = social();
  const { offline, path } = installation(undefined, "server.directories.transaction.logs.root=logs");
  const { notices } = await load(manifest, { offline, stagingDir, database: "Shop" });
  expect(notices).toContainEqual(expect.stringContaining("To serve shop, set initial.dbms.default_database"));
  expect([readdirSync(path("data/logs")), readdirSync(path("data/databases"))]).toEqual([["shop"], ["shop"]]);
});

test("a neo4j.conf that is a folder, as on Kubernetes, has a file for each setting", async () => {
  const [{ manifest, stagingDir }, { offline, path }] = [social(), installation()];
  rmSync(path("conf/neo4j.conf"));
  mkdirSync(path("conf/neo4j.conf/..data"), { recursive: true });
  writeFileSync(path("conf/neo4j.conf/server.directories.data"), "volume");
  await load(manifest, { offline, stagingDir });
  expect(readdirSync(path("volume/databases"))).toEqual(["neo4j"]);
});

test.each([
  ["server.directories.data=$(cat /etc/place)", {}, "cannot tell how Neo4j reads"],
  ["dbms.directories.data=données", {}, "cannot tell how Neo4j reads"],
  ["initial.dbms.default_database=../up", {}, "is not the name of a Neo4j database"],
  ["", { database: "system", replace: true }, "holds Neo4j's users"],
])("the settings %j with %j are refused", async (settings, options, message) => {
  const [{ manifest, stagingDir }, { offline }] = [social(), installation(undefined, settings)];
  expect(await failureOf(load(manifest, { offline, stagingDir, ...options }))).toMatchObject({
    exitCode: 2,
    message: expect.stringContaining(message),
  });
});

test.each(["SIGKILL", "SIGTERM"])("%s while the store is written leaves the old database whole", async (signal) => {
  const [{ manifest, stagingDir }, { offline, path, nodes }] = [social(), installation()];
  await load(manifest, { offline, stagingDir });
  const contents = () =>
    ["databases", "transactions"]
      .flatMap((root) =>
        readdirSync(path("data", root, "neo4j"), { recursive: true }).map((name) => path("data", root, "neo4j", name)),
      )
      .map((file) => statSync(file).isFile() && readFileSync(file, "latin1"));
  const before = contents();
  const people = await generate({ out: path("people"), people: 60_000, duplicates: 0 });
  const { child, done } = start([
    "load",
    people.manifest,
    "--offline",
    offline,
    "--replace",
    "--staging-dir",
    stagingDir,
  ]);
  const hasBegun = () => existsSync(path("data/databases/.neo4j.partial/databases/neo4j"));
  await expect.poll(hasBegun, { timeout: 60_000, interval: 2 }).toBe(true);
  child.kill(signal);
  expect((await done).code).not.toBe(0);
  expect(contents()).toEqual(before);
  await load(people.manifest, { offline, stagingDir, replace: true });
  expect([nodes(), readdirSync(path("data/databases"))]).toEqual([60_000, ["neo4j"]]);
});

test.each([1, 2, 3, 4])(
  "after a crash at rename %i of the swap, the next command finds one whole database",
  async (step) => {
    const [{ manifest, stagingDir }, old, next] = [social(), installation(), installation()];
    await load(manifest, { offline: old.offline, stagingDir });
    await load((await generate({ out: next.path("people"), people: 50 })).manifest, {
      offline: next.offline,
      stagingDir,
    });
    const logOf = ({ path }) => readFileSync(path("data/transactions/neo4j/checkpoint.0"));
    const expected = step < 4 ? [12, logOf(old)] : [50, logOf(next)];
    const renames = ["transactions", "databases"].flatMap((root) => [
      [old.path("data", root, "neo4j"), old.path("data", root, ".neo4j.old")],
      [next.path("data", root, "neo4j"), old.path("data", root, "neo4j")],
    ]);
    for (const [from, to] of renames.slice(0, step)) renameSync(from, to);
    // As a server leaves it that was started in between.
    mkdirSync(old.path("data/databases/neo4j"), { recursive: true });
    expect((await failureOf(load(manifest, { offline: old.offline, stagingDir }))).message).toContain("is not empty");
    expect([old.nodes(), logOf(old)]).toEqual(expected);
    for (const root of ["transactions", "databases"])
      expect(readdirSync(join(old.offline, "data", root))).toEqual(["neo4j"]);
  },
);

test("records past 4 GiB of a file lie where Neo4j looks for them", () => {
  const file = new RecordFile(project().folder, "properties");
  const [first, records] = [199 * 600_000 - 1, Buffer.from(range(3 * 41))];
  file.write(first, records);
  expect([file.read(first, 3), statSync(file.path).size]).toEqual([records, 8192 * 600_000 + 2 * 41]);
});
