/** Values of every type in a running graph, and the rule that a copy stores each exactly or rejects its row. */
import fc from "fast-check";
import { expect } from "vitest";
import { load } from "../../src/index.js";
import { cypher, show } from "./graph.js";
import { project } from "./project.js";

const ZONES = [...Intl.supportedValuesOf("timeZone"), "UTC", "Etc/UTC", "Etc/GMT+5", "US/Eastern", "Asia/Kolkata"];
const digits = (min, max, width) => fc.integer({ min, max }).map((number) => `${number}`.padStart(width, "0"));
const day = fc.tuple(digits(1, 9999, 4), digits(1, 12, 2), digits(1, 28, 2)).map((parts) => parts.join("-"));
// From 4 o'clock, since the clocks skip and repeat earlier hours.
const clock = fc
  .tuple(digits(4, 22, 2), digits(0, 59, 2), digits(0, 59, 2), digits(0, 999_999, 6))
  .map(([hour, minute, second, fraction]) => `${hour}:${minute}:${second}.${fraction}`);
const offset = fc.tuple(fc.constantFrom("+", "-"), digits(0, 17, 2)).map((parts) => `${parts.join("")}:30`);
const float = fc
  .double({ min: -1e300, max: 1e300, noNaN: true })
  .map((number) => number.toExponential().replace("+", ""));
const SCALARS = [
  fc.boolean().map(String),
  fc.integer().map(String),
  float,
  fc.string({ unit: "grapheme" }).map((text) => JSON.stringify(text)),
  day.map((text) => `date('${text}')`),
  clock.map((text) => `localtime('${text}')`),
  fc.tuple(day, clock).map(([date, time]) => `localdatetime('${date}T${time}')`),
  fc.tuple(day, clock, offset).map(([date, time, zone]) => `datetime('${date}T${time}${zone}')`),
  fc.tuple(fc.nat(9999), fc.nat(99_999), digits(0, 999, 3)).map(([d, s, ms]) => `duration('P${d}DT${s}.${ms}S')`),
  fc.tuple(float, float).map(([x, y]) => `point({x: ${x}, y: ${y}})`),
];
const SEEDED = SCALARS.flatMap((scalar) => [
  ...fc.sample(scalar, { seed: 5, numRuns: 6 }),
  ...fc.sample(fc.array(scalar, { maxLength: 3 }), { seed: 6, numRuns: 3 }).map((items) => `[${items}]`),
]);
const EDGE_CASES = [
  ["9223372036854775807", "-9223372036854775807 - 1", "-0.0", "0.0 / 0.0", "-1.0 / 0.0", "[1.0, 0.0 / 0.0]"],
  ["''", "['']", "'[1,2]'", "'2020-01-01'", "date('0000-01-01')", "localdatetime('9999-12-31T23:59:59.999999')"],
  ["duration('PT-0.5S')", "point({longitude: -180, latitude: 90, height: 3})"],
  ["0050", "1850", "1969", "9999"].map((year) => `datetime('${year}-07-01T12:00:00.250[Europe/Paris]')`),
].flat();

/** Returns how many of these zones the server knows. Its list may be older than Node's. */
function createZones(uri, zones) {
  const time = "datetime({year: 2024, month: 7, day: 1, hour: 12, timezone: zone})";
  const half = zones.length >> 1;
  return cypher(uri, `UNWIND $zones AS zone CREATE (:Z {id: zone, v: ${time}})`, { zones }).then(
    () => zones.length,
    async () => half && (await createZones(uri, zones.slice(0, half))) + (await createZones(uri, zones.slice(half))),
  );
}

/**
 * Puts each value on a node and on a relationship of `source`, and copies that to `to`. `stored` and `rejected` are
 * Cypher for the values that only this kind of server has. `asText` is how the server itself shows `x.v`.
 * `parameters` are for the statement that makes the values.
 */
export async function expectStoredOrRejected(source, to, { stored, rejected, asText = "null", parameters }) {
  const values = [...SEEDED, ...EDGE_CASES, ...stored, ...rejected];
  const create = "CREATE (:V {id: row[0], v: row[1]}) CREATE (a)-[:R {id: row[0], v: row[1]}]->(a)";
  await cypher(source, "CREATE (:Anchor), (:Unnameable {`__proto__`: 1})");
  const text = `MATCH (a:Anchor) UNWIND [${values.map((value, id) => `[${id}, ${value}]`)}] AS row ${create}`;
  await cypher(source, text, parameters);
  expect(await createZones(source, ZONES)).toBeGreaterThan(400);
  const { stagingDir, rejects } = project();
  await load(source, { to, stagingDir, maxRejects: "unlimited", verify: "values" });
  const kept = BigInt(values.length - rejected.length);
  const read = async (uri, pattern, condition = "true") => {
    const text = `MATCH ${pattern} WHERE ${condition} RETURN x.id AS id, x.v AS v, ${asText} AS text ORDER BY id`;
    return (await cypher(uri, text, { kept })).map(({ id, v, text }) => `${values[id] ?? id}: ${show(v)} ${text}`);
  };
  for (const pattern of ["(x:V)", "()-[x:R]->()"]) {
    const extra = await cypher(to, `MATCH ${pattern} WHERE x.id >= $kept RETURN x.id AS id`, { kept });
    expect(extra.map(({ id }) => values[id])).toEqual([]);
    expect(await read(to, pattern)).toEqual(await read(source, pattern, "x.id < $kept"));
  }
  expect(await read(to, "(x:Z)")).toEqual(await read(source, "(x:Z)"));
  expect(rejects().length).toBe(2 * rejected.length + 1);
}
