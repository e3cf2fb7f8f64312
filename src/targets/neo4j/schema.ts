import { createHash } from "node:crypto";
import { name } from "../bolt/cypher.js";
import { ask, type BoltContext } from "../bolt/server.js";
import type { Index } from "../schema.js";
import type { StoredIndex } from "../target.js";

/** Tells a later load that it may drop the index. */
const OWN_PREFIX = "graphfold_";

function ruleOf({ on, name: owner, properties, unique }: Index): string {
  const pattern = on === "label" ? `(x:${name(owner)})` : `()-[x:${name(owner)}]-()`;
  const list = properties.map((property) => `x.${name(property)}`).join(", ");
  return unique ? `FOR ${pattern} REQUIRE (${list}) IS UNIQUE` : `FOR ${pattern} ON (${list})`;
}

export function titleOf(index: Index): string {
  return OWN_PREFIX + createHash("sha256").update(ruleOf(index)).digest("hex").slice(0, 12);
}

export function schemaStatement(index: Index): string {
  return `CREATE ${index.unique ? "CONSTRAINT" : "INDEX"} ${titleOf(index)} IF NOT EXISTS ${ruleOf(index)}`;
}

export function schemaScript(indexes: Index[]): string {
  return indexes.map((index) => `${schemaStatement(index)};\n`).join("");
}

export interface Neo4jIndex extends StoredIndex {
  title: string;
  state: "ONLINE" | "POPULATING" | "FAILED";
}

export async function storedIndexes(context: BoltContext): Promise<Neo4jIndex[]> {
  const rows = await ask<Omit<Neo4jIndex, "isSeekable" | "isOwn" | "dropStatement">>(
    context,
    `SHOW RANGE INDEXES YIELD name AS title, state, entityType, labelsOrTypes, properties, owningConstraint
     RETURN title, state, CASE entityType WHEN 'NODE' THEN 'label' ELSE 'type' END AS on, labelsOrTypes[0] AS name,
       properties, owningConstraint IS NOT NULL AS unique`,
  );
  return rows.map((row) => ({
    ...row,
    isSeekable: row.state === "ONLINE",
    isOwn: row.title.startsWith(OWN_PREFIX),
    dropStatement: `DROP ${row.unique ? "CONSTRAINT" : "INDEX"} ${name(row.title)} IF EXISTS`,
  }));
}
