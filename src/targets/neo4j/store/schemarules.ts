/** Indexes and constraints, each a record with a chain of properties. The server fills an index that has no file. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { range } from "../../../util/lists.js";
import { writeInteger, writeText } from "../../../values/sink.js";
import type { Index } from "../../schema.js";
import { titleOf } from "../schema.js";
import { PropertyEncoder } from "./properties.js";
import { append, RecordFile, recordSize, type StoreFiles } from "./records.js";
import type { TokenKind, Tokens } from "./tokens.js";

type Rule = Record<string, string | number | number[]>;

/** With the names that a new database of 5.26 gives them. Later releases take any. */
export const LOOKUP_RULES = {
  NODE: { id: 1, name: "index_343aff4e" },
  RELATIONSHIP: { id: 2, name: "index_f7700477" },
} as const;
const KEY_PREFIX = "__org.neo4j.SchemaRule.";
const IN_USE = 1;
const IN_USE_WITH_PROPERTIES = 3;

function indexRule(indexType: string, indexProviderName: string, isUnique: boolean): Rule {
  const indexRuleType = isUnique ? "UNIQUE" : "NON_UNIQUE";
  return { schemaRuleType: "INDEX", indexType, indexProviderName, indexProviderVersion: "1.0", indexRuleType };
}

/** The first has the id 1. */
function rulesFor(indexes: Index[], tokens: Record<TokenKind, Tokens>): Rule[] {
  const rules: Rule[] = Object.entries(LOOKUP_RULES).map(([schemaEntityType, { name }]) => ({
    name,
    schemaEntityType,
    schemaPropertySchemaType: "ENTITY_TOKENS",
    schemaEntityIds: [],
    schemaPropertyIds: [],
    ...indexRule("LOOKUP", "token-lookup", false),
  }));
  for (const index of indexes.filter(({ kind }) => !kind)) {
    const isOnLabel = index.on === "label";
    const subject = {
      name: titleOf(index),
      schemaEntityType: isOnLabel ? "NODE" : "RELATIONSHIP",
      schemaPropertySchemaType: "COMPLETE_ALL_TOKENS",
      schemaEntityIds: [tokens[isOnLabel ? "labels" : "types"].idOf(index.name)],
      schemaPropertyIds: index.properties.map((name) => tokens.keys.idOf(name)),
    };
    const id = rules.length + 1;
    const owner: Rule = index.unique ? { owningConstraint: id + 1 } : {};
    rules.push({ ...subject, ...indexRule("RANGE", "range", index.unique), ...owner });
    if (!index.unique) continue;
    const kind = { schemaRuleType: "CONSTRAINT", constraintRuleType: "UNIQUE", graphTypeDependence: "UNDESIGNATED" };
    rules.push({ ...subject, ...kind, indexType: "RANGE", ownedIndex: id });
  }
  return rules;
}

/**
 * Whether a store is known to have no index or constraint besides the two lookup indexes that every new database gets.
 * A lookup index has a folder that is named after its record. The block format's records cannot be read.
 */
export function hasOnlyLookups(store: string): boolean {
  const [file, folder] = [new RecordFile(store, "schema"), join(store, "schema", "index", "token-lookup-1.0")];
  if (!existsSync(file.path)) return false;
  const [count, lookups] = [statSync(file.path).size / file.size, existsSync(folder) ? readdirSync(folder) : []];
  const records = file.read(0, count);
  // The first record is the file's header.
  return range(count).every(
    (id) => id === 0 || !(records.readUInt8(id * file.size) & IN_USE) || lookups.includes(`${id}`),
  );
}

export function writeSchemaRules(files: StoreFiles, indexes: Index[], tokens: Record<TokenKind, Tokens>): void {
  const [encoder, size] = [new PropertyEncoder(), recordSize("schema")];
  const chains = rulesFor(indexes, tokens).map((rule) => {
    for (const [key, value] of Object.entries(rule)) {
      encoder.key(tokens.keys.idOf(KEY_PREFIX + key, true));
      if (typeof value === "string") writeText(value, encoder);
      else if (typeof value === "number") writeInteger(value, encoder);
      else encoder.ints(value);
    }
    return encoder.endRow();
  });
  const [base, records] = [encoder.flush(files), Buffer.alloc(size * (1 + chains.length))];
  for (const [index, first] of chains.entries()) {
    records[size * (index + 1)] = IN_USE_WITH_PROPERTIES;
    records.writeUInt32BE(base + first, size * (index + 2) - 4);
  }
  append(files, "schema", records);
}
