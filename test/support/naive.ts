import fc from "fast-check";
import { edgeText, nodeText } from "./graph.js";
import { link, typed, vertex } from "./project.js";

export const SPEC = {
  vertices: [
    vertex("P", "id", "id:INT", "text", "n:INT", "x:FLOAT", "ok:BOOL", "tags:INT[]"),
    vertex("Q", ["a", "b"], "a", "b:INT", "note"),
  ],
  edges: [
    { source: "P", target: "Q", relation: "IN", properties: typed("w:FLOAT") },
    { source: "P", target: "P", relation: "TO", properties: typed("k:INT", "text"), identities: [["k"]] },
  ],
  resources: { rows: [{ vertex: "P" }, { vertex: "Q" }], links: link("P") },
};

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 4 });
const int64 = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
const id = fc.constantFrom(0n, 1n, 2n, 3n, 4n, -5n, 2n ** 53n, 2n ** 53n + 1n);
const text = fc.string({ unit: fc.constantFrom(..."ab0 ,;\"'\\`$\n\r\té😀"), maxLength: 5 });
const float = fc.double().map((value) => value + 0);
const small = fc.bigInt(0n, 1n);

export const inputs = fc.record({
  rows: fc.array(
    fc.record({
      id: maybe(id),
      text: maybe(text),
      n: maybe(int64),
      x: maybe(float),
      ok: maybe(fc.boolean()),
      tags: maybe(fc.array(int64, { maxLength: 2 })),
      a: maybe(fc.constantFrom("007", "7", "é")),
      b: maybe(small),
      note: maybe(text),
      w: maybe(float),
    }),
    { maxLength: 30, size: "max" },
  ),
  links: fc.array(fc.record({ from: id, to: id, k: maybe(small), text: maybe(text) }), { maxLength: 40, size: "max" }),
});

export const policies = fc.constantFrom("merge", "overwrite", "ignore");

export function filesOf({ rows, links }) {
  const cell = (value) => {
    if (typeof value === "string") return `"${value.replaceAll('"', '""')}"`;
    return Array.isArray(value) ? `"${value.join(";")}"` : `${value ?? ""}`;
  };
  const csv = (header, records) =>
    [header, ...records.map((record) => header.split(",").map((name) => cell(record[name])))].join("\n");
  return { "rows.csv": csv("id,text,n,x,ok,tags,a,b,note,w", rows), "links.csv": csv("from,to,k,text", links) };
}

/** What loading each input row by row, one after another, would leave. */
export function naiveGraph(loads, policy) {
  const [nodes, edges] = [new Map(), new Map()];
  const upsert = (map, key, rest, given) => {
    const properties = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
    const before = map.get(key)?.properties;
    if (before && policy === "ignore") return;
    map.set(key, { ...rest, properties: policy === "merge" ? { ...before, ...properties } : properties });
  };
  for (const { rows, links } of loads) {
    for (const { a, b, note, w, ...own } of rows) {
      const [p, q] = [own.id !== undefined && `P${own.id}`, a !== undefined && b !== undefined && `Q${a},${b}`];
      if (p) upsert(nodes, p, { label: "P" }, own);
      if (q) upsert(nodes, q, { label: "Q" }, { a, b, note });
      if (p && q) upsert(edges, p + q, { ends: [p, q], type: "IN" }, { w });
    }
    for (const { from, to, k, text } of links) {
      const ends = [`P${from}`, `P${to}`];
      if (ends.every((end) => nodes.has(end))) upsert(edges, `${ends},${k}`, { ends, type: "TO" }, { k, text });
    }
  }
  const shown = (key) => nodeText(nodes.get(key).label, nodes.get(key).properties);
  return {
    nodes: [...nodes.keys()].map(shown).sort(),
    edges: [...edges.values()]
      .map(({ ends, type, properties }) => edgeText(shown(ends[0]), type, properties, shown(ends[1])))
      .sort(),
  };
}

/** Memgraph's lists hold integers of 32 bits, and wider ones are refused. */
export const narrowInputs = inputs.map(({ rows, ...rest }) => ({
  ...rest,
  rows: rows.map((row) => ({ ...row, tags: row.tags?.map((tag) => BigInt.asIntN(32, tag)) })),
}));
