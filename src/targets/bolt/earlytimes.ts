/**
 * Memgraph hangs up on a parameter that is a time before 1970 without a zone, but reads one from text. So each travels
 * as `{local: text}`, which no other value can be, and the statement turns it back.
 */
import neo4j from "neo4j-driver";
import { name } from "./cypher.js";

function isEarly(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isEarly);
  return typeof value === "object" && value !== null && neo4j.isLocalDateTime(value) && Number(value.year) < 1970;
}

export function asText(value: unknown): unknown {
  if (!isEarly(value)) return value;
  // Memgraph reads three decimals or six, and the driver writes nine.
  return Array.isArray(value) ? value.map(asText) : { local: `${value}`.slice(0, 26) };
}

/** Cypher for the value that `asText` made this from. */
export function fromText(value: string): string {
  const time = (each: string): string => `CASE valueType(${each}) WHEN "MAP" THEN localDateTime(${each}.local)`;
  return `${time(value)} WHEN "LIST" THEN [item IN ${value} | ${time("item")} ELSE item END] ELSE ${value} END`;
}

/** Cypher cannot convert the values of a map, so the early ones are taken out of each, to be set by name. */
export function takeEarly(maps: Record<string, unknown>[]): {
  early: object[];
  /** Clauses that set them from the row's own of `early`. */
  set(variable: string, early: string): string;
} {
  const names = new Set<string>();
  const early = maps.map((map) => {
    const entries = Object.entries(map).filter(([, value]) => isEarly(value));
    for (const [key] of entries) names.add(key) && delete map[key];
    return Object.fromEntries(entries.map(([key, value]) => [key, asText(value)]));
  });
  const set = (variable: string, own: string): string =>
    [...names]
      .map(name)
      .map((key) => ` SET ${variable}.${key} = coalesce(${fromText(`${own}.${key}`)}, ${variable}.${key})`)
      .join("");
  return { early, set };
}
