import { type Column, type FixedType, itemType, type Scalar, type ValueType } from "../plan/plan.js";

/** A DATETIME is ISO text, since DuckDB's timestamps keep neither an offset nor the lack of one. */
const SQL_TYPES: Record<Scalar | "ANY" | "MAP", string> = {
  STRING: "VARCHAR",
  INT: "BIGINT",
  FLOAT: "DOUBLE",
  BOOL: "BOOLEAN",
  DATE: "DATE",
  DATETIME: "VARCHAR",
  ANY: "VARCHAR",
  MAP: "VARCHAR",
};

/** Of a DATETIME's text. */
export function hasZone(moment: string): boolean {
  return /T.*[+-]/.test(moment);
}

export function sqlType(type: ValueType): string {
  const item = itemType(type);
  return item ? `${SQL_TYPES[item]}[]` : SQL_TYPES[type as Scalar];
}

/**
 * A value as JSON, which needs its column's type to be read. Integers past 2^53, and floats that are not finite, are
 * strings. An ANY column holds a `Tagged` as JSON text, and a MAP column a list of names, each followed by one.
 */
export type Json = null | string | number | boolean | Json[];
export type Tagged = [type: FixedType, value: Json];

/** SQL for the JSON text of a value, or NULL. */
function jsonOf(sql: string, type: ValueType): string {
  const item = itemType(type);
  if (item) {
    const items = `array_to_string(list_transform(${sql}, lambda item: ${jsonOf("item", item)}), ',')`;
    return `CASE WHEN ${sql} IS NOT NULL THEN concat('[', ${items}, ']') END`;
  }
  const bareIf = (test: string): string => `CASE WHEN ${test} THEN ${sql}::VARCHAR ELSE '"' || ${sql} || '"' END`;
  if (type === "INT") return bareIf(`${sql} BETWEEN ${Number.MIN_SAFE_INTEGER} AND ${Number.MAX_SAFE_INTEGER}`);
  if (type === "FLOAT") return bareIf(`isfinite(${sql})`);
  if (type === "DATE" || type === "DATETIME") return `('"' || ${sql} || '"')`;
  return type === "STRING" ? `to_json(${sql})::VARCHAR` : `${sql}::VARCHAR`;
}

/** SQL for a value as an ANY column holds it. */
export function tagged(sql: string, type: FixedType): string {
  return `('["${type}",' || ${jsonOf(`(${sql})`, type)} || ']')`;
}

export function untagged(sql: string, type: FixedType): string {
  return `try_cast(json_extract_string(${sql}, '$[1]${itemType(type) ? "[*]" : ""}') AS ${sqlType(type)})`;
}

/** A row's `pos` is its record's number times this, plus its place among that record's rows. */
export const ROWS_PER_RECORD = 2 ** 28;

function jsonValues(columns: Column[]): string[] {
  return columns.map(({ type }, index) => `coalesce(${jsonOf(`p${index}`, type)}, 'null')`);
}

/** Arguments of `concat` that spell the columns as a JSON array. */
export function jsonArray(columns: Column[]): string {
  return ["'['", jsonValues(columns).join(", ',', "), "']'"].filter(Boolean).join();
}

/** Arguments of `concat` that spell the columns as a shard's line has them. */
export function jsonCells(columns: Column[]): string {
  return [`',${columns.length},'`, ...jsonValues(columns).map((value) => `${value}, ','`)].join();
}

/** Of a MAP. It is no JSON object, as it is in format 1, since V8 would make a class for each combination of names. */
export function forEachEntry(map: Json, visit: (name: string, value: Tagged) => void): void {
  const items: Json[] = Array.isArray(map) ? map : Object.entries(Object(map) as Record<string, Json>).flat();
  for (let index = 0; index < items.length; index += 2) visit(items[index] as string, items[index + 1] as Tagged);
}
