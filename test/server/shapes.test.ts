import { readFileSync, writeFileSync } from "node:fs";
import neo4j from "neo4j-driver";
import { expect, onTestFinished, test } from "vitest";
import { SHAPES, writeGraph } from "../../bench/shapes/graphs.js";
import { loadCsvRecipe } from "../../bench/shapes/recipe.js";
import { unpack } from "../../scripts/bolt/packstream.js";
import { load } from "../../src/index.js";
import { Connection } from "../../src/targets/bolt/connection.js";
import { range } from "../../src/util/lists.js";
import { cypher, emptyNeo4j, readGraph } from "../support/graph.js";
import { proxyTo, server, startEachTestEmpty, to } from "../support/neo4j.js";
import { failureOf, project } from "../support/project.js";
import { at, commits, loseReply, NODE_WRITE, runs } from "../support/proxy.js";

startEachTestEmpty();

const COLUMNS = ["STRING", "INT", "FLOAT", "DATETIME", "LIST"];
const SHAPE = { ...SHAPES["8 labels and 24 types"], labels: 3, nodes: 20, types: 7, edges: 15, columns: COLUMNS };

test.each([40, 2100])(
  "cells of length %i, in many files and types, give the graph that LOAD CSV does",
  async (cellLength) => {
    const shape = { ...SHAPE, cellLength, files: 3 };
    const { manifest, parts } = await writeGraph(`${server.home}/import/${cellLength}`, shape);
    const connection = new Connection({ uri: to });
    onTestFinished(() => connection.close());
    await loadCsvRecipe(connection, `file:///${cellLength}`, shape, parts, { batch: 100, connections: 1 });
    const wanted = await readGraph(to);
    await emptyNeo4j(to);
    const proxy = await proxyTo();
    const lost = at(proxy, commits(NODE_WRITE), 2, loseReply);
    await load(manifest, { to: proxy.uri, stagingDir: project().stagingDir, verify: "values" });
    expect([lost.struck, await readGraph(to)]).toEqual([true, wanted]);
  },
);

function typedInput(nodes, edges) {
  const { path, stagingDir } = project({
    "n.csv": `id:ID,:LABEL\n${nodes.join("\n")}\n`,
    "e.csv": `:START_ID,:END_ID,:TYPE\n${edges.join("\n")}\n`,
  });
  return [{ nodes: [path("n.csv")], relationships: [path("e.csv")] }, stagingDir];
}

test("a small merge finds a hub's edges from their other ends", async () => {
  const hub = (spokes) =>
    typedInput(
      range(spokes + 1).map((id) => `${id},P`),
      range(spokes).map((id) => `0,${id + 1},R`),
    );
  const [[whole, wholeDir], [input, stagingDir]] = [hub(600), hub(60)];
  await load(whole, { to, stagingDir: wholeDir });
  const [proxy, asked] = [await proxyTo(), []];
  at(
    proxy,
    runs(/MATCH \(a\)-\[x:`R`]->\(b\)/),
    1,
    ({ message, pass }) => asked.push(...unpack(message).fields) && pass(),
  );
  await load(input, { to: proxy.uri, stagingDir, merge: true });
  const driver = neo4j.driver(to, undefined, { telemetryDisabled: true });
  onTestFinished(() => driver.close());
  const { summary } = await driver.executeQuery(`PROFILE ${asked[0]}`, asked[1]);
  const hits = ({ dbHits, children }) => children.reduce((total, child) => total + hits(child), dbHits);
  expect(hits(summary.profile)).toBeLessThan(20 * 60);
});

test("types that join several pairs of labels are counted by pair, in one scan", async () => {
  const { manifest, parts } = await writeGraph(project().path("in"), { ...SHAPE, types: 9, columns: ["INT"] });
  writeFileSync(manifest, readFileSync(manifest, "utf8").replace(/"relation":"T\d"/g, '"relation":"R"'));
  const [proxy, stagingDir] = [await proxyTo(), project().stagingDir];
  const scans = at(proxy, runs(/\)-\[r.*\]->\(.*count\(r\)/), 0);
  const summary = await load(manifest, { to: proxy.uri, stagingDir });
  expect(summary.runs.map(({ verified }) => verified)).toEqual(parts.map(({ ends }) => (ends ? 15 : 20)));
  expect(scans.seen).toBe(1);
  await cypher(to, "MATCH (a:L0)-[r]->(:L1), (b:L2) WITH a, r, b LIMIT 1 DELETE r CREATE (a)-[:R]->(b)");
  expect((await failureOf(load(manifest, { to, stagingDir }))).message).toContain(
    "(:L0)-[:R]->(:L1): 14 stored, 15 expected",
  );
});

test("more labels than may have constraints or tables are refused before any write", async () => {
  const [input, stagingDir] = typedInput(
    range(1001).map((id) => `${id},L${id}`),
    ["0,1,R"],
  );
  expect((await failureOf(load(input, { to, stagingDir }))).message).toContain("The limit is 1,000");
  expect((await readGraph(to)).nodes).toEqual([]);
  expect((await failureOf(load(input, { to: project().path("g.lbug"), stagingDir }))).message).toContain(
    "its limit is 500",
  );
});
