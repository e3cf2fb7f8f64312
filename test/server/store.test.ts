/** Stores that graphfold writes itself, as Neo4j's own checker and a running server find them. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { resetNeo4j, whileClosed } from "../../scripts/neo4j/server.js";
import { seededRandom } from "../../src/generate/random.js";
import { load, verify } from "../../src/index.js";
import { groupBy, range, sum } from "../../src/util/lists.js";
import { admin, expectConsistent, indexStates } from "../support/admin.js";
import { anyRows } from "../support/anyrows.js";
import { AWKWARD_ROWS, awkward } from "../support/awkward.js";
import { cypher, readGraph } from "../support/graph.js";
import { filesOf, inputs, naiveGraph, SPEC } from "../support/naive.js";
import { server, to } from "../support/neo4j.js";
import { project, typed, vertex } from "../support/project.js";

afterAll(() => resetNeo4j(server));

const OWN = { offline: server.home, importer: "graphfold", replace: true };

test("every type of value is stored exactly, and survives a dump and a load", async () => {
  const rows = [...AWKWARD_ROWS, { s: "é".repeat(3e6) }, ...anyRows(18, 2500)];
  const { manifest, stagingDir, folder } = awkward(rows);
  await whileClosed(server, async () => {
    await load(manifest, { ...OWN, stagingDir, workers: 3 });
    await expectConsistent();
    await admin("dump", `--to-path=${folder}`);
    rmSync(join(server.home, "data"), { recursive: true });
    await admin("load", `--from-path=${folder}`);
  });
  expect(await indexStates()).toEqual(["LOOKUP ONLINE", "LOOKUP ONLINE", "UNIQUE ONLINE", "UNIQUE ONLINE"]);
  const { runs } = await verify(manifest, { to, stagingDir });
  expect(runs.map(({ verified }) => verified)).toEqual(Array(4).fill(rows.length));
});

test("any input gives the graph of a naive row-by-row load", () =>
  fc.assert(
    fc.asyncProperty(inputs, async (input) => {
      const { manifest, stagingDir } = project(filesOf(input), SPEC);
      await whileClosed(server, () =>
        load(manifest, { ...OWN, stagingDir, allowEmpty: true, maxRejects: "unlimited" }),
      );
      expect(await readGraph(to)).toEqual(naiveGraph([input], "merge"));
    }),
    { seed: 3, numRuns: 4, endOnFailure: true, examples: [[{ rows: [], links: [] }]] },
  ));

/** Hubs, nodes on either side of the degree at which they are dense, loops, and up to a dozen of 600 labels. */
function tangledGraph() {
  const random = seededRandom(18);
  const below = (limit) => Math.floor(random() * limit);
  const combinations = range(300).map((index) => [...new Set(range(index % 13).map(() => `L${below(600)}`))]);
  const nodes = range(20_000).map((id) => ({ id, labels: ["N", ...combinations[below(300)]] }));
  const skewed = () => Math.floor(random() ** 4 * 19_000);
  const edges = range(90_000).map((n) => {
    const from = skewed();
    return { from, to: n % 9 ? skewed() : from, type: `T${below(1 + below(40))}`, n };
  });
  for (const degree of [49, 50, 51])
    for (const n of range(degree)) edges.push({ from: 19_500 + degree, to: n, type: "T1", n: -n });
  const files = {
    "nodes.csv": ["id:ID{id-type:long},:LABEL", ...nodes.map(({ id, labels }) => `${id},${labels.join(";")}`)],
    "edges.csv": [":START_ID,:END_ID,:TYPE,n:long", ...edges.map((edge) => Object.values(edge).join())],
  };
  return {
    nodes,
    edges,
    ...project(Object.fromEntries(Object.entries(files).map(([name, lines]) => [name, lines.join("\n")]))),
  };
}

/** Asks in the ways that read a chain's stored length, a lookup index and the count store. */
async function expectShape(nodes, edges) {
  const [outOf, into] = [groupBy(edges, (edge) => edge.from), groupBy(edges, (edge) => edge.to)];
  const degreesOf = ({ id }) => {
    const [out, all] = [outOf.get(id) ?? [], into.get(id) ?? []];
    const others = all.filter(({ from }) => from !== id);
    return `${[id, out.length, all.length, out.length + others.length, out.filter(({ type }) => type === "T1").length]}`;
  };
  const degrees = await cypher(
    to,
    `MATCH (n:N) RETURN [toInteger(n.id), COUNT { (n)-->() }, COUNT { (n)<--() }, COUNT { (n)--() }, COUNT { (n)-[:T1]->() }] AS row`,
  );
  expect(degrees.map(({ row }) => `${row}`).sort()).toEqual(nodes.map(degreesOf).sort());
  const label = nodes.find(({ labels }) => labels.length > 9).labels[5];
  const labelled = new Set(nodes.flatMap(({ id, labels }) => (labels.includes(label) ? id : [])));
  const ofType = edges.filter(({ type }) => type === "T2");
  const answers = [];
  for (const query of [
    `MATCH (n:${label}) RETURN sum(toInteger(n.id))`,
    "MATCH ()-[r:T2]->() RETURN sum(r.n)",
    `MATCH ()-[r:T2]->(:${label}) RETURN count(r)`,
  ])
    answers.push(Number((await cypher(to, `${query} AS n`))[0].n));
  expect(answers).toEqual([
    sum([...labelled]),
    sum(ofType.map(({ n }) => n)),
    ofType.filter((edge) => labelled.has(edge.to)).length,
  ]);
}

test("degrees, labels and types are right, also after the server has written and deleted", async () => {
  const { nodes, edges, path, stagingDir } = tangledGraph();
  const input = { nodes: [path("nodes.csv")], relationships: [path("edges.csv")] };
  await whileClosed(server, async () => {
    await load(input, { ...OWN, stagingDir });
    await expectConsistent();
  });
  await verify(input, { to, stagingDir });
  await expectShape(nodes, edges);

  const added = range(3000).map((n) => ({ from: 19_549 + (n % 3), to: 7 * (n % 2000) + 1, type: "T1", n }));
  await cypher(to, "MATCH ()-[r]->() WHERE r.n % 3 = 1 DELETE r");
  await cypher(to, "MATCH (n:N) WHERE toInteger(n.id) % 7 = 0 AND toInteger(n.id) < 19000 DETACH DELETE n");
  await cypher(
    to,
    `UNWIND range(0, 2999) AS n MATCH (a:N {id: 19549 + n % 3}), (b:N {id: 7 * (n % 2000) + 1})
     CREATE (a)-[:T1 {n: n, text: "a text that is too long to be kept in a property's own record", list: [n]}]->(b)`,
  );
  await cypher(to, "CREATE (:N:New {id: 20000})");
  const stays = (id) => id % 7 > 0 || id >= 19_000;
  await expectShape(
    [...nodes.filter(({ id }) => stays(id)), { id: 20_000, labels: ["N"] }],
    [...edges.filter((edge) => edge.n % 3 !== 1 && stays(edge.from) && stays(edge.to)), ...added],
  );
  await expect(cypher(to, "CREATE (:N {id: 1})")).rejects.toThrow("already exists");
  await whileClosed(server, expectConsistent);
});

test("the manifest's indexes and constraints come up with the database, as a load over Bolt makes them", async () => {
  const { manifest, stagingDir } = project(
    { "rows.csv": "id,name,town,n\n1,a,x,5\n2,b,x,6\n" },
    {
      vertices: [vertex("P", "id", "id:INT", "name"), vertex("Q", "town")],
      edges: [{ source: "P", target: "Q", relation: "IN", properties: typed("n:INT") }],
      resources: { rows: [{ vertex: "P" }, { vertex: "Q" }] },
      profile: {
        vertex_indexes: { P: [{ fields: ["name", "id"], unique: false }] },
        edge_specs: [{ source: "P", target: "Q", relation: "IN", indexes: [{ fields: ["n"], unique: true }] }],
      },
    },
  );
  const statements = async () => [
    // Each release has its own names for the two lookup indexes.
    (await cypher(to, "SHOW INDEXES YIELD createStatement"))
      .map(({ createStatement }) => createStatement.replace(/LOOKUP INDEX `\w+`/, "LOOKUP"))
      .sort(),
    await cypher(to, "SHOW CONSTRAINTS YIELD createStatement"),
  ];
  await resetNeo4j(server);
  await load(manifest, { to, stagingDir });
  const overBolt = await statements();
  await whileClosed(server, () => load(manifest, { ...OWN, stagingDir }));
  expect(await indexStates()).toEqual(
    ["LOOKUP", "LOOKUP", "RANGE", "UNIQUE", "UNIQUE", "UNIQUE"].map((kind) => `${kind} ONLINE`),
  );
  expect(await statements()).toEqual(overBolt);
  await expect(cypher(to, "CREATE ()-[:IN {n: 6}]->()")).rejects.toThrow("already exists");
});
