/** What a data frame's metadata says of its columns, beside their stored types. Parquet and Arrow files have the same. */
import { type Field, Type, tableFromIPC } from "@uwdata/flechette";
import { literal } from "../../duckdb/sql.js";
import { isTimeZone } from "../../values/dates.js";
import { type FrameType, frameValue, isPeriodOfDays } from "../../values/frames.js";
import { jsonIn } from "./framemetadata.js";

export const fieldsIn = (schema: Uint8Array): Field[] => tableFromIPC(schema).schema.fields;

export const extensionOf = ({ metadata }: Field): string | undefined => metadata?.get("ARROW:extension:name");

/** Nothing, where the stored type says all. A time in UTC, or in a zone that Node lacks, stays at the offset 0. */
export function frameTypeOf(field: Field): FrameType | undefined {
  const { type, metadata } = field;
  if (extensionOf(field) === "arrow.bool8") return { reader: "flag", detail: "", sqlType: "BOOLEAN" };
  if (extensionOf(field) === "pandas.period") {
    const detail = `${jsonIn<{ freq: string }>(metadata, "ARROW:extension:metadata")?.freq}`;
    return { reader: "period", detail, sqlType: isPeriodOfDays(detail) ? "DATE" : "TIMESTAMP" };
  }
  if (type.typeId === Type.Dictionary) return frameTypeOf({ ...field, type: type.dictionary });
  if (type.typeId === Type.Duration)
    return { reader: "duration", detail: `${1000 ** (3 - type.unit)}`, sqlType: "INTERVAL" };
  const zone = type.typeId === Type.Timestamp ? (type.timezone ?? "") : "";
  const isKept = isTimeZone(zone) && !/^((Etc\/)?UTC|Z|[+-]00:?00)$/i.test(zone);
  return isKept ? { reader: "zone", detail: zone, sqlType: "TIMESTAMP" } : undefined;
}

const LISTS: number[] = [Type.List, Type.LargeList, Type.ListView, Type.LargeListView, Type.FixedSizeList];

/** SQL for a Parquet value with each part that has a frame's type as its text, and the type that this stands for. */
export function withFrameTypes(sql: string, field: Field, depth = 0): { sql: string; sqlType: string } | undefined {
  const own = frameTypeOf(field);
  if (own) return { sql: frameValue(`${sql}::VARCHAR`, own), sqlType: own.sqlType };
  const { type } = field;
  const children: Field[] = "children" in type ? type.children : [];
  if (LISTS.includes(type.typeId) && children[0]) {
    const item = withFrameTypes(`part${depth}`, children[0], depth + 1);
    return item && { sql: `list_transform(${sql}, lambda part${depth}: ${item.sql})`, sqlType: `${item.sqlType}[]` };
  }
  if (type.typeId !== Type.Struct) return undefined;
  const parts = children.map((child, index) => {
    const stored = `struct_extract_at(${sql}, ${index + 1})`;
    return { name: child.name, stored, typed: withFrameTypes(stored, child, depth) };
  });
  if (!parts.some(({ typed }) => typed)) return undefined;
  const entries = parts.map(({ name, stored, typed }) => `${literal(name)}, ${typed?.sql ?? stored}`);
  return { sql: `CASE WHEN ${sql} IS NOT NULL THEN json_object(${entries}) END`, sqlType: "JSON" };
}
