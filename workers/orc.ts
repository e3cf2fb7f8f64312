import { createRequire } from "node:module";
import { serveParent } from "../src/util/child.js";

let chdb: { query(sql: string, format: string): string };

serveParent({
  /** Returns whether chdb is installed. */
  open(): boolean {
    try {
      chdb = createRequire(import.meta.url)("chdb");
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "MODULE_NOT_FOUND") return false;
      throw error;
    }
  },
  query: (sql: string) => chdb.query(sql, "JSONCompactEachRow"),
});
