/** GraphML, node-link JSON and edge lists, as graph libraries write them. */
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { load } from "../../src/index.js";
import { folding, refusal } from "../support/folded.js";
import { countsOf, project, ROOT } from "../support/project.js";

const fixture = (name) => join(ROOT, "test/fixtures/graphs", name);
const read = (name, text, run = folding, options = {}) => run({ [name]: text }, ({ path }) => path(name), options);
const graphml = (body, keys = "") =>
  `<?xml version="1.0"?>\n<graphml>${keys}<graph edgedefault="directed">\n${body}\n</graph></graphml>`;

const ANN = 'Node{admin:true,born:1990n,id:"ann",note:"<a> & \\"b\\"\\nÅ",score:0.5}';
const BO = 'Node{born:9007199254740993n,id:"bo"}';

test.each([
  ["networkx.graphml", ['how:"it\'s",id:"0",weight:1.5', 'id:"1",weight:2']],
  ["networkx.json", ['how:"it\'s",key:0n,weight:1.5', "key:1n,weight:2"]],
])("%s has its typed values and its parallel edges, and a sync finds nothing to do", async (name, edges) => {
  const graph = await folding({}, () => fixture(name));
  expect(graph).toMatchObject({
    nodes: [ANN, BO, 'Node{id:"cy"}'],
    edges: edges.map((own) => `${ANN}-RELATED_TO{${own}}->${BO}`),
    rejects: [],
  });
  expect(graph.summary.notices.join()).toContain('"name" is about the graph as a whole');
  const options = { to: project().path("g.db"), stagingDir: project().stagingDir };
  await load(fixture(name), options);
  expect(countsOf(await load(fixture(name), { ...options, sync: true }), "written")).toEqual({
    Node: 0,
    RELATED_TO: 0,
  });
});

test("igraph's undirected graph has each edge once", async () => {
  const { edges, summary } = await folding({}, () => fixture("igraph.graphml"));
  expect(edges[0]).toBe('Node{id:"n0",name:"ann"}-RELATED_TO{weight:1.5}->Node{id:"n1",name:"bo"}');
  expect([edges.length, summary.notices.join()]).toEqual([2, expect.stringContaining("undirected")]);
});

test.each([
  [
    "APOC's labels, types and lists",
    '<key id="t" for="node" attr.name="t" attr.type="string" attr.list="long"/>',
    '<node id="n0" labels=":A:B"><data key="labels">:A:B</data><data key="t">[1,2]</data></node><edge source="n0" target="n0" label="R"><data key="label">R</data></edge>',
    'A:B{id:"n0",t:[1n,2n]}-R{}->',
  ],
  [
    "TinkerPop's",
    '<key id="labelV" for="node" attr.name="labelV"/><key id="labelE" for="edge" attr.name="labelE"/>',
    '<edge source="1" target="1"><data key="labelE">r</data></edge><node id="1"><data key="labelV">a</data></node>',
    'a{id:"1"}-r{}->',
  ],
  [
    "a default, and a value named id",
    '<key id="c" for="node" attr.name="c" attr.type="int"><default>3</default></key><key id="i" for="node" attr.name="id"/>',
    '<node id="n"><data key="i"><![CDATA[<x>]]></data></node><edge source="n" target="n"/>',
    'Node{c:3n,graphml_id:"n",id:"<x>"}-RELATED_TO{}->',
  ],
  [
    "yEd's drawing",
    '<key id="d" for="node" yfiles.type="nodegraphics"/>',
    '<node id="n"><data key="d"><y:ShapeNode> <y:NodeLabel>Ann<y:Model> </y:Model></y:NodeLabel></y:ShapeNode></data></node><edge source="n" target="n"/>',
    'Node{id:"n",label:"Ann"}-RELATED_TO{}->',
  ],
])("GraphML with %s", async (_, keys, body, start) => {
  const { edges } = await read("g.xml.gz", gzipSync(graphml(body, keys)));
  expect(edges.map((edge) => edge.slice(0, start.length))).toEqual([start]);
});

test("a value of another type and an unknown end are rejects, with their lines", async () => {
  const body = '<node id="a"/>\n<node id="b"><data key="n">1.5</data></node>\n<edge source="a" target="z"/>';
  const { rejects } = await read("g.graphml", graphml(body, '<key id="n" attr.name="n" attr.type="int"/>'));
  expect(rejects.map(({ line, detail }) => `${line} ${detail}`)).toEqual([
    '4 "n" is "1.5", which is no int',
    '5 there is no node for "z"',
  ]);
});

test("entities reach no file and no server", async () => {
  let requests = 0;
  const server = createServer((_, response) => response.end(`${++requests}`)).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const [url, secret] = [`http://127.0.0.1:${server.address().port}/`, project({ "s.txt": "hidden" }).path("s.txt")];
  const using = (doctype) => graphml('<node id="&e;"/>').replace("\n", `\n<!DOCTYPE graphml ${doctype}>`);
  for (const doctype of [`[<!ENTITY e SYSTEM "file://${secret}">]`, `[<!ENTITY e SYSTEM "${url}">]`, `SYSTEM "${url}"`])
    expect((await read("g.graphml", using(doctype), refusal)).message).toMatch(/g.graphml:\d: .*(entities|entity)/);
  expect(requests).toBe(0);
});

test.each([
  ["g.graphml", graphml('<node id="a"/>').slice(0, -12), "cut short"],
  ["g.graphml", graphml("<hyperedge/>"), "g.graphml:3: a hyperedge"],
  ["g.graphml", graphml('<node id="a"/>\n<node id="a"/>'), 'g.graphml:4: this node has the id "a"'],
  ["g.json", '{"nodes": [{"id": 1}], "adjacency": [[{"id": 1}]]}', "node_link_data"],
  ["g.graphml", "<gexf/>", "not GraphML"],
  ["g.json", '{"nodes": [{"id": 1}],\n"links": [{"source": 1,', "g.json:2: this is not whole JSON"],
  ["g.json", '{"nodes": [{"id": 1}],\n"links": [{"source": 1}]}', "g.json:2: one of links has no target"],
])("%s is refused: %s", async (name, text, message) => {
  expect((await read(name, text, refusal)).message).toContain(message);
});

test.each([
  [
    "places in the list",
    { nodes: [{ name: "a" }, { name: "b" }], links: [{ source: 1, target: 0 }] },
    'Node{name:"b"}-RELATED_TO{}->Node{name:"a"}',
  ],
  [
    "names",
    { links: [{ source: "b", target: "a" }], nodes: [{ name: "a" }, { name: "b" }] },
    'Node{name:"b"}-RELATED_TO{}->Node{name:"a"}',
  ],
  [
    "Cytoscape's data",
    {
      elements: {
        nodes: [{ data: { id: "a" }, position: { x: 1 } }],
        edges: [{ data: { source: "a", target: "a", w: [1, 2.5] } }],
      },
    },
    'Node{id:"a",position.x:1n}-RELATED_TO{w:[1,2.5]}->Node{id:"a",position.x:1n}',
  ],
  [
    "tuples for ids",
    { nodes: [{ id: [0, 1] }], edges: [{ from: [0, 1], to: [0, 1], of: [{ a: 1 }] }] },
    'Node{id:"[0,1]"}-RELATED_TO{of:"[{\\"a\\":1}]"}->Node{id:"[0,1]"}',
  ],
])("node-link JSON with %s", async (_, graph, edge) => {
  expect((await read("g.json", JSON.stringify(graph, null, 1))).edges).toEqual([edge]);
});

test("a folder's records that have lists named nodes or links stay a table", async () => {
  const files = {
    "a.json": '{"id":1,"nodes":[{"id":2}]}\n{"id":2,"nodes":[]}\n',
    "b.json": '{"id":1,"links":[{"href":"x"}]}',
  };
  expect(countsOf((await folding(files, ({ folder }) => folder)).summary)).toEqual({ A: 2, B: 1 });
});

test("any texts and numbers come back from both formats as they went in", async () => {
  const node = fc.record({
    text: fc.string({ unit: "grapheme", minLength: 1 }),
    whole: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  });
  const xml = (text) => text.replace(/[<>&"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  const keys = '<key id="t" attr.name="text"/><key id="w" attr.name="whole" attr.type="long"/>';
  const property = fc.asyncProperty(fc.array(node, { minLength: 10 }), async (nodes) => {
    const expected = nodes
      .map(({ text, whole }, id) => `Node{id:"n${id}",text:${JSON.stringify(text)},whole:${whole}n}`)
      .sort();
    const elements = nodes.map(
      ({ text, whole }, id) =>
        `<node id="n${id}"><data key="t">${xml(text)}</data><data key="w">${whole}</data></node>`,
    );
    const objects = nodes.map(
      ({ text, whole }, id) => `{"id":"n${id}","text":${JSON.stringify(text)},"whole":${whole}}`,
    );
    expect((await read("g.graphml", graphml(elements.join(""), keys))).nodes).toEqual(expected);
    expect((await read("g.json", `{"nodes":[${objects}],"links":[]}`)).nodes).toEqual(expected);
  });
  await fc.assert(property, { seed: 30, numRuns: 4 });
});
