import { at, groupBy } from "../../../util/lists.js";
import { keyAmong, type TableInfo } from "../database.js";

export const quote = (name: string): string => `\`${name.replaceAll("`", "``")}\``;

const byName = (parts: string[][] = []): string[][][] => [...groupBy(parts, ([, name]) => name).values()];
const field = (parts: string[][], index: number): string[] => parts.map((part) => part[index] as string);

export async function listTables(rows: (query: string) => Promise<string[][]>): Promise<TableInfo[]> {
  const listed = async (
    columns: string,
    view: string,
    condition: string,
    order: string,
  ): Promise<Map<string | undefined, string[][]>> =>
    groupBy(
      await rows(
        `SELECT table_name, ${columns} FROM information_schema.${view} WHERE table_schema = DATABASE() AND ${condition} ORDER BY 1, ${order}`,
      ),
      ([table]) => table,
    );
  const tables = await listed("engine", "tables", "table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')", "2");
  const columns = await listed("column_name, is_nullable, extra", "columns", "true", "ordinal_position");
  const keys = await listed(
    "index_name, column_name",
    "statistics",
    "non_unique = 0",
    "index_name <> 'PRIMARY', index_name, seq_in_index",
  );
  const links = await listed(
    "constraint_name, column_name, referenced_table_name, referenced_column_name, NULLIF(referenced_table_schema, table_schema)",
    "key_column_usage",
    "referenced_table_name IS NOT NULL",
    "constraint_name, ordinal_position",
  );
  return [...tables.values()].flat().map(([name = "", engine]) => {
    const namesWhere = (test: (column: string[]) => boolean): string[] =>
      field((columns.get(name) ?? []).filter(test), 1);
    const required = namesWhere(([, , isNullable]) => isNullable === "NO");
    return {
      name,
      sql: quote(name),
      columns: namesWhere(() => true),
      invisible: namesWhere(([, , , extra]) => /INVISIBLE/.test(`${extra}`)),
      required,
      key: keyAmong(
        byName(keys.get(name)).map((parts) => field(parts, 2)),
        required,
      ),
      foreignKeys: byName(links.get(name)).map((parts) => {
        const [, , , table = "", , otherDatabase] = at(parts, 0);
        return {
          columns: field(parts, 2),
          table: otherDatabase ? `${otherDatabase}.${table}` : table,
          references: field(parts, 4),
          isLoose: true,
        };
      }),
      caveat: /innodb|rocksdb/i.test(`${engine}`) ? undefined : `is stored by ${engine}, which has no snapshots`,
    };
  });
}
