import { fileURLToPath } from "node:url";
import Sqlite from "libsql";
import { messageOf, refuse } from "../../../util/errors.js";
import { at, groupBy } from "../../../util/lists.js";
import { doubleQuoted as quote, type SourceColumn, type TableInfo } from "../database.js";
import { SqliteCatalog } from "./catalog.js";
import { cellOf, columnOf, kindOf } from "./values.js";

const PIECE_BYTES = 1 << 20;
const BUSY_TIMEOUT_MS = 10_000;
/** SQLite's limit on a function's arguments and on an expression's depth is far below its limit on columns. */
const COLUMNS_AT_ONCE = 100;
/** What SQLite says where the file uses something that only its application defines. */
const UNDEFINED = /no such collation|no query solution|(unknown|no such) function/;

/** The calls of a `Database` that read the file. Each blocks. */
export interface SqliteFile {
  rows(query: string): unknown[][];
  tables(): TableInfo[];
  read(query: string): { columns: SourceColumn[]; csv: Iterator<Buffer, undefined> };
}

export function openSqlite(url: URL): SqliteFile {
  const attempt = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      const message = messageOf(error);
      if (/locked|busy/i.test(message)) throw error;
      const advice = /collation/.test(message) ? " In a query, put COLLATE BINARY after each column that has it." : "";
      return refuse(`SQLite said of ${fileURLToPath(url)}: ${message}.${advice}`);
    }
  };
  const database = attempt(() => new Sqlite(`${url.href}?mode=ro`));
  const all = (query: string): string[][] => attempt(() => database.prepare(query).raw(true).all() as string[][]);
  attempt(() =>
    database.exec(
      `PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA query_only = 1; BEGIN; SELECT count(*) FROM sqlite_schema`,
    ),
  );
  const catalog = new SqliteCatalog(all, (query) => {
    try {
      return Boolean(all(`${query} LIMIT 0`));
    } catch (error) {
      if (UNDEFINED.test(messageOf(error))) return false;
      throw error;
    }
  });
  /** Only a table that has keys tells that one of its columns is none. */
  const mayBeKey = ({ table, column }: { table: string | null; column: string | null }): boolean => {
    const keys = table ? catalog.uniqueKeysOf(table) : [];
    return keys.length === 0 || keys.flat().includes(`${column}`);
  };
  return {
    rows: all,
    tables: () => catalog.tables(),
    read(query) {
      const from = `(${query}\n)`;
      const aggregates = (list: string[]): string[] => at(all(`SELECT ${list} FROM ${from}`), 0);
      const declared = attempt(() => database.prepare(`SELECT * FROM ${from}`).columns());
      const kinds = aggregates(declared.map(({ name }) => `total(DISTINCT ${kindOf(quote(name))})`));
      const columns = declared.map((each, index) => {
        const merges = (expression: string): boolean =>
          mayBeKey(each) &&
          Boolean(aggregates([`count(DISTINCT ${quote(each.name)}) > count(DISTINCT ${expression})`])[0]);
        return columnOf(each.name, each.type ?? "", Number(kinds[index]), merges);
      });
      const cells = columns.map(({ name, type }) => `',' || ${cellOf(quote(name), type)}`);
      const parts = [...groupBy(cells.keys(), (index) => Math.floor(index / COLUMNS_AT_ONCE)).values()].map(
        (part) => `(${part.map((index) => cells[index]).join(" || ")})`,
      );
      // As bytes, so that text which is not UTF-8 is found by the reader.
      const isUtf8 = all("PRAGMA encoding").flat().includes("UTF-8");
      const line = `CAST('r' || ${parts.join(" || ")} || char(10) AS ${isUtf8 ? "BLOB" : "TEXT"})`;
      function* csv(): Generator<Buffer, undefined> {
        const lines: Buffer[] = [];
        let bytes = 0;
        for (const [each] of attempt(() =>
          database.prepare(`SELECT ${line} FROM ${from}`).raw(true).iterate(),
        ) as Iterable<[string]>) {
          const own = Buffer.from(each);
          lines.push(own);
          bytes += own.length;
          if (bytes < PIECE_BYTES) continue;
          yield Buffer.concat(lines.splice(0));
          bytes = 0;
        }
        yield Buffer.concat(lines);
      }
      return { columns, csv: csv() };
    },
  };
}
