/** Signs that a file which can be read was not meant as it is read. */
import { type InputFile, WHITESPACE } from "../../plan/plan.js";
import { refuse } from "../../util/errors.js";
import { range } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { stopAt } from "../decode.js";
import type { CsvRecord, Dialect } from "./csvrecords.js";

const TOTAL = /^\W?((grand |sub)?totals?|sum|summe|gesamt)\b:?\W?(?![^,;|\t])/i;
const COMMENT = /^(#|%|\/\/)/;
const SWALLOWED_ROWS = "a quoted value starts here and takes in what look like whole rows.";
export const IS_TOTAL =
  "it is the last row and looks like a total. Remove it, or put its first field in quotes if it is data";

/** A spreadsheet's closing row: the word, and then a number or a gap. */
export function looksLikeTotal(line: string): boolean {
  return TOTAL.test(line) && /[,;|\t]\W{0,3}(\d[\d.,]*\W?)?([,;|\t]|$)/.test(line);
}

/** How many fields a line has if its stray quotes are text. A comma with a space after it belongs to a sentence. */
function fieldsIn(line: string, { delimiter, quote }: Dialect): number {
  if (delimiter === WHITESPACE) return line.trim().split(/\s+/).length;
  const isPunctuation = delimiter === "," || delimiter === ";";
  let fields = 0;
  let quotedField: number | undefined;
  for (const piece of line.split(delimiter)) {
    if (fields === 0 || !(isPunctuation && piece[0] === " ")) fields++;
    if (piece[0] === quote) quotedField = fields;
    // Quotes that close on the same line are no strays, and hold one field.
    if (quotedField && piece.endsWith(quote) && piece !== quote) [fields, quotedField] = [quotedField, undefined];
  }
  return fields;
}

/**
 * Whether a record of several lines seems to be several rows that two stray quotes have joined: at least half of its
 * later lines would be whole rows, and two lines in all. Addresses, notes and code mostly fail one of the tests for a row.
 */
export function swallowsRows(text: string, dialect: Dialect, width: number): boolean {
  const [first = "", ...others] = text.split(/\r\n?|\n/).filter((line) => line.trim());
  const separator = dialect.delimiter === WHITESPACE ? /\s/ : dialect.delimiter;
  const firstField = (line: string): string => line.trim().split(separator, 1).join();
  const isId = (field: string): boolean => /\d/.test(field) && !field.includes(" ");
  const [isNumbered, isIndented] = [/^\d+$/.test(firstField(first)), first[0] === " "];
  const isRow = (line: string): boolean =>
    (isIndented || !line.startsWith("  ")) &&
    (!isNumbered || isId(firstField(line))) &&
    fieldsIn(line, dialect) === width;
  const rows = others.filter(isRow).length;
  return rows > 0 && 2 * rows >= others.length && (rows > 1 || isRow(first));
}

/** Tab-separated files mostly have no quoting, so there it stops the load. Otherwise it returns a notice. */
export function swallowedRows(file: InputFile, { delimiter }: Dialect, line: number): string {
  const problem = `${SWALLOWED_ROWS} If the quotes are text, remove them or set the quote option to none. If not, set it to ".`;
  return delimiter === "\t" ? stopAt(file, line, problem) : `${file.name}:${line}: ${problem}`;
}

/** A fold keeps its notices, so they also tell this of an input that an earlier run read. */
export function tellsOfSwallowedRows(notice: string): boolean {
  return notice.includes(SWALLOWED_ROWS);
}

/** For the first records of a file that has no header, which would otherwise have been looked for below any comments. */
export function refuseComments(file: InputFile, [first, ...rest]: CsvRecord[]): void {
  const [mark] = COMMENT.exec(first?.text ?? "") ?? [];
  const data = rest.findIndex(({ text }) => !text.startsWith(`${mark}`));
  if (!first || !mark || file.options.comment !== undefined) return;
  if (
    data < 0
      ? !first.text.startsWith(`${mark} `)
      : rest.slice(data).some(({ text }) => text.startsWith(mark) && !text.startsWith(`${mark} `))
  )
    return;
  refuse(
    `${file.name}:${first.line}: ${quoted(first.text)} looks like a comment. ` +
      `Set the comment option to "${mark}", or to none if the line is data.`,
  );
}

/** A notice, if some column of these first records has all its values in single quotes. */
export function quotedOtherwise(file: InputFile, records: CsvRecord[]): string | undefined {
  const columns = range(records[0]?.fields.length ?? 0).map((index) =>
    records.flatMap(({ fields }) => fields[index] || []),
  );
  const [example] = columns.find((values) => values.length > 0 && values.every((value) => /^'.*'$/s.test(value))) ?? [];
  if (example === undefined || file.options.quote !== undefined) return undefined;
  return `${file.name}: every text of a column starts and ends with ', as in ${quoted(example)}. If those are quotes, set the quote option to '.`;
}
