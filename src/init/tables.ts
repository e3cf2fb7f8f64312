/** Which files are one table, and what that is called. */
import { dirname } from "node:path";
import type { Duck } from "../duckdb/duck.js";
import type { InputFile } from "../plan/plan.js";
import { CSV } from "../read/formats/csv.js";
import { checkWidth, loosely } from "../read/formats/format.js";
import { partitionsOf } from "../read/formats/partitions.js";
import { formatOf, isJson } from "../read/formats/registry.js";
import { fileNameOf, isPartFile, isSparkPart } from "../sources/found.js";
import { at, groupBy } from "../util/lists.js";
import { type Decision, namesake } from "./decisions.js";
import { BATCH_WORD, hasWord } from "./words.js";

export interface FileTable {
  name: string;
  files: InputFile[];
  columns: string[];
}

const ENDINGS = /(\.(c\d{3}|snappy|zlib|lz4|gz|zstd))*(\.[a-z]\w*)?(\.(gz|gzip|zstd?|bz2|zip))?$/i;
const PART_NUMBER = /[-_ .]?(part)?[-_ .]?\d+(?:[-_.]\d+)*$/i;
/** In several folders, files with such a name are different tables. */
const PLAIN_NAME = /^(data|nodes?|vertices|edges?)$/i;

const asWord = (name: string): string =>
  name
    .replace(PART_NUMBER, "")
    .replace(/[^\p{L}\d]+/gu, "_")
    .replace(/^_+|_+$/g, "");

/** The nearest one that is not a partition or a date. */
function folderOf({ name, path, remote }: InputFile): string {
  const folders = dirname(remote ? name : path).split(/[\\/]/);
  return folders.map((each) => (each.includes("=") ? "" : asWord(each.replace(ENDINGS, "")))).findLast(Boolean) ?? "";
}

/** From the shortest to the longest: `title`, `title_basics` and `imdb_title_basics`. */
function namesFor(file: InputFile, all: InputFile[]): string[] {
  const [own, folder] = [fileNameOf(file), folderOf(file)];
  const long = asWord(own.replace(ENDINGS, ""));
  if (isPartFile(file) || !long) return [folder || "row"];
  const hasNamesake = (other: InputFile): boolean => fileNameOf(other) === own && folderOf(other) !== folder;
  if (PLAIN_NAME.test(long) && all.some(hasNamesake)) return [/^data$/i.test(long) ? folder : `${folder}_${long}`];
  return [asWord(own.replace(/\..*/s, "")) || long, long, `${folder}_${long}`, asWord(own)];
}

interface Described {
  file: InputFile;
  columns: string[];
  names: string[];
  kind: string;
}

/** An earlier load's name if it fits, and else the shortest that no other table could have. */
function nameOf({ file, names, columns }: Described, others: Described[], decisions: Decision[]): string {
  // A name belongs to the table for which it is the shorter choice.
  const isShared = (name: string, place = Number.POSITIVE_INFINITY): boolean =>
    others.some((other) => other.names.slice(0, place + 1).includes(name));
  const free = names.filter((name, place) => !isShared(name, place));
  const known = free.flatMap((name) => namesake(name, decisions) ?? []).at(-1);
  // Part files in a folder such as `delta` say only by their columns which table they are of.
  const hasColumns = (decision: Decision): boolean =>
    !isShared(decision.name) && columns.every((name) => namesake(name, decision.columns));
  const [alike, other] = isPartFile(file) && hasWord(at(names, 0), BATCH_WORD) ? decisions.filter(hasColumns) : [];
  return (known ?? (other ? undefined : alike))?.name ?? free[0] ?? at(names, 0);
}

/** Each file with the options that reading it takes, and its own columns. */
async function describeAll(duck: Duck, files: InputFile[]): Promise<Pick<Described, "file" | "columns">[]> {
  const all: Pick<Described, "file" | "columns">[] = [];
  for (const file of files) {
    const quoting = isSparkPart(file) && { escape: file.options.escape ?? "\\" };
    const { columns, options } = await formatOf(file).describe(duck, {
      ...file,
      options: { ...file.options, ...quoting },
    });
    checkWidth(file, columns.length);
    all.push({ file: { ...file, options: { ...file.options, ...options } }, columns });
  }
  // Spark writes no header unless it is asked to, and parts that have one all have the same.
  const parts = all.filter(({ file, columns }) => isSparkPart(file) && formatOf(file) === CSV && columns.length > 0);
  for (const alike of groupBy(parts, ({ file, columns }) => `${folderOf(file)} ${columns.length}`).values()) {
    if (new Set(alike.map(({ columns }) => `${columns}`)).size === 1) continue;
    const columns = at(alike, 0).columns.map((_, index) => `column${index + 1}`);
    for (const part of alike)
      Object.assign(part, { columns }).file.options = { ...part.file.options, hasHeader: false, columns };
  }
  return all;
}

/** Also gives the files that have no columns, but for Spark's empty parts. */
export async function tablesIn(
  duck: Duck,
  files: InputFile[],
  decisions: Decision[],
): Promise<{ tables: FileTable[]; emptyFiles: string[] }> {
  const [described, emptyFiles, formats] = [[] as Described[], [] as string[], files.map(formatOf)];
  for (const { file, columns: own } of await describeAll(duck, files)) {
    const [columns, names] = [[...new Set([...own, ...partitionsOf(file).keys()])], namesFor(file, files)];
    // JSON leaves out the keys that have no value.
    const layout = isJson(file) ? [] : columns.map(loosely).sort();
    const kind = JSON.stringify([names.slice(0, 2), formats.indexOf(formatOf(file)), layout]);
    if (own.length > 0) described.push({ file, columns, names, kind });
    else if (!isSparkPart(file)) emptyFiles.push(file.name);
  }
  const groups = [...groupBy(described, ({ kind }) => kind).values()];
  const [firsts, tables] = [groups.map((parts) => at(parts, 0)), [] as FileTable[]];
  for (const parts of groups) {
    const first = at(parts, 0);
    const stem = nameOf(
      first,
      firsts.filter((other) => other !== first),
      decisions,
    );
    const name = tables.some((table) => table.name === stem) ? `${stem}${tables.length + 1}` : stem;
    const written = isJson(first.file) ? [...new Set(parts.flatMap(({ columns }) => columns))] : first.columns;
    const known = decisions.find((decision) => decision.name === name)?.columns ?? [];
    const columns = written.map((own) => {
      const before = namesake(own, known)?.name ?? own;
      return written.includes(before) ? own : before;
    });
    const format = parts.find(({ file }) => file.options.format)?.file.options.format;
    tables.push({ name, columns, files: parts.map(({ file }) => ({ ...file, options: { ...file.options, format } })) });
  }
  return { tables, emptyFiles };
}
