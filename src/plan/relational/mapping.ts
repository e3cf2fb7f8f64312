/** A database's tables as a manifest: a table is a label, a foreign key a relationship, and a join table a relationship too. */
import type { Database, ForeignKey, TableInfo } from "../../sources/databases/database.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { counted, listed, quoted, upperSnakeCase } from "../../util/wording.js";

type Entry = Record<string, unknown>;

export interface Mapping {
  manifest: Entry;
  notices: string[];
}

/** A foreign key, and the columns of the table's query that have the key of the row it refers to. */
interface Link extends ForeignKey {
  target: TableInfo;
  sources: string[];
  join?: string;
}

const sameSet = (a: string[], b: string[]): boolean => a.length === b.length && a.every((name) => b.includes(name));

/** It has two foreign keys that are never empty, nothing refers to it, and it is no thing of its own. */
function isJoinTable({ name, key, columns, required, foreignKeys }: TableInfo, all: TableInfo[]): boolean {
  const linking = foreignKeys.flatMap((each) => each.columns);
  if (foreignKeys.length !== 2 || !linking.every((column) => required.includes(column))) return false;
  if (all.some((other) => other.foreignKeys.some(({ table }) => table === name))) return false;
  return (
    key.length === 0 ||
    linking.every((column) => key.includes(column)) ||
    columns.every((column) => key.includes(column) || linking.includes(column))
  );
}

/** A key that refers to another unique column than the identity is followed in the database. */
async function linkOf(
  database: Database,
  table: TableInfo,
  key: ForeignKey,
  target: TableInfo,
  alias: string,
  notices: string[],
): Promise<Link> {
  const { quote } = database;
  const [own, theirs] = [
    (name: string): string => `t.${quote(name)}`,
    (name: string): string => `${alias}.${quote(name)}`,
  ];
  const join = `LEFT JOIN ${target.sql} AS ${alias} ON ${key.columns.map((name, index) => `${theirs(at(key.references, index))} = ${own(name)}`).join(" AND ")}`;
  const count = async (condition: string): Promise<number> =>
    Number(at(await database.rows(`SELECT count(*) FROM ${table.sql} AS t ${join} WHERE ${condition}`), 0)[0]);
  if (sameSet(key.references, target.key)) {
    const sources = target.key.map((name) => at(key.columns, key.references.indexOf(name)));
    const differs = target.key.map((name, index) => `hex(${theirs(name)}) <> hex(${own(at(sources, index))})`);
    const isLoose = `${theirs(at(key.references, 0))} IS NOT NULL AND (${differs.join(" OR ")})`;
    if (!database.comparesLoosely || (await count(isLoose)) === 0) return { ...key, target, sources };
  }
  const lost = await count(
    [...key.columns.map((name) => `${own(name)} IS NOT NULL`), `${theirs(at(key.references, 0))} IS NULL`].join(
      " AND ",
    ),
  );
  if (lost > 0)
    notices.push(
      `In ${counted(lost, "row")} of ${quoted(table.name)}, ${listed(key.columns)} refers to no row of ${quoted(target.name)}.`,
    );
  return { ...key, target, join, sources: target.key.map((_, index) => `${alias}_key${index}`) };
}

function relationsOf(links: Link[]): string[] {
  const short = links.map(
    ({ columns, target }) =>
      upperSnakeCase(columns.length > 1 ? target.name : at(columns, 0)).replace(/_?ID$/, "") ||
      upperSnakeCase(target.name),
  );
  const isShared = (name: string): boolean => short.indexOf(name) !== short.lastIndexOf(name);
  return short.map((name, index) =>
    isShared(name) ? `${upperSnakeCase(at(links, index).columns.join("_"))}_${index + 1}` : name,
  );
}

/** `location` is what the connectors are to name. */
export async function mapTables(database: Database, location: string): Promise<Mapping> {
  const tables = await database.tables();
  if (tables.length === 0) refuse(`${location} has no tables.`);
  const notices = tables.flatMap(({ name, caveat }) => (caveat ? `${quoted(name)} ${caveat}.` : []));
  const [vertices, edges, resources, connectors]: [Entry[], Entry[], Entry[], Entry[]] = [[], [], [], []];
  for (const table of tables) {
    const { name, key, columns } = table;
    const place = (each: ForeignKey): number => Math.min(...each.columns.map((column) => columns.indexOf(column)));
    const links: Link[] = [];
    for (const each of table.foreignKeys.toSorted((a, b) => place(a) - place(b))) {
      const target = tables.find((other) => other.name === each.table);
      if (target?.key.length) links.push(await linkOf(database, table, each, target, `ref${links.length}`, notices));
      else
        notices.push(
          `${listed(each.columns)} of ${quoted(name)} makes no relationship, since ${quoted(each.table)} has no key.`,
        );
    }
    const lookups = links.map(({ target, sources }, index) => ({
      vertex: target.name,
      role: `ref${index}`,
      from: Object.fromEntries(target.key.map((column, position) => [column, sources[position]])),
      lookup_only: true,
    }));
    const edge = (source_role: string, index: number, relation: string): Entry => ({
      edge: { source_role, target_role: `ref${index}`, relation },
    });
    if (links.length === 2 && isJoinTable(table, tables)) {
      const properties = columns.filter((column) => !links.some((link) => link.columns.includes(column)));
      const [source, target] = links.map((link) => link.target.name);
      const identity = key.filter((column) => properties.includes(column));
      const isKeyless = key.length === 0 || identity.some((column) => /^(source|target)$/.test(column));
      const declared = isKeyless ? { keyless: true } : identity.length > 0 && { identities: [identity] };
      const isTaken = edges.some(
        (other) => other.source === source && other.target === target && other.relation === upperSnakeCase(name),
      );
      const relation = isTaken ? name : upperSnakeCase(name);
      edges.push({ source, target, relation, properties, ...declared });
      resources.push({ name, infer_edges: false, pipeline: [...lookups, edge("ref0", 1, relation)] });
    } else {
      const joined = tables.filter((other) => isJoinTable(other, tables)).map((other) => upperSnakeCase(other.name));
      // The embedded database takes a type and a label that differ only in case for one name.
      const isLabel = (relation: string): boolean => tables.some((other) => other.name.toUpperCase() === relation);
      const relations = relationsOf(links).map((relation) =>
        joined.includes(relation) ? `${relation}_KEY` : isLabel(relation) ? `HAS_${relation}` : relation,
      );
      vertices.push({ name, ...(key.length > 0 ? { identity: key } : { keyless: true }), properties: columns });
      edges.push(
        ...links.map(({ target }, index) => ({ source: name, target: target.name, relation: relations[index] })),
      );
      const own = links.length > 0 ? { vertex: name, role: "row" } : { vertex: name };
      resources.push({
        name,
        infer_edges: false,
        pipeline: [own, ...lookups, ...relations.map((relation, index) => edge("row", index, relation))],
      });
    }
    const joins = links.flatMap(({ join }) => join ?? []);
    const keys = links.flatMap(({ join, target, sources }, index) =>
      join ? target.key.map((column, position) => `ref${index}.${database.quote(column)} AS ${sources[position]}`) : [],
    );
    const query = `SELECT ${["t.*", ...keys].join(", ")} FROM ${table.sql} AS t ${joins.join(" ")}`;
    connectors.push({ resource_name: name, sub_path: location, ...(joins.length > 0 ? { query } : { table: name }) });
  }
  const graph = { vertex_config: { vertices }, edge_config: { edges } };
  return { manifest: { schema: { graph }, ingestion_model: { resources }, bindings: { connectors } }, notices };
}
