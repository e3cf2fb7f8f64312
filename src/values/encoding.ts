import { type FixedType, itemType, SCALARS, type Scalar, sqlType, type ValueType } from "./types.js";

/**
 * A value as JSON, which needs its column's type to be read. Integers past 2^53, and floats that are not finite, are
 * strings. An ANY column holds a `Tagged` as JSON text, and a MAP column a list of names, each followed by one. A writer
 * gets a long list of floats as a typed array.
 */
export type Json = null | string | number | boolean | Json[] | Float64Array;
export type Tagged = [type: FixedType, value: Json];

/** SQL for the JSON text of a value, or NULL. */
export function jsonOf(sql: string, type: ValueType): string {
  const item = itemType(type);
  if (item) {
    const items = `array_to_string(list_transform(${sql}, lambda item: ${jsonOf("item", item)}), ',')`;
    return `CASE WHEN ${sql} IS NOT NULL THEN concat('[', ${items}, ']') END`;
  }
  return type === "ANY" || type === "MAP" ? sql : SCALARS[type as Scalar].toJson(sql);
}

/** SQL for a value as an ANY column holds it. */
export function tagged(sql: string, type: FixedType): string {
  return `('["${type}",' || ${jsonOf(`(${sql})`, type)} || ']')`;
}

export function untagged(sql: string, type: FixedType): string {
  return `try_cast(json_extract_string(${sql}, '$[1]${itemType(type) ? "[*]" : ""}') AS ${sqlType(type)})`;
}

/**
 * SQL for the integer that a float's text equals exactly, or NULL. To a constraint the two are one value, so 1e16 is
 * 10000000000000000. Where the cast is out of range, there is no such integer.
 */
export function equalInteger(text: string): string {
  const float = `try_cast(${text} AS DOUBLE)`;
  return `CASE WHEN ${float} = trunc(${float}) THEN try_cast(${float} AS BIGINT) END`;
}

/** Arguments of `concat` that write the columns as a JSON array. */
export function jsonArray(columns: { type: ValueType }[]): string {
  const values = columns.map(({ type }, index) => `coalesce(${jsonOf(`p${index}`, type)}, 'null')`);
  return ["'['", values.join(", ',', "), "']'"].filter(Boolean).join();
}

/** Of a MAP. It is no JSON object, since V8 would make a class for each combination of names. */
export function forEachEntry(map: Json, visit: (name: string, value: Tagged) => void): void {
  const items = (map ?? []) as Json[];
  for (let index = 0; index < items.length; index += 2) visit(items[index] as string, items[index + 1] as Tagged);
}

/** A query for each `name` that a MAP column has. */
export function namesInMaps(sql: string, from: string): string {
  const names = `list_filter(json_extract_string(${sql}, '$[*]'), lambda item, place: place % 2 = 1)`;
  return `SELECT DISTINCT unnest(${names}) AS name FROM ${from} ORDER BY name`;
}
