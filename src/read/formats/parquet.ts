import type { Field } from "@uwdata/flechette";
import type { Duck } from "../../duckdb/duck.js";
import { literal, numbered, parquet } from "../../duckdb/sql.js";
import type { Holdings, InputFile } from "../../plan/plan.js";
import { VectorCells } from "../../staging/cells.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { mapAtOnce } from "../../util/schedule.js";
import { quoted } from "../../util/wording.js";
import { LARGEST_RECORD_BYTES, RECORD_TOO_LARGE, type SourceLines } from "../decode.js";
import type { RowPlan } from "../scan/rowpacker.js";
import { cellOf, exactInJson, fromFrame, matchCells } from "./columns.js";
import { type Cell, checkWidth, type Format, type Table, textFormatOf } from "./format.js";
import { geoColumnOf, pointIn } from "./framemetadata.js";
import { findBulky, insertParquet, type ParquetLayout } from "./parquetbulk.js";
import { arrowFieldsOf, isUnreadable, type ParquetSchema, readSchema, unreadable } from "./parquetschema.js";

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

/** The ways to insert a file's records. Files of one layout share a statement, in which DuckDB reads them side by side. */
class ParquetTable {
  holdings: Holdings[][] = [];
  private rows: RowPlan[] = [];

  constructor(
    private readonly file: InputFile,
    private readonly layout: ParquetLayout,
  ) {}

  pack(rows: RowPlan[]): void {
    this.rows = rows;
  }

  unpacked(): Pick<Table, "insert"> {
    return new ParquetTable(this.file, this.layout);
  }

  insert(duck: Duck, statement: (records: string) => string): Promise<number> {
    return this.read(duck, [this.file], statement).catch(unreadable(this.file));
  }

  async insertAll(duck: Duck, files: InputFile[], statement: (records: string) => string): Promise<number[]> {
    await this.read(duck, files, statement).catch(async (error: unknown) => {
      // DuckDB's message need not say which file is damaged.
      if (isUnreadable(error))
        for (const file of files) await this.read(duck, [file], statement).catch(unreadable(file));
      throw error;
    });
    return mapAtOnce(files, 1, ({ path }) => duck.number(`SELECT count(*) FROM ${parquet(path)}`));
  }

  private async read(duck: Duck, files: InputFile[], statement: (records: string) => string): Promise<number> {
    const { records, holdings } = await insertParquet(duck, this.layout, files, this.rows, statement);
    this.holdings = holdings;
    return records;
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
    const stored = (files: InputFile[]): string =>
      `${parquet(...files.map(({ path }) => path))} AS file(${numbered("c", columns.length)})`;
    const indexed = index ? `, (${index.start} + file_row_number * ${index.step})::BIGINT AS c${columns.length}` : "";
    const from = (files: InputFile[], first = 0): string =>
      `(SELECT *${indexed} FROM ${stored(files)}${first > 0 ? ` WHERE file_row_number >= ${first}` : ""})`;
    const types = await duck.rows<{ column_type: string }>(`DESCRIBE FROM ${from([file])}`).catch(unreadable(file));
    const [format, fields] = [textFormatOf(file.options), await arrowFieldsOf(file, schema)];
    const [all, entries, computed] = [[] as Cell[], [] as string[], new Map<number, string>()];
    for (const [place, { column_type }] of types.entries()) {
      const [{ name = "", rounded } = {}, own] = [columns[place], { sql: `c${place}`, sqlType: column_type }];
      const typed = await typedColumn(own, name, schema, fields.get(name));
      // A conversion names its input many times, so a value that takes work is computed once, as a column.
      if (typed !== own) computed.set(place, `${typed.sql} AS t${place}`);
      const [sql, { sqlType }] = [typed === own ? own.sql : `t${place}`, typed];
      const reason = `is ${rounded}, which can only be read rounded. Declare it a FLOAT, or write it as text`;
      all.push({
        ...fromFrame(cellOf(sql, sqlType, format)),
        native: { sql: own.sql, type: column_type },
        ...(sql !== own.sql && { exact: undefined, items: undefined }),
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
    const layout: ParquetLayout = {
      stored,
      typed: (files) => `(SELECT ${["*", ...computed.values()]} FROM ${from(files)})`,
      problem: `CASE WHEN ${size} > ${LARGEST_RECORD_BYTES} THEN '${RECORD_TOO_LARGE}' END`,
      bulky,
    };
    const asStored = `json_object(${names.map((name, place) => `${literal(name)}, c${place}`)})::VARCHAR`;
    return Object.assign(new ParquetTable(file, layout), {
      cells,
      whole: { form: "json", sql: `json_object(${entries})`, type: "STRING", format } satisfies Cell,
      faultOfWhole: columns.map((column) => faultOf(file, column)).find(Boolean),
      layoutKey: JSON.stringify([columns, names, types, layout.typed([]), all, file.options]),
      records: (_?: unknown, next = (): number => 0) =>
        recordsOf(duck, (first) => `SELECT ${asStored} FROM ${from([file], first)}`, next),
    });
  },
};
