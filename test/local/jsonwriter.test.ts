import fc from "fast-check";
import { expect, test } from "vitest";
import { linesOf } from "../../src/sources/rows.js";

async function written(rows) {
  const pieces = [];
  for await (const piece of linesOf("rows", rows, new Map())) pieces.push(piece);
  return Buffer.concat(pieces).toString();
}

test("texts, dates, lists and objects are written as JSON.stringify writes them", async () => {
  const units = fc.oneof(fc.nat(0x90), fc.nat(0x810), fc.nat(0xffff)).map((code) => String.fromCharCode(code));
  const text = fc.oneof(
    fc.string({ maxLength: 90, size: "max" }),
    fc.string({ unit: units }),
    fc.string({ unit: "binary" }),
  );
  const date = fc.oneof(
    fc.date({ noInvalidDate: true }),
    fc.integer().map((time) => new Date(time >> 3)),
  );
  const value = fc.oneof(
    text,
    fc.integer(),
    fc.boolean(),
    fc.constant(null),
    fc.array(text),
    fc.dictionary(text, text),
  );
  const property = fc.asyncProperty(fc.array(fc.dictionary(text, value)), fc.array(date), async (rows, dates) => {
    expect(await written(rows)).toBe(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    expect(await written([{ dates }])).toBe(`{"dates":[${dates.map((each) => ` ${JSON.stringify(each)}`)}]}\n`);
  });
  await fc.assert(property, { seed: 27, numRuns: 200 });
});

test("many rows, promised or not, come whole and in order", async () => {
  const rows = Array.from({ length: 30_000 }, (_, id) => ({ id, name: "é€".repeat(id % 50) }));
  const wanted = rows.map((row) => `${JSON.stringify(row)}\n`).join("");
  expect((await written(rows.map((row) => (row.id % 2 ? Promise.resolve(row) : row)))) === wanted).toBe(true);
});
