/** The JSON that pandas and GeoParquet's writers keep in the metadata of a Parquet or Arrow file. */

import { GraphfoldError, messageOf } from "../../util/errors.js";
import { tryParseJson } from "../../util/json.js";
import { quoted } from "../../util/wording.js";

export type Metadata = Map<string, string> | null | undefined;

/** Metadata that is not JSON is some other program's, under the same key. */
export function jsonIn<T>(metadata: Metadata, key: string): Partial<T> | undefined {
  return tryParseJson(metadata?.get(key) ?? "") ?? undefined;
}

/** Polars writes 128-bit integers, which Arrow's format does not have. `suspects` are the columns that may hold them. */
export function unreadableArrow(problem: string, error: unknown, suspects: string[] = []): GraphfoldError {
  const cause = messageOf(error);
  const place = suspects.length > 0 ? ` in ${suspects.map((name) => quoted(name)).join(" or ")}` : "";
  const advice = /^128 must be/.test(cause)
    ? `: it has a 128-bit integer${place}. Cast that column to Int64 or String`
    : ` (${cause}). Write it again`;
  return new GraphfoldError("rejected", `${problem}${advice}.`);
}

export interface RangeIndex {
  name: string;
  start: number;
  stop: number;
  step: number;
}

/** pandas stores an index of evenly spaced integers as no column. One with a name is data, such as the ids. */
export function rangeIndexOf(metadata: Metadata, columns: string[]): RangeIndex | undefined {
  const index = jsonIn<{ index_columns: Partial<RangeIndex>[] }>(metadata, "pandas")?.index_columns?.[0];
  const isRange = typeof index?.name === "string" && [index.start, index.stop, index.step].every(Number.isSafeInteger);
  return isRange && !columns.includes(`${index.name}`) ? (index as RangeIndex) : undefined;
}

/** A program that filters or splits a table may keep its metadata, whose index is then that of other rows. */
export function fitsRows({ start, stop, step }: RangeIndex, rows: number): boolean {
  return Math.max(0, Math.ceil((stop - start) / step)) === rows;
}

export interface GeoColumn {
  encoding?: string;
  geometry_types?: string[];
  /** Absent, it is longitude and latitude. Null, it is unknown. */
  crs?: { type?: string; id?: { authority: string; code: string | number } } | null;
}

export function geoColumnOf(metadata: Metadata, name: string): GeoColumn | undefined {
  const columns = jsonIn<{ columns: Record<string, GeoColumn> }>(metadata, "geo")?.columns;
  return columns && Object.hasOwn(columns, name) ? columns[name] : undefined;
}

/** Degrees on another datum are no point that a server has. */
function sridOf({ crs }: GeoColumn): number | undefined {
  if (crs === undefined || /^(EPSG:(4326|4979)|OGC:CRS84h?)$/.test(`${crs?.id?.authority}:${crs?.id?.code}`))
    return 4326;
  return crs === null || crs.type === "ProjectedCRS" ? 7203 : undefined;
}

/**
 * SQL for a POINT's text, where all of the column's shapes are points. `text` gives a shape as WKT or, in GeoArrow's
 * encoding, as JSON.
 */
export function pointIn(column: GeoColumn | undefined, text: string): string | undefined {
  const shapes = Array.isArray(column?.geometry_types) ? column.geometry_types : [];
  const srid = column && sridOf(column);
  if (!srid || shapes.length === 0 || !shapes.every((shape) => /^Point( Z)?$/.test(shape))) return undefined;
  if (column.encoding !== "point") return `('SRID=${srid};' || ${text})`;
  const axes = [..."xyz"].map((axis) => `json_extract_string(${text}, '${axis}')`);
  return `CASE WHEN ${text} IS NOT NULL THEN 'SRID=${srid};POINT(' || concat_ws(' ', ${axes}) || ')' END`;
}
