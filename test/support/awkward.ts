import { link, project, typed, vertex } from "./project.js";

const TYPES = ["s:STRING", "n:INT", "x:FLOAT", "ok:BOOL", "day:DATE"];
const RICH = [
  "at:DATETIME",
  "ss:STRING[]",
  "ns:INT[]",
  "xs:FLOAT[]",
  "oks:BOOL[]",
  "days:DATE[]",
  "ats:DATETIME[]",
  "any",
];

export const AWKWARD_ROWS = [
  {
    s: 'line\nend, "quoted"\r\n;|',
    n: "9223372036854775807",
    x: "-0.0",
    ok: false,
    day: "0001-01-01",
    at: "2024-02-29T01:02:03.123456789-02:30",
    any: 1,
  },
  {
    s: "",
    n: "-9007199254740993",
    x: "NaN",
    ok: true,
    at: "2024-02-29T01:02:03",
    ss: ["a;b", "", 'c|"d"', " e\n"],
    any: "one",
  },
  { s: " ü😀 \\t =1+1 ", x: "-inf", ns: [1, "9007199254740993"], xs: [1e-300, 1e21, 2], oks: [true], any: [0.5] },
  { s: "null", x: 1e21, days: ["2024-02-29"], ats: ["2024-02-29T00:00:00Z"], any: true },
  { s: "long, é ".repeat(400), any: '"long"'.repeat(400) },
  {},
];

/** Every type and awkward value, on nodes and on edges. `Plain` has only scalars, which take a faster way out. */
export function awkward(rows = AWKWARD_ROWS) {
  const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
  const odd = { "a:b `c`, 'd\"": "odd" };
  const key = (index) => `k,"${index}`;
  return project(
    {
      "nodes.jsonl": lines(rows.map((row, index) => ({ id: key(index), part: index, ...odd, ...row }))),
      "links.jsonl": lines(rows.map((row, tx) => ({ from: key(tx >> 1), to: key(0), tx, ...row }))),
    },
    {
      vertices: [
        vertex("Rich `one`", "id", ...Object.keys(odd), ...TYPES, ...RICH),
        vertex("Plain", ["id", "part"], ...TYPES),
      ],
      edges: [
        {
          source: "Rich `one`",
          target: "Rich `one`",
          relation: "a;b, c",
          properties: typed(...TYPES, ...RICH),
          identities: [["tx"]],
        },
        { source: "Rich `one`", target: "Plain", relation: "IS", properties: typed(...TYPES) },
      ],
      resources: { nodes: { pipeline: [{ vertex: "Rich `one`" }, { vertex: "Plain" }] }, links: link("Rich `one`") },
    },
  );
}
