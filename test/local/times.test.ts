import * as arrow from "@uwdata/flechette";
import { expect, test } from "vitest";
import { arrowOf, csvOf, valuesById } from "../support/cells.js";
import { fileOf } from "../support/duckdb.js";
import { folding, single } from "../support/folded.js";

/** Node lists one name for each zone. These are some of the others that it knows. */
const ALIASES = ["UTC", "GMT", "Etc/UTC", "Etc/GMT", "Etc/GMT+5", "Etc/GMT-14", "CET", "EST5EDT", "Turkey", "Zulu"];
const ZONES = [...new Set([...Intl.supportedValuesOf("timeZone"), ...ALIASES])];
const NOON = Date.UTC(2024, 0, 1, 12);

/** The time on the zone's clocks at noon in UTC, and its offset. */
function clockIn(timeZone) {
  const local = new Date(NOON).toLocaleString("sv", { timeZone }).replace(" ", "T");
  const ahead = Date.parse(`${local}Z`) - NOON;
  return { local, offset: `${ahead < 0 ? "-" : "+"}${new Date(Math.abs(ahead)).toISOString().slice(11, 16)}` };
}

const underTypedHeader = (type) => (cells) =>
  folding({ "n.csv": csvOf(cells, `id:ID,v:${type}`) }, ({ path }) => ({ nodes: [path("n.csv")], idType: "integer" }));

test.each([
  ["a typed header", underTypedHeader("datetime")],
  ["a typed header with a zone of its own", underTypedHeader("datetime{timezone:Asia/Tehran}")],
  ["a manifest", (cells) => folding({ "rows.csv": csvOf(cells) }, single(["id:INT", "v:DATETIME"]))],
])("a time in any named zone is that time, under %s", async (_, load) => {
  const cases = ZONES.flatMap((zone) => {
    const { local, offset } = clockIn(zone);
    const map = `{year: 2024, month: 1, day: ${local.slice(8, 10)}, hour: ${local.slice(11, 13)}, minute: ${local.slice(14, 16)}, timezone: '${zone}'}`;
    const forms = [`${local}${offset}[${zone}]`, `${local}[${zone}]`, `2024-01-01T12:00:00Z[${zone}]`, map];
    return forms.map((cell) => [cell, `<${local}${offset.replace("+00:00", "Z")}[${zone}]>`]);
  });
  const { nodes, rejects } = await load(cases.map(([cell]) => cell));
  const stored = valuesById(nodes);
  expect(rejects).toEqual([]);
  expect(cases.map(([cell], id) => [cell, stored.get(id)])).toEqual(cases);
});

const WORDS = ["infinity", "-infinity", "epoch", "Infinity", "0000-00-00"];
const advice = (word) => ({ detail: expect.stringContaining(`To load it as missing, add "${word}" to null_value`) });

test.each([
  ["DATE", {}],
  ["DATETIME", {}],
  ["DATETIME", { date_format: "%d/%m/%Y" }],
])("infinity and epoch are no %s, and null_value makes them missing (%o)", async (type, options) => {
  const files = { "rows.csv": csvOf(WORDS) };
  const { nodes, rejects } = await folding(files, single(["id:INT", `v:${type}`], options));
  expect([nodes, rejects]).toMatchObject([[], WORDS.map(advice)]);
  const missing = await folding(files, single(["id:INT", `v:${type}`], { ...options, null_value: WORDS }));
  expect([missing.nodes, missing.rejects]).toEqual([WORDS.map((_, id) => `P{id:${id}n}`), []]);
});

const LARGEST = 2n ** 63n - 1n;
/** The library's builder takes milliseconds, which cannot hold these, so the integers are given another type. */
function infiniteArrow() {
  const columns = {
    id: [arrow.int64(), [0n, 1n, 2n, 3n]],
    day: [arrow.int32(), [2 ** 31 - 1, 1 - 2 ** 31, null, null]],
    at: [arrow.int64(), [null, null, LARGEST, -LARGEST]],
  };
  const table = arrow.tableFromIPC(arrowOf(columns));
  table.schema.fields[1].type = arrow.dateDay();
  table.schema.fields[2].type = arrow.timestamp(arrow.TimeUnit.MICROSECOND, "UTC");
  return arrow.tableToIPC(table, { format: "file" });
}

const infiniteParquet = () =>
  fileOf(`FROM (VALUES (0, 'infinity'::DATE, NULL::TIMESTAMPTZ), (1, '-infinity', NULL), (2, NULL, 'infinity'),
    (3, NULL, '-infinity')) AS t(id, day, "at")`);

test.each([
  ["rows.parquet", infiniteParquet],
  ["rows.arrow", infiniteArrow],
])("the infinite dates and times of %s are rejects, and null_value makes them missing", async (name, make) => {
  const [files, words] = [{ [name]: await make() }, ["infinity", "-infinity"]];
  const { nodes, rejects } = await folding(files, single(["id", "day", "at"]));
  expect([nodes, rejects]).toMatchObject([[], [...words, ...words].map(advice)]);
  const missing = await folding(files, single(["id", "day", "at"], { null_value: words }));
  expect([missing.nodes, missing.rejects]).toEqual([[0, 1, 2, 3].map((id) => `P{id:${id}n}`), []]);
});

test("a date_format keeps nanoseconds", async () => {
  const spec = single(["id:INT", "v:DATETIME"], { date_format: "%d/%m/%Y %H:%M:%S.%n" });
  const { nodes } = await folding({ "rows.csv": csvOf(["09/02/2024 10:00:00.123456789"]) }, spec);
  expect(nodes).toEqual(["P{id:0n,v:<2024-02-09T10:00:00.123456789>}"]);
});
