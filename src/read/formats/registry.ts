import { Duck } from "../../duckdb/duck.js";
import { type Expr, partsOf, type Test } from "../../plan/expr.js";
import { type InputFile, nodesOf, type Source } from "../../plan/plan.js";
import { extensionOf } from "../../sources/bytes.js";
import { refuse } from "../../util/errors.js";
import type { Progress } from "../../util/progress.js";
import { ARROW } from "./arrow.js";
import { AVRO, ORC } from "./converted.js";
import { CSV } from "./csv.js";
import { searchHeader } from "./csvheader.js";
import { checkWidth, type Format, loosely, MOST_COLUMNS, type Table, type WantedFields } from "./format.js";
import { JSON_LINES, JSON_VALUES } from "./json.js";
import { refuseFile, refuseNonTable } from "./nontables.js";
import { PARQUET } from "./parquet.js";
import { partitionCell, partitionsOf } from "./partitions.js";

/** By a file's ending, or its connector's `file_type`. A format that is not read has the advice to give. */
const FORMATS: [endings: RegExp, format: Format | string][] = [
  [/^(csv|tsv)$/, CSV],
  [/^e?json$/, JSON_VALUES],
  [/^(jsonl|ndjson)$/, JSON_LINES],
  [/^(parquet|pq)$/, PARQUET],
  [/^orc$/, ORC],
  [/^(arrows?|feather|ipc)$/, ARROW],
  [/^avro$/, AVRO],
  [/^(xls[xmb]?|ods)$/, "a workbook. Save its sheet as CSV"],
  [/^(tar|tgz|7z|xz)$/, "an archive. Unpack it"],
];

function formatNamed(ending: string): Format | string | undefined {
  return FORMATS.find(([endings]) => endings.test(ending))?.[1];
}

/** A `.json` file may as well be a manifest. */
export function isData(name: string): boolean {
  const format = formatNamed(extensionOf({ name }));
  return format !== undefined && format !== JSON_VALUES;
}

/** A file with an unknown ending is delimited text. */
export function formatOf(file: InputFile): Format {
  const byEnding = formatNamed(extensionOf(file));
  const format = typeof byEnding === "string" || !file.options.format ? byEnding : formatNamed(file.options.format);
  if (!format) refuseNonTable(file);
  return typeof format === "string" ? refuseFile(file, format) : (format ?? CSV);
}

export const isJson = (file: InputFile): boolean => [JSON_VALUES, JSON_LINES].includes(formatOf(file));

/** Parquet and Arrow have their typed names as those of their columns. */
export const findHeader: typeof searchHeader = async (file, fits) => {
  const format = formatOf(file);
  if (format === CSV) return searchHeader(file, fits);
  if (format !== PARQUET && format !== ARROW)
    refuse(`${file.name} is not CSV, Parquet or Arrow, so it needs a manifest.`);
  const { columns } = await Duck.briefly((duck) => format.describe(duck, file));
  checkWidth(file, columns.length);
  return fits(columns, true) ? { fields: columns, line: 1, index: 0 } : undefined;
};

function withFieldsOf(nodes: (Expr | Test | undefined)[], known: WantedFields): WantedFields {
  const wanted = new Map(known);
  for (const part of nodes.flatMap(partsOf)) {
    if (part.op === "field" && part.level === 0) wanted.set(part.name, wanted.get(part.name) || part.required);
  }
  return wanted;
}

export function wantedFields(source: Source): WantedFields {
  return withFieldsOf(nodesOf(source), new Map());
}

/** `siblings` are the files that it is read with. */
export async function openFile(
  duck: Duck,
  file: InputFile,
  siblings: InputFile[],
  asked: WantedFields,
  progress: Progress,
): Promise<Table | undefined> {
  const [format, { where, isSequel, loadedTypes }] = [formatOf(file), file.options];
  const all = where ? withFieldsOf([where], asked) : asked;
  // JSON has no header whose width could be checked.
  if (all.size > MOST_COLUMNS)
    refuse(`${all.size} columns of ${file.name} are asked for. The limit is ${MOST_COLUMNS}.`);
  const partitions = [...partitionsOf(file)].flatMap(([name, value]) =>
    [...all.keys()].filter((field) => loosely(field) === loosely(name)).map((field) => ({ field, name, value })),
  );
  const wanted =
    partitions.length > 0 ? new Map([...all, ...partitions.map(({ field }) => [field, false] as const)]) : all;
  const table = await format.open(duck, file, wanted, progress);
  if (!table) return undefined;
  for (const { field, name, value } of partitions) {
    // JSON has a cell for any field.
    if ((table.cells.get(field)?.form ?? "json") === "json")
      table.cells.set(field, partitionCell(name, value, format === CSV ? undefined : siblings));
  }
  return Object.assign(table, {
    where,
    isSequel,
    loadedTypes,
    layoutKey: table.layoutKey && table.layoutKey + JSON.stringify(partitions),
  });
}

export function openTable(
  duck: Duck,
  file: InputFile,
  source: Source,
  progress: Progress,
  wanted: WantedFields = wantedFields(source),
): Promise<Table | undefined> {
  if (formatOf(file) === CSV && source.levels.some(({ isSplit }) => !isSplit))
    refuse(
      `${file.name} is delimited text, which has nothing for a descend step to go into. A split step takes a cell apart.`,
    );
  return openFile(duck, file, source.files, wanted, progress);
}
