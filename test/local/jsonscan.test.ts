/** JSON that threads read, held to DuckDB's own reading, and to a cutter that takes one character at a time. */
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Duck } from "../../src/duckdb/duck.js";
import { literal } from "../../src/duckdb/sql.js";
import { fold } from "../../src/index.js";
import { PLAIN_TEXT } from "../../src/plan/plan.js";
import { countLineEnds } from "../../src/read/decode.js";
import { jsonLinesOf } from "../../src/read/formats/jsonrecords.js";
import { JsonFields, POSITIONS } from "../../src/read/scan/jsonfields.js";
import { withScanned } from "../../src/read/scan/scanfiles.js";
import { isPacked } from "../../src/staging/packedrows.js";
import { groupBy, range } from "../../src/util/lists.js";
import { normalJson, valueEnd } from "../../src/values/parse/jsonsyntax.js";
import { jsonTypeOf } from "../../src/values/parse/jsontypes.js";
import { foldedGraph, folding, single, withReader } from "../support/folded.js";
import { oddJson } from "../support/oddjson.js";
import { project, vertex } from "../support/project.js";

const withDuck = (work) =>
  Duck.use(
    { spillDirectory: project().path("scratch"), memoryBytes: 500e6, threads: 1, signal: new AbortController().signal },
    work,
  );

test("a record is valid, and has its values, as in DuckDB", async () => {
  const { below, pick, object, value, damaged } = oddJson(1);
  const wanted = ["a", "b", "é"];
  const keys = ["a", "a", "b", "b", "\\u0061", "A", " a", "B\\t", "é", "É", "e\u0301", "other", ""];
  const texts = range(6000)
    .map(() => (below(9) ? object(range(below(4)).map(() => [pick(keys), value()])) : value()))
    .map((text) => (below(3) ? text : damaged(text)));
  const loose = "lower(nfc_normalize(trim(key, ' ' || chr(9) || chr(160))))";
  const found = wanted.map(
    (name) => `if('${name}' IN keys, ['${name}'], list_filter(keys, lambda key: ${loose} = '${name}'))`,
  );
  const given = literal(JSON.stringify(texts.map((text) => text.trim())));
  const rows = await withDuck((duck) =>
    duck.rows(`SELECT to_json({
        problem: CASE WHEN doc IS NULL THEN 'not valid' WHEN json_type(doc) <> 'OBJECT' THEN 'not a JSON object'
          WHEN list_unique(keys) < len(keys) THEN 'twice' ${found.map((each, key) => `WHEN len(${each}) > 1 THEN 'could be "${wanted[key]}"'`).join(" ")} END,
        cells: [${found.map((each) => `nullif(json_extract(doc, '/' || ${each}[1])::VARCHAR, 'null')`)}]}) AS row
      FROM (SELECT doc, json_keys(doc) AS keys
        FROM (SELECT try_cast(unnest(from_json(${given}, '["VARCHAR"]')) AS JSON) AS doc))`),
  );
  const [bytes, read] = [Buffer.from(texts.join("")), []];
  const reader = new JsonFields(bytes, wanted, {
    add({ starts, ends }, _, problem) {
      const textAt = (place) =>
        starts[place] < 0 ? null : normalJson(`${bytes.subarray(starts[place], ends[place])}`);
      const kind = /not valid|not a JSON object|twice|could be ".*"/.exec(problem)?.[0] ?? null;
      read.push({ problem: kind, cells: wanted.map((_, key) => textAt(POSITIONS.of(key))) });
    },
  });
  let start = 0;
  for (const [index, text] of texts.entries()) {
    reader.add(start, start + Buffer.byteLength(text));
    start += Buffer.byteLength(text);
    expect(read[index], text).toEqual(JSON.parse(rows[index].row));
  }
});

test("millions of escapes or brackets do not overflow the stack", () => {
  for (const text of [`["${"\\n".repeat(7e6)}"]`, "[".repeat(1e6) + "]".repeat(1e6)])
    expect([valueEnd(Buffer.from(text), 0, text.length), normalJson(text) === text]).toEqual([text.length, true]);
});

const TYPES = ["STRING", "INT", "UINT", "FLOAT", "BOOL", "DATE", "DATETIME", "TIME", "DURATION", "POINT", "UUID"];

test.each([
  [2, {}],
  [3, { null_value: ["NA", "-999", "-999.0"], decimal_separator: "," }],
])("a packed value is the value or the reject that SQL makes of it (seed %i)", async (seed, connector) => {
  const { below, value, object } = oddJson(seed);
  const properties = TYPES.flatMap((type) => [`${type}:${type}`, `${type}s:${type}[]`]).toSpliced(9, 0, "undeclared");
  const names = properties.map((each) => each.split(":")[0]);
  const records = range(6000).map((id) => {
    const own = names.filter((_, index) => index === id % names.length || !below(60));
    return object([["id", below(20) ? id : value()], ...own.map((name) => [name, value()])]);
  });
  const read = async (lines, pipeline) => {
    const spec = {
      vertices: [vertex("P", "id", "id:INT", ...properties)],
      resources: { rows: { pipeline, connector } },
    };
    const { nodes, rejects } = await folding({ "rows.jsonl": lines.join("\n") }, spec);
    return { nodes, rejects: rejects.map(({ line, reason, detail }) => `${line} ${reason} ${detail}`) };
  };
  // What a step finds below the top level is never packed.
  const wrapped = records.map((record) => `{"row":${record}}`);
  const held = await read(wrapped, [{ key: "row", pipeline: [{ vertex: "P" }] }]);
  expect(await read(records, [{ vertex: "P" }])).toEqual(held);
  expect(Math.min(held.nodes.length, held.rejects.length)).toBeGreaterThan(800);
});

/** Folds the records as they are, and again from below the top level, where SQL alone reads them. */
async function bothWays(records, names) {
  const read = async (lines, pipeline) => {
    const made = project(
      { "rows.jsonl": lines.join("\n") },
      { vertices: [vertex("P", "id", "id:INT", ...names)], resources: { rows: { pipeline } } },
    );
    await fold(made.manifest, { stagingDir: made.stagingDir, maxRejects: "unlimited" });
    const { properties } = await withReader(made.stagingDir, (reader) => reader.folded.vertexSets[0]);
    const rejects = made.rejects().map(({ line, reason, detail }) => `${line} ${reason} ${detail}`);
    const types = properties.map(({ name, type }) => `${name} ${type}`);
    const packed = properties.filter(isPacked).map(({ name }) => name);
    return [{ ...(await foldedGraph(made.stagingDir)), rejects, types }, packed];
  };
  const wrapped = records.map((record) => `{"row":${record}}`);
  const [held] = await read(wrapped, [{ key: "row", pipeline: [{ vertex: "P" }] }]);
  const [found, packed] = await read(records, [{ vertex: "P" }]);
  expect(found).toEqual(held);
  return packed;
}

test("a value with no declared type is packed as the value and the type that SQL makes of it", async () => {
  const { value, object } = oddJson(5);
  const byType = groupBy(
    range(4000).map(() => value()),
    (text) => jsonTypeOf(Buffer.from(text), 0, Buffer.byteLength(text)) ?? "other",
  );
  const names = [...byType.keys()].filter((type) => type !== "other" && type !== "[]");
  // These have the look of their type, and are rejects.
  const isHeld = (text) => !/e999|922337203685477580[89]|18446744073709551616/.test(text);
  const records = names.flatMap((name) =>
    [...byType.get(name).filter(isHeld), ...(name.endsWith("[]") ? byType.get("[]") : []), "null"].map((text) => [
      name.replace("[]", "s"),
      text,
    ]),
  );
  const columns = names.map((name) => name.replace("[]", "s"));
  const lines = records.map((entry, id) => object([["id", id], entry]));
  expect(columns).toHaveLength(8);
  expect(await bothWays(lines, columns)).toEqual(columns);
});

test("a value of another type after the sample costs only its own property the packing", async () => {
  const late = {
    count: ["1", "1.5"],
    score: ["1.5", "2"],
    name: ['"a"', '{"first":"b"}'],
    vector: ["[0.5,1]", "[1,2]"],
    wide: ["1", "9223372036854775808"],
    huge: ["1.5", "1e999"],
    inexact: ["[0.5]", "[0.5,9007199254740993]"],
    tags: ['["a"]', '["a",null]'],
    flag: ["true", "false"],
    none: ["[1]", "[]"],
  };
  const names = Object.keys(late);
  const record = (id, odd) => `{"id":${id},${names.map((name) => `"${name}":${late[name][+(name === odd)]}`)}}`;
  const lines = [...range(3000).map((id) => record(id)), ...names.map((name, index) => record(3000 + index, name))];
  expect(await bothWays(lines, names)).toEqual(["flag", "none"]);
});

function cutNaively(text, layout) {
  if (layout === "lines") {
    const lines = text.split(/\r\n?|\n/);
    return (lines.at(-1) ? lines : lines.slice(0, -1)).map((text, index) => ({ line: index + 1, text }));
  }
  const records = [];
  let [start, depth, isInArray, isInString, isEscaped] = [0, 0, false, false, false];
  const lineBefore = (end) => 1 + countLineEnds(text.slice(0, end - text.slice(start, end).trimStart().length));
  const take = (end, next) => {
    if (text.slice(start, end).trim()) records.push({ line: lineBefore(end), text: text.slice(start, end).trim() });
    start = next;
  };
  for (const [index, character] of text.split("").entries()) {
    if (isInString) {
      if (/[\r\n]/.test(character)) return lineBefore(text.length);
      isInString = isEscaped || character !== '"';
      isEscaped = !isEscaped && character === "\\";
    } else if (character === '"') isInString = true;
    else if (depth === 0 && (character === "," || character === (isInArray ? "]" : "["))) {
      if (character !== ",") isInArray = !isInArray;
      take(index, index + 1);
    } else if ("{[".includes(character)) depth++;
    else if ("}]".includes(character) && --depth <= 0) {
      if (depth < 0) return lineBefore(text.length);
      take(index + 1, index + 1);
    }
  }
  if (depth > 0 || isInString || isInArray) return lineBefore(text.length);
  take(text.length, text.length);
  return records;
}

test("blocks of any size give the same records, lines and errors", async () => {
  const { below, pick, object, value, damaged } = oddJson(4);
  const path = project().path("rows");
  await withDuck(async (duck) => {
    for (const round of range(240)) {
      const [layout, end] = [["lines", "array", "values"][round % 3], pick(["\n", "\r\n", "\r"])];
      const record = () =>
        below(9)
          ? object([
              ["a", value()],
              ["b", `[{},${pick(["", end])}{"c":[{}]}]`],
            ])
          : value();
      const some = () =>
        range(below(7))
          .map(record)
          .join(pick([end, `,${end}`, ",", ` ${end}${end}\u00A0`]));
      const whole = layout === "array" ? `[${some()}]${pick(["", end, some(), `[${some()}]`])}` : some();
      const text = (below(4) ? whole : damaged(whole)).replace(/^\uFEFF/, "");
      const file = { name: pick(["rows", "rows.gz"]), path, options: PLAIN_TEXT };
      writeFileSync(path, file.name === "rows" ? text : gzipSync(text));
      const [rules, blockBytes] = [{ layout, keys: [], options: PLAIN_TEXT }, pick([1, 30, 90, 1000])];
      const job = { files: [file], rules, skipped: 0, output: { positions: [] }, blockBytes };
      const found = await withScanned(duck, job, async ({ counts, blocks, outputs }) => {
        const records = [];
        for await (const lines of jsonLinesOf(file, rules, blocks[0], blockBytes))
          records.push(...range(lines.length).map((index) => lines.at(index)));
        expect([counts[0], outputs.reduce((all, { rows }) => all + rows, 0)]).toEqual([records.length, records.length]);
        return records;
      }).catch(({ message }) => Number(/:(\d+): the JSON from here/.exec(message)?.[1]) || message);
      expect(found, JSON.stringify(text)).toEqual(cutNaively(text, layout));
    }
  });
});

test("a large array on one line is read on threads, with a reject's own text", async () => {
  const records = range(60_000).map((id) => ({ id, n: id === 59_000 ? 1.5 : id, t: "é},{".repeat(25), l: [{}, {}] }));
  const { nodes, rejects } = await folding({ "rows.json": JSON.stringify(records) }, single(["id:INT", "n:INT"]));
  expect(nodes).toHaveLength(59_999);
  expect(rejects.map(Object.values)).toEqual([expect.arrayContaining(["1", JSON.stringify(records[59_000])])]);
});
