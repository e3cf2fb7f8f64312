/** Indexes and constraints, each a record with a chain of properties. The server fills an index that has no file. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { range } from "../../../util/lists.js";
import { writeInteger, writeText } from "../../../values/sink.js";
import type { Index } from "../../schema.js";
import { LOOKUP_RULES, titleOf } from "../schema.js";
import { PropertyEncoder } from "./properties.js";
import { append, RecordFile, recordSize, type StoreFiles } from "./records.js";
import type { TokenKind, Tokens } from "./tokens.js";

type Rule = Record<string, string | number | boolean | number[] | Float64Array>;

const KEY_PREFIX = "__org.neo4j.SchemaRule.";
const SETTING_PREFIX = "IndexConfig.";
const IN_USE = 1;
const IN_USE_WITH_PROPERTIES = 3;

const PROVIDER_VERSIONS: Record<string, string> = { vector: "2.0", text: "2.0" };

function indexRule(kind: string, isUnique: boolean, indexProviderName = kind): Rule {
  return {
    schemaRuleType: "INDEX",
    indexType: kind.toUpperCase(),
    indexProviderName,
    indexProviderVersion: PROVIDER_VERSIONS[kind] ?? "1.0",
    indexRuleType: isUnique ? "UNIQUE" : "NON_UNIQUE",
  };
}

const FAR = 1e6;
/** By reference system, the upper corner of the space that a point index divides. The lower one mirrors it. */
const EXTENTS = {
  cartesian: [FAR, FAR],
  "cartesian-3d": [FAR, FAR, FAR],
  "wgs-84": [180, 90],
  "wgs-84-3d": [180, 90, FAR],
};

/** What the input does not set is as Neo4j 5.26 has it by default. */
function settingsOf({ kind, dimensions = 0, similarity = "cosine" }: Index): Rule {
  if (kind === "fulltext")
    return { "fulltext.analyzer": "standard-no-stop-words", "fulltext.eventually_consistent": false };
  if (kind === "vector")
    return {
      "vector.dimensions": dimensions,
      "vector.similarity_function": similarity.toUpperCase(),
      "vector.hnsw.m": 16,
      "vector.hnsw.ef_construction": 100,
      "vector.quantization.enabled": true,
    };
  const corners = Object.entries(kind === "point" ? EXTENTS : {}).flatMap(([system, corner]) => [
    [`spatial.${system}.max`, Float64Array.from(corner)],
    [`spatial.${system}.min`, Float64Array.from(corner, (value) => -value)],
  ]);
  return Object.fromEntries(corners);
}

/** The first has the id 1. */
function rulesFor(indexes: Index[], tokens: Record<TokenKind, Tokens>): Rule[] {
  const rules: Rule[] = Object.entries(LOOKUP_RULES).map(([schemaEntityType, { name }]) => ({
    name,
    schemaEntityType,
    schemaPropertySchemaType: "ENTITY_TOKENS",
    schemaEntityIds: [],
    schemaPropertyIds: [],
    ...indexRule("lookup", false, "token-lookup"),
  }));
  for (const index of indexes) {
    const isOnLabel = index.on === "label";
    const subject = {
      name: titleOf(index),
      schemaEntityType: isOnLabel ? "NODE" : "RELATIONSHIP",
      schemaPropertySchemaType: index.kind === "fulltext" ? "PARTIAL_ANY_TOKEN" : "COMPLETE_ALL_TOKENS",
      schemaEntityIds: [tokens[isOnLabel ? "labels" : "types"].idOf(index.name)],
      schemaPropertyIds: index.properties.map((name) => tokens.keys.idOf(name)),
    };
    const id = rules.length + 1;
    const owner: Rule = index.unique ? { owningConstraint: id + 1 } : {};
    const settings = Object.entries(settingsOf(index)).map(([name, value]) => [SETTING_PREFIX + name, value]);
    rules.push({
      ...subject,
      ...indexRule(index.kind ?? "range", index.unique),
      ...owner,
      ...Object.fromEntries(settings),
    });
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
      else if (typeof value === "boolean") encoder.boolean(value);
      else if (value instanceof Float64Array) encoder.floats(value);
      else if (typeof value === "number" && key.startsWith(SETTING_PREFIX)) encoder.int(value);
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
