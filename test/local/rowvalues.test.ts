import neo4j from "neo4j-driver";
import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { foldedGraph, folding, single } from "../support/folded.js";
import { failureOf, project } from "../support/project.js";

const { types, int } = neo4j;
const foldRows = (rows, properties) => folding({}, single(properties), { rows: { rows } });
const NOON = new Date("2024-02-09T12:00:00.5Z");

test("a program's own values keep their types", async () => {
  const cases = {
    date: [NOON, "<2024-02-09T12:00:00.500000000Z>"],
    dates: [new Set([NOON]), "[<2024-02-09T12:00:00.500000000Z>]"],
    buffer: [Buffer.from([0, 255]), String.raw`"\\x00ff"`],
    bytes: [Uint8Array.of(9, 0, 255).subarray(1), String.raw`"\\x00ff"`],
    memory: [Uint8Array.of(1).buffer, String.raw`"\\x01"`],
    floats: [Float32Array.of(0.1, 2), "[0.1,2]"],
    whole: [Float64Array.of(1, 2), "[1,2]"],
    longs: [BigInt64Array.of(2n ** 62n + 1n), "[4611686018427387905n]"],
    big: [2n ** 62n + 1n, "4611686018427387905n"],
    rounded: [1e20, "100000000000000000000"],
    url: [new URL("http://a.test/"), '"http://a.test/"'],
    integer: [int("4611686018427387905"), "4611686018427387905n"],
    day: [new types.Date(int(-43), int(3), int(15)), "<-000043-03-15>"],
    zoned: [
      new types.DateTime(2024, 1, 1, 12, 0, 0, 5, 32400, "Asia/Tokyo"),
      "<2024-01-01T12:00:00.000000005+09:00[Asia/Tokyo]>",
    ],
    local: [new types.LocalDateTime(2024, 1, 1, 12, 0, 0, 0), "<2024-01-01T12:00:00>"],
    time: [new types.Time(9, 30, 0, 0, -3600), "<09:30:00-01:00>"],
    clock: [new types.LocalTime(9, 30, 0, 0), "<09:30:00>"],
    wait: [new types.Duration(14, -2, -4, 500_000_000), "<P1Y2M-2DT-3.500000000S>"],
    point: [new types.Point(int(4326), 10.75, 59.91), "<Point{srid=4326, x=10.75, y=59.91}>"],
    vector: [neo4j.vector(Float32Array.of(0.5, 1)), "[0.5,1]"],
    z: [new Map([["a", 1]])],
  };
  const row = Object.fromEntries(Object.entries(cases).map(([name, [value]]) => [name, value]));
  const { nodes, rejects } = await foldRows([{ id: 1, none: undefined, ...row }], ["id", "none", ...Object.keys(row)]);
  const shown = Object.entries({ id: [1, "1n"], ...cases }).map(([name, [, text]]) =>
    text ? `${name}:${text}` : "z.a:1n",
  );
  expect([nodes, rejects]).toEqual([[`P{${shown.sort((a, b) => (a.split(":")[0] < b.split(":")[0] ? -1 : 1))}}`], []]);
});

test("what no property can hold is a reject, and only in a field that is read", async () => {
  const cycle = {};
  cycle.self = cycle;
  const odd = [
    () => 1,
    Symbol("s"),
    Promise.resolve(1),
    /a/,
    new (class Secret {
      #text = "x";
      toString() {
        return this.#text;
      }
    })(),
    [1, undefined],
    2n ** 64n,
  ];
  const rows = [{ v: 1, unread: odd, cycle }, { at: new Date(Number.NaN) }, ...odd.map((v) => ({ v }))];
  const { nodes, rejects } = await foldRows(
    rows.map((row, id) => ({ id, ...row })),
    ["id", "v", "at"],
  );
  expect([nodes, rejects.length]).toEqual([["P{id:0n,v:1n}"], 1 + odd.length]);
  expect(rejects[0].detail).toContain('"at" is "Invalid Date"');
});

test("a declared type converts a Date, and a dot path reaches one", async () => {
  const spec = {
    ...single(["id", "text:STRING", "at"]),
    resources: { rows: [{ vertex: "P", from: { at: "sent.at" } }] },
  };
  const { nodes } = await folding({}, spec, { rows: { rows: [{ id: 1, text: NOON, sent: { at: NOON } }] } });
  expect(nodes).toEqual(['P{at:<2024-02-09T12:00:00.500000000Z>,id:1n,text:"2024-02-09T12:00:00.500Z"}']);
});

test("a field with times of two types is refused until it is declared", async () => {
  const rows = [NOON, new types.Date(2024, 2, 9)].map((v, id) => ({ id, v }));
  expect((await failureOf(foldRows(rows, ["id", "v"]))).message).toMatch(
    /"v" has values of the types DATETIME and DATE/,
  );
  expect((await foldRows(rows, ["id", "v:STRING"])).nodes).toHaveLength(2);
});

test("a Date is not taken for the text that the last fold had", async () => {
  const { manifest, stagingDir } = project({}, single(["id", "v"]));
  for (const v of [NOON.toISOString(), NOON]) await fold(manifest, { stagingDir, rows: { rows: [{ id: 1, v }] } });
  expect((await foldedGraph(stagingDir)).nodes).toEqual(["P{id:1n,v:<2024-02-09T12:00:00.500000000Z>}"]);
});
