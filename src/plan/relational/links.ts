/** How a foreign key's rows find the rows that they refer to. */
import type { Database, ForeignKey, SourceColumn, TableInfo } from "../../sources/databases/database.js";
import { at } from "../../util/lists.js";
import { counted, listed, quoted, upperSnakeCase } from "../../util/wording.js";

/** A foreign key, and the columns of the table's query that have the key of the row it refers to. */
export interface Link extends ForeignKey {
  target: TableInfo;
  /** The target's name in the query, and its role in the pipeline. */
  alias: string;
  sources: string[];
  /** Where the database follows the key: the join, and what the query selects from the target. */
  join?: { sql: string; columns: string[] };
  /** Some row matches several, as it can where the referenced columns are not unique. */
  matchesMany?: boolean;
}

const sameSet = (a: string[], b: string[]): boolean => a.length === b.length && a.every((name) => b.includes(name));

/** A row's own columns serve if they hold the target's key as it is written there. Otherwise the database is asked. */
export async function linkOf(
  database: Database,
  table: TableInfo,
  key: ForeignKey,
  target: TableInfo,
  alias: string,
  notices: string[],
): Promise<Link> {
  const { quote, exactText } = database;
  const pairs = key.columns.map((name, index) => ({
    own: `t.${quote(name)}`,
    theirs: `${alias}.${quote(at(key.references, index))}`,
    ...(key.comparisons?.[index] ?? { operator: "=", suffix: "" }),
  }));
  const scope = key.scope ? [key.scope] : [];
  const matches = pairs.map(({ own, theirs, operator, suffix }) => `${theirs} ${operator} ${own}${suffix}`);
  const sql = `LEFT JOIN ${key.referencedSql ?? target.sql} AS ${alias} ON ${[...matches, ...scope].join(" AND ")}`;
  const count = async (conditions: string[], join = sql): Promise<number> =>
    Number(await database.rows(`SELECT count(*) FROM ${table.sql} AS t ${join} WHERE ${conditions.join(" AND ")}`));
  const found = at(pairs, 0).theirs;
  const isLost = [...pairs.map(({ own }) => `${own} IS NOT NULL`), `${found} IS NULL`, ...scope];
  if (sameSet(key.references, target.key) && !key.scope) {
    const differs = pairs.map(({ own, theirs }) => `${exactText(theirs)} <> ${exactText(own)}`).join(" OR ");
    const needsJoin =
      (key.isLoose && (await count([`${found} IS NOT NULL`, `(${differs})`])) > 0) ||
      (key.isPartial && (await count(isLost)) > 0);
    const sources = target.key.map((name) => at(key.columns, key.references.indexOf(name)));
    if (!needsJoin) return { ...key, target, alias, sources };
  }
  const lost = await count(isLost);
  if (lost > 0)
    notices.push(
      `In ${counted(lost, "row")} of ${quoted(table.name)}, ${listed(key.columns)} refers to no row of ${quoted(target.name)}.`,
    );
  const sources = target.key.map((_, index) => `${alias}_key${index}`);
  const columns = target.key.map((name, index) => `${alias}.${quote(name)} AS ${sources[index]}`);
  const matchesMany = !key.isUnique && (await count(["true"])) > (await count(["true"], ""));
  return { ...key, target, alias, sources, join: { sql, columns }, matchesMany };
}

/**
 * The columns of a table's key whose type must be declared. A column's type can depend on its values, so the key 1
 * may be text in its own table, beside a very long number, and an integer in a table that refers to it.
 */
export async function keysToDeclare(
  database: Database,
  target: TableInfo,
  links: [table: TableInfo, link: Link][],
): Promise<SourceColumn[]> {
  const loose = links.filter(([, link]) => link.target === target && (link.isLoose || link.join));
  if (loose.length === 0) return [];
  const { quote } = database;
  const { columns: keys } = await database.read(`SELECT ${target.key.map(quote)} FROM ${target.sql} AS t`);
  const differing = new Set<SourceColumn>();
  for (const [table, { join, sources }] of loose) {
    const query = `SELECT ${join?.columns ?? sources.map(quote)} FROM ${table.sql} AS t ${join?.sql ?? ""}`;
    for (const [index, { name, type }] of (await database.read(query)).columns.entries()) {
      const anyValue = `SELECT 1 FROM (${query}) AS q WHERE ${quote(name)} IS NOT NULL LIMIT 1`;
      if (type !== at(keys, index).type && (await database.rows(anyValue)).length > 0) differing.add(at(keys, index));
    }
  }
  return [...differing].filter(({ type }) => type !== "JSON" && !type.endsWith("[]"));
}

/** `boss_id` gives BOSS, and `paid` stays PAID. In `customerid`, only the name of the table tells where the word ends. */
function withoutId(column: string, table: string): string {
  const name = upperSnakeCase(column);
  const stem = name.replace(/_?ID$/, "");
  const [word, noun] = [stem, upperSnakeCase(table.replace(/^.*\./s, ""))].map((each) => each.replaceAll("_", ""));
  const namesTable = [word, `${word}S`, `${word}ES`, word?.replace(/Y$/, "IES")].includes(noun);
  return /(^|[_\d])ID$/.test(name) || namesTable ? stem : name;
}

/** The relationship type of each of a table's links. */
export function relationsOf(links: Link[]): string[] {
  const short = links.map(
    ({ columns, target }) =>
      (columns.length === 1 && withoutId(at(columns, 0), target.name)) || upperSnakeCase(target.name),
  );
  const isShared = (name: string): boolean => short.indexOf(name) !== short.lastIndexOf(name);
  return short.map((name, index) =>
    isShared(name) ? `${upperSnakeCase(at(links, index).columns.join("_"))}_${index + 1}` : name,
  );
}
