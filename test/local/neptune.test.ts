/** Neptune's two CSV formats, as its user guide specifies them. */
import { expect, test } from "vitest";
import { folding, refusal } from "../support/folded.js";

const inputOf =
  (files) =>
  ({ path }) => {
    const named = (start) =>
      Object.keys(files)
        .filter((name) => name.startsWith(start))
        .map((name) => path(name));
    return { nodes: named("n"), relationships: named("e") };
  };
const fold = (files) => folding(files, inputOf(files));
const PQ = { "n.csv": "~id\np\nq\n" };

test("a vertex keeps every value of a set, and the last of a single one", async () => {
  const { nodes } = await fold({
    "n1.csv": "~id,~label,n:Int[],s:String,one:Int(single),m:Int(set)\np,P,5,a,1,1\np,P,7;9;5,b,2,1\nq,P,,c,,\n",
    "n2.csv": "~id,~label,n:Int\nq,P,3\n",
  });
  expect(nodes).toEqual(['P{id:"p",m:1n,n:[5n,7n,9n],one:2n,s:["a","b"]}', 'P{id:"q",n:[3n],s:"c"}']);
});

test("a backslash keeps a semicolon in an array's item, and a colon in a name", async () => {
  const { nodes } = await fold({ "n.csv": "~id,~label,a\\:b:String[],at:Date\np,A;B,x\\;y;z\\w,2020-03-01\n" });
  expect(nodes).toEqual(['A:B{a:b:["x;y","z\\\\w"],at:<2020-03-01T00:00:00Z>,id:"p"}']);
});

test("with no ~label, they are a vertex and an edge, and rows with one id are one edge", async () => {
  const { edges } = await fold({ ...PQ, "e.csv": "~id,~from,~to,w:Int,v:Int\ne1,p,q,1,\ne1,p,q,,2\ne2,p,q,,\n" });
  expect(edges).toEqual(['{id:"e1",v:2n,w:1n}', '{id:"e2"}'].map((own) => `vertex{id:"p"}-edge${own}->vertex{id:"q"}`));
});

test("the openCypher form gives a relationship its ID", async () => {
  const { edges } = await fold({
    "n.csv": ":ID,:LABEL,born:DateTime\np,P,2020-03-01T10:00\n",
    "e.csv": ":ID,:START_ID,:END_ID,:TYPE\ne,p,p,KNOWS\ne,p,p,KNOWS\n",
  });
  const node = 'P{born:<2020-03-01T10:00:00Z>,id:"p"}';
  expect(edges).toEqual([`${node}-KNOWS{id:"e"}->${node}`]);
});

test.each([
  [{ ...PQ, "e.csv": "~id,~from,~to,~label\ne,p,q,a\ne,q,p,a\n" }, /"e" is used at .*e.csv:2 and at .*e.csv:3/],
  [{ ...PQ, "e.csv": "~id,~from,~to,~label\ne,p,q,a\ne,p,q,b\n" }, /other ends or another type/],
  [{ "n.csv": "~id,n:Int(single)[]\np,1\n" }, /cannot have the cardinality single/],
])("%j is refused", async (files, message) => {
  expect((await refusal(files, inputOf(files))).message).toMatch(message);
});
