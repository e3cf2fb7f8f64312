import fc from "fast-check";
import { expect, test } from "vitest";
import { fold, init } from "../../src/index.js";
import { fileOf } from "../support/duckdb.js";
import { foldedGraph } from "../support/folded.js";
import { cli, project } from "../support/project.js";

async function drafted(files) {
  const { folder, manifest: out, stagingDir } = project(files);
  const { manifest } = await init([folder], { out });
  await fold(out, { stagingDir });
  return { manifest, ...(await foldedGraph(stagingDir)) };
}

test("keys, references and edge files are found across formats", async () => {
  const { edges, manifest } = await drafted({
    "people-1.csv": "Staff list\nid;name;city_id\n1;Ada;1\n",
    "people-2.csv": "id,name,city_id\n2,Bo,\n",
    "cities.parquet": await fileOf("SELECT range + 1 AS id FROM range(2)"),
    "visits.jsonl": '{"person":1,"city":2,"day":1,"note":{"a":1}}\n{"person":1,"city":2,"day":2}\n',
  });
  const ada = 'people{city_id:1n,id:1n,name:"Ada"}';
  expect(edges).toEqual([
    `${ada}-CITY{}->cities{id:1n}`,
    `${ada}-VISITS{day:1n,note:"{\\"a\\":1}"}->cities{id:2n}`,
    `${ada}-VISITS{day:2n}->cities{id:2n}`,
  ]);
  expect(manifest).not.toContain("is left out");
});

test("a file with no key, no header or repeated names loses no row", async () => {
  const { nodes } = await drafted({ "a.csv": "id,x,x\n1,a,b\n1,a,c\n", "b.csv": "1,x\n2,y\n" });
  expect(nodes.map((node) => node.replace(/id:"\w{64}",/, ""))).toEqual([
    'a{column3:"b",id_column:1n,x:"a"}',
    'a{column3:"c",id_column:1n,x:"a"}',
    'b{column1:1n,column2:"x"}',
    'b{column1:2n,column2:"y"}',
  ]);
});

test("every value reads back as it was written", async () => {
  const texts = [
    "1",
    "-7",
    "007",
    "+1",
    "1.5",
    "1.10",
    "1e3",
    "9007199254740993",
    "99999999999999999999",
    "true",
    "no",
    "NaN",
    "2024-02-29",
    "2023-02-29",
    " 1",
    "-0",
  ];
  const column = fc.array(fc.constantFrom(...texts), { minLength: 2, maxLength: 2 });
  const property = fc.asyncProperty(
    fc.array(column, { minLength: 24, maxLength: 24, size: "max" }),
    async (columns) => {
      const names = columns.map((_, index) => `c${index + 10}`);
      const { nodes } = await drafted({
        "t.csv": `id,${names}\n${[0, 1].map((row) => `k${row},${columns.map((values) => values[row])}\n`).join("")}`,
      });
      for (const node of nodes) {
        const row = Number(/id:"k(\d)"/.exec(node)[1]);
        const values = [...node.matchAll(/c\d+:([^,]*)/g)].map(([, shown]) =>
          shown.replace(/^["<]|[">]$|(?<=\d)n$/g, ""),
        );
        expect(values).toEqual(columns.map((each) => each[row]));
      }
      expect(nodes).toHaveLength(2);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 6 });
});

test("the command prints the manifest, and overwrites nothing", async () => {
  const { folder, write } = project({ "t.csv": "id,day\n1,2024-02-29\n" });
  const { stdout } = await cli(["init", "t.csv"], { cwd: folder });
  write("m.yaml", stdout);
  expect(stdout).toContain("{name: day, type: DATE}");
  expect([
    (await cli(["fold", "m.yaml"], { cwd: folder })).code,
    (await cli(["init", "t.csv", "--out", "m.yaml"], { cwd: folder })).code,
  ]).toEqual([0, 2]);
});
