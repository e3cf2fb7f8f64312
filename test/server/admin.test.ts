/** The same command line, given to the real `neo4j-admin database import full` and to graphfold. */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { resetNeo4j, whileClosed } from "../../scripts/neo4j/server.js";
import { range } from "../../src/util/lists.js";
import { emptyNeo4j, readGraph } from "../support/graph.js";
import { server, to } from "../support/neo4j.js";
import { cli, project } from "../support/project.js";

afterAll(() => resetNeo4j(server));

const oneOf = (...texts) => fc.constantFrom(...texts);
const words = fc.string({ unit: oneOf(..."aé😀 ,\"'\\[]{}"), maxLength: 8 });
const day = fc
  .date({ min: new Date("1800-01-01"), max: new Date("2036-01-01"), noInvalidDate: true })
  .map((date) => date.toISOString().slice(0, 10));
const anyDay = fc.oneof(
  day,
  oneOf(
    "2015",
    "2015-07",
    "201507",
    "20150721",
    "2015-W30-2",
    "2020W53",
    "2015-202",
    "2015-Q3-40",
    "-0044-03-15",
    "0000-01-01",
  ),
);
const clock = oneOf("21:40:32.142", "214032.142", "21:40", "2140", "21", "02:30:00", "00:00:00.000000001");
const offset = oneOf("", "Z", "+01:00", "-0130", "+02");
const joined = (...parts) =>
  fc.tuple(...parts.map((part) => (typeof part === "string" ? fc.constant(part) : part))).map((all) => all.join(""));
const coordinate = fc.double({ min: -90, max: 90, noNaN: true }).map((value) => value.toFixed(5));
const TYPES = {
  string: words,
  char: oneOf("a", "é"),
  byte: fc.integer({ min: -128, max: 127 }),
  short: fc.integer({ min: -9999, max: 9999 }),
  int: fc.integer(),
  long: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  float: fc.oneof(coordinate, oneOf("1e10", "NaN", "-Infinity")),
  double: fc.double({ noNaN: true }),
  boolean: oneOf("true", "false", "TRUE", "yes", "1"),
  date: anyDay,
  localtime: clock,
  time: joined(clock, offset),
  "time{timezone:+02:00}": joined(clock, offset),
  localdatetime: joined(anyDay, "T", clock),
  datetime: fc.oneof(
    joined(anyDay, "T", clock, offset),
    joined(oneOf("2020-03-29", "2020-10-25", "1999-01-01"), "T", clock, oneOf("[Europe/Paris]", "[Asia/Kolkata]")),
  ),
  "datetime{timezone:UTC}": joined(day, "T", clock, offset),
  "datetime{timezone:America/New_York}": joined(oneOf("2021-11-07", "2021-03-14", "2001-06-01"), "T", clock),
  duration: oneOf(
    "P14DT16H12M",
    "P5M1.5D",
    "PT0.75M",
    "P2.5W",
    "P0.125Y",
    "P-1M2DT-3.000000004S",
    "-P1D",
    "P2012-02-02T14:37:21.545",
  ),
  point: joined("{x:", coordinate, ", y:", coordinate, "}"),
  "point{crs:WGS-84-3D}": joined("{latitude:", coordinate, ",longitude:", coordinate, ",height:", coordinate, "}"),
};
const COLUMNS = Object.entries(TYPES).flatMap(([type, values], index) => {
  const items = type === "string" ? words.filter((text) => text.trim()) : values;
  const list = [`l${index}:${type.replace(/^\w+/, "$&[]")}`, fc.array(items, { minLength: 1, maxLength: 3 })];
  return [[`v${index}:${type}`, values], ...(type === "char" || type === "byte" ? [] : [list])];
});

/** Nodes in several ID spaces, with every type, and relationships of which some dangle. */
function filesFor(seed, { delimiter = ",", quote = '"', items = ";" }) {
  const draw = (arbitrary, numRuns) => fc.sample(arbitrary, { seed, numRuns });
  const cell = (value) => {
    const text = [value].flat().join(items);
    const isPlain =
      value === null || (text && !text.includes(delimiter) && !text.includes(quote) && text.trim() === text);
    return isPlain ? text : quote + text.replaceAll(quote, quote + quote) + quote;
  };
  const csv = (rows) => rows.map((row) => `${row.map(cell).join(delimiter)}\n`).join("");
  const rich = draw(fc.tuple(fc.subarray(["A", "B", "C d"]), ...COLUMNS.map(([, values]) => fc.option(values))), 60);
  const people = rich.map(([labels, ...values], id) => [`p${id}`, labels.length > 0 ? labels : null, "x", ...values]);
  const ends = draw(fc.tuple(fc.nat(62), fc.nat(9), oneOf("LIKES", "owns"), fc.option(fc.integer())), 150);
  return {
    "people-header.csv": csv([
      ["name:ID(person){label:Named}", ":LABEL", "skip:IGNORE", ...COLUMNS.map(([name]) => name)],
    ]),
    "people-part1.csv": csv(people.slice(0, 30)),
    "people-part2.csv.gz": gzipSync(csv(people.slice(30))),
    "things.csv": csv([[":ID(thing)", "n:int"], ...range(10).map((id) => [id, id % 2])]),
    "pairs.csv": csv([
      ["a:ID(pair)", "b:ID(pair)"],
      ["aa", "11"],
      ["b", "2"],
    ]),
    "numbered.csv": csv([
      ["k:ID(k){id-type:long}", "name"],
      [7, "seven"],
    ]),
    "notes.csv": csv([["text"], ["same"], ["same"]]),
    "has.csv": csv([
      [":START_ID(person)", ":END_ID(thing)", ":TYPE", "w:long"],
      ...ends.map(([from, ...rest]) => [`p${from}`, ...rest]),
    ]),
    "near.csv": csv([
      [":START_ID(pair)", ":END_ID(k)"],
      ["aa11", 7],
      ["b2", 7],
      ["b2", 7],
    ]),
  };
}

const INPUTS = [
  "--nodes=Person=people-header.csv,people-part.*",
  ...["things", "pairs", "numbered"].map((name) => `--nodes=${name}.csv`),
  "--nodes=Note:Loose=notes.csv",
  "--relationships=HAS=has.csv",
  "--relationships=NEAR=near.csv",
  "--skip-bad-relationships",
];

async function expectSameGraph(files, args, own) {
  const { folder: cwd, write } = project(files);
  write("import.args", args.map((word) => `"${word}"`).join("\n"));
  const words = ["neo4j", "@import.args", "--overwrite-destination", "--verbose"];
  await whileClosed(server, () =>
    promisify(execFile)(join(server.home, "bin/neo4j-admin"), ["database", "import", "full", ...words], { cwd }),
  );
  const expected = await readGraph(to);
  await emptyNeo4j(to);
  expect(await cli(["load", ...words, "--to", to, "--verify", "values", ...own], { cwd })).toMatchObject({ code: 0 });
  expect(await readGraph(to)).toEqual(expected);
  expect(expected.nodes.length).toBeGreaterThan(2);
}

test.each([
  [1, {}, []],
  [
    2,
    { delimiter: "\t", quote: "'", items: "|" },
    [
      "--delimiter=TAB",
      "--quote='",
      "--array-delimiter=U+007C",
      "--ignore-empty-strings",

      "--normalize-types=false",
    ],
  ],
])("seeded files %i give the same graph", (seed, dialect, flags) =>
  expectSameGraph(filesFor(seed, dialect), [...INPUTS, ...flags], ["--as-neo4j-admin"]),
);

test("so do its lenient flags, with no flag of graphfold's own", () => {
  const files = {
    "n.csv": Buffer.from('id:ID,t,:LABEL\n1,"say \\"hé\\"",P,extra\n1,again,P\n2,"two\nlines",P\n3\n', "latin1"),
    "more.csv": 'id:ID,t,:LABEL,u:string[],v:int[]\n4,x  ,Q,a ; b,1\n5,y,Q,"",""\n',
    "e.csv": ":START_ID,:END_ID\n1,2\n1,9\n",
  };
  const flags =
    "--id-type=INTEGER --input-encoding=ISO-8859-1 --legacy-style-quoting=true --ignore-extra-columns --trim-strings --skip-duplicate-nodes --skip-bad-relationships=true --bad-tolerance=5 --multiline-fields=true --auto-skip-subsequent-headers --threads=2 --high-parallel-io=off --report-file=bad.txt";
  return expectSameGraph(
    files,
    ["--nodes=n.csv", "--nodes=more.csv", "--relationships=R=e.csv", ...flags.split(" ")],
    [],
  );
});
