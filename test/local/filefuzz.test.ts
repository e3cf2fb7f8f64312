/** Whatever a typed header or an edge list holds, reading it ends in a graph or a clear error. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { folding } from "../support/folded.js";
import { project } from "../support/project.js";

const RUNS = { seed: 26, numRuns: 40, endOnFailure: true, interruptAfterTimeLimit: 8000 };
/** Work that grows with the square of this length would outlast the test's time limit. */
const LONG = 400_000;

const oneOf = (...texts) => fc.constantFrom(...texts);
const joined = (piece, between, maxLength) =>
  fc.array(piece, { minLength: 1, maxLength }).map((all) => all.join(between));

const asNodes = (path) => ({ nodes: [`P=${path}`] });
const asEdges = (path) => ({ edges: [path] });

async function expectGraphOrError(text, inputFor) {
  const { path, stagingDir } = project({ "g.txt": text });
  const outcome = await fold(inputFor(path("g.txt")), { stagingDir, maxRejects: "unlimited" }).catch((error) => error);
  if (outcome instanceof Error) {
    // An error that nobody foresaw has the status "stopped".
    expect(outcome).toMatchObject({
      status: expect.stringMatching(/refused|rejected/),
      message: expect.stringContaining("g.txt"),
    });
    expect(outcome.message.length).toBeLessThan(2500);
  } else
    for (const run of outcome.runs) expect(run.skipped + run.rejected + run.duplicates + run.folded).toBe(run.read);
}

test("any typed header", () => {
  const name = oneOf("", "a", "b", "id", "é`'", "a\\:b", "~id", "~label", "__proto__", " ");
  const type = oneOf(
    "",
    ":ID",
    ":LABEL",
    ":IGNORE",
    ":END_ID",
    ":int",
    ":Date",
    ":point",
    ":time",
    ":vector",
    ":x",
    ":",
  );
  const option = oneOf(
    "crs:WGS-84",
    "timezone:+02:00",
    "id-type:int",
    "label:L",
    "dimensions:-1",
    "coordinateType:int",
    "x",
  );
  const suffix = fc.oneof(
    oneOf("", "", "[]", "(s)", "(set)", "(", "}", "{}"),
    joined(option, ",", 2).map((text) => `{${text}}`),
  );
  const field = fc.tuple(name, type, joined(suffix, "", 2)).map((parts) => `"${parts.join("")}"`);
  const file = fc
    .tuple(joined(field, ",", 3), joined(oneOf("1", "", "x;y", '""'), ",", 3))
    .map((lines) => lines.join("\n"));
  return fc.assert(
    fc.asyncProperty(file, (text) => expectGraphOrError(text, asNodes)),
    { ...RUNS, numRuns: 80 },
  );
});

test("any edge list", () => {
  const word = oneOf(
    "1",
    "2",
    "-3",
    "0.5",
    "1e999",
    "007",
    "a",
    "from",
    "to",
    "weight",
    "",
    '"',
    '"x y"',
    "#",
    "%",
    "\0",
    "é",
  );
  const banner = oneOf("%%MatrixMarket matrix coordinate integer general", "# weight from to", "\uFEFF", "");
  const file = oneOf(" ", "\t", ",", ", ", ";").chain((delimiter) =>
    oneOf("\n", "\r\n", "\r").chain((lineEnd) =>
      joined(fc.oneof(banner, { weight: 6, arbitrary: joined(word, delimiter, 3) }), lineEnd, 5),
    ),
  );
  return fc.assert(
    fc.asyncProperty(file, (text) => expectGraphOrError(text, asEdges)),
    RUNS,
  );
});

test("edge lists in any layout give their own edges", async () => {
  const layout = fc.record({
    delimiter: oneOf(" ", "  ", "\t", ",", ", ", ";", "|"),
    lineEnd: oneOf("\n", "\r\n", "\r"),
    opening: oneOf("", "\uFEFF", "# A graph, with notes\n", "% sym\n"),
    order: fc.shuffledSubarray([0, 1, 2], { minLength: 3 }),
    names: oneOf(["from", "to", "weight"], ["Source", "Target", "Weight"], ["src_id", "dst_id", "weight"]),
    edges: fc.uniqueArray(fc.tuple(fc.nat(9), fc.nat(9), fc.nat(99)), {
      minLength: 1,
      maxLength: 4,
      selector: ([from, to]) => `${from} ${to}`,
    }),
  });
  const lists = fc.sample(layout, { seed: RUNS.seed, numRuns: 25 });
  const files = lists.map(({ delimiter, lineEnd, opening, order, names, edges }, index) => {
    const lines = [names, ...edges].map((fields) => order.map((position) => fields[position]).join(delimiter));
    return [`E${index}`, `${opening}${lines.join("\n")}\n`.replaceAll("\n", lineEnd)];
  });
  const { edges } = await folding(Object.fromEntries(files), ({ path }) => ({
    edges: files.map(([name]) => `${name}=${path(name)}`),
  }));
  const expected = lists.flatMap((list, index) =>
    list.edges.map(([from, to, weight]) => `Node{id:${from}n}-E${index}{weight:${weight}}->Node{id:${to}n}`),
  );
  expect(edges).toEqual(expected.sort());
});

test.each([
  ["a header of tabs", asNodes, (long) => `"a${long("\t")}b"\n1\n`],
  ["a header of brackets", asNodes, (long) => `id:ID,a:int${long("{}")}\n1,2\n`],
  ["a header of open vectors", asNodes, (long) => `id:ID,${long(":vector{")}}\n1,2\n`],
  ["a header of many columns", asNodes, (long) => `id:ID${long(",a")}\n1\n`],
  ["a quoted line of spaces", asNodes, (long) => `id:ID,t\n1,"a${long(" ")}b\nc"\n`],
  ["a name of dashes", asEdges, (long) => `${long("-")}to${long("-")}x b\nc d\n`],
  ["an id of digits", asEdges, (long) => `${long("1")}x 2\n3 4\n`],
])("%s is read in linear time", { timeout: 60_000 }, (_, inputFor, textWith) =>
  expectGraphOrError(
    textWith((piece) => piece.repeat(LONG / piece.length)),
    inputFor,
  ),
);
