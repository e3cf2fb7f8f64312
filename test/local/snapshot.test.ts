import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import neo4j from "neo4j-driver";
import { expect, test } from "vitest";
import { exportGraph } from "../../src/index.js";
import { classify } from "../../src/targets/bolt/classify.js";
import { checkSnapshot } from "../../src/targets/memgraph/snapshot/check.js";
import { single } from "../support/folded.js";
import { edgeText, nodeText } from "../support/graph.js";
import { filesOf, naiveGraph, narrowInputs, SPEC } from "../support/naive.js";
import { failureOf, project } from "../support/project.js";
import { social } from "../support/social.js";

async function exported({ manifest, stagingDir, path }, noSchema = false) {
  const options = { format: "memgraph-snapshot", out: path("out"), maxRejects: "unlimited" };
  return { ...(await exportGraph(manifest, { ...options, stagingDir, noSchema })), file: path("out/graph.snapshot") };
}

/** A naive reader of format 15, without times. The edges are given twice: as their sources and their targets list them. */
function readSnapshot(file) {
  const bytes = readFileSync(file);
  let place = 13;
  const take = (size) => {
    place += size;
    return bytes.subarray(place - size, place);
  };
  const long = () => take(9).readBigInt64LE(1);
  const number = () => Number(long());
  const text = () => take(number()).toString();
  const many = (read, count = number()) => Array.from({ length: count }, read);
  const readers = {
    17: () => take(2)[1] === 0xff,
    18: long,
    19: () => take(9).readDoubleLE(1),
    20: text,
    21: () => many(value),
  };
  const value = () => readers[bytes[++place]]();
  const [edgesAt, verticesAt, , , namesAt, , metadataAt] = many(number, 9);
  place = namesAt + 1;
  const names = new Map(many(() => [number(), text()]));
  const properties = () => Object.fromEntries(many(() => [names.get(number()), value()]));
  place = metadataAt + 1;
  const [, , , edgeCount, vertexCount] = [text(), text(), number(), number(), number()];
  place = edgesAt;
  const edges = new Map(many(() => take(1) && [number(), properties()], edgeCount));
  place = verticesAt;
  const ends = () => many(() => [edges.get(number()), number(), names.get(number())]);
  const vertex = () => ({
    id: number(),
    text: nodeText(
      many(() => names.get(number())),
      properties(),
    ),
    in: ends(),
    out: ends(),
  });
  const vertices = many(() => take(1) && vertex(), vertexCount);
  const texts = new Map(vertices.map(({ id, text }) => [id, text]));
  const nodes = [...texts.values()].sort();
  const into = vertices.flatMap((own) =>
    own.in.map(([edge, other, type]) => edgeText(texts.get(other), type, edge, own.text)),
  );
  const out = vertices.flatMap((own) =>
    own.out.map(([edge, other, type]) => edgeText(own.text, type, edge, texts.get(other))),
  );
  return [into, out].map((each) => ({ nodes, edges: each.sort() }));
}

test("any input gives a snapshot with the graph of a naive load, from either end of its edges", () =>
  fc.assert(
    fc.asyncProperty(narrowInputs, async (input) => {
      const { file } = await exported(project(filesOf(input), SPEC), true);
      const graph = naiveGraph([input], "merge");
      expect(readSnapshot(file)).toEqual([graph, graph]);
    }),
    { seed: 1, numRuns: 8, endOnFailure: true },
  ));

test.each([
  [15, "id,t\n1,2024-01-01T00:00:00\n", single(["id", "t:DATETIME"])],
  [17, "id,t\n1,2024-01-01T00:00:00Z\n", single(["id", "t:DATETIME"])],
  [24, "id,t\n1,2\n", { ...single(["id", "t"]), profile: { vertex_indexes: { P: [{ fields: ["id", "t"] }] } } }],
])("the lowest format that holds the graph is %i", async (format, rows, spec) => {
  const { file, command } = await exported(project({ "rows.csv": rows }, spec));
  expect([readFileSync(file).readUInt32LE(4), command]).toEqual([format, expect.stringContaining(`"${file}"`)]);
});

test("a snapshot that is cut short anywhere, or has lost a block, fails its check", async () => {
  const { file } = await exported(social());
  const whole = readFileSync(file);
  const check = () => checkSnapshot(file, { vertices: 12, edges: 30 }, new AbortController().signal);
  await check();
  for (let place = 0; place < whole.length - 64; place += 61) {
    for (const damaged of [
      whole.subarray(0, place),
      Buffer.from(whole).fill(0, place, place + 512 > whole.length ? undefined : place + 512),
    ]) {
      writeFileSync(file, damaged);
      expect((await failureOf(check())).message, `at ${place}`).toContain("does not hold what was written");
    }
  }
});

test.each(["memgraph-snapshot", "load-csv"])("an export as %s refuses a wide integer in a list", async (format) => {
  const { manifest, stagingDir, path } = project({ "rows.csv": "id,t\n1,2147483648\n" }, single(["id", "t:INT[]"]));
  const failure = await failureOf(exportGraph(manifest, { stagingDir, format, dialect: "memgraph", out: path("out") }));
  expect(failure.message).toMatch(/"t" of "P" has 2147483648.*32 bits/);
});

test.each([
  ["Cannot get shared access storage. Try stopping other queries", "conflict"],
  ["Cannot get read-only access to the storage.", "conflict"],
  ["Write queries currently forbidden on the main instance.", "conflict"],
  ["Cannot commit because instance is not main anymore.", "conflict"],
  ["Another snapshot creation is already in progress.", "conflict"],
  ["Replication Exception: At least one SYNC replica has not confirmed", "lost"],
  ["IS TYPED BOOL violation on P(b)", "fatal"],
])("Memgraph's %j counts as %s", (message, kind) => {
  const error = new neo4j.Neo4jError(message, "Memgraph.TransientError.MemgraphError.MemgraphError");
  expect(classify(error).kind).toBe(kind);
});
