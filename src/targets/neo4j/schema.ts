import { createHash } from "node:crypto";
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";
import { name } from "../bolt/cypher.js";
import { ask, type BoltContext } from "../bolt/server.js";
import { describeIndex, type Index, isSameIndex, refuseIndexInTheWay, searchTitle } from "../schema.js";
import type { StoredIndex } from "../target.js";

/** Tells a later load that it may drop the index. */
const OWN_PREFIX = "graphfold_";

/** With the names that a new database of 5.26 gives them. Later releases take any. */
export const LOOKUP_RULES = {
  NODE: { id: 1, name: "index_343aff4e" },
  RELATIONSHIP: { id: 2, name: "index_f7700477" },
} as const;

function ruleOf({ on, name: owner, properties, unique, kind, dimensions, similarity }: Index): string {
  const pattern = on === "label" ? `(x:${name(owner)})` : `()-[x:${name(owner)}]-()`;
  const list = properties.map((property) => `x.${name(property)}`).join(", ");
  if (kind === "fulltext") return `FOR ${pattern} ON EACH [${list}]`;
  const config = `\`vector.dimensions\`: ${dimensions}, \`vector.similarity_function\`: '${similarity}'`;
  if (kind === "vector") return `FOR ${pattern} ON (${list}) OPTIONS {indexConfig: {${config}}}`;
  return unique ? `FOR ${pattern} REQUIRE (${list}) IS UNIQUE` : `FOR ${pattern} ON (${list})`;
}

export function titleOf(index: Index): string {
  if (index.kind) return searchTitle(index);
  return OWN_PREFIX + createHash("sha256").update(ruleOf(index)).digest("hex").slice(0, 12);
}

export function schemaStatement(index: Index): string {
  const what = index.kind
    ? `${index.kind.toUpperCase()} INDEX ${name(titleOf(index))}`
    : `${index.unique ? "CONSTRAINT" : "INDEX"} ${titleOf(index)}`;
  return `CREATE ${what} IF NOT EXISTS ${ruleOf(index)}`;
}

export function schemaScript(indexes: Index[]): string {
  return indexes.map((index) => `${schemaStatement(index)};\n`).join("");
}

export interface Neo4jIndex extends StoredIndex {
  title: string;
  state: "ONLINE" | "POPULATING" | "FAILED";
}

export const SHOW_INDEXES = `SHOW INDEXES YIELD name AS title, state, type, entityType, labelsOrTypes, properties, owningConstraint, options
     WHERE type <> 'LOOKUP'
     RETURN title, state, CASE entityType WHEN 'NODE' THEN 'label' ELSE 'type' END AS on, labelsOrTypes[0] AS name,
       properties, owningConstraint IS NOT NULL AS unique, CASE WHEN type <> 'RANGE' THEN toLower(type) END AS kind,
       toFloat(options.indexConfig['vector.dimensions']) AS dimensions,
       toLower(options.indexConfig['vector.similarity_function']) AS similarity`;

export async function storedIndexes(context: BoltContext): Promise<Neo4jIndex[]> {
  const rows = await ask<Omit<Neo4jIndex, "isSeekable" | "isOwn" | "dropStatement">>(context, SHOW_INDEXES);
  return rows.map((row) => ({
    ...row,
    kind: row.kind ?? undefined,
    dimensions: row.dimensions ?? undefined,
    similarity: row.similarity ?? undefined,
    isSeekable: row.state === "ONLINE" && !row.kind,
    isOwn: row.title.startsWith(OWN_PREFIX),
    dropStatement: `DROP ${row.unique ? "CONSTRAINT" : "INDEX"} ${name(row.title)} IF EXISTS`,
  }));
}

/** `IF NOT EXISTS` would pass over such an index in silence, and leave queries the other one, or none. */
export function refuseOtherDefinitions(asked: Index[], stored: Neo4jIndex[]): void {
  // The stored indexes that stay are among those that the database will have.
  const fresh = asked.filter((index) => !("dropStatement" in index));
  for (const index of fresh.filter(({ properties }) => new Set(properties).size < properties.length))
    refuse(`The index on ${describeIndex(index)} names a property twice. Nothing was changed. Name it once.`);
  const named = fresh.filter(({ kind }) => kind);
  for (const index of named) {
    if (Object.values(LOOKUP_RULES).some((lookup) => lookup.name === titleOf(index)))
      refuse(`Neo4j has an index of its own named ${quoted(titleOf(index))}. Nothing was changed. Rename yours.`);
    const twin = named.find((each) => each !== index && isSameIndex(each, index));
    if (twin)
      refuse(
        `The ${index.kind} indexes ${quoted(titleOf(index))} and ${quoted(titleOf(twin))} are both on ` +
          `${describeIndex(index)}, and Neo4j makes only one. Nothing was changed. Remove one of them.`,
      );
    const namesake = named.find((each) => each !== index && titleOf(each) === titleOf(index));
    if (namesake)
      refuse(
        `The indexes on ${describeIndex(index)} and on ${describeIndex(namesake)} are both named ` +
          `${quoted(titleOf(index))}, and Neo4j takes a name once. Nothing was changed. Rename one, or add --no-schema.`,
      );
    const isAskedForByName = index.kind === "vector" || index.kind === "fulltext";
    if (!isAskedForByName && stored.some((each) => isSameIndex(each, index))) continue;
    const other = stored.find((each) => each.title === titleOf(index) || isSameIndex(each, index));
    if (other && schemaStatement(other) !== schemaStatement(index))
      refuseIndexInTheWay(other, other.dropStatement, index);
  }
}
