import type pg from "pg";
import { to as copyTo } from "pg-copy-streams";
import { at } from "../../../util/lists.js";
import { type Database, doubleQuoted, type Login, type SourceColumn, withoutRows } from "../database.js";
import { listTables } from "./catalog.js";
import { explain, logIn } from "./login.js";
import { fieldOf } from "./values.js";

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
/** SET takes no snapshot, as a SELECT would. */
const BEGIN = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ${Object.entries(SETTINGS)
  .map(([name, value]) => `SET LOCAL ${name} = '${value}'`)
  .join("; ")}`;
/** What this transaction has read or planned to read, less the system's own tables. */
const LOCKED = `(SELECT DISTINCT relation FROM pg_locks WHERE pid = pg_backend_pid() AND relation >= 16384) AS locked`;
const LOCKABLE = `SELECT oid::regclass::text FROM ${LOCKED} JOIN pg_class ON oid = relation
  WHERE relkind IN ('r', 'p') AND has_table_privilege(oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') ORDER BY oid`;
/**
 * The tables whose name or storage has changed since the snapshot, and with $1 also the new ones. The catalog's tables
 * are read in the snapshot, while its functions answer for the present.
 */
const REPLACED = `SELECT identity FROM ${LOCKED} CROSS JOIN pg_identify_object('pg_class'::regclass, relation, 0)
  LEFT JOIN (pg_class c JOIN pg_namespace n ON n.oid = relnamespace) ON format('%I.%I', nspname, relname) = identity
  WHERE type IN ('table', 'view', 'materialized view')
    AND coalesce(c.oid <> relation OR relfilenode <> coalesce(pg_relation_filenode(relation), 0), $1)`;
const TYPES = `SELECT own.typname, own.typnamespace::regnamespace::text, item.oid IS NOT NULL
  FROM unnest($1::oid[]) WITH ORDINALITY AS k(id, place) JOIN pg_type t ON t.oid = id
  LEFT JOIN pg_type item ON item.oid = t.typelem AND t.typcategory = 'A'
  JOIN pg_type own ON own.oid = coalesce(nullif(item.typbasetype, 0), item.oid, t.oid) ORDER BY place`;

export async function openPostgres(login: Login): Promise<Database> {
  const { client, drop } = await logIn(login);
  // With parameters, even none, the server takes only one statement.
  const ask = (text: string, values: unknown[] = []): Promise<pg.QueryArrayResult> =>
    client.query({ text, values, rowMode: "array", queryMode: "extended" } as pg.QueryArrayConfig).catch(explain);
  const rows = async (query: string, values?: unknown[]): Promise<unknown[][]> => (await ask(query, values)).rows;
  await client.query(BEGIN).catch((error: unknown) => {
    drop();
    explain(error);
  });
  const checkSnapshot = async ({ countsNewTables }: { countsNewTables: boolean }): Promise<void> => {
    const [table] = await rows(REPLACED, [countsNewTables]);
    if (table) throw new Error(`${table} was truncated or replaced while it was read`);
  };
  return {
    quote: doubleQuoted,
    exactText: (value) => `concat(${value}) COLLATE "C"`,
    rows,
    tables: () => listTables(rows),
    async inSnapshot(queries, work) {
      const plan = async (): Promise<void> => {
        for (const query of queries) await ask(withoutRows(query));
      };
      // The first transaction only finds out which tables the queries read.
      await plan();
      const tables = (await rows(LOCKABLE)).flat();
      await client.query(`ROLLBACK; ${BEGIN}`);
      if (tables.length > 0) await client.query(`LOCK TABLE ${tables} IN ACCESS SHARE MODE`);
      // LOCK cannot take a materialized view, or a table that the reader sees only through a view.
      await plan();
      await checkSnapshot({ countsNewTables: true });
      const result = await work();
      // A function's tables are known only once it has run. A partition that is newer than the locks hides no rows.
      await checkSnapshot({ countsNewTables: false });
      return result;
    },
    async read(query) {
      const { fields } = await ask(withoutRows(query));
      const from = `(${query}\n) AS q${fields.length > 0 ? `(${fields.map((_, index) => `c${index}`)})` : ""}`;
      const types = await rows(TYPES, [fields.map(({ dataTypeID }) => dataTypeID)]);
      const [columns, texts]: [SourceColumn[], string[]] = [[], ["'r'"]];
      for (const [index, field] of fields.entries()) {
        const [name, schema, isList] = at(types, index) as [string, string, boolean];
        const values = `(SELECT ${isList ? `unnest(c${index})` : `c${index}`} AS v FROM ${from}) AS measured`;
        const { sql, ...column } = await fieldOf(
          `c${index}`,
          { name, schema, isList, modifier: field.dataTypeModifier },
          async (aggregates) => at(await rows(`SELECT ${aggregates} FROM ${values}`), 0),
        );
        columns.push({ name: field.name, ...column });
        texts.push(sql);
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
    close: async () => drop(),
  };
}
