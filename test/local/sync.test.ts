import { expect, test } from "vitest";
import { nightly } from "../support/doubts.js";
import { folding } from "../support/folded.js";
import { FIRST, nights, specOf, testSync } from "../support/nights.js";
import { vertex } from "../support/project.js";
import { testStale } from "../support/stale.js";

testStale(undefined);
testSync(undefined, [
  "ALTER TABLE P ADD score INT64",
  "CREATE NODE TABLE Note (id INT64, PRIMARY KEY (id))",
  "CREATE REL TABLE NOTED (FROM P TO Note)",
]);

test("the embedded file gets the tables and columns that the manifest has gained", async () => {
  const night = nights();
  await night.load(FIRST);
  const spec = specOf();
  spec.vertices[0].properties.push("born");
  spec.vertices.push({ name: "a.b", properties: ["name"] });
  spec.edges.push({ source: "P", target: "a.b", relation: "NAMED" });
  spec.resources.people.push({ vertex: "a.b" });
  const later = nights(night.options.to, spec);
  later.put(FIRST);
  later.write("people.csv", "id,name,born\n1,Ann,May\n2,Bo,\n3,Bo,\n");
  await later.sync({}, { allowEmpty: true });
  expect(await later.ask("MATCH (p:P)-[:NAMED]->(n) RETURN p.born, p.age, n.name, label(n)")).toEqual([
    '["May",null,"Ann","a.b"]',
    '[null,null,"Bo","a.b"]',
    '[null,null,"Bo","a.b"]',
  ]);
});

test("a row that deletes takes the earlier rows of its key away, whatever its values", async () => {
  const files = {
    "people.csv": "op,id,name,age\nI,1,Ann,30\nI,2,Bo,40\nD,1,,gone\nD,2,,\nI,1,Anne,\nI,3,Cy,\n",
    "knows.csv": "op,from,to,k,w\nI,1,3,1,1\nI,1,3,2,2\nD,1,3,1,\n",
    "paid.csv": "from,to,sum\n",
    "seats.csv": "row,place,id\n",
  };
  const { nodes, edges, rejects } = await folding(files, specOf({ delete_when: "op = 'D'" }));
  expect([nodes, edges, rejects]).toEqual([
    ['P{id:1n,name:"Anne"}', 'P{id:3n,name:"Cy"}'],
    [expect.stringContaining("KNOWS{k:2n,w:2}")],
    [],
  ]);
});

test("a change of type is named as a manifest would name it", async () => {
  const spec = (type) => ({
    vertices: [vertex("P", "id", "id", `n:${type}`)],
    resources: { people: [{ vertex: "P" }] },
  });
  const night = nightly(undefined, { "people.csv": "id,n\n1,5\n" }, spec("INT"));
  await night.load();
  const later = nightly(night.options.to, { "people.csv": "id,n\n1,2020-01-01T00:00:00Z\n" }, spec("DATETIME"));
  expect(await later.refusal()).toContain("is stored as INT, and the input has DATETIME in UTC.");
});
