/** Edges that find their ends by another key than the identity. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { load, query } from "../../src/index.js";
import { folding, refusal } from "../support/folded.js";
import { project, vertex } from "../support/project.js";

const BY_TITLE = { secondary_identities: [{ name: "by_title", fields: ["title"] }] };
const manifest = (edge = {}, own = {}) =>
  stringify({
    schema: {
      graph: {
        vertex_config: { vertices: [{ name: "E", file: "e.csv", identity: ["id"], ...BY_TITLE, ...own }] },
        edge_config: {
          edges: [
            {
              ...{ source: "E", target: "E", relation: "R", file: "r.csv", by: ["from", "to"] },
              ...{ source_match: "by_title", target_match: ["title"], ...edge },
            },
          ],
        },
      },
    },
  });
const own = ({ manifest }) => manifest;
const ids = (edges) => edges.map((edge) => [...edge.matchAll(/\bid:"(\w+)"/g)].map(([, id]) => id).join(">"));

test("an end that no vertex has, or several have, is a reject", async () => {
  const files = { "e.csv": "id,title\n1,A\n2,B\n3,C\n4,C\n", "r.csv": "from,to\nA,B\nA,Z\nC,A\nA,B\n" };
  const { edges, rejects, summary } = await folding({ ...files, "manifest.yaml": manifest() }, own);
  expect(ids(edges)).toEqual(["1>2"]);
  expect(rejects.map(({ line, reason, detail }) => `${line} ${reason} ${detail}`)).toEqual([
    '3 unknown_endpoint the input has no E {title: "Z"}',
    '4 unknown_endpoint the input has 2 of E {title: "C"}',
  ]);
  expect(summary.runs[1]).toMatchObject({ read: 4, rejected: 2, folded: 1 });
});

test.each(["merge", "overwrite", "ignore"])(
  "the ends are those that the folded vertices give, under %s",
  async (policy) => {
    const title = fc.constantFrom("A", "B", "C", "D", "E");
    const rows = fc.array(fc.tuple(fc.constantFrom(..."12345"), fc.oneof(title, title, fc.constant(""))), {
      minLength: 4,
    });
    const property = fc.asyncProperty(
      rows,
      fc.array(fc.tuple(title, title), { minLength: 8 }),
      async (nodes, links) => {
        const titles = new Map();
        for (const [id, text] of nodes)
          if (!titles.has(id) || policy === "overwrite" || (policy === "merge" && text)) titles.set(id, text);
        const find = (text) => [...titles].filter(([, each]) => each === text).map(([id]) => id);
        const found = links.map((ends) => ends.map(find)).filter((ends) => ends.every(({ length }) => length === 1));
        const files = { "e.csv": `id,title\n${nodes.join("\n")}\n`, "r.csv": `from,to\n${links.join("\n")}\n` };
        const { edges, rejects } = await folding({ ...files, "manifest.yaml": manifest() }, own, {
          onDuplicate: policy,
        });
        expect(ids(edges).sort()).toEqual([...new Set(found.map((ends) => ends.join(">")))].sort());
        expect(rejects).toHaveLength(links.length - found.length);
      },
    );
    await fc.assert(property, { seed: 30, numRuns: 5 });
  },
);

test("an edge step matches by several fields, under stored names, and leaves the record's own vertex", async () => {
  const { nodes, edges, rejects } = await folding(
    {
      "firms.csv": "id,country,tax\nf,no,07\ng,se,7\n",
      "people.jsonl": '{"id":"p","land":"se","number":7}\n{"id":"q","land":"dk","number":7}\n{"id":"r"}\n',
    },
    {
      vertices: [{ ...vertex("F", "id", "tax:INT"), secondary_identities: [["country", "tax"]] }, vertex("P", "id")],
      edges: [{ source: "P", target: "F", relation: "AT" }],
      resources: {
        people: [
          { vertex: "P" },
          { vertex: "F", lookup_only: true, from: { country: "land", tax: "number" } },
          { source: "P", target: "F", target_match: "secondary" },
        ],
        firms: [{ vertex: "F" }],
      },
      profile: { vertex_property_names: { F: { tax: "vat" } } },
    },
  );
  expect([nodes.length, edges]).toEqual([5, ['P{id:"p"}-AT{}->F{country:"se",id:"g",vat:7n}']]);
  expect(rejects.map(({ line }) => line)).toEqual(["2"]);
});

test("a list names an end for each item, and a column gives the type", async () => {
  const files = { "e.csv": "id,title\n1,A\n2,B\n3,C\n", "r.jsonl": '{"from":1,"to":["B","C"],"how":"SEES"}\n' };
  const edge = { file: "r.jsonl", relation: undefined, relation_field: "how", source_match: undefined };
  const { edges } = await folding({ ...files, "manifest.yaml": manifest(edge, { types: { id: "STRING" } }) }, own);
  expect([ids(edges), edges.every((each) => each.includes("-SEES{}"))]).toEqual([["1>2", "1>3"], true]);
});

test("a sync moves an edge with its title, and keeps the edges that an ambiguous record may stand for", async () => {
  const made = project({
    "e.csv": "id,title\n1,A\n2,B\n3,C\n",
    "r.csv": "from,to\nA,B\n",
    "manifest.yaml": manifest(),
  });
  const options = { to: made.path("g.db"), stagingDir: made.stagingDir, maxRejects: 1, maxDeletes: "unlimited" };
  const synced = async (rows) => {
    made.write("e.csv", `id,title\n${rows}`);
    await load(made.manifest, { ...options, sync: true });
    return (await query("MATCH (a)-->(b) RETURN a.id + b.id AS pair", { to: options.to })).rows;
  };
  expect(await synced("1,A\n2,B\n3,C\n")).toEqual([{ pair: "12" }]);
  expect(await synced("1,A\n2,C\n3,B\n")).toEqual([{ pair: "13" }]);
  expect(await synced("1,A\n2,B\n3,B\n")).toEqual([{ pair: "13" }]);
});

test.each([
  [{ source_match: "by_name" }, 'no secondary identity "by_name". It has "by_title"'],
  [{ creates_ends: true }, "cannot create one"],
  [{ relation_field: "how" }, "not both"],
  [{ by: undefined, file: undefined }, "source_match is for an edge with by"],
])("%j is refused", async (edge, message) => {
  const files = { "e.csv": "id,title\n", "r.csv": "from,to\n", "manifest.yaml": manifest(edge) };
  expect((await refusal(files, own)).message).toContain(message);
});
