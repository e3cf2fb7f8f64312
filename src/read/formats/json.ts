import type { Duck } from "../../duckdb/duck.js";
import type { InputFile } from "../../plan/plan.js";
import type { ScannedBlock } from "../../staging/staged.js";
import { refuse } from "../../util/errors.js";
import { pointersTo } from "../../values/macros.js";
import type { FixedType } from "../../values/types.js";
import { readText, type SourceLines } from "../decode.js";
import { POSITIONS } from "../scan/jsonfields.js";
import type { OutputPlan } from "../scan/output.js";
import type { RowPlan } from "../scan/rowpacker.js";
import type { ScanJob } from "../scan/scanfiles.js";
import { ScannedTable } from "../scan/scannedtable.js";
import { unwrapped, WRAPPER } from "./extendedjson.js";
import { type Cell, type Format, loosely, MOST_COLUMNS, type Table, textFormatOf } from "./format.js";
import { type JsonRules, jsonLinesOf } from "./jsonrecords.js";
import { sampleTypes } from "./jsonsample.js";

/** The keys that a field can be under, each with the path from there: its whole name, or a dot path's first part. */
function keysFor(field: string): [key: string, path: string][] {
  const [root = "", ...path] = field.split(".");
  const nested = pointersTo(path.join(".")).at(-1);
  return [[field, "'$'"], ...(path.length > 0 ? [[root, `${nested}`] as [string, string]] : [])];
}

/** The scanner's positions that may hold the field, best first, each with the path from there. */
function placesOf(field: string, keys: string[]): [position: number, path: string][] {
  const under = keysFor(field);
  const ways = under.length > 1 ? [POSITIONS.exactOf, POSITIONS.of] : [POSITIONS.of];
  return ways.flatMap((positionOf) =>
    under.map(([key, path]): [number, string] => [positionOf(keys.indexOf(key)), path]),
  );
}

/** The library's `rows` say which types they wrote as text. A field has an entry for each. */
function typeOf({ options }: InputFile, field: string): Partial<Cell> {
  const entries = options.types?.filter((entry) => loosely(entry?.name ?? "") === loosely(field)) ?? [];
  const types = [...new Set(entries.map((entry) => entry?.type as FixedType))];
  if (types.length < 2) return { standsFor: types[0] };
  return { needsType: { reason: `has values of the types ${types.join(" and ")}. Declare its type` } };
}

/** Threads check each record and find its top-level values. DuckDB parses only those of them that it is to read. */
class JsonTable extends ScannedTable implements Table {
  readonly cells = new Map<string, Cell>();
  readonly whole: Cell;
  readonly layoutKey: string;
  private readonly rules: JsonRules;
  private integers: OutputPlan["integers"];
  private asked: { rows?: RowPlan[]; fields: string[]; readsWhole: boolean };

  constructor(
    file: InputFile,
    private readonly fields: string[],
    layout: JsonRules["layout"],
  ) {
    super(file);
    const { options } = file;
    const keys = [...new Set(fields.flatMap(keysFor).map(([key]) => key))];
    this.rules = { layout, keys, options: { encoding: options.encoding } };
    this.whole = { form: "json", sql: "doc", type: "STRING", format: textFormatOf(options) };
    for (const [index, field] of fields.entries()) {
      const position =
        field.includes(".") || options.format === "ejson" ? undefined : POSITIONS.of(keys.indexOf(field));
      this.cells.set(field, { ...this.whole, ...typeOf(file, field), sql: `field${index}`, position });
    }
    this.asked = { fields, readsWhole: true };
    this.layoutKey = JSON.stringify([layout, options]);
  }

  parseIntegers(fields: string[]): void {
    this.integers = [...new Set(fields)].flatMap((field) => {
      const cell = this.cells.get(field);
      if (cell?.position === undefined) return [];
      this.cells.set(field, { ...cell, integer: `i${cell.position}` });
      return { position: cell.position, format: cell.format, isJson: true };
    });
  }

  async guessTypes(fields: string[]): Promise<void> {
    const cells = fields
      .flatMap((field) => this.cells.get(field) ?? [])
      .filter(({ position }) => position !== undefined);
    if (cells.length === 0) return;
    const positions = cells.map(({ position }) => position as number);
    const types = await sampleTypes(this.file, this.rules, positions);
    for (const [index, cell] of cells.entries()) cell.guess = types[index];
  }

  pack(rows: RowPlan[], fields: string[], readsWhole: boolean): void {
    const read = new Set(fields);
    this.asked = { rows, fields: this.fields.filter((field) => read.has(field)), readsWhole };
  }

  unpacked(): Pick<Table, "insert"> {
    return new JsonTable(this.file, this.fields, this.rules.layout);
  }

  protected job(): Omit<ScanJob, "files"> {
    const { rules, asked, integers } = this;
    const read = asked.fields.flatMap((field) => placesOf(field, rules.keys).map(([position]) => position));
    const positions = [...(asked.readsWhole ? [POSITIONS.whole] : []), ...new Set(read)];
    return { rules, output: { positions, integers, rows: asked.rows }, skipped: 0, notice: () => {} };
  }

  override insertAll(duck: Duck, files: InputFile[], statement: (records: string) => string): Promise<number[]> {
    const plain = (json: string): string => (this.file.options.format === "ejson" ? unwrapped(json) : json);
    const cells = this.asked.fields.map((field) => {
      const places = placesOf(field, this.rules.keys);
      // Extracting a whole value writes it in DuckDB's own spelling. The scanner has left out a null at the top level.
      const values = places.map(([position, path]) => `json_extract(c${position}, ${path})`);
      const value = values.length > 1 ? `coalesce(${values.map((each) => `json_given(${each})`)})` : values[0];
      return `${plain(`${value}`)} AS field${this.fields.indexOf(field)}`;
    });
    const doc = `try_cast(c${POSITIONS.whole} AS JSON)`;
    const whole = this.asked.readsWhole
      ? [`${this.file.options.format === "ejson" ? unwrapped(`json(${doc})`) : doc} AS doc`]
      : [];
    return super.insertAll(duck, files, (scanned) =>
      statement(`SELECT ${["*", ...whole, ...cells]} FROM (${scanned})`),
    );
  }

  records(blocks?: ScannedBlock[]): AsyncIterable<SourceLines> {
    return jsonLinesOf(this.file, this.rules, blocks);
  }
}

async function open(file: InputFile, fields: string[], isByLine: boolean): Promise<Table | undefined> {
  let start = "";
  for await (start of readText(file)) if (start.trim()) break;
  if (!start.trim()) return undefined;
  // Line by line, a broken record spoils only itself. An array or indented JSON is that, whatever the file is called.
  const hasLines = file.options.isByLine || (isByLine && !/^\s*(\[|\{[ \t]*[\r\n])/.test(start));
  return new JsonTable(file, fields, hasLines ? "lines" : /^\s*\[/.test(start) ? "array" : "values");
}

const jsonFormat = (isByLine: boolean): Format => ({
  open: (_, file, wanted) => open(file, [...wanted.keys()], isByLine),
  // Any record may bring a new key, so all are read.
  async describe(duck, file) {
    const table = await open(file, [], isByLine);
    await duck.run("CREATE OR REPLACE TABLE keys (names VARCHAR[], is_extended BOOLEAN)");
    await table?.insert(
      duck,
      (records) => `INSERT INTO keys SELECT json_keys(doc), regexp_matches(doc, ${WRAPPER}) FROM (${records})`,
    );
    const keys = await duck.rows<{ name: string }>(
      `SELECT name FROM (SELECT rowid AS record, unnest(names) AS name, unnest(range(len(names))) AS position FROM keys)
       GROUP BY name ORDER BY min([record, position]) LIMIT ${MOST_COLUMNS + 1}`,
    );
    if (keys.length > MOST_COLUMNS)
      refuse(`${file.name} has over ${MOST_COLUMNS} different keys, the limit. Write its manifest with any_key.`);
    const isExtended = (await duck.number("SELECT count(*) FROM keys WHERE is_extended")) > 0;
    return { columns: keys.map(({ name }) => name), options: isExtended ? { format: "ejson" } : {} };
  },
});

export const JSON_VALUES: Format = jsonFormat(false);
export const JSON_LINES: Format = jsonFormat(true);
