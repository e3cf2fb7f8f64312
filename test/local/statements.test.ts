import fc from "fast-check";
import { expect, test } from "vitest";
import { GraphfoldError } from "../../src/index.js";
import { planFromImport } from "../../src/plan/statements/importplan.js";
import { parseStatements } from "../../src/plan/statements/parse.js";

const VERTEX = 'IMPORT VERTEX Person COLUMNS ("id" = $0, "name" = $1) FROM "a.csv" FORMAT AS CSV ()';
const EDGE = `blocking import edge "KNOWS ""well""" from Person(id = $0::int) to ('id' = $1) -- a note
  from "s3://b/1.csv", 'C:\\2.csv' with (REGION = "eu", access_key_id = "k", secret_access_key = "hush")
  format as csv (has_header = TRUE, delimiter = "\\t", null_value = "\\N") properties (format_error_handling = "FAIL")`;
const SCRIPT = `${VERTEX};; ${EDGE}; CHECK JOB job_1; cancel job "job_1"; RESUME JOB job_1 WITH (region = "x"); SHOW JOBS;`;

test("every statement is read, in any case and with any quotes", () => {
  expect(parseStatements(SCRIPT)).toMatchObject([
    {
      verb: "import",
      isBlocking: false,
      what: {
        name: "Person",
        columns: [
          { name: "id", position: 0 },
          { name: "name", position: 1 },
        ],
        csv: { hasHeader: false, delimiter: ",", nullValue: "" },
        onDuplicate: "ignore",
        onUnknownEndpoint: "ignore",
        onBadRecord: "ignore",
        logsLines: false,
      },
    },
    {
      isBlocking: true,
      storage: { region: "eu", accessKeyId: "k", secretAccessKey: "hush" },
      what: {
        name: 'KNOWS "well"',
        columns: [],
        ends: [
          { label: "Person", key: [{ name: "id", type: "INT" }] },
          { label: undefined, key: [{ position: 1 }] },
        ],
        locations: ["s3://b/1.csv", "C:\\2.csv"],
        csv: { hasHeader: true, delimiter: "\t", nullValue: "\\N" },
        onBadRecord: "fail",
      },
    },
    { verb: "check", id: "job_1" },
    { verb: "cancel", id: "job_1" },
    { verb: "resume", storage: { region: "x" } },
    { verb: "show" },
  ]);
});

test.each(
  [
    ["", /^Line 1, column 1: expected .*IMPORT/],
    [VERTEX.replace("COLUMNS", "\n  COLUMS"), /^Line 2, column 3: expected COLUMNS/],
    [VERTEX.replace("$1", "1"), /column 51: expected a column's position/],
    [VERTEX.replace("$1", "$1::SHAPE"), /column 55: expected one of the types/],
    [VERTEX.replace('"name"', "id"), /column 42: expected a property that is not already/],
    [VERTEX.replace("()", "(header = true)"), /column 83: expected one of has_header, .*unknown option header/],
    [VERTEX.replace("()", "(has_header = 2)"), /column 96: expected true or false/],
    [`${VERTEX} PROPERTIES (duplicate_vertex_handling = "merge")`, /expected one of fail, overwrite, ignore/],
    [EDGE.replace('"hush")', '"hush"'), /^Line 3, column 3: expected/],
    [EDGE.replace('secret_access_key = "hush"', '"Hush/1" = "hush"'), /^Line 2, column \d+: expected one of region/],
    ["x".repeat(300_000), /256 KB/],
  ].map(([text, message]) => ({ text, message })),
)("an error says $message", ({ text, message }) => {
  expect(() => parseStatements(text)).toThrow(message);
  expect(() => parseStatements(text)).not.toThrow(/hush/i);
});

test("any text gives plans or an error with its place", () => {
  const tokens = SCRIPT.match(/"[^"]*"|\w+|\s+|./gs);
  const edit = fc.tuple(
    fc.nat(tokens.length - 1),
    fc.oneof(fc.constantFrom("", ...tokens), fc.string({ unit: "binary", maxLength: 3 })),
  );
  const edited = fc
    .array(edit, { maxLength: 3 })
    .map((edits) => Object.assign([...tokens], Object.fromEntries(edits)).join(""));
  const outcomes = new Set();
  const property = fc.property(fc.oneof({ arbitrary: edited, weight: 4 }, fc.string({ unit: "binary" })), (text) => {
    try {
      for (const { what } of parseStatements(text)) if (what) outcomes.add(planFromImport(what, []).sources.length);
    } catch (error) {
      expect(error).toBeInstanceOf(GraphfoldError);
      const [, line, column] = /^Line (\d+), column (\d+): expected ./.exec(error.message).map(Number);
      expect(column).toBeLessThanOrEqual(text.split(/\r\n?|\n/)[line - 1].length + 1);
      outcomes.add("error");
    }
  });
  fc.assert(property, { seed: 8, numRuns: 600 });
  expect(outcomes).toEqual(new Set([1, "error"]));
});
