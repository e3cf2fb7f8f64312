/** A database's tables and queries as input files. */
import { resolve } from "node:path";
import type { Selection, Snapshot } from "../plan/manifest/feeds.js";
import { type InputFile, PLAIN_TEXT } from "../plan/plan.js";
import { filterTables, narrowed } from "../plan/relational/filtering.js";
import { type Mapping, mapTables, queryFor } from "../plan/relational/mapping.js";
import { loosely } from "../read/formats/format.js";
import { openDatabase, publicLocation } from "../sources/databases/connect.js";
import { type Database, type SourceColumn, type TableInfo, withoutRows } from "../sources/databases/database.js";
import { type FilterOptions, hasFilter } from "../sources/filter.js";
import { isUrl, shownUrl } from "../sources/found.js";
import type { AddFile } from "../sources/spool.js";
import type { Store } from "../sources/store.js";
import { digest } from "../util/digest.js";
import { GraphfoldError, refuse } from "../util/errors.js";
import { at, groupBy } from "../util/lists.js";
import { quoted, suggestion } from "../util/wording.js";

interface Contents {
  mapping?: Mapping;
  /** By `keyOf` their selection. */
  results: Record<string, { file: string; columns: SourceColumn[] }>;
}

const keyOf = ({ table, query }: Selection): string =>
  table === undefined ? `query ${digest(`${query}`).slice(0, 8)}` : `table ${table}`;

/** Those that some selection reads. If one wants a column that is not there, the reader must see them all to say so. */
function withReadColumns(table: TableInfo, selections: Selection[]): TableInfo {
  if (!selections.every(({ fields }) => fields)) return table;
  const fields = selections.flatMap((selection) => selection.fields ?? []);
  const fits = (column: string, field: string): boolean => `${loosely(field)}.`.startsWith(`${loosely(column)}.`);
  const columns = table.columns.filter((column) => fields.some(({ name }) => fits(column, name)));
  const hasAll = fields.every(({ name, required }) => !required || columns.some((column) => fits(column, name)));
  return hasAll && columns.length > 0 ? narrowed(table, columns) : table;
}

/** The selections are all of one table, or one query. */
function queryOf(database: Database, tables: TableInfo[], selections: Selection[]): string {
  const { table, query = "" } = at(selections, 0);
  if (table === undefined) return query.replace(/;\s*$/, "");
  const known = tables.find(({ name }) => name === table);
  // A name that is no table's may be a view's.
  if (!known) return `SELECT * FROM ${table.split(".").map(database.quote).join(".")}`;
  return queryFor(database, withReadColumns(known, selections));
}

/** Runs `work` once for each distinct selection, and says in a refusal which one it was. */
async function forEachQuery(
  database: Database,
  tables: TableInfo[],
  selections: Selection[],
  work: (query: string, key: string) => Promise<unknown>,
): Promise<void> {
  const names = tables.map(({ name }) => name);
  for (const [key, same] of groupBy(selections, keyOf)) {
    const selection = at(same, 0);
    await work(queryOf(database, tables, same), key).catch((error: unknown) => {
      if (!(error instanceof GraphfoldError)) throw error;
      const { table, place = `The table ${quoted(`${table}`)}` } = selection;
      const hint = table === undefined || names.includes(table) ? "" : suggestion(table, names);
      const isDenied = !selection.place && /denied/i.test(error.message);
      const advice = isDenied ? " To load what the account may read, give --include or --exclude." : "";
      refuse(`${place}: ${error.message}${hint}${advice}`);
    });
  }
}

/** The schema of a table that names none: MySQL's is the database, and SQLite's has a name of its own. */
const defaultSchemaOf = (location: string): string =>
  isUrl(location) ? location.replace(/^.*\/|\?.*$/gs, "") : "main";

/** The database's own mapping. `location` is what its connectors are to name. */
export async function mappingOf(
  database: Database,
  location: string,
  filter: FilterOptions,
): Promise<[Mapping, TableInfo[]]> {
  const all = await database.tables();
  const chosen = filterTables(all, filter, defaultSchemaOf(location));
  return [await mapTables(database, location, all, chosen), chosen.tables];
}

async function readAll(
  database: Database,
  location: string,
  add: AddFile,
  given: Selection[] | FilterOptions,
): Promise<Contents> {
  const listTables = async (): Promise<TableInfo[]> => {
    if (!Array.isArray(given)) return filterTables(await database.tables(), given, defaultSchemaOf(location)).tables;
    return given.every(({ table }) => table === undefined) ? [] : database.tables();
  };
  const before = await listTables();
  const wanted = Array.isArray(given) ? given : before.flatMap(({ name, leftOut }) => (leftOut ? [] : { table: name }));
  const queries: string[] = [];
  await forEachQuery(database, before, wanted, (query) => {
    queries.push(query);
    return database.rows(withoutRows(query));
  });
  return database.inSnapshot(queries, async () => {
    // The tables may have changed before they were locked.
    const [mapping, tables] = Array.isArray(given)
      ? [undefined, await listTables()]
      : await mappingOf(database, location, given);
    const { vertex_config, edge_config } = mapping?.manifest.schema.graph ?? {};
    const own = [...(vertex_config?.vertices ?? []), ...(edge_config?.edges ?? [])].flatMap(({ file }) => file ?? []);
    const results: Contents["results"] = {};
    await forEachQuery(database, tables, mapping ? (own as Selection[]) : wanted, async (query, key) => {
      const { columns, csv } = await database.read(query);
      results[key] = { columns, file: await add(csv) };
    });
    return { mapping, results };
  });
}

/** All from one snapshot. For a filter, the selections are those of the database's own mapping. */
export async function takeSnapshot(
  store: Store,
  location: string,
  base: string,
  given: Selection[] | FilterOptions,
): Promise<Snapshot> {
  const { signal, sourcePassword } = store.context;
  const id = JSON.stringify([
    isUrl(location) ? publicLocation(location) : resolve(base, location),
    Array.isArray(given) ? given.map(keyOf) : hasFilter(given) ? [given.include, given.exclude] : undefined,
  ]);
  const spool = await store.spool<Contents>(id, shownUrl(location), async (add) => {
    const database = await openDatabase(location, base, signal, sourcePassword);
    return readAll(database, publicLocation(location), add, given).finally(() => database.close());
  });
  const fileFor = (selection: Selection): InputFile => {
    const { file, columns } = spool.about.results[keyOf(selection)] as Contents["results"][string];
    const layout = { hasHeader: false, skip: 0, columns: ["\0row", ...columns.map(({ name }) => name)] };
    const types = [undefined, ...columns];
    const options = { ...PLAIN_TEXT, ...layout, types, format: "csv", delimiter: ",", quote: '"', comment: "" };
    return { ...store.spooled(spool, file, `${shownUrl(location)}, ${keyOf(selection)}`), options };
  };
  return { mapping: spool.about.mapping, fileFor };
}
