import type { Field } from "@uwdata/flechette";
import { literal, numbered, parquet } from "../../duckdb/sql.js";
import type { InputFile } from "../../plan/plan.js";
import { REASONS } from "../../staging/staged.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { LARGEST_RECORD_BYTES } from "../decode.js";
import { cellOf, exactInJson, fromFrame, matchCells } from "./columns.js";
import { type Cell, checkWidth, type Format, textFormatOf } from "./format.js";
import { geoColumnOf, pointIn } from "./framemetadata.js";
import { arrowFieldsOf, type ParquetSchema, readSchema, unreadable } from "./parquetschema.js";

interface Column {
  sql: string;
  sqlType: string;
}

const namesOf = ({ columns, index }: ParquetSchema): string[] =>
  [...columns, index ?? []].flat().map(({ name }) => name);

/** The column in the type that the file's metadata gives it, where Parquet has no such type. */
async function typedColumn(stored: Column, name: string, { metadata }: ParquetSchema, field?: Field): Promise<Column> {
  const { sql, sqlType } = stored;
  const geo = geoColumnOf(metadata, name);
  const point = pointIn(geo, geo?.encoding === "point" ? `to_json(${sql})` : `${sql}::VARCHAR`);
  if (point) return { sql: point, sqlType: "POINT" };
  if (!field || !/INT|TIMESTAMP/.test(sqlType)) return stored;
  return (await import("./frametypes.js")).withFrameTypes(exactInJson(sql, sqlType), field) ?? stored;
}

/** Why the column cannot be read as JSON. No declared type reaches the values inside that. */
function faultOf(file: InputFile, { name, renamed, rounded }: ParquetSchema["columns"][number]): string | undefined {
  if (renamed)
    return `In ${file.name}, the field ${quoted(renamed)} inside ${quoted(name)} differs from another only in case. Rename one, or write the file as Arrow.`;
  return (
    rounded &&
    `In ${file.name}, ${quoted(name)} holds a ${rounded}, which can only be read rounded. Write it as text or as a float.`
  );
}

/** Its values keep their types, and a record's line is its row number. */
export const PARQUET: Format = {
  describe: async (duck, file) => ({ columns: namesOf(await readSchema(duck, file)) }),
  async open(duck, file, wanted) {
    const schema = await readSchema(duck, file);
    const { columns, index } = schema;
    checkWidth(file, columns.length);
    const names = namesOf(schema).map((name, place) => file.options.columns?.[place] ?? name);
    const inFile = `${parquet(file.path)} AS file(${numbered("c", columns.length)})`;
    const from = index
      ? `(SELECT *, (${index.start} + file_row_number * ${index.step})::BIGINT AS c${columns.length} FROM ${inFile})`
      : inFile;
    const types = await duck.rows<{ column_type: string }>(`DESCRIBE FROM ${from}`).catch(unreadable(file));
    const [format, fields] = [textFormatOf(file.options), await arrowFieldsOf(file, schema)];
    const [all, entries, computed] = [[] as Cell[], [] as string[], [] as string[]];
    for (const [place, { column_type }] of types.entries()) {
      const [{ name = "", rounded } = {}, stored] = [columns[place], { sql: `c${place}`, sqlType: column_type }];
      const typed = await typedColumn(stored, name, schema, fields.get(name));
      // A conversion names its input many times, so a value that takes work is computed once, as a column.
      if (typed !== stored) computed.push(`${typed.sql} AS t${place}`);
      const [sql, { sqlType }] = [typed === stored ? stored.sql : `t${place}`, typed];
      const reason = `is ${rounded}, which can only be read rounded. Declare it a FLOAT, or write it as text`;
      all.push({
        ...fromFrame(cellOf(sql, sqlType, format)),
        native: { sql: stored.sql, type: column_type },
        ...(sql !== stored.sql && { exact: undefined, items: undefined }),
        ...(rounded && { needsType: { reason, only: "FLOAT" } }),
      });
      entries.push(`${literal(at(names, place))}, ${exactInJson(sql, sqlType)}`);
    }
    const cells = matchCells(file, names, all, wanted);
    for (const [place, column] of columns.entries()) {
      const { form, sql: own } = at(all, place);
      const fault = form === "json" && faultOf(file, column);
      if (fault && [...cells.values()].some(({ sql }) => sql.includes(own))) refuse(fault);
    }
    const sizes = [...cells.values()].flatMap(({ form, type, sql }) =>
      form === "text" && type === "STRING" ? `strlen(${sql})` : [],
    );
    const tooLarge = `${REASONS.badRecord}: this record is over 16 MB, the limit`;
    const problem = `CASE WHEN list_sum([${[0, ...sizes]}]) > ${LARGEST_RECORD_BYTES} THEN '${tooLarge}' END`;
    const asStored = `json_object(${names.map((name, place) => `${literal(name)}, c${place}`)})`;
    const typedRows = computed.length > 0 ? `(SELECT *, ${computed} FROM ${from})` : from;
    return {
      cells,
      whole: { form: "json", sql: `json_object(${entries})`, type: "STRING", format },
      faultOfWhole: columns.map((column) => faultOf(file, column)).find(Boolean),
      insert: (own, statement) =>
        own.run(statement(`SELECT *, false AS blank, ${problem} AS problem FROM ${typedRows}`)).catch(unreadable(file)),
      async *records() {
        let line = 1;
        for await (const { text } of duck.stream<{ text: string }>(`SELECT ${asStored}::VARCHAR AS text FROM ${from}`))
          yield [{ line: line++, text }];
      },
    };
  },
};
