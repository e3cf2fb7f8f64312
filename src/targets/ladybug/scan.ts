/** Reads an embedded database's tables back, as Parquet files. */
import { join } from "node:path";
import { parquet } from "../../duckdb/sql.js";
import type { Column } from "../../plan/plan.js";
import { dayText } from "../../values/dates.js";
import type { FixedType, Scalar } from "../../values/types.js";
import { type Catalog, columnName, ROW_NUMBER, readCatalog, tableName, withPlainNames } from "./catalog.js";
import { type Ladybug, textLiteral } from "./ladybug.js";

/** A node table, or the relationships of one table between two of those. */
export interface ScannedTable {
  name: string;
  ends?: [ScannedTable, ScannedTable];
  /** A row's id is its offset in the table plus this. */
  firstId: number;
  columns: Pick<Column, "name" | "type">[];
  /** SQL for its rows: `id`, a node's `key` or an edge's `source` and `target`, and the columns as `p0`…, as the fold would hold them. */
  from: string;
}

export interface Scan {
  catalog: Catalog;
  tables: ScannedTable[];
  rows: number;
}

export const noScan = (): Scan => ({ catalog: new Map(), tables: [], rows: 0 });

export const IDS_PER_TABLE: number = 2 ** 36;

const moment = (sql: string): string => `${dayText(`(${sql})::DATE`)} || 'T' || (${sql})::TIME::VARCHAR`;
const part = (unit: string, sql: string): string => `datepart('${unit}', ${sql})`;
const seconds = (sql: string): string =>
  `(3600 * ${part("hour", sql)} + 60 * ${part("minute", sql)} + 0.000001 * ${part("microsecond", sql)})`;

/** By LadybugDB's type, graphfold's, and SQL for the value. A column of any other type is another client's, and is read as text. */
const TYPES: Record<string, [Scalar, ((sql: string) => string)?]> = {
  STRING: ["STRING"],
  INT64: ["INT"],
  DOUBLE: ["FLOAT"],
  BOOL: ["BOOL"],
  DATE: ["DATE"],
  TIMESTAMP: ["DATETIME", moment],
  TIMESTAMP_TZ: ["DATETIME", (sql) => `${moment(`${sql}::TIMESTAMP`)} || '+00:00'`],
  INTERVAL: [
    "DURATION",
    (sql) =>
      `'P' || 12 * ${part("year", sql)} + ${part("month", sql)} || 'M' || ${part("day", sql)} || 'DT' || ${seconds(sql)} || 'S'`,
  ],
};

/** One of LadybugDB's types, as a manifest would name it. */
export function describeType(stored: string): string {
  const zone = stored.startsWith("TIMESTAMP_TZ") ? " in UTC" : "";
  return stored.replace(/^\w+/, (type) => TYPES[type]?.[0] ?? type) + zone;
}

export async function scan(database: Ladybug, folder: string): Promise<Scan> {
  return withPlainNames(database, async (names) => {
    const [catalog, tables] = [await readCatalog(database, names), [] as ScannedTable[]];
    const read = async (table: string, ends?: [ScannedTable, ScannedTable]): Promise<void> => {
      const { columns, key } = catalog.get(table) ?? { columns: new Map<string, string>() };
      const [path, firstId] = [join(folder, `stored-${tables.length}.parquet`), tables.length * IDS_PER_TABLE];
      const values = [...columns].map(([column, stored], index) => {
        const [isList, [type, convert] = []] = [stored.endsWith("[]"), TYPES[stored.replace(/\[]$/, "")]];
        const sql =
          isList && convert ? `list_transform(v${index}, lambda item: ${convert("item")})` : convert?.(`v${index}`);
        return {
          name: column,
          type: (type ? `${type}${isList ? "[]" : ""}` : "STRING") as FixedType,
          cypher: type ? `x.${columnName(column)}` : `CAST(x.${columnName(column)} AS STRING)`,
          sql: sql ?? `v${index}`,
        };
      });
      const pattern = ends
        ? `(a:${tableName(ends[0].name)})-[x:${tableName(table)}]->(b:${tableName(ends[1].name)})`
        : `(x:${tableName(table)})`;
      const returned = [
        ...(ends ? ["x", "a", "b"] : ["x"]).map((variable) => `offset(id(${variable})) AS ${variable}_offset`),
        ...values.map(({ cypher }, index) => `${cypher} AS v${index}`),
      ];
      await database.rows(`COPY (MATCH ${pattern} RETURN ${returned}) TO ${textLiteral(path)}`);
      const own = values.filter((value) => value.name !== ROW_NUMBER);
      const select = [
        `x_offset + ${firstId} AS id`,
        ends
          ? `a_offset + ${ends[0].firstId} AS source, b_offset + ${ends[1].firstId} AS target`
          : `v${values.findIndex((value) => value.name === key)} AS key`,
        ...own.map(({ sql }, index) => `${sql} AS p${index}`),
      ];
      const from = `(SELECT ${select} FROM ${parquet(path)})`;
      tables.push({ name: table, ends, firstId, columns: own.map(({ name, type }) => ({ name, type })), from });
    };
    for (const [table, { key }] of catalog) if (key !== undefined) await read(table);
    const nodes = new Map(tables.map((table) => [table.name, table]));
    for (const [table, { pairs }] of catalog)
      for (const pair of pairs) await read(table, pair.map((end) => nodes.get(end)) as [ScannedTable, ScannedTable]);
    return { catalog, tables, rows: (await database.count("()")) + (await database.count("()-[]->()")) };
  });
}
