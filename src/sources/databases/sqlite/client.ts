import { Child } from "../../../util/child.js";
import { type Database, doubleQuoted, type Login } from "../database.js";

/** The file is read by another process, so that a slow query blocks nothing and a signal ends it. */
export async function connectSqlite({ url, signal }: Login): Promise<Database> {
  const child = new Child("sqlite", "SQLite", signal);
  await child.call("open", url.href).catch((error: unknown) => child.kill().then(() => Promise.reject(error)));
  async function* csv(): AsyncGenerator<Buffer> {
    const next = (): Promise<Buffer | undefined> => child.call("next");
    for (let bytes = await next(); bytes; bytes = await next()) yield bytes;
  }
  return {
    quote: doubleQuoted,
    exactText: (value) => `hex(${value})`,
    rows: (query) => child.call("rows", query),
    tables: () => child.call("tables"),
    // The transaction that is already open sees no change of any kind.
    inSnapshot: (_, work) => work(),
    read: async (query) => ({ columns: await child.call("read", query), csv: csv() }),
    // It has only read, so killing it loses nothing, and frees its locks.
    close: () => child.kill(),
  };
}
