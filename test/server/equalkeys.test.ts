import { expect, test } from "vitest";
import { whileClosed } from "../../scripts/neo4j/server.js";
import { load } from "../../src/index.js";
import { single } from "../support/folded.js";
import { cypher } from "../support/graph.js";
import { server, startEachTestEmpty, to } from "../support/neo4j.js";
import { failureOf, project } from "../support/project.js";

startEachTestEmpty();

const jsonLines = (name, values) => values.map((value, n) => `{"n":${n},"${name}":${value}}`).join("\n");

test.each([
  ["over Bolt", (manifest, stagingDir) => load(manifest, { to, stagingDir, verify: "values" })],
  [
    "offline",
    (manifest, stagingDir) => whileClosed(server, () => load(manifest, { offline: server.home, stagingDir })),
  ],
])("keys that Neo4j's constraint takes for equal are one node, and others are two, %s", async (_, write) => {
  const equal = [
    "1",
    "1.0",
    "10000000000000000",
    "1e16",
    "-1000000000000000",
    "-1e15",
    "4611686018427387904",
    "4.611686018427388e18",
  ];
  const different = [
    "9007199254740993",
    "9007199254740992.0",
    "9223372036854775807",
    "9223372036854775808.0",
    "0.5",
    '"1"',
  ];
  const files = { "rows.jsonl": jsonLines("id", [...equal, ...different, "0", "0.0", "-0.0"]) };
  const { manifest, stagingDir } = project(files, single(["id", "n"]));
  await write(manifest, stagingDir);
  await cypher(to, "CALL db.awaitIndexes()");
  expect(await cypher(to, "SHOW INDEXES YIELD state, properties WHERE properties = ['id'] RETURN state")).toEqual([
    { state: "ONLINE" },
  ]);
  const rows = await cypher(to, "MATCH (p:P) RETURN p.n AS n ORDER BY n");
  expect(rows.map(({ n }) => Number(n))).toEqual([1, 3, 5, 7, 8, 9, 10, 11, 12, 13, 16]);
});

test("one instant at two offsets is two keys, as it is to the constraint", async () => {
  const times = ['"2024-01-01T12:00:00Z"', '"2024-01-01T12:00:00+00:00"', '"2024-01-01T13:00:00+01:00"'];
  const { manifest, stagingDir } = project({ "rows.jsonl": jsonLines("id", times) }, single(["id:DATETIME", "n"]));
  await load(manifest, { to, stagingDir, verify: "values" });
  expect(await cypher(to, "MATCH (p:P) RETURN p.n AS n ORDER BY n")).toEqual([{ n: 1n }, { n: 2n }]);
});

test.each([
  ["10000000000000000", "1e16"],
  ["[1,2]", "[1.0,2.0]"],
])("%s and %s under a unique index are refused before anything is written", async (...values) => {
  const profile = { vertex_indexes: { P: [{ fields: ["v"], unique: true }] } };
  const { manifest, stagingDir } = project(
    { "rows.jsonl": jsonLines("v", values) },
    { ...single(["n", "v"]), profile },
  );
  expect((await failureOf(load(manifest, { to, stagingDir }))).message).toContain("more than once");
  expect(await cypher(to, "MATCH (p) RETURN count(p) AS n")).toEqual([{ n: 0n }]);
});

test.each([{ merge: true }, { sync: true }])("%j changes the sign of a stored zero", async (mode) => {
  const { manifest, stagingDir, write } = project({ "rows.jsonl": '{"id":1,"x":0.0}' }, single(["id", "x:FLOAT"]));
  await load(manifest, { to, stagingDir });
  write("rows.jsonl", '{"id":1,"x":-0.0}');
  await load(manifest, { to, stagingDir, ...mode });
  expect(await cypher(to, "MATCH (n) RETURN n.x AS x")).toEqual([{ x: -0 }]);
});
