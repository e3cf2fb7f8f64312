/** A database's tables as a manifest: a table is a label, a foreign key a relationship, and a join table a relationship too. */
import type { Database, ForeignKey, TableInfo } from "../../sources/databases/database.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { listed, quoted, upperSnakeCase } from "../../util/wording.js";
import { keysToDeclare, type Link, linkOf, relationsOf } from "./links.js";

type Entry = Record<string, unknown>;

export interface Mapping {
  manifest: Entry;
  notices: string[];
}

/** A query for every column of the table `t`, and for what these links select from their targets. */
export function queryFor({ quote }: Database, { sql, invisible = [] }: TableInfo, links: Link[] = []): string {
  const joins = links.flatMap(({ join }) => join ?? []);
  const columns = ["t.*", ...invisible.map((name) => `t.${quote(name)}`), ...joins.flatMap((join) => join.columns)];
  return `SELECT ${columns.join(", ")} FROM ${sql} AS t ${joins.map((join) => join.sql).join(" ")}`;
}

/** It has two foreign keys that are never empty, nothing refers to it, and it is no thing of its own. */
function isJoinTable({ name, key, columns, required }: TableInfo, links: Link[], all: TableInfo[]): boolean {
  const linking = links.flatMap((each) => each.columns);
  if (links.length !== 2 || !linking.every((column) => required.includes(column))) return false;
  if (links.some(({ matchesMany, scope }) => matchesMany || scope)) return false;
  if (all.some((other) => other.foreignKeys.some(({ table }) => table === name))) return false;
  return (
    key.length === 0 ||
    linking.every((column) => key.includes(column)) ||
    columns.every((column) => key.includes(column) || linking.includes(column))
  );
}

const lookupStep = ({ target, alias, sources }: Link): Entry => ({
  vertex: target.name,
  role: alias,
  from: Object.fromEntries(target.key.map((column, position) => [column, sources[position]])),
  lookup_only: true,
});
const edgeStep = (source_role: string, { alias }: Link, relation: string): Entry => ({
  edge: { source_role, target_role: alias, relation },
});

class Mapper {
  private readonly notices: string[] = [];
  private readonly vertices: Entry[] = [];
  private readonly edges: Entry[] = [];
  private readonly resources: Entry[] = [];
  private readonly connectors: Entry[] = [];

  constructor(
    private readonly database: Database,
    private readonly location: string,
  ) {}

  async map(all: TableInfo[]): Promise<Mapping> {
    const tables = await this.toLoad(all);
    const linksOf = new Map<TableInfo, Link[]>();
    for (const table of tables) linksOf.set(table, await this.linksOf(table, tables));
    const joinTables = tables.filter((table) => isJoinTable(table, linksOf.get(table) ?? [], tables));
    const allLinks = [...linksOf].flatMap(([table, links]) => links.map((link): [TableInfo, Link] => [table, link]));
    const joined = new Set(joinTables.map(({ name }) => upperSnakeCase(name)));
    // The embedded database takes a type and a label that differ only in case for one name.
    const labels = new Set(tables.map(({ name }) => name.toUpperCase()));
    for (const [table, links] of linksOf) {
      const relations = relationsOf(links).map((relation) =>
        joined.has(relation) ? `${relation}_KEY` : labels.has(relation) ? `HAS_${relation}` : relation,
      );
      if (joinTables.includes(table)) this.addJoinTable(table, links);
      else this.addTable(table, await this.propertiesOf(table, allLinks), links, relations);
    }
    const { vertices, edges, resources, connectors, notices } = this;
    const graph = { vertex_config: { vertices }, edge_config: { edges } };
    return { manifest: { schema: { graph }, ingestion_model: { resources }, bindings: { connectors } }, notices };
  }

  private async toLoad(all: TableInfo[]): Promise<TableInfo[]> {
    const { database, notices } = this;
    const tables: TableInfo[] = [];
    for (const table of all) {
      const { name, sql, key, caveat, leftOut, keyMayRepeat } = table;
      if (leftOut) {
        notices.push(`${quoted(name)} is left out, since ${leftOut}.`);
        continue;
      }
      if (caveat) notices.push(`${quoted(name)} ${caveat}.`);
      const repeats = `SELECT 1 FROM ${sql} GROUP BY ${key.map(database.quote)} HAVING count(*) > 1 LIMIT 1`;
      const isRepeated = keyMayRepeat && key.length > 0 && (await database.rows(repeats)).length > 0;
      if (isRepeated)
        notices.push(
          `${listed(key)} repeats in the tables that inherit from ${quoted(name)}, so its nodes have no key.`,
        );
      tables.push(isRepeated ? { ...table, key: [] } : table);
    }
    return tables.length > 0 ? tables : refuse([`${this.location} has no tables.`, ...notices].join(" "));
  }

  private async linksOf(table: TableInfo, tables: TableInfo[]): Promise<Link[]> {
    const { database, notices } = this;
    const place = (key: ForeignKey): number => Math.min(...key.columns.map((column) => table.columns.indexOf(column)));
    const links: Link[] = [];
    for (const key of table.foreignKeys.toSorted((a, b) => place(a) - place(b))) {
      const leaveOut = (reason: string): void =>
        void notices.push(`${listed(key.columns)} of ${quoted(table.name)} makes no relationship, since ${reason}.`);
      const target = tables.find(({ name }) => name === key.table);
      if (!target) leaveOut(`${quoted(key.table)} is not among the tables that are loaded`);
      else if (target.key.length === 0) leaveOut(`${quoted(key.table)} has no key`);
      else {
        const link = await linkOf(database, table, key, target, `ref${links.length}`, notices);
        if (!link.matchesMany || table.key.length > 0) links.push(link);
        else leaveOut(`it matches several rows of ${quoted(key.table)}, and ${quoted(table.name)} has no key`);
      }
    }
    return links;
  }

  private async propertiesOf(table: TableInfo, allLinks: [TableInfo, Link][]): Promise<unknown[]> {
    const declared = await keysToDeclare(this.database, table, allLinks);
    // A load reports the caveat only of a property with no declared type.
    for (const { name, caveat } of declared) if (caveat) this.notices.push(`${quoted(name)} ${caveat}.`);
    return table.columns.map((name) => {
      const type = declared.find((column) => column.name === name)?.type;
      return type ? { name, type } : name;
    });
  }

  private addResource(name: string, table: TableInfo, links: Link[], pipeline: Entry[]): void {
    const hasJoins = links.some(({ join }) => join);
    const selection = hasJoins ? { query: queryFor(this.database, table, links) } : { table: table.name };
    this.resources.push({ name, infer_edges: false, pipeline });
    this.connectors.push({ resource_name: name, sub_path: this.location, ...selection });
  }

  private addJoinTable(table: TableInfo, links: Link[]): void {
    const { name, key, columns } = table;
    const properties = columns.filter((column) => !links.some((link) => link.columns.includes(column)));
    const [source, target] = links.map((link) => link.target.name);
    const identity = key.filter((column) => properties.includes(column));
    const isKeyless = key.length === 0 || identity.some((column) => /^(source|target)$/.test(column));
    const declared = isKeyless ? { keyless: true } : identity.length > 0 && { identities: [identity] };
    const isTaken = this.edges.some(
      (other) => other.source === source && other.target === target && other.relation === upperSnakeCase(name),
    );
    const relation = isTaken ? name : upperSnakeCase(name);
    this.edges.push({ source, target, relation, properties, ...declared });
    this.addResource(name, table, links, [...links.map(lookupStep), edgeStep("ref0", at(links, 1), relation)]);
  }

  private addTable(table: TableInfo, properties: unknown[], links: Link[], relations: string[]): void {
    const { name, key } = table;
    const relationOf = (link: Link): string => at(relations, links.indexOf(link));
    const stepsFor = (own: Link[]): Entry[] => [
      ...own.map(lookupStep),
      ...own.map((link) => edgeStep("row", link, relationOf(link))),
    ];
    this.vertices.push({ name, ...(key.length > 0 ? { identity: key } : { keyless: true }), properties });
    this.edges.push(...links.map((link) => ({ source: name, target: link.target.name, relation: relationOf(link) })));
    const single = links.filter(({ matchesMany }) => !matchesMany);
    const own = single.length > 0 ? { vertex: name, role: "row" } : { vertex: name };
    this.addResource(name, table, single, [own, ...stepsFor(single)]);
    // Such a join repeats the table's rows, so it gives only relationships.
    for (const link of links.filter(({ matchesMany }) => matchesMany)) {
      const row = { vertex: name, role: "row", lookup_only: true };
      this.addResource(`${name} ${relationOf(link)}`, table, [link], [row, ...stepsFor([link])]);
    }
  }
}

/** `location` is what the connectors are to name. */
export async function mapTables(database: Database, location: string, tables?: TableInfo[]): Promise<Mapping> {
  return new Mapper(database, location).map(tables ?? (await database.tables()));
}
