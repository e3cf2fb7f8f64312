import { chmodSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { exec, exportGraph, fold, load, verify } from "../../src/index.js";
import { AWKWARD_ROWS, awkward } from "../support/awkward.js";
import { foldedGraph } from "../support/folded.js";
import { cypher, readGraph } from "../support/graph.js";
import { loadContract } from "../support/loads.js";
import { LOADED, runAll, startMemgraph, stateOf } from "../support/memgraph.js";
import { filesOf, naiveGraph, narrowInputs, SPEC } from "../support/naive.js";
import { cli, project, ROOT } from "../support/project.js";
import { social } from "../support/social.js";

const open = async (flags) => (await startMemgraph(flags)).uri;

describe("a load into Memgraph", () => loadContract(open, 8, narrowInputs));

/** Without the nanoseconds and the wide integer in a list, which are refused. */
const STORABLE = JSON.parse(
  JSON.stringify(AWKWARD_ROWS).replace(".123456789", ".123456").replace(',"9007199254740993"]', ",-2147483648]"),
);
STORABLE.push({ at: "0001-01-01T00:00:01.000001", xs: Array(50).fill(0.1), ats: ["9999-12-31T23:59:59.999999-18:00"] });

describe.each(["bolt", "snapshot"])("via %s", (via) => {
  test("every type and awkward value is stored exactly, and outlasts a crash", async () => {
    const [server, { manifest, stagingDir }] = [await startMemgraph(), awkward(STORABLE)];
    await load(manifest, { to: server.uri, stagingDir, via });
    await server.crash();
    await verify(manifest, { to: server.uri, stagingDir });
    expect(await readGraph(server.uri)).toEqual(await foldedGraph(stagingDir));
  });

  test("RDF loads", async () => {
    const triples =
      '@prefix e: <http://e.test/> . e:a a e:T, e:U; e:n 1, 2; e:s "x"; e:to e:b, [ e:f 1.5e0 ] . e:b a e:T .';
    const [to, { path, stagingDir }] = [await open(), project({ "a.ttl": triples })];
    await load(path("a.ttl"), { to, stagingDir, via, verify: "values" });
    const graph = await readGraph(to);
    expect([graph.nodes.length, graph]).toEqual([3, await foldedGraph(stagingDir)]);
  });
});

test("any input gives the graph of a naive load by snapshot too", async () => {
  const to = await open();
  const options = { to, via: "snapshot", replace: true, allowEmpty: true, maxRejects: "unlimited" };
  await fc.assert(
    fc.asyncProperty(narrowInputs, async (input) => {
      const { manifest, stagingDir } = project(filesOf(input), SPEC);
      await load(manifest, { ...options, stagingDir });
      expect(await readGraph(to)).toEqual(naiveGraph([input], "merge"));
    }),
    { seed: 3, numRuns: 12, endOnFailure: true },
  );
});

test.each([
  [15, {}, []],
  [17, { at: "2024-01-01T00:00:00Z" }, []],
  [20, {}, ["CREATE EDGE INDEX ON :r(x)", "CREATE CONSTRAINT ON (n:Q) ASSERT n.x IS TYPED POINT"]],
  [24, {}, ["CREATE INDEX ON :Q(x, y)"]],
])(
  "a server goes on writing after a snapshot of format %i, and all outlasts a crash",
  async (_, { at = "" }, schema) => {
    const server = await startMemgraph();
    const [to, { path, stagingDir }] = [server.uri, project({ "n.csv": `id:ID,at:datetime\na,${at}\nb,\n` })];
    await runAll(to, ...schema);
    await load({ nodes: [`P=${path("n.csv")}`] }, { to, stagingDir, via: "snapshot" });
    await runAll(to, "MATCH (a {id: 'a'}) CREATE (a)-[:r]->(:P {id: 'c'})", "MATCH (b {id: 'b'}) DELETE b");
    const before = [await readGraph(to), await stateOf(to)];
    await server.crash();
    expect([await readGraph(to), await stateOf(to)]).toEqual(before);
    expect(before[1].indexes.length + before[1].constraints.length).toBe(3 + schema.length);
  },
);

test("an IMPORT job loads vertices and edges", async () => {
  const [to, { path }] = [await open(), project({ "p.csv": "1,Ann\n2,Bo\n", "k.csv": "1,2,5\n1,2,5\n" })];
  const statements = `BLOCKING IMPORT VERTEX person COLUMNS (id = $0::INT, name = $1) FROM "${path("p.csv")}" FORMAT AS CSV;
    BLOCKING IMPORT EDGE knows FROM (id = $0) TO (id = $1) COLUMNS (since = $2::INT) FROM "${path("k.csv")}" FORMAT AS CSV`;
  await exec(statements, { to, stagingDir: path("jobs") });
  const edge = 'person{id:1n,name:"Ann"}-knows{since:5n}->person{id:2n,name:"Bo"}';
  expect((await readGraph(to)).edges).toEqual([edge, edge]);
});

/** Takes the place of Memgraph's own client, which is a program of its own. */
function consoleFor(input, to) {
  input.write(
    "bin/mgconsole",
    `#!/bin/sh\nexec node ${join(ROOT, "dist/bin/graphfold.js")} query --to ${to} "$(cat)"\n`,
  );
  chmodSync(input.path("bin/mgconsole"), 0o755);
  return { PATH: `${input.path("bin")}:${process.env.PATH}` };
}

test.each([
  ["load-csv", []],
  ["load-csv", ["CREATE CONSTRAINT ON (n:person) ASSERT n.id IS UNIQUE"]],
  ["load-csv", ["CREATE CONSTRAINT ON (n:other) ASSERT n.id IS UNIQUE"]],
  ["memgraph-snapshot", []],
])("the command that a %s export prints loads it, after %j", async (format, schema) => {
  const [server, input] = [await startMemgraph(), social()];
  await runAll(server.uri, ...schema);
  const options = { stagingDir: input.stagingDir, format, dialect: "memgraph", out: input.path("out") };
  const { command } = await exportGraph(input.manifest, options);
  expect((await cli(["-c", command], { command: ["sh"], env: consoleFor(input, server.uri) })).code).toBe(0);
  await server.crash();
  expect(await readGraph(server.uri)).toEqual(input.graph);
  expect((await stateOf(server.uri)).constraints).toEqual(expect.arrayContaining(LOADED.constraints));
});

test("a stored text index finds the rows that the script of a LOAD CSV export loads", async () => {
  const [to, input] = [await open(), social()];
  await runAll(to, "CREATE TEXT INDEX names ON :person(name)");
  const options = { stagingDir: input.stagingDir, format: "load-csv", dialect: "memgraph", out: input.path("out") };
  const { command } = await exportGraph(input.manifest, options);
  expect((await cli(["-c", command], { command: ["sh"], env: consoleFor(input, to) })).code).toBe(0);
  const search = "CALL text_search.search_all('names', 'p3') YIELD node RETURN node.id AS id";
  expect([await readGraph(to), await cypher(to, search)]).toEqual([input.graph, [{ id: 3n }]]);
});

test("the LOAD CSV export stores lists, times and booleans exactly", async () => {
  const rows = STORABLE.slice(3).map(({ any: _, ...row }) => row);
  const [to, { manifest, stagingDir, path }] = [
    await open(),
    awkward([...rows, { ok: true, ns: [1, -2], ss: ["a", "b"] }]),
  ];
  await fold(manifest, { stagingDir });
  const { steps } = await exportGraph(manifest, {
    stagingDir,
    format: "load-csv",
    dialect: "memgraph",
    out: path("out"),
  });
  for (const statement of steps.flat()) await cypher(to, statement);
  expect(await readGraph(to)).toEqual(await foldedGraph(stagingDir));
});
