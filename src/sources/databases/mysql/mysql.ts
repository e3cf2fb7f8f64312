import type mysql from "mysql2";
import { at } from "../../../util/lists.js";
import { type Database, type Login, withoutRows } from "../database.js";
import { listTables, quote } from "./catalog.js";
import { explain, logIn } from "./login.js";
import { type Reading, readingOf } from "./values.js";

const PIECE_LENGTH = 1 << 16;

export async function openMysql(login: Login): Promise<Database> {
  const { connection, drop } = await logIn(login);
  const ask = (query: string): Promise<[unknown, mysql.FieldPacket[]]> =>
    connection.promise().query(query).catch(explain);
  const rows = async (query: string): Promise<string[][]> => (await ask(query))[0] as string[][];
  try {
    await ask("SET time_zone = '+00:00', net_write_timeout = 3600, sql_select_limit = DEFAULT");
    await ask("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
  } catch (error) {
    drop();
    throw error;
  }
  return {
    quote,
    exactText: (value) => `hex(${value})`,
    rows,
    tables: () => listTables(rows),
    async inSnapshot(queries, work) {
      // InnoDB takes the snapshot at the first read of a row. A statement locks all of its tables before that, and
      // the transaction keeps those metadata locks.
      await ask("START TRANSACTION READ ONLY");
      if (queries.length > 0)
        await ask(queries.map((query) => `(SELECT 1 FROM (${query}\n) AS q LIMIT 0)`).join(" UNION ALL "));
      return work();
    },
    async read(query) {
      const from = `(${query}\n) AS q`;
      const [, fields] = await ask(withoutRows(query));
      const measure = async (aggregate: string): Promise<unknown> =>
        at(await rows(`SELECT ${aggregate} FROM ${from}`), 0)[0];
      const readings: Reading[] = [];
      for (const field of fields) readings.push(await readingOf(field, quote(field.name), measure));
      const cell = (bytes: Buffer | null, index: number): string => {
        if (bytes === null) return "";
        return readings[index]?.field?.(bytes) ?? `"${bytes.toString().replaceAll('"', '""')}"`;
      };
      async function* csv(): AsyncGenerator<string> {
        const stream = connection
          .query({ sql: `SELECT ${readings.map(({ sql }) => sql)} FROM ${from}`, typeCast: false })
          .stream();
        // The stream itself would wait for ever.
        const fail = (error: Error): void => void stream.destroy(error);
        connection.on("error", fail);
        let piece = "";
        try {
          for await (const row of stream) {
            piece += `r,${row.map(cell)}\n`;
            if (piece.length < PIECE_LENGTH) continue;
            yield piece;
            piece = "";
          }
        } catch (error) {
          explain(error);
        } finally {
          connection.off("error", fail);
        }
        yield piece;
      }
      return {
        columns: readings.map(({ type, caveat }, index) => ({ name: at(fields, index).name, type, caveat })),
        csv: csv(),
      };
    },
    close: async () => drop(),
  };
}
