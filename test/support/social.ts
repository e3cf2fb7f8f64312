import { edgeText, nodeText } from "./graph.js";
import { link, project, typed, vertex } from "./project.js";

export const SOCIAL = {
  vertices: [vertex("person", "id", "id:INT", "name")],
  edges: [
    {
      source: "person",
      target: "person",
      relation: "paid",
      properties: typed("tx:INT", "sum:FLOAT"),
      identities: [["tx"]],
    },
  ],
  resources: { people: [{ vertex: "person" }], payments: link("person") },
};

/** People and payments with a hub, self-loops and parallel edges, and the graph that they must give. */
export function social(people = 12, payments = 30) {
  const person = (id) => nodeText("person", { id: BigInt(id), name: `p${id}` });
  const ids = Array.from({ length: people }, (_, id) => id);
  const edges = Array.from({ length: payments }, (_, tx) => [
    (tx >> 1) % people,
    tx % 3 === 0 ? (tx >> 1) % people : tx % 5 ? 0 : (tx * 7) % people,
    tx,
  ]);
  const files = {
    "people.csv": `id,name\n0,early\n${ids.map((id) => `${id},p${id}\n`).join("")}`,
    "payments.csv": `from,to,tx,sum\n${edges.map((edge) => `${edge},2\n`).join("")}`,
  };
  const graph = {
    nodes: ids.map(person).sort(),
    edges: edges.map(([from, to, tx]) => edgeText(person(from), "paid", { tx: BigInt(tx), sum: 2 }, person(to))).sort(),
  };
  const made = project(files, SOCIAL);
  const options = (to, more) => ({ to, stagingDir: made.stagingDir, chunkSize: 5, workers: 2, ...more });
  const args = (to, ...more) => [
    "load",
    made.manifest,
    "--to",
    to,
    "--staging-dir",
    made.stagingDir,
    "--chunk-size",
    "5",
    "--workers",
    "2",
    ...more,
  ];
  return { ...made, graph, options, args };
}
