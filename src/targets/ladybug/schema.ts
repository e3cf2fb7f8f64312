/** The statements that give an embedded database the tables and columns that the fold needs. */
import type { Duck } from "../../duckdb/duck.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { columnName, storedName, tableName } from "./catalog.js";
import { describeType, type Scan } from "./scan.js";
import { refuseAlikeNames, type TableColumn } from "./tablecolumns.js";
import type { NodeTable, Table } from "./tables.js";

const definitionOf = (column: TableColumn): string => `${columnName(column.name)} ${column.type}`;
const between = ([from, to]: [string, string]): string => `FROM ${tableName(from)} TO ${tableName(to)}`;

/** It keeps the scan's catalog in step with its statements. */
export class SchemaChanges {
  readonly statements: string[] = [];

  constructor(
    private readonly duck: Duck,
    private readonly scan: Scan,
    /** An edge refers to a stored node by a key that the input may have no value of. */
    private readonly hasPhantoms: boolean,
  ) {}

  /** An empty list is a list of any type. So where one side has only those in a column, it takes the other side's type. */
  async settleLists({ name: table, columns, rows }: Table, pattern: (name: string) => string): Promise<void> {
    const stored = this.scan.catalog.get(table)?.columns;
    for (const [index, column] of columns.entries()) {
      const type = stored?.get(column.name);
      if (type === column.type || !type?.endsWith("[]") || !column.type.endsWith("[]")) continue;
      if (!(await this.has(rows, `c${index}[1]`))) column.type = type;
      else if (!(await this.stores(table, column.name, "[1]"))) {
        const [alter, own, old] = [
          `ALTER TABLE ${tableName(table)}`,
          columnName(column.name),
          columnName(`${column.name} before`),
        ];
        this.statements.push(
          `${alter} RENAME ${own} TO ${old}`,
          `${alter} ADD ${definitionOf(column)}`,
          `MATCH ${pattern(tableName(table))} WHERE x.${old} IS NOT NULL SET x.${own} = CAST([] AS ${column.type})`,
          `${alter} DROP ${old}`,
        );
        stored?.set(column.name, column.type);
      }
    }
  }

  async addNodes(table: NodeTable): Promise<void> {
    const [{ catalog }, { name: label, columns }] = [this.scan, table];
    const key = at(columns, table.key).name;
    const isMistyped = columns.some(({ name, type }) => (catalog.get(label)?.columns.get(name) ?? type) !== type);
    // A table that was made with no rows has only guesses for its types, so its first rows make it anew.
    if (isMistyped && !(await this.stores(label)) && (await this.has(table.rows, "*"))) this.drop(label);
    const stored = catalog.get(label);
    if (stored && stored.key !== key)
      refuse(
        `The table ${quoted(label)} has the key ${quoted(storedName(`${stored.key}`))}, and the input has ${quoted(storedName(key))}. Load with --replace.`,
      );
    if (stored) return this.addColumns(table);
    this.statements.push(
      `CREATE NODE TABLE ${tableName(label)} (${columns.map(definitionOf)}, PRIMARY KEY (${columnName(key)}))`,
    );
    catalog.set(label, { columns: new Map(columns.map(({ name, type }) => [name, type])), key, pairs: [] });
  }

  /** `pairs` are the node tables that its new edges join. */
  async addEdges(table: Table, pairs: [string, string][]): Promise<void> {
    const [{ catalog }, { name: type, columns }] = [this.scan, table];
    const stored = catalog.get(type);
    if (stored) {
      for (const pair of pairs)
        this.statements.push(`ALTER TABLE ${tableName(type)} ADD IF NOT EXISTS ${between(pair)}`);
      return this.addColumns(table);
    }
    if (pairs.length === 0) return;
    this.statements.push(
      `CREATE REL TABLE ${tableName(type)} (${[...pairs.map(between), ...columns.map(definitionOf)]})`,
    );
    catalog.set(type, { columns: new Map(columns.map(({ name, type }) => [name, type])), pairs });
  }

  private async has(rows: string, column: string): Promise<boolean> {
    return (await this.duck.number(`SELECT count(${column}) FROM ${rows}`)) > 0;
  }

  /** Whether the table has a row, or a value in this column. `part` is SQL for a part of the value. */
  private async stores(table: string, column?: string, part = ""): Promise<boolean> {
    for (const { from, columns } of this.scan.tables.filter(({ name }) => name === table))
      if (
        await this.has(from, column === undefined ? "*" : `p${columns.findIndex(({ name }) => name === column)}${part}`)
      )
        return true;
    return false;
  }

  private async addColumns({ name: table, columns, rows }: Table): Promise<void> {
    const { columns: stored = new Map<string, string>(), key } = this.scan.catalog.get(table) ?? {};
    refuseAlikeNames([...new Set([...stored.keys(), ...columns.map(({ name }) => name)])], `in ${quoted(table)}`);
    for (const [index, column] of columns.entries()) {
      const type = stored.get(column.name);
      if (type === column.type || !((column.name === key && this.hasPhantoms) || (await this.has(rows, `c${index}`))))
        continue;
      if (type && (column.name === key || (await this.stores(table, column.name))))
        refuse(
          `${quoted(column.name)} of ${quoted(table)} is stored as ${describeType(type)}, and the input has ${describeType(column.type)}. Declare the stored type. In the embedded database, only --replace changes a type.`,
        );
      // A column that has never had a value got its type by default, and may take another.
      if (type) this.statements.push(`ALTER TABLE ${tableName(table)} DROP ${columnName(column.name)}`);
      this.statements.push(`ALTER TABLE ${tableName(table)} ADD ${definitionOf(column)}`);
      stored.set(column.name, column.type);
    }
  }

  /** A node table, with its relationships. */
  private drop(label: string): void {
    const { catalog } = this.scan;
    for (const [type, table] of catalog) {
      const gone = table.pairs.filter((pair) => pair.includes(label));
      table.pairs = table.pairs.filter((pair) => !gone.includes(pair));
      if (gone.length > 0 && table.pairs.length === 0) {
        catalog.delete(type);
        this.statements.push(`DROP TABLE ${tableName(type)}`);
      } else this.statements.push(...gone.map((pair) => `ALTER TABLE ${tableName(type)} DROP ${between(pair)}`));
    }
    catalog.delete(label);
    this.statements.push(`DROP TABLE ${tableName(label)}`);
  }
}
