/** A value is stored or it is a reject: seeded values of every type, alone and in lists, through every format. */
import * as arrow from "@uwdata/flechette";
import fc from "fast-check";
import neo4j from "neo4j-driver";
import { expect, test } from "vitest";
import { fileOf } from "../support/duckdb.js";
import { folding, single } from "../support/folded.js";
import { show } from "../support/graph.js";

const { types } = neo4j;
const oneOf = (...values) => fc.constantFrom(...values);
const [FIRST_DAY, LAST_DAY] = [-719_162, 2_932_896];
const dateAt = (day) => new Date(86_400_000 * day);
const partsOf = (day) => [dateAt(day).getUTCFullYear(), dateAt(day).getUTCMonth() + 1, dateAt(day).getUTCDate()];
const clockOf = (micros) => [
  Math.floor(micros / 36e8),
  Math.floor(micros / 6e7) % 60,
  Math.floor(micros / 1e6) % 60,
  1000 * (micros % 1e6),
];
const day = fc.integer({ min: FIRST_DAY, max: LAST_DAY });
const micros = fc.tuple(fc.nat(86_399), oneOf(0, 1, 500_000, 999_999)).map(([second, part]) => 1e6 * second + part);
const instant = fc.tuple(day, micros);
const sinceEpoch = ([days, time]) => 86_400_000_000n * BigInt(days) + BigInt(time);

/**
 * For each type, values as the driver has them (`own`) and as an Arrow column stores them (`raw`), and the types that
 * DuckDB and Arrow have for them. A value that is only `text` and `raw` is one that no server stores.
 */
const KINDS = {
  text: {
    declared: "STRING",
    sql: "VARCHAR",
    arrow: arrow.utf8(),
    values: fc
      .oneof(
        fc.string({ unit: "grapheme" }),
        fc.string({ unit: oneOf(..."\"'\\,;[]{} \n\r\tNUL0") }),
        oneOf("null", "NA", "007", "[1]"),
      )
      .map((own) => ({ own })),
  },
  int: {
    declared: "INT",
    sql: "BIGINT",
    arrow: arrow.int64(),
    values: fc
      .oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), oneOf(0n, 2n ** 53n + 1n, -(2n ** 63n)))
      .map((own) => ({ own })),
  },
  float: {
    declared: "FLOAT",
    sql: "DOUBLE",
    arrow: arrow.float64(),
    values: fc
      .oneof(fc.double(), oneOf(0.1, 1, -0, 1e21, 5e-324, Number.NaN, 1 / 0, -1 / 0))
      .map((own) => ({ own, text: Object.is(own, -0) ? "-0.0" : own.toExponential() })),
  },
  bool: { declared: "BOOL", sql: "BOOLEAN", arrow: arrow.bool(), values: fc.boolean().map((own) => ({ own })) },
  day: {
    declared: "DATE",
    sql: "DATE",
    arrow: arrow.dateDay(),
    storage: arrow.int32(),
    values: fc.oneof(
      { weight: 9, arbitrary: day.map((raw) => ({ own: new types.Date(...partsOf(raw)), raw })) },
      { weight: 1, arbitrary: oneOf({ text: "infinity", raw: 2 ** 31 - 1 }, { text: "20000-01-01", raw: 6_585_337 }) },
    ),
  },
  local: {
    declared: "DATETIME",
    sql: "TIMESTAMP",
    arrow: arrow.timestamp(arrow.TimeUnit.MICROSECOND),
    storage: arrow.int64(),
    values: instant.map((at) => ({
      own: new types.LocalDateTime(...partsOf(at[0]), ...clockOf(at[1])),
      raw: sinceEpoch(at),
    })),
  },
  utc: {
    declared: "DATETIME",
    sql: "TIMESTAMPTZ",
    arrow: arrow.timestamp(arrow.TimeUnit.MICROSECOND, "UTC"),
    storage: arrow.int64(),
    values: instant.map((at) => ({
      own: new types.DateTime(...partsOf(at[0]), ...clockOf(at[1]), 0),
      raw: sinceEpoch(at),
    })),
  },
  clock: {
    declared: "TIME",
    sql: "TIME",
    arrow: arrow.timeMicrosecond(),
    storage: arrow.int64(),
    values: fc.oneof(
      {
        weight: 9,
        arbitrary: micros.map((time) => ({ own: new types.LocalTime(...clockOf(time)), raw: BigInt(time) })),
      },
      { weight: 1, arbitrary: oneOf({ text: "24:00:00", raw: 86_400_000_000n }) },
    ),
  },
  // Parquet's own intervals hold only milliseconds, none below 0, and DuckDB carries 24 hours over to the days.
  wait: {
    declared: "DURATION",
    sql: "INTERVAL",
    arrow: arrow.duration(arrow.TimeUnit.MILLISECOND),
    storage: arrow.int64(),
    values: fc.nat(86_399_999).map((count) => ({
      own: new types.Duration(0, 0, Math.floor(count / 1000), 1e6 * (count % 1000)),
      text: `${count} milliseconds`,
      raw: BigInt(count),
    })),
  },
  // No format has a type for points, so each declares this one.
  point: {
    declared: "POINT",
    sql: "VARCHAR",
    arrow: arrow.utf8(),
    values: fc.tuple(fc.integer(), fc.double({ min: 1e-9, max: 1e30, noNaN: true })).map(([x, y]) => {
      const text = `{x: ${x / 8}, y: ${y}}`;
      return { own: new types.Point(7203n, x / 8, y), text, raw: text };
    }),
  },
};

const COLUMNS = Object.entries(KINDS).flatMap(([name, kind]) => [
  { name, kind, isList: false },
  { name: `${name}s`, kind, isList: true },
]);
/** Each record has one value, which may be a list. */
const RECORDS = COLUMNS.flatMap((column, seed) => {
  const { values } = column.kind;
  const lists = fc.array(fc.option(values, { freq: 12 }), { minLength: 1, maxLength: 4 });
  return fc.sample(column.isList ? lists : values, { seed, numRuns: 60 }).map((value) => ({ column, value }));
}).map((record, id) => ({ ...record, id }));

/** Applies `each` to the value, or to the items of the list that are not null. */
const mapped = (value, each) => (Array.isArray(value) ? value.map((item) => item && each(item)) : each(value));
const textOf = ({ own, text = `${own}` }) => text;
const quoted = (text, quote) => `${quote}${text.replaceAll(quote, quote + quote)}${quote}`;
const jsonOf = (value) => {
  const literals = mapped(value, (item) =>
    ["bigint", "number", "boolean"].includes(typeof item.own) ? textOf(item) : JSON.stringify(textOf(item)),
  );
  return Array.isArray(literals) ? `[${literals.map(String)}]` : literals;
};

function csvFile() {
  const cellOf = (value) => quoted(Array.isArray(value) ? jsonOf(value) : textOf(value), '"');
  const lines = RECORDS.map(({ id, column, value }) => [
    id,
    ...COLUMNS.map((each) => (each === column ? cellOf(value) : "")),
  ]);
  return [["id", ...COLUMNS.map(({ name }) => name)], ...lines].join("\n");
}

function parquetFile() {
  const sqlOf = (value) => {
    const literals = mapped(value, (item) => quoted(textOf(item), "'"));
    return Array.isArray(literals) ? `[${literals.map(String)}]::VARCHAR[]` : literals;
  };
  const selects = COLUMNS.map((column) => {
    const rows = RECORDS.filter((each) => each.column === column).map(({ id, value }) => `(${id}, ${sqlOf(value)})`);
    return `SELECT id, v::${column.kind.sql}${column.isList ? "[]" : ""} AS "${column.name}" FROM (VALUES ${rows}) t(id, v)`;
  });
  return fileOf(`FROM (${selects.join(" UNION ALL BY NAME ")}) ORDER BY id`);
}

/** The library's builder rounds times, so they are built as integers and then given their types. */
function arrowFile() {
  const typeOf = (isList, type) => (isList ? arrow.list(type) : type);
  const columns = COLUMNS.map((column) => {
    const values = RECORDS.map((each) =>
      each.column === column ? mapped(each.value, ({ own, raw = own }) => raw) : null,
    );
    return [
      column.name,
      arrow.columnFromArray(values, typeOf(column.isList, column.kind.storage ?? column.kind.arrow)),
    ];
  });
  const table = arrow.tableFromColumns([
    ...columns,
    [
      "id",
      arrow.columnFromArray(
        RECORDS.map(({ id }) => id),
        arrow.int32(),
      ),
    ],
  ]);
  for (const [index, { kind, isList }] of COLUMNS.entries())
    table.schema.fields[index].type = typeOf(isList, kind.arrow);
  return arrow.tableToIPC(table, { format: "file" });
}

const isPoint = ({ kind }) => kind.declared === "POINT";
const rows = () =>
  RECORDS.map(({ id, column, value }) => ({ id, [column.name]: mapped(value, ({ own, text }) => own ?? text) }));
const jsonFile = () =>
  RECORDS.map(({ id, column, value }) => `{"id":${id},"${column.name}":${jsonOf(value)}}`).join("\n");

test.each([
  ["CSV", () => true, () => [{ "rows.csv": csvFile() }]],
  ["JSON", ({ kind }) => kind.storage || kind.declared === "POINT", () => [{ "rows.jsonl": jsonFile() }]],
  ["Parquet", isPoint, async () => [{ "rows.parquet": await parquetFile() }]],
  ["Arrow", isPoint, () => [{ "rows.arrow": arrowFile() }]],
  // JavaScript cannot tell the float 1.0 from the integer.
  ["rows", ({ kind }) => kind.declared === "FLOAT", () => [{}, { rows: { rows: rows() } }]],
])("each value in %s is stored equal, or else is a reject", async (format, isDeclared, input) => {
  const properties = COLUMNS.map((each) =>
    isDeclared(each) ? `${each.name}:${each.kind.declared}${each.isList ? "[]" : ""}` : each.name,
  );
  const [files, options] = await input();
  const { nodes, rejects } = await folding(files, single(["id:INT", ...properties]), options);
  const isStorable = ({ value }) => [value].flat().every((item) => item?.own !== undefined);
  const expected = RECORDS.filter(isStorable).map(
    ({ id, column, value }) => `P${show({ id: BigInt(id), [column.name]: mapped(value, ({ own }) => own) })}`,
  );
  const lacking = (all, others) => all.filter((node) => !others.includes(node));
  expect([lacking(expected, nodes), lacking(nodes, expected)]).toEqual([[], []]);
  const rejected = rejects.map(({ line, record }) => (format === "CSV" ? Number.parseInt(record, 10) : line - 1));
  expect(rejected).toEqual(RECORDS.filter((each) => !isStorable(each)).map(({ id }) => id));
});
