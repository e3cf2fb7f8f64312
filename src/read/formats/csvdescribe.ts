/** The columns of delimited text, where nothing says which to look for. */
import { namesEnds } from "../../plan/edgecolumns.js";
import { nameProblem } from "../../plan/names.js";
import { type InputFile, WHITESPACE } from "../../plan/plan.js";
import { at } from "../../util/lists.js";
import { DELIMITERS, expectedDelimiter, type Sample, sample, splitAlike, withItsSpace } from "./csvsample.js";
import { checkWidth, type Format } from "./format.js";

const HEADER_WORD = /^(\w*[_ ])?(id|name|code|key|title|type|label|value|date|country|state|iso|iata|icao|sku)s?\d?$/i;
const LEAST_BELOW = 5;

const isNumber = (text = ""): boolean => /^-?\d+(\.\d+)?$/.test(text);
const trimmed = ({ fields }: Sample): string[] => fields.map((field) => field.trim());
/** A spreadsheet pads every row to its widest. */
const usedWidth = (record: Sample): number => trimmed(record).findLastIndex(Boolean) + 1;

/** `de_DE` gives `a_XX`, and `Gene::7157` gives `Xa::9`. A code keeps its length. */
function shapeOf(text: string): string {
  if (/^[\p{Lu}\d]{2,4}$/u.test(text)) return "X".repeat(text.length);
  return text
    .replace(/\p{Lu}/gu, "X")
    .replace(/\p{Ll}+/gu, "a")
    .replace(/\d+/g, "9");
}

/** Whether a first row of texts is like those below: a value of it comes again, or has its column's telling shape. */
function isLikeRest(fields: string[], rest: string[][]): boolean {
  const below = rest.filter((row) => `${row}` !== `${fields}`);
  // As the predicate of triples does.
  if (fields.some((field, index) => field.length > 2 && below.filter((row) => row[index] === field).length > 2))
    return true;
  if (below.length < LEAST_BELOW || namesEnds(fields) || fields.some((field) => HEADER_WORD.test(field))) return false;
  const verdicts = fields.map((field, index): boolean | undefined => {
    const values = below.flatMap((row) => row[index] || []);
    const shape = shapeOf(values[0] ?? "");
    const isUniform =
      values.length >= LEAST_BELOW && values.filter((value) => shapeOf(value) === shape).length >= 0.9 * values.length;
    if (values.includes(field)) return true;
    return field && isUniform && /9|XX/.test(shape) ? shapeOf(field) === shape : undefined;
  });
  return verdicts.includes(true) && !verdicts.includes(false);
}

function isHeader(first: Sample, rest: Sample[]): boolean {
  const [fields, below] = [trimmed(first).slice(0, usedWidth(first)), rest.map(trimmed)];
  // A header's numbers are years, or stand above something else.
  const isLikeNext =
    fields.some((field) => isNumber(field) && !/^(19|20)\d\d$/.test(field)) &&
    fields.every((field, index) => isNumber(field) === isNumber(below[0]?.[index]));
  const hasFewNumbers = !isNumber(fields[0]) && fields.filter(isNumber).length * 2 < first.fields.length;
  return hasFewNumbers && !isLikeNext && !isLikeRest(fields, below);
}

const isEdgeLine = ({ text }: Sample): boolean => /^\s*\d+[ \t]+\d+([ \t]+[-\d.eE]+){0,2}\s*$/.test(text);

/** The mark of the comments that stand above an edge list, unless the last of them is its header. */
async function commentOf(file: InputFile): Promise<string | undefined> {
  if (file.options.comment !== undefined) return file.options.comment;
  const records = await sample(file);
  const mark = /^[#%]/.exec(records[0]?.text ?? "")?.[0] ?? "";
  const start = records.findIndex(({ text }) => !text.startsWith(mark));
  const isList = start > 0 && records.slice(start).every(isEdgeLine);
  return isList && !at(records, start - 1).text.includes("\t") ? mark : undefined;
}

/** Spaces count as a delimiter only between a few fields that start with a number, as in an edge list. */
async function split(file: InputFile): Promise<[records: Sample[], alike: Sample[]]> {
  const [records, alike] = await splitAlike(file, DELIMITERS);
  if (alike.length > 0 || file.options.delimiter || records.length < 2) return [records, alike];
  const spaced = records.slice(1).every(isEdgeLine) ? await sample(file, WHITESPACE) : [];
  return spaced.length > 0 ? [spaced, spaced] : [records, alike];
}

export const describeCsv: Format["describe"] = async (_, unread) => {
  const comment = await commentOf(unread);
  const file = { ...unread, options: { ...unread.options, comment } };
  const [records, alike] = await split(file);
  const [width, used] = [alike[0]?.fields.length ?? 1, Math.max(1, ...alike.map(usedWidth))];
  const isFull = (record: Sample): boolean =>
    record.fields.length >= width && trimmed(record).filter(Boolean).length * 2 > used;
  if (records.length === 0) return { columns: [] };
  const found = records.find(isFull) ?? at(records, 0);
  const first = await withItsSpace(file, found);
  checkWidth(file, first.fields.length);
  const [fields, hasHeader] = [trimmed(first), isHeader(first, records.slice(records.indexOf(found) + 1))];
  const isUsable = (name: string, index: number): boolean =>
    hasHeader && !nameProblem(name) && fields.indexOf(name) === index;
  const columns = fields.map((name, index) => (isUsable(name, index) ? name : `column${index + 1}`));
  const delimiter = first.delimiter === expectedDelimiter(file) ? file.options.delimiter : first.delimiter;
  return { columns, options: { comment, delimiter, hasHeader, columns: fields.every(isUsable) ? undefined : columns } };
};
