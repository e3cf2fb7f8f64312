import { openSqlite, type SqliteFile } from "../src/sources/databases/sqlite/sqlite.js";
import { serveParent } from "../src/util/child.js";

let file: SqliteFile;
/** What is left of the query that is being read. */
let csv: Iterator<Buffer, undefined>;

serveParent({
  open(url: string): void {
    file = openSqlite(new URL(url));
  },
  rows: (query: string) => file.rows(query),
  tables: () => file.tables(),
  read(query: string) {
    const result = file.read(query);
    csv = result.csv;
    return result.columns;
  },
  next: () => csv.next().value,
});
