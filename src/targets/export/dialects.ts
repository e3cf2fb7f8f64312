import { pathToFileURL } from "node:url";
import { cypherText } from "../bolt/cypher.js";
import { ANALYTICAL, TRANSACTIONAL } from "../memgraph/info.js";
import { constraintStatement, indexStatement, schemaFor } from "../memgraph/schema.js";
import { createStatement, lateIndexes } from "../memgraph/search.js";
import { schemaStatement } from "../neo4j/schema.js";
import type { Index } from "../schema.js";
import { type Entry, type ItemKind, itemKind } from "./rows.js";

/** One server's `LOAD CSV`. */
export interface Dialect {
  /** The cell for a missing value. */
  missing: string | null;
  /** Whether a step's statements are meant for a connection each. */
  usesConnections: boolean;
  before(indexes: Index[]): string[];
  after(indexes: Index[]): string[];
  load(file: string, body: string): string;
  format(kind: ItemKind, text: string): string;
  /** Why the server would not store this value as it is. */
  problemWith(entry: Entry): string | undefined;
}

export interface DialectSettings {
  /** The folder as the server sees it. */
  serverDir: string;
  workers: number;
  chunkSize: number;
}

/** Neo4j 5.26 cannot retry a deadlocked batch, so the statement runs those rows again, one batch at a time. */
export function neo4jDialect({ serverDir, workers, chunkSize }: DialectSettings): Dialect {
  return {
    missing: null,
    usesConnections: false,
    before: (indexes) => (indexes.length > 0 ? [...indexes.map(schemaStatement), "CALL db.awaitIndexes(86400)"] : []),
    after: () => [],
    load: (file, body) => {
      const read = `LOAD CSV WITH HEADERS FROM ${cypherText(pathToFileURL(`/${serverDir}/${file}`).href)} AS row`;
      // `CALL (row) {…}` would need Neo4j 5.23.
      const write = (how: string): string => `CALL { WITH row ${body} } IN ${how} OF ${chunkSize} ROWS`;
      const inParallel = [
        `${write(`${workers} CONCURRENT TRANSACTIONS`)} ON ERROR CONTINUE REPORT STATUS AS status`,
        // Neo4j 2026.08 type-checks status.committed as text.
        "WITH row, status WHERE NOT toBoolean(status.committed) WITH collect(row) AS failed UNWIND failed AS row",
      ];
      return [read, ...(workers > 1 ? inParallel : []), write("TRANSACTIONS")].join("\n");
    },
    format: (_, text) => text,
    problemWith: ({ texts }) => {
      if (texts.some((text) => /\\(["\\]|$)/.test(text)))
        return "has a backslash that LOAD CSV would take for an escape";
      return texts.join().length >= 2 << 20 ? "is larger than LOAD CSV's buffer" : undefined;
    },
  };
}

/** Memgraph turns it down while the database has other constraints. The load is then only slower. */
export const TO_ANALYTICAL: string = `STORAGE MODE ${ANALYTICAL}`;
const MISSING = "<missing>";

export function memgraphDialect({ serverDir }: DialectSettings): Dialect {
  return {
    missing: MISSING,
    usesConnections: true,
    before: (indexes) => [
      ...schemaFor(indexes).constraints.map((constraint) => constraintStatement("DROP", constraint)),
      TO_ANALYTICAL,
      ...schemaFor(indexes).indexes.map((index) => indexStatement("CREATE", index)),
    ],
    after: (indexes) => [
      `STORAGE MODE ${TRANSACTIONAL}`,
      ...schemaFor(indexes).constraints.map((constraint) => constraintStatement("CREATE", constraint)),
      ...lateIndexes(indexes).map(createStatement),
      "CREATE SNAPSHOT",
    ],
    load: (file, body) =>
      `LOAD CSV FROM ${cypherText(`${serverDir}/${file}`)} WITH HEADER NULLIF "${MISSING}" AS row ${body}`,
    format: (kind, text) => {
      if (kind === "DURATION") return text.replace("P0M", "P");
      return /LOCAL|DATETIME/.test(kind) ? text.replace(/\.\d+/, (fraction) => fraction.padEnd(7, "0")) : text;
    },
    problemWith: ({ kind, texts }) => {
      const has = (test: (text: string) => boolean, ...kinds: ItemKind[]): boolean =>
        kinds.includes(itemKind(kind)) && texts.some(test);
      if (has((text) => /[\r\n]/.test(text), "STRING")) return "has a line end, which Memgraph's LOAD CSV drops";
      if (has((text) => text === MISSING, "STRING")) return `is ${MISSING}, which marks a missing value in these files`;
      if (has((text) => !Number.isSafeInteger(Number(text)), "INT"))
        return "is an integer past 2^53, which Memgraph's toInteger rounds";
      return has((text) => !Number.isFinite(Number(text)), "FLOAT")
        ? "is not a finite number, which Memgraph may not read"
        : undefined;
    },
  };
}
