import { expect, test } from "vitest";
import { folding, refusal } from "../support/folded.js";
import { cli, countsOf, project } from "../support/project.js";

const inFolder =
  (input) =>
  ({ path }) => {
    const locate = (argument) => argument.replace(/[\w*-]+\.csv/g, (name) => path(name));
    return { ...input, nodes: input.nodes?.map(locate), relationships: input.relationships?.map(locate) };
  };

test("neo4j-admin's convention, with spaces, labels, lists and a header file", async () => {
  const files = {
    "head.csv": "pid:ID(p)|name|:LABEL|n:long[]|skip:IGNORE|:LABEL\n",
    "people-1.csv": '1|""|A+B|1+2|x|C\n',
    "people-2.csv": "2|||||\n",
    "films.csv": ":ID(f)|at:datetime|ok:boolean\n1|2024-02-29T01:02:03|true\n",
    "roles.csv": ":START_ID(p)|:END_ID(f)|:TYPE|w:double\n1|1|acts|1\n1|1|acts|1\n2|1||\n2|9|acts|\n",
  };
  const input = {
    nodes: ["Person=head.csv,people-*.csv", "Film:Old=films.csv"],
    relationships: ["saw=roles.csv"],
    arrayDelimiter: "+",
    idType: "INTEGER",
  };
  const [one, film] = ['A:B:C:Person{n:[1n,2n],name:"",pid:1n}', "Film:Old{at:<2024-02-29T01:02:03Z>,id:1n,ok:true}"];
  expect(await folding(files, inFolder(input))).toMatchObject({
    edges: [`${one}-acts{w:1}->${film}`, `${one}-acts{w:1}->${film}`, `Person{pid:2n}-saw{}->${film}`],
    rejects: [{ line: "5", detail: "there is no Film {id: 9}" }],
  });
});

test("files of one space keep their own names for the ID, and their own types", async () => {
  const files = {
    "a.csv": "aid:ID,v:int\nx,1\n",
    "b.csv": ":ID,id,v\ny,taken,1\n",
    "r.csv": ":START_ID,:END_ID\nx,y\n",
  };
  const { edges } = await folding(files, inFolder({ nodes: ["A=a.csv", "b.csv"], relationships: ["r.csv"] }));
  expect(edges).toEqual(['A{aid:"x",v:1n}-RELATED_TO{}->{_id:"y",id:"taken",v:"1"}']);
});

test("Gremlin's convention, saved by a spreadsheet", async () => {
  const files = {
    "n.csv": '\uFEFFNodes;;\r\n~id;~Label;age:Int\r\n\r\n1;"a;b";3\r\n',
    "e.csv": "~id,~from,~to,~label\n7,1,1,loop\n",
  };
  const { edges, summary } = await folding(files, inFolder({ nodes: ["n.csv"], relationships: ["e.csv"] }));
  expect([edges, countsOf(summary)]).toEqual([
    ['a:b{age:3n,id:"1"}-loop{id:"7"}->a:b{age:3n,id:"1"}'],
    { "a:b": 1, loop: 1 },
  ]);
});

test.each([
  ["1,a\n2,b\n", /has no header with :ID/],
  [":ID,at:shape\n", /n\.csv:1: "at:shape" has the type "shape"/],
  ["a:ID(x),b:ID(y)\n", /different ID spaces/],
  [":ID,a,a:int\n", /two columns fill the property "a"/],
  [":ID,:TYPE\n", /--relationships/],
])("the header of %j is refused", async (text, message) => {
  expect(await refusal({ "n.csv": text }, inFolder({ nodes: ["n.csv"] }))).toMatchObject({
    exitCode: 2,
    message: expect.stringMatching(message),
  });
});

test("composite IDs that join to the same text are refused", async () => {
  const { message } = await refusal({ "n.csv": ":ID,:ID\na,bc\nab,c\n" }, inFolder({ nodes: ["n.csv"] }));
  expect(message).toMatch(/\["a","bc"\] at .*:2 and .* join to the same/);
});

test("the command line takes the flags, and not together with a manifest", async () => {
  const { folder } = project({ "n.csv": ":ID\tn\n1\t2\n", "m.yaml": "" });
  const flags = ["--nodes", "A=n.csv", "--delimiter", "TAB", "--id-type", "integer", "--json"];
  expect(countsOf(JSON.parse((await cli(["fold", ...flags], { cwd: folder })).stdout))).toEqual({ A: 1 });
  expect((await cli(["fold", "m.yaml", ...flags], { cwd: folder })).code).toBe(2);
});
