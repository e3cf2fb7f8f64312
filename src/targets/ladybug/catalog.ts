import { name } from "../bolt/cypher.js";
import type { CountQuery } from "../target.js";
import { type Ladybug, textLiteral } from "./ladybug.js";

/** A table as the file has it. */
export interface StoredTable {
  /** Their types, by name. */
  columns: Map<string, string>;
  /** A node table's primary key. */
  key?: string;
  /** The node tables that a relationship table joins. */
  pairs: [string, string][];
}

/** By the tables' true names. */
export type Catalog = Map<string, StoredTable>;

/** The primary key of a table whose identity cannot be one. */
export const ROW_NUMBER = "\0key";

/** LadybugDB keeps these names for itself. The ending is part of the pattern, so that no two properties get one column. */
const RESERVED = /^_(id|label|src|dst|nodes|rels|length|key)(__)*$/i;

/** What the file calls a property. */
export function storedName(property: string): string {
  return property === ROW_NUMBER ? "_key" : RESERVED.test(property) ? `${property}__` : property;
}

const propertyIn = (column: unknown): string =>
  column === "_key" ? ROW_NUMBER : RESERVED.test(`${column}`) ? `${column}`.replace(/__$/, "") : `${column}`;

export const columnName = (property: string): string => name(storedName(property));

/** LadybugDB reads a dot in a table's name as the end of a database's, so statements know such a table by another name. */
export const plainName = (table: string): string => table.replaceAll(".", "\uFF0E");
export const tableName = (table: string): string => name(plainName(table));

export const renaming = (from: string, to: string): string => `ALTER TABLE ${name(from)} RENAME TO ${name(to)}`;

/** Runs statements that call the tables by their plain names, and leaves the file as it was. `work` gets the true ones. */
export async function withPlainNames<T>(database: Ladybug, work: (tables: string[]) => Promise<T>): Promise<T> {
  const tables = await database.tables();
  const dotted = tables.filter((table) => plainName(table) !== table);
  if (dotted.length === 0) return work(tables);
  return database.rolledBack(async () => {
    for (const table of dotted) await database.rows(renaming(table, plainName(table)));
    return work(tables);
  });
}

export function patternOf(query: CountQuery): string {
  const part = (table?: string): string => (table === undefined ? "" : `:${tableName(table)}`);
  if (query.of === "nodes") return `(${part(query.label)})`;
  return `(${part(query.source)})-[${part(query.type)}]->(${part(query.target)})`;
}

/** While these tables have their plain names. */
export async function readCatalog(database: Ladybug, names: string[]): Promise<Catalog> {
  const catalog: Catalog = new Map();
  const trueName = (plain: unknown): string => names.find((table) => plainName(table) === plain) ?? `${plain}`;
  for (const table of names) {
    const ask = (procedure: string): Promise<Record<string, unknown>[]> =>
      database.rows(`CALL ${procedure}(${textLiteral(plainName(table))}) RETURN *`);
    const columns = await ask("table_info");
    const key = columns.find((column) => column["primary key"])?.name as string | undefined;
    const pairs = key === undefined ? await ask("show_connection") : [];
    catalog.set(table, {
      columns: new Map(columns.map((column) => [propertyIn(column.name), `${column.type}`])),
      key: key && propertyIn(key),
      pairs: pairs.map((pair) => [trueName(pair["source table name"]), trueName(pair["destination table name"])]),
    });
  }
  return catalog;
}
