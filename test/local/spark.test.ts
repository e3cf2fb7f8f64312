/** What a real Spark writes, in each of its formats, and the Avro that it does not write. */
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { fold, init } from "../../src/index.js";
import { folding, refusal, single } from "../support/folded.js";
import { cli, countsOf, project, ROOT } from "../support/project.js";

const FIXTURES = join(ROOT, "test/fixtures");
const CHDB = join(ROOT, ".cache/chdb/node_modules");
const lacksChdb = !existsSync(CHDB) && !process.env.CI;
const folder = (format) => join(FIXTURES, "spark", format);

afterEach(() => vi.unstubAllEnvs());

const people = ({ zone = "", nested = true, isTyped = true }) => {
  const time = (text, own = "") => (isTyped ? `<${text}${own}>` : `"${text}"`);
  const [home, tags] = nested ? ['home:"{\\"city\\":\\"Ely\\"}",', ',tags:["a","b"]'] : ["", ""];
  const seen = isTyped
    ? ["2024-03-01T10:00:00.123000000", "9999-12-31T00:00:00"]
    : ["2024-03-01T10:00:00.123Z", "9999-12-31T00:00:00.000Z"];
  return [
    `Person{born:${time("1815-12-10")},country:"uk",${home}id:1n,name:"Ann \\"A\\", jr",pay:12.5,seen:${time(seen[0], zone)},share:0.1${tags}}`,
    `Person{born:${time("2400-01-01")},country:"no",id:2n,name:${JSON.stringify("C:\\Bo, \\\\x")},pay:-0.05,seen:${time(seen[1], zone)}}`,
    'Person{id:9223372036854775807n,name:"Cy",share:1.5}',
  ];
};

test.for([
  ["parquet", {}],
  ["orc", {}],
  ["avro", { zone: "Z" }],
  ["csv", { zone: "Z", nested: false }],
  ["json", { isTyped: false }],
])("each folder of %s is a label or a type, with exact values", async ([format, form], { skip }) => {
  if (format === "orc" && lacksChdb) skip();
  vi.stubEnv("NODE_PATH", CHDB);
  const { nodes, edges, rejects } = await folding({}, () => folder(format));
  const [ann, bo, cy] = people(form);
  expect({ nodes, edges, rejects }).toEqual({
    nodes: [ann, bo, cy],
    edges: [`${ann}-KNOWS{year:2020n}->${bo}`, `${bo}-KNOWS{year:2021n}->${cy}`],
    rejects: [],
  });
});

test("a draft names the folders, so that it loads the next run's parts, the empty ones too", async () => {
  const { path, stagingDir, folder: cwd } = project();
  cpSync(folder("json"), path("out"), { recursive: true });
  const { manifest } = await init([path("out")], { out: path("m.yaml") });
  expect(manifest).not.toMatch(/part-\d/);
  expect(countsOf(await fold(path("m.yaml"), { stagingDir }))).toEqual({ Person: 3, KNOWS: 2 });
  expect(await cli(["load", "m.yaml", "--replace"], { cwd })).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining("is empty"),
  });
});

test("without chdb, ORC is refused with the command that installs it", async () => {
  const { code, stderr } = await cli(["fold", folder("orc")], { cwd: project().folder, env: { NODE_PATH: "" } });
  expect([code, stderr]).toEqual([2, expect.stringContaining("npm install chdb")]);
});

const AVRO = readFileSync(join(FIXTURES, "avro/types.avro"));

test("Avro's other types keep their values, and a missing one stays missing", async () => {
  const names = [
    "id",
    "either",
    "tags",
    "home",
    "next:STRING",
    "counts",
    "suit",
    "raw",
    "ratio",
    "clock",
    "local",
    "token",
    "wide",
  ];
  const { nodes } = await folding({ "rows.avro": AVRO }, single(names));
  expect(nodes).toEqual([
    expect.stringMatching(
      /^P\{clock:<09:30:00>,counts.a:4611686018427387904n,either:7n,home.city:"Ely",id:1n,local:<1600-01-02T03:04:05.000006000>,ratio:NaN,raw:"\\\\x00ff",suit:"HEARTS",tags:\[\],token:"0{8}-.*01",wide:"-12345678901234567890.1234"\}$/,
    ),
    expect.stringMatching(/^P\{either:"seven",id:2n,next:"\{\\"id\\":3,.*",ratio:2\}$/),
  ]);
});

test("a reject in Avro has its row's number", async () => {
  const { rejects } = await folding({ "rows.avro": AVRO }, single(["id", "either:INT"]));
  expect(rejects).toMatchObject([{ file: "rows.avro", line: "2", record: expect.stringContaining("seven") }]);
});

test.for(["avro", "orc"])("%s that is cut short or is something else stops the load", async (format, { skip }) => {
  if (format === "orc" && lacksChdb) skip();
  vi.stubEnv("NODE_PATH", CHDB);
  const parts = join(folder(format), "people");
  const whole = readFileSync(
    join(
      parts,
      readdirSync(parts).findLast((name) => name.startsWith("part")),
    ),
  );
  for (const bytes of [whole.subarray(0, -20), whole.subarray(0, 30), "id\n1\n"])
    expect((await refusal({ [`rows.${format}`]: bytes }, single(["id"]))).message).toMatch(
      /rows\.\w+ cannot be read as/,
    );
});

test("parts with no header lose no first row, however much that looks like one", async () => {
  const part = (number) => `out/towns/part-0000${number}-b249a978-f820-4202-b28e-344a55e2de7b-c000.csv`;
  const { summary } = await folding({ [part(0)]: "Ely,Fens\nRye,Kent\n", [part(1)]: "Hay,Wales\n" }, ({ path }) =>
    path("out"),
  );
  expect(countsOf(summary)).toEqual({ Town: 3 });
});
