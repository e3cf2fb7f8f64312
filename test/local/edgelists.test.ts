import { join } from "node:path";
import { expect, test } from "vitest";
import { folding, refusal } from "../support/folded.js";
import { cli, project, ROOT } from "../support/project.js";

const fold = (text, input, run = folding) =>
  run({ "g.txt": text }, ({ path }) => ({ edges: [`LINK=${path("g.txt")}`], ...input }));
const path = (weights = ["", ""]) =>
  [0, 1].map((id) => `Node{id:${id + 1}n}-LINK{${weights[id]}}->Node{id:${id + 2}n}`);

test.each([
  "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
  "1 2\n2 3\n1 2\n",
  "  1   2 \r\n\r\n# later\r\n2\t 3\r\n",
  "1,2\n2,3",
  "1, 2\n2, 3\n",
  "\uFEFFid_from;id_to\n1;2\n2;3\n",
  "% sym unweighted\n1 2\n2 3\n",
  "%%MatrixMarket matrix coordinate pattern general\n% about\n3 3 2\n1 2\n2 3\n",
])("%j is a path of three nodes", async (text) => {
  expect(await fold(text)).toMatchObject({ edges: path(), rejects: [], nodes: { length: 3 } });
});

test.each([
  ["1 2 0.5\n2 3\n", ["weight:0.5", ""]],
  ["%%MatrixMarket matrix coordinate integer general\n3 3 2\n1 2 7\n2 3 -1\n", ["weight:7n", "weight:-1n"]],
  ["Source,Target,Weight\n1,2,1\n2,3,2\n", ["weight:1", "weight:2"]],
  ["from,to,since\n1,2,2001\n2,3,2002\n", ["since:2001n", "since:2002n"]],
])("the third field of %j is kept", async (text, weights) => {
  expect((await fold(text)).edges).toEqual(path(weights));
});

test("ids are text unless every one is written as an integer", async () => {
  expect((await fold(`${"1 7\n".repeat(100)}1 007\n`)).nodes).toEqual(
    ["007", "1", "7"].map((id) => `Node{id:"${id}"}`),
  );
  expect((await fold("New York\tOslo\nOslo\tRome\n")).nodes).toHaveLength(3);
  expect((await fold("source target\nAda Bo\n")).nodes).toEqual(['Node{id:"Ada"}', 'Node{id:"Bo"}']);
  expect((await fold("1 2\n", { idType: "string" })).nodes[0]).toBe('Node{id:"1"}');
});

test("a line with one id, or with a field too many, is a reject", async () => {
  const { rejects } = await fold(`${"1 2\n".repeat(60)}3\n4 5 6\n`);
  expect(rejects.map(({ line }) => line)).toEqual(["61", "62"]);
});

test.each([
  ["1 2 1 1199145600\n", /g.txt:1 has 4 fields.*graphfold init/],
  ["%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", /has 2 records, and it has 1.*cut short/],
  ["%%MatrixMarket matrix array real general\n2 2\n1\n", /no edge list/],
])("%j is refused", async (text, message) => {
  expect((await fold(text, {}, refusal)).message).toMatch(message);
});

test("the command loads one, and says how where it is given as a manifest", async () => {
  const { folder: cwd } = project({ "edges.txt": "1 2\n" });
  expect((await cli(["load", "edges.txt"], { cwd })).stderr).toMatch(/graphfold init.*--nodes.*--edges/);
  expect((await cli(["load", "--edges", "edges.txt"], { cwd, env: { NEO4J_URI: "" } })).stdout).toMatch(
    /\(Node\)-\[RELATED_TO\]->\(Node\)/,
  );
});

const fixture = (name) => join(ROOT, "test/fixtures/graphs", name);
const line = (id, own) => `Node{id:${id}n}-RELATED_TO{${own}}->Node{id:${id + 1}n}`;

test("NetworkX's dictionaries are typed properties, and the file's ending says that it is an edge list", async () => {
  expect((await folding({}, () => fixture("networkx.edgelist"))).edges).toEqual([
    line(1, `how:"it's {a}, \\\\b",seen:true,weight:1.5`),
    line(2, "weight:2"),
    line(3, ""),
  ]);
  expect((await fold("1 2 {}\nJean Valjean 2 {}\n", {}, refusal)).message).toMatch(/g.txt:2: .*Ids with spaces/);
});

test("pandas' numbers of its rows are left out, and a header may name any number of properties", async () => {
  const { edges } = await folding({}, () => ({ edges: [fixture("pandas.csv")] }));
  expect(edges).toEqual([line(1, "weight:1.5"), line(2, "weight:2"), line(3, "")]);
  expect((await fold("how,to,from,year\na,2,1,7\nb,3,2,8\n")).edges).toEqual(
    path(['how:"a",year:7n', 'how:"b",year:8n']),
  );
  expect((await folding({}, () => fixture("igraph.ncol"))).edges).toHaveLength(2);
});
