/** Scripts of Cypher as people write them, beside what the server makes of them. */
import { expect, test } from "vitest";
import { folding } from "../support/folded.js";
import { cypher, readGraph } from "../support/graph.js";
import { startEachTestEmpty, to } from "../support/neo4j.js";

startEachTestEmpty();

test.each(
  [
    [
      "MATCH (n) DETACH DELETE n",
      "MATCH (n) OPTIONAL MATCH (n)-[r]-() DELETE n, r",
      "CREATE (:P {id: 1})",
      "MATCH (n) RETURN n",
    ],
    ["CREATE (a:P {id: 1}), (b:P {id: 2}) WITH a, b AS c CREATE (a)-[:R]->(c), (b:Q) WITH * CREATE (b)-[:S]->(a)"],
    ["UNWIND [{id: 1, a: 'x'}, {id: 2}] AS row CREATE (p:P) SET p = row"],
    ["CREATE (a:P {id: 1}) WITH count(*) AS done CREATE (a:Q) WITH 1 AS one CREATE (a:R)"],
    ["CREATE (:P {id: 1})", "MATCH (p:P {id: 1}) CREATE (p)-[:OWNS]->(:Pet {name: 'Rex'})-[:LIKES]->(p), (:Q)"],
    ["CREATE (:P {id: 1})", "CREATE (q:Q)\nWITH q\nMATCH (p:P)\nWHERE p.id = 1\nCREATE (q)-[:R]->(p)"],
    [
      "CREATE (:P {id: 1}), (:P {id: 2})",
      "UNWIND [{id: 1}, {id: 2}] AS row MATCH (p:P {id: row.id}) WITH p, row CREATE (p)-[:R]->(:Q {n: row.id})",
    ],
    ["CREATE (a:P {id: 1})-[:R]->(:Q) WITH a AS b MATCH (b)-[:R]->(m) RETURN b, m LIMIT 10"],
  ].map((statements) => [statements]),
)("%j", async (statements) => {
  for (const statement of statements) await cypher(to, statement);
  const { nodes, edges, rejects } = await folding({ "g.cypher": `${statements.join(";\n")};\n` }, ({ path }) =>
    path("g.cypher"),
  );
  expect([{ nodes, edges }, rejects]).toEqual([await readGraph(to), []]);
});
