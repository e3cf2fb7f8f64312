import { literal } from "../../duckdb/sql.js";
import type { Target } from "../../plan/expr.js";
import { tagged } from "../../values/encoding.js";
import { KEEP_AS_JSON } from "../../values/parse/json.js";
import { plainFloats } from "../../values/shortcuts.js";
import { adviceSql, parseSql, splitList } from "../../values/sqlparsers.js";
import { listDelimiterOf, type TextFormat } from "../../values/text.js";
import type { FixedType, Restriction, Scalar, ValueType } from "../../values/types.js";
import { itemType, RESTRICTIONS, SCALARS } from "../../values/types.js";
import type { Cell } from "../formats/format.js";

export interface Conversion {
  /** NULL where the cell is missing or unreadable. */
  value: string;
  /** True where the cell holds something, so that a NULL value is a reject. Absent if the conversion cannot fail. */
  isGiven?: string;
  expected?: string;
  /** SQL for what to do about this value, or NULL. */
  advice?: string;
}

export function ownType({ form, type, standsFor }: Cell): ValueType {
  return form === "json" ? (standsFor ?? "ANY") : form === "list" ? `${type}[]` : type;
}

/** NULL for a list or an object. */
export function asText({ form, sql }: Cell): string {
  return form === "text" ? sql : form === "json" ? `json_text(${sql})` : "NULL::VARCHAR";
}

/** The value as the source has it. It is NULL only for a missing value. */
export function writtenJson({ form, sql, json }: Cell): string {
  return form === "json" ? sql : `CASE WHEN ${sql} IS NOT NULL THEN ${json ?? `to_json(${sql})`} END`;
}

/** A value that does not convert to its own type stays as the source has it. */
export function asJson(cell: Cell): string {
  if (cell.form === "json") return cell.sql;
  const { value, isGiven } = convert(cell, ownType(cell));
  return isGiven
    ? `coalesce(to_json(${value}), CASE WHEN ${isGiven} THEN ${writtenJson(cell)} END)`
    : `to_json(${value})`;
}

/** A JSON number with a fraction may have been rounded by its parser, so a large one is no integer. */
function textFor(type: Scalar, json: string, { decimalSeparator }: TextFormat): string {
  const text = `json_text(${json})`;
  if (type === "STRING" || type === "POINT") return `coalesce(${text}, json(json_given(${json}))::VARCHAR)`;
  if (type !== "INT" && type !== "FLOAT") return text;
  const number = decimalSeparator === "," ? `replace(${text}, '.', ',')` : text;
  return `CASE WHEN json_kind(${json}) <> 'FLOAT' THEN ${text} WHEN ${type === "FLOAT" || `is_small(${json})`} THEN ${number} END`;
}

function toScalar(cell: Cell, type: Scalar, only?: Restriction): Conversion {
  const parser = only ? RESTRICTIONS[only] : SCALARS[type];
  const { form, sql, format } = cell;
  const expected = parser.expected(format);
  const text = form === "json" ? textFor(type, sql, format) : asText(cell);
  if (type === "STRING" && !only && form === "list") return { value: `(${writtenJson(cell)})::VARCHAR` };
  if (type === "STRING" && !only)
    return form === "text" ? { value: sql } : { value: text, isGiven: `${sql} IS NOT NULL`, expected };
  // Quotes cannot make a marker such as NA a number, so here it is missing even when quoted.
  const isEmpty = `(is_blank(${asText(cell)}) OR ${asText(cell)} IN (${["", ...format.nullValues].map(literal)}))`;
  const isGiven =
    form === "text"
      ? `NOT ${isEmpty}`
      : `CASE WHEN ${asText(cell)} IS NULL THEN ${sql} IS NOT NULL ELSE NOT ${isEmpty} END`;
  const parsed = parseSql(text, type, format, only);
  const value = format.nullValues.length > 0 ? `CASE WHEN ${isGiven} THEN ${parsed} END` : parsed;
  return {
    value: cell.integer ? `coalesce(${cell.integer}, ${value})` : value,
    isGiven,
    expected,
    advice: adviceSql(asText(cell), type),
  };
}

function toList(cell: Cell, item: Scalar, only?: Restriction): Conversion {
  const parser = only ? RESTRICTIONS[only] : SCALARS[item];
  const { form, sql, format } = cell;
  const split = splitList(asText(cell), format, item !== "STRING");
  const member = textFor(item, "member", format);
  const unlessList = item === "STRING" ? `CASE WHEN NOT prefix(member::VARCHAR, '[') THEN ${member} END` : member;
  const members = `list_transform(json_extract(${sql}, '$[*]'), lambda member: ${unlessList})`;
  const fromJson = `CASE WHEN json_kind(${sql}) = 'LIST' THEN ${members} ELSE ${split} END`;
  const texts = { text: split, list: sql, json: fromJson }[form];
  const delimiter = listDelimiterOf(format);
  const kind =
    form === "text"
      ? `a list split by ${delimiter} or one of quoted items in brackets (see list_delimiter)`
      : "a list without nulls or inner lists";
  const items =
    (!only && item === cell.type && cell.items) ||
    `list_transform(${texts}, lambda item: ${parseSql(format.trims ? "stripped(item)" : "item", item, format, only)})`;
  const floats = item === "FLOAT" && !only && form === "text" && plainFloats(sql, format);
  const value = floats ? `coalesce(${floats}, whole_list(${items}))` : `whole_list(${items})`;
  const expected = `${kind}, each item ${parser.expected(format)}`;
  const advice = form === "text" ? undefined : literal(KEEP_AS_JSON);
  const list = { value, isGiven: `${sql} IS NOT NULL`, expected, advice };
  const { variant } = SCALARS[item];
  if (!variant) return list;
  const isAlike = `list_unique(list_transform(items, lambda item: ${variant.of("item")})) < 2`;
  const alike = `list_transform([${value}], lambda items: CASE WHEN ${isAlike} THEN items END)[1]`;
  return { ...list, value: alike, expected: `${list.expected}; ${variant.rule}` };
}

function toAny(cell: Cell): Conversion {
  if (ownType(cell) === "ANY") {
    const expected = "text, a 64-bit number, a boolean or a list of one of those";
    return {
      value: `json_tagged(${cell.sql})`,
      isGiven: `${cell.sql} IS NOT NULL`,
      expected,
      advice: literal(KEEP_AS_JSON),
    };
  }
  const type = ownType(cell) as FixedType;
  const own = convert(cell, type);
  return { ...own, value: `list_transform([${own.value}], lambda own: ${tagged("own", type)})[1]` };
}

export function convert(cell: Cell, type: ValueType, only?: Restriction): Conversion {
  if (cell.exact && !only && type === ownType(cell)) return { value: cell.exact };
  if (type === "ANY" || type === "MAP") return toAny(cell);
  const item = itemType(type);
  return item ? toList(cell, item, only) : toScalar(cell, type as Scalar, only);
}

export function convertTo(cell: Cell, { type = "STRING", only, format, dimensions }: Target): Conversion {
  const converted = convert(format ? { ...cell, format: { ...cell.format, ...format } } : cell, type, only);
  if (!dimensions) return converted;
  return {
    value: `list_transform([${converted.value}], lambda items: CASE WHEN len(items) = ${dimensions} THEN items END)[1]`,
    isGiven: `${cell.sql} IS NOT NULL`,
    expected: `a vector of ${dimensions} numbers`,
  };
}
