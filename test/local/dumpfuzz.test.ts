/** Whatever a dump holds, reading it ends in a graph or a clear error. GRAPHFOLD_FUZZ_RUNS asks for a longer search. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fold, GraphfoldError } from "../../src/index.js";
import { cli, project, ROOT } from "../support/project.js";

const FIXTURES = join(ROOT, "test/fixtures/dumps");
const RUNS = Number(process.env.GRAPHFOLD_FUZZ_RUNS ?? 15);
const PIECES = [
  ...";,:.'\"`\\/()[]{}-$\n\r\t\0\u2028",
  ...["//", "/*", "*/", "\\u", "\\ud800", "null", "NaN", "1e999", "0x", "9".repeat(20), "::", "[null]", "{a: 1}"],
  ...[
    "CREATE ",
    "MERGE ",
    "MATCH ",
    " SET ",
    " RETURN ",
    "UNWIND ",
    "row.",
    ":begin\n",
    ":param ",
    "date(",
    "__proto__",
  ],
];

/** Each edit takes some characters out, and puts a piece or a part of the dump in. */
function mutations(text) {
  const place = fc.noBias(fc.nat(text.length));
  const part = fc.tuple(place, fc.nat(200)).map(([start, length]) => text.slice(start, start + length));
  const edit = fc.tuple(place, fc.constantFrom(0, 0, 1, 5), fc.oneof(fc.constantFrom("", ...PIECES), part));
  return fc
    .array(edit, { minLength: 1, maxLength: 2 })
    .map((edits) =>
      edits.reduce((all, [at, length, piece]) => all.slice(0, at) + piece + all.slice(at + length), text),
    );
}

test.each(readdirSync(FIXTURES))("%s, with random edits", async (name) => {
  const { path, write, stagingDir } = project();
  const original = readFileSync(join(FIXTURES, name), "utf8");
  const read = (text) => {
    write(name, text);
    return fold(path(name), { stagingDir, maxRejects: "unlimited" });
  };
  expect((await read(original)).records.read).toBeGreaterThan(3);
  const property = fc.asyncProperty(mutations(original), async (text) => {
    const error = await read(text).then(
      () => undefined,
      (thrown) => thrown,
    );
    if (!error) return;
    expect(error).toBeInstanceOf(GraphfoldError);
    expect([error.exitCode > 1, error.message]).toEqual([true, expect.stringContaining(name)]);
  });
  await fc.assert(property, { seed: 26, numRuns: RUNS, interruptAfterTimeLimit: 1000 * RUNS, endOnFailure: true });
});

/** At this length, a pattern that takes quadratic time runs for minutes. */
const many = (text) => text.repeat(Math.ceil(500_000 / text.length));
const NODE = '{"type":"node","id":"0","properties":{"a":';

test.each([
  [
    "comments and space",
    0,
    {
      // With no ending, the format is told by the text.
      slashes: `${"/".repeat(70)}\nCREATE (:P);`,
      "a.cypher": `${many("/")}\n${many("// a\n")}${many("/**/")}${many(" \n")}${many(";")}CREATE (:P ${many("/**/ ")});`,
      "b.cypher": `${many(":begin\n:commit\n")}CREATE (a:P) RETURN ${many("a, ")} ${many("CREATE ")};`,
    },
  ],
  [
    "values and names",
    0,
    {
      "a.cypher": [many("9"), `1.${many("0")}${many(" ")}`, `'${many("\\\\")}'`, `'${many("\\'")}'`, `[${many("1,")}1]`]
        .concat(["date", "datetime", "duration"].map((name) => `${name}('${many("1 a")}')`))
        .concat(`point({crs: 'a${many(" ")}b'})`, `{${many("a:1,")}a:1}`)
        .map((value) => `CREATE (:P {a: ${value}});`)
        .join("\n"),
      "b.cypher": `CREATE (:\`${many("``")}\`), (:${many("a")}), (n${many(":P")}) SET ${many("n.a = 1, ")}n:P;`,
      "c.json": `${NODE}[${many('"NaN",')}1.0]}}`,
      "d.csv": `"_id","_labels","a","_start","_end","_type"\n"1","${many(":P")}","${many('""')}",,,\n`,
    },
  ],
  [
    "variables and schema statements",
    0,
    {
      "a.cypher": `CREATE ${Array.from({ length: 100_000 }, (_, place) => `(n${place})`)};`,
      "b.cypher": `${many("CREATE INDEX ON :P(a);")}${many("DROP INDEX ON :P(b);")}${many("ENABLE TTL;")}`,
    },
  ],
  ["slashes that no statement follows", 2, { slashes: `${many("/")}\nx` }],
  ["comments that are not closed", 2, { "a.cypher": `CREATE (:P) ${many("/* ")}` }],
  ["brackets", 2, { "a.cypher": `CREATE (:P {a: ${many("[")}` }],
  ["JSON's brackets", 3, { "a.json": `${NODE}${many("[")}${many("]")}}}` }],
])("a long run of %s ends", async (_, code, files) => {
  const { folder } = project(files);
  const args = ["fold", ...Object.keys(files), "--max-rejects", "unlimited"];
  const result = await cli(args, { cwd: folder, timeout: 60_000, killSignal: "SIGKILL" });
  expect(result).toMatchObject({ code, stderr: expect.not.stringMatching(/\n\s+at /) });
});
