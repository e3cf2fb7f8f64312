/** A file's first records, under each delimiter that it may have. */
import type { InputFile } from "../../plan/plan.js";
import { groupBy, sum } from "../../util/lists.js";
import { type CsvRecord, dialectOf, isBlank, isSpaced, readRecords, writtenFields } from "./csvrecords.js";
import { refuseMarkup } from "./nontables.js";

export const DELIMITERS: string[] = [",", ";", "\t", "|"];
const RECORDS_SAMPLED = 50;
/** Fewer will do once they have this many characters, since the parser is slow. */
const [LEAST_SAMPLED, LONG_SAMPLE] = [3, 1 << 20];

/** One of a file's first records, as one delimiter splits it. */
export interface Sample extends CsvRecord {
  delimiter: string;
  index: number;
}

export function expectedDelimiter({ name, options }: InputFile): string {
  return options.delimiter ?? (/\.(tsv|tab)(\.\w+)?$/i.test(name) ? "\t" : ",");
}

/** The first records that are not blank. Only the expected delimiter reports a file that cannot be read at all. */
export async function sample(file: InputFile, delimiter = expectedDelimiter(file)): Promise<Sample[]> {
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
  refuseMarkup(file, records.find((record) => !isBlank(record))?.text ?? "");
  return records
    .slice(0, RECORDS_SAMPLED)
    .flatMap((record, index) => (isBlank(record) ? [] : { ...record, delimiter, index }));
}

/** The record with the best score, under the first delimiter that splits it. */
export async function bestRecord(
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
export async function withItsSpace(file: InputFile, first: Sample): Promise<Sample> {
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
export function commonest(records: Sample[]): Sample[] {
  const widths = [...groupBy(records, ({ fields }) => fields.length)];
  return widths.sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || b - a)[0]?.[1] ?? [];
}

/** With no column to look for, the delimiter is the one that splits most records alike. */
export async function splitAlike(file: InputFile, others: string[]): Promise<[records: Sample[], alike: Sample[]]> {
  let [records, alike]: [Sample[], Sample[]] = [await sample(file), []];
  for (const delimiter of new Set([expectedDelimiter(file), ...(file.options.delimiter ? [] : others)])) {
    const all = await sample(file, delimiter);
    const split = commonest(all.filter(({ fields }) => fields.length > 1));
    if (split.length * 2 >= all.length && split.length > alike.length) [records, alike] = [all, split];
  }
  return [records, alike];
}
