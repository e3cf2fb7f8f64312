import { literal } from "../../duckdb/sql.js";
import type { InputFile } from "../../plan/plan.js";
import { REASONS } from "../../staging/staged.js";
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";
import { pointersTo } from "../../values/macros.js";
import type { FixedType } from "../../values/types.js";
import { readText, type SourceLine, splitLines } from "../decode.js";
import { insertInBatches } from "./batches.js";
import { type Cell, type Format, loosely, MOST_COLUMNS, type Table, textFormatOf } from "./format.js";
import { splitValues } from "./jsonrecords.js";

/** The keys that a field can be under, each with the pointer from there: its whole name, or a dot path's first part. */
function keysFor(field: string): [key: string, pointer: string][] {
  const [root = "", ...path] = field.split(".");
  const nested = pointersTo(path.join(".")).at(-1);
  return [[field, "''"], ...(path.length > 0 ? [[root, `${nested}`] as [string, string]] : [])];
}

/**
 * A query over `batch`, with `c0`… for the fields. A record that lacks a field's key may have it in another case or
 * with stray spaces. Those keys are listed once for each record, so a clean file pays little for this.
 */
function recordsQuery(fields: string[]): string {
  const keys = [...new Set(fields.flatMap(keysFor).map(([key]) => key))];
  const pointers = [...new Set(fields.flatMap(pointersTo))];
  const alike = (key: string): string =>
    `list_filter(inexact, lambda key: loosely(key) = ${literal(loosely(key))} AND NOT list_contains(keys, ${literal(key)}))`;
  const cells = fields.map((field, index) => {
    const exact = pointersTo(field).map((pointer) => `json_given(found[${pointers.indexOf(pointer) + 1}])`);
    const inexact = keysFor(field).map(
      ([key, rest]) => `json_given(json_extract(doc, pointer(${alike(key)}[1]) || ${rest}))`,
    );
    return `coalesce(${exact}, CASE WHEN len(inexact) > 0 THEN coalesce(${inexact}) END) AS c${index}`;
  });
  const ambiguous = keys.map(
    (key) => `WHEN len(${alike(key)}) > 1 THEN ${literal(`more than one key could be ${quoted(key)}. Rename one`)}`,
  );
  const problem = `'${REASONS.badRecord}: ' || CASE
    WHEN doc IS NULL THEN 'it is not valid JSON. Check its quotes, commas and brackets'
    WHEN NOT prefix(doc::VARCHAR, '{') THEN 'it is not a JSON object'
    WHEN list_unique(keys) < len(keys) THEN 'it has the same key twice'
    WHEN len(inexact) < 2 THEN NULL ${ambiguous.join(" ")} END AS problem`;
  const isAmong = (key: string, names: string[]): string => `${key} IN (${[...names.map(literal), "NULL"]})`;
  return `SELECT ${["doc", "blank", problem, ...cells]} FROM (
    SELECT *, json_keys(doc) AS keys, ${fields.length > 0 ? `json_extract(doc, [${pointers}])` : "NULL"} AS found,
      list_filter(keys, lambda key: if(${isAmong("key", keys)}, false, ${isAmong("loosely(key)", keys.map(loosely))})) AS inexact
    FROM (SELECT text = '' AS blank, try_cast(text AS JSON) AS doc FROM batch))`;
}

/** The library's `rows` say which types they wrote as text. A field has an entry for each. */
function typeOf({ options }: InputFile, field: string): Partial<Cell> {
  const entries = options.types?.filter((entry) => loosely(entry?.name ?? "") === loosely(field)) ?? [];
  const types = [...new Set(entries.map((entry) => entry?.type as FixedType))];
  if (types.length < 2) return { standsFor: types[0] };
  return { needsType: { reason: `has values of the types ${types.join(" and ")}. Declare its type` } };
}

/** Records are cut here, where their lines are known, and parsed by DuckDB, which keeps 64-bit integers. */
async function open(file: InputFile, fields: string[], isByLine: boolean): Promise<Table | undefined> {
  let start = "";
  for await (start of readText(file)) if (start.trim()) break;
  if (!start.trim()) return undefined;
  // Line by line, a broken record spoils only itself. An array or indented JSON is that, whatever the file is called.
  const hasLines = file.options.isByLine || (isByLine && !/^\s*(\[|\{[ \t]*[\r\n])/.test(start));
  const records = (): AsyncIterable<SourceLine[]> => (hasLines ? splitLines(file, readText(file)) : splitValues(file));
  const format = textFormatOf(file.options);
  const whole: Cell = { form: "json", sql: "doc", type: "STRING", format };
  return {
    whole,
    cells: new Map(fields.map((field, index) => [field, { ...whole, ...typeOf(file, field), sql: `c${index}` }])),
    records,
    insert: (duck, statement) =>
      insertInBatches(duck, records(), ["text"], ({ text }) => [text.trim()], statement(recordsQuery(fields))),
  };
}

const jsonFormat = (isByLine: boolean): Format => ({
  open: (_, file, wanted) => open(file, [...wanted.keys()], isByLine),
  // Any record may bring a new key, so all are read.
  async describe(duck, file) {
    const table = await open(file, [], isByLine);
    await duck.run("CREATE OR REPLACE TABLE keys (names VARCHAR[])");
    await table?.insert(duck, (records) => `INSERT INTO keys SELECT json_keys(doc) FROM (${records})`);
    const keys = await duck.rows<{ name: string }>(
      `SELECT name FROM (SELECT rowid AS record, unnest(names) AS name, unnest(range(len(names))) AS position FROM keys)
       GROUP BY name ORDER BY min([record, position]) LIMIT ${MOST_COLUMNS + 1}`,
    );
    if (keys.length > MOST_COLUMNS)
      refuse(`${file.name} has over ${MOST_COLUMNS} different keys, the limit. Write its manifest with any_key.`);
    return { columns: keys.map(({ name }) => name) };
  },
});

export const JSON_VALUES: Format = jsonFormat(false);
export const JSON_LINES: Format = jsonFormat(true);
