import { range } from "../util/lists.js";

/** Text as an SQL literal. Users' text reaches SQL only through this; columns are named by position. */
export function literal(text: string): string {
  const parts = text.split("\0").map((part) => `'${part.replaceAll("'", "''")}'`);
  return parts.length === 1 ? parts.join("") : `(${parts.join(" || chr(0) || ")})`;
}

/** A reader would otherwise take `a[1].csv` for a pattern. */
export function withoutPatterns(path: string): string {
  return path.replace(/[[*?]/g, "[$&]");
}

export function exactPath(path: string): string {
  return literal(withoutPatterns(path));
}

export function parquet(...paths: string[]): string {
  return `read_parquet([${paths.map(exactPath)}], hive_partitioning = false)`;
}

export function numbered(prefix: string, count: number): string[] {
  return range(count).map((index) => `${prefix}${index}`);
}

export function allOf(conditions: string[]): string {
  return conditions.length > 0 ? `(${conditions.join(" AND ")})` : "true";
}

export function anyOf(conditions: string[]): string {
  return conditions.length > 0 ? `(${conditions.join(" OR ")})` : "false";
}

export function unionAll(queries: string[]): string {
  return queries.map((query) => `(${query})`).join(" UNION ALL ");
}
