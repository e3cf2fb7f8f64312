import { name } from "../bolt/cypher.js";
import { type Ladybug, textLiteral } from "./ladybug.js";
import { plainName, tableName } from "./tables.js";

/** A table as the file has it. */
export interface StoredTable {
  /** Their types, by name. */
  columns: Map<string, string>;
  /** A node table's primary key. */
  key?: string;
  /** The node tables that a relationship table joins. */
  pairs: [string, string][];
}

export const renaming = (from: string, to: string): string => `ALTER TABLE ${name(from)} RENAME TO ${name(to)}`;

/** By their true names. It leaves the tables under their plain names, so it is for a copy of the file. */
export async function readCatalog(database: Ladybug): Promise<Map<string, StoredTable>> {
  const [catalog, names] = [new Map<string, StoredTable>(), await database.tables()];
  for (const table of names) if (plainName(table) !== table) await database.rows(renaming(table, plainName(table)));
  const trueName = (plain: unknown): string => names.find((table) => plainName(table) === plain) ?? `${plain}`;
  for (const table of names) {
    const ask = (procedure: string): Promise<Record<string, unknown>[]> =>
      database.rows(`CALL ${procedure}(${textLiteral(plainName(table))}) RETURN *`);
    const columns = await ask("table_info");
    const key = columns.find((column) => column["primary key"])?.name as string | undefined;
    const pairs = key === undefined ? await ask("show_connection") : [];
    catalog.set(table, {
      columns: new Map(columns.map((column) => [`${column.name}`, `${column.type}`])),
      key,
      pairs: pairs.map((pair) => [trueName(pair["source table name"]), trueName(pair["destination table name"])]),
    });
  }
  return catalog;
}

/** Takes a node table out of the catalog, with its relationships. Returns the statements that do so in the file. */
export function dropNodeTable(catalog: Map<string, StoredTable>, label: string): string[] {
  const statements: string[] = [];
  for (const [type, table] of catalog) {
    const gone = table.pairs.filter((pair) => pair.includes(label));
    table.pairs = table.pairs.filter((pair) => !gone.includes(pair));
    if (gone.length > 0 && table.pairs.length === 0) {
      catalog.delete(type);
      statements.push(`DROP TABLE ${tableName(type)}`);
    } else {
      for (const [from, to] of gone)
        statements.push(`ALTER TABLE ${tableName(type)} DROP FROM ${tableName(from)} TO ${tableName(to)}`);
    }
  }
  catalog.delete(label);
  return [...statements, `DROP TABLE ${tableName(label)}`];
}
