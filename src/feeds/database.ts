/** A database's tables and queries as input files. */
import { resolve } from "node:path";
import type { Selection, Snapshot } from "../plan/manifest/feeds.js";
import { type InputFile, PLAIN_TEXT } from "../plan/plan.js";
import { type Mapping, mapTables, queryFor } from "../plan/relational/mapping.js";
import { openDatabase, publicLocation } from "../sources/databases/connect.js";
import { type Database, type SourceColumn, type TableInfo, withoutRows } from "../sources/databases/database.js";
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

function queryOf(database: Database, tables: TableInfo[], { table, query = "" }: Selection): string {
  if (table === undefined) return query.replace(/;\s*$/, "");
  const known = tables.find(({ name }) => name === table);
  // A name that is no table's may be a view's.
  return known ? queryFor(database, known) : `SELECT * FROM ${table.split(".").map(database.quote).join(".")}`;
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
    await work(queryOf(database, tables, selection), key).catch((error: unknown) => {
      if (!(error instanceof GraphfoldError)) throw error;
      const { table, place = `The table ${quoted(`${table}`)}` } = selection;
      const hint = table === undefined || names.includes(table) ? "" : suggestion(table, names);
      refuse(`${place}: ${error.message}${hint}`);
    });
  }
}

async function readAll(database: Database, location: string, add: AddFile, given?: Selection[]): Promise<Contents> {
  const listTables = async (): Promise<TableInfo[]> =>
    given?.every(({ table }) => table === undefined) ? [] : database.tables();
  const before = await listTables();
  const wanted = given ?? before.flatMap(({ name, leftOut }) => (leftOut ? [] : { table: name }));
  const queries: string[] = [];
  await forEachQuery(database, before, wanted, (query) => {
    queries.push(query);
    return database.rows(withoutRows(query));
  });
  return database.inSnapshot(queries, async () => {
    // The tables may have changed before they were locked.
    const tables = await listTables();
    const mapping = given ? undefined : await mapTables(database, location, tables);
    const own = (mapping?.manifest.bindings as { connectors: Selection[] } | undefined)?.connectors;
    const results: Contents["results"] = {};
    await forEachQuery(database, tables, given ?? own ?? [], async (query, key) => {
      const { columns, csv } = await database.read(query);
      results[key] = { columns, file: await add(csv) };
    });
    return { mapping, results };
  });
}

/** All from one snapshot. Without `selections`, they are those of the database's own mapping. */
export async function takeSnapshot(
  store: Store,
  location: string,
  base: string,
  selections?: Selection[],
): Promise<Snapshot> {
  const { signal, sourcePassword } = store.context;
  const id = JSON.stringify([
    isUrl(location) ? publicLocation(location) : resolve(base, location),
    selections?.map(keyOf),
  ]);
  const spool = await store.spool<Contents>(id, shownUrl(location), async (add) => {
    const database = await openDatabase(location, base, signal, sourcePassword);
    return readAll(database, publicLocation(location), add, selections).finally(() => database.close());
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
