import type { Duck } from "../../duckdb/duck.js";
import { allOf, exactPath, literal, numbered } from "../../duckdb/sql.js";
import type { InputFile } from "../../plan/plan.js";
import { WHITESPACE } from "../../plan/textoptions.js";
import { compressionOf } from "../../sources/bytes.js";
import { REASONS } from "../../staging/staged.js";
import { messageOf } from "../../util/errors.js";
import { at, sum } from "../../util/lists.js";
import type { Progress } from "../../util/progress.js";
import { FILES_AT_ONCE, mapAtOnce } from "../../util/schedule.js";
import { counted, quoted } from "../../util/wording.js";
import { countLineEnds, LARGEST_RECORD_BYTES, stopAt } from "../decode.js";
import { insertInBatches } from "./batches.js";
import { spooledCell } from "./columns.js";
import { type CsvLayout, describeCsv, findLayout } from "./csvheader.js";
import {
  type CsvRecord,
  type Dialect,
  dialectOf,
  isBlank,
  readRecords,
  UNCLOSED_QUOTE,
  writtenFields,
} from "./csvrecords.js";
import { expectedDelimiter } from "./csvsample.js";
import { IS_TOTAL, looksLikeTotal, swallowedRows, swallowsRows } from "./csvsigns.js";
import { type Cell, type Format, matchColumns, type Table, textFormatOf } from "./format.js";
import { countStrictRecords, type StrictLayout } from "./rfc4180.js";

/** Nothing, for a file that DuckDB could not read even if it were strict. */
function strictLayout(file: InputFile, { names, start }: CsvLayout, dialect: Dialect): StrictLayout | undefined {
  const separator = dialect.delimiter === WHITESPACE ? (start?.hasTabs ? "\t" : " ") : dialect.delimiter;
  const isPlain =
    new TextDecoder(file.options.encoding).encoding === "utf-8" &&
    [separator, dialect.quote, dialect.escape].every((each) => Buffer.byteLength(each) <= 1) &&
    ["none", "gzip"].includes(compressionOf(file));
  return isPlain && start ? { ...dialect, separator, width: names.length, skippedLines: start.line - 1 } : undefined;
}

/** DuckDB reads a strict UTF-8 file on every core. csv-parse reads any other, and knows the line of each record. */
const CUT_SHORT =
  "the file ends inside this record, which has fewer fields than the others. Get the file again, or if it is whole, end its last line";

class CsvTable implements Table {
  readonly cells = new Map<string, Cell>();
  readonly layoutKey?: string;
  private readonly columns: string[];
  private readonly missing: Set<string>;
  private readonly dialect: Dialect;
  private readonly strict?: StrictLayout;

  constructor(
    private readonly file: InputFile,
    private readonly layout: CsvLayout,
    private readonly positions: [field: string, position: number][],
    private readonly progress: Progress,
  ) {
    const { options } = file;
    this.columns = numbered("c", layout.names.length);
    this.missing = new Set(["", ...options.nullValues]);
    this.dialect = dialectOf(options, layout.delimiter);
    // Spreadsheets separate with semicolons where the comma marks decimals.
    const isFound = !options.delimiter || options.isDelimiterFound;
    const format = textFormatOf(options, layout.delimiter.startsWith(";") && isFound ? "either" : ".");
    for (const [field, position] of positions) {
      const text = options.trims ? `stripped(c${position})` : `c${position}`;
      const sql = options.dropsEmptyTexts || options.dropsEmptyTextsIn?.includes(field) ? `nullif(${text}, '')` : text;
      this.cells.set(field, spooledCell(sql, options.types?.[position] ?? { type: "STRING" }, format));
    }
    this.strict = strictLayout(file, layout, this.dialect);
    if (this.strict) this.layoutKey = JSON.stringify([{ ...layout, notice: undefined }, options, compressionOf(file)]);
  }

  async insert(duck: Duck, statement: (records: string) => string): Promise<number> {
    const strict = await this.insertAll(duck, [this.file], statement);
    return strict?.[0] ?? this.insertLenient(duck, statement(this.recordsOf("batch", "error")));
  }

  async insertAll(
    duck: Duck,
    files: InputFile[],
    statement: (records: string) => string,
  ): Promise<number[] | undefined> {
    const { columns, strict } = this;
    if (!strict) return undefined;
    const { separator, quote, skippedLines } = strict;
    const from = `read_csv([${files.map(({ path }) => exactPath(path))}], auto_detect = false, hive_partitioning = false,
      compression = '${compressionOf(this.file)}', skip = ${Math.max(0, skippedLines - 1)}, header = ${skippedLines > 0},
      delim = ${literal(separator)}, quote = ${literal(quote)}, escape = ${literal(quote && strict.escape)},
      nullstr = [${[...this.missing].map(literal)}], allow_quoted_nulls = false,
      max_line_size = ${LARGEST_RECORD_BYTES}, buffer_size = ${2 * LARGEST_RECORD_BYTES},
      columns = {${columns.map((column) => `${column}: 'VARCHAR'`)}})`;
    await duck.run("BEGIN");
    const inserting = duck.run(statement(this.recordsOf(from, "NULL"))).catch((error: unknown) => {
      if (!/^(Invalid Input|IO|Binder|Not implemented) Error/.test(messageOf(error))) throw error;
    });
    // The check runs beside the insert, which is undone if a file turns out not to be strict.
    const counting = mapAtOnce(files, FILES_AT_ONCE, (file) => countStrictRecords(file, strict, duck.settings.signal));
    await Promise.allSettled([inserting, counting]);
    const found = (await counting).filter((each) => each !== undefined);
    const counts = found.map(({ records }) => records);
    const agrees = (await inserting) === sum(counts) && counts.length === files.length;
    await duck.run(agrees ? "COMMIT" : "ROLLBACK");
    if (!agrees) return undefined;
    for (const [index, { swallowsAt }] of found.entries())
      if (swallowsAt) this.noteSwallowed(at(files, index), swallowsAt);
    return counts;
  }

  /** It holds a total back until it knows whether that is the last row. */
  async *records(): AsyncGenerator<(CsvRecord & { isTotal?: boolean })[]> {
    let [toSkip, held] = [this.layout.skipped, [] as CsvRecord[]];
    for await (const batch of readRecords(this.file, this.dialect)) {
      const records = batch.slice(toSkip);
      toSkip = Math.max(0, toSkip - batch.length);
      const last = records.findLastIndex((record) => !isBlank(record));
      if (last < 0 && held.length > 0) held.push(...records);
      else {
        const end = last >= 0 && looksLikeTotal(at(records, last).text) ? last : records.length;
        yield [...held, ...records.slice(0, end)];
        held = records.slice(end);
      }
    }
    yield held.map((record, index) => ({ ...record, isTotal: index === 0 && !this.file.options.keepsBrackets }));
  }

  private noteSwallowed(file: InputFile, line: number): void {
    const notice = swallowedRows(file, this.dialect, line);
    if (notice) this.progress.notice(notice);
  }

  private recordsOf(from: string, error: string): string {
    const header = this.layout.header?.fields.length === this.columns.length ? this.layout.header.fields : [];
    const isHeader = header.map((name, index) => `coalesce(ltrim(c${index}, chr(65279)), '') = ${literal(name)}`);
    const repeatsHeader = header.length > 1 && allOf([`suffix(c0, ${literal(header[0] ?? "")})`, ...isHeader]);
    const isEmpty = allOf(this.columns.map((column) => `is_blank(${column})`));
    // Only a CASE stops at the first column that tells.
    return `SELECT ${this.columns}, CASE WHEN ${error} IS NULL AND ${isEmpty} THEN true ELSE false END AS blank,
      '${REASONS.badRecord}: ' || coalesce(${error}, CASE WHEN ${repeatsHeader} THEN 'it repeats the header' END) AS problem
      FROM ${from}`;
  }

  private async insertLenient(duck: Duck, statement: string): Promise<number> {
    const { file, columns, dialect, progress } = this;
    let short: { count: number; firstLine: number } | undefined;
    let hasSwallowed = false;
    const textsOf = (record: CsvRecord & { isTotal?: boolean }): (string | undefined)[] => {
      if (isBlank(record)) return [undefined, ...columns.map(() => undefined)];
      const isQuoted = record.text[0] === dialect.quote;
      if (record.isTotal && isQuoted)
        progress.notice(`${file.name}:${record.line}: this last row looks like a total, and is loaded.`);
      const read = record.isTotal && !isQuoted ? IS_TOTAL : this.valuesOf(record);
      const isShort = typeof read !== "string" && read.length < columns.length && !file.options.byPosition;
      // Where earlier records are short too, that is how the file is written.
      const values = isShort && record.isOpen && !short ? CUT_SHORT : read;
      // Also for a reject, whose key would stand for only the first of the rows.
      if (!hasSwallowed && /[\r\n]/.test(record.text) && swallowsRows(record.text, dialect, columns.length)) {
        hasSwallowed = true;
        this.noteSwallowed(file, record.line);
      }
      if (typeof values === "string") return [values, ...columns.map((_, index) => record.fields[index] || undefined)];
      if (isShort) short = { firstLine: record.line, ...short, count: (short?.count ?? 0) + 1 };
      return [undefined, ...columns.map((_, index) => values[index])];
    };
    const inserted = await insertInBatches(duck, this.records(), ["error", ...columns], textsOf, statement);
    if (short) {
      progress.notice(
        `${file.name}: ${counted(short.count, "record")} had fewer fields than the header, first on line ` +
          `${short.firstLine}. The last fields count as missing.`,
      );
    }
    return inserted;
  }

  /** The record's values, or why it is a reject. */
  private valuesOf(record: CsvRecord): (string | undefined)[] | string {
    const { file, dialect, layout } = this;
    const { quote } = dialect;
    const width = this.columns.length;
    const fields = writtenFields(record, dialect, width);
    // Such a record has swallowed the lines after it, so rejecting it would lose them.
    if (!fields && countLineEnds(record.text) > 0) stopAt(file, record.line, UNCLOSED_QUOTE);
    if (!fields && record.text.includes(`\\${quote}`) && dialect.escape === quote)
      return "text follows a closing quote. If a backslash makes a quote text, set the escape option to \\";
    if (!fields) return "text follows a closing quote. Double a quote that is text, or set the quote option to none";
    if (quote && fields.some(({ text, isQuoted }) => !isQuoted && text[0] === " " && text.trimStart()[0] === quote))
      return "a field has a space before its opening quote. Remove it, or put it in the delimiter option";
    const { length } = fields;
    if (length < width && file.options.comment === undefined && record.text.startsWith("# "))
      return 'it looks like a comment. Set the comment option to "#", or to none if it is data';
    if (length > width && !file.options.dropsExtraFields)
      return `${length} fields where ${layout.header ? "the header has" : "the others have"} ${width}. Quote a value that holds the delimiter`;
    if (file.options.byPosition && this.positions.some(([, position]) => position >= length))
      return `it has only ${counted(length, "field")}`;
    return fields.map(({ text, isQuoted }) => (isQuoted || !this.missing.has(text) ? text : undefined));
  }
}

export const CSV: Format = {
  describe: describeCsv,
  async open(_, file, wanted, progress) {
    const layout = await findLayout(file, wanted);
    if (!layout) return undefined;
    const { delimiter, names, header, skipped, hint, notice } = layout;
    const { byPosition, skip, columns } = file.options;
    const positions = matchColumns(file, names, wanted, hint);
    if (notice) progress.notice(notice);
    if (delimiter !== expectedDelimiter(file))
      progress.notice(`${file.name}: read with the delimiter ${quoted(delimiter)}.`);
    if (header && !byPosition && skip === undefined && (skipped > 1 || columns))
      progress.notice(`${file.name}: the data starts after the header on line ${header.line}, ${quoted(header.text)}.`);
    return new CsvTable(file, layout, positions, progress);
  },
};
