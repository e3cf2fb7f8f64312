/**
 * LadybugDB's binding rounds integers to doubles, and gives dates and times alike as a Date of whole milliseconds. Its
 * CSV output has those exactly, but loses the structure of nodes and lists. So a result is put together from both.
 */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { type Ladybug, textLiteral } from "./ladybug.js";

type Row = Record<string, unknown>;

const LONG_NUMBER_OR_DATE = /-?\d{16,}(?:\.\d+)?|\d{4,6}-\d\d-\d\d(?: \(BC\))?(?: \d\d:\d\d:\d\d(?:\.\d+)?(?:\+00)?)?/g;
const INTERNAL_FIELD = /^_(id|label|src|dst)$/;

const isoOf = (text: string): string =>
  text
    .replace(
      /^(\d+)(.{6}) \(BC\)/,
      (_, year, rest) => `${year > 1 ? `-${`${year - 1}`.padStart(6, "0")}` : "0000"}${rest}`,
    )
    .replace(" ", "T")
    .replace("+00", "Z");

/** Gives each rounded value the first text of its row that rounds to it and that no earlier value has taken. */
class ExactRow {
  isExact = true;
  readonly fields: Row;
  private readonly texts: string[];

  constructor(row: Row, cells: string[] = []) {
    this.texts = cells.join().match(LONG_NUMBER_OR_DATE) ?? [];
    this.fields = Object.fromEntries(Object.entries(row).map(([name, value]) => [name, this.exact(value)]));
  }

  private take(matches: (text: string) => boolean): string | undefined {
    const index = this.texts.findIndex(matches);
    return index < 0 ? undefined : this.texts.splice(index, 1)[0];
  }

  private exact(value: unknown): unknown {
    if (value instanceof Date) {
      const text = this.take((each) => Math.abs(Date.parse(isoOf(each).replace(/(T.*\d)$/, "$1Z")) - +value) <= 1);
      this.isExact &&= text !== undefined;
      return text ? isoOf(text) : value.toISOString();
    }
    if (typeof value === "number" && Number.isFinite(value) && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
      const text = this.take((each) => Number(each) === value);
      this.isExact &&= text !== undefined;
      return text && !text.includes(".") ? BigInt(text) : value;
    }
    if (Array.isArray(value)) return value.map((item) => this.exact(item));
    if (value?.constructor === Object) return this.exactFields(value as Row);
    for (const own of `${value}`.match(LONG_NUMBER_OR_DATE) ?? []) this.take((each) => each === own);
    return value;
  }

  /** Nodes and relationships get the form that they have from a server. */
  private exactFields(value: Row): Row {
    const entries = Object.entries(value).map((entry) => this.exact(entry) as [string, unknown]);
    if (!("_label" in value)) return Object.fromEntries(entries);
    const properties = Object.fromEntries(
      entries.filter(([name, item]) => item !== null && !INTERNAL_FIELD.test(name)),
    );
    return "_src" in value ? { type: value._label, properties } : { labels: [value._label], properties };
  }
}

/** The statement's rows as text, with whatever it writes undone. One that COPY does not take has no stored values. */
async function rowsAsText(database: Ladybug, statement: string, parameters?: Row): Promise<string[][]> {
  const folder = await mkdtemp(join(tmpdir(), "graphfold-"));
  const file = join(folder, "rows.csv");
  return database
    .rolledBack(() => database.rows(`COPY (${statement.replace(/;\s*$/, "")}\n) TO ${textLiteral(file)}`, parameters))
    .then(async () => parse(await readFile(file), { record_delimiter: "\n" }))
    .catch(() => [])
    .finally(() => rm(folder, { recursive: true }));
}

/** Runs a user's statement. `warn` hears if a value stays rounded. */
export async function queryExactly(
  database: Ladybug,
  statement: string,
  warn: (text: string) => void,
  parameters?: Row,
): Promise<Row[]> {
  const run = async (texts: string[][]): Promise<ExactRow[]> =>
    (await database.rows<Row>(statement, parameters)).map((row, index) => new ExactRow(row, texts[index]));
  let rows = (await database.isReadOnly(statement)) ? await run([]) : undefined;
  if (!rows?.every(({ isExact }) => isExact)) {
    // One thread gives the rows in the same order both times.
    await database.rows("CALL threads = 1");
    rows = await run(await rowsAsText(database, statement, parameters));
  }
  if (!rows.every(({ isExact }) => isExact))
    warn("Some times or long integers are shown rounded. Return CAST(… AS STRING) to see them in full.");
  return rows.map(({ fields }) => fields);
}
