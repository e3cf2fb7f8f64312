import { rm } from "node:fs/promises";
import type { Duck } from "../../duckdb/duck.js";
import { literal, numbered, parquet, withoutPatterns } from "../../duckdb/sql.js";
import { messageOf } from "../../util/errors.js";
import { groupBy, sum } from "../../util/lists.js";
import type { Progress } from "../../util/progress.js";
import { quoted, shortened, shortenedBeside } from "../../util/wording.js";
import { mismatch, UNACCOUNTED } from "../counts.js";
import type { CountQuery } from "../target.js";
import { renaming } from "./catalog.js";
import { isInvalidStatement, type Ladybug, textLiteral } from "./ladybug.js";
import { cannotHold } from "./tablecolumns.js";
import { type Part, plainName, type Tables, tableName } from "./tables.js";

const DIFFERENCES_SHOWN = 10;

/** Runs statements that call the tables by their plain names, and leaves the file as it was. */
export async function withPlainNames<T>(database: Ladybug, work: () => Promise<T>): Promise<T> {
  const dotted = (await database.tables()).filter((table) => plainName(table) !== table);
  if (dotted.length === 0) return work();
  return database.rolledBack(async () => {
    for (const table of dotted) await database.rows(renaming(table, plainName(table)));
    return work();
  });
}

export function patternOf(query: CountQuery): string {
  const part = (table?: string): string => (table === undefined ? "" : `:${tableName(table)}`);
  if (query.of === "nodes") return `(${part(query.label)})`;
  return `(${part(query.source)})-[${part(query.type)}]->(${part(query.target)})`;
}

export async function copyIn(database: Ladybug, { definitions, parts }: Tables, progress: Progress): Promise<void> {
  for (const definition of definitions) {
    await database
      .rows(definition)
      .catch((error) =>
        isInvalidStatement(error) ? cannotHold(`this graph (${error.message})`) : Promise.reject(error),
      );
  }
  for (const [phase, some] of groupBy(parts, ({ ends }) => (ends ? "relationships" : "nodes"))) {
    const copyAll = async (): Promise<void> => {
      for (const { table, path, ends, rows } of some.filter((part) => part.rows > 0)) {
        const [from, to] = ends?.map(plainName).map(textLiteral) ?? [];
        const between = ends ? ` (from = ${from}, to = ${to})` : "";
        await database.rows(`COPY ${tableName(table)} FROM ${textLiteral(withoutPatterns(path))}${between}`);
        progress.advance(rows);
      }
    };
    await progress.during(phase, copyAll, sum(some.map(({ rows }) => rows)));
  }
  for (const table of new Set(parts.map((part) => part.table))) {
    if (plainName(table) === table) continue;
    await database.rows(renaming(plainName(table), table));
    progress.notice(
      `A pattern in the embedded database cannot name ${quoted(table)}, for its dot. Use WHERE label(x) = ${textLiteral(table)}.`,
    );
  }
  await database.rows("CHECKPOINT");
}

async function differencesIn(database: Ladybug, duck: Duck, { table, path, readBack, names }: Part): Promise<string[]> {
  const stored = `${path}.stored.parquet`;
  try {
    await database.rows(`COPY (${readBack}) TO ${textLiteral(stored)}`);
  } catch (error) {
    if (!isInvalidStatement(error)) throw error;
    return [`${table} is not stored as the input has it (${messageOf(error)})`];
  }
  const row = `json_object(${names.map((each, index) => `${literal(each)}, c${index}`)})::VARCHAR`;
  const side = (file: string, excess: number): string =>
    `SELECT *, ${excess} AS excess FROM ${parquet(file)} AS side(${numbered("c", names.length)})`;
  const found = await duck.rows<{ row: string; excess: number }>(
    `SELECT ${row} AS row, sum(excess) AS excess FROM (${side(stored, 1)} UNION ALL ${side(path, -1)})
     GROUP BY ${numbered("c", names.length)} HAVING sum(excess) <> 0 ORDER BY ALL LIMIT ${DIFFERENCES_SHOWN}`,
  );
  await rm(stored);
  return found.map(({ row, excess }) => {
    const others = found.flatMap((other) => (other.excess * excess < 0 ? other.row : []));
    return `${shortened(table)} ${shortenedBeside(row, others, 400)} ${excess < 0 ? "is missing" : UNACCOUNTED}`;
  });
}

/** Reads every table back, and throws a mismatch that names the first differences. */
export async function compareValues(database: Ladybug, duck: Duck, { parts }: Tables): Promise<void> {
  const differences: string[] = [];
  for (const part of parts) differences.push(...(await differencesIn(database, duck, part)));
  if (differences.length > 0) throw mismatch(differences);
}
