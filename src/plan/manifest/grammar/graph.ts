import * as z from "zod";
import { CRS_NAMES } from "../../../values/points.js";
import { type Scalar, typesByName } from "../../../values/types.js";
import { TEXT_OPTIONS } from "../../textoptions.js";
import { files } from "./connector.js";
import { ignored, keys, name, names, notes } from "./keys.js";

export const MANIFEST_TYPES: Map<string, Scalar> = typesByName("manifest").set("UUID", "STRING");
const TYPES = [...MANIFEST_TYPES.keys()];
const typeName = (names: string[]): z.ZodType<string | undefined> =>
  z.string().toUpperCase().pipe(z.enum(names)).optional();

const typedProperty = {
  name,
  type: typeName([...TYPES, "LIST"]).describe(`${TYPES.join(", ")} or LIST`),
  item_type: typeName(TYPES),
  merge: z.literal("union").optional(),
  list_delimiter: TEXT_OPTIONS.list_delimiter,
  crs: z.string().toLowerCase().pipe(z.enum(CRS_NAMES)).optional(),
};
export const property = z.union([name, keys({ ...typedProperty, ...notes }, ["derived", "reserved", "match"])]);

const types = z
  .record(name, z.string().toUpperCase().pipe(z.enum(TYPES)))
  .default({})
  .describe("Further properties, each with its type");

export const OPERATORS = { __eq__: "=", __ne__: "<>", __lt__: "<", __le__: "<=", __gt__: ">", __ge__: ">=" } as const;
type OperatorName = keyof typeof OPERATORS;

const operator = z.enum(Object.keys(OPERATORS) as OperatorName[]).optional();
const comparison = {
  field: z.string().optional(),
  operator,
  foo: operator,
  value: z.union([z.string(), z.number(), z.boolean()]).optional(),
};

export interface Filter extends z.infer<z.ZodObject<typeof comparison>> {
  and?: Filter[];
  or?: Filter[];
  not?: Filter | Filter[];
  if_then?: [Filter, Filter];
}

const filter: z.ZodType<Filter> = z.lazy(() =>
  keys({
    ...comparison,
    and: z.array(filter).optional(),
    or: z.array(filter).optional(),
    not: z.union([filter, z.array(filter)]).optional(),
    if_then: z.tuple([filter, filter]).optional(),
  }),
);

const funnel = keys({
  branches: z.array(keys({ id: z.string(), fields: names.min(1), when_all_present: names.optional() })).min(1),
  include_branch_id: z.boolean().default(true),
});

export const labels = { labels: names.optional(), label_field: z.string().optional() };

const secondaryIdentity = z.union([names.min(1), keys({ name: z.string().optional(), fields: names.min(1) })]);
const match = z
  .union([z.string(), names.min(1)])
  .optional()
  .describe("The secondary identity by which this end is found: its name, or its fields");
export const endMatches = { source_match: match, target_match: match };

const vertex = keys(
  {
    name,
    properties: z.array(property).default([]),
    types,
    file: files,
    identity: names.optional(),
    secondary_identities: z.array(secondaryIdentity).default([]).describe("Other keys, by which edges find it"),
    keyless: z.boolean().default(false).describe("Each record is a vertex of its own"),
    hash_identity_properties: names.default([]),
    identity_funnel: funnel.optional(),
    filters: z.array(filter).default([]),
    ...labels,
    ...notes,
  },
  ["assigned", "blank"],
);

export const edgeName = { source: name, target: name, relation: name.optional() };

const edge = keys(
  {
    ...edgeName,
    properties: z.array(property).default([]),
    types,
    file: files,
    identities: z.array(names).default([]),
    keyless: z.boolean().default(false).describe("Each record is an edge of its own"),
    by: z
      .union([z.string(), z.array(z.string())])
      .optional()
      .describe("The columns with the keys of its ends"),
    ...endMatches,
    relation_field: z.string().optional().describe("The column with each edge's type"),
    where: z.string().optional(),
    creates_ends: z.boolean().default(false).describe("A key that no row has becomes a vertex"),
    directed: ignored,
    ...notes,
  },
  ["weights"],
);

export const graph = keys({
  vertex_config: keys({ vertices: z.array(vertex).min(1), identity_from_all_properties: z.boolean().default(true) }),
  edge_config: keys({ edges: z.array(edge).default([]), inverses: ignored, symmetric: ignored }).optional(),
});

const index = keys({
  fields: names.min(1),
  unique: z.boolean().default(false),
  type: z.enum(["persistent", "hash", "skiplist", "vector", "fulltext"]).optional(),
  name: name.optional().describe("What queries call a vector or full-text index"),
  dimensions: z.int().min(1).max(4096).optional(),
  similarity: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["cosine", "euclidean"]))
    .optional(),
  sparse: ignored,
  deduplicate: ignored,
});
const storedNames = z.record(z.string(), name);
const edgeSpec = keys({
  ...edgeName,
  relation_name: name.optional(),
  property_names: storedNames.default({}),
  indexes: z.array(index).default([]),
  purpose: ignored,
});

export const profile = keys({
  db_flavor: ignored,
  target_namespace: ignored,
  vertex_storage_names: storedNames.default({}),
  vertex_property_names: z.record(z.string(), storedNames).default({}),
  vertex_indexes: z.record(z.string(), z.array(index)).default({}),
  edge_specs: z.array(edgeSpec).default([]),
  native_inverses: ignored,
  default_property_values: ignored,
});

export type Graph = z.infer<typeof graph>;
export type Profile = z.infer<typeof profile>;
export type DeclaredProperty = z.infer<typeof property>;
export type DeclaredVertex = z.infer<typeof vertex>;
export type DeclaredIndex = z.infer<typeof index>;
