import fc from "fast-check";
import { beforeEach, expect, test } from "vitest";
import { clear, load, verify } from "../../src/index.js";
import { cypher, readGraph } from "./graph.js";
import { inputs as anyInputs, filesOf, naiveGraph, policies, SPEC } from "./naive.js";
import { countsOf, failureOf, project, start, vertex } from "./project.js";
import { at, commits, EDGE_WRITE, loseReply, NODE_WRITE, startProxy } from "./proxy.js";
import { SOCIAL, social } from "./social.js";

/** What users count on, of every server. `open` gives the URI of an empty database. */
export function loadContract(open, runs, inputs = anyInputs) {
  let to = "";
  beforeEach(async () => {
    to = await open();
  });

  const tuning = fc.record({
    workers: fc.integer({ min: 1, max: 3 }),
    chunkSize: fc.integer({ min: 1, max: 20 }),
    onDuplicate: policies,
  });

  test("any input gives the graph of a naive row-by-row load", () =>
    fc.assert(
      fc.asyncProperty(inputs, tuning, async (input, options) => {
        to = await open();
        const { manifest, stagingDir } = project(filesOf(input), SPEC);
        const { runs } = await load(manifest, {
          ...options,
          to,
          stagingDir,
          maxRejects: "unlimited",
          verify: "values",
        });
        expect(await readGraph(to)).toEqual(naiveGraph([input], options.onDuplicate));
        for (const run of runs) expect(run.skipped + run.rejected + run.duplicates + run.verified).toBe(run.read);
      }),
      { seed: 1, numRuns: runs, endOnFailure: true },
    ));

  test("a merge gives the graph of two naive loads, and a second merge writes nothing", () =>
    fc.assert(
      fc.asyncProperty(inputs, inputs, tuning, async (first, second, options) => {
        to = await open();
        const common = { ...options, to, maxRejects: "unlimited", merge: true };
        const [one, two] = [first, second].map((input) => project(filesOf(input), SPEC));
        await load(one.manifest, { ...common, stagingDir: one.stagingDir });
        await load(two.manifest, { ...common, stagingDir: two.stagingDir, verify: "values" });
        const again = await load(two.manifest, { ...common, stagingDir: two.stagingDir });
        expect(again.runs.map(({ written }) => written)).toEqual([0, 0, 0, 0]);
        expect(await readGraph(to)).toEqual(naiveGraph([first, second], options.onDuplicate));
      }),
      { seed: 2, numRuns: Math.ceil(runs / 2), endOnFailure: true },
    ));

  test("dates, times and awkward names are stored as written", async () => {
    const [label, name] = ["a`b \"c' $d", "x`}) DELETE n //"];
    const { manifest, stagingDir } = project(
      {
        "rows.csv": `${name},day,local,zoned,days\nk,2024-02-29,2024-02-29 10:11:12.5,2024-02-29T10:11:12-02:30,2024-01-01;2024-01-02\n`,
      },
      {
        vertices: [vertex(label, name, name, "day:DATE", "local:DATETIME", "zoned:DATETIME", "days:DATE[]")],
        resources: { rows: [{ vertex: label }] },
      },
    );
    await load(manifest, { to, stagingDir, verify: "values" });
    expect((await readGraph(to)).nodes).toEqual([
      `${label}{day:<2024-02-29>,days:[<2024-01-01>,<2024-01-02>],local:<2024-02-29T10:11:12.500000000>,${name}:"k",zoned:<2024-02-29T10:11:12-02:30>}`,
    ]);
  });

  test.each([
    ["nodes", NODE_WRITE],
    ["edges", EDGE_WRITE],
  ])("a commit of %s whose reply is lost is not written twice", async (_, pattern) => {
    const { manifest, options, graph } = social();
    const proxy = await startProxy(to);
    const fault = at(proxy, commits(pattern), 2, loseReply);
    expect((await load(manifest, options(proxy.uri))).retries).toBeGreaterThan(0);
    expect(fault.struck).toBe(true);
    expect(await readGraph(to)).toEqual(graph);
  });

  test.each([
    ["nodes", NODE_WRITE],
    ["edges", EDGE_WRITE],
  ])("a load killed among its %s resumes", async (_, pattern) => {
    const { args, manifest, options, graph } = social();
    const proxy = await startProxy(to);
    const { child, done } = start(args(proxy.uri));
    at(proxy, commits(pattern), 2, ({ pass }) => child.kill("SIGKILL") && pass());
    expect((await done).signal).toBe("SIGKILL");
    expect((await load(manifest, options(proxy.uri))).resumed).toBe(true);
    expect(await readGraph(to)).toEqual(graph);
  });

  test("a finished load writes nothing again, and notices a deleted edge", async () => {
    const { manifest, options } = social();
    await load(manifest, options(to));
    expect(countsOf(await load(manifest, options(to)), "written")).toEqual({ person: 0, paid: 0 });
    await cypher(to, "MATCH ()-[r {tx: 4}]->() DELETE r");
    expect(await failureOf(load(manifest, options(to)))).toMatchObject({
      exitCode: 4,
      message: expect.stringContaining("29 stored, 30 expected"),
    });
  });

  test.each([
    {
      "MATCH (n {id: 3}) SET n.name = 'x'": '(:person {id: 3}) has {name: "x"} where the input has {name: "p3"}',
      "MATCH ()-[r {tx: 4}]->() SET r.tx = 4.0":
        "(:person {id: 2})-[:paid]->(:person {id: 0}) has {tx: 4.0} where the input has {tx: 4}",
      "MATCH ()-[r {tx: 8}]->() DELETE r": "(:person {id: 4})-[:paid]->(:person {id: 0}) is missing",
    },
    {
      "MATCH (a)-[r {tx: 4}]->(), (b {id: 9}) CREATE (a)-[:paid {tx: 4, sum: 2.0}]->(b) DELETE r":
        "(:person {id: 2})-[:paid]->(:person {id: 9}) is stored",
      "MATCH (n {id: 3}) CREATE (:person {id: 99})": "(:person {id: 99}) is stored",
      "MATCH (n {id: 3}) SET n:admin": "(:admin:person {id: 3}) is stored",
    },
  ])("verify names each kind of difference: %#", async (damages) => {
    const { manifest, options } = social();
    await load(manifest, options(to));
    for (const damage of Object.keys(damages)) await cypher(to, damage);
    const { exitCode, message } = await failureOf(verify(manifest, options(to)));
    expect(exitCode).toBe(4);
    for (const expected of Object.values(damages)) expect(message).toContain(expected);
  });

  test("a merge joins edges to stored vertices, and rejects the others", async () => {
    const first = social();
    await load(first.manifest, first.options(to));
    const { manifest, stagingDir, rejects } = project(
      { "people.csv": "id,name\n50,new\n", "payments.csv": "from,to,tx\n50,3,100\n50,77,101\n" },
      SOCIAL,
    );
    expect((await failureOf(load(manifest, { to, stagingDir, merge: true }))).exitCode).toBe(3);
    expect(await readGraph(to)).toEqual(first.graph);
    const summary = await load(manifest, { to, stagingDir, merge: true, maxRejects: 1 });
    expect(countsOf(summary, "written")).toEqual({ person: 1, paid: 1 });
    expect(rejects()).toMatchObject([{ line: "3", detail: "there is no person {id: 77}" }]);
    await verify(manifest, { to, stagingDir, merge: true });
    await cypher(to, "MATCH (n {id: 50}) SET n.name = 'old'");
    expect((await failureOf(verify(manifest, { to, stagingDir, merge: true }))).message).toContain(
      '(:person {id: 50}) has {name: "old"} where the input has {name: "new"}',
    );
  });

  test("--replace swaps the graph, and clear empties it", async () => {
    const [first, second] = [social(20, 40), social()];
    await load(first.manifest, first.options(to));
    await load(second.manifest, second.options(to, { replace: true }));
    expect(await readGraph(to)).toEqual(second.graph);
    expect(await clear({ to })).toEqual({ status: "finished", nodes: 12, relationships: 30 });
    expect(await readGraph(to)).toEqual({ nodes: [], edges: [] });
  });
}
