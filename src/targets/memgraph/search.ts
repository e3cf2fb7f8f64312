/** Vector, full-text and point indexes, which are made once the rows are there. */
import { refuse } from "../../util/errors.js";
import { name } from "../bolt/cypher.js";
import { isAtLeast } from "../bolt/server.js";
import { describeIndex, type Index, searchTitle } from "../schema.js";
import type { ListedIndex } from "./schema.js";

/** By kind: its word in statements and listings, and the first release that has it as it is asked for here. */
const KINDS = {
  vector: { word: "vector", since: [3, 4] },
  fulltext: { word: "text", since: [3, 6] },
  point: { word: "point", since: [2, 21] },
} as const;
const METRICS = { cosine: "cos", euclidean: "l2sq" };
/** It grows by itself. */
const CAPACITY = 65_536;

type SearchIndex = Index & { kind: keyof typeof KINDS };

export function searchIndexes(indexes: Index[]): SearchIndex[] {
  return indexes.filter((index): index is SearchIndex => `${index.kind}` in KINDS);
}

export function searchStatement(index: SearchIndex): string {
  const { kind, on, name: owner, properties, dimensions, similarity = "cosine" } = index;
  const what = `${KINDS[kind].word.toUpperCase()} ${on === "type" ? "EDGE " : ""}INDEX`;
  const title = kind === "point" ? "" : `${name(searchTitle(index))} `;
  const config = JSON.stringify({ dimension: dimensions, capacity: CAPACITY, metric: METRICS[similarity] });
  return `CREATE ${what} ${title}ON :${name(owner)}(${properties.map(name).join(", ")})${kind === "vector" ? ` WITH CONFIG ${config}` : ""}`;
}

export function isListedAs(index: SearchIndex, listed: ListedIndex): boolean {
  const isOnSame = listed.on === index.on && listed.name.replace(/^:/, "") === index.name;
  const hasSame =
    index.kind === "fulltext"
      ? listed.kind.includes(searchTitle(index))
      : `${listed.properties}` === `${index.properties}`;
  return isOnSame && hasSame && listed.kind.includes(KINDS[index.kind].word);
}

export function refuseUnheldIndexes(indexes: Index[], version: string): void {
  for (const index of searchIndexes(indexes)) {
    const [major, minor] = KINDS[index.kind].since;
    const subject = `The ${index.kind} index on ${describeIndex(index)}`;
    const advice = "Nothing was changed. Leave it out, or add --no-schema.";
    if (index.kind === "point" && index.on === "type")
      refuse(`${subject} is on relationships, where Memgraph has none. ${advice}`);
    if (/^\d/.test(version) && !isAtLeast(version, major, minor))
      refuse(`${subject} needs Memgraph ${major}.${minor} or later. ${advice}`);
  }
}
