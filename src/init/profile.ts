import type { Duck } from "../duckdb/duck.js";
import type { InputFile, ReadOptions } from "../plan/plan.js";
import { CSV } from "../read/formats/csv.js";
import { expectedDelimiter } from "../read/formats/csvsample.js";
import type { Cell } from "../read/formats/format.js";
import { formatOf, openFile } from "../read/formats/registry.js";
import { asText, convert, writtenJson } from "../read/mapping/convert.js";
import { isSparkPart } from "../sources/found.js";
import { GraphfoldError } from "../util/errors.js";
import { at } from "../util/lists.js";
import type { Progress } from "../util/progress.js";
import type { ValueType } from "../values/types.js";
import { type ColumnProfile, type Dataset, isNumbered, undecided } from "./dataset.js";
import type { Decision } from "./decisions.js";
import { detectedType } from "./detect.js";
import { findNullMarkers, MARKERS, refineTypes } from "./spellings.js";

/** A double holds 15 digits, so an integer with more is a LONG, which cannot share a FLOAT column. */
function typeOf(cell: Cell, isText: boolean): string {
  if (isText) return `replace(${detectedType(cell.sql)}, 'INT', if(length(${cell.sql}) > 15, 'LONG', 'INT'))`;
  const own = `split_part(${convert(cell, "ANY").value}, '"', 2)`;
  // A STRING keeps what no other type can hold, such as a list of lists.
  return `CASE WHEN ${cell.sql} IS NOT NULL THEN coalesce(${own}, 'UNTYPED') END`;
}

/** A list is its JSON, unless it is of floats, which are never keys and may be many. */
function textOf(cell: Cell): string {
  if (cell.form === "list")
    return cell.type === "STRING" || cell.type === "INT" ? `(${writtenJson(cell)})::VARCHAR` : asText(cell);
  if (cell.form === "text") return asText(cell);
  return String.raw`coalesce(${asText(cell)}, if(regexp_matches(${cell.sql}, '^\[("|-?\d+[,\]])'), ${cell.sql}::VARCHAR, NULL))`;
}

function commonType(seen: string[]): ValueType | undefined {
  const types = new Set(seen.map((type) => type.replace("LONG", "INT")));
  if (types.size === 1 && !types.has("UNTYPED") && !types.has("OBJECT")) return at([...types], 0) as ValueType;
  if (types.size === 0) return undefined;
  return seen.every((type) => type === "INT" || type === "FLOAT") ? "FLOAT" : "STRING";
}

/** Reads every record, since one odd value decides a column's type. */
export async function readColumns(
  duck: Duck,
  progress: Progress,
  named: Pick<Dataset, "name" | "table" | "files">,
  names: string[],
): Promise<Dataset> {
  const { table, files } = named;
  const definitions = names.map((_, index) => `v${index} VARCHAR, t${index} VARCHAR`);
  await duck.run(`CREATE OR REPLACE TABLE ${table} (blank BOOLEAN, problem VARCHAR, ${definitions})`);
  let isText = false;
  for (const file of files) {
    const input = await openFile(duck, file, files, new Map(names.map((name) => [name, true])), progress);
    if (!input) continue;
    isText = !input.whole;
    const cells = names
      .map((name) => input.cells.get(name) as Cell)
      .map((cell) => [textOf(cell), typeOf(cell, isText)]);
    progress.advance(
      await input.insert(duck, (from) => `INSERT INTO ${table} SELECT blank, problem, ${cells} FROM (${from})`),
    );
  }
  const badRecords = await duck.number(`SELECT count(problem) FROM ${table} WHERE NOT blank`);
  await duck.run(`DELETE FROM ${table} WHERE blank OR problem IS NOT NULL`);
  const records = await duck.number(`SELECT count(*) FROM ${table}`);
  const columns: ColumnProfile[] = [];
  for (const [index, name] of names.entries()) {
    const rows = await duck.rows<
      Pick<
        ColumnProfile,
        | "isComplete"
        | "isUnique"
        | "filled"
        | "distinct"
        | "longest"
        | "markers"
        | "isCounter"
        | "example"
        | "hasOnlyTexts"
      > & {
        seen: string[];
      }
    >(
      `SELECT count(nullif(trim(v${index}), '')) = count(*) AS isComplete, count(DISTINCT v${index}) = count(*) AS isUnique,
         count(nullif(v${index}, '')) AS filled, count(DISTINCT nullif(v${index}, '')) AS "distinct", coalesce(max(strlen(v${index})), 0) AS longest,
         coalesce(list(DISTINCT v${index} ORDER BY v${index}) FILTER (v${index} IN ${MARKERS}), []) AS markers,
         coalesce(min(try_cast(v${index} AS BIGINT)) IN (0, 1) AND max(try_cast(v${index} AS BIGINT)) - min(try_cast(v${index} AS BIGINT))::HUGEINT + 1 = count(*)
           AND count(DISTINCT v${index}) = count(*), false) AS isCounter,
         any_value(v${index}) AS example, count(v${index}) = count(t${index}) AS hasOnlyTexts, coalesce(list(DISTINCT t${index}) FILTER (t${index} IS NOT NULL), []) AS seen FROM ${table}`,
    );
    const { seen, ...counts } = at(rows, 0);
    columns.push({
      ...counts,
      name,
      sql: `v${index}`,
      type: commonType(seen),
      hasOnlyTexts: counts.hasOnlyTexts && `${seen}` === "STRING",
    });
  }
  return { ...named, records, badRecords, columns, ...undecided(), isText };
}

type Quoting = Pick<ReadOptions, "quote" | "escape">;
const BACKSLASH: Quoting = { escape: "\\" };

/** The ways in which the files may hold quotes, the likeliest first. */
function quotingsOf(file: InputFile, before?: Decision): Quoting[] {
  const { quote, escape: mark, delimiter = expectedDelimiter(file) } = file.options;
  if (formatOf(file) !== CSV || quote !== undefined || mark !== undefined) return [{}];
  if (before?.quote !== undefined || before?.escape) return [{ quote: before.quote, escape: before.escape }];
  return isSparkPart(file) ? [BACKSLASH, {}] : [{}, BACKSLASH, ...(delimiter === "\t" ? [{ quote: "" }] : [])];
}

/** Takes another quoting only if that leaves no record unread. */
async function readQuoted(
  read: (quoting: Quoting) => Promise<Dataset>,
  [usual = {}, ...others]: Quoting[],
): Promise<Dataset> {
  for (const quoting of others.length > 0 ? [usual, ...others] : []) {
    const dataset = await read(quoting).catch((error: unknown) =>
      error instanceof GraphfoldError && error.status === "rejected" ? undefined : Promise.reject(error),
    );
    if (dataset?.badRecords !== 0) continue;
    if (quoting !== usual && quoting.quote === "") dataset.remarks.push("Its quotes are text.");
    return dataset;
  }
  return read(usual);
}

export async function profile(
  duck: Duck,
  progress: Progress,
  named: Pick<Dataset, "name" | "table" | "files">,
  names: string[],
  before?: Decision,
): Promise<Dataset> {
  const read = (files: InputFile[], more: Partial<ReadOptions>): Promise<Dataset> => {
    const changed = files.map((file) => ({ ...file, options: { ...file.options, ...more } }));
    return readColumns(duck, progress, { ...named, files: changed }, names);
  };
  let dataset = await readQuoted((quoting) => read(named.files, quoting), quotingsOf(at(named.files, 0), before));
  const { hasHeader, nullValues: given } = at(named.files, 0).options;
  const nullValues = dataset.isText && given.length === 0 ? await findNullMarkers(duck, dataset, before) : [];
  if (nullValues.length > 0) {
    const remarks = [...dataset.remarks, `${nullValues.join(" and ")} stands for no value.`];
    dataset = { ...(await read(dataset.files, { nullValues })), remarks };
  }
  if (!hasHeader) dataset.remarks.push("Its first row looks like data, so the columns are named by their places.");
  // Such as the cells that a spreadsheet pads its rows with.
  else dataset.columns = dataset.columns.filter((column) => column.filled > 0 || !isNumbered(column));
  await refineTypes(duck, dataset, before);
  return dataset;
}
