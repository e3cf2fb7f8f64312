import fc from "fast-check";
import { expect, test } from "vitest";
import { Structure, unpack } from "../../scripts/bolt/packstream.js";
import { countFold } from "../../src/commands/accepting.js";
import { Duck } from "../../src/duckdb/duck.js";
import { literal } from "../../src/duckdb/sql.js";
import { fold } from "../../src/index.js";
import { NodeIds } from "../../src/staging/nodeids.js";
import { PackStream } from "../../src/targets/bolt/packstream.js";
import { range } from "../../src/util/lists.js";
import { defineReaders } from "../../src/values/macros.js";
import { parserFor, VALUE } from "../../src/values/parse/parser.js";
import { splitItems } from "../../src/values/parse/split.js";
import { TextSink } from "../../src/values/parse/textsink.js";
import { plainFloats, SHORTCUTS } from "../../src/values/shortcuts.js";
import { parseSql, splitList } from "../../src/values/sqlparsers.js";
import { PLAIN_FORMAT } from "../../src/values/text.js";
import { itemType, sqlType } from "../../src/values/types.js";
import { folding, readNodes, shardsOf, single } from "../support/folded.js";
import { project } from "../support/project.js";

const oneOf = (...values) => fc.constantFrom(...values);
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(""));
const twoDigits = (max) => fc.nat(max).map((number) => `${number}`.padStart(2, "0"));

function query(sql) {
  return Duck.briefly(async (duck) => {
    await defineReaders(duck);
    return duck.rows(sql);
  });
}

/** How many of the texts the SQL in `quick` reads, and those that it reads otherwise than the parser does. */
async function compared(texts, quick, target, format) {
  const parse = parserFor(target, format);
  const parsed = texts.map((text) => {
    const [bytes, sink] = [Buffer.from(text), new TextSink()];
    if (parse(bytes, 0, bytes.length, sink) !== VALUE) return "NULL";
    return itemType(target.type) ? `[${sink.texts.map(literal)}]` : literal(sink.texts[0]);
  });
  const [found] = await query(
    `SELECT count(quick) AS read, coalesce(list(x) FILTER (quick::VARCHAR <> coalesce(careful::VARCHAR, '')), []) AS wrong
     FROM (SELECT x, ${quick} AS quick, parsed::${sqlType(target.type)} AS careful
       FROM (SELECT unnest([${texts.map(literal)}]) AS x, unnest([${parsed}]) AS parsed))`,
  );
  return found;
}

const year = oneOf("2023-", "2024-", "2024-", "1900-", "2000-", "0999-", "0000-");
const day = joined(year, fc.oneof(joined(twoDigits(13), oneOf("-"), twoDigits(32)), oneOf("02-28", "02-29")));
const decimals = oneOf("", ".0", ".000", ".5", ".050", ".100", ".123456789", ".1234567890", ".");
const zone = oneOf(...",Z,+00:00,-00:00,+00:30,-05:45,+17:59,+18:00,+18:01,+02:60,+00,-00,-03,+19".split(","));
const time = joined(twoDigits(24), oneOf(":00:", ":59:", ":60:"), twoDigits(60), decimals, zone);
const dateTime = fc.oneof(day, joined(day, oneOf("T", " "), fc.oneof(time, time, oneOf("00:00:00"))));
const odd = fc.string({ unit: oneOf(..."0019.-+eE_ xnaif(),\n"), maxLength: 5 });
const whole = fc.oneof(fc.bigInt(-(2n ** 64n), 2n ** 64n), fc.integer({ min: -2000, max: 2000 })).map(String);
const number = fc.oneof(
  odd,
  fc.double().map(String),
  whole,
  fc.nat().map(String),
  joined(whole, oneOf(".0", ",0", ".5", ",25", ".125", ",125", "e2", ".5E+30", "e99")),
);
const word = oneOf("true", "false", "True", "FALSE", "t", "f", "1", "0", "yes", " true", "truer", "2");
const uuid = fc.oneof(
  fc.uuid(),
  odd,
  fc.uuid().map((text) => text.toUpperCase()),
);

test.each([
  ...[".", ",", "either"].flatMap((decimalSeparator) =>
    ["INT", "INT UINT", "FLOAT", "FLOAT FLOAT32"].map((name) => [name, { decimalSeparator }, number, 1000]),
  ),
  ["BOOL", {}, word, 2000],
  ["BOOL ONLY_TRUE", {}, word, 2000],
  ["STRING UUID", {}, uuid, 2000],
  ["DATE", {}, dateTime, 1000],
  ["DATETIME", {}, dateTime, 2000],
  ["DATETIME ZONED", {}, dateTime, 2000],
  ["DATETIME ZONED", { timeZone: "UTC" }, dateTime, 2000],
  ["DATETIME ZONED", { timeZone: "-03:30" }, dateTime, 2000],
  ["TIME", {}, time, 1000],
  ["TIME ZONED_TIME", { timeZone: "+02:00" }, time, 1000],
])("the shortcut for %s agrees with its parser, given %j", async (name, options, text, least) => {
  const [[type, only], format] = [name.split(" "), { ...PLAIN_FORMAT, ...options }];
  const texts = fc.sample(text, { seed: 1, numRuns: 6000 });
  const { read, wrong } = await compared(texts, SHORTCUTS[only ?? type]("x", format), { type, only }, format);
  expect([read > least, wrong]).toEqual([true, []]);
});

test.each([
  [";", "", ";", ""],
  [" ", "", " ", ""],
  [";", "[", ",", "]"],
])(
  "a list of floats that is cast whole agrees with its parser: %j, %j",
  async (listDelimiter, open, between, close) => {
    const item = fc.oneof(odd, fc.double().map(String), oneOf("1e999", "+-1", "nan(1)", "1_0"));
    const lists = fc.sample(fc.array(item, { minLength: 1, maxLength: 2 }), { seed: 2, numRuns: 6000 });
    const [texts, format] = [
      lists.map((items) => open + items.join(between) + close),
      { ...PLAIN_FORMAT, listDelimiter },
    ];
    const { read, wrong } = await compared(texts, plainFloats("x", format), { type: "FLOAT[]" }, format);
    expect([read > 1000, wrong]).toEqual([true, []]);
  },
);

test.each([{}, { escapesItems: true }, { keepsBrackets: true }, { listDelimiter: ",," }])(
  "a list is split in SQL as by its parser, given %j",
  async (options) => {
    const format = { ...PLAIN_FORMAT, ...options };
    const texts = fc.sample(fc.string({ unit: oneOf(...'aé;;,[]{}"\\ '), maxLength: 6 }), { seed: 5, numRuns: 4000 });
    const rows = await query(`SELECT ${splitList("x", format)} AS items FROM unnest([${texts.map(literal)}]) AS t(x)`);
    const wanted = texts.map((text) => splitItems(text, format, false).map((item) => item ?? null));
    expect(rows.map(({ items }) => items)).toEqual(wanted);
  },
);

test("a parser can be called on a constant, and inside try", async () => {
  const [column, constant] = ["x", "' 7'"].map((text) => parseSql(text, "INT", PLAIN_FORMAT));
  const rows = await query(
    `SELECT try(${column} * ${constant}) AS n FROM unnest(['+2', 'x', NULL, ' ${2n ** 62n}']) AS t(x)`,
  );
  expect(rows.map(({ n }) => n)).toEqual([14, null, null, null]);
});

const offsetText = (minutes) =>
  `${minutes < 0 ? "-" : "+"}${new Date(60_000 * Math.abs(minutes)).toISOString().slice(11, 16)}`;
const seconds = fc.integer({ min: -62135596800, max: 253402300799 });
/** For each type, a value as a shard has it, and as Bolt must. */
const VALUES = {
  INT: fc
    .oneof(
      fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
      fc
        .tuple(fc.nat(53), fc.bigInt(-1n, 1n), oneOf(1n, -1n))
        .map(([power, step, sign]) => sign * 2n ** BigInt(power) + step),
    )
    .map((value) => [Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`, value]),
  FLOAT: fc
    .double()
    .map((value) => [Number.isFinite(value) ? value : `${value}`.toLowerCase().replace("inity", ""), value]),
  STRING: fc
    .tuple(fc.oneof(fc.string(), fc.string({ unit: "grapheme" })), oneOf(1, 1, 1, 30, 9000))
    .map(([text, times]) => [text.repeat(times), text.repeat(times)]),
  BOOL: fc.boolean().map((value) => [value, value]),
  DATE: seconds.map((time) => [
    new Date(1000 * time).toISOString().slice(0, 10),
    new Structure(0x44, [BigInt(Math.floor(time / 86_400))]),
  ]),
  DATETIME: fc
    .tuple(seconds, oneOf(0, 5e8, 120_000, 123_456_789), fc.option(fc.integer({ min: -1080, max: 1080 })))
    .map(([time, nanoseconds, minutes]) => {
      const text =
        new Date(1000 * time).toISOString().slice(0, 19) +
        (nanoseconds / 1e9)
          .toFixed(9)
          .slice(1)
          .replace(/\.?0*$/, "");
      return minutes === null
        ? [text, new Structure(0x64, [time, nanoseconds].map(BigInt))]
        : [
            text + offsetText(minutes),
            new Structure(0x49, [time - 60 * minutes, nanoseconds, 60 * minutes].map(BigInt)),
          ];
    }),
};

/** Cells that claim to have nothing are packed from their JSON. */
const packValues = (stream, type, values) =>
  stream.rowColumn(
    type,
    values.map((value) => ({ place: 0, cells: [{ has: () => false, json: () => value }] })),
    0,
  );

test.each(Object.keys(VALUES))("%s is packed as Bolt has it: alone, in a list, tagged and in a map", (type) => {
  const stream = new PackStream();
  const packed = (as, values) => unpack(packValues(stream, as, values));
  fc.assert(
    fc.property(fc.array(VALUES[type], { maxLength: 20, size: "max" }), (pairs) => {
      const [given, wanted] = [0, 1].map((side) => pairs.map((pair) => pair[side]));
      expect(packed(type, [...given, null])).toEqual([...wanted, null]);
      expect(packed("ANY", [[`${type}[]`, given]])).toEqual([wanted]);
      expect(packed("MAP", [given.flatMap((value, index) => [`k${index}`, [type, value]])])).toEqual([
        Object.fromEntries(wanted.map((value, index) => [`k${index}`, value])),
      ]);
    }),
    { seed: 3, numRuns: 60 },
  );
});

test.each([1, 7, 5000])("nodes are packed from vectors as from their values, in chunks of %i", async (chunkSize) => {
  const types = Object.keys(VALUES).flatMap((type) => [type, `${type}[]`]);
  const cell = (type) => {
    const item = VALUES[type.replace("[]", "")].map(([given]) => (Object.is(given, -0) ? "-0.0" : given));
    const short = item.filter((given) => `${given}`.length < 3000);
    // A list of times must not mix those with a zone and those without.
    const list =
      type === "DATETIME[]" ? fc.array(item, { maxLength: 1 }) : fc.array(short, { maxLength: 40, size: "max" });
    return fc.option(type.endsWith("[]") ? list : item, { freq: 3 });
  };
  const rows = fc.sample(fc.tuple(...types.map(cell)), { seed: 4, numRuns: chunkSize > 7 ? 2300 : 40 });
  const lines = rows.map((row, id) => JSON.stringify({ id, ...row }));
  const spec = single(["id:INT", ...types.map((type, index) => `${index}:${type}`)]);
  const { manifest, stagingDir } = project({ "rows.jsonl": lines.join("\n") }, spec);
  await fold(manifest, { stagingDir });
  const { folder, nodes } = await shardsOf(stagingDir, { chunkSize });
  const read = nodes.flatMap((chunk) => readNodes(folder, chunk));
  const stream = new PackStream();
  for (const [index, type] of types.entries()) {
    const column = rows.map((row) => row[index]);
    const wanted = packValues(stream, type, column).toString("base64");
    const parsed = read.map(({ values }) => values[index + 1]);
    expect(stream.rowColumn(type, read, index + 1).toString("base64") === wanted, type).toBe(true);
    expect(packValues(stream, type, parsed).toString("base64") === wanted, type).toBe(true);
  }
});

test.each([false, true])("many files keep their order and their lines (some are untidy: %s)", async (isUntidy) => {
  const files = range(30).map((file) => [
    `rows-${100 + file}.csv`,
    `id,n\nall,${file}\n${file},${file === 20 ? "x" : 1}\n`,
  ]);
  if (isUntidy) {
    files[7][1] = "n,id\n7,all\n1,7\n";
    files[12][1] = "id,n\n\nall,12\n12,1,\n";
    files[13][1] = "id,n,more\nall,13,\n13,1,\n";
  }
  const { nodes, rejects } = await folding(Object.fromEntries(files), single(["id", "n:INT"]));
  const kept = range(30).filter((file) => file !== 20 && !(isUntidy && file === 12));
  expect(nodes).toEqual([...kept.map((file) => `P{id:"${file}",n:1n}`), 'P{id:"all",n:29n}'].sort());
  expect(rejects.map(({ file, line }) => `${file}:${line}`)).toEqual([
    ...(isUntidy ? ["rows-112.csv:4"] : []),
    "rows-120.csv:3",
  ]);
});

test("clean input is accepted where the database has more of its nodes than a Set can hold", async () => {
  const { path } = project();
  const run = { plan: {}, staging: { path }, files: { origins: () => path("origins") } };
  const vertexCount = 2 ** 24 + 1;
  const folded = { records: { rejected: 0 }, vertexCount, phantomCount: 0, edgeGroups: [] };
  const { accepted } = await countFold(run, folded, new NodeIds(new Float64Array(vertexCount).fill(1)));
  expect(accepted.alreadyStored).toBe(2 ** 24 + 1);
});
