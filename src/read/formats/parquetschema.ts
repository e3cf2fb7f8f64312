import type { Field } from "@uwdata/flechette";
import type { Duck } from "../../duckdb/duck.js";
import { exactPath } from "../../duckdb/sql.js";
import type { InputFile } from "../../plan/plan.js";
import { compressionOf } from "../../sources/bytes.js";
import { GraphfoldError, messageOf, refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { fitsRows, type RangeIndex, rangeIndexOf, unreadableArrow } from "./framemetadata.js";

/** DuckDB reads a longer decimal as a double. */
const MOST_DIGITS = 38;
const ARROW_SCHEMA = "ARROW:schema";

export interface ParquetSchema {
  columns: {
    name: string;
    /** The number of its first column in the file, where each field of a struct is one. */
    leaf: number;
    /** The type of a decimal in the column that cannot be read exactly. */
    rounded?: string;
    /** A field of a struct in the column that differs from another only in case, which DuckDB would rename. */
    renamed?: string;
    /** It has values of 16 bytes with no type, which is how Polars stores a 128-bit integer. */
    mayBeInt128?: boolean;
  }[];
  metadata: Map<string, string>;
  index?: RangeIndex;
}

/** An error of the disk that DuckDB spills to is not the file's. */
export function isUnreadable(error: unknown): boolean {
  const message = messageOf(error);
  return (
    /^(Invalid|IO|Not implemented|Conversion|TProtocol|Serialization)/.test(message) && !/space|write/i.test(message)
  );
}

/** For `.catch`. */
export const unreadable = (file: InputFile) => (error: unknown) => {
  if (!isUnreadable(error)) throw error;
  const cause = messageOf(error).split("\n", 1);
  throw new GraphfoldError("rejected", `${file.name} cannot be read as Parquet (${cause}). Write it again.`);
};

/** DuckDB renames columns that differ only in case, so the names come from the file's own schema tree. */
export async function readSchema(duck: Duck, file: InputFile): Promise<ParquetSchema> {
  if (compressionOf(file) !== "none") refuse(`${file.name} is Parquet, which is read in place. Decompress it.`);
  const ask = <Row>(query: string): Promise<Row[]> => duck.rows<Row>(query).catch(unreadable(file));
  const path = exactPath(file.path);
  const [, ...tree] = await ask<{ name: string; children: number; rounded: string | null; isBare: boolean }>(
    `SELECT name, coalesce(num_children, 0) AS children,
       CASE WHEN precision > ${MOST_DIGITS} THEN format('DECIMAL({},{})', precision, scale) END AS rounded,
       type = 'FIXED_LEN_BYTE_ARRAY' AND type_length::VARCHAR = '16' AND logical_type IS NULL AND converted_type IS NULL AS isBare
     FROM parquet_schema(${path})`,
  );
  const columns: ParquetSchema["columns"] = [];
  /** The groups that the walk is inside, each with how many of its fields are to come. */
  const groups: { left: number; names: Set<string> }[] = [];
  let leaf = 0;
  for (const { name, children, rounded, isBare } of tree) {
    const group = groups.at(-1);
    if (!group) columns.push({ name, leaf });
    if (children === 0) leaf++;
    const column = at(columns, columns.length - 1);
    if (rounded) column.rounded = rounded;
    if (isBare) column.mayBeInt128 = true;
    // DuckDB ignores the case of ASCII letters only.
    const folded = name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
    if (group?.names.has(folded)) column.renamed = name;
    group?.names.add(folded);
    if (group) group.left--;
    groups.push({ left: children, names: new Set() });
    while (groups.at(-1)?.left === 0) groups.pop();
  }
  const entries = await ask<{ key: string; value: string }>(
    `SELECT key::VARCHAR AS key, try(decode(value)) AS value FROM parquet_kv_metadata(${path})
     WHERE key::VARCHAR IN ('${ARROW_SCHEMA}', 'pandas', 'geo')`,
  );
  const metadata = new Map(entries.map(({ key, value }) => [key, value]));
  const index = rangeIndexOf(
    metadata,
    columns.map(({ name }) => name),
  );
  const fits = index && fitsRows(index, await duck.number(`SELECT num_rows FROM parquet_file_metadata(${path})`));
  return { columns, metadata, index: fits ? index : undefined };
}

/** By name, the fields of the Arrow table that the file was written from. */
export async function arrowFieldsOf(
  file: InputFile,
  { metadata, columns }: ParquetSchema,
): Promise<Map<string, Field>> {
  const encoded = metadata.get(ARROW_SCHEMA);
  if (!encoded) return new Map();
  const { fieldsIn } = await import("./frametypes.js");
  try {
    return new Map(fieldsIn(Buffer.from(encoded, "base64")).map((field) => [field.name, field]));
  } catch (error) {
    // Without the schema, a duration would load as a number, and a 128-bit integer as bytes.
    const suspects = columns.flatMap(({ name, mayBeInt128 }) => (mayBeInt128 ? name : []));
    throw unreadableArrow(`The Arrow schema in ${file.name} cannot be read`, error, suspects);
  }
}
