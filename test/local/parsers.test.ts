import fc from "fast-check";
import { expect, test } from "vitest";
import { adviceFor, BAD, MISSING, parserFor, VALUE } from "../../src/values/parse/parser.js";
import { TextSink } from "../../src/values/parse/textsink.js";

const FORMAT = { nullValues: [], decimalSeparator: "." };

/** The canonical texts, or the outcome. The bytes around the cell would change it if a parser read past its ends. */
function parsed(name, text, format = {}) {
  const [type, only] = name.split(" ");
  const parse = parserFor({ type, only, dimensions: format.dimensions }, { ...FORMAT, ...format });
  const [bytes, sink] = [Buffer.from(`-${text}00`), new TextSink()];
  const outcome = parse(bytes, 1, bytes.length - 2, sink);
  if (outcome === MISSING) expect(sink.texts).toEqual([]);
  return outcome !== VALUE ? outcome : type.endsWith("[]") ? sink.texts : sink.texts[0];
}

const [COMMA, EITHER] = [{ decimalSeparator: "," }, { decimalSeparator: "either" }];

test.each([
  ["STRING", " NA ", " NA ", { nullValues: [" NA "] }],
  ["STRING UUID", " 123E4567-E89B-12D3-A456-426614174000", "123e4567-e89b-12d3-a456-426614174000"],
  ["STRING UUID", "123e4567", BAD],
  ["INT", " \t\u00a0", MISSING],
  ["INT", "0", MISSING, { nullValues: ["0"] }],
  ["INT", "\u00a0+007.00 ", "7"],
  ["INT", "-9223372036854775808", "-9223372036854775808"],
  ["INT", "9223372036854775808", BAD],
  ["INT", "1.5", BAD],
  ["INT", "0x10", BAD],
  ["INT", "-.0", BAD],
  ["INT", "1.25e2", "125"],
  ["INT", "1.25e1", BAD],
  ["INT", "1e2", BAD, { plainIntegers: true }],
  ["INT", "1.23457E+11", BAD],
  ["INT", "7.0", BAD, COMMA],
  ["INT", "1,000", BAD, EITHER],
  ["INT UINT", "-1", BAD],
  ["INT UINT", "-0", "0"],
  ["FLOAT", "-0.0", "-0"],
  ["FLOAT", "1e999", BAD],
  ["FLOAT", "1e-999", "0"],
  ["FLOAT", "1e", BAD],
  ["FLOAT", ".", BAD],
  ["FLOAT", "-INF", "-Infinity"],
  ["FLOAT", "nan", "NaN"],
  ["FLOAT", "1,5", "1.5", COMMA],
  ["FLOAT", "1.5", BAD, COMMA],
  ["FLOAT", "-1.234", BAD, EITHER],
  ["FLOAT", "0,234", "0.234", EITHER],
  ["FLOAT FLOAT32", "0.1", "0.10000000149011612"],
  ["FLOAT FLOAT32", "1e39", BAD],
  ["BOOL", " Yes", "true"],
  ["BOOL", "0", "false"],
  ["BOOL", "on", BAD],
  ["BOOL ONLY_TRUE", "TRUE", "false"],
  ["BOOL ONLY_TRUE", " true", "true"],
  ["DATE", "2024-02-29", "2024-02-29"],
  ["DATE", "1900-02-29", BAD],
  ["DATE", "2024/5/3 00:00Z", "2024-05-03"],
  ["DATE", "2024-05-03T00:00:00+01:00", BAD],
  ["DATE", "May 3, 2024", "2024-05-03"],
  ["DATE", "3-september-2024", "2024-09-03"],
  ["DATE", "0044-03-15 BC", "-000043-03-15"],
  ["DATE", "2015-W30-2", BAD],
  ["DATE", "2015-W30-2", "2015-07-21", { takesCypherForms: true }],
  ["DATETIME", "2020-01-01 10:00:00.50+00", "2020-01-01T10:00:00.5+00:00"],
  ["DATETIME", "2020-01-01T10:00-0330", "2020-01-01T10:00:00-03:30"],
  ["DATETIME", "2020-01-01T10:00:00+18:01", BAD],
  ["DATETIME", "2020-01-01T24:00:00", BAD],
  ["DATETIME", "2020-01-01T10:00:00.1234567890", BAD],
  ["DATETIME", "2020-07-01T10:00Z[Europe/Paris]", "2020-07-01T12:00:00+02:00[Europe/Paris]"],
  ["DATETIME ZONED", "2020-01-01", "2020-01-01T00:00:00+00:00"],
  ["DATETIME ZONED", "2024-03-31T02:30", "2024-03-31T03:30:00+02:00[Europe/Paris]", { timeZone: "Europe/Paris" }],
  ["TIME", "9:30 PM", "21:30:00"],
  ["TIME ZONED_TIME", "09:30", "09:30:00+02:00", { timeZone: "+02:00" }],
  ["DURATION", "-PT0.5S", "P0M0DT-0.5S"],
  ["POINT", "POINT(1 2)", BAD],
  ["POINT", "POINT(1 2)", "SRID=7203;POINT(1 2)", { crs: "cartesian" }],
  ["STRING[]", "", []],
  ["STRING[]", "", [""], { listDelimiter: "" }],
  ["STRING[]", "é; b;", ["é", " b", ""]],
  ["STRING[]", "a :: b", ["a", "b"], { listDelimiter: "::", trims: true }],
  ["STRING[]", "a\\;b;c\\", ["a;b", "c\\"], { escapesItems: true }],
  ["STRING[]", String.raw`['it\'s', "\x41\n"]`, ["it's", "A\n"]],
  ["STRING[]", String.raw`["\ud83d"]`, BAD],
  ["STRING[]", String.raw`{a b,"c\"d",'e'}`, ["a b", 'c"d', "'e'"]],
  ["STRING[]", "{a,NULL}", BAD],
  ["STRING[]", "[deleted]", BAD],
  ["STRING[]", "[deleted]", ["deleted"], { listDelimiter: "," }],
  ["STRING[]", "[deleted]", ["[deleted]"], { listDelimiter: ";" }],
  ["STRING[]", "[a];[b]", ["[a]", "[b]"]],
  ["STRING[]", '[["a;b"], [NaN],]', BAD],
  ["STRING[]", '["a"]', ['["a"]'], { keepsBrackets: true }],
  ["INT[]", "1;;2", BAD],
  ["INT[]", "[1 2\n 3]", ["1", "2", "3"]],
  ["FLOAT[]", "[0.1, -2e-3]", ["0.1", "-0.002"], { dimensions: 2 }],
  ["FLOAT[]", "1;2;3", BAD, { dimensions: 2 }],
  ["FLOAT[]", "1;nan", ["1", "NaN"]],
  ["FLOAT[]", "1;", BAD],
  ["FLOAT[]", "1 \n2", ["1", "2"], { listDelimiter: " " }],
  ["FLOAT[]", "1.5", ["1", "5"], { listDelimiter: "." }],
  ["DATETIME[]", "2020-01-01T10:00Z;2020-01-01T10:00", BAD],
  ["TIME[]", "10:00;10:00Z", BAD],
  ["POINT[]", "{x: 1, y: 2}", ["SRID=7203;POINT(1 2)"]],
  ["POINT[]", "{x: 1, y: 2};{lat: 1, lon: 2}", BAD],
])("%s reads %j as %j", (type, text, wanted, format = {}) => {
  expect(parsed(type, text, format)).toEqual(wanted);
});

test("a date_format has no parser, and a word in place of a time has advice", () => {
  expect(parserFor({ type: "DATE[]" }, { ...FORMAT, dateFormat: "%d" })).toBeUndefined();
  expect(adviceFor("DATE", "-infinity")).toBe('To load it as missing, add "-infinity" to null_value');
  expect([adviceFor("INT", "infinity"), adviceFor("DATE", "soon")]).toEqual([undefined, undefined]);
});

test("floats are rounded as Number rounds them", () => {
  const digits = fc.bigInt(0n, 10n ** 24n).chain((all) => fc.nat(23).map((cut) => `${all}`.slice(cut) || "0"));
  const written = fc.tuple(digits, fc.integer({ min: -340, max: 280 })).map((parts) => parts.join("e"));
  // These lie halfway between two doubles, or one last digit beside that.
  const halfway = fc
    .tuple(fc.bigInt(2n ** 52n, 2n ** 53n), fc.bigInt(0n, 12n), fc.bigInt(0n, 8n), fc.bigInt(-1n, 1n))
    .map(([bits, up, down, step]) => `${((2n * bits + 1n) << up) * 5n ** down + step}e-${down}`);
  const printed = fc.oneof(
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.float({ min: -1, max: 1, noNaN: true }),
  );
  const texts = fc.sample(fc.oneof(written, halfway, printed.map(String)), { seed: 1, numRuns: 60_000 });
  const read = parsed("FLOAT[]", texts.join(";"));
  expect(texts.filter((text, index) => !Object.is(Number(read[index]), Number(text)))).toEqual([]);
});

test("integers are read as BigInt reads them", () => {
  const nearPower = fc
    .tuple(fc.bigInt(0n, 64n), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n))
    .map(([power, step, sign]) => sign * 2n ** power + step);
  for (const value of fc.sample(fc.oneof(nearPower, fc.bigInt(-(2n ** 64n), 2n ** 64n)), { seed: 2, numRuns: 4000 }))
    expect(parsed("INT", `${value}`)).toBe(BigInt.asIntN(64, value) === value ? `${value}` : BAD);
});

test("times are read as Date reads them", () => {
  const dates = fc.date({ min: new Date("0001-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
  for (const date of fc.sample(dates, { seed: 3, numRuns: 4000 }))
    expect(new Date(parsed("DATETIME", date.toISOString()))).toEqual(date);
});

test.each([" ", ", ", '\\"', "1", "[", "a "])("a long run of %j is turned down or split", (unit) => {
  const run = unit.repeat(200_000);
  for (const type of ["INT", "FLOAT", "DATETIME", "BOOL[]", "FLOAT[]"])
    for (const text of [`x${run}x`, `${run}x`, `[[${run};x]`, `["${run}x]`, `{a${run}"}`])
      expect(parsed(type, text)).toBe(BAD);
});
