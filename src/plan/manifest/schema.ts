import { z } from "zod";
import { quoted } from "../../wording.js";
import { nameProblem } from "../names.js";
import { ignored, keys } from "./keys.js";

const name = z.string().check(({ value, issues }) => {
  const problem = nameProblem(value);
  const message = `${quoted(value)} cannot be a name, since ${problem}. Choose another.`;
  if (problem) issues.push({ code: "custom", input: value, message });
});
const names = z.array(name);
const notes = { description: ignored, semantics: ignored };

const TYPES = ["STRING", "INT", "UINT", "FLOAT", "DOUBLE", "BOOL", "DATE", "DATETIME", "UUID"] as const;
const anyCase = z.string().toUpperCase();
const property = z.union([
  name,
  keys(
    {
      name,
      type: anyCase.pipe(z.enum([...TYPES, "LIST"])).optional(),
      item_type: anyCase.pipe(z.enum(TYPES)).optional(),
      ...notes,
    },
    ["merge", "derived", "reserved", "match"],
  ),
]);

const vertex = keys({ name, properties: z.array(property).default([]), identity: names.optional(), ...notes }, [
  "hash_identity_properties",
  "identity_funnel",
  "assigned",
  "blank",
  "secondary_identities",
  "filters",
]);

const edge = keys(
  {
    source: name,
    target: name,
    relation: name.optional(),
    properties: z.array(property).default([]),
    identities: z.array(names).default([]),
    directed: ignored,
    ...notes,
  },
  ["weights"],
);

const graph = keys({
  vertex_config: keys({ vertices: z.array(vertex).min(1), identity_from_all_properties: z.boolean().default(true) }),
  edge_config: keys({ edges: z.array(edge).default([]), inverses: ignored, symmetric: ignored }).optional(),
});

const profile = keys({ db_flavor: ignored, target_namespace: ignored }, [
  "vertex_storage_names",
  "vertex_property_names",
  "vertex_indexes",
  "edge_specs",
]);

const vertexStep = keys(
  {
    vertex: name,
    from: z.record(z.string(), z.string()).default({}),
    role: z.string().optional(),
    lookup_only: z.boolean().default(false),
    keep_fields: z.array(z.string()).optional(),
    extraction_scope: z.enum(["full", "mapped_only"]).default("full"),
  },
  ["identity_optional", "find"],
);

const link = keys(
  {
    from: name.optional(),
    to: name.optional(),
    source: name.optional(),
    target: name.optional(),
    source_role: z.string().optional(),
    target_role: z.string().optional(),
    match_source: z.string().optional(),
    match_target: z.string().optional(),
    relation: name.optional(),
  },
  ["links", "relation_field", "relation_map", "relation_from_key", "vertex_weights", "source_match", "target_match"],
);

const step = z.union([
  vertexStep,
  keys({ edge: link }, ["transform", "vertex_router", "descend", "key", "any_key", "rename"]),
  link,
]);

const encoding = z.string().refine((label) => {
  try {
    return Boolean(new TextDecoder(label));
  } catch {
    return false;
  }
}, "not a known encoding. Try utf-8, utf-16le or windows-1252.");

const resource = keys(
  {
    name: z.string(),
    pipeline: z.array(step).optional(),
    apply: z.array(step).optional(),
    encoding: encoding.optional(),
    infer_edges: z.boolean().default(true),
    description: ignored,
  },
  ["types", "drop_trivial_input_fields", "infer_edge_only", "infer_edge_except", "extra_weights"],
);

const delimiter = z
  .string()
  .overwrite((text) => (/^(\\t|tab)$/i.test(text) ? "\t" : text))
  .regex(/^[^"\r\n]+$/, "must be one or more characters, with no quote or line end.");

const connector = keys(
  {
    name: z.string().optional(),
    regex: z.string().optional(),
    sub_path: z.string().default("."),
    resource_name: z.string().optional(),
    recursive: z.boolean().default(false),
    file_type: ignored,
    delimiter: delimiter.optional(),
    has_header: z.boolean().default(true),
    null_value: z.union([z.string(), z.array(z.string())]).default([]),
    columns: z.array(z.string()).min(1).optional(),
    encoding: encoding.optional(),
    list_delimiter: z.string().min(1).default(";"),
    decimal_separator: z.enum([".", ","]).optional(),
    date_format: z.string().regex(/%[Yy]/, "must be a strptime pattern with a year, such as %d/%m/%Y.").optional(),
  },
  ["table_name", "schema_name", "rdf_class", "endpoint_url", "path", "topics"],
);

export const manifestSchema = keys({
  metadata: ignored,
  schema: keys({
    metadata: ignored,
    graph: graph.optional(),
    core_schema: graph.optional(),
    db_profile: profile.optional(),
  }),
  ingestion_model: keys({ resources: z.array(resource).min(1), edges_on_duplicate: ignored }, [
    "transforms",
    "endpoints_on_ambiguous",
  ]),
  bindings: keys({
    connectors: z.array(connector).min(1),
    resource_connector: z.array(keys({ resource: z.string(), connector: z.string() })).default([]),
  }),
});

export type Manifest = z.infer<typeof manifestSchema>;
export type Graph = z.infer<typeof graph>;
export type DeclaredProperty = z.infer<typeof property>;
export type Resource = z.infer<typeof resource>;
export type Connector = z.infer<typeof connector>;
export type DeclaredVertexStep = z.infer<typeof vertexStep>;
export type Link = z.infer<typeof link>;
