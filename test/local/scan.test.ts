import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Duck } from "../../src/duckdb/duck.js";
import { seededRandom } from "../../src/generate/random.js";
import { fold } from "../../src/index.js";
import { PLAIN_TEXT } from "../../src/plan/plan.js";
import { stopAt } from "../../src/read/decode.js";
import { dialectOf, isBlank, readRecords, UNCLOSED_QUOTE } from "../../src/read/formats/csvrecords.js";
import { areBlank, CUT_SHORT, REPEATS_HEADER, repeatsHeader, valuesOf } from "../../src/read/formats/csvrules.js";
import { IS_TOTAL, looksLikeTotal, swallowedRows, swallowsRows } from "../../src/read/formats/csvsigns.js";
import { withScanned } from "../../src/read/scan/scanfiles.js";
import { sourceLinesOf } from "../../src/read/scan/sourcelines.js";
import { scan } from "../../src/read/scan/task.js";
import { range } from "../../src/util/lists.js";
import { counted } from "../../src/util/wording.js";
import { single } from "../support/folded.js";
import { project } from "../support/project.js";

/** csv-parse reads the whole file, and the rules take one record after another. */
async function readNaively(file, { rules, skipped }, notices) {
  const { dialect, options, width } = rules;
  const all = [];
  let failure = null;
  try {
    for await (const batch of readRecords(file, dialect)) all.push(...batch);
  } catch (error) {
    failure = error;
  }
  const records = all.slice(skipped);
  const last = failure || options.keepsBrackets ? undefined : records.findLast((record) => !isBlank(record));
  const short = [];
  let hasSwallowed = false;
  const rowOf = (values, blank, problem) => [
    ...range(width).map((position) => {
      const value = options.trims ? values[position]?.replace(/^[ \t\u00A0]+|[ \t\u00A0]+$/g, "") : values[position];
      return value === "" && rules.dropsEmptyAt.includes(position) ? null : (value ?? null);
    }),
    blank,
    problem ? `bad_record: ${problem}` : null,
  ];
  const rows = records.map((record) => {
    const { text, line } = record;
    if (isBlank(record)) return rowOf([], true);
    const [isTotal, isQuoted] = [record === last && looksLikeTotal(text), text[0] === dialect.quote];
    let values = isTotal && !isQuoted ? IS_TOTAL : (valuesOf(record, rules) ?? stopAt(file, line, UNCLOSED_QUOTE));
    if (Array.isArray(values) && values.length < width && !options.byPosition) {
      if (record.isOpen && short.length === 0) values = CUT_SHORT;
      else short.push(line);
    }
    if (!hasSwallowed && options.quote === undefined && /[\r\n]/.test(text) && swallowsRows(text, dialect, width)) {
      hasSwallowed = true;
      notices.push(swallowedRows(file, dialect, line));
    }
    if (isTotal && isQuoted) notices.push(`${file.name}:${line}: this last row looks like a total, and is loaded.`);
    if (Array.isArray(values)) return rowOf(values, areBlank(values), repeatsHeader(values, rules) && REPEATS_HEADER);
    const fields = record.fields.map((field) => field || undefined);
    return rowOf(fields, false, values);
  });
  if (failure) throw failure;
  if (short.length > 0) {
    notices.push(
      `${file.name}: ${counted(short.length, "record")} had fewer fields than the header, first on line ${short[0]}. The last fields count as missing.`,
    );
  }
  return { rows, places: records.map(({ line, text }) => ({ line, text })) };
}

async function expected(job) {
  const outcome = { rows: [], places: [], counts: [], notices: [] };
  try {
    for (const file of job.files) {
      const { rows, places } = await readNaively(file, job, outcome.notices);
      outcome.rows.push(...rows);
      outcome.places.push(...places);
      outcome.counts.push(rows.length);
    }
    return outcome;
  } catch ({ message }) {
    return { message, notices: outcome.notices };
  }
}

async function placesIn(file, { rules, skipped }, blocks, blockBytes) {
  const places = [];
  for await (const lines of sourceLinesOf(file, rules.dialect, skipped, blocks, blockBytes))
    places.push(...range(lines.length).map((index) => lines.at(index)));
  return places;
}

async function scanned(duck, job, blockBytes) {
  const [notices, places] = [[], []];
  try {
    const notice = (message) => notices.push(message);
    const { blocks, ...found } = await withScanned(
      duck,
      { ...job, blockBytes, notice },
      async ({ counts, blocks, outputs }) => {
        // As JSON, since DuckDB's client drops a byte order mark at the start of a text.
        const query = `SELECT to_json(r) AS row FROM read_parquet([${outputs.map(({ path }) => `'${path}'`)}]) r`;
        const rows = outputs.length > 0 ? await duck.rows(query) : [];
        return { counts, blocks, rows: rows.map(({ row }) => Object.values(JSON.parse(row))) };
      },
    );
    for (const [index, file] of job.files.entries()) {
      const own = await placesIn(file, job, blocks[index], blockBytes);
      // A stored fold may have no index, or one of other blocks.
      if (blockBytes > 12) expect(await placesIn(file, job, blocks[index], blockBytes + 3)).toEqual(own);
      else if (blockBytes) expect(await placesIn(file, job, undefined, blockBytes)).toEqual(own);
      places.push(...own);
    }
    return { ...found, places, notices };
  } catch ({ message }) {
    return { message, notices };
  }
}

/** `jobOf` writes the files. Nothing may be left in the scratch folder. */
async function withScanner(threads, work) {
  const { path } = project();
  const jobOf = (contents, given = {}, { width = 2, skipped = 1, ending = "", ...rules } = {}) => {
    const options = { ...PLAIN_TEXT, delimiter: ",", ...given };
    const files = contents.map((_, index) => ({
      name: `${index}.csv${ending}`,
      path: path(`${index}`),
      options,
    }));
    for (const [index, content] of contents.entries())
      writeFileSync(files[index].path, ending ? gzipSync(content) : content);
    const dialect = dialectOf(options, options.delimiter);
    const all = { dialect, options, width, leastFields: 0, dropsEmptyAt: [], ...rules };
    return { files, skipped, rules: all, output: { positions: range(width) } };
  };
  const spillDirectory = path("scratch");
  await Duck.use(
    { spillDirectory, memoryBytes: 500e6, threads, signal: new AbortController().signal },
    async (duck) => {
      // Once a thread has started, even the smallest task goes to one.
      const nothing = { parts: [], rules: {}, output: { positions: [] }, path: "" };
      if (threads > 1) await duck.pool.run("scan", scan, nothing, { bytes: 1e9 });
      await work(duck, jobOf);
    },
  );
  expect(existsSync(spillDirectory) ? readdirSync(spillDirectory) : []).toEqual([]);
}

function randomJob(seed, jobOf) {
  const random = seededRandom(seed);
  const below = (count) => Math.floor(random() * count);
  const pick = (...items) => items[below(items.length)];
  const maybe = (value) => (random() < 0.2 ? value : undefined);
  const options = {
    delimiter: pick(",", ",", ",", ";", "\t", " ", "whitespace", ", ", "||", "§"),
    quote: maybe(pick("'", "", '"', "«")),
    escape: maybe("\\"),
    comment: maybe(pick("#", "//", "")),
    encoding: maybe(pick("windows-1252", "utf-16le")) ?? "utf-8",
    nullValues: maybe(["NA", "é"]) ?? [],
    trims: maybe(true),
    keepsBrackets: maybe(true),
    byPosition: maybe(true),
    dropsExtraFields: maybe(true),
  };
  const [width, oddness, quote] = [1 + below(4), pick(0, 0.02, 0.2), options.quote ?? '"'];
  const header = ["id", "b", "", "d"].slice(0, width);
  const between = () =>
    options.delimiter === "whitespace" ? pick(" ", "\t", " \t ") : (maybe(options.delimiter[0]) ?? options.delimiter);
  const lineEnd = () => maybe(pick("\r\n", "\r")) ?? "\n";
  const some = (make) => range(below(4)).map(make).join("");
  const word = () =>
    pick(
      "a",
      "1",
      "23",
      "é",
      "NA",
      "x",
      "\u00A0",
      " ",
      "\u3000",
      "語",
      "Total",
      "#",
      maybe("\\") ?? maybe("b".repeat(70)) ?? "b",
    );
  const inner = () => pick(word(), word(), between(), lineEnd(), (options.escape ?? quote) + quote, `\n4${between()}y`);
  const stray = () => pick(quote, quote + quote, ` ${quote}`, "\\", "\0", "\uFEFF", between(), lineEnd());
  const field = () => {
    const text = random() < 0.35 ? quote + some(inner) + quote : some(word);
    const place = below(text.length + 1);
    return random() < oddness ? text.slice(0, place) + stray() + text.slice(place) : text;
  };
  const total = () => pick("Total", `${quote}Sum${quote}`) + (between() + pick("5", "")).repeat(width - 1);
  const special = () =>
    pick("", "", "```csv", `# a ${quote}note`, "// b", pick("", "\uFEFF") + header.join(between()), total());
  const record = () =>
    maybe(special()) ??
    range(random() < oddness ? 1 + below(5) : width)
      .map(field)
      .join(between());
  const contents = range(pick(1, 1, 3)).map(() => {
    const records = [...range(below(14)).map(record), ...(maybe([total(), ...range(below(3)).map(() => "")]) ?? [])];
    const text = records.map((each, index) => (index > 0 ? lineEnd() : "") + each).join("") + pick("", lineEnd());
    if (options.encoding === "windows-1252") return Buffer.from(text.replaceAll("語", "\x80"), "latin1");
    return Buffer.from((maybe("\uFEFF") ?? "") + text, options.encoding);
  });
  const job = jobOf(contents, options, {
    width,
    header: pick(header, header, undefined),
    skipped: pick(0, 1, 1, 3),
    ending: maybe(".gz"),
    leastFields: options.byPosition ? below(width + 1) : 0,
    dropsEmptyAt: maybe([0, width - 1]) ?? [],
  });
  return { job, sizes: [1 + below(12), 12 + below(60), undefined] };
}

test.each([
  [1, 1, 700],
  [3, 1001, 100],
])("with %i threads, blocks of any size give what csv-parse reads", async (threads, firstSeed, seeds) => {
  await withScanner(threads, async (duck, jobOf) => {
    for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
      const { job, sizes } = randomJob(seed, jobOf);
      const wanted = await expected(job);
      for (const size of sizes) {
        const about = `seed ${seed}, blocks of ${size}`;
        expect(await scanned(duck, job, size), about).toEqual(wanted);
      }
    }
  });
});

test.each([
  ["after a quoted line end", 'a,b\n1,"x\ny"\n2,\xff\n3,"', /^0.csv:4: this is not utf-8/],
  ["inside quotes", 'a,b\r\n1,"x\r\ny\xef\xbf\r\n"\r\n', /^0.csv:3: this is not utf-8/],
  ["at the very end", "a,b\n1,2\n3,\xc3", /^0.csv:3: this is not utf-8/],
  ["after a broken quote", 'a,b\n1,"x\ny"z\n2,\xff\n', /^0.csv:2: a quote opens/],
])("of bytes that are not UTF-8 %s, the first failure in the file is reported", async (_, text, message) => {
  await withScanner(1, async (duck, jobOf) => {
    const job = jobOf([Buffer.from(text, "latin1")]);
    for (const size of range(text.length)) expect((await scanned(duck, job, size + 1)).message).toMatch(message);
  });
});

test.each([
  ["one line", (bytes) => `1,${"é".repeat(bytes / 2 - 1)}`],
  [
    "many lines",
    (bytes) =>
      `1,"${"text\n"
        .padStart(1024)
        .repeat(bytes / 1024)
        .slice(4)}"`,
  ],
])("a record of %s may have 16 MB and no more", async (_, recordOf) => {
  await withScanner(1, async (duck, jobOf) => {
    const limit = 16 << 20;
    for (const ending of ["", ".gz"]) {
      const outcome = (bytes) => scanned(duck, jobOf([`a,b\n0,x\n${recordOf(bytes)}\n2,y\n`], {}, { ending }));
      const { counts, message } = await outcome(limit);
      expect(counts, message).toEqual([3]);
      for (const bytes of [limit + 1024, 3 * limit])
        expect((await outcome(bytes)).message).toMatch(/:3: this record is over 16 MB/);
    }
  });
});

test("a block that starts inside quoted prose is scanned only once", async () => {
  await withScanner(1, async (duck, jobOf) => {
    const rows = range(300).map((id) => `${id},"One, ""two"".\nThree\n\nand four.${"\n".repeat(id % 2)}"\n`);
    const job = jobOf([`a,b\n${rows.join("")}`]);
    const run = duck.pool.run.bind(duck.pool);
    const starts = [];
    duck.pool.run = (name, work, task, size) => {
      starts.push(...task.parts.flatMap(({ block }) => block.content.start ?? []));
      return run(name, work, task, size);
    };
    expect(await scanned(duck, job, 211)).toEqual(await expected(job));
    expect(starts).toEqual([...new Set(starts)]);
  });
});

test("a large file that a thread decodes gives its rows, and its failure", async () => {
  await withScanner(2, async (duck, jobOf) => {
    const rows = range(4500).map((id) => `${id},"é\n${"x".repeat(1000)}"\n`);
    const text = Buffer.from(`\uFEFFa,b\n${rows.join("")}`, "utf16le");
    const job = jobOf([text, Buffer.from("a,b\n1,2\n", "utf16le")], { encoding: "utf-16le" });
    expect(await scanned(duck, job)).toEqual(await expected(job));
    const { message } = await scanned(duck, jobOf([text.subarray(0, -1)], { encoding: "utf-16le" }));
    expect(message).toMatch(/^0.csv:9001: this is not utf-16le text/);
  });
});

test("rejects in the later blocks of a file have their lines", async () => {
  const rows = range(9000).map((id) => `${id},"a\n${"x".repeat(1000)}"${id % 4400 === 99 ? ",more" : ""}\n`);
  const { manifest, stagingDir, rejects, staged } = project({ "rows.csv": `id,t\n${rows.join("")}` }, single(["id"]));
  await fold(manifest, { stagingDir, maxRejects: 3 });
  expect(rejects().map(({ line }) => Number(line))).toEqual([200, 9000, 17800]);
  expect(JSON.parse(staged("fold/fold.json")).spans[0].blocks).toHaveLength(3);
});
