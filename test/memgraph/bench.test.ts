import { expect, test } from "vitest";
import { bench } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { ANALYTICAL, startMemgraph, TRANSACTIONAL } from "../support/memgraph.js";
import { at, runs, startProxy } from "../support/proxy.js";

test.each([TRANSACTIONAL, ANALYTICAL])("bench deletes only its own rows and indexes, in %s", async (mode) => {
  const { uri } = await startMemgraph();
  await cypher(uri, `STORAGE MODE ${mode}`);
  const proxy = await startProxy(uri);
  await bench({ to: uri, people: 50, rounds: 2 });
  expect([
    await readGraph(uri),
    await cypher(uri, "SHOW INDEX INFO"),
    await cypher(uri, "SHOW CONSTRAINT INFO"),
  ]).toEqual([{ nodes: [], edges: [] }, [], []]);
  at(proxy, runs(/DELETE r/), 1, ({ pass }) => cypher(uri, "MATCH (n {id: 7}) CREATE (:Fan)-[:LIKES]->(n)").then(pass));
  await bench({ to: proxy.uri, people: 50, rounds: 1 });
  const { nodes, edges } = await readGraph(uri);
  expect([nodes.length, edges]).toEqual([2, [expect.stringMatching(/^Fan{}-LIKES{}->.*id:7n/)]]);
});
