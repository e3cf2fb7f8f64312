import pg from "pg";
import { to as copyTo } from "pg-copy-streams";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import type { Scalar } from "../../values/types.js";
import { IDLE_TIMEOUT_MS } from "../remote.js";
import {
  type Database,
  doubleQuoted,
  exactNumber,
  keyAmong,
  type Login,
  type SourceColumn,
  type TableInfo,
  widthOf,
} from "./database.js";

/** Any other type is text. */
const TYPES: Record<string, Scalar | "FLOAT[]"> = {
  int2: "INT",
  int4: "INT",
  int8: "INT",
  oid: "INT",
  float4: "FLOAT",
  float8: "FLOAT",
  bool: "BOOL",
  date: "DATE",
  timestamp: "DATETIME",
  timestamptz: "DATETIME",
  time: "TIME",
  timetz: "TIME",
  interval: "DURATION",
  point: "POINT",
  vector: "FLOAT[]",
};
/** Where the server's own text is not the one to read. */
const TEXTS: Record<string, (value: string) => string> = {
  timestamptz: (value) => `replace(${value}::text, '+00', 'Z')`,
  point: (value) => `'{x:' || (${value})[0] || ',y:' || (${value})[1] || '}'`,
  money: (value) => `${value}::numeric`,
};
/** With row security on, a policy would leave rows out in silence. Off, it is an error. */
const SETTINGS = {
  DateStyle: "ISO",
  IntervalStyle: "postgres",
  TimeZone: "UTC",
  extra_float_digits: "3",
  bytea_output: "hex",
  statement_timeout: "0",
  row_security: "off",
};
/** By SQLSTATE: a lost connection, a conflict, a lack of resources, and a server that is going down. */
const PASSING = /^(08|40|53|57|58)/;

const nameOf = (table: string): string =>
  `(SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END || relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ${table})`;
const namesOf = (table: string, numbers: string): string =>
  `(SELECT json_agg(attname ORDER BY place) FROM unnest(${numbers}) WITH ORDINALITY AS k(number, place) JOIN pg_attribute ON attrelid = ${table} AND attnum = number)`;
const columnsWhere = (condition: string): string =>
  `(SELECT coalesce(json_agg(attname ORDER BY attnum), '[]') FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped AND ${condition})`;
/** A partitioned table is one table. A table that others inherit from has only its own rows. */
const TABLES = `SELECT ${nameOf("t.oid")}, CASE relkind WHEN 'r' THEN 'ONLY ' ELSE '' END || t.oid::regclass::text,
    ${columnsWhere("true")}, ${columnsWhere("attnotnull")},
    (SELECT coalesce(json_agg(${namesOf("indrelid", "(indkey::int2[])[0:indnkeyatts - 1]")} ORDER BY indisprimary DESC, indexrelid), '[]') FROM pg_index
      WHERE indrelid = t.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL),
    (SELECT coalesce(json_agg(json_build_object('columns', ${namesOf("conrelid", "conkey")}, 'table', ${nameOf("confrelid")},
      'references', ${namesOf("confrelid", "confkey")}) ORDER BY conkey, conname), '[]') FROM pg_constraint
      WHERE conrelid = t.oid AND contype = 'f' AND conparentid = 0)
  FROM pg_class t JOIN pg_namespace s ON s.oid = relnamespace
  WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = t.oid AND deptype = 'e') ORDER BY 1`;

function explain(error: unknown): never {
  const isFinal = error instanceof pg.DatabaseError ? !PASSING.test(`${error.code}`) : /SASL|password/.test(`${error}`);
  if (isFinal) refuse(`PostgreSQL said: ${(error as Error).message}.`);
  throw error;
}

export async function openPostgres({ url, password, signal }: Login): Promise<Database> {
  const address = Object.assign(new URL(url), { password: encodeURIComponent(password ?? "") });
  const client = new pg.Client({
    connectionString: address.href,
    keepAlive: true,
    keepAliveInitialDelayMillis: IDLE_TIMEOUT_MS,
    connectionTimeoutMillis: IDLE_TIMEOUT_MS,
  });
  const drop = (): void => void client.connection.stream.destroy();
  // The statement that is running fails too.
  client.on("error", () => {});
  signal.addEventListener("abort", drop);
  // With parameters, even none, the server takes only one statement.
  const ask = (text: string, values: unknown[] = []): Promise<pg.QueryArrayResult> =>
    client.query({ text, values, rowMode: "array", queryMode: "extended" } as pg.QueryArrayConfig).catch(explain);
  const rows = async (query: string): Promise<unknown[][]> => (await ask(query)).rows;
  try {
    await client.connect().catch(explain);
    await ask("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    for (const setting of Object.entries(SETTINGS)) await ask("SELECT set_config($1, $2, true)", setting);
  } catch (error) {
    drop();
    throw error;
  }
  return {
    comparesLoosely: false,
    quote: doubleQuoted,
    rows,
    tables: async () =>
      ((await rows(TABLES)) as [string, string, string[], string[], string[][], TableInfo["foreignKeys"]][]).map(
        ([name, sql, columns, required, uniqueKeys, foreignKeys]) => ({
          name,
          sql,
          columns,
          required,
          key: keyAmong(uniqueKeys, required),
          foreignKeys,
        }),
      ),
    async read(query) {
      const { fields } = await ask(`SELECT * FROM (${query}\n) AS q LIMIT 0`);
      const from = `(${query}\n) AS q${fields.length > 0 ? `(${fields.map((_, index) => `c${index}`)})` : ""}`;
      const { rows: known } = await ask(
        `SELECT coalesce(base.typname, item.typname, t.typname), item.oid IS NOT NULL FROM unnest($1::oid[]) WITH ORDINALITY AS k(id, place)
         JOIN pg_type t ON t.oid = id LEFT JOIN pg_type item ON item.oid = t.typelem AND t.typcategory = 'A'
         LEFT JOIN pg_type base ON base.oid = item.typbasetype ORDER BY place`,
        [fields.map(({ dataTypeID }) => dataTypeID)],
      );
      const [columns, texts]: [SourceColumn[], string[]] = [[], ["'r'"]];
      for (const [index, { name, dataTypeModifier }] of fields.entries()) {
        const [type, isList] = at(known, index) as [string, boolean];
        const text = (value: string): string => TEXTS[type]?.(value) ?? value;
        let column: Omit<SourceColumn, "name"> = { type: TYPES[type] ?? "STRING" };
        if (type === "numeric" || type === "money") {
          const [precision, scale] = [(dataTypeModifier - 4) >> 16, (dataTypeModifier - 4) & 0xffff];
          const values = `SELECT ${text(isList ? `unnest(c${index})` : `c${index}`)} AS v FROM ${from}`;
          const isShort = precision > 0 && precision <= (scale === 0 ? 18 : 15) && scale <= precision;
          column = exactNumber(
            isShort
              ? Math.sign(scale)
              : at(await rows(`SELECT ${widthOf("v", "v::text")} FROM (${values}) AS numbers`), 0)[0],
          );
        }
        columns.push({
          name,
          ...column,
          type: isList ? (`${column.type.replace("[]", "")}[]` as SourceColumn["type"]) : column.type,
        });
        // A list of lists is kept whole, for the reader to judge.
        const items = `CASE WHEN array_ndims(c${index}) > 1 THEN to_json(c${index}::text[]) WHEN c${index} IS NOT NULL THEN to_json(ARRAY(SELECT (${text("item")})::text FROM unnest(c${index}) AS item)) END`;
        texts.push(isList ? items : text(`c${index}`));
      }
      async function* csv(): AsyncGenerator<Buffer> {
        try {
          yield* client.query(copyTo(`COPY (SELECT ${texts} FROM ${from}) TO STDOUT (FORMAT csv, ENCODING 'UTF8')`));
        } catch (error) {
          explain(error);
        }
      }
      return { columns, csv: csv() };
    },
    async close() {
      signal.removeEventListener("abort", drop);
      drop();
    },
  };
}
