/** SQLite blocks its thread for as long as a query takes, so it gets one of its own. */
import { Pool } from "../../../util/pool.js";
import { type Database, doubleQuoted, type Login } from "../database.js";

export async function openThreadedSqlite({ url, signal }: Login): Promise<Database> {
  const thread = new Pool("sqlite", 1, signal);
  await thread.call("open", url.href).catch((error: unknown) => thread.close().then(() => Promise.reject(error)));
  async function* csv(): AsyncGenerator<Buffer> {
    const next = (): Promise<Uint8Array | undefined> => thread.call("next", undefined);
    for (let bytes = await next(); bytes; bytes = await next())
      yield Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }
  return {
    quote: doubleQuoted,
    exactText: (value) => `hex(${value})`,
    rows: (query) => thread.call("rows", query),
    tables: () => thread.call("tables", undefined),
    // The transaction that is already open sees no change of any kind.
    inSnapshot: (_, work) => work(),
    read: async (query) => ({ columns: await thread.call("read", query), csv: csv() }),
    // After a signal the thread has gone, and its connection with it.
    close: () => (signal.aborted ? thread.close() : thread.call<void>("close", undefined).finally(thread.close)),
  };
}
