import { at, groupBy } from "../../../util/lists.js";
import { keyAmong, doubleQuoted as quote, type TableInfo } from "../database.js";

const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;
/** Names are the same in any case. */
const among = (known: string[], name = ""): string =>
  known.find((each) => each.toLowerCase() === name.toLowerCase()) ?? name;

export class SqliteCatalog {
  constructor(
    private readonly all: (query: string) => string[][],
    private readonly compiles: (query: string) => boolean,
  ) {}

  tables(): TableInfo[] {
    const listed = this.all(
      "SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT GLOB 'sqlite_*' ORDER BY 1",
    );
    const names = listed.map(([name]) => `${name}`);
    return listed.map(([name = "", type]) => {
      const bare = { name, sql: quote(name), columns: [], required: [], key: [], foreignKeys: [] };
      if (type === "virtual") return { ...bare, leftOut: "it is a virtual table. A manifest's connector can name it" };
      if (this.compiles(`SELECT * FROM ${quote(name)}`)) return this.tableOf(name, names);
      return { ...bare, leftOut: "SQLite cannot read it without a collation or a function of its application" };
    });
  }

  /** The primary key comes first. */
  uniqueKeysOf(table: string): string[][] {
    const parts = this.all(
      `SELECT list.name, part.name FROM pragma_index_list(${literal(table)}) AS list, pragma_index_info(list.name) AS part WHERE list."unique" AND NOT list.partial`,
    );
    const others = [...groupBy(parts, ([index]) => index).values()].map((own) => own.map(([, column]) => `${column}`));
    return [this.primaryKeyOf(table), ...others].filter(({ length }) => length > 0);
  }

  private columnsOf(table: string): string[][] {
    return this.all(`SELECT name, "notnull", pk FROM pragma_table_xinfo(${literal(table)}) WHERE hidden <> 1`);
  }

  private namesIn(table: string): string[] {
    return this.columnsOf(table).map(([column]) => `${column}`);
  }

  private primaryKeyOf(table: string): string[] {
    return this.columnsOf(table)
      .filter(([, , place]) => place)
      .sort((a, b) => Number(a[2]) - Number(b[2]))
      .map(([name]) => `${name}`);
  }

  /** An application may define its own collations. Here such a column is compared by its bytes, and with no index. */
  private sqlOf(table: string, columns: string[]): string {
    const isKnown = (list: string): boolean => this.compiles(`SELECT * FROM (SELECT ${list} FROM ${quote(table)})`);
    if (isKnown("*") && this.compiles(`SELECT count(*) FROM ${quote(table)}`)) return quote(table);
    const list = columns.map(quote).map((each) => (isKnown(each) ? each : `${each} COLLATE BINARY AS ${each}`));
    return `(SELECT ${list.join(", ")} FROM ${quote(table)} NOT INDEXED)`;
  }

  private tableOf(name: string, names: string[]): TableInfo {
    const columns = this.namesIn(name);
    const required = this.columnsOf(name).flatMap(([column, isRequired, place]) =>
      isRequired || place ? `${column}` : [],
    );
    const links = this.all(
      `SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(${literal(name)}) ORDER BY id, seq`,
    );
    const foreignKeys = [...groupBy(links, ([id]) => id).values()].map((parts) => {
      const table = among(names, at(parts, 0)[1]);
      const references = parts.map(([, , , to], index) =>
        to ? among(this.namesIn(table), to) : `${this.primaryKeyOf(table)[index]}`,
      );
      return { table, references, columns: parts.map(([, , from]) => among(columns, from)), isLoose: true };
    });
    const key = keyAmong(this.uniqueKeysOf(name), required);
    return { name, sql: this.sqlOf(name, columns), columns, required, key, foreignKeys };
  }
}
