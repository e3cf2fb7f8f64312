/** A database's tables as a manifest: a table is a label, a foreign key a relationship, and a join table a relationship too. */
import type { Database, ForeignKey, TableInfo } from "../../sources/databases/database.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { listed, quoted, upperSnakeCase } from "../../util/wording.js";
import { keysToDeclare, type Link, linkOf, relationsOf } from "./links.js";

type Entry = Record<string, unknown>;

export interface Mapping {
  manifest: ShortForm;
  notices: string[];
  /** The tables that are loaded, if the database declares no foreign key at all. */
  unlinked?: Pick<TableInfo, "name" | "key" | "columns">[];
}

/** A query for every column of the table `t`, and for what these links select from their targets. */
export function queryFor({ quote }: Database, table: TableInfo, links: Link[] = []): string {
  const [{ sql, invisible = [], isNarrowed }, joins] = [table, links.flatMap(({ join }) => join ?? [])];
  const named = (isNarrowed ? table.columns : invisible).map((name) => `t.${quote(name)}`);
  const columns = [...(isNarrowed ? [] : ["t.*"]), ...named, ...joins.flatMap((join) => join.columns)];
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

class Mapper {
  private readonly notices: string[] = [];
  private readonly vertices: Entry[] = [];
  private readonly edges: Entry[] = [];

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
    const { vertices, edges, notices } = this;
    const graph = { vertex_config: { vertices }, edge_config: { edges } };
    return { manifest: { schema: { graph } }, notices };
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

  /** `name` is the resource's, where the manifest would give that another. */
  private fileOf(table: TableInfo, links: Link[], name?: string): Entry {
    const hasJoins = links.some(({ join }) => join);
    const selection = hasJoins ? { query: queryFor(this.database, table, links) } : { table: table.name };
    return { name, sub_path: this.location, ...selection };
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
    const [file, by] = [this.fileOf(table, links, name), links.flatMap(({ sources }) => sources)];
    this.edges.push({ source, target, relation, file, by, properties, ...declared });
  }

  private addTable(table: TableInfo, properties: unknown[], links: Link[], relations: string[]): void {
    const { name, key } = table;
    const file = this.fileOf(
      table,
      links.filter(({ matchesMany }) => !matchesMany),
    );
    this.vertices.push({ name, file, ...(key.length > 0 ? { identity: key } : { keyless: true }), properties });
    for (const [index, link] of links.entries()) {
      const [{ target, sources, matchesMany }, relation] = [link, at(relations, index)];
      // Such a join repeats the table's rows, so it gives only relationships.
      const own = matchesMany && { file: this.fileOf(table, [link], `${name} ${relation}`), by: [...key, ...sources] };
      this.edges.push({
        source: name,
        target: target.name,
        relation,
        by: sources.length > 1 ? sources : sources[0],
        ...own,
      });
    }
  }
}

export interface ShortForm {
  schema: { graph: { vertex_config: { vertices: Entry[] }; edge_config: { edges: Entry[] } } };
}

/** `location` is what the connectors are to name. `all` are the database's tables, and `chosen` what a filter leaves of those. */
export async function mapTables(
  database: Database,
  location: string,
  all: TableInfo[],
  chosen: { tables: TableInfo[]; notices: string[] },
): Promise<Mapping> {
  const { manifest, notices } = await new Mapper(database, location).map(chosen.tables);
  const loaded = chosen.tables
    .filter(({ leftOut }) => !leftOut)
    .map(({ name, key, columns }) => ({ name, key, columns }));
  const hasKeys = all.some(({ foreignKeys }) => foreignKeys.length > 0);
  return { manifest, notices: [...chosen.notices, ...notices], unlinked: hasKeys ? undefined : loaded };
}
