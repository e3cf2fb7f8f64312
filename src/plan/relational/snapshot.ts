import { resolve } from "node:path";
import { openDatabase, splitLogin } from "../../sources/databases/connect.js";
import type { Database, SourceColumn } from "../../sources/databases/database.js";
import { isUrl, shownUrl } from "../../sources/found.js";
import type { AddFile } from "../../sources/spool.js";
import type { Store } from "../../sources/store.js";
import { digest } from "../../util/digest.js";
import { GraphfoldError, refuse } from "../../util/errors.js";
import { quoted, suggestion } from "../../util/wording.js";
import { type InputFile, PLAIN_TEXT } from "../plan.js";
import { type Mapping, mapTables } from "./mapping.js";

/** What a connector reads of a database. */
export interface Selection {
  table?: string;
  query?: string;
  /** For a message. */
  place?: string;
}

interface Contents {
  mapping?: Mapping;
  /** By `keyOf` their selection. */
  results: Record<string, { file: string; columns: SourceColumn[] }>;
}

export interface Snapshot {
  mapping?: Mapping;
  fileFor(selection: Selection): InputFile;
}

const keyOf = ({ table, query }: Selection): string =>
  table === undefined ? `query ${digest(`${query}`).slice(0, 8)}` : `table ${table}`;

/** How a manifest may name it: with no password. */
export function publicLocation(location: string): string {
  return isUrl(location) ? splitLogin(location).url.href : location;
}

async function readAll(database: Database, selections: Selection[], add: AddFile): Promise<Contents["results"]> {
  const tables = selections.some(({ table }) => table !== undefined) ? await database.tables() : [];
  const results: Contents["results"] = {};
  for (const selection of selections.filter(
    (each, index) => selections.findIndex((other) => keyOf(other) === keyOf(each)) === index,
  )) {
    const { table, query = "", place } = selection;
    // A name that is no table's may be a view's.
    const sql =
      table === undefined
        ? undefined
        : (tables.find(({ name }) => name === table)?.sql ?? table.split(".").map(database.quote).join("."));
    try {
      const { columns, csv } = await database.read(sql ? `SELECT * FROM ${sql}` : query.replace(/;\s*$/, ""));
      results[keyOf(selection)] = { columns, file: await add(csv) };
    } catch (error) {
      if (!(error instanceof GraphfoldError)) throw error;
      const isKnown = table === undefined || tables.some(({ name }) => name === table);
      const hint = isKnown
        ? ""
        : suggestion(
            table,
            tables.map(({ name }) => name),
          );
      refuse(`${place ?? `The table ${quoted(`${table}`)}`}: ${error.message}${hint}`);
    }
  }
  return results;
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
    try {
      const mapping = selections ? undefined : await mapTables(database, publicLocation(location));
      const own = (mapping?.manifest.bindings as { connectors: Selection[] } | undefined)?.connectors;
      return { mapping, results: await readAll(database, selections ?? own ?? [], add) };
    } finally {
      await database.close();
    }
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
