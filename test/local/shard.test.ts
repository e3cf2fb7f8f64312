import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { VectorBuilder } from "../../src/duckdb/vectorbuilder.js";
import { generate } from "../../src/generate/generate.js";
import { seededRandom } from "../../src/generate/random.js";
import { fold } from "../../src/index.js";
import { weigh } from "../../src/shard/cut.js";
import { packEdges } from "../../src/shard/packedges.js";
import { linkFinder } from "../../src/shard/sortededges.js";
import { newRowsFile } from "../../src/staging/rowsfile.js";
import { groupBy, range, sum } from "../../src/util/lists.js";
import { DisjointSchedule } from "../../src/write/disjoint.js";
import { readEdges, shardsOf, single } from "../support/folded.js";
import { countsOf, project } from "../support/project.js";

test("a chunk starts once all before it have ended, except those that it may run beside", () => {
  const chunks = fc.array(fc.tuple(fc.option(fc.nat(6), { nil: undefined }), fc.boolean()), { maxLength: 60 });
  fc.assert(
    fc.property(chunks, fc.infiniteStream(fc.nat()), (drawn, choices) => {
      const waiting = drawn.flatMap(([beside, isCommitted], id) => (isCommitted ? [] : { id, beside }));
      const [schedule, running] = [new DisjointSchedule([...waiting]), []];
      while (waiting.length > 0) {
        const mayStart = running.every(({ id }) => waiting[0].id - id <= (waiting[0].beside ?? 0));
        expect(schedule.take()).toBe(mayStart ? waiting[0] : undefined);
        if (mayStart) running.push(waiting.shift());
        else schedule.release(running.splice(choices.next().value % running.length, 1)[0]);
      }
      expect(schedule.take()).toBe(undefined);
    }),
    { seed: 4 },
  );
});

const nodesOf = (rows) => new Set(rows.flatMap(({ source, target }) => [source, target]));
const pairsAtOnce = (chunks) =>
  chunks.flatMap(({ beside }, later) => range(beside).map((back) => [later - back - 1, later]));

const COLUMNS = [{ type: "STRING" }, { type: "INT" }];

/** Rows of the form [source, target, group, text, number], as the sort gives them. */
function blocksOf(rows) {
  const beginsOf = linkFinder([0, 1, 2]);
  return range(Math.ceil(rows.length / 700)).map((block) => {
    const own = rows.slice(700 * block, 700 * (block + 1));
    const [texts, numbers] = [new VectorBuilder("VARCHAR"), new VectorBuilder("BIGINT")];
    for (const [, , , text, number] of own) {
      texts.text(Buffer.from(text), 0, Buffer.byteLength(text));
      numbers.integer(0, number);
    }
    const integers = range(3).map((place) => ({
      valid: new Uint8Array(own.length).fill(1),
      bytes: new Uint8Array(Int32Array.from(own, (row) => row[place]).buffer),
    }));
    const [vectors, weights] = [[...integers, texts.finish(), numbers.finish()], new Float64Array(own.length)];
    weigh(COLUMNS, vectors.slice(3), {}, weights);
    const begins = beginsOf({ rows: own.length, vectors });
    return { block: { sets: [{ set: 0, columns: COLUMNS }], vectors }, weights, begins };
  });
}

/** Packs edges of the form [group, source, target], each with its number as its value. */
async function packed(edges, { parts = 1, ...how }) {
  const { path } = project();
  const rows = edges
    .toSorted((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2])
    .map(([group, source, target], index) => [source, target, group, "é".repeat(index % 40), index]);
  const nodes = 1 + edges.reduce((most, edge) => Math.max(most, ...edge), 0);
  const request = { nodes, edges: edges.length, threads: parts, byGroup: true, memoryBytes: 1e9, ...how };
  const spans = await packEdges(blocksOf(rows), { ...request, file: newRowsFile(path("edges")) });
  const shape = { edgeGroups: range(3).map(() => ({ set: 0 })) };
  const chunks = spans.map((span) => ({ ...span, edges: readEdges(path(), { ...span, file: "edges" }, shape) }));
  const found = chunks.flatMap(({ edges }) =>
    edges.map((edge) => [edge.source, edge.target, edge.group, ...edge.values]),
  );
  expect(found.sort((a, b) => a[4] - b[4]).join("\n")).toBe(rows.join("\n"));
  expect(chunks.map(({ rows }) => rows)).toEqual(chunks.map(({ edges }) => edges.length));
  expect(sum(chunks.map(({ rows }) => rows))).toBe(edges.length);
  return chunks;
}

function randomEdges({ seed, count, nodes, skew, groups }) {
  const random = seededRandom(seed);
  const below = (limit, power = 1) => Math.floor(limit * random() ** power);
  return range(count).map(() => [below(groups), below(nodes), below(nodes, skew)]);
}

const upTo = (max) => fc.integer({ min: 1, max });
const requests = fc.record({
  chunkSize: upTo(200),
  writers: upTo(8),
  hasTypes: fc.boolean(),
  memoryBytes: fc.constantFrom(2e4, 2e5, 1e9),
});

test("any graph is packed whole, parallel edges stay together, and chunks that run at once share no node", async () => {
  const graphs = fc.record({
    seed: fc.nat(),
    count: upTo(3000),
    nodes: fc.constantFrom(1, 3, 40, 700, 5000),
    skew: fc.constantFrom(1, 3, 30),
    groups: upTo(3),
  });
  await fc.assert(
    fc.asyncProperty(
      graphs,
      fc.tuple(requests, upTo(3)).map(([request, parts]) => ({ ...request, parts })),
      async (graph, how) => {
        const chunks = await packed(randomEdges(graph), how);
        const pairs = chunks.map(({ edges }) =>
          groupBy(edges, ({ source, target, group }) => `${source},${target},${group}`),
        );
        const names = pairs.flatMap((each) => [...each.keys()]);
        expect(new Set(names).size).toBe(names.length);
        const leastRows = (each) =>
          sum(
            [...each.values()]
              .map(({ length }) => length)
              .sort((a, b) => b - a)
              .slice(1),
          );
        expect(pairs.filter((each) => leastRows(each) >= how.chunkSize)).toEqual([]);
        const nodes = chunks.map(({ edges }) => nodesOf(edges));
        expect(pairsAtOnce(chunks).filter(([a, b]) => [...nodes[a]].some((node) => nodes[b].has(node)))).toEqual([]);
      },
    ),
    { seed: 5, numRuns: 150 },
  );
});

test("without hubs, chunks that run at once never need the same newest edge", async () => {
  let checked = 0;
  await fc.assert(
    fc.asyncProperty(fc.nat(), upTo(8), fc.constantFrom(1e6, 1e9), async (seed, writers, memoryBytes) => {
      const edges = randomEdges({ seed, count: 4000, nodes: 900, skew: 1, groups: 1 });
      const chunks = await packed(edges, { chunkSize: 30, writers, memoryBytes });
      // Any edge of the last chunk to touch a node may be its newest.
      const newest = new Map();
      const locks = chunks.map(({ edges }) => {
        const nodes = [...nodesOf(edges)];
        const needed = new Set(nodes.flatMap((node) => newest.get(node) ?? []));
        for (const node of nodes)
          newest.set(
            node,
            edges.filter(({ source, target }) => source === node || target === node),
          );
        return needed;
      });
      checked += pairsAtOnce(chunks).length;
      expect(pairsAtOnce(chunks).filter(([a, b]) => [...locks[a]].some((edge) => locks[b].has(edge)))).toEqual([]);
    }),
    { seed: 6, numRuns: 20 },
  );
  expect(checked).toBeGreaterThan(5000);
});

test.each([false, true])("a dense graph is packed into chunks of few nodes (several types: %s)", async (hasTypes) => {
  const edges = range(200_000).map((edge) => [0, edge % 1000, 1000 + Math.floor(edge / 1000)]);
  const chunks = await packed(edges, { chunkSize: 5000, writers: 2, hasTypes });
  expect(sum(chunks.map(({ edges }) => nodesOf(edges).size)) / edges.length).toBeLessThan(0.15);
});

test("a sparse graph is packed into chunks with fewer nodes than edges, which no tree has", async () => {
  const edges = randomEdges({ seed: 1, count: 100_000, nodes: 20_000, skew: 3, groups: 1 });
  const chunks = await packed(edges, { chunkSize: 1000, writers: 2 });
  expect(sum(chunks.map(({ edges }) => nodesOf(edges).size)) / edges.length).toBeLessThan(0.85);
});

test("a generated graph has its expected counts, and its chunks can keep the writers busy", async () => {
  const { path, stagingDir } = project();
  const { manifest, nodes, relationships } = await generate({ out: path("g"), people: 20_000, skew: 3 });
  expect(countsOf(await fold(manifest, { stagingDir }))).toEqual({ Person: nodes, KNOWS: relationships });
  const { edges, folder, folded } = await shardsOf(stagingDir, { chunkSize: 300, writers: 3 });
  expect(Math.max(...edges.map(({ rows }) => rows))).toBe(300);
  expect(edges.filter(({ beside }) => beside >= 2).length / edges.length).toBeGreaterThan(0.95);
  expect(sum(edges.map((chunk) => nodesOf(readEdges(folder, chunk, folded)).size)) / relationships).toBeLessThan(1.05);
});

test("the same seed gives the same files", async () => {
  const { path } = project();
  for (const [out, seed] of [
    ["a", 1],
    ["b", 1],
    ["c", 2],
  ])
    await generate({ out: path(out), people: 100, seed });
  const [a, b, c] = ["a", "b", "c"].map((out) => readFileSync(path(out, "knows.csv"), "utf8"));
  expect([a === b, a === c]).toEqual([true, false]);
});

test("chunks are bounded in bytes as well as rows", async () => {
  const rows = Array.from({ length: 12 }, (_, id) => `${id},${"é".repeat(500_000)}\n`);
  const { manifest, stagingDir } = project({ "rows.csv": `id,t\n${rows.join("")}` }, single(["id", "t"]));
  await fold(manifest, { stagingDir });
  expect((await shardsOf(stagingDir)).nodes.map(({ rows }) => rows)).toEqual([5, 5, 2]);
});

test.each([{ writers: 3 }, { writers: 3, byGroup: true }, { writers: null, byGroup: true }])(
  "edges of one type between two nodes share a chunk, though they are of two sets: %j",
  async (how) => {
    const pairs = range(400).map((pair) => `${pair % 40},${Math.floor(pair / 40)}`);
    const { path, stagingDir } = project({
      "nodes.csv": `id:ID,:LABEL\n${range(40)
        .map((id) => `${id},P\n`)
        .join("")}`,
      "plain.csv": `:START_ID,:END_ID,:TYPE,w\n${pairs.map((pair) => `${pair},KNOWS,x\n`).join("")}`,
      "numbered.csv": `:ID,:START_ID,:END_ID,:TYPE,n:int\n${pairs.map((pair, n) => `${n},${pair},${n % 2 ? "LIKES" : "KNOWS"},${n}\n`).join("")}`,
    });
    await fold(
      { nodes: [path("nodes.csv")], relationships: [path("plain.csv"), path("numbered.csv")] },
      { stagingDir },
    );
    const { edges, folder, folded } = await shardsOf(stagingDir, { chunkSize: 7, ...how });
    const rows = edges.flatMap((chunk) =>
      readEdges(folder, chunk, folded).map(({ source, target, group, values }) => {
        const { set, type } = folded.edgeGroups[group];
        return { chunk: chunk.id, place: `${source} ${target} ${type}`, set, values };
      }),
    );
    const shared = [...groupBy(rows, ({ place }) => place).values()].filter(({ length }) => length > 1);
    expect([rows.length, shared.length]).toEqual([800, 200]);
    expect(shared.filter(([a, b]) => a.chunk !== b.chunk || a.set === b.set)).toEqual([]);
    expect(new Set(rows.map(({ values }) => `${values}`)).size).toBe(401);
  },
);
