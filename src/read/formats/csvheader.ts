import type { Opening } from "../../plan/edgelist.js";
import type { HeaderFinder } from "../../plan/headers/parts.js";
import { nameProblem } from "../../plan/names.js";
import type { InputFile } from "../../plan/plan.js";
import { WHITESPACE } from "../../plan/textoptions.js";
import { refuse } from "../../util/errors.js";
import { groupBy, range, sum } from "../../util/lists.js";
import { counted, quoted } from "../../util/wording.js";
import { countLineEnds, readText } from "../decode.js";
import { type CsvRecord, dialectOf, isBlank, isSpaced, readRecords, writtenFields } from "./csvrecords.js";
import { quotedOtherwise, refuseComments } from "./csvsigns.js";
import { type Format, loosely, type WantedFields } from "./format.js";

const DELIMITERS = [",", ";", "\t", "|"];
const RECORDS_SAMPLED = 50;
/** Fewer will do once they have this many characters, since the parser is slow. */
const [LEAST_SAMPLED, LONG_SAMPLE] = [3, 1 << 20];

export interface CsvLayout {
  delimiter: string;
  names: string[];
  /** Records before the data: titles, blank lines and the header. */
  skipped: number;
  header?: CsvRecord;
  /** The line that the data starts on, unless blank records come first. */
  start?: { line: number; hasTabs: boolean };
  notice?: string;
  /** What to try if a column turns out to be missing. */
  hint?: string;
}

/** One of a file's first records, as one delimiter splits it. */
interface Sample extends CsvRecord {
  delimiter: string;
  index: number;
}

export function expectedDelimiter({ name, options }: InputFile): string {
  return options.delimiter ?? (/\.(tsv|tab)(\.\w+)?$/i.test(name) ? "\t" : ",");
}

/** The first records that are not blank. Only the expected delimiter reports a file that cannot be read at all. */
async function sample(file: InputFile, delimiter = expectedDelimiter(file)): Promise<Sample[]> {
  const records: CsvRecord[] = [];
  let length = 0;
  try {
    for await (const batch of readRecords(file, dialectOf(file.options, delimiter))) {
      length += sum(batch.map(({ text }) => text.length));
      if (records.push(...batch) >= (length > LONG_SAMPLE ? LEAST_SAMPLED : RECORDS_SAMPLED)) break;
    }
  } catch (error) {
    // A wrong delimiter can make quotes look broken. A true error is met again when the file is read.
    if (delimiter === expectedDelimiter(file) && records.every(isBlank)) throw error;
  }
  return records
    .slice(0, RECORDS_SAMPLED)
    .flatMap((record, index) => (isBlank(record) ? [] : { ...record, delimiter, index }));
}

/** The record with the best score, under the first delimiter that splits it. */
async function bestRecord(
  file: InputFile,
  score: (fields: string[], isFirst: boolean) => number,
  others = file.options.delimiter ? [] : DELIMITERS,
  underExpected?: Sample[],
): Promise<Sample | undefined> {
  let best: (Sample & { score: number }) | undefined;
  for (const delimiter of new Set([expectedDelimiter(file), ...others])) {
    const records = (delimiter === expectedDelimiter(file) && underExpected) || (await sample(file, delimiter));
    for (const [index, record] of records.entries()) {
      const scored = { ...record, score: score(record.fields, index === 0) };
      if (scored.score > (best?.score ?? 0)) best = scored;
    }
    if (best && best.fields.length > 1) break;
  }
  return best;
}

/** The same record, split by ", " if the file has a space after its delimiters, as in `1, Ada`. */
async function withItsSpace(file: InputFile, first: Sample): Promise<Sample> {
  const { delimiter: declared, byPosition, hasHeader } = file.options;
  const delimiter = `${first.delimiter} `;
  if ((declared && !byPosition) || !isSpaced(delimiter) || !first.text.includes(delimiter)) return first;
  const [own, ...rest] = (await sample(file, delimiter)).filter(({ index }) => index >= first.index);
  const hasSpaces = (record: Sample): boolean => {
    const fields = writtenFields(record, dialectOf(file.options, delimiter))?.slice(1) ?? [];
    const isAmbiguous = fields.some(({ text, isQuoted, isSeparated }) => text && !isQuoted && !isSeparated);
    return !isAmbiguous && fields.some(({ isSeparated }) => isSeparated);
  };
  // Spaces in the header alone are ignored anyway, and the plain delimiter is faster to read.
  const dataAgrees = hasHeader ? rest.some(({ text }) => text.includes(delimiter)) : rest.every(hasSpaces);
  return own && hasSpaces(own) && (dataAgrees || rest.length === 0) ? own : first;
}

/** The records of the most common width. */
function commonest(records: Sample[]): Sample[] {
  const widths = [...groupBy(records, ({ fields }) => fields.length)];
  return widths.sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || b - a)[0]?.[1] ?? [];
}

function startingAt(first: Sample, hasHeader: boolean, names = first.fields): CsvLayout {
  const { delimiter, index, line, text } = first;
  const isPlain = hasHeader ? countLineEnds(text) === 0 : index === 0;
  const start = isPlain ? { line: line + Number(hasHeader), hasTabs: text.includes("\t") } : undefined;
  return hasHeader
    ? { delimiter, names, skipped: index + 1, header: first, start }
    : { delimiter, names, skipped: 0, start };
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
    !layout.header?.text.includes(`${layout.delimiter[0]} `);
  if (isPlain) lastLayouts.set(wanted, { settings, layout });
  if (!layout) return undefined;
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
  return found && withItsSpace(file, found);
};

/** With no column to look for, the delimiter is the one that splits most records alike. */
async function splitAlike(file: InputFile, others: string[]): Promise<[records: Sample[], alike: Sample[]]> {
  let [records, alike]: [Sample[], Sample[]] = [await sample(file), []];
  for (const delimiter of new Set([expectedDelimiter(file), ...(file.options.delimiter ? [] : others)])) {
    const all = await sample(file, delimiter);
    const split = commonest(all.filter(({ fields }) => fields.length > 1));
    if (split.length * 2 >= all.length && split.length > alike.length) [records, alike] = [all, split];
  }
  return [records, alike];
}

/** In an edge list, a line that starts with # or % is a comment. */
export async function openEdgeList(unread: InputFile): Promise<Opening> {
  let start = "";
  for await (start of readText(unread)) break;
  const comment = unread.options.comment ?? (/^\s*%/.test(start) ? "%" : "#");
  const file = { ...unread, options: { ...unread.options, comment } };
  const [all] = await splitAlike(file, DELIMITERS);
  // Runs of spaces and tabs are tried last, since a name may hold a space.
  const isSplit = (record: Sample): boolean => record.fields.length > 1 && record.fields.every((field) => field.trim());
  const isTabbed = all[0]?.delimiter === "\t" && !all.some(({ text }) => / [^ \t]/.test(text.replace(/(^|\t) +/g, "")));
  const keeps = file.options.delimiter || (all.filter(isSplit).length * 2 > all.length && !isTabbed);
  const spaced =
    keeps && all[0] && (await withItsSpace({ ...file, options: { ...file.options, hasHeader: false } }, all[0]));
  const delimiter = spaced ? spaced.delimiter : (file.options.delimiter ?? WHITESPACE);
  const options = { ...file.options, delimiter, isDelimiterFound: !file.options.delimiter };
  return { firstLine: start.split(/[\r\n]/, 1).join(), options, records: await sample(file, delimiter) };
}

export const describeCsv: Format["describe"] = async (_, file) => {
  const [records, alike] = await splitAlike(file, DELIMITERS);
  const width = alike[0]?.fields.length ?? 1;
  const isFull = ({ fields }: Sample): boolean =>
    fields.length >= width && fields.filter((field) => field.trim()).length * 2 > width;
  const first = records.find(isFull) ?? records[0];
  if (!first) return { columns: [] };
  const { fields: written, delimiter } = await withItsSpace(file, first);
  const fields = written.map((field) => field.trim());
  const isNumber = (text = ""): boolean => /^-?\d+(\.\d+)?$/.test(text);
  const next = records[records.indexOf(first) + 1]?.fields.map((field) => field.trim());
  // A header's numbers are years, or stand above something else.
  const isLikeNext =
    fields.some((field) => isNumber(field) && !/^(19|20)\d\d$/.test(field)) &&
    fields.every((field, index) => isNumber(field) === isNumber(next?.[index]));
  const hasHeader = !isNumber(fields[0]) && fields.filter(isNumber).length * 2 < fields.length && !isLikeNext;
  const isUsable = (name: string, index: number): boolean =>
    hasHeader && !nameProblem(name) && fields.indexOf(name) === index;
  const columns = fields.map((name, index) => (isUsable(name, index) ? name : `column${index + 1}`));
  const declared = delimiter === expectedDelimiter(file) ? file.options.delimiter : delimiter;
  return {
    columns,
    options: { delimiter: declared, hasHeader, columns: fields.every(isUsable) ? undefined : columns },
  };
};
