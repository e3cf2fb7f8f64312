import type { Duck } from "../../duckdb/duck.js";
import type { Column } from "../../plan/plan.js";
import type { FoldTable } from "../../staging/foldreader.js";
import type { Restore } from "../../staging/overflow.js";
import { refuse } from "../../util/errors.js";
import { groupBy } from "../../util/lists.js";
import { listed, quoted } from "../../util/wording.js";
import { untagged } from "../../values/encoding.js";
import { type FixedType, itemType, type Scalar } from "../../values/types.js";

export interface TableColumn {
  name: string;
  /** In LadybugDB's words, and in DuckDB's. */
  type: string;
  duckType: string;
  /** For those of the table's groups that have it. */
  sql: Map<FoldTable, string>;
}

type Typed = Omit<TableColumn, "sql"> & { sql: string; rows: FoldTable };

const TYPES: Record<Exclude<Scalar, "DATETIME" | "TIME" | "POINT">, [ladybug: string, duck: string]> = {
  STRING: ["STRING", "VARCHAR"],
  INT: ["INT64", "BIGINT"],
  FLOAT: ["DOUBLE", "DOUBLE"],
  BOOL: ["BOOL", "BOOLEAN"],
  DATE: ["DATE", "DATE"],
  DURATION: ["INTERVAL", "INTERVAL"],
};
/** SQL for a pattern. Memgraph gives each time in UTC such a zone. */
const UTC_ZONE = String.raw`'\[(Etc/)?(UTC|UCT|Universal|Zulu)\]$'`;

export function cannotHold(what: string): never {
  return refuse(`The embedded database cannot hold ${what}. Load into Neo4j or Memgraph with --to.`);
}

export function refuseAlikeNames(names: string[], where: string): void {
  const alike = [...groupBy(names, (name) => name.toLowerCase()).values()].find(({ length }) => length > 1);
  if (alike) cannotHold(`both ${listed(alike)} ${where}, since it takes them for one name`);
}

async function distinct(duck: Duck, sql: string, from: string): Promise<string[]> {
  const rows = await duck.rows<{ value: string }>(
    `SELECT DISTINCT value FROM (SELECT ${sql} AS value FROM ${from}) WHERE value IS NOT NULL ORDER BY value`,
  );
  return rows.map(({ value }) => value);
}

async function momentType(duck: Duck, moment: string, from: string, title: string): Promise<[string, string]> {
  const kind = String.raw`CASE WHEN regexp_matches(m, '\.\d{7}') THEN 'nanoseconds' WHEN suffix(m, ']') THEN 'a named zone'
    WHEN suffix(m, '+00:00') THEN 'UTC'
    WHEN regexp_matches(m, 'T.*[+-]') THEN 'a zone offset' WHEN m IS NOT NULL THEN 'no zone' END`;
  const kinds = await distinct(duck, kind, `(SELECT ${moment} AS m FROM ${from})`);
  if (kinds.length > 1 || /nano|offset|named/.test(`${kinds}`))
    cannotHold(`${title}, whose times have ${kinds.join(" and ")}`);
  return kinds[0] === "UTC" ? ["TIMESTAMP_TZ", "TIMESTAMPTZ"] : ["TIMESTAMP", "TIMESTAMP"];
}

function withoutUtcZone(sql: string, isList: boolean): string {
  const moment = (text: string): string => `regexp_replace(${text}, ${UTC_ZONE}, '')`;
  return isList ? `list_transform(${sql}, lambda item: ${moment("item")})` : moment(sql);
}

/** It gets its rows as Parquet, whose intervals are of whole milliseconds in 32 bits, with no sign. */
async function intervalOf(duck: Duck, sql: string, from: string, isList: boolean, title: string): Promise<string> {
  const isHeld = String.raw`regexp_full_match(d, 'P\d{1,9}M\d{1,9}DT(\d{1,6}|[1-3]\d{6})(\.\d{1,3})?S')`;
  const items = `(SELECT ${isList ? `unnest(${sql})` : sql} AS d FROM ${from})`;
  const [unheld] = await distinct(duck, "min(d)", `${items} WHERE NOT ${isHeld}`);
  if (unheld) cannotHold(`${title}, whose ${unheld} is negative, finer than a millisecond or over 1,000 hours`);
  const interval = (text: string): string =>
    `regexp_replace(${text}, 'P(.*)M(.*)DT(.*)S', '\\1 months \\2 days \\3 seconds')`;
  return isList ? `list_transform(${sql}, lambda item: ${interval("item")})` : interval(sql);
}

async function typed(
  duck: Duck,
  rows: FoldTable,
  { name, type: declared }: Column,
  index: number,
  title: string,
): Promise<Typed | undefined> {
  if (declared === "MAP") cannotHold("RDF, whose resources have any labels and properties");
  const [type, ...others] = (
    declared === "ANY" ? await distinct(duck, `split_part(p${index}, '"', 2)`, rows.from) : [declared]
  ) as FixedType[];
  if (others.length > 0)
    cannotHold(`${title}, which has the types ${[type, ...others].join(" and ")} unless one is declared`);
  if (!type) return undefined;
  const stored = declared === "ANY" ? untagged(`p${index}`, type) : `p${index}`;
  const [item, brackets] = itemType(type) ? [itemType(type) as Scalar, "[]"] : [type as Scalar, ""];
  if (item === "TIME" || item === "POINT") cannotHold(`${title}, since it has no type ${item}`);
  const sql =
    item === "DURATION"
      ? await intervalOf(duck, stored, rows.from, brackets !== "", title)
      : item === "DATETIME"
        ? withoutUtcZone(stored, brackets !== "")
        : stored;
  const [own, duckType] =
    item === "DATETIME" ? await momentType(duck, brackets ? `unnest(${sql})` : sql, rows.from, title) : TYPES[item];
  return { name, type: own + brackets, duckType: duckType + brackets, sql, rows };
}

/** A table has one type for each property, so its groups must agree. */
export async function tableColumns(duck: Duck, table: string, groups: FoldTable[]): Promise<TableColumn[]> {
  const titleOf = (name: string): string => `${quoted(name)} of ${quoted(table)}`;
  const all: (Typed | undefined)[] = [];
  for (const rows of groups) {
    for (const [index, column] of rows.columns.entries())
      if (!column.hidden) all.push(await typed(duck, rows, column, index, titleOf(column.name)));
  }
  const byName = groupBy(
    all.filter((column) => column !== undefined),
    ({ name }) => name,
  );
  refuseAlikeNames([...byName.keys()], `in ${quoted(table)}`);
  return [...byName].map(([name, alike]) => {
    const [{ type, duckType }] = alike as [Typed];
    if (alike.some((other) => other.type !== type)) cannotHold(`${titleOf(name)}, which has more than one type`);
    return { name, type, duckType, sql: new Map(alike.map(({ rows, sql }) => [rows, sql])) };
  });
}

export function selectList(columns: TableColumn[], rows: FoldTable, restore?: Restore): string[] {
  return columns.map(({ sql, duckType }, index) => {
    const value = `(${sql.get(rows) ?? "NULL"})::${duckType}`;
    const type = duckType === "VARCHAR" ? "STRING" : duckType === "DOUBLE[]" && "FLOAT[]";
    return `${restore && type ? restore(value, type) : value} AS c${index}`;
  });
}
