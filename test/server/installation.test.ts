import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, chownSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { launch, prepareNeo4j, stopNeo4j, whileClosed } from "../../scripts/neo4j/server.js";
import { load } from "../../src/index.js";
import { cypher } from "../support/graph.js";
import { server, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, failureOf, project, ROOT, vertex } from "../support/project.js";

startEachTestEmpty();

/** Loads one node with this name. */
function loadOffline(home, name, options) {
  const spec = { vertices: [vertex("P", "name")], resources: { rows: [{ vertex: "P" }] } };
  const { manifest, stagingDir } = project({ "rows.csv": `name\n${name}\n` }, spec);
  return load(manifest, { offline: home, stagingDir, ...options });
}

/** The write shows that the server can change the store, and not only read it. */
const served = async (uri) =>
  (await cypher(uri, "MATCH (p:P) SET p.seen = true RETURN p.name AS name")).map(({ name }) => name);

test("--offline leaves an empty database that has its owner's constraints, unless --replace is given", async () => {
  await cypher(to, "CREATE CONSTRAINT owners FOR (c:Customer) REQUIRE c.email IS UNIQUE");
  expect(await whileClosed(server, () => failureOf(loadOffline(server.home, "new")))).toMatchObject({
    exitCode: 2,
    message: expect.stringMatching(/indexes or constraints.*--replace/),
  });
  expect(await cypher(to, "SHOW CONSTRAINTS YIELD name")).toEqual([{ name: "owners" }]);
  await whileClosed(server, () => loadOffline(server.home, "new", { replace: true }));
  expect(await served(to)).toEqual(["new"]);
});

test("--offline writes the database that the server serves, under the settings' new and old names", async () => {
  const [conf, elsewhere] = [join(server.home, "conf/neo4j.conf"), project()];
  const usual = readFileSync(conf, "utf8");
  onTestFinished(() => whileClosed(server, () => writeFileSync(conf, usual)));
  const cases = [
    [
      "graphfold",
      `dbms.default_database=ignored
      initial.dbms.default_database=Shop
      dbms.directories.data : ${elsewhere.path("ends in a space ")}
      dbms.directories.transaction.logs.root=wal`,
    ],
    [
      "neo4j-admin",
      `dbms.default_database sales
      server.directories.data=${elsewhere.path("new")}
      dbms.directories.data=ignored
      dbms.directories.transaction.logs.root=${elsewhere.path("logs")}
      internal.server.directories.databases.root=${elsewhere.path("stores")}`,
    ],
  ];
  for (const [importer, settings] of cases) {
    await whileClosed(server, () => {
      writeFileSync(conf, `${usual}${settings}\n`);
      return loadOffline(server.home, importer, { importer, replace: true });
    });
    expect(await served(to)).toEqual([importer]);
  }
});

const NOBODY = 65534;
const asNobody = ["--reuid", `${NOBODY}`, "--regid", `${NOBODY}`, "--clear-groups"];
const canRunAsNobody = spawnSync("setpriv", [...asNobody, "test", "-r", join(ROOT, "package.json")]).status === 0;

test.runIf(canRunAsNobody)("--offline as root gives its files to the user that the server runs as", async () => {
  const own = await prepareNeo4j();
  onTestFinished(() => stopNeo4j(own));
  const [java, data] = [join(own.home, "bin/java"), join(own.home, "data")];
  writeFileSync(java, `#!/bin/sh\nexec setpriv ${asNobody.join(" ")} '${own.installation.java}' "$@"\n`, {
    mode: 0o755,
  });
  execFileSync("chown", ["-hR", `${NOBODY}:${NOBODY}`, own.home]);
  const ownedByRoot = () => execFileSync("find", [".", "-user", "0"], { cwd: own.home, encoding: "utf8" });

  await loadOffline(own.home, "first", { importer: "neo4j-admin" });
  expect(ownedByRoot()).toBe("");
  await launch({ ...own, installation: { ...own.installation, java } });
  expect(await served(own.uri)).toEqual(["first"]);

  await cypher(own.uri, "MATCH (n) DELETE n");
  await whileClosed(own, async () => {
    rmSync(join(own.home, "logs"), { recursive: true });
    for (const folder of [own.home, data]) {
      chownSync(folder, 0, 0);
      chmodSync(folder, 0o777);
    }
    const before = ownedByRoot();
    const { folder, path, stagingDir } = project({ "a.nt": "<urn:a> <urn:p> <urn:b> ." });
    chmodSync(folder, 0o777);
    const asThirdUser = { uid: NOBODY - 1, gid: NOBODY - 1 };
    const args = ["load", path("a.nt"), "--offline", own.home, "--staging-dir", stagingDir];
    expect(await cli(args, asThirdUser)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Another user owns"),
    });
    await loadOffline(own.home, "second");
    expect(ownedByRoot()).toBe(before);
  });
  expect(await served(own.uri)).toEqual(["second"]);
});
