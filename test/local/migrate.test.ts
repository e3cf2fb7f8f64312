import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { expect, test } from "vitest";
import { StagingDirectory } from "../../src/staging/directory.js";
import { findDamaged, readDescription, seal, writeDescription } from "../../src/staging/files.js";
import { storedCase } from "../support/fixtures.js";
import { readEdges, readNodes } from "../support/folded.js";
import { cli, ROOT } from "../support/project.js";

const { signal } = new AbortController();
const open = async ({ stagingDir }) => (await StagingDirectory.open(stagingDir, signal)).close();
const json = (made, name) => JSON.parse(made.staged(name));
const edit = (made, name, change) => made.write(`.staging/${name}`, JSON.stringify(change(json(made, name))));
const parseLines = (text) => text.split("\n").flatMap((line) => (line ? [JSON.parse(`[${line.slice(0, -1)}]`)] : []));

/** Each chunk with its rows in place of where they lie. */
function chunksOf(made, nodeRows, edgeRows) {
  const { nodes, phantoms, edges } = json(made, "shards/shards.json");
  const withRows = (read) => (chunk) => ({ ...chunk, file: 0, offset: 0, bytes: 0, rows: read(chunk) });
  return [...[...nodes, ...phantoms].map(withRows(nodeRows)), ...edges.map(withRows(edgeRows))];
}

const linesOf = (made, { file, offset, bytes }) =>
  parseLines(`${readFileSync(made.path(".staging/shards", file)).subarray(offset, offset + bytes)}`);
const oldEdges = (made) => (chunk) =>
  linesOf(made, chunk).map(([source, target, group, count, ...rest]) => [source, target, group, rest.slice(0, count)]);
const oldChunks = (made) =>
  chunksOf(
    made,
    (chunk) => linesOf(made, chunk).map(([ordinal, group, _, ...values]) => [ordinal, group, values]),
    oldEdges(made),
  );

function newChunks(made) {
  const [folder, shape] = [made.path(".staging/shards"), json(made, "fold/fold.json")];
  return chunksOf(
    made,
    (chunk) => readNodes(folder, chunk).map(({ ordinal, group, values }) => [ordinal, group, values]),
    (chunk) =>
      readEdges(folder, chunk, shape).map(({ source, target, group, values }) => [source, target, group, values]),
  );
}

const descriptions = (made) =>
  ["graphfold.json", "ledger.jsonl", "fold/fold.json", "shards/shards.json"].map((name) => made.staged(name));

test.each([
  ["nodes", "fill"],
  ["edges", "fill"],
  ["merge", "merge"],
])("format 2's %s keeps its chunks and its ledger, and gets no checksums", async (name, mode) => {
  const made = storedCase(name);
  const ledger = () => made.staged("ledger.jsonl").split("\n");
  made.write(".staging/ledger.jsonl", `${made.staged("ledger.jsonl")}{"event":"comm`);
  const [chunks, [header, ...entries]] = [oldChunks(made), ledger()];
  await open(made);
  expect(newChunks(made)).toEqual(chunks);
  expect([JSON.parse(ledger()[0]).terms, ledger().slice(1)]).toEqual([{ ...JSON.parse(header).terms, mode }, entries]);
  expect(descriptions(made).join()).not.toMatch(/checksum|longestKey|hasKeys/);
});

test("format 3 changes only in its version and in the form of its edges", async () => {
  const made = storedCase("edges", { format: 3 });
  const [[marker, ledger, fold], before] = [descriptions(made), json(made, "shards/shards.json")];
  const edges = chunksOf(made, () => [], oldEdges(made)).slice(before.nodes.length);
  await open(made);
  const renewed = marker.replace('"formatVersion": 3', '"formatVersion": 4');
  expect(descriptions(made).slice(0, 3)).toEqual([renewed, ledger, fold]);
  expect(json(made, "shards/shards.json").nodes).toEqual(before.nodes);
  expect([edges.length > 1, newChunks(made).slice(before.nodes.length)]).toEqual([true, edges]);
});

test("a key that is too long for an index stays on record", async () => {
  const made = storedCase("nodes");
  edit(made, "fold/fold.json", (folded) => ({ ...folded, longestKey: { set: 0, bytes: 9000 } }));
  await open(made);
  const long = { on: "label", names: ["person"], properties: ["id"], bytes: 9000 };
  expect(json(made, "fold/fold.json").longValues).toEqual([long]);
});

test("values of every type come through", async () => {
  const integer = fc
    .bigInt(-(2n ** 63n), 2n ** 63n - 1n)
    .map((n) => (Number.isSafeInteger(Number(n)) ? Number(n) : `${n}`));
  const float = fc.oneof(
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.constantFrom(-0, "inf", "-inf", "nan"),
  );
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.constant('\n,[["x"]],'));
  const scalars = {
    INT: integer,
    FLOAT: float,
    STRING: text,
    BOOL: fc.boolean(),
    DATE: fc.constantFrom("0001-01-01", "1969-12-31", "2024-02-29"),
    DATETIME: fc.constant("2024-01-01T12:00:00+09:00"),
  };
  const tagged = fc.oneof(...Object.entries(scalars).map(([type, value]) => fc.tuple(fc.constant(type), value)));
  const lists = Object.entries(scalars).map(([type, value]) => [`${type}[]`, fc.array(value)]);
  const columns = [...Object.entries(scalars), ...lists, ["ANY", tagged], ["MAP", fc.tuple(text, tagged)]];
  const rows = fc.sample(fc.tuple(...columns.map(([, value]) => fc.option(value))), { seed: 1, numRuns: 300 });
  const format = (value) =>
    Array.isArray(value) ? `[${value.map(format)}]` : Object.is(value, -0) ? "-0.0" : JSON.stringify(value);
  const made = storedCase("merge");
  const chunk = (id, file, lineOf) => {
    const lines = rows.map((values, index) => `${lineOf(values, index).map(format)},\n`).join("");
    made.write(`.staging/shards/${file}`, lines);
    return [{ id, file, offset: 0, bytes: Buffer.byteLength(lines), rows: rows.length }];
  };
  const nodes = chunk(0, "vertices-0.jsonl", (values, id) => [id, 0, values.length + 1, id, ...values]);
  const edges = chunk(1, "edges.jsonl", (values, id) => [id, 0, 0, values.length, ...values, [[id], [0]]]);
  edit(made, "shards/shards.json", (shards) => ({ ...shards, nodes, phantoms: [], edges }));
  const properties = columns.map(([type]) => ({ name: type, type }));
  edit(made, "fold/fold.json", (folded) => ({
    ...folded,
    vertexSets: [{ ...folded.vertexSets[0], properties }],
    edgeSets: folded.edgeSets.with(0, { ...folded.edgeSets[0], key: [], properties }),
  }));
  const chunks = oldChunks(made);
  await open(made);
  // A float that is not finite is a text in a line, and a number in a vector.
  const floats = { inf: Infinity, "-inf": -Infinity, nan: Number.NaN };
  const asNumber = (value) => (Array.isArray(value) ? value.map(asNumber) : (floats[value] ?? value));
  for (const values of chunks.flatMap((each) => each.rows.map((row) => row.at(-1))))
    for (const [index, [type]] of columns.entries()) {
      const place = index + values.length - columns.length;
      if (type.startsWith("FLOAT")) values[place] = asNumber(values[place]);
    }
  expect(newChunks(made)).toEqual(chunks);
});

test.each([false, true])("lines that format 3 has sealed are sealed anew, unless damaged: %s", async (isDamaged) => {
  const made = storedCase("edges");
  const [folder, plan, chunks] = [
    made.path(".staging/shards"),
    made.path(".staging/shards/shards.json"),
    oldChunks(made),
  ];
  const checksums = await seal(folder, ["vertices-0.jsonl", "edges.jsonl"], signal);
  await writeDescription(plan, { ...json(made, "shards/shards.json"), checksums });
  if (isDamaged)
    made.write(".staging/shards/vertices-0.jsonl", made.staged("shards/vertices-0.jsonl").replace("p1", "q1"));
  await open(made);
  const after = (await readDescription(plan)).checksums;
  expect(await findDamaged(folder, after, signal)).toBe(isDamaged ? join(folder, "vertices-0.jsonl") : undefined);
  if (!isDamaged) expect([Object.keys(after), newChunks(made)]).toEqual([["migrated"], chunks]);
});

test.each([
  ["gone", (made) => rmSync(made.path(".staging/shards/edges.jsonl"))],
  ["cut short", (made) => made.write(".staging/shards/vertices-0.jsonl", "0,0,2,")],
])("shards whose lines are %s count as lost", async (_, damage) => {
  const made = storedCase("merge");
  damage(made);
  await open(made);
  expect(existsSync(made.path(".staging/shards/shards.json"))).toBe(false);
});

test("a migration that is killed after any write, rename or removal is finished by the next run", async () => {
  const whole = storedCase("merge");
  await open(whole);
  const script = `import fs from "node:fs/promises";
    import { syncBuiltinESMExports } from "node:module";
    let left = Number(process.argv[2]);
    for (const name of ["writeFile", "rename", "rm"]) {
      const call = fs[name];
      fs[name] = (...args) => call(...args).then(() => left-- === 0 && process.kill(process.pid, "SIGKILL"));
    }
    syncBuiltinESMExports();
    const { StagingDirectory } = await import("${pathToFileURL(join(ROOT, "dist/src/staging/directory.js"))}");
    await StagingDirectory.open(process.argv[1], new AbortController().signal);
    process.exit();`;
  let kills = 0;
  for (; ; kills++) {
    const made = storedCase("merge");
    const command = [process.execPath, "--input-type=module", "-e", script];
    const { code, stderr } = await cli([made.stagingDir, `${kills}`], { command });
    expect(stderr).toBe("");
    await open(made);
    expect([descriptions(made), newChunks(made)]).toEqual([descriptions(whole), newChunks(whole)]);
    expect(readdirSync(made.stagingDir, { recursive: true }).join()).not.toContain(".partial");
    if (code === 0) break;
  }
  expect(kills).toBeGreaterThan(10);
});

test("format 3's fold and its owned.json become the scope", async () => {
  const made = storedCase("edges", { format: 3 });
  made.write(".staging/owned.json", JSON.stringify({ '"person"': { names: ["Boss"], properties: ["flags.banned"] } }));
  await open(made);
  expect(json(made, "scope.json")).toMatchObject({
    '"person"': { names: ["Boss", "person"], properties: ["flags.banned", "id", "name"] },
    '["person","person","paid"]': { names: ["paid"], properties: ["tx", "sum"] },
  });
  expect(existsSync(made.path(".staging/owned.json"))).toBe(false);
});
