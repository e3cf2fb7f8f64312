import { finished } from "node:stream/promises";
import { CsvError, type Options, type Parser, parse } from "csv-parse";
import { parse as parseSync } from "csv-parse/sync";
import { type InputFile, type ReadOptions, WHITESPACE } from "../../plan/plan.js";
import { countLineEnds, LARGEST_RECORD_BYTES, readText, type SourceLine, stopAt } from "../decode.js";

export interface CsvRecord extends SourceLine {
  fields: string[];
  /** It is the file's last record, and no line end follows it. */
  isOpen?: boolean;
}

export interface Dialect {
  delimiter: string;
  /** Empty, for a file that has no quoting. */
  quote: string;
  /** What comes before a quote that is text. It is the quote itself, unless the options name another. */
  escape: string;
  comment: string;
}

interface WrittenField {
  text: string;
  isQuoted: boolean;
  /** It follows the whole delimiter, and not just the comma of ", ". */
  isSeparated: boolean;
}

export const UNCLOSED_QUOTE =
  "a quote opens in this record and is not closed. Close it, or double a quote that is text. " +
  'If the file writes \\" for one, set the escape option to \\, and if it has no quoting, set quote to none.';
const SLICE_BYTES = 4096;
export const TOO_LARGE = "this record is over 16 MB, the limit. Is a quote left unclosed?";

/** A delimiter such as ", ", whose space a record may leave out. */
export const isSpaced = (delimiter: string): boolean => /^[^ ] $/.test(delimiter);

export function dialectOf(
  { quote = '"', escape: before = quote, comment = "" }: ReadOptions,
  delimiter: string,
): Dialect {
  return { delimiter, quote, escape: before, comment };
}

/** The quoted field that starts here: its text, and its length as written. Before any other character, an escape is text. */
function readEscaped(line: string, start: number, { quote, escape: before }: Dialect): [string, number] | undefined {
  let text = "";
  for (let position = start + 1; position < line.length; position++) {
    const [character, next] = [line[position], line[position + 1]];
    if ((character === before && (next === before || next === quote)) || (character === quote && next === quote))
      text += line[++position];
    else if (character === quote) return [text, position + 1 - start];
    else text += character;
  }
  return undefined;
}

/** How each field was written, which the parser does not tell. Nothing, when text follows a closing quote. */
export function writtenFields(
  { fields, text: line }: CsvRecord,
  dialect: Dialect,
  width = fields.length,
): WrittenField[] | undefined {
  const { delimiter, quote } = dialect;
  const written: WrittenField[] = [];
  let [position, isSeparated] = [0, true];
  for (const field of fields) {
    while (delimiter === WHITESPACE && (line[position] === " " || line[position] === "\t")) position++;
    const isQuoted = line[position] === quote;
    const source = isQuoted ? quote + field.replaceAll(quote, quote + quote) + quote : field;
    const [text, length] =
      isQuoted && dialect.escape !== quote
        ? (readEscaped(line, position, dialect) ?? [])
        : [line.startsWith(source, position) ? field : undefined, source.length];
    if (text === undefined || length === undefined) return undefined;
    written.push({ text, isQuoted, isSeparated });
    position += length;
    if (delimiter === WHITESPACE) continue;
    if (position < line.length && line[position] !== delimiter[0]) return undefined;
    isSeparated = line.startsWith(delimiter, position);
    position += isSeparated ? delimiter.length : 1;
  }
  if (written.length <= width || !isSpaced(delimiter)) return written;
  // Where the spaced delimiters alone give `width` fields, a comma without a space is text.
  const joined: WrittenField[] = [];
  for (const field of written) {
    const last = joined.at(-1);
    if (!last || last.isQuoted || field.isQuoted || field.isSeparated) joined.push({ ...field });
    else last.text += delimiter.charAt(0) + field.text;
  }
  return joined.length === width ? joined : written;
}

/** The parser takes each space for a delimiter, so only an empty field that is quoted counts. */
function withoutGaps(record: CsvRecord, dialect: Dialect): string[] {
  const { fields, text } = record;
  const written =
    dialect.quote && text.includes(dialect.quote.repeat(2))
      ? writtenFields(
          { ...record, text: text.replaceAll("\t", " "), fields: fields.map((field) => field.replaceAll("\t", " ")) },
          { ...dialect, delimiter: " " },
        )
      : undefined;
  return fields.filter((field, index) => field !== "" || written?.[index]?.isQuoted);
}

function parserOptions({ delimiter, quote, escape: before, comment }: Dialect): Options {
  return {
    delimiter:
      delimiter === WHITESPACE ? [" ", "\t"] : isSpaced(delimiter) ? [delimiter, delimiter.charAt(0)] : delimiter,
    quote: quote || false,
    escape: before || false,
    comment: comment || undefined,
    comment_no_infix: true,
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_quotes: true,
    relax_column_count: true,
  };
}

function recordOf(fields: string[], line: number, written: string, dialect: Dialect): CsvRecord {
  const text = written.replace(/(\r\n?|\n)$/, "");
  const record = { fields, line, text, isOpen: text.length === written.length };
  return dialect.delimiter === WHITESPACE ? { ...record, fields: withoutGaps(record, dialect) } : record;
}

/** The record that this UTF-8 text starts with, as line 1. Nothing, if the text ends inside its quotes. */
export function parseRecord(text: Buffer, dialect: Dialect): CsvRecord | undefined {
  let record: CsvRecord | undefined;
  try {
    parseSync(text, {
      ...parserOptions(dialect),
      to: 1,
      on_record: (fields: string[], { bytes }) => {
        record = recordOf(fields, 1, text.toString("utf8", 0, bytes), dialect);
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
  }
  return record;
}

/** Every record, blank ones too, with the line that an editor shows. A comment is no record. */
export async function* readRecords(file: InputFile, dialect: Dialect): AsyncGenerator<CsvRecord[]> {
  const { comment } = dialect;
  const ready: CsvRecord[] = [];
  let unparsed = Buffer.alloc(0);
  let offset = 0;
  let line = 1;
  const parser: Parser = parse({
    ...parserOptions(dialect),
    // The parser's own `raw` and `lines` go wrong on quoted line ends, so both come from its byte offsets.
    on_record: (fields: string[], { bytes }) => {
      let text = unparsed.toString("utf8", 0, bytes - offset);
      for (; comment && text.startsWith(comment); line++) text = text.replace(/^[^\r\n]*(\r\n?|\n)?/, "");
      ready.push(recordOf(fields, line, text, dialect));
      line += countLineEnds(text);
      unparsed = unparsed.subarray(bytes - offset);
      offset = bytes;
      // Any record but the first costs the parser an Error, stack and all, if its width differs.
      Object.assign(parser.info, { records: 0 });
      return null;
    },
  });
  const failure = finished(parser.resume()).catch((error: unknown) => error);
  for await (const text of readText(file)) {
    const bytes = Buffer.from(text);
    unparsed = Buffer.concat([unparsed, bytes]);
    // In slices, so that a caller who wants only the first records does not wait for thousands.
    for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
      await new Promise((written) => parser.write(bytes.subarray(start, start + SLICE_BYTES), written));
      yield ready.splice(0);
    }
    if (unparsed.length > LARGEST_RECORD_BYTES) stopAt(file, line, TOO_LARGE);
  }
  parser.end();
  const error = await failure;
  yield ready;
  if (error) stopAt(file, line, UNCLOSED_QUOTE);
}

/** So is a Markdown fence, which comes along when a table is pasted. */
export function isBlank({ fields }: CsvRecord): boolean {
  return fields.every((field, index) => field.trim() === "" || (index === 0 && /^```\w*$/.test(field)));
}
