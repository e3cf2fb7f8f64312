/** Headers that say where each column is. */
import { expect, test } from "vitest";
import { folding, refusal, single } from "../support/folded.js";

test("an edge list's columns are found by their names", async () => {
  const lists = {
    A: ["weight from to\n0.5 1 2\n", "weight:0.5"],
    B: ["Target,Weight,Source\n2,0.5,1\n", "weight:0.5"],
    C: ["ToNodeId\tFromNodeId\n2\t1\n", ""],
    D: ["id,src_user,dst_user\n9,1,2\n", "id:9n"],
    E: ["year gene1 gene2\n2001 1 2\n", "year:2001n"],
    F: ["weight a b\n0.5 1 2\n", "weight:0.5"],
    G: ["# A graph\n# weight from to\n0.5 1 2\n", "weight:0.5"],
    H: ["subject,predicate,object\n1,likes,2\n", 'predicate:"likes"'],
    I: ["from,to,source\n1,2,web\n", 'source:"web"'],
    J: ["protein1 protein2 source\n1 2 lab\n", 'source:"lab"'],
    K: ["# FromNodeId ToNodeId Sign\n1 2 -1\n", "weight:-1"],
    L: ["Links 2024\n\nto from\n2 1\n", ""],
    M: ["sep=;\nweight;from;to\n0.5;1;2\n", "weight:0.5"],
    N: ["weight,from,to\n,1,2\n,1,2\n", ""],
  };
  const files = Object.fromEntries(Object.entries(lists).map(([type, [text]]) => [`${type}.txt`, text]));
  const { edges } = await folding(files, ({ path }) => ({
    edges: Object.keys(lists).map((type) => `${type}=${path(`${type}.txt`)}`),
  }));
  expect(edges).toEqual(
    Object.entries(lists).map(([type, [, values]]) => `Node{id:1n}-${type}{${values}}->Node{id:2n}`),
  );
});

test("a line of names is a header above ids that are text too", async () => {
  const { edges } = await folding({ "g.txt": "kind from to\nlikes Ann Bo\n" }, ({ path }) => ({
    edges: [`E=${path("g.txt")}`],
  }));
  expect(edges).toEqual(['Node{id:"Ann"}-E{kind:"likes"}->Node{id:"Bo"}']);
});

test("ids written both as 2 and as 2.0 are not taken for different nodes without --id-type", async () => {
  const files = { "g.csv": "from,to\n1,2.0\n2,3.0\n" };
  const input =
    (idType) =>
    ({ path }) => ({ edges: [path("g.csv")], idType });
  expect((await refusal(files, input())).message).toMatch(/g.csv:2: .*"2.0".*--id-type/);
  expect((await folding(files, input("integer"))).nodes).toHaveLength(3);
});

test("a header may be written as a comment, and a comment above a header stays a comment", async () => {
  const files = {
    "rows1.csv": "# id, t\n1, a\n",
    "rows2.csv": "# Made today\n# id, t\n2,a\n",
    "rows3.csv": "#t\tid\na\t3\n",
    "rows4.csv": "# id,t\nid,t\n4,a\n",
    "rows5.csv": "#,id,t\n9,5,a\n",
  };
  const { nodes, rejects } = await folding(files, single(["id:INT", "t"]));
  expect([nodes, rejects]).toEqual([[1, 2, 3, 4, 5].map((id) => `P{id:${id}n,t:"a"}`), []]);
  const spaced = { "rows1.txt": "# id t\n1 a\n", "rows2.txt": "# id t\n9 2 a\n" };
  expect((await folding(spaced, single(["id:INT", "t"], { delimiter: "whitespace" }))).nodes).toEqual(
    nodes.slice(0, 2),
  );
});

test('under typed headers, "" is an empty text but no list', async () => {
  const text = 'id:ID,s,a:int[],b:string[],c:float[]\n1,"","","",""\n';
  // The blank line takes the second file to the lenient reader.
  const files = { "n1.csv": text, "n2.csv": text.replace("\n1", "\n\n2") };
  const { nodes } = await folding(files, ({ path }) => ({ nodes: [`P=${path("n*.csv")}`] }));
  expect(nodes).toEqual(['P{id:"1",s:""}', 'P{id:"2",s:""}']);
});

test("RDF dates before the year 1 are dates", async () => {
  const values = {
    a: '"-0044-03-15"^^x:date',
    b: '"0000-02-29"^^x:date',
    c: '"-0044-03-15T12:00:00Z"^^x:dateTime',
    d: '"-12000-01-01"^^x:date',
    e: '"-0001-02-29"^^x:date',
  };
  const triples = Object.entries(values).map(([name, value]) => `<urn:s> <http://e.test/${name}> ${value} .\n`);
  const files = { "g.ttl": `@prefix x: <http://www.w3.org/2001/XMLSchema#> .\n${triples.join("")}` };
  const { nodes } = await folding(files, ({ path }) => path("g.ttl"), { rdfNames: "local" });
  expect(nodes).toEqual([
    'Resource{a:<-000044-03-15>,b:<0000-02-29>,c:<-000044-03-15T12:00:00Z>,d:<-012000-01-01>,e:"-0001-02-29",uri:"urn:s"}',
  ]);
});

// Work that grows with the square of this width would take far longer than any test may.
const WIDE = `id:ID,${Array.from({ length: 400_000 }, (_, index) => `c${index}`)}\n`;

test.each([
  ["a manifest", single(["id:INT"])],
  ["typed headers", ({ path }) => ({ nodes: [`P=${path("rows.csv")}`] })],
  ["a folder", ({ folder }) => folder],
])("a header that is too wide for %s is refused before any work on its names", async (_, input) => {
  const { message } = await refusal({ "rows.csv": `${WIDE}1${",1".repeat(400_000)}\n` }, input);
  expect(message).toContain("400001 columns. The limit is 2000.");
});
