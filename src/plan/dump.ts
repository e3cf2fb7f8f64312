import type { FoundFile } from "../sources/found.js";
import { type DuplicatePolicy, type LoadPlan, PLAIN_TEXT } from "./plan.js";

/** `records` is what graphfold itself writes as it reads a server. */
export type DumpFormat = "cypher" | "json" | "csv" | "records" | "graphml" | "node-link";

/** Files that other programs than graph databases write, where nothing keeps the types of a property's values alike. */
export const isGraphFile = (format?: string): boolean => format === "graphml" || format === "node-link";

export const CYPHER_ENDINGS = /^(cypherl?|cql)$/;

const SPACE_OR_COMMENT = /\s+|\/\/[^\r\n]*|\/\*.*?\*\//sy;
const BARE_TRANSACTION = /(?:begin|commit)[ \t]*[;\r\n]/iy;
const APOC_JSON =
  /^\s*(\[\s*|\{\s*"nodes"\s*:\s*[[{]\s*("\d+"\s*:\s*)?)?\{\s*"type"\s*:\s*"(node|relationship)"\s*,\s*"id"/;
const GRAPH_LIST = /^"(nodes|links|edges)"\s*:\s*\[\s*(\{|\])/;
/** SQL has BEGIN, CREATE INDEX and MERGE too, so each of these goes on to something that only Cypher has. */
const CYPHER_OPENINGS = [
  /^:(begin|param)\b/i,
  /^(create|merge|match)\s*(\(\s*[:){]|\(\s*(\w+|`[^`]*`)\s*[:){])/i,
  /^unwind\s*[[$]/i,
  /^create\s+(\w+\s+){0,2}(index|constraint)\b[^;()]{0,200}\b(for\s*\(|on\s*[:(])/i,
  /^create\s+enum\s+\S+\s+values\s*\{/i,
];

/** Where the space and the Cypher comments that begin at `start` end. A comment that is not closed is not skipped. */
export function endOfSpace(text: string, start: number): number {
  let end = start;
  // One pattern with a repeat would backtrack through every way to split a line of slashes into comments.
  for (SPACE_OR_COMMENT.lastIndex = start; SPACE_OR_COMMENT.test(text); ) end = SPACE_OR_COMMENT.lastIndex;
  return end;
}

function isCypher(start: string): boolean {
  let offset = endOfSpace(start, 0);
  for (BARE_TRANSACTION.lastIndex = offset; BARE_TRANSACTION.test(start); BARE_TRANSACTION.lastIndex = offset)
    offset = endOfSpace(start, BARE_TRANSACTION.lastIndex);
  const opening = start.slice(offset, offset + 1000);
  return CYPHER_OPENINGS.some((pattern) => pattern.test(opening));
}

/** Whether the first object has a list of nodes, or one of edges with their ends. A record of a table may have `links` too. */
function isNodeLink(start: string): boolean {
  const keys: string[] = [];
  let last = "";
  for (const { 0: token, index } of /^\s*\{/.test(start) ? start.matchAll(/"(?:[^"\\]|\\.)*"|[[\]{}]/g) : []) {
    if (token === "{" || token === "[") keys.push(last);
    else if ((token === "}" || token === "]") && keys.pop() !== undefined && keys.length === 0) return false;
    last = token;
    const rest = start.slice(index, index + 1000);
    if (!keys.slice(1).every((key) => /^"(elements|graph)"$/.test(key)) || !GRAPH_LIST.test(rest)) continue;
    if (token === '"nodes"' || /"(source|from)"\s*:/.test(rest))
      return !/\}\s*\n\{/.test(start.replace(/,\s*\n/g, ","));
  }
  return false;
}

/** By how a file starts: APOC's JSON and CSV exports, a script of Cypher, GraphML and node-link JSON. */
export function dumpFormatOf(start: string): DumpFormat | undefined {
  if (APOC_JSON.test(start)) return "json";
  if (/^"?_id(:id)?"?.{1,2}"?_labels\b/.test(start)) return "csv";
  if (/^\s*</.test(start) && /<(\w+:)?graphml[\s>]/.test(start)) return "graphml";
  if (isNodeLink(start)) return "node-link";
  return isCypher(start) ? "cypher" : undefined;
}

/** A dump needs no steps. Its labels, keys and types are known only once it has been read. */
export function planFromDump(
  files: [FoundFile, DumpFormat][],
  onDuplicate: DuplicatePolicy,
  notices: string[] = [],
  encoding?: string,
): LoadPlan {
  const options = { ...PLAIN_TEXT, ...(encoding && { encoding }) };
  const dump = { files: files.map(([file, format]) => ({ ...file, options: { ...options, format } })) };
  const request = { dump: files.map(([{ name }, format]) => [name, format]), encoding };
  return { request, onDuplicate, vertexSets: [], edgeSets: [], sources: [], dump, notices };
}
