import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fold, init, load } from "../../src/index.js";
import { fileOf } from "../support/duckdb.js";
import { foldedGraph } from "../support/folded.js";
import { cli, countsOf, project, ROOT } from "../support/project.js";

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
  const ada = 'Person{id:1n,name:"Ada"}';
  expect(edges).toEqual([
    `${ada}-HAS_CITY{}->City{id:1n}`,
    `${ada}-VISITS{day:1n,note:"{\\"a\\":1}"}->City{id:2n}`,
    `${ada}-VISITS{day:2n}->City{id:2n}`,
  ]);
  expect(manifest).not.toContain("is left out");
});

test("a file with no key, no header or repeated names loses no row", async () => {
  const { nodes } = await drafted({ "a.csv": "id,x,x\n1,a,b\n1,a,c\n", "b.csv": "1,x\n2,y\n" });
  expect(nodes).toEqual([
    'A{column3:"b",id:1n,x:"a"}',
    'A{column3:"c",id:1n,x:"a"}',
    'B{column1:1n,column2:"x"}',
    'B{column1:2n,column2:"y"}',
  ]);
});

test("null markers, decimals, dates and lists are recognised, and what is ambiguous stays text", async () => {
  const { nodes, manifest } = await drafted({
    "a.csv": 'id,price,version,born,tags,ns,n\n1,18.00,1.10,25/12/2020,x|y,"[1, 2]",NA\n2,NULL,1.1,01/02/2020,x,[],7\n',
    "b.csv": "id,country,n,day\n1,NA,NA,01/02/2020\n2,NO,7,03/04/2020\n",
  });
  expect(nodes).toEqual([
    'A{born:<2020-02-01>,id:2n,n:7n,ns:[],tags:["x"],version:"1.1"}',
    'A{born:<2020-12-25>,id:1n,ns:[1n,2n],price:18,tags:["x","y"],version:"1.10"}',
    'B{country:"NA",day:"01/02/2020",id:1n,n:"NA"}',
    'B{country:"NO",day:"03/04/2020",id:2n,n:"7"}',
  ]);
  expect(manifest).toContain("its day or its month may come first");
});

test("a foreign key that pandas wrote as floats is found", async () => {
  const { edges } = await drafted({ "staff.csv": "id,manager_id,pay\n1,,1.5E+03\n2,1.0,20.00\n" });
  expect(edges).toEqual(["Staff{id:2n,pay:20}-MANAGER{}->Staff{id:1n,pay:1500}"]);
});

test("a doubtful reference is a comment, which loads once its sign is taken off", async () => {
  const {
    folder,
    manifest: out,
    write,
    stagingDir,
  } = project({ "teams.csv": "id\n1\n2\n", "games.csv": "id,winner_id\n7,2\n" });
  const { manifest, runs } = await init([folder], { out });
  write("manifest.yaml", manifest.replace("# - {", "- {"));
  expect([runs.length, countsOf(await fold(out, { stagingDir }))]).toEqual([2, { Game: 1, Team: 2, WINNER: 1 }]);
});

test("names and times that the embedded database cannot hold do not stop a draft", async () => {
  const { folder, stagingDir } = project({
    "t.csv": "id,_id,Name,name,at\n1,a,b,c,2020-01-01T10:00:00+02:00\n",
    "u.jsonl": '{"id":1,"v":1}\n{"id":2,"v":"x"}\n',
  });
  expect(countsOf(await load(folder, { to: project().path("g.lbug"), stagingDir }), "verified")).toEqual({
    T: 1,
    U: 2,
  });
});

test("a folder with a manifest or with typed headers is loaded by those", async () => {
  const folded = async (name) =>
    (await fold(join(ROOT, "examples", name), { stagingDir: project().stagingDir })).notices[0];
  expect([await folded("library"), await folded("trams")]).toEqual([
    expect.stringContaining("manifest.yaml"),
    expect.stringContaining("typed headers"),
  ]);
});

test("every value reads back as it was written", async () => {
  const texts = [
    "1",
    "-7",
    "007",
    "+1",
    "1.5",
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
  const { stdout, stderr } = await cli(["init", "t.csv"], { cwd: folder });
  write("m.yaml", stdout);
  expect(stderr).toMatch(/T +1 +0 +1\n0 records rejected/);
  expect(stdout).toContain("day: DATE");
  expect([
    (await cli(["fold", "m.yaml"], { cwd: folder })).code,
    (await cli(["init", "t.csv", "--out", "m.yaml"], { cwd: folder })).code,
  ]).toEqual([0, 2]);
});
