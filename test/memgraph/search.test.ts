/** Text, point and vector indexes, judged by what a search finds. */
import { describe, expect, test } from "vitest";
import { clear, load, query, verify } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { ANALYTICAL, runAll, startMemgraph, stateOf } from "../support/memgraph.js";
import { countsOf, failureOf, link, project, start, typed, vertex } from "../support/project.js";
import { at, NODE_WRITE, runs, startProxy } from "../support/proxy.js";

const ROWS = "id,s,p,v,t\n1,red fox,SRID=4326;POINT(1 1),0.1;0.9,\n2,old hen,SRID=4326;POINT(50 50),0.9;0.1,\n";
const TEXT = { fields: ["s"], type: "fulltext", name: "words" };
const VECTOR = { fields: ["v"], type: "vector", name: "near", dimensions: 2, similarity: "cosine" };
const POINT_INDEX = "CREATE POINT INDEX ON :P(p)";
const ownVector = (head, more = "") => `CREATE VECTOR ${head} WITH CONFIG {"dimension": 2, "capacity": 9${more}}`;

function input(to, indexes = [], rows = ROWS) {
  const made = project(
    { "nodes.csv": rows, "links.csv": "from,to,s,v\n1,2,blue jay,0.1;0.2\n" },
    {
      vertices: [vertex("P", "id", "id:INT", "s", "t", "p:POINT", "v:FLOAT[]")],
      edges: [{ source: "P", target: "P", relation: "R", properties: typed("s", "v:FLOAT[]") }],
      resources: { nodes: [{ vertex: "P" }], links: link("P") },
      profile: { vertex_indexes: { P: indexes } },
    },
  );
  const options = { to, stagingDir: made.stagingDir, maxDeletes: "unlimited" };
  return {
    ...made,
    run: ({ maxDeletes: _, ...more } = {}) =>
      load(made.manifest, { to, stagingDir: made.stagingDir, ...(more.sync && options), ...more }),
    verify: () => verify(made.manifest, { to, stagingDir: made.stagingDir }),
  };
}

const ids = async (to, text) => (await cypher(to, `${text} RETURN node.id AS id`)).map(({ id }) => Number(id));
const foxes = (to) => ids(to, "CALL text_search.search_all('words', 'fox') YIELD node");
const nearby = (to) =>
  ids(to, "MATCH (node:P) WHERE point.distance(node.p, point({longitude: 1, latitude: 1})) < 1000");
const nearest = (to) => ids(to, "CALL vector_search.search('near', 5, [0.1, 0.9]) YIELD node");

async function expectRefusal(to, loading, message) {
  const before = [await readGraph(to), await stateOf(to)];
  const failure = await failureOf(loading());
  expect([failure.exitCode, failure.message]).toEqual([2, expect.stringMatching(message)]);
  expect([await readGraph(to), await stateOf(to)]).toEqual(before);
}

describe("text and point indexes", () => {
  test("the user's find the rows of an analytical load, also after a crash", async () => {
    const server = await startMemgraph();
    const to = server.uri;
    await runAll(to, "CREATE TEXT INDEX words ON :P", "CREATE TEXT EDGE INDEX notes ON :R(s)", POINT_INDEX);
    expect((await input(to).run()).server.storageMode).toBe(ANALYTICAL);
    const jays = () => cypher(to, "CALL text_search.search_all_edges('notes', 'jay') YIELD edge RETURN edge.s AS s");
    expect([await foxes(to), await nearby(to), await jays()]).toEqual([[1], [1], [{ s: "blue jay" }]]);
    await server.crash();
    expect([await foxes(to), await nearby(to), await jays()]).toEqual([[1], [1], [{ s: "blue jay" }]]);
  });

  test("an earlier load's find the rows of a --replace, and come back after a kill", async () => {
    const { uri: to } = await startMemgraph();
    await input(to, [TEXT]).run();
    await cypher(to, POINT_INDEX);
    const before = await stateOf(to);
    const second = input(to, [TEXT], ROWS.replace("\n1,", "\n3,").replace("\n2,", "\n1,x,,,\n2,"));
    await second.run({ replace: true });
    expect([await foxes(to), await nearby(to), await stateOf(to)]).toEqual([[3], [3], before]);
    const proxy = await startProxy(to);
    const { child, done } = start([
      "load",
      input(to).manifest,
      "--replace",
      "--to",
      proxy.uri,
      "--staging-dir",
      second.path("killed"),
    ]);
    at(proxy, runs(NODE_WRITE), 1, () => void child.kill("SIGKILL"));
    expect((await done).signal).toBe("SIGKILL");
    await query("RETURN 1", { to });
    expect(await stateOf(to)).toEqual(before);
  });

  test("on a server started as analytical, a point index follows, and a text index is refused first", async () => {
    const { uri: to } = await startMemgraph({ "storage-mode": ANALYTICAL });
    await runAll(to, POINT_INDEX, "CREATE (:Old)");
    await expectRefusal(to, () => input(to, [TEXT]).run({ replace: true }), /"s" of "P".*analytical mode/);
    await input(to).run({ replace: true });
    expect([await nearby(to), (await stateOf(to)).mode]).toEqual([[1], ANALYTICAL]);
    await input(to, [], ROWS.replace("1 1", "9 9").replace("50 50", "1 1")).run({ sync: true });
    expect(await nearby(to)).toEqual([2]);
    await clear({ to });
    expect([await nearby(to), await stateOf(to)]).toMatchObject([[], { indexes: ["P()", "P(id)", "P(p)"] }]);
  });

  test("a stored text index is refused where the user has chosen analytical mode", async () => {
    const { uri: to } = await startMemgraph();
    await runAll(to, "CREATE TEXT INDEX words ON :P", `STORAGE MODE ${ANALYTICAL}`);
    await expectRefusal(to, () => input(to).run(), /"words".*analytical mode/);
  });
});

describe("vector indexes", () => {
  test.each(["bolt", "snapshot"])("via %s, one of another definition is refused before the wipe", async (via) => {
    const { uri: to } = await startMemgraph();
    await input(to, [VECTOR, TEXT]).run({ via });
    const wider = ROWS.replaceAll(";0.", ";0;0.");
    for (const [index, rows, message] of [
      [{ ...VECTOR, dimensions: 3 }, wider, /DROP VECTOR INDEX `near`/],
      [{ ...VECTOR, similarity: "euclidean" }, ROWS, /DROP VECTOR INDEX `near`/],
      [{ ...VECTOR, name: "other" }, ROWS, /DROP VECTOR INDEX `near`/],
      [{ ...TEXT, fields: ["s", "t"] }, ROWS, /DROP TEXT INDEX `words`/],
      [{ ...TEXT, name: "x".repeat(300) }, ROWS, /folder/],
      [TEXT, wider, /"near".*2 numbers.*\(:P \{id: 1\}\)/],
    ])
      await expectRefusal(to, () => input(to, [index], rows).run({ via, replace: true }), message);
    await input(to, [VECTOR, TEXT]).run({ via, replace: true, verify: "values" });
    expect([await nearest(to), await foxes(to)]).toEqual([[1, 2], [1]]);
  });

  test("under the user's own, 32 bits are equal, and searches work after a sync has deleted", async () => {
    const { uri: to } = await startMemgraph();
    await runAll(to, ownVector("INDEX near ON :P(v)"), ownVector("EDGE INDEX links ON (v)"));
    const night = input(to, [], `${ROWS}3,x,,0.3;0.7,\n`);
    await night.run({ verify: "values" });
    await night.verify();
    expect(countsOf(await night.run({ sync: true }), "written")).toEqual({ P: 0, R: 0 });
    night.write("nodes.csv", ROWS.replace("0.9;0.1", "0.1;0.91").replace("0.1;0.9,", "0.9;0.1,"));
    night.write("links.csv", "from,to,s,v\n2,1,x,0.3;0.2\n");
    await night.run({ sync: true });
    const links = await cypher(
      to,
      "CALL vector_search.search_edges('links', 5, [0.1, 0.9]) YIELD edge RETURN edge.s AS s",
    );
    expect([await nearest(to), links]).toEqual([[2, 1], [{ s: "x" }]]);
  });

  test("the user's own with fewer bits is refused, since it would change the values", async () => {
    const { uri: to } = await startMemgraph();
    await cypher(to, ownVector("INDEX near ON :P(v)", ', "scalar_kind": "f16"'));
    await expectRefusal(to, () => input(to).run(), /"near".*f16/);
  });

  test("a dump's own is refused before the wipe if a value does not fit it", async () => {
    const { uri: to } = await startMemgraph();
    await cypher(to, "CREATE (:Old)");
    for (const value of ["[1.5]", "'text'", "['a', 'b']", "[1e300, 1.0]"]) {
      const text = `${ownVector("EDGE INDEX near ON :R(v)")}; CREATE (:A)-[:R {v: ${value}}]->(:B);`;
      const { path, stagingDir } = project({ "g.cypher": text });
      await expectRefusal(
        to,
        () => load(path("g.cypher"), { to, stagingDir, replace: true }),
        /2 numbers.*--no-schema/,
      );
    }
  });
});

test("a number that the load's own vector index would make infinite is refused", async () => {
  const to = (await startMemgraph()).uri;
  await expectRefusal(
    to,
    input(to, [VECTOR], ROWS.replace("0.1;", "1e39;")).run,
    /"near".*-3.4e38 and 3.4e38.*1(\.0)?e\+?39/,
  );
});

describe("vector indexes over stored rows", () => {
  const MERGE = { merge: true };
  const SYNC = { sync: true, maxDeletes: "unlimited" };

  /** Loads nodes of D, and relationships of R if there are any. `more` is for the manifest's vertex. */
  function run(to, rows, options, { type = "FLOAT", indexes = [], links, edgeIndexes, ...more } = {}) {
    const { manifest, stagingDir } = project(
      { "nodes.csv": `id,t,v\n${rows}\n`, ...(links && { "links.csv": `from,to,v\n${links}\n` }) },
      {
        vertices: [{ ...vertex("D", "id", "id:INT", "t", `v:${type}[]`), ...more }],
        edges: links ? [{ source: "D", target: "D", relation: "R", properties: typed("v:FLOAT[]") }] : [],
        resources: { nodes: [{ vertex: "D" }], ...(links && { links: link("D") }) },
        profile: {
          vertex_indexes: { D: indexes },
          ...(edgeIndexes && { edge_specs: [{ source: "D", target: "D", relation: "R", indexes: edgeIndexes }] }),
        },
      },
    );
    return load(manifest, { to, stagingDir, verify: "values", ...options });
  }
  const vectors = async (to) => (await cypher(to, "MATCH (n) RETURN n.v AS v ORDER BY n.id")).map(({ v }) => v);

  test("a value is refused that does not fit the index of a label that only the stored node has", async () => {
    const { uri: to } = await startMemgraph();
    await runAll(to, ownVector("INDEX own ON :E(v)"), ownVector("INDEX half ON :H(v)", ', "scalar_kind": "f16"'));
    await cypher(to, "CREATE (:D:E {id: 2, v: [1.0, 2.0]}), (:D:H {id: 3, v: [1.0, 2.0]}), (:D {id: 7})");
    for (const options of [MERGE, SYNC]) {
      for (const value of ["1;2;3", "1e39;0.1"])
        await expectRefusal(to, () => run(to, `1,,\n2,,${value}`, options), /"own".*\(:D \{id: 2\}\) would have/);
      await expectRefusal(to, () => run(to, "3,,0.1;0.2", options), /"half".*f16/);
    }
    await run(to, "2,,3;4\n3,x,", MERGE);
    expect(await vectors(to)).toEqual([[3, 4], [1, 2], null]);
  });

  test("a label is not added to a node whose stored value does not fit its index", async () => {
    const { uri: to } = await startMemgraph();
    await runAll(to, ownVector("INDEX own ON :E(v)"), "CREATE (:D {id: 2, v: [1.0, 2.0, 3.0]})");
    await expectRefusal(to, () => run(to, "1,,\n2,,", MERGE, { labels: ["E"] }), /"own".*stored \(:D:E \{id: 2\}\)/);
    await run(to, "2,,1;2", MERGE, { labels: ["E"] });
    expect(await vectors(to)).toEqual([[1, 2]]);
  });

  test("an index is not begun over stored values that do not fit", async () => {
    const { uri: to } = await startMemgraph();
    await cypher(to, "CREATE (:D {id: 9}), (:Other {id: 10, v: 'text'})");
    const indexes = [VECTOR];
    for (const value of ["[1.5]", "[1e39, 0.5]", "[16777217, 1]", "['a', 'b']", "'text'"]) {
      await cypher(to, `MATCH (n:D) SET n.v = ${value}`);
      for (const rows of ["1,,1;2", "9,changed,"])
        await expectRefusal(
          to,
          () => run(to, rows, MERGE, { indexes }),
          /"near".*stored \(:D \{id: 9\}\).*--no-schema/,
        );
    }
    await cypher(to, "CREATE (:D {id: 3, v: [1073741824, 1.0]}), (:D {id: 4, v: []})");
    await run(to, "9,,1;2", MERGE, { indexes });
    expect(await vectors(to)).toEqual([[2 ** 30, 1], [], [1, 2], "text"]);
  });

  test("a relationship's stored value is checked too, unless the load changes it", async () => {
    const { uri: to } = await startMemgraph();
    await cypher(to, "CREATE (:D {id: 1})-[:R {v: [1e39, 0.5]}]->(:D {id: 2})");
    const loading = (links, options) => run(to, "1,,\n2,,", options, { links, edgeIndexes: [VECTOR] });
    await expectRefusal(to, () => loading("2,1,1;2", MERGE), /"near".*\(:D \{id: 1\}\)-\[:R\]->\(:D \{id: 2\}\)/);
    await cypher(to, "MATCH (a)-[r]->(b) SET r.v = [1.5] CREATE (a)-[:R {v: [1.5]}]->(a)");
    await loading("1,2,1;2", SYNC);
    expect(await cypher(to, "MATCH ()-[r]->() RETURN r.v AS v")).toEqual([{ v: [1, 2] }]);
  });

  test("a sync makes the index once it has deleted or changed the values that do not fit", async () => {
    const { uri: to } = await startMemgraph();
    await run(to, "1,,1;2;3\n2,,1;2;3\n3,,1e39;1", {});
    await run(to, "1,,1;2\n3,,2;1", SYNC, { indexes: [VECTOR] });
    expect(await nearest(to)).toEqual([1, 3]);
  });

  test("a sync moves nodes into and out of an index, with the values that go with their labels", async () => {
    const { uri: to } = await startMemgraph();
    await cypher(to, ownVector("INDEX near ON :E(v)"));
    await run(to, "1,F,0.1;2;3\n2,E,0.1;2\n3,E,0.1;2", {}, { label_field: "t" });
    await run(to, "1,E,0.5;2\n2,F,0.1;2;3\n3,F,0.1;2", SYNC, { label_field: "t" });
    expect([await nearest(to), await vectors(to)]).toEqual([
      [1],
      [
        [0.5, 2],
        [0.1, 2, 3],
        [0.1, 2],
      ],
    ]);
  });

  test("an integer that 32 bits would change is refused, and an empty list is stored", async () => {
    const { uri: to } = await startMemgraph();
    await cypher(to, ownVector("INDEX near ON :D(v)"));
    await expectRefusal(to, () => run(to, "1,,16777217;1", {}, { type: "INT" }), /cannot hold 16777217/);
    await run(to, "1,,16777216;1\n2,,[]\n3,,1;2", {}, { type: "INT" });
    await run(to, "3,,[]", MERGE);
    expect([await vectors(to), await nearest(to)]).toEqual([[[2 ** 24, 1], [], []], [1]]);
  });
});
