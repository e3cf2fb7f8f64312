/** Files as other programs and people write them. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { planFromImport } from "../../src/plan/statements/importplan.js";
import { parseStatements } from "../../src/plan/statements/parse.js";
import { fileOf } from "../support/duckdb.js";
import { folding, refusal, single } from "../support/folded.js";
import { show } from "../support/graph.js";
import { cli, project, typed, vertex } from "../support/project.js";

const nodesFrom =
  (name, input) =>
  ({ path }) => ({ nodes: [path(name)], ...input });
const notices = ({ summary }) => summary.notices.join("\n");
const NO_HEADER = { has_header: false, columns: ["from", "to"] };
const pairs = (connector) => ({
  vertices: [vertex("P", "id", "id")],
  edges: [{ source: "P", target: "P" }],
  resources: { rows: { pipeline: ["from", "to"].map((id) => ({ vertex: "P", from: { id } })), connector } },
});

test("single quotes are read with the quote option, and noticed without it", async () => {
  const files = { "n.csv": "id:ID;name;tags:string[]\ng1;'alpha';'a1|a2'\ng2;'it''s; so';''\n" };
  const { nodes } = await folding(files, nodesFrom("n.csv", { quote: "'", delimiter: ";", arrayDelimiter: "U+007C" }));
  expect(nodes).toEqual(['{id:"g1",name:"alpha",tags:["a1","a2"]}', `{id:"g2",name:"it's; so"}`]);
  const plain = await folding({ "n.csv": "id:ID;name\ng1;'alpha'\n" }, nodesFrom("n.csv"));
  expect(notices(plain)).toMatch(/starts and ends with '.*quote option/);
});

test.each(["U+007C", "\\124", "\\u007c"])("the delimiter %s splits labels and lists", async (arrayDelimiter) => {
  const { nodes } = await folding(
    { "n.csv": "id:ID,:LABEL,t:int[]\n1,X|Y,1|2\n" },
    nodesFrom("n.csv", { arrayDelimiter }),
  );
  expect(nodes).toEqual(['X:Y{id:"1",t:[1n,2n]}']);
});

test("a file's name may be a regular expression, whose matches come in the order of their numbers", async () => {
  const files = { "Gene-header.csv": "id:ID,v\n", "Gene-part10.csv": "1,last\n", "Gene-part9.csv": "1,first\n2,x\n" };
  const { nodes } = await folding(files, ({ path }) => ({
    nodes: [`Gene=${path("Gene-header.csv")},${path("Gene-.*")}`],
  }));
  expect(nodes).toEqual(['Gene{id:"1",v:"last"}', 'Gene{id:"2",v:"x"}']);
});

test("a quote that takes in whole rows stops a TSV, is noticed in a CSV, and is text under quote: none", async () => {
  const text = 'id\tt\n1\t"Open\n2\tb\n3\t12"\n';
  expect((await refusal({ "rows.tsv": text }, single(["id", "t"]))).message).toMatch(
    /rows.tsv:2: .*quote option to none/,
  );
  expect((await refusal({ "rows.tsv": `${text}\n4\n` }, single(["id", "t"]))).message).toMatch(/rows.tsv:2: /);
  const asCsv = await folding(
    { "rows.csv": `id,t\n0,"x\ny"\n${text.slice(5).replaceAll("\t", ",")}` },
    single(["id", "t"]),
  );
  expect(notices(asCsv)).toMatch(/rows.csv:4: .*whole rows/);
  for (const tail of ["", "\n\n4"]) {
    const { nodes } = await folding({ "rows.tsv": text + tail }, single(["id", "t"], { quote: "none" }));
    expect(nodes.slice(0, 3)).toEqual(['P{id:"1",t:"\\"Open"}', 'P{id:"2",t:"b"}', 'P{id:"3",t:"12\\""}']);
  }
});

test.each([
  ["", []],
  ['3,"C:\\tmp"\n4,a\\b\n', ['P{id:"3",t:"C:\\\\tmp"}', 'P{id:"4",t:"a\\\\b"}']],
])("Spark's backslashes are read with the escape option, which the reject names: %j", async (more, others) => {
  const files = { "rows.csv": `id,t\n1,"say \\"hi\\", \\\\"\n2,""\n${more}` };
  expect((await folding(files, single(["id", "t"], { escape: "\\" }))).nodes).toEqual([
    'P{id:"1",t:"say \\"hi\\", \\\\"}',
    'P{id:"2",t:""}',
    ...others,
  ]);
  const { rejects } = await folding({ "rows.csv": 'id,t\n1,"say \\"hi\\""\n' }, single(["id", "t"]));
  expect(rejects[0].detail).toContain("escape option");
});

test("any rows come back under any quote, escape and delimiter, by the fast reader and by the other", () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.string({ unit: fc.constantFrom(..."ab \t,|'\"\\#\n"), maxLength: 6 }), {
        minLength: 1,
        maxLength: 30,
      }),
      fc.constantFrom('"', "'"),
      fc.boolean(),
      fc.constantFrom(",", "|", "whitespace"),
      fc.constantFrom("", "\n# a comment, with ' and \"\n\n"),
      async (texts, quote, hasEscape, delimiter, gap) => {
        const escaped = (text) =>
          hasEscape
            ? text.replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`)
            : text.replaceAll(quote, quote + quote);
        const between = delimiter === "whitespace" ? (gap ? " \t " : " ") : delimiter;
        const lines = texts.map((text, id) => `${id}${between}${quote}${escaped(text)}${quote}\n${gap}`);
        const connector = { quote, escape: hasEscape ? "\\" : undefined, delimiter, comment: "#" };
        const { nodes, rejects } = await folding(
          { "rows.csv": `# made\nid${between}t\n${lines.join("")}` },
          single(["id:INT", "t"], connector),
        );
        expect([nodes, rejects]).toEqual([texts.map((t, id) => `P${show({ id: BigInt(id), t })}`).sort(), []]);
      },
    ),
    { seed: 19, numRuns: 14 },
  ));

test("lists in brackets give their items, with no option", async () => {
  const cases = [
    ["['a', 'b,c']", ["a", "b,c"]],
    ['["d"]', ["d"]],
    ["{e,f}", ["e", "f"]],
    ['{"a \\"b\\"",it\'s}', ['a "b"', "it's"]],
    [`["it's", 'a\\'b"\\n\\xe9', "\\u00e9"]`, ["it's", "a'b\"\né", "é"]],
    ["[New York, Oslo]", ["New York", "Oslo"]],
    ["[]", []],
    ["{}", []],
    ["a;[b]", ["a", "[b]"]],
    ["[1];[2]", ["[1]", "[2]"]],
  ];
  const lines = cases.map(
    ([cell], id) => `${id},"${cell.replaceAll('"', '""')}","${["[0.1, 0.2]", "[0.1 0.2]", "{0.1,0.2}"][id % 3]}"`,
  );
  const text = `id,t,x\n${lines.join("\n")}\n20,[deleted],\n21,"[""a"", null]",\n`;
  const { nodes, rejects } = await folding({ "rows.csv": text }, single(["id:INT", "t:STRING[]", "x:FLOAT[]"]));
  expect(nodes).toEqual(cases.map(([, t], id) => `P${show({ id: BigInt(id), t, x: [0.1, 0.2] })}`));
  expect(rejects.map(({ detail }) => detail)).toEqual(Array(2).fill(expect.stringContaining("list_delimiter")));
});

test.each([
  [";", '["[deleted]"]'],
  [",", '["deleted"]'],
])("a property's list_delimiter %s settles what one word in brackets is", async (list_delimiter, items) => {
  const spec = single(["id", "u:STRING[]"], { list_delimiter: "|" });
  spec.vertices[0].properties.push({ ...typed("t:STRING[]")[0], list_delimiter });
  expect((await folding({ "rows.csv": "id,t,u\n1,[deleted],a|b\n" }, spec)).nodes).toEqual([
    `P{id:"1",t:${items},u:["a","b"]}`,
  ]);
});

test("Hive's folders are columns, and Spark's markers are no data", async () => {
  const part = (id) => fileOf(`SELECT ${id} AS id`);
  const files = {
    "t/year=2023/city=S%C3%A3o%2FP/part-0.parquet": await part(1),
    "t/year=2024/city=__HIVE_DEFAULT_PARTITION__/part-0.parquet": await part(2),
    "t/_SUCCESS": "",
    "t/_temporary/0/part-1.parquet": await part(3),
    "t/old/part-0.parquet": await part(4),
  };
  const { nodes } = await folding(files, single(["id", "year", "city"], { sub_path: "t", regex: "" }));
  expect(nodes).toEqual(['P{city:"São/P",id:1n,year:2023n}', "P{id:2n,year:2024n}"]);
  const texts = { "t/k=a/1.csv": "id\n1\n", "t/k=b/1.csv": "id\n2\n" };
  const spec = single(["id", "k"], { sub_path: "t", regex: "", where: "k <> 'c'" });
  expect((await folding(texts, spec)).nodes).toEqual(['P{id:"1",k:"a"}', 'P{id:"2",k:"b"}']);
  const spark = { "n/part-0.csv": "id:ID\n1\n", "n/_SUCCESS": "", "n/.part-0.csv.crc": "x" };
  for (const name of ["n", "n/*"]) expect((await folding(spark, nodesFrom(name))).nodes).toEqual(['{id:"1"}']);
});

test("a found semicolon makes a number's separator doubtful under typed headers too", async () => {
  const files = { "n.csv": "id:ID;n:int;h:float\np;1.000;\nq;;1,72\n" };
  const { nodes, rejects } = await folding(files, nodesFrom("n.csv"));
  expect([nodes, rejects[0].detail]).toEqual([['{h:1.72,id:"q"}'], expect.stringContaining("decimal_separator")]);
  const { folder } = project(files);
  expect((await cli(["fold", "--nodes", "n.csv", "--decimal-separator", "."], { cwd: folder })).stderr).toContain(
    '"1,72"',
  );
});

test("IMPORT takes a connector's options", () => {
  const options = `quote = "'", escape = "\\", comment = "#", list_delimiter = "U+007C", decimal_separator = ",", date_format = "%d/%m/%Y", delimiter = whitespace, encoding = "latin-1"`;
  const [{ what }] = parseStatements(`IMPORT VERTEX P COLUMNS (id = $0) FROM "a" FORMAT AS CSV (${options})`);
  expect(planFromImport(what, [{ name: "a", path: "a" }]).sources[0].files[0].options).toMatchObject({
    quote: "'",
    escape: "\\",
    comment: "#",
    listDelimiter: "|",
    decimalSeparator: ",",
    dateFormat: "%d/%m/%Y",
    delimiter: "whitespace",
    encoding: "latin1",
  });
});

test("a closing total is a reject, a fence is nothing, and a Total elsewhere or in quotes is data", async () => {
  const spec = single(["id", "name", "n:INT"]);
  const total = await folding({ "rows.csv": "id,name,n\nTotal,Oil,1\n2,b,411\nTotal,,412\n\n" }, spec);
  expect([total.nodes.length, total.rejects]).toMatchObject([
    2,
    [{ line: "4", detail: expect.stringContaining("total") }],
  ]);
  const fenced = await folding({ "rows.csv": "```csv\nid,name,n\n1,a,1\n```\n" }, spec);
  expect(fenced).toMatchObject({
    nodes: ['P{id:"1",n:1n,name:"a"}'],
    rejects: [],
    summary: { notices: [expect.stringContaining("header")] },
  });
  const kept = await folding({ "rows.csv": 'id,name,n\n"Total",Oil,1\n' }, spec);
  expect([kept.nodes.length, notices(kept)]).toEqual([1, expect.stringContaining("total")]);
});

test.each(["latin-1", "latin_1", "ISO8859-1", "cp1252"])("the encoding %s", async (encoding) => {
  const files = { "rows.csv": Buffer.from("id\ncafé\n", "latin1") };
  expect((await folding(files, single(["id"], { encoding }))).nodes).toEqual(['P{id:"café"}']);
});

test("a date_format that strptime lacks is refused with its line", async () => {
  expect(await refusal({ "rows.csv": "id\n1\n" }, single(["id:DATE"], { date_format: "%Y-%Q" }))).toMatchObject({
    exitCode: 2,
    message: expect.stringMatching(/manifest.yaml:\d+: date_format must be a strptime pattern/),
  });
});

test("comments in a file with no header stop it, until the option names them", async () => {
  const files = { "rows.tsv": "# Nodes: 3 Edges: 2\n# From\tTo\n0\t1\n1\t2\n" };
  expect((await refusal(files, pairs(NO_HEADER))).message).toMatch(/rows.tsv:1: .*comment option/);
  expect((await folding(files, pairs({ ...NO_HEADER, comment: "#" }))).nodes).toHaveLength(3);
  expect((await folding({ "rows.csv": "#a,#b\n#b,#c\n" }, pairs(NO_HEADER))).nodes).toHaveLength(3);
});

test.each([
  ["0, 1\n1, 2\n", {}],
  ["0   1 \n 1\t 2\n", { delimiter: "whitespace" }],
])("%j is three nodes and two edges", async (text, options) => {
  const { nodes, edges } = await folding({ "rows.csv": text }, pairs({ ...NO_HEADER, ...options }));
  expect([nodes, edges.length]).toEqual([['P{id:"0"}', 'P{id:"1"}', 'P{id:"2"}'], 2]);
});

test("keys that differ only by space are noticed", async () => {
  expect(notices(await folding({ "rows.csv": "from,to\nb,a\na,b \n" }, pairs()))).toMatch(
    /"b "} and P {id: "b"} differ only by space/,
  );
});

test("a decimal is a float where that is exact to its scale, and else text with a notice", async () => {
  const files = {
    "rows.parquet": await fileOf(
      "SELECT 1 AS id, 12.5::DECIMAL(10, 2) AS a, 1234567890.123456789::DECIMAL(30, 9) AS b",
    ),
  };
  const result = await folding(files, single(["id", "a", "b"]));
  expect([result.nodes, notices(result)]).toEqual([
    ['P{a:12.5,b:"1234567890.123456789",id:1n}'],
    expect.stringMatching(/"b" is DECIMAL\(30,9\)/),
  ]);
});

test("undeclared objects become a property for each path, and lists of them JSON text", async () => {
  const rows = [
    { id: 1, address: { city: "Oslo", geo: { lat: 59.5, "a/b": [1, "x"] }, none: null }, pets: [{ name: "Rex" }] },
    { id: 2, address: { zip: 150, city: null, geo: "unknown" }, pets: [] },
    { id: 1, address: { zip: 7 } },
  ];
  const files = { "rows.jsonl": rows.map((row) => JSON.stringify(row)).join("\n") };
  expect((await folding(files, single(["id", "address", "pets"]))).nodes).toEqual([
    'P{address.city:"Oslo",address.geo.a/b:"[1,\\"x\\"]",address.geo.lat:59.5,address.zip:7n,id:1n,pets:"[{\\"name\\":\\"Rex\\"}]"}',
    'P{address.geo:"unknown",address.zip:150n,id:2n,pets:[]}',
  ]);
  const wide = {
    "rows.json": JSON.stringify({ id: 1, by: Object.fromEntries(Array.from({ length: 300 }, (_, key) => [key, 1])) }),
  };
  const kept = await folding(wide, single(["id", "by"]));
  expect([kept.nodes[0].slice(0, 14), notices(kept)]).toEqual([
    'P{by:"{\\"0\\":1',
    expect.stringContaining("JSON text"),
  ]);
});

test("a boolean that neo4j-admin would store as false is true, with a notice", async () => {
  const result = await folding({ "n.csv": "id:ID,ok:boolean\n1,yes\n2,false\n" }, nodesFrom("n.csv"));
  expect([result.nodes, notices(result)]).toEqual([
    ['{id:"1",ok:true}', '{id:"2",ok:false}'],
    expect.stringContaining("neo4j-admin stores false"),
  ]);
});

test("a zip file is read, and a damaged one stops the load", async () => {
  // It holds n.csv, with "id:ID" and "Ada".
  const bytes = Buffer.from(
    "UEsDBBQAAAAAAAAAIQD8V1UkCgAAAAoAAAAFAAAAbi5jc3ZpZDpJRApBZGEKUEsBAhQDFAAAAAAAAAAhAPxXVSQKAAAACgAAAAUAAAAAAAAAAAAAAIABAAAAAG4uY3N2UEsFBgAAAAABAAEAMwAAAC0AAAAAAA==",
    "base64",
  );
  expect((await folding({ "n.zip": bytes }, nodesFrom("n.zip"))).nodes).toEqual(['{id:"Ada"}']);
  bytes[bytes.indexOf("Ada")]++;
  expect((await refusal({ "n.zip": bytes }, nodesFrom("n.zip"))).message).toMatch(
    /n.zip is not whole zip data .its checksum/,
  );
});
