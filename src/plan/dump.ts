import type { FoundFile } from "../sources/found.js";
import { type DuplicatePolicy, type LoadPlan, PLAIN_TEXT } from "./plan.js";

/** `records` is what graphfold itself writes as it reads a server. */
export type DumpFormat = "cypher" | "json" | "csv" | "records";

export const CYPHER_ENDINGS = /^(cypherl?|cql)$/;

/** By how a file starts: APOC's JSON and CSV exports, and a script of Cypher. */
export function dumpFormatOf(start: string): DumpFormat | undefined {
  if (
    /^\s*(\[\s*|\{\s*"nodes"\s*:\s*[[{]\s*("\d+"\s*:\s*)?)?\{\s*"type"\s*:\s*"(node|relationship)"\s*,\s*"id"/.test(
      start,
    )
  )
    return "json";
  if (/^"?_id(:id)?"?.{1,2}"?_labels\b/.test(start)) return "csv";
  return /^(\s|\/\/.*)*(:begin|begin|create|unwind|:param)\b/i.test(start) ? "cypher" : undefined;
}

/** A dump needs no steps. Its labels, keys and types are known only once it has been read. */
export function planFromDump(
  files: [FoundFile, DumpFormat][],
  onDuplicate: DuplicatePolicy,
  notices: string[] = [],
): LoadPlan {
  const dump = { files: files.map(([file, format]) => ({ ...file, options: { ...PLAIN_TEXT, format } })) };
  const request = { dump: files.map(([{ name }, format]) => [name, format]) };
  return { request, onDuplicate, vertexSets: [], edgeSets: [], sources: [], dump, notices };
}
