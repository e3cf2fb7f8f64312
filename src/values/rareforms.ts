/** Readers for what SQL cannot parse, or could only at a cost to every clean file. Each gives the canonical text. */
import type { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import { readDuration } from "./durations.js";
import { readPoint } from "./points.js";
import type { TextFormat } from "./text.js";
import { readDateTime, readTime } from "./times.js";

export type RareFormat = Pick<TextFormat, "takesCypherForms" | "crs">;

const READERS = { DATETIME: readDateTime, TIME: readTime, DURATION: readDuration, POINT: readPoint };
const LONGEST_TEXT = 400;

export function parseRare(type: keyof typeof READERS, text: string, { takesCypherForms, crs }: RareFormat): string {
  const request = literal(`${type}|${takesCypherForms ? "cypher" : ""}|${crs ?? ""}|`);
  return `CASE WHEN strlen(${text}) BETWEEN 1 AND ${LONGEST_TEXT} THEN nullif(read_rare(${request} || ${text}), '') END`;
}

export function defineRareForms(duck: Duck): void {
  duck.defineTextFunction("read_rare", (requests) =>
    requests.map((request) => {
      const [, type, forms, crs, text = ""] = /^(\w+)\|(\w*)\|([^|]*)\|(.*)$/s.exec(request) ?? [];
      const format = { takesCypherForms: Boolean(forms), crs: crs || undefined };
      return READERS[type as keyof typeof READERS]?.(text.trim(), format) ?? "";
    }),
  );
}
