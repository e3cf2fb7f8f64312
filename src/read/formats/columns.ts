/** Cells for values that bring their own types, as those of Parquet, Arrow and SQL expressions do. */
import type { InputFile } from "../../plan/plan.js";
import type { SourceColumn } from "../../sources/databases/database.js";
import { at } from "../../util/lists.js";
import { shortFloatText } from "../../values/float32.js";
import { fieldOf } from "../../values/macros.js";
import { PLAIN_FORMAT, type TextFormat } from "../../values/text.js";
import { itemType, SCALARS, type Scalar, scalarFor } from "../../values/types.js";
import { type Cell, loosely, matchColumns, type WantedFields } from "./format.js";

/** A source writes numbers and times in its own way, whatever the options say. Only a word such as `infinity` can be missing. */
function formatFor(type: Scalar, { nullValues, nullTimes = nullValues }: TextFormat): TextFormat {
  return SCALARS[type].isTemporal ? { ...PLAIN_FORMAT, nullValues: nullTimes } : PLAIN_FORMAT;
}

const isLongDecimal = (sqlType: string): boolean => sqlType.startsWith("DECIMAL") && scalarFor(sqlType) === "STRING";

/** In JSON a decimal would be a float, so one that a float cannot hold is made text. A 32-bit float goes by way of its text. Both hold at any depth. */
export function exactInJson(sql: string, sqlType: string): string {
  const [asText, exact] = ["VARCHAR", "DOUBLE"].map((float) =>
    sqlType.replace(/"[^"]*"|'[^']*'|DECIMAL\(\d+,\d+\)|(?<=^|[ (])FLOAT(?=$|[,)[])/g, (part) =>
      part === "FLOAT" ? float : isLongDecimal(part) ? "VARCHAR" : part,
    ),
  );
  return exact === sqlType ? sql : `(${sql})::${asText}::${exact}`;
}

export function cellOf(column: string, sqlType: string, textFormat: TextFormat): Cell {
  const [, item = "", brackets] = /^(.*?)(\[\d*\])?$/s.exec(sqlType) ?? [];
  const native = { sql: column, type: sqlType };
  if (/^(STRUCT|MAP|UNION|JSON|VARIANT)|\]$/.test(item))
    return {
      form: "json",
      sql: `json_given(to_json(${exactInJson(column, sqlType)}))`,
      type: "STRING",
      format: textFormat,
      native,
    };
  const type = scalarFor(item);
  const caveat = isLongDecimal(item)
    ? `is ${item}, which a float cannot hold exactly, so it is stored as text. Declare it a FLOAT to round it`
    : undefined;
  const cell = { type, format: item === "VARCHAR" ? textFormat : formatFor(type, textFormat), native, caveat };
  // Some writers store text as bytes. Other bytes come out escaped.
  const text = (value: string): string => {
    if (item === "BLOB") return `coalesce(try(decode(${value})), ${value}::VARCHAR)`;
    return item === "FLOAT" ? `(${shortFloatText(value)})` : `${value}::VARCHAR`;
  };
  const isExact = /^(BOOLEAN|DOUBLE|BIGINT|U?(TINYINT|SMALLINT|INTEGER))$/.test(item);
  if (brackets) {
    const sql = `list_transform(${column}, lambda member: ${text("member")})`;
    const items = isExact ? `${column}::${item}[]` : item === "FLOAT" ? `${sql}::DOUBLE[]` : undefined;
    return {
      ...cell,
      form: "list",
      sql,
      items,
      json: `to_json(${item === "BLOB" || caveat ? sql : item === "FLOAT" ? items : column})`,
    };
  }
  return { ...cell, form: "text", sql: text(column), exact: isExact ? column : undefined };
}

/** For a column of Parquet or Arrow, which spares its zoned times a second parse. */
export function fromFrame(cell: Cell): Cell {
  return cell.type === "DATETIME" ? { ...cell, format: { ...cell.format, hasCanonicalZones: true } } : cell;
}

/** The cell of each wanted field: a column, or with a dot path a part of one. */
export function matchCells(file: InputFile, names: string[], all: Cell[], wanted: WantedFields): Map<string, Cell> {
  const cells = new Map<string, Cell>();
  const flat: WantedFields = new Map();
  for (const [field, isRequired] of wanted) {
    const root = all[names.findIndex((name) => loosely(field).startsWith(`${loosely(name)}.`))];
    if (root?.form !== "json" || names.includes(field)) flat.set(field, isRequired);
    else cells.set(field, { ...root, native: undefined, sql: fieldOf(root.sql, field.slice(field.indexOf(".") + 1)) });
  }
  for (const [field, position] of matchColumns(file, names, flat)) cells.set(field, at(all, position));
  return cells;
}

/** For a column of text that stands for a value of this type. */
export function spooledCell(sql: string, { type, caveat }: Omit<SourceColumn, "name">, format: TextFormat): Cell {
  if (type === "JSON") return { form: "json", sql: `try_cast(${sql} AS JSON)`, type: "STRING", format };
  const item = itemType(type);
  const scalar = item ?? (type as Scalar);
  const cell = { type: scalar, caveat, format: scalar === "STRING" ? format : formatFor(scalar, format) };
  if (!item) return { ...cell, form: "text", sql };
  // A PostgreSQL array of any type may have several dimensions. The NULL item makes such a list a reject.
  const items = `CASE WHEN prefix(${sql}, '[[') THEN [NULL] ELSE from_json(${sql}, '["VARCHAR"]') END`;
  return { ...cell, form: "list", sql: items, json: `${sql}::JSON` };
}
