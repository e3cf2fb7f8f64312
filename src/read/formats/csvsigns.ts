/** Signs that a file which can be read was not meant as it is read. */
import type { InputFile } from "../../plan/plan.js";
import { WHITESPACE } from "../../plan/textoptions.js";
import { refuse } from "../../util/errors.js";
import { range } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { stopAt } from "../decode.js";
import type { CsvRecord, Dialect } from "./csvrecords.js";

const TOTAL = /^\W?((grand |sub)?totals?|sum|summe|gesamt)\b:?\W?(?![^,;|\t])/i;
const COMMENT = /^(#|%|\/\/)/;
export const IS_TOTAL =
  "it is the last row and looks like a total. Remove it, or put its first field in quotes if it is data";

/** A spreadsheet's closing row: the word, and then a number or a gap. */
export function looksLikeTotal(line: string): boolean {
  return TOTAL.test(line) && /[,;|\t]\W{0,3}(\d[\d.,]*\W?)?([,;|\t]|$)/.test(line);
}

/** Each line of this record would be a whole record, if its quotes were text. */
export function swallowsRows(text: string, { delimiter }: Dialect, width: number): boolean {
  const lines = text.split(/\r\n?|\n/);
  const fieldsIn = (line: string): number => line.trim().split(delimiter === WHITESPACE ? /\s+/ : delimiter).length;
  return (
    width > 1 && lines.length > 1 && lines.every((line) => fieldsIn(`.${line}.`.replace(/^\. +| +\.$/g, ".")) === width)
  );
}

/** Tab-separated files mostly have no quoting, so there it stops the load. Otherwise it returns a notice. */
export function swallowedRows(file: InputFile, { delimiter }: Dialect, line: number): string | undefined {
  const problem =
    "a quoted value starts here and takes in what look like whole rows. If the quotes are text, set the quote option to none.";
  if (file.options.quote !== undefined) return undefined;
  return delimiter === "\t"
    ? stopAt(file, line, `${problem} If not, set it to ".`)
    : `${file.name}:${line}: ${problem}`;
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
