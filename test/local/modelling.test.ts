import { expect, test } from "vitest";
import { fileOf } from "../support/duckdb.js";
import { folding, refusal } from "../support/folded.js";
import { countsOf, link, vertex } from "../support/project.js";

const FILMS = "id,title,year,genres,kind\n1,Alien,1979,Horror| Sci-Fi,Short\n2,Up,2009,Family||Sci-Fi,\n3,Lost,n/a,,\n";
const film = (step, { connector, properties = ["title"], declared } = {}) => ({
  vertices: [{ ...vertex("Film", "id", "id:INT", ...properties), ...declared }],
  resources: { rows: { pipeline: [{ vertex: "Film", ...step }], connector } },
});
const computed = (sql, files = { "rows.csv": "id,a,b c\n1,Ab,2\n" }, type = "") => [
  files,
  film({ from: { v: { sql } } }, { properties: [`v${type}`] }),
];

test.each([
  ['lower(a) || "b c"', '"ab2"'],
  ["'fixed'", '"fixed"'],
  ['"b c"::INT * 1.5', "3"],
  ["A = 'Ab' AND id::INT BETWEEN 1 AND 2", "true"],
  ["list_transform(string_split(a, ''), lambda c0: c0 || id) -- both", '["A1","b1"]'],
  ["make_date(2020, id::INT, 1) + 1", "<2020-01-02>"],
  ["CASE WHEN a IN ('x') THEN 1 ELSE nullif(id::INT, 0) END", "1n"],
  ["''';DROP TABLE x;--'", `"';DROP TABLE x;--"`],
])("sql: %s", async (sql, value) => {
  expect((await folding(...computed(sql))).nodes).toEqual([`Film{id:1n,v:${value}}`]);
});

test("an expression gets Parquet's own types and JSON's paths, and a declared type converts its result", async () => {
  const parquet = { "rows.parquet": await fileOf("SELECT 1 AS id, TIMESTAMP '2020-05-06 07:00' AS at, [1, 2] AS ns") };
  expect((await folding(...computed('year("at") + len(ns)', parquet))).nodes).toEqual(["Film{id:1n,v:2022n}"]);
  const json = { "rows.jsonl": '{"id":1,"geo":{"x":1.5,"y":2}}' };
  const point = computed("'SRID=7203;POINT(' || geo.x || ' ' || geo.y || ')'", json, ":POINT");
  expect((await folding(...point)).nodes).toEqual(["Film{id:1n,v:<Point{srid=7203, x=1.5, y=2.0}>}"]);
});

test.each([
  ["(SELECT content FROM read_text('/etc/hostname'))", /subquery/],
  ["read_text('x')", /"read_text" is no function/],
  ["getenv('HOME')", /no function/],
  ["current_setting('home_directory')", /no function/],
  ["now()", /no function/],
  ["current_date", /reads the clock/],
  ["age(DATE '2020-01-01')", /no function/],
  ["random()", /no function/],
  ["put_aside(a)", /no function/],
  ["sum(id)", /no function/],
  ["row_number() OVER ()", /window/],
  ["COLUMNS(*)", /star/],
  ["a FROM 'rows.csv'", /one expression/],
  ["a; SELECT 1", /one expression/],
  ["a) + (a", /syntax error/],
  ["lowr(a)", /Did you mean "lower"\?/],
  ["a + 1", /cannot be computed.*year::INT/],
])("sql: %s is exit 2, with the manifest's line", async (sql, message) => {
  const { exitCode, message: said } = await refusal(...computed(sql));
  expect([exitCode, said]).toEqual([2, expect.stringMatching(/manifest.yaml:\d\d: /)]);
  expect(said).toMatch(message);
});

test("a record on which an expression fails is a reject, and one that lacks its input is not", async () => {
  const { nodes, rejects } = await folding(...computed("a::INT", { "rows.csv": "id,a\n1,7\n2,x\n3,\n" }));
  expect([nodes, rejects]).toMatchObject([
    ["Film{id:1n,v:7n}", "Film{id:3n}"],
    [{ line: "3", detail: '"a::INT" fails where a is "x"' }],
  ]);
});

test.each(["step", "connector"])("what a %s's where leaves out is skipped, whatever its values", async (place) => {
  const filter = { where: "try_cast(year AS INT) > 2000" };
  const spec = film(place === "step" ? filter : {}, {
    connector: place === "step" ? {} : filter,
    properties: ["year:INT"],
  });
  const { nodes, rejects, summary } = await folding({ "rows.csv": FILMS }, spec);
  expect([nodes, rejects, countsOf(summary, "skipped")]).toEqual([["Film{id:2n,year:2009n}"], [], { Film: 2 }]);
});

test("a where that fails rejects its record, and one that is no condition is refused", async () => {
  const files = { "rows.csv": FILMS };
  expect((await folding(files, film({}, { connector: { where: "year::INT > 2000" } }))).rejects).toMatchObject([
    { line: "4" },
  ]);
  expect((await refusal(files, film({ where: "year" }))).message).toMatch(/manifest.yaml:\d+: .*true or false/);
  expect((await refusal(files, film({ where: "yaer = ''" }))).message).toMatch(/no column "yaer"/);
});

test("an edge step has its own where and expressions", async () => {
  const [from, to, { edge }] = link("P");
  const { edges, rejects, summary } = await folding(
    { "p.csv": "id\n1\n2\n", "e.csv": "from,to,n\n1,2,5\n2,none,x\n" },
    {
      vertices: [vertex("P", "id", "id:INT")],
      edges: [{ source: "P", target: "P", relation: "R", properties: ["twice"] }],
      resources: {
        p: [{ vertex: "P" }],
        e: [from, to, { edge: { ...edge, where: `"to" <> 'none'`, from: { twice: { sql: "2 * n::INT" } } } }],
      },
    },
  );
  expect([edges, rejects, countsOf(summary, "skipped").R]).toEqual([["P{id:1n}-R{twice:10n}->P{id:2n}"], [], 1]);
});

test.each([
  ["rows.csv", FILMS],
  ["rows.jsonl", '{"id":1,"genres":["Horror","Sci-Fi"]}\n{"id":2,"genres":"Family|Sci-Fi"}\n{"id":3}'],
])("split runs its pipeline on each item of a cell of %s", async (name, text) => {
  const genres = [{ vertex: "Genre", from: { name: { sql: "upper(genre)" } }, where: "genre <> 'Family'" }];
  const { nodes, edges, rejects } = await folding(
    { [name]: text },
    {
      vertices: [vertex("Film", "id", "id:INT"), vertex("Genre", "name", "name")],
      edges: [{ source: "Film", target: "Genre", relation: "IN" }],
      resources: {
        rows: [{ vertex: "Film" }, { split: { column: "genres", on: "|", as: "genre", pipeline: genres } }],
      },
    },
  );
  expect([nodes.length, rejects, edges]).toEqual([
    5,
    [],
    [
      [1, "HORROR"],
      [1, "SCI-FI"],
      [2, "SCI-FI"],
    ].map(([id, genre]) => `Film{id:${id}n}-IN{}->Genre{name:"${genre}"}`),
  ]);
});

test("further labels are fixed or from a column, on a vertex or on its step", async () => {
  const spec = film({ labels: ["Seen"], label_field: "kind" }, { properties: [], declared: { labels: ["Work"] } });
  expect((await folding({ "rows.csv": FILMS }, spec)).nodes).toEqual([
    "Film:Seen:Short:Work{id:1n}",
    "Film:Seen:Work{id:2n}",
    "Film:Seen:Work{id:3n}",
  ]);
});
