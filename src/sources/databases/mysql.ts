import mysql from "mysql2";
import { refuse } from "../../util/errors.js";
import { at, groupBy } from "../../util/lists.js";
import { shortFloat } from "../../values/canonical.js";
import { IDLE_TIMEOUT_MS } from "../remote.js";
import { type Database, exactNumber, keyAmong, type Login, type SourceColumn, widthOf } from "./database.js";

interface Reading extends Omit<SourceColumn, "name"> {
  sql: string;
  /** It comes widened to a double, since the server's own text for it has six digits. */
  isFloat?: boolean;
}

const { Types } = mysql;
const [BINARY, UNSIGNED] = [63, 32];
/** The server is going down, or has ended this connection or this statement. */
const PASSING = /SHUTDOWN|KILLED|INTERRUPTED|CON_COUNT|LOCK_|NET_/;
const PIECE_LENGTH = 1 << 16;

const quote = (name: string): string => `\`${name.replaceAll("`", "``")}\``;

function explain(error: unknown): never {
  const { sqlState, code, message } = error as mysql.QueryError;
  if (sqlState && !PASSING.test(code)) refuse(`MySQL said: ${message}.`);
  throw error;
}

/** `ask` gives the value of an aggregate over the column. */
async function readingOf(
  field: mysql.FieldPacket,
  sql: string,
  ask: (aggregate: string) => Promise<unknown>,
): Promise<Reading> {
  const isWithin = async (least: string, most: string): Promise<boolean> =>
    !Number(await ask(`max(${sql} NOT BETWEEN ${least} AND ${most})`));
  const measured = async (value: string): Promise<Reading> => ({
    sql: value,
    ...exactNumber(await ask(widthOf(value, `CAST(${value} AS CHAR)`))),
  });
  // MySQL's "no date".
  const unlessZero = `NULLIF(CAST(${sql} AS CHAR), CAST(IF(${sql} = 0, ${sql}, NULL) AS CHAR))`;
  switch (field.columnType) {
    case Types.TINY:
      return { sql, type: field.columnLength === 1 && (await isWithin("0", "1")) ? "BOOL" : "INT" };
    case Types.SHORT:
    case Types.INT24:
    case Types.LONG:
    case Types.YEAR:
      return { sql, type: "INT" };
    case Types.LONGLONG:
      return Number(field.flags) & UNSIGNED && !(await isWithin("0", "9223372036854775807"))
        ? { sql, ...exactNumber(2) }
        : { sql, type: "INT" };
    case Types.NEWDECIMAL:
      return measured(sql);
    case Types.BIT:
      return field.columnLength === 1 ? { sql: `${sql} + 0`, type: "BOOL" } : measured(`(${sql} + 0)`);
    case Types.FLOAT:
      return { sql: `${sql} + 0e0`, type: "FLOAT", isFloat: true };
    case Types.DOUBLE:
      return { sql, type: "FLOAT" };
    case Types.DATE:
      return { sql: unlessZero, type: "DATE" };
    case Types.DATETIME:
      return { sql: unlessZero, type: "DATETIME" };
    case Types.TIMESTAMP:
      return { sql: `CONCAT(${unlessZero}, 'Z')`, type: "DATETIME" };
    case Types.TIME:
      return { sql, type: (await isWithin("TIME '00:00:00'", "TIME '23:59:59.999999'")) ? "TIME" : "DURATION" };
    case Types.GEOMETRY:
      return { sql: `ST_AsText(${sql})`, type: "STRING" };
    default: {
      const isBytes = field.characterSet === BINARY && field.columnType !== Types.JSON;
      return { sql: isBytes ? `CONCAT(CHAR(92 USING utf8mb4), 'x', LOWER(HEX(${sql})))` : sql, type: "STRING" };
    }
  }
}

export async function openMysql({ url, password, signal }: Login): Promise<Database> {
  const uri = Object.assign(new URL(url.href.replace(/^mariadb/i, "mysql")), { password: "" }).href;
  const connection = mysql.createConnection({
    uri,
    password,
    charset: "utf8mb4",
    rowsAsArray: true,
    supportBigNumbers: true,
    multipleStatements: false,
    flags: ["-LOCAL_FILES"],
    connectTimeout: IDLE_TIMEOUT_MS,
  });
  const drop = (): void =>
    void (connection as unknown as { stream: { destroy(error: Error): void } }).stream.destroy(
      new Error("The connection is closed"),
    );
  connection.on("error", () => {});
  signal.addEventListener("abort", drop);
  const ask = (query: string): Promise<[unknown, mysql.FieldPacket[]]> =>
    connection.promise().query(query).catch(explain);
  const rows = async (query: string): Promise<string[][]> => (await ask(query))[0] as string[][];
  try {
    await ask("SET time_zone = '+00:00', net_write_timeout = 3600, sql_select_limit = DEFAULT");
    await ask("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    await ask("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
  } catch (error) {
    drop();
    throw error;
  }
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
  return {
    comparesLoosely: true,
    quote,
    rows,
    async tables() {
      const tables = await listed("engine", "tables", "table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')", "2");
      const columns = await listed("column_name, is_nullable", "columns", "true", "ordinal_position");
      const keys = await listed(
        "index_name, column_name",
        "statistics",
        "non_unique = 0",
        "index_name <> 'PRIMARY', index_name, seq_in_index",
      );
      const links = await listed(
        "constraint_name, column_name, referenced_table_name, referenced_column_name",
        "key_column_usage",
        "referenced_table_schema = DATABASE()",
        "constraint_name, ordinal_position",
      );
      const byName = (parts: string[][] = []): string[][][] => [...groupBy(parts, ([, name]) => name).values()];
      const field = (parts: string[][], index: number): string[] => parts.map((part) => part[index] as string);
      return [...tables.values()].flat().map(([name = "", engine]) => {
        const required = field(
          (columns.get(name) ?? []).filter(([, , isNullable]) => isNullable === "NO"),
          1,
        );
        return {
          name,
          sql: quote(name),
          columns: field(columns.get(name) ?? [], 1),
          required,
          key: keyAmong(
            byName(keys.get(name)).map((parts) => field(parts, 2)),
            required,
          ),
          foreignKeys: byName(links.get(name)).map((parts) => ({
            columns: field(parts, 2),
            table: at(field(parts, 3), 0),
            references: field(parts, 4),
          })),
          caveat: /innodb|rocksdb/i.test(`${engine}`) ? undefined : `is stored by ${engine}, which has no snapshots`,
        };
      });
    },
    async read(query) {
      const from = `(${query}\n) AS q`;
      const [, fields] = await ask(`SELECT * FROM ${from} LIMIT 0`);
      const readings: Reading[] = [];
      for (const field of fields)
        readings.push(
          await readingOf(
            field,
            quote(field.name),
            async (aggregate) => at(await rows(`SELECT ${aggregate} FROM ${from}`), 0)[0],
          ),
        );
      const cell = (bytes: Buffer | null, index: number): string => {
        if (bytes === null) return "";
        return readings[index]?.isFloat
          ? shortFloat(Number(`${bytes}`))
          : `"${bytes.toString().replaceAll('"', '""')}"`;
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
    async close() {
      signal.removeEventListener("abort", drop);
      drop();
    },
  };
}
