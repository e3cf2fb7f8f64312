/** What makes a record of delimited text a reject. */
import type { ReadOptions } from "../../plan/plan.js";
import { counted } from "../../util/wording.js";
import { type CsvRecord, type Dialect, writtenFields } from "./csvrecords.js";

/** All that decides how the records of a file are read. It is plain data, so that it can go to a thread. */
export interface CsvRules {
  dialect: Dialect;
  options: ReadOptions;
  width: number;
  /** The header's fields, if the file has one. */
  header?: string[];
  /** How many fields a record must have, where columns go by position. */
  leastFields: number;
  /** The positions where an empty text is a missing value. */
  dropsEmptyAt: number[];
}

/** By position. A missing value is undefined. */
export type Values = (string | undefined)[];

export const CUT_SHORT =
  "the file ends inside this record, which has fewer fields than the others. Get the file again, or if it is whole, end its last line";
export const REPEATS_HEADER = "it repeats the header";

/** Why a record with so many fields is a reject, if it is one. */
export function widthProblem(length: number, { width, header, options, leastFields }: CsvRules): string | undefined {
  if (length > width && !options.dropsExtraFields)
    return `${length} fields where ${header ? "the header has" : "the others have"} ${width}. Quote a value that holds the delimiter`;
  return length < leastFields ? `it has only ${counted(length, "field")}` : undefined;
}

/** The record's values, or why it is a reject. Nothing, if a quote in it was left unclosed. */
export function valuesOf(record: CsvRecord, rules: CsvRules): Values | string | undefined {
  const { dialect, options, width } = rules;
  const { quote } = dialect;
  const fields = writtenFields(record, dialect, width);
  // Such a record has swallowed the lines after it, so rejecting it would lose them.
  if (!fields && /[\r\n]/.test(record.text)) return undefined;
  if (!fields && record.text.includes(`\\${quote}`) && dialect.escape === quote)
    return "text follows a closing quote. If a backslash makes a quote text, set the escape option to \\";
  if (!fields) return "text follows a closing quote. Double a quote that is text, or set the quote option to none";
  if (quote && fields.some(({ text, isQuoted }) => !isQuoted && text[0] === " " && text.trimStart()[0] === quote))
    return "a field has a space before its opening quote. Remove it, or put it in the delimiter option";
  if (fields.length < width && options.comment === undefined && record.text.startsWith("# "))
    return 'it looks like a comment. Set the comment option to "#", or to none if it is data';
  const isMissing = (text: string): boolean => text === "" || options.nullValues.includes(text);
  return (
    widthProblem(fields.length, rules) ??
    fields.slice(0, width).map(({ text, isQuoted }) => (isQuoted || !isMissing(text) ? text : undefined))
  );
}

/** Files that were joined end to end repeat their header, and its byte order mark. */
export function repeatsHeader(values: Values, { header, width }: CsvRules): boolean {
  if (header?.length !== width || width < 2 || values[0] === undefined) return false;
  return header.every((name, position) => (values[position] ?? "").replace(/^\uFEFF+/, "") === name);
}

/** Whether each value is missing or only spaces. */
export function areBlank(values: Values): boolean {
  return values.every((value) => value === undefined || /^[ \t\u00A0]*$/.test(value));
}
