import type { Field } from "@uwdata/flechette";
import type { Duck } from "../../duckdb/duck.js";
import { literal, numbered, parquet } from "../../duckdb/sql.js";
import type { InputFile } from "../../plan/plan.js";
import { VectorCells } from "../../staging/cells.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { LARGEST_RECORD_BYTES, RECORD_TOO_LARGE, type SourceLines } from "../decode.js";
import type { RowPlan } from "../scan/rowpacker.js";
import { cellOf, exactInJson, fromFrame, matchCells } from "./columns.js";
import { type Cell, checkWidth, type Format, type Table, textFormatOf } from "./format.js";
import { geoColumnOf, pointIn } from "./framemetadata.js";
import { findBulky, insertPacked } from "./parquetbulk.js";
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

/** To begin again further on costs about as much as reading so many rows does. */
const ROWS_WORTH_A_SEEK = 30_000;

/** `queryFrom` gives the text of each row, from one on. */
async function* recordsOf(
  duck: Duck,
  queryFrom: (first: number) => string,
  wanted: () => number,
): AsyncGenerator<SourceLines> {
  for (let row = 0, seeks = true; seeks; ) {
    const gap = wanted() - row;
    yield { length: gap, at: () => undefined };
    [row, seeks] = [row + gap, false];
    for await (const { rows, vectors } of duck.batches(queryFrom(row))) {
      const [texts, line] = [new VectorCells("STRING", at(vectors, 0)), row + 1];
      yield { length: rows, at: (index) => ({ line: line + index, text: texts.json(index) as string }) };
      row += rows;
      seeks = wanted() - row > ROWS_WORTH_A_SEEK;
      if (seeks) break;
    }
  }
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
    const indexed = index ? `, (${index.start} + file_row_number * ${index.step})::BIGINT AS c${columns.length}` : "";
    const from = `(SELECT *${indexed} FROM ${inFile})`;
    const types = await duck.rows<{ column_type: string }>(`DESCRIBE FROM ${from}`).catch(unreadable(file));
    const [format, fields] = [textFormatOf(file.options), await arrowFieldsOf(file, schema)];
    const [all, entries, computed] = [[] as Cell[], [] as string[], new Map<number, string>()];
    for (const [place, { column_type }] of types.entries()) {
      const [{ name = "", rounded } = {}, stored] = [columns[place], { sql: `c${place}`, sqlType: column_type }];
      const typed = await typedColumn(stored, name, schema, fields.get(name));
      // A conversion names its input many times, so a value that takes work is computed once, as a column.
      if (typed !== stored) computed.set(place, `${typed.sql} AS t${place}`);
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
    const used = new Set(cells.values());
    const isPlain = (cell: Cell, place: number): boolean => used.has(cell) && !computed.has(place);
    const plain = new Map(
      all.flatMap((cell, place) => (isPlain(cell, place) ? [[place, at(types, place).column_type] as const] : [])),
    );
    const bulky = await findBulky(duck, file, schema, plain).catch(unreadable(file));
    for (const [position, { place }] of bulky.entries()) at(all, place).position = position;
    for (const [place, column] of columns.entries()) {
      const { form, sql: own } = at(all, place);
      const fault = form === "json" && faultOf(file, column);
      if (fault && [...cells.values()].some(({ sql }) => sql.includes(own))) refuse(fault);
    }
    const texts = [...plain.keys()]
      .map((place) => at(all, place))
      .filter(({ form, type }) => form === "text" && type === "STRING");
    const size = `list_sum([${[0, ...texts.map(({ sql }) => `strlen(${sql})`)]}])`;
    const rows = {
      stored: inFile,
      typed: computed.size > 0 ? `(SELECT *, ${[...computed.values()]} FROM ${from})` : from,
      problem: `CASE WHEN ${size} > ${LARGEST_RECORD_BYTES} THEN '${RECORD_TOO_LARGE}' END`,
    };
    const asStored = `json_object(${names.map((name, place) => `${literal(name)}, c${place}`)})::VARCHAR`;
    let plans: RowPlan[] = [];
    const table: Table = {
      cells,
      whole: { form: "json", sql: `json_object(${entries})`, type: "STRING", format },
      faultOfWhole: columns.map((column) => faultOf(file, column)).find(Boolean),
      pack(given) {
        plans = given;
      },
      async insert(own, statement) {
        const { records, holdings } = await insertPacked(own, rows, bulky, plans, statement).catch(unreadable(file));
        table.holdings = holdings;
        return records;
      },
      unpacked: () => ({
        insert: async (own, statement) => (await insertPacked(own, rows, bulky, [], statement)).records,
      }),
      records: (_, next = () => 0) =>
        recordsOf(
          duck,
          (first) => `SELECT ${asStored} FROM (SELECT *${indexed} FROM ${inFile} WHERE file_row_number >= ${first})`,
          next,
        ),
    };
    return table;
  },
};
