/** Seeded rows with every type, at the sizes where a store keeps a value in another form. */
import fc from "fast-check";

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const listOf = (item) => maybe(fc.array(item, { maxLength: 40, size: "max" }));
const aroundPowers = fc.tuple(fc.bigInt(0n, 62n), fc.bigInt(-1n, 1n), fc.constantFrom(1n, -1n));
const integer = fc
  .oneof(
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    aroundPowers.map(([power, step, sign]) => sign * 2n ** power + step),
  )
  .map(String);
const float = fc.double().map(String);
const textUpTo = (maxLength) => fc.string({ unit: fc.constantFrom(..."ab0ÿ€😀"), maxLength, size: "max" });
const ALPHABETS = [
  "09 .-+,'",
  "09-:/",
  "09af",
  "09AF",
  "AZ_.:/",
  "az_ -",
  "az,+@",
  "az09?&=%",
  "aZ09_",
  "aZ;|@",
  "aZ09.-",
];
const inAlphabet = fc
  .constantFrom(...ALPHABETS)
  .chain((alphabet) => fc.string({ unit: fc.constantFrom(...alphabet), maxLength: 56, size: "max" }));
const ofWidth = fc
  .bigInt(0n, 63n)
  .chain((width) => fc.array(fc.bigInt(0n, 2n ** width - 1n).map(String), { maxLength: 70, size: "max" }));
const text = fc.oneof(
  inAlphabet,
  inAlphabet,
  fc.string({ maxLength: 8 }),
  textUpTo(20),
  textUpTo(2000),
  fc.nat(250).map((length) => "\x7f".repeat(length)),
);
const instant = fc.date({ min: new Date("0001-01-02"), max: new Date("9999-12-30"), noInvalidDate: true });
const day = instant.map((date) => date.toISOString().slice(0, 10));
const local = fc.tuple(instant, fc.nat(999_999)).map(([date, more]) => date.toISOString().slice(0, -1) + more);
const zoned = fc.tuple(local, fc.constantFrom("Z", "+14:00", "-09:30")).map((parts) => parts.join(""));
const anyRow = fc.record({
  s: maybe(text),
  n: maybe(integer),
  x: maybe(float),
  ok: maybe(fc.boolean()),
  day: maybe(day),
  at: maybe(fc.oneof(local, zoned)),
  ss: listOf(textUpTo(9)),
  ns: fc.oneof(listOf(integer), ofWidth),
  xs: fc.oneof(listOf(float), fc.array(float, { maxLength: 4 })),
  oks: maybe(fc.array(fc.boolean(), { maxLength: 70, size: "max" })),
  days: listOf(day),
  ats: fc.oneof(listOf(local), listOf(zoned)),
  any: fc.oneof(text, fc.integer(), fc.boolean(), listOf(fc.integer()), listOf(fc.constantFrom(0.5, -1e-9))),
});

export const anyRows = (seed, numRuns) => fc.sample(anyRow, { seed, numRuns });
