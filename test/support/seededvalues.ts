/** "A value is stored or it is a reject", for a database's columns. */
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect } from "vitest";
import { SOURCE_LOGIN } from "../../scripts/sources/serve.js";
import { load } from "../../src/index.js";
import { cypher } from "./graph.js";
import { project } from "./project.js";

export const sample = (arbitrary, numRuns = 12) => fc.sample(arbitrary, { seed: 26, numRuns });
export const integers = (min, max) => [min, max, ...sample(fc.bigInt({ min, max }))].map(String);
export const signed = (bits) => integers(-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n);
const FINITE = { noNaN: true, noDefaultInfinity: true };
export const doubles = (count = 60) => sample(fc.double(FINITE), count).map(String);
export const floats = () =>
  sample(fc.float({ ...FINITE, min: Math.fround(-3e38), max: Math.fround(3e38) })).map(String);
export const decimals = (digits, scale) =>
  integers(1n - 10n ** digits, 10n ** digits - 1n).map((each) => {
    const padded = each.replace("-", "").padStart(scale + 1, "0");
    return `${each.startsWith("-") ? "-" : ""}${padded.slice(0, -scale)}.${padded.slice(-scale)}`;
  });
export const texts = () => [
  ...["", " ", "NULL", "\\N", "\\.", '"', "a,b\r\nc", "\ufeffa", "007", "[1, 2]", "infinity", " a "],
  ...sample(fc.string({ unit: "binary" })).map((each) => each.replaceAll("\0", "")),
];
export const hexes = () => sample(fc.uint8Array()).map((bytes) => Buffer.from(bytes).toString("hex"));
/** As `2020-01-02 03:04:05.678901`. */
export const moments = (from = "0001-01-01", to = "9999-12-31") =>
  sample(fc.tuple(fc.date({ min: new Date(from), max: new Date(to), noInvalidDate: true }), fc.nat(999))).map(
    ([date, micros]) => `${date.toISOString().replace("T", " ").slice(0, -1)}${`${micros}`.padStart(3, "0")}`,
  );
export const places = () =>
  sample(fc.tuple(...[180, 90].map((max) => fc.integer({ min: -max * 1e6, max: max * 1e6 })))).map((pair) =>
    pair.map((each) => each / 1_000_003),
  );

const microseconds = ({ second, nanosecond }) => second * 1_000_000n + nanosecond / 1000n;
const clockOf = (value) => `${value.hour} ${value.minute} ${microseconds(value)}`;
const dayOf = ({ year, month, day }) => `${year} ${month} ${day}`;
const exactly = (type) => (value) => (typeof value === type ? value : { wrongType: value });

/** For each kind of value: how to read a stored one, and how to read the source's own text for it. */
export const AS = {
  text: [exactly("string"), String],
  integer: [exactly("bigint"), BigInt],
  // Adding 0 makes -0 a 0, which is how SQL writes it.
  float: [(value) => exactly("number")(value) + 0, (text) => Number(text) + 0],
  single: [(value) => Math.fround(exactly("number")(value)) + 0, (text) => Math.fround(Number(text)) + 0],
  /** The stored float must print as the source's digits. */
  decimal: [
    (value) => exactly("number")(value).toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 21 }),
    (text) => (text.includes(".") ? text.replace(/\.?0*$/, "") : text),
  ],
  boolean: [exactly("boolean"), (text) => /^[t1]/.test(text)],
  date: [dayOf, String],
  time: [(value) => `${clockOf(value)} ${value.timeZoneOffsetSeconds ?? "local"}`, String],
  dateTime: [(value) => `${dayOf(value)} ${clockOf(value)} ${value.timeZoneOffsetSeconds ?? "local"}`, String],
  duration: [(d) => `${d.months} ${d.days} ${d.seconds * 1_000_000n + d.nanoseconds / 1000n}`, String],
  point: [({ srid, x, y, z }) => [Number(srid), x, y, z ?? []].flat(), (text) => text.split(" ").map(Number)],
  list: [(value) => value.map((item) => (typeof item === "bigint" ? Number(item) : item)), JSON.parse],
  singles: [(value) => value.map(Math.fround), (text) => JSON.parse(text).map(Math.fround)],
};

/**
 * Makes one table with a column for each type and a row for each value, loads it, and compares each node with what the
 * source says of its row. A column is `[type, kind, values, {rejects, either, write, read}]`. The `values` must be
 * stored, the `rejects` must not, and `either` may be. `write` makes a value SQL, and `read` is SQL for the source's own
 * text, with `$` for the column.
 */
export async function expectStoredOrRejected(to, columns, { create, ask, literal, asText }) {
  const rows = columns.flatMap(([, , values, { rejects = [], either = [] } = {}], column) =>
    [...values, ...rejects, ...either].map((value) => ({
      column,
      value,
      isReject: (isStored) => rejects.includes(value) || (either.includes(value) && !isStored),
    })),
  );
  const inserts = columns.map(([, , , { write = literal } = {}], column) => {
    const values = rows.flatMap((row, id) => (row.column === column ? `(${id}, ${write(row.value)})` : []));
    return `INSERT INTO t (id, c${column}) VALUES ${values}`;
  });
  const declared = columns.map(([type], column) => `c${column} ${type}`);
  const url = await create(`CREATE TABLE t (id INT PRIMARY KEY, ${declared}); ${inserts.join(";")}`);
  const { stagingDir, rejects } = project();
  await load(url, { to, stagingDir, maxRejects: "unlimited", verify: "values", sourcePassword: SOURCE_LOGIN.password });
  const nodes = await cypher(to, "MATCH (n) RETURN properties(n) AS p");
  const stored = new Map(nodes.map(({ p }) => [Number(p.id), p]));
  const [found, expected] = [[], []];
  for (const [column, [type, kind, , { read = "$" } = {}]] of columns.entries()) {
    const name = `c${column}`;
    const query = `SELECT id, ${asText(read.replaceAll("$", name))} FROM t WHERE ${name} IS NOT NULL ORDER BY id`;
    for (const [id, text] of await ask(query)) {
      const [{ value, isReject }, node] = [rows[id], stored.get(id)];
      expected.push([type, value, isReject(node) ? "a reject" : kind[1](text)]);
      found.push([type, value, node ? (name in node ? kind[0](node[name]) : "lost") : "a reject"]);
    }
  }
  const differs = (_, index) => !isDeepStrictEqual(found[index], expected[index]);
  expect(found.filter(differs)).toEqual(expected.filter(differs));
  expect(found).toHaveLength(rows.length);
  expect(rejects()).toHaveLength(rows.length - stored.size);
}
