/** `--include` and `--exclude` over a database's tables and columns. */
import type { TableInfo } from "../../sources/databases/database.js";
import { Filter, type FilterOptions } from "../../sources/filter.js";
import { listed, quoted } from "../../util/wording.js";

/** With its schema and without. */
function namesOf({ name, schema }: TableInfo, defaultSchema: string): string[] {
  const own = schema ?? defaultSchema;
  const bare = name.startsWith(`${own}.`) ? name.slice(own.length + 1) : name;
  return [bare, `${own}.${bare}`];
}

export function narrowed(table: TableInfo, columns: string[]): TableInfo {
  if (columns.length === table.columns.length) return table;
  const has = (names: string[]): boolean => names.every((name) => columns.includes(name));
  const foreignKeys = table.foreignKeys.filter((key) => has(key.columns));
  return { ...table, columns, isNarrowed: true, key: has(table.key) ? table.key : [], foreignKeys };
}

/** The tables and columns that pass, and notices that name the rest. `defaultSchema` is for a table that names none. */
export function filterTables(
  all: TableInfo[],
  options: FilterOptions,
  defaultSchema: string,
): { tables: TableInfo[]; notices: string[] } {
  const [filter, leftOut, notices] = [new Filter(options, false), [] as string[], [] as string[]];
  const tables = all.flatMap((table) => {
    const names = namesOf(table, defaultSchema);
    const [isIncluded, isExcluded] = [filter.matches("include", names), filter.matches("exclude", names)];
    const columns = table.columns.filter((column) => {
      const [isIn, isOut] = (["include", "exclude"] as const).map((flag) => filter.matchesPart(flag, names, column));
      return (filter.includesAll || isIncluded || isIn) && !isOut;
    });
    if (isExcluded || (columns.length === 0 && (table.columns.length > 0 || !(filter.includesAll || isIncluded)))) {
      leftOut.push(table.name);
      return [];
    }
    leftOut.push(...table.columns.flatMap((column) => (columns.includes(column) ? [] : `${table.name}.${column}`)));
    if (!table.key.every((name) => columns.includes(name)))
      notices.push(`The key of ${quoted(table.name)} is left out, so its nodes have none.`);
    return narrowed(table, columns);
  });
  filter.refuseUnused(
    "table or column",
    all.flatMap(({ name, columns }) => [name, ...columns.map((column) => `${name}.${column}`)]),
  );
  if (leftOut.length > 0) notices.unshift(`--include or --exclude leaves out ${listed(leftOut)}.`);
  // To follow such a key, the database would read a column that is left out.
  const isReadable = ({ table, references }: TableInfo["foreignKeys"][0]): boolean =>
    tables.every((target) => target.name !== table || references.every((name) => target.columns.includes(name)));
  return { tables: tables.map((table) => ({ ...table, foreignKeys: table.foreignKeys.filter(isReadable) })), notices };
}
