import { refuse } from "../../errors.js";
import type { InputFile } from "../../plan/plan.js";
import { counted, quoted } from "../../wording.js";
import { loosely } from "../columns.js";
import type { WantedFields } from "../table.js";
import { type CsvRecord, isBlank, readRecords } from "./records.js";

const DELIMITERS = [",", ";", "\t", "|"];
const RECORDS_SEARCHED = 50;

export interface CsvHead {
  delimiter: string;
  names: string[];
  /** Records before the data: titles, blank lines and the header. */
  skipped: number;
  header?: CsvRecord;
  /** What to try if a column turns out to be missing. */
  hint?: string;
}

interface Candidate {
  delimiter: string;
  record: CsvRecord;
  index: number;
}

async function firstRecords(file: InputFile, delimiter: string): Promise<Candidate[]> {
  const records: CsvRecord[] = [];
  try {
    for await (const batch of readRecords(file, delimiter)) {
      records.push(...batch.slice(0, RECORDS_SEARCHED));
      if (records.length >= RECORDS_SEARCHED) break;
    }
  } catch (error) {
    // A wrong delimiter can make quotes look broken. A true fault is met again when the file is read.
    if (records.every(isBlank)) throw error;
  }
  return records.map((record, index) => ({ delimiter, record, index })).filter(({ record }) => !isBlank(record));
}

/** How well a record would serve as the header: 0 for not at all. */
function fit({ fields }: CsvRecord, columns: string[] | undefined, wanted: WantedFields): number {
  if (columns) return fields.length === columns.length ? 1 : 0;
  const names = new Set(fields.map(loosely));
  const found = [...wanted.keys()].filter((field) => names.has(loosely(field)));
  return [...wanted].every(([field, isRequired]) => !isRequired || found.includes(field)) ? found.length : 0;
}

async function bestHeader(file: InputFile, delimiters: string[], wanted: WantedFields): Promise<Candidate | undefined> {
  let best: (Candidate & { score: number }) | undefined;
  for (const delimiter of delimiters) {
    for (const candidate of await firstRecords(file, delimiter).catch(() => [])) {
      const score = fit(candidate.record, file.options.columns, wanted);
      if (score > (best?.score ?? 0)) best = { ...candidate, score };
    }
    if (best && best.record.fields.length > 1) break;
  }
  return best;
}

/** Finds the delimiter and the header by looking for the wanted columns. Nothing, for an empty file. */
export async function readHead(file: InputFile, wanted: WantedFields): Promise<CsvHead | undefined> {
  const { delimiter: declared, columns, hasHeader } = file.options;
  const [first] = await firstRecords(file, declared ?? usualDelimiter(file));
  if (!first) return undefined;
  const candidates = [...new Set([first.delimiter, ...DELIMITERS])];
  const found = await bestHeader(file, declared ? [declared] : candidates, wanted);
  if (found && !hasHeader) return { delimiter: found.delimiter, names: columns ?? [], skipped: 0 };
  if (found) {
    const { delimiter, record, index } = found;
    return { delimiter, names: columns ?? record.fields, skipped: index + 1, header: record };
  }
  const other = await bestHeader(file, candidates, wanted);
  const hint = other
    ? ` It seems to be separated by ${quoted(other.delimiter)}: change the delimiter option.`
    : " Check the delimiter, encoding, has_header and columns options.";
  const { fields, line } = first.record;
  if (columns) {
    refuse(`${file.name}:${line} has ${counted(fields.length, "field")}, and columns names ${columns.length}.${hint}`);
  }
  return { delimiter: first.delimiter, names: fields, skipped: first.index + 1, header: first.record, hint };
}

export function usualDelimiter({ name }: InputFile): string {
  return /\.(tsv|tab)(\.\w+)?$/i.test(name) ? "\t" : ",";
}
