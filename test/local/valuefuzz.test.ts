/** Well-formed cells, damaged at random. What is stored must follow from the cell by a much simpler reading. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { csvOf, valuesById } from "../support/cells.js";
import { folding, single } from "../support/folded.js";

/** Far more than the test needs. A parser that is quadratic in the long cells takes longer. */
const TIME_CAP = 120_000;
const PIECES = [
  ..."0123456789-+:.,;T Z[]{}()\"'\\PMDHSe/",
  "00",
  "BC",
  "null",
  "infinity",
  "epoch",
  "NaN",
  "\u00a0",
  "٣",
];

function damaged(seeds) {
  const edit = fc.oneof(
    fc.tuple(fc.nat(), fc.constant(1), fc.constantFrom(..."0123456789")),
    fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom("", "", "", "", ...PIECES)),
  );
  const cell = fc
    .tuple(fc.constantFrom(...seeds), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([seed, edits]) =>
      edits.reduce((text, [at, count, piece]) => {
        const place = at % (text.length + 1);
        return text.slice(0, place) + piece + text.slice(place + count);
      }, seed),
    );
  return [...new Set(fc.sample(fc.noBias(cell), { seed: 26, numRuns: 4000 }))].filter((text) => text.trim());
}

/** Runs of one piece in the middle of a cell, just under and far over any length at which a parser gives up. */
const stretched = (seeds) =>
  [...' 1,["\\', "1 day ", "a:"].flatMap((piece) =>
    seeds
      .slice(0, 2)
      .flatMap((seed) =>
        [340, 100_000].map((length) => `${seed.slice(0, 4)}${piece.repeat(length / piece.length)}x${seed.slice(4)}`),
      ),
  );

/** Hours, minutes, seconds and nanoseconds, and the offset in minutes. */
function clockIn(text) {
  const [, hour = 0, minute = 0, second = 0, fraction = "", rest = ""] =
    /(\d+):(\d+)(?::(\d+)(?:[.,](\d+))?)?(.*)/.exec(text) ?? [];
  const [, sign, hours, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(rest) ?? [];
  const offset = sign ? Number(`${sign}1`) * (60 * hours + Number(minutes)) + 0 : /Z|UTC/i.test(rest) ? 0 : undefined;
  const ofDay = /[ap]m/i.test(rest) ? (hour % 12) + (/pm/i.test(rest) ? 12 : 0) : Number(hour);
  return [ofDay, Number(minute), Number(second), Number(fraction.padEnd(9, "0")), offset];
}

function dateTimeIn(text) {
  const [, year, month, day, rest] = /([+-]?\d+)\D(\d+)\D(\d+)(.*)/.exec(text) ?? [];
  return [(text.includes("BC") ? 1 - year : Number(year)) + 0, Number(month), Number(day), ...clockIn(rest ?? "")];
}

const SECONDS = { y: 12 * 2_629_746, mo: 2_629_746, w: 604_800, d: 86_400, h: 3600, mi: 60, s: 1 };

/** To the millisecond, with Neo4j's average month. */
function lengthOf(text) {
  const [, clockSign, ...clock] = /([+-]?)(\d+):(\d+):([\d.]+)/.exec(text) ?? [];
  let seconds = clock.reduce((sum, part) => 60 * sum + Number(part), 0) * (clockSign === "-" ? -1 : 1);
  for (const { 1: amount, 2: unit, index } of text.matchAll(/([+-]?\d+(?:[.,]\d+)?) ?(mo|[ywdhms])/gi)) {
    const name = unit.toLowerCase() === "m" ? (/T/i.test(text.slice(0, index)) ? "mi" : "mo") : unit.toLowerCase();
    seconds += Number(amount.replace(",", ".")) * SECONDS[name];
  }
  return (Math.round(1000 * seconds) * (text.trim().startsWith("-P") ? -1 : 1)) / 1000 + 0;
}

const floatsIn = (text) => (text.match(/[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/g) ?? []).map((each) => Number(each) + 0);
const coordinatesIn = (text) => floatsIn(text.replace(/srid=\d+|(?<=e\+\d+)\.0/gi, ""));
const lettersIn = (text) =>
  text.replace(/\\./gs, (escaped) => (escaped === "\\\\" ? "" : escaped[1])).replace(/[^a-z\d]/gi, "");

/** Cells of each type, and a reading that must give the same for a cell and for the value that was stored. */
test.each([
  [
    "DATE",
    dateTimeIn,
    ["2024-02-29", "1999/12/31", "0044-03-15 BC", "-0043-03-15", "2024-02-09T00:00:00", "infinity", "epoch"],
  ],
  [
    "DATETIME",
    dateTimeIn,
    [
      "2024-02-29T23:59:59.125+05:30",
      "1999-12-31 9:05 pm",
      "0044-03-15 12:00:00 BC",
      "2024-02-09 10:00:00Z",
      "-infinity",
    ],
  ],
  ["TIME", clockIn, ["23:59:59.123456789-03:30", "9:30 pm", "00:00Z", "12:00:01"]],
  ["DURATION", lengthOf, ["1 year 2 mons -3 days +04:05:06.7", "P1Y2M3W4DT5H6M7.5S", "-PT0.5S", "36:00:00", "P1.5M"]],
  [
    "POINT",
    coordinatesIn,
    [
      "{x: 1.5, y: -2e3, z: 3}",
      "SRID=4326;POINT(10.75 59.91)",
      '{"type":"Point","coordinates":[1,2]}',
      "{longitude: 1, latitude: 2}",
    ],
  ],
  ["INT[]", floatsIn, ["[1, 22, -333]", "{4,55}", "6;77;8", "[9 10]"]],
  ["FLOAT[]", floatsIn, ["[0.5, -1e-3, 2]", "{1.25,3}", "1.5;2.5", "[0.1 0.2]"]],
  ["STRING[]", lettersIn, ['["a1", "b,c"]', "['d', 'g h']", '{i,"j k"}', "l;m;o", "[p, q]"]],
])(
  "a damaged %s is read rightly or is a reject",
  async (type, read, seeds) => {
    const short = damaged(seeds);
    const cells = [...short, ...stretched(seeds)];
    const { nodes, rejects } = await folding({ "rows.csv": csvOf(cells) }, single(["id:INT", `v:${type}`]));
    const stored = [...valuesById(nodes)];
    expect([stored.length + rejects.length, stored.length > 100, rejects.length > 0]).toEqual([
      cells.length,
      true,
      true,
    ]);
    const textOf = (value) => (type === "STRING[]" ? JSON.parse(value).join() : value.replace(/^<|>$/g, ""));
    const wrong = stored.filter(
      ([id, value]) => value === undefined || (id < short.length && `${read(cells[id])}` !== `${read(textOf(value))}`),
    );
    expect(wrong.map(([id, value]) => [cells[id].slice(0, 80), value])).toEqual([]);
  },
  TIME_CAP,
);

test.each([
  ["TIME", ["{month: 3}", "{timezone: '+01:00'}", "{hour: 1, millisecond: 2, nanosecond: -1}"]],
  ["DATETIME", ["-0044-03-15 BC", "2024-01-01T12:00[PST]"]],
  ["POINT", ["{x: 1, longitude: 2, y: 3}", "SRID=7203;POINT Z (1 2)"]],
])("a %s is a reject where no reading keeps all of it: %j", async (type, cells) => {
  expect((await folding({ "rows.csv": csvOf(cells) }, single(["id", `v:${type}`]))).nodes).toEqual([]);
});

test("a bare infinity in a list keeps all its letters", async () => {
  const { nodes } = await folding({ "rows.csv": csvOf(["[infinity, 'a']"]) }, single(["id:INT", "v:STRING[]"]));
  expect(nodes).toEqual(['P{id:0n,v:["infinity","a"]}']);
});
