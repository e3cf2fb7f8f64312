import * as arrow from "@uwdata/flechette";
import { expect, test } from "vitest";
import { arrowOf } from "../support/cells.js";
import { fileOf } from "../support/duckdb.js";
import { folding, single } from "../support/folded.js";
import { link, vertex } from "../support/project.js";

function foldGraph(files, vertices, edges) {
  const schema = { graph: { vertex_config: { vertices }, edge_config: { edges } } };
  return folding({ ...files, "m.yaml": JSON.stringify({ schema }) }, ({ path }) => path("m.yaml"));
}
const pairsOf = (edges) => edges.map((edge) => [...edge.matchAll(/id:"?(\w)/g)].map(([, id]) => id).join(""));
const KNOWS = { source: "P", target: "P", relation: "KNOWS" };
const [IDS, FRIENDS] = [
  [1, 2, 3, 4, 5],
  [[2, 3], [1], [], null, [1, null]],
];

test.each([
  ["p.jsonl", () => IDS.map((id, row) => JSON.stringify({ id, friends: id === 2 ? 1 : FRIENDS[row] })).join("\n"), []],
  [
    "p.parquet",
    () => fileOf("FROM (VALUES (1, [2, 3]), (2, [1]), (3, []), (4, NULL), (5, [1, NULL])) t(id, friends)"),
    [],
  ],
  ["p.arrow", () => arrowOf({ id: [arrow.int32(), IDS], friends: [arrow.list(arrow.int32()), FRIENDS] }), []],
  [
    "p.csv",
    () => 'id,friends\n1,2|3\n2,1\n3,[]\n4,\n5,"[1, null]"\n',
    [{ name: "friends", type: "LIST", item_type: "INT", list_delimiter: "|" }],
  ],
])("by on a list column of %s gives an edge for each item", async (file, contents, properties) => {
  const vertices = [{ name: "P", identity: ["id"], properties: ["id", ...properties], file }];
  const { nodes, edges, rejects } = await foldGraph({ [file]: await contents() }, vertices, [
    { ...KNOWS, by: "friends" },
  ]);
  expect([nodes.length, pairsOf(edges).sort()]).toEqual([4, ["12", "13", "21"]]);
  expect(rejects).toMatchObject([{ detail: expect.stringContaining("null") }]);
});

test("in an edge's own file, lists at both ends pair up, keep the edge's properties and may create the ends", async () => {
  const files = { "e.json": JSON.stringify([{ från: ["a", "b"], to: ["c", "d"], w: 7 }]).replace("å", "\\u00e5") };
  const edge = { ...KNOWS, file: "e.json", by: ["från", "to"], properties: ["w"], creates_ends: true };
  const { nodes, edges } = await foldGraph(files, [vertex("P", "id", "id:STRING")], [edge]);
  expect([nodes.length, pairsOf(edges)]).toEqual([4, ["ac", "ad", "bc", "bd"]]);
  expect(edges[0]).toContain("{w:7n}");
});

test("a key that is an object or a list of lists is a reject, though the record gives another vertex", async () => {
  const files = { "rows.jsonl": '{"id":1,"from":1,"to":{"oid":1}}\n{"id":2,"from":2,"to":[[1]]}\n{"id":3,"from":3}' };
  const spec = { ...single(["id"]), edges: [KNOWS], resources: { rows: [{ vertex: "P" }, ...link("P")] } };
  expect(await folding(files, spec)).toMatchObject({ nodes: ["P{id:3n}"], rejects: [{ line: "1" }, { line: "2" }] });
});
