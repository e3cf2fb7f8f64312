import neo4j from "neo4j-driver";
import { expect, onTestFinished, test } from "vitest";
import { pack, Structure, TAGS } from "../../scripts/bolt/packstream.js";
import { tagOf } from "../../scripts/bolt/proxy.js";
import { Connection } from "../../src/targets/bolt/connection.js";
import { Prepacked } from "../../src/targets/bolt/internals.js";
import { readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, ROOT } from "../support/project.js";
import { social } from "../support/social.js";

startEachTestEmpty();

const URIS = ["bolt", "neo4j"].map((scheme) => [scheme, to.replace(/^\w+/, scheme)]);

/** Each gives the one value of a statement: by graphfold's connection, and by a driver of the user's own. */
function askers(uri) {
  const connection = new Connection({ uri });
  const driver = neo4j.driver(uri, undefined, { useBigInt: true, telemetryDisabled: true });
  onTestFinished(() => Promise.all([connection.close(), driver.close()]));
  return {
    ours: async (statement) => (await connection.query(statement))[0].value,
    theirs: async (statement) => (await driver.session().run(statement)).records[0].get("value"),
  };
}

test.each(URIS)("only graphfold's connection sends bytes as they are: %s", async (_, uri) => {
  const { ours, theirs } = askers(uri);
  const statement = { text: "RETURN $value AS value", parameters: { value: new Prepacked(pack([7n])) } };
  expect(await ours(statement)).toEqual([7n]);
  expect(Object.keys(await theirs(statement))).toEqual(["chunks"]);
});

test("only graphfold's connection reads a time with a negative fraction", async () => {
  const proxy = await proxyTo();
  const record = pack(new Structure(TAGS.RECORD, [[new Structure(0x64, [0n, -500_000_000n])]]));
  proxy.handler = async (message, link) =>
    (await link.forward(message)).map((reply) => (tagOf(reply) === TAGS.RECORD ? record : reply));
  const { ours, theirs } = askers(proxy.uri);
  expect(`${await ours("RETURN 1 AS value")}`).toBe("1969-12-31T23:59:59.500000000");
  expect(await theirs("RETURN 1 AS value").then(String, String)).not.toContain("59.5");
});

test.each(URIS)("a load by the library leaves the driver's prototypes as they were: %s", async (_, uri) => {
  const { manifest, options, graph } = social();
  // In a process of its own, to see the prototypes before graphfold is imported.
  const script = `import assert from "node:assert";
    import neo4j from "neo4j-driver";
    import internals from "neo4j-driver-bolt-connection";
    const { Packer, Unpacker } = internals.packstream.v1;
    const classes = [Packer, Unpacker, neo4j.Driver, neo4j.Session, internals.PooledConnectionProvider];
    const methods = () => classes.map(({ prototype }) => Object.getOwnPropertyDescriptors(prototype));
    const before = methods();
    const { load } = await import("./dist/src/index.js");
    await load(...JSON.parse(process.argv[1]));
    assert.deepStrictEqual(methods(), before);`;
  const command = [process.execPath, "--input-type=module", "-e", script];
  const { code, stderr } = await cli([JSON.stringify([manifest, options(uri)])], { command, cwd: ROOT });
  expect([code, await readGraph(to)], stderr).toEqual([0, graph]);
});

test.each(URIS)("the bundled executable loads: %s", async (_, uri) => {
  const { args, graph } = social();
  const { code, stderr } = await cli(args(uri));
  expect([code, await readGraph(to)], stderr).toEqual([0, graph]);
});
