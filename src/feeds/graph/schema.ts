/** The indexes and constraints of a server that is copied. `notices` gets a line for each that the copy will lack. */

import { ask } from "../../targets/bolt/server.js";
import type { MemgraphTarget } from "../../targets/memgraph/memgraph.js";
import { constraintStatement } from "../../targets/memgraph/schema.js";
import { createStatement } from "../../targets/memgraph/search.js";
import type { Neo4jTarget } from "../../targets/neo4j/neo4j.js";
import { type Index, isSameIndex } from "../../targets/schema.js";
import { listed, quoted } from "../../util/wording.js";

interface Neo4jDetails {
  title: string;
  names: string[];
  settings: Record<string, unknown> | null;
  /** Null for an index that the server's default language has no words for. */
  statement: string | null;
}

/** Settings that change what a search finds, and that graphfold's indexes have at Neo4j's default. */
const DEFAULT_SETTINGS = {
  "fulltext.analyzer": "standard-no-stop-words",
  "fulltext.eventually_consistent": false,
  "vector.hnsw.m": 16n,
  "vector.hnsw.ef_construction": 100n,
};

const notCopied = (statement: string): string => `This is not copied: ${statement}.`;

export async function schemaOfMemgraph(source: MemgraphTarget, notices: string[]): Promise<Index[]> {
  const indexes: Index[] = [];
  for (const each of (await source.schema()).constraints) {
    if (each.rule === "unique")
      indexes.push({ on: "label", name: each.label, properties: each.properties, unique: true });
    else notices.push(notCopied(constraintStatement("CREATE", each)));
  }
  for (const { scalarKind: _, ...index } of await source.definitions()) {
    // Only Memgraph can have two full-text indexes on the same properties.
    const isSecond = index.kind === "fulltext" && indexes.some((other) => isSameIndex(other, index));
    indexes.push(isSecond ? { ...index, memgraphStatement: createStatement(index) } : index);
  }
  return indexes;
}

export async function schemaOfNeo4j(source: Neo4jTarget, notices: string[]): Promise<Index[]> {
  const constraints = await ask<{ statement: string }>(
    source.context,
    "SHOW CONSTRAINTS YIELD type, createStatement WHERE NOT type CONTAINS 'UNIQUENESS' RETURN createStatement AS statement",
  );
  notices.push(...constraints.map(({ statement }) => notCopied(statement)));
  const details = await ask<Neo4jDetails>(
    source.context,
    `SHOW INDEXES YIELD name AS title, labelsOrTypes AS names, options, createStatement AS statement
     RETURN title, names, options.indexConfig AS settings, statement`,
  );
  return (await source.indexes()).flatMap(({ title, on, name, properties, unique, kind, dimensions, similarity }) => {
    const { names = [], settings, statement } = details.find((each) => each.title === title) ?? {};
    // A vector index with further properties filters by them.
    if (names.length > 1 || (kind === "vector" && (!dimensions || properties.length > 1))) {
      notices.push(
        notCopied(statement ?? `the ${kind} index ${quoted(title)} on ${listed(properties)} of ${listed(names)}`),
      );
      return [];
    }
    for (const [setting, usual] of Object.entries(DEFAULT_SETTINGS))
      if ((settings?.[setting] ?? usual) !== usual)
        notices.push(`The index ${quoted(title)} is copied without its setting ${setting}: ${settings?.[setting]}.`);
    return { on, name, properties, unique, kind, dimensions, similarity, title };
  });
}
