import { setImmediate as tick } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import Sqlite from "libsql";
import { messageOf, refuse } from "../../util/errors.js";
import { at, groupBy } from "../../util/lists.js";
import {
  type Database,
  keyAmong,
  type Login,
  doubleQuoted as quote,
  type SourceColumn,
  type TableInfo,
} from "./database.js";

const ROWS_AT_ONCE = 1000;
const BUSY_TIMEOUT_MS = 10_000;
/** SQLite's limit on a function's arguments and on an expression's depth is far below its limit on columns. */
const COLUMNS_AT_ONCE = 100;
const DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]";
/** A value's kind, as one bit. */
const [BIT, INTEGER, LONG, REAL, DATE, DATETIME, TEXT] = [1, 2, 4, 8, 16, 32, 64];

const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;
const kindOf = (value: string): string => `CASE typeof(${value})
  WHEN 'integer' THEN CASE WHEN ${value} IN (0, 1) THEN ${BIT} WHEN ${value} BETWEEN -9e15 AND 9e15 THEN ${INTEGER} ELSE ${LONG} END
  WHEN 'real' THEN ${REAL} WHEN 'null' THEN NULL
  ELSE CASE WHEN ${value} GLOB '${DAY}' THEN ${DATE} WHEN ${value} GLOB '${DAY}[ T][0-9][0-9]:[0-9][0-9]*' THEN ${DATETIME} ELSE ${TEXT} END END`;

/** SQLite holds any value in any column, so the declared type counts only where all values fit it. */
function typeOf(declared: string, kinds: number): SourceColumn["type"] {
  const hasOnly = (allowed: number): boolean => (kinds & ~allowed) === 0;
  if (/bool/i.test(declared) && hasOnly(BIT)) return "BOOL";
  if (/^date$/i.test(declared) && hasOnly(DATE)) return "DATE";
  if (/date|timestamp/i.test(declared) && hasOnly(DATE | DATETIME)) return "DATETIME";
  if (hasOnly(DATE | DATETIME | TEXT) && (kinds > 0 || !/int|real|floa|doub|dec|num/i.test(declared))) return "STRING";
  if (hasOnly(BIT | INTEGER | LONG))
    return /real|floa|doub|(dec|num).*,\s*[1-9]/i.test(declared) && !(kinds & LONG) ? "FLOAT" : "INT";
  return hasOnly(BIT | INTEGER | REAL) ? "FLOAT" : "JSON";
}

function cellOf(value: string, type: SourceColumn["type"]): string {
  const text = `CASE typeof(${value}) WHEN 'blob' THEN '\\x' || lower(hex(${value})) ELSE ${value} END`;
  return `CASE typeof(${value}) WHEN 'null' THEN '' WHEN 'integer' THEN ${value} WHEN 'real' THEN printf('%!.17g', ${value})
    ELSE '"' || replace(${type === "JSON" ? `json_quote(${text})` : text}, '"', '""') || '"' END`;
}

export async function openSqlite({ url, signal }: Login): Promise<Database> {
  const attempt = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      if (/locked|busy/i.test(messageOf(error))) throw error;
      return refuse(`SQLite said of ${fileURLToPath(url)}: ${messageOf(error)}.`);
    }
  };
  const database = attempt(() => new Sqlite(`${url.href}?mode=ro`));
  const all = (query: string): string[][] => attempt(() => database.prepare(query).raw(true).all() as string[][]);
  attempt(() =>
    database.exec(
      `PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA query_only = 1; BEGIN; SELECT count(*) FROM sqlite_schema`,
    ),
  );
  const columnsOf = (table: string): string[][] =>
    all(`SELECT name, "notnull", pk FROM pragma_table_xinfo(${literal(table)}) WHERE hidden <> 1`);
  const primaryKeyOf = (table: string): string[] =>
    columnsOf(table)
      .filter(([, , place]) => place)
      .sort((a, b) => Number(a[2]) - Number(b[2]))
      .map(([name]) => `${name}`);
  const tableOf = (name: string, names: string[]): TableInfo => {
    // Names are the same in any case.
    const among = (known: string[], each = ""): string =>
      known.find((own) => own.toLowerCase() === each.toLowerCase()) ?? each;
    const namesIn = (table: string): string[] => columnsOf(table).map(([column]) => `${column}`);
    const required = columnsOf(name).flatMap(([column, isRequired, place]) => (isRequired || place ? `${column}` : []));
    const unique = all(
      `SELECT list.name, part.name FROM pragma_index_list(${literal(name)}) AS list, pragma_index_info(list.name) AS part WHERE list."unique" AND NOT list.partial`,
    );
    const uniqueKeys = [...groupBy(unique, ([index]) => index).values()].map((parts) =>
      parts.map(([, column]) => `${column}`),
    );
    const links = all(
      `SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(${literal(name)}) ORDER BY id, seq`,
    );
    const foreignKeys = [...groupBy(links, ([id]) => id).values()].map((parts) => {
      const table = among(names, at(parts, 0)[1]);
      const references = parts.map(([, , , to], index) =>
        to ? among(namesIn(table), to) : `${primaryKeyOf(table)[index]}`,
      );
      return { table, references, columns: parts.map(([, , from]) => among(namesIn(name), from)) };
    });
    const key = keyAmong(
      [primaryKeyOf(name), ...uniqueKeys].filter(({ length }) => length > 0),
      required,
    );
    return { name, sql: quote(name), columns: namesIn(name), required, key, foreignKeys };
  };
  return {
    comparesLoosely: true,
    quote,
    rows: async (query) => all(query),
    async tables() {
      const names = all(
        "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY 1",
      ).flat();
      return names.map((name) => tableOf(name, names));
    },
    async read(query) {
      const from = `(${query}\n)`;
      const declared = attempt(() => database.prepare(`SELECT * FROM ${from}`).columns());
      const kinds = at(
        all(`SELECT ${declared.map(({ name }) => `total(DISTINCT ${kindOf(quote(name))})`)} FROM ${from}`),
        0,
      );
      const columns = declared.map(({ name, type }, index) => ({
        name,
        type: typeOf(type ?? "", Number(kinds[index])),
      }));
      const cells = columns.map(({ name, type }) => `',' || ${cellOf(quote(name), type)}`);
      const parts = [...groupBy(cells.keys(), (index) => Math.floor(index / COLUMNS_AT_ONCE)).values()].map(
        (part) => `(${part.map((index) => cells[index]).join(" || ")})`,
      );
      // As bytes, so that text which is not UTF-8 is found by the reader.
      const isUtf8 = all("PRAGMA encoding").flat().includes("UTF-8");
      const line = `CAST('r' || ${parts.join(" || ")} || char(10) AS ${isUtf8 ? "BLOB" : "TEXT"})`;
      async function* csv(): AsyncGenerator<Buffer> {
        const lines: Buffer[] = [];
        for (const [each] of attempt(() =>
          database.prepare(`SELECT ${line} FROM ${from}`).raw(true).iterate(),
        ) as Iterable<[string]>) {
          if (lines.push(Buffer.from(each)) < ROWS_AT_ONCE) continue;
          yield Buffer.concat(lines.splice(0));
          await tick(undefined, { signal });
        }
        yield Buffer.concat(lines);
      }
      return { columns, csv: csv() };
    },
    async close() {
      if (database.inTransaction) database.exec("ROLLBACK");
      database.close();
    },
  };
}
