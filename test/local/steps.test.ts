import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { folding, refusal } from "../support/folded.js";
import { countsOf, typed, vertex } from "../support/project.js";

const edge = (source, target, relation, more) => ({ source, target, relation, ...more });
const run = (text, vertices, edges, resource, more, name = "rows.csv") =>
  folding({ [name]: text }, { vertices, edges, resources: { rows: resource }, ...more });
const nested = (records, ...rest) =>
  run(records.map((record) => JSON.stringify(record)).join("\n"), ...rest.slice(0, 3), rest[3], "rows.jsonl");
const builtin = (foo, more) => ({ transform: { call: { module: "graflo.util.transform", foo, ...more } } });
const [P, C] = [vertex("P", "id", "name"), vertex("C", "code")];
const ends = [
  { vertex: "P", role: "a", from: { id: "a" } },
  { vertex: "P", role: "b", from: { id: "b" } },
];
const between = (more) => [...ends, { edge: { source_role: "a", target_role: "b", ...more } }];

test("keep_fields and mapped_only narrow the passthrough, and links share a row", async () => {
  const pipeline = [
    { vertex: "P", role: "self" },
    { vertex: "P", role: "boss", from: { id: "boss" }, extraction_scope: "mapped_only" },
    { vertex: "P", role: "pal", from: { id: "pal" }, keep_fields: [] },
    {
      edge: {
        source_role: "self",
        links: [
          { target_role: "boss", relation: "under" },
          { target_role: "pal", relation: "likes" },
        ],
      },
    },
  ];
  const { edges } = await run(
    "id,name,boss,pal\n1,Ada,2,3\n",
    [P],
    [edge("P", "P", "under"), edge("P", "P", "likes")],
    pipeline,
  );
  expect(edges).toEqual(['P{id:"1",name:"Ada"}-likes{}->P{id:"3"}', 'P{id:"1",name:"Ada"}-under{}->P{id:"2"}']);
});

test.each([
  ["an open declaration", [edge("P", "P")], {}, { knows: 1, x: 1, "b`c": 1 }],
  ["declared relations", [edge("P", "P", "knows")], {}, { knows: 1 }],
  ["both", [edge("P", "P", "knows"), edge("P", "P")], {}, { knows: 1, x: 1, "b`c": 1 }],
  ["relation_map_only", [edge("P", "P")], { relation_map_only: true }, { knows: 1 }],
])("relation_field with %s", async (_, edges, more, counts) => {
  const pipeline = between({ relation_field: "r", relation_map: { k: "knows" }, ...more });
  const { summary, rejects } = await run("a,b,r\n1,2,k\n1,2,k\n1,2,x\n1,2,b`c\n1,2,\n", [P], edges, pipeline);
  expect([countsOf(summary), rejects]).toEqual([{ P: 2, ...counts }, []]);
  expect(summary.notices.some((notice) => /In 2 records.*no declared edge.*"x"/.test(notice))).toBe(!counts.x);
});

test("a relation that Neo4j would decode is a reject", async () => {
  const { rejects } = await run("a,b,r\n1,2,a\\u0060b\n", [P], [edge("P", "P")], between({ relation_field: "r" }));
  expect(rejects).toMatchObject([{ line: "2", detail: expect.stringContaining("cannot be a label or a type") }]);
});

test("routers choose each end's type, and convert only for that type", async () => {
  const router = (side) => ({
    vertex_router: {
      type_field: `${side}_type`,
      type_map: { person: "P" },
      vertex_from_map: { P: { id: side }, C: { code: side } },
    },
  });
  const pipeline = [
    router("s"),
    router("t"),
    { edge: { source_type_field: "s_type", target_type_field: "t_type", relation_field: "r" } },
  ];
  const rows = "s_type,s,t_type,t,r\nperson,1,C,x,at\nP,1,P,2,knows\nC,y,P,2,at\nalien,1,alien,2,at\nP,z,C,x,at\n";
  const { nodes, edges, rejects, summary } = await run(
    rows,
    [vertex("P", "id", "id:INT"), C],
    [edge("P", "C", "at"), edge("P", "P")],
    pipeline,
  );
  expect(nodes).toEqual(['C{code:"x"}', 'C{code:"y"}', "P{id:1n}", "P{id:2n}"]);
  expect(edges).toEqual(['P{id:1n}-at{}->C{code:"x"}', "P{id:1n}-knows{}->P{id:2n}"]);
  expect(rejects).toMatchObject([{ line: "6" }]);
  expect(summary.notices.join()).toMatch(/"s_type" names no vertex type, first "alien".*no declared edge/);
});

test("a rename supplies a vertex, and the old name is gone", async () => {
  const { nodes } = await run(
    "key,name\n1,Ada\n",
    [vertex("P", "id", "name", "full")],
    [],
    [{ transform: { rename: { key: "id", name: "full" } } }],
  );
  expect(nodes).toEqual(['P{full:"Ada",id:"1"}']);
});

test("resource types convert, and drop_trivial_input_fields drops the empty string", async () => {
  const resource = { pipeline: [{ vertex: "P" }], types: { id: "int", ok: "bool" }, drop_trivial_input_fields: true };
  expect(
    await run('id,ok,name\n1,false,""\n2,perhaps,x\n', [vertex("P", "id", "ok", "name")], [], resource),
  ).toMatchObject({
    nodes: ["P{id:1n,ok:false}"],
    rejects: [{ line: "3", detail: expect.stringContaining('"perhaps"') }],
  });
});

test.each([
  ["split_keep_part", { sep: "/", keep: -1 }, "a/b/c", '"c"'],
  ["split_keep_part", { keep: [0, -2] }, "a/b/c", '"a/b"'],
  ["round_str", { ndigits: 2 }, "2.675", "2.67"],
  ["round_str", { ndigits: 2 }, "0.125", "0.12"],
  ["round_str", {}, "2.5", "2n"],
  ["round_str", { ndigits: -2 }, "1250", "1200"],
  ["parse_date_yahoo", {}, "2024-02-29", '"2024-02-29T12:00:00Z"'],
  ["try_int", {}, "12", "12n"],
  ["try_int", {}, "x12", '"x12"'],
  ["remove_prefix", { prefix: "é'" }, "é'a", '"a"'],
  ["remove_suffix", { suffix: ".x" }, "a.x", '"a"'],
  ["camel_to_snake", {}, "myHTTPServer2Go", '"my_http_server2_go"'],
  ["snake_to_camel", {}, "my_long_name", '"myLongName"'],
  ["snake_to_camel", { upper_first: true }, "my_name", '"MyName"'],
])("%s with %j turns %s into %s", async (foo, params, text, shown) => {
  const { nodes } = await run(
    `id,raw\n1,${text}\n`,
    [vertex("P", "id", "v")],
    [],
    [{ vertex: "P" }, builtin(foo, { params, input: ["raw"], output: ["v"] })],
  );
  expect(nodes).toEqual([`P{id:"1",v:${shown}}`]);
});

test("transforms chain, take several inputs, give several outputs and rename keys", async () => {
  const pipeline = [
    builtin("camel_to_snake", { target: "keys" }),
    builtin("remove_prefix", { params: { prefix: "#" }, input: ["id", "zip_code"], strategy: "each" }),
    { transform: { call: { use: "whole", input: ["id"] } } },
    builtin("parse_date_standard", { input: ["born"], output: ["y", "m", "d"] }),
    { vertex: "P" },
  ];
  const transforms = [{ name: "whole", module: "builtins", foo: "int" }];
  const { nodes } = await run(
    "id,zipCode,born\n#7,#01,2024-02-29\n",
    [vertex("P", "id", "zip_code", "y", "m", "d")],
    [],
    pipeline,
    { transforms },
  );
  expect(nodes).toEqual(['P{d:29n,id:7n,m:2n,y:2024n,zip_code:"01"}']);
});

test("a failing transform is counted, or rejects where errors are not tolerated", async () => {
  const pipeline = [builtin("round_str", { input: ["name"] }), { vertex: "P" }];
  const lenient = await run("id,name\n1,x\n", [P], [], pipeline);
  expect([lenient.nodes, lenient.summary.notices[0]]).toEqual([
    ['P{id:"1"}'],
    expect.stringMatching(/In 1 record.*round_str fails on "name", first "x"/),
  ]);
  expect((await run("id,name\n1,x\n", [P], [], { pipeline, tolerate_transform_errors: false })).rejects).toMatchObject([
    { line: "2" },
  ]);
});

test("other Python is refused by name", async () => {
  const resources = {
    rows: [{ vertex: "P" }, { transform: { call: { module: "os", foo: "system", input: ["id"] } } }],
  };
  expect((await refusal({ "rows.csv": "id\n1\n" }, { vertices: [P], resources })).message).toMatch(
    /:\d+: "os.system" is Python/,
  );
});

test("dress makes a vertex of each column, filters drop some, and vertex_weights copy values", async () => {
  const dress = (column) =>
    builtin("round_str", { params: { ndigits: 1 }, input: [column], dress: { key: "name", value: "value" } });
  const filters = [
    {
      if_then: [
        { field: "name", foo: "__eq__", value: "Low" },
        { field: "value", operator: "__gt__", value: 0 },
      ],
    },
  ];
  const pipeline = [
    dress("Low"),
    dress("High"),
    { vertex: "C" },
    { vertex: "M" },
    { source: "C", target: "M", properties: ["day"], vertex_weights: [{ name: "M", fields: ["name"] }] },
  ];
  const { edges, rejects } = await run(
    "code,day,Low,High\nx,1,-1,2.26\ny,2,1,\n",
    [C, { ...vertex("M", ["name", "value"]), filters }],
    [edge("C", "M")],
    pipeline,
  );
  expect([edges, rejects]).toEqual([
    [
      'C{code:"x"}-RELATED_TO{M@name:"High",day:"1"}->M{name:"High",value:2.3}',
      'C{code:"y"}-RELATED_TO{M@name:"Low",day:"2"}->M{name:"Low",value:1}',
    ],
    [],
  ]);
});

test("a record that a filter drops is skipped, not rejected", async () => {
  const filters = [
    {
      not: {
        or: [
          { field: "id", operator: "__lt__", value: 10 },
          { field: "name", operator: "__eq__", value: "x" },
        ],
      },
    },
  ];
  const { nodes, rejects, summary } = await run(
    "id,name\n9,a\n10,x\n11,b\n",
    [{ ...P, filters }],
    [],
    [{ vertex: "P" }],
  );
  expect([nodes, rejects, summary.runs[0]]).toMatchObject([['P{id:"11",name:"b"}'], [], { read: 3, skipped: 2 }]);
});

test.each([
  ["infer_edge_only", { a: 1, b: 0 }],
  ["infer_edge_except", { a: 0, b: 1 }],
])("%s", async (key, counts) => {
  const resource = { pipeline: [{ vertex: "P" }, { vertex: "C" }], [key]: [edge("P", "C", "a")] };
  expect(
    countsOf((await run("id,code\n1,x\n", [P, C], [edge("P", "C", "a"), edge("P", "C", "b")], resource)).summary),
  ).toMatchObject(counts);
});

const sha = (text) => createHash("sha256").update(text).digest("hex");

test("a hashed identity is the SHA-256 of Python's JSON", async () => {
  const hashed = { name: "H", properties: ["id"], hash_identity_properties: ["b", "a"] };
  const { nodes } = await nested(
    [{ id: "dropped", a: 'é"\n\u001f😀', b: [1.5, 1e21] }, { a: 7 }],
    [hashed],
    [],
    [{ vertex: "H" }],
  );
  const ids = [String.raw`{"a": "\u00e9\"\n\u001f\ud83d\ude00", "b": [1.5, 1e+21]}`, '{"a": 7, "b": null}'].map(sha);
  expect(nodes.map((node) => /id:"(\w+)"/.exec(node)[1])).toEqual(ids);
});

test("a funnel hashes the first complete branch", async () => {
  const identity_funnel = {
    branches: [
      { id: "mail", fields: ["mail"] },
      { id: "phone", fields: ["phone"] },
    ],
  };
  const { nodes, rejects } = await run(
    "mail,phone,x\na,1,\n,1,\n,,x\n",
    [{ name: "H", identity_funnel }],
    [],
    [{ vertex: "H" }],
  );
  expect(nodes).toEqual(
    [
      `H{id:"${sha('{"_branch": "mail", "mail": "a"}')}",mail:"a",phone:"1"}`,
      `H{id:"${sha('{"_branch": "phone", "phone": "1"}')}",phone:"1"}`,
    ].sort(),
  );
  expect(rejects).toMatchObject([{ line: "4" }]);
});

test("merge: union gathers a list's items in the order first seen", async () => {
  const properties = [{ ...typed("tags:STRING[]")[0], merge: "union" }];
  const { nodes } = await run('id,tags\n1,b;a;b\n2,""\n1,\n1,c;a\n3,\n', [{ ...P, properties }], [], [{ vertex: "P" }]);
  expect(nodes).toEqual(['P{id:"1",tags:["b","a","c"]}', 'P{id:"2",tags:[]}', 'P{id:"3"}']);
});

test("storage names change what is stored, and not what the summary says", async () => {
  const profile = {
    vertex_storage_names: { P: "Person" },
    vertex_property_names: { P: { id: "key" } },
    edge_specs: [edge("P", "C", "at", { relation_name: "AT", property_names: { n: "count" } })],
  };
  const { edges, summary } = await run(
    "id,code,n\n1,x,2\n",
    [P, C],
    [edge("P", "C", "at", { properties: ["n"] })],
    [{ vertex: "P" }, { vertex: "C" }],
    { profile },
  );
  expect([edges, countsOf(summary)]).toEqual([['Person{key:"1"}-AT{count:"2"}->C{code:"x"}'], { P: 1, C: 1, at: 1 }]);
});

test("descend links each element to the record that holds it", async () => {
  const records = [
    { id: 1, jobs: [{ code: "x", since: 2001, team: [{ id: 2 }, { id: 3 }] }, { code: "y", team: { id: 4 } }, null] },
    { id: 5, jobs: [] },
    { id: 6, jobs: [{ code: "z", since: "long ago" }] },
  ];
  const pipeline = [
    { vertex: "P", role: "owner" },
    {
      descend: {
        key: "jobs",
        pipeline: [{ vertex: "C" }, { key: "team", apply: [{ vertex: "P" }] }, { from: "C", to: "P" }],
      },
    },
    { source_role: "owner", to: "C" },
  ];
  const edges = [edge("P", "C", "at", { properties: typed("since:INT") }), edge("C", "P", "has")];
  expect(await nested(records, [P, C], edges, pipeline)).toMatchObject({
    edges: [
      'C{code:"x"}-has{}->P{id:2n}',
      'C{code:"x"}-has{}->P{id:3n}',
      'C{code:"y"}-has{}->P{id:4n}',
      'P{id:1n}-at{since:2001n}->C{code:"x"}',
      'P{id:1n}-at{}->C{code:"y"}',
    ],
    rejects: [{ line: "3", detail: expect.stringContaining("long ago") }],
  });
});

test("plain elements feed a transform, and one type links from outer to inner", async () => {
  const suffix = builtin("split_keep_part", { input: ["id"] });
  const { edges } = await nested(
    [{ id: "w/1", cites: ["w/2", "w/3"] }],
    [P],
    [edge("P", "P")],
    [suffix, { vertex: "P" }, { key: "cites", pipeline: [suffix, { vertex: "P" }] }],
  );
  expect(edges).toEqual(['P{id:"1"}-RELATED_TO{}->P{id:"2"}', 'P{id:"1"}-RELATED_TO{}->P{id:"3"}']);
});

test("any_key gives relations from keys, which an edge step can exclude", async () => {
  const records = [
    {
      id: "a",
      owner: { code: "x" },
      deps: { needs: [{ id: "b" }, { id: "c", name: "old" }], breaks: [{ id: "c", name: "new" }] },
    },
  ];
  const pipeline = [
    { vertex: "P" },
    { key: "deps", pipeline: [{ any_key: true, pipeline: [{ vertex: "P" }] }] },
    { key: "owner", pipeline: [{ vertex: "C" }] },
    { source: "P", target: "P", relation_from_key: true },
    { source: "C", target: "P", exclude_target: "needs" },
  ];
  const [a, b, c] = ['P{id:"a"}', 'P{id:"b"}', 'P{id:"c",name:"new"}'];
  expect((await nested(records, [P, C], [edge("P", "P"), edge("C", "P", "owns")], pipeline)).edges).toEqual([
    `C{code:"x"}-owns{}->${a}`,
    `C{code:"x"}-owns{}->${c}`,
    `${a}-breaks{}->${c}`,
    `${a}-needs{}->${b}`,
    `${a}-needs{}->${c}`,
  ]);
});

test("a record whose branches multiply past the limit is a reject", async () => {
  const many = Array.from({ length: 1100 }, (_, index) => index);
  const pipeline = [
    { key: "ps", pipeline: [{ vertex: "P" }] },
    { key: "cs", pipeline: [{ vertex: "C" }] },
  ];
  const { edges, rejects } = await nested(
    [{ ps: many, cs: many }, { ps: [1, 2], cs: [3] }, { other: 1 }],
    [P, C],
    [edge("P", "C")],
    pipeline,
  );
  expect([edges.length, rejects.map(({ detail }) => detail)]).toEqual([
    2,
    [expect.stringContaining("1,000,000"), expect.stringContaining("yields no vertex")],
  ]);
});
