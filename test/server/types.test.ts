/** Points, times, durations, named zones and early years, and the indexes that queries search by, on every way into Neo4j. */
import { cpSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { resetNeo4j, whileClosed } from "../../scripts/neo4j/server.js";
import { exportGraph, load, verify } from "../../src/index.js";
import { loadDump } from "../support/admin.js";
import { cypher, runFile } from "../support/graph.js";
import { server, startEachTestEmpty, to } from "../support/neo4j.js";
import { failureOf, link, project, typed, vertex } from "../support/project.js";

startEachTestEmpty();
afterAll(() => resetNeo4j(server));

/** Each as the file has it, and as Cypher makes it. */
const VALUES = [
  ["POINT", "{latitude: 59.9, longitude: -10.7}", "point({latitude: 59.9, longitude: -10.7})"],
  ["POINT", "SRID=9157;POINT(1 2 -3e-7)", "point({x: 1, y: 2, z: -3e-7})"],
  ["TIME", "00:30:00.000000001+02:00", 'time("00:30:00.000000001+02:00")'],
  ["TIME", "11:59 pm", 'localtime("23:59")'],
  ["DURATION", "P1Y-2DT-0.25S", 'duration("P1Y-2DT-0.25S")'],
  ["DATETIME", "2020-10-25T02:30+01:00[Europe/Paris]", 'datetime("2020-10-25T02:30+01:00[Europe/Paris]")'],
  ["DATETIME", "1850-01-01T12:00[Europe/Paris]", 'datetime("1850-01-01T12:00[Europe/Paris]")'],
  ["DATETIME", "-0044-03-15T12:00", 'localdatetime("-0044-03-15T12:00")'],
  ["DATE", "0044-03-15 BC", 'date("-0043-03-15")'],
];

function rich(dimensions = 2) {
  const columns = VALUES.flatMap(([type], index) => [`v${index}:${type}`, `l${index}:${type}[]`]);
  const row = Object.fromEntries(
    VALUES.flatMap(([, text], index) => [
      [`v${index}`, text],
      [`l${index}`, [text, text]],
    ]),
  );
  const nodes = [
    { id: 1, ...row, text: "a red fox", vec: [1, 0] },
    { id: 2, text: "a hen", vec: [0, 1] },
  ];
  const indexes = [
    { fields: ["vec"], type: "vector", dimensions: 2, similarity: dimensions === 2 ? "cosine" : "euclidean" },
    { fields: ["text"], type: "fulltext", name: "the `words`" },
  ];
  return project(
    { "nodes.json": JSON.stringify(nodes), "links.json": JSON.stringify({ from: 1, to: 2, ...row }) },
    {
      vertices: [vertex("P", "id", "id:INT", "text", "vec", ...columns)],
      edges: [{ source: "P", target: "P", relation: "R", properties: typed(...columns) }],
      resources: { nodes: { pipeline: [{ vertex: "P" }] }, links: link("P") },
      profile: { vertex_indexes: { P: indexes } },
    },
  );
}

const offline =
  (importer) =>
  async ({ manifest, stagingDir }) => {
    const options = { stagingDir, offline: server.home, importer, replace: true };
    await whileClosed(server, () => load(manifest, options));
    await load(manifest, { ...options, to });
  };

test.each([
  ["Bolt", ({ manifest, stagingDir }) => load(manifest, { stagingDir, to })],
  ["its own store", offline("graphfold")],
  ["neo4j-admin", offline("neo4j-admin")],
  [
    "a dump",
    async ({ manifest, stagingDir, path }) => {
      await exportGraph(manifest, { stagingDir, format: "neo4j-dump", out: path("out") });
      await whileClosed(server, () => loadDump(path("out")));
      await cypher(to, "CALL db.awaitIndexes(120)");
    },
  ],
  [
    "LOAD CSV",
    async ({ manifest, stagingDir, path }) => {
      await exportGraph(manifest, { stagingDir, format: "load-csv", out: path("out"), serverDir: "types" });
      cpSync(path("out"), join(server.home, "import/types"), { recursive: true });
      await runFile(to, path("out/load.cypher"));
    },
  ],
])("by %s", async (_, run) => {
  const made = rich();
  await run(made);
  const equal = VALUES.flatMap(([, , value], index) =>
    ["n", "r"].map((owner) => `${owner}.v${index} = ${value} AND ${owner}.l${index} = [${value}, ${value}]`),
  );
  expect(await cypher(to, `MATCH (n)-[r]->() RETURN [${equal}] AS equal`)).toEqual([{ equal: equal.map(() => true) }]);
  await verify(made.manifest, { stagingDir: made.stagingDir, to });
  const found = (call) => cypher(to, `CALL db.index.${call} YIELD node RETURN node.id AS id`);
  expect(await found("vector.queryNodes('P_vec_vector', 1, [0.1, 0.9])")).toEqual([{ id: 2n }]);
  expect(await found("fulltext.queryNodes('the `words`', 'fox')")).toEqual([{ id: 1n }]);
});

test("a stored index of another definition is refused before the wipe", async () => {
  const [first, second] = [rich(), rich(3)];
  await load(first.manifest, { stagingDir: first.stagingDir, to });
  const { message } = await failureOf(load(second.manifest, { stagingDir: second.stagingDir, to, replace: true }));
  expect([message, await cypher(to, "MATCH (n) RETURN count(n) AS n")]).toEqual([
    expect.stringContaining("DROP INDEX `P_vec_vector`"),
    [{ n: 2n }],
  ]);
});
