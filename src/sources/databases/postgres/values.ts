import type { Scalar } from "../../../values/types.js";
import { exactNumber, GRAPH_SRIDS, geometryType, type SourceColumn, widthOf } from "../database.js";

export interface ColumnType {
  /** Of the items, for an array. */
  name: string;
  schema: string;
  modifier: number;
  isList: boolean;
}

interface Reading extends Omit<SourceColumn, "name"> {
  /** SQL for the text of a value, where the server's own text is not the one to read. */
  text?(value: string): string;
}

/** Gives the values of aggregates over `v`, which stands for each of the column's values or items. */
type Measure = (aggregates: string[]) => Promise<unknown[]>;

/** Any other type is text. */
const READINGS: Record<string, Reading> = {
  int2: { type: "INT" },
  int4: { type: "INT" },
  int8: { type: "INT" },
  oid: { type: "INT" },
  float4: { type: "FLOAT" },
  float8: { type: "FLOAT" },
  bool: { type: "BOOL" },
  date: { type: "DATE" },
  timestamp: { type: "DATETIME" },
  timestamptz: { type: "DATETIME", text: (value) => `replace(${value}::text, '+00', 'Z')` },
  time: { type: "TIME" },
  timetz: { type: "TIME" },
  interval: { type: "DURATION" },
  point: { type: "POINT", text: (value) => `'{x:' || (${value})[0] || ',y:' || (${value})[1] || '}'` },
  vector: { type: "FLOAT[]" },
  halfvec: { type: "FLOAT[]" },
};
/** PostGIS writes the shortest exact form of a coordinate, if it is allowed this many decimals. */
const ALL_DECIMALS = 25;

async function numberReading({ modifier }: ColumnType, measure: Measure): Promise<Reading> {
  const [precision, scale] = [(modifier - 4) >> 16, (modifier - 4) & 0xffff];
  const isShort = precision > 0 && precision <= (scale === 0 ? 18 : 15) && scale <= precision;
  const width = isShort ? Math.sign(scale) : (await measure([widthOf("v::numeric", "v::numeric::text")]))[0];
  return { ...exactNumber(width), text: (value) => `${value}::numeric` };
}

async function geometryReading({ schema }: ColumnType, measure: Measure): Promise<Reading> {
  const { none, cartesian, wgs84, wgs84WithHeight } = GRAPH_SRIDS;
  const call = (name: string, value: string, more = ""): string =>
    `${schema}.${name}(${value}::${schema}.geometry${more})`;
  const [hasOtherShapes, hasOtherSystems] = await measure([
    `bool_or(${call("ST_GeometryType", "v")} <> 'ST_Point' OR ${call("ST_Zmflag", "v")} % 2 = 1)`,
    `bool_or(${call("ST_SRID", "v")} NOT IN (${[none, wgs84, wgs84WithHeight]}))`,
  ]);
  const column = geometryType(hasOtherShapes, hasOtherSystems);
  const withoutSystem = column.type === "POINT" ? `'SRID=${cartesian};'` : "''";
  return {
    ...column,
    text: (value) =>
      `coalesce('SRID=' || nullif(${call("ST_SRID", value)}, ${none}) || ';', ${withoutSystem}) || ${call("ST_AsText", value, `, ${ALL_DECIMALS}`)}`,
  };
}

function readingOf(type: ColumnType, measure: Measure): Promise<Reading> | Reading {
  if (type.name === "numeric" || type.name === "money") return numberReading(type, measure);
  if (type.name === "geometry" || type.name === "geography") return geometryReading(type, measure);
  return Object.hasOwn(READINGS, type.name) ? (READINGS[type.name] as Reading) : { type: "STRING" };
}

/** A column's type in the spool, and SQL for its field there. */
export async function fieldOf(
  column: string,
  type: ColumnType,
  measure: Measure,
): Promise<Omit<SourceColumn, "name"> & { sql: string }> {
  const { text, ...reading } = await readingOf(type, measure);
  if (!type.isList) return { ...reading, sql: text?.(column) ?? column };
  // A cast to text would trim a char(n), and add a mask to an inet.
  const asPrinted = "CASE WHEN num_nonnulls(item) = 1 THEN concat(item) END";
  const item = text?.("item") ?? (reading.type === "STRING" ? asPrinted : "item");
  // A list of lists is kept whole, for the reader to judge.
  const sql = `CASE WHEN array_ndims(${column}) > 1 THEN to_json(${column}::text[])
    WHEN ${column} IS NOT NULL THEN to_json(ARRAY(SELECT (${item})::text FROM unnest(${column}) AS item)) END`;
  return { ...reading, sql, type: `${reading.type.replace("[]", "") as Scalar}[]` };
}
