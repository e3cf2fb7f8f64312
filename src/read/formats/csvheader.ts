import type { Opening } from "../../plan/edgelist.js";
import type { HeaderFinder } from "../../plan/headers/parts.js";
import { type InputFile, WHITESPACE } from "../../plan/plan.js";
import { refuse } from "../../util/errors.js";
import { at, range } from "../../util/lists.js";
import { counted, quoted } from "../../util/wording.js";
import { readText } from "../decode.js";
import type { CsvRecord } from "./csvrecords.js";
import {
  bestRecord,
  commonest,
  DELIMITERS,
  expectedDelimiter,
  type Sample,
  sample,
  splitAlike,
  withItsSpace,
} from "./csvsample.js";
import { quotedOtherwise, refuseComments } from "./csvsigns.js";
import { checkWidth, loosely, type WantedFields } from "./format.js";

const HEADER_MARK = /^[#%]+ */;

export interface CsvLayout {
  delimiter: string;
  names: string[];
  /** Records before the data: titles, blank lines and the header. */
  skipped: number;
  header?: CsvRecord;
  notice?: string;
  /** What to try if a column turns out to be missing. */
  hint?: string;
}

function startingAt(first: Sample, hasHeader: boolean, names = first.fields): CsvLayout {
  const { delimiter, index } = first;
  return hasHeader ? { delimiter, names, skipped: index + 1, header: first } : { delimiter, names, skipped: 0 };
}

/** Without a header, the file is as wide as most of its first records that have all the wanted fields. */
async function positionalLayout(file: InputFile, first: Sample, wanted: WantedFields): Promise<CsvLayout> {
  const { hasHeader } = file.options;
  const least = Math.max(...[...wanted.keys()].map((name) => Number(name.slice(1)) + 1));
  const records = hasHeader ? [] : await sample(file, first.delimiter);
  const [typical = first] = commonest(records.filter(({ fields }) => fields.length >= least));
  const names = range(typical.fields.length).map((position) => `$${position}`);
  return { ...startingAt(first, hasHeader, names), hint: " Check the delimiter option." };
}

/** NumPy and many instruments write a header as a comment, such as `# id, t`. Nothing, if that reading is no better. */
async function commentedLayout(
  file: InputFile,
  score: (fields: string[]) => number,
  records: Sample[],
  plainScore: number,
): Promise<CsvLayout | undefined> {
  const withoutMark = ([first = "", ...rest]: string[]): string[] => [first.replace(HEADER_MARK, ""), ...rest];
  const found = await bestRecord(file, (fields) => score(withoutMark(fields)), undefined, records);
  if (!found) return undefined;
  const header = await withItsSpace(file, found);
  const names = withoutMark(header.fields);
  const next = records.find(({ index }) => index > found.index);
  // Where spaces separate the fields, the mark is a field of its own, with no column below it.
  if (!names[0] && [WHITESPACE, " "].includes(found.delimiter) && next?.fields.length === names.length - 1)
    return startingAt(header, true, names.slice(1));
  return score(names) > plainScore ? startingAt(header, true, names) : undefined;
}

/** Finds the delimiter and the header by looking for the wanted columns. Nothing, for an empty file. */
async function searchLayout(file: InputFile, wanted: WantedFields, records: Sample[]): Promise<CsvLayout | undefined> {
  const { columns, hasHeader, skip, byPosition } = file.options;
  const [first] = records;
  if (!first) return undefined;
  if (skip === undefined ? !hasHeader : skip === 0) refuseComments(file, records);
  if (skip !== undefined)
    return startingAt(records.find(({ index }) => index === skip - 1) ?? first, skip > 0, columns);
  if (byPosition) return positionalLayout(file, await withItsSpace(file, first), wanted);
  const score = (fields: string[]): number => {
    if (columns) return Number(fields.length === columns.length);
    const names = new Set(fields.map(loosely));
    const found = [...wanted.keys()].filter((field) => names.has(loosely(field)));
    return [...wanted].every(([field, isRequired]) => !isRequired || found.includes(field)) ? found.length : 0;
  };
  const found = await bestRecord(file, score, undefined, records);
  const mayBeCommented = hasHeader && !columns && (!found || HEADER_MARK.test(found.text));
  const commented = mayBeCommented && (await commentedLayout(file, score, records, found ? score(found.fields) : 0));
  if (commented) return commented;
  if (found)
    return startingAt(
      await withItsSpace(file, hasHeader || found.delimiter !== first.delimiter ? found : first),
      hasHeader,
      columns,
    );
  const other = await bestRecord(file, score, DELIMITERS);
  const hint = other
    ? ` It seems to be separated by ${quoted(other.delimiter)}: change the delimiter option.`
    : " Check the delimiter, encoding, has_header and columns options.";
  const spaced = await withItsSpace(file, first);
  if (columns && spaced.fields.length !== columns.length) {
    const fields = counted(first.fields.length, "field");
    refuse(`${file.name}:${first.line} has ${fields}, and columns names ${columns.length}.${hint}`);
  }
  return { ...startingAt(spaced, hasHeader, columns), hint };
}

/** By a source's wanted fields, the last of its files that had them all in a plain first line. */
const lastLayouts = new WeakMap<WantedFields, { settings: string; layout: CsvLayout }>();

async function hasFirstLine(file: InputFile, line: string): Promise<boolean> {
  for await (const text of readText(file)) return text.startsWith(line) && /[\r\n]/.test(text.charAt(line.length));
  return false;
}

/** Part files mostly start with the same header, which then need not be searched for again. */
export async function findLayout(file: InputFile, wanted: WantedFields): Promise<CsvLayout | undefined> {
  const [last, settings] = [lastLayouts.get(wanted), JSON.stringify([file.options, expectedDelimiter(file)])];
  const line = last?.settings === settings && last.layout.header?.text;
  if (line && (await hasFirstLine(file, line))) return last.layout;
  const records = await sample(file);
  const layout = await searchLayout(file, wanted, records);
  const isPlain =
    layout?.skipped === 1 &&
    layout.header?.line === 1 &&
    !layout.hint &&
    !HEADER_MARK.test(layout.header.text) &&
    !layout.header?.text.includes(`${layout.delimiter[0]} `);
  if (isPlain) lastLayouts.set(wanted, { settings, layout });
  if (!layout) return undefined;
  checkWidth(file, layout.names.length);
  const data = layout.delimiter === expectedDelimiter(file) ? records : await sample(file, layout.delimiter);
  return {
    ...layout,
    notice: quotedOtherwise(
      file,
      data.filter(({ index }) => index >= layout.skipped),
    ),
  };
}

/** For a plan that is made from the header. */
export const searchHeader: HeaderFinder = async (file, fits) => {
  const found = await bestRecord(file, (fields, isFirst) => (fits(fields, isFirst) ? Math.min(2, fields.length) : 0));
  if (found) checkWidth(file, found.fields.length);
  return found && withItsSpace(file, found);
};

/** In an edge list, a line that starts with # or % is a comment. */
export async function openEdgeList(unread: InputFile): Promise<Opening> {
  let start = "";
  for await (start of readText(unread)) break;
  const comment = unread.options.comment ?? (/^\s*%/.test(start) ? "%" : "#");
  const file = { ...unread, options: { ...unread.options, comment } };
  const [all] = await splitAlike(file, DELIMITERS);
  // Runs of spaces and tabs are tried last, since a name may hold a space.
  const isSplit = ({ fields, delimiter }: Sample): boolean =>
    fields.filter((field) => field.trim()).length >= Math.max(2, delimiter === "\t" ? fields.length : 0);
  const isTabbed = all[0]?.delimiter === "\t" && !all.some(({ text }) => / [^ \t]/.test(text.replace(/(^|\t) +/g, "")));
  const keeps = file.options.delimiter || (all.filter(isSplit).length * 2 > all.length && !isTabbed);
  const spaced =
    keeps && all[0] && (await withItsSpace({ ...file, options: { ...file.options, hasHeader: false } }, all[0]));
  const delimiter = spaced ? spaced.delimiter : (file.options.delimiter ?? WHITESPACE);
  const options = { ...file.options, delimiter, isDelimiterFound: !file.options.delimiter };
  const [lines, records] = [start.split(/\r\n?|\n/), await sample(file, delimiter)];
  const lastComment = lines.slice(0, (records[0]?.line ?? 1) - 1).findLast((line) => line.trim()) ?? "";
  return { firstLine: at(lines, 0), lastComment: lastComment.slice(comment.length), options, records };
}
