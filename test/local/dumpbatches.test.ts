/** Threads parse a dump in batches. Where it is cut must change neither the graph nor a message. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { BATCH_CHARACTERS } from "../../src/read/dump/batches.js";
import { folding } from "../support/folded.js";
import { ROOT } from "../support/project.js";

const FIXTURES = join(ROOT, "test/fixtures/dumps");
const PADDING = " ".repeat(BATCH_CHARACTERS);

async function outcome(name, lines) {
  try {
    const { summary, rejects, ...graph } = await folding({ [name]: lines.join("\n") }, ({ path }) => path(name));
    const places = rejects.map(({ line, detail }) => [line, detail]);
    return { ...graph, places, notices: summary.notices, records: summary.records };
  } catch (error) {
    return { status: error.status, message: error.message.slice(error.message.indexOf(name)) };
  }
}

/** Space before a line fills its batch, and moves nothing to another line. */
const cutAt = (lines, cuts) => lines.map((line, index) => (cuts.includes(index) ? PADDING + line : line));

test.each(readdirSync(FIXTURES).filter((name) => !name.endsWith(".csv")))(
  "%s, whole or with lines lost, cut at random statements",
  async (name) => {
    const whole = readFileSync(join(FIXTURES, name), "utf8").split("\n");
    expect((await outcome(name, whole)).nodes.length).toBeGreaterThan(1);
    const place = fc.noBias(fc.nat(whole.length - 1));
    const cases = fc.tuple(fc.array(place, { minLength: 3, maxLength: 5 }), place, fc.constantFrom(0, 0, 1, Infinity));
    const property = fc.asyncProperty(cases, async ([cuts, from, lost]) => {
      const lines = whole.toSpliced(from, lost);
      const starts = cuts.filter((line) => /(^:\w+|[;}])$/.test(lines[line - 1] ?? ""));
      expect(await outcome(name, cutAt(lines, starts))).toEqual(await outcome(name, lines));
    });
    await fc.assert(property, { seed: 27, numRuns: 4, endOnFailure: true });
  },
);

const ROWS = "UNWIND $rows AS row CREATE (:P {a: row});";

test.each([
  [
    "a parameter of an earlier batch",
    [":param rows => [1]", ROWS, ROWS, ":param rows => [2]", ROWS],
    { nodes: ["P{a:1n}", "P{a:1n}", "P{a:2n}"] },
  ],
  [
    "labels, types and keys that each batch meets in another order",
    [
      "CREATE (:A {x: 1}), (:B {y: 1});",
      "CREATE (:B {y: 'b'}), (:A {x: 2});",
      "MATCH (a:A {x: 1}), (b:B {y: 1}) CREATE (a)-[:R]->(b), (b)-[:S]->(a);",
      "MATCH (b:B {y: 'b'}), (a:A {x: 2}) CREATE (b)-[:S]->(a), (a)-[:R]->(b);",
    ],
    { edges: ["A{x:1n}-R{}->B{y:1n}", 'A{x:2n}-R{}->B{y:"b"}', 'B{y:"b"}-S{}->A{x:2n}', "B{y:1n}-S{}->A{x:1n}"] },
  ],
  [
    "a transaction that an earlier batch left open",
    ["CREATE (:P);", "CREATE (:P);", ":begin", "CREATE (:P);", ":begin", ":commit"],
    { message: expect.stringContaining("g.cypher:3: this transaction is not committed") },
  ],
  [
    "a last statement with no semicolon",
    ["CREATE (:P);", "CREATE (:P);", "CREATE (:P)"],
    { message: expect.stringContaining("g.cypher:3: the file ends inside") },
  ],
  [
    "the first of two faults",
    ["CREATE (:P);", "CREATE (:P {a: });", "CREATE (:P {;"],
    { message: expect.stringContaining("g.cypher:2: expected") },
  ],
])("a batch for each statement: %s", async (_, lines, expected) => {
  const cuts = lines.map((_, index) => index);
  expect(await outcome("g.cypher", cutAt(lines, cuts))).toMatchObject(expected);
});
