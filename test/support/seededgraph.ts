/** A small graph with every type of value, and awkward names and texts, for a real server to export. */
import fc from "fast-check";
import { cypher } from "./graph.js";

const SEED = 26;
const sample = (arbitrary, numRuns = 12) => fc.sample(arbitrary, { seed: SEED, numRuns });

const TEXTS = [
  ...["", " ", "[1,2]", '["a"]', '{"crs":"cartesian","x":1.0,"y":2.0}', "1", "true", "null", "NaN", "2020-01-01"],
  ...['say "hi"', "it's; over", "a,b\tc", "line\nfeed\r\n:commit\n", "// no /* comment", "`tick`", "\u2028\u0001\b\f"],
  ...["back\\slash\\", "\\u0041 \\U0001F600 \\n \\/", "é😀漢"],
  ...sample(fc.string({ unit: "grapheme" })),
];
const NAMES = ["two words", "a.b", "a;b", "a/b~", "x:int", 'q"uote', "it's", "1st", "किताब", "€", "null", "_id", "row"];
const INTEGERS = [0n, -(2n ** 63n) + 1n, 2n ** 63n - 1n, ...sample(fc.bigInt(-(2n ** 62n), 2n ** 62n), 4)];
const FLOATS = [
  0.1,
  -2.5e-300,
  1e300,
  Number.NaN,
  Infinity,
  -Infinity,
  ...sample(fc.double({ min: 0.01, max: 0.99 }), 4),
];
const ZONES = ["Asia/Tokyo", "Etc/UTC", "America/Toronto", "Europe/Paris"];
/** Both servers take these. */
const EXPRESSIONS = [
  "true",
  "date('2020-02-29')",
  "date('0001-01-01')",
  "localtime('09:00:00')",
  "localtime('23:59:59.000001')",
  "localdatetime('2020-01-01T00:00:00')",
  "localdatetime('1969-12-31T23:59:59.123456')",
  "datetime('2020-01-01T10:00:00-03:30')",
  ...ZONES.map((zone) => `datetime({year: 2024, month: 7, day: 1, hour: 12, timezone: '${zone}'})`),
  "duration('P2DT3H4M5.000006S')",
  "duration('PT-0.5S')",
  "duration('P-2DT-3H')",
  "duration('PT0S')",
  "point({x: 1.5, y: -2.0})",
  "point({x: 1e-7, y: 2e21, z: 3.0})",
  "point({longitude: 13.4, latitude: 52.5})",
  "point({longitude: -0.1, latitude: 51.5, height: 11.0})",
];

/** Each value is on a node and on a relationship, alone and in a list. `more` has expressions for this server alone. */
export async function seedGraph(uri, more = []) {
  const given = [...TEXTS, ...INTEGERS, ...FLOATS];
  const values = `$given + [${[...EXPRESSIONS, ...more]}]`;
  await cypher(
    uri,
    `WITH ${values} AS values UNWIND range(0, size(values) - 1) AS id WITH id, values[id] AS v
     CREATE (a:Item {id: id, v: v})-[:HAS {v: v}]->(:Box:Open {list: [v, v]})<-[:HAS {list: [v]}]-(a)`,
    { given },
  );
  const names = NAMES.map((name) => `\`${name}\``);
  // APOC's CSV cannot tell a colon in a label from the colon between labels.
  const labels = names.filter((name) => !name.includes(":")).join(":");
  const odd = `(odd:${labels} {${names.map((name) => `${name}: 1`)}})`;
  const named = [odd, ...names.map((name) => `(odd)-[:${name} {${name}: 2}]->(bare)`)];
  await cypher(
    uri,
    `CREATE (bare), (), (twin:Item {none: [], mixed: [0.5, $nan]}), (:Item {none: []}), (twin)-[:SELF]->(twin),
       (:Seat:Open {row: 1, place: 'a'})-[:NEAR]->(:Seat {row: 1, place: 'b'}), ${named}`,
    { nan: Number.NaN },
  );
}
