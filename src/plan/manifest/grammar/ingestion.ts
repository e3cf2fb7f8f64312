import * as z from "zod";
import { TEXT_OPTIONS } from "../../textoptions.js";
import { edgeName, endMatches, labels, property } from "./graph.js";
import { ignored, keys, name, names, renames, texts } from "./keys.js";

const optionalText = z.string().optional();
/** For each property, a column or an expression. */
const sources = z.record(z.string(), z.union([z.string(), keys({ sql: z.string() })]));

const extraction = {
  from: sources.default({}),
  where: optionalText,
  delete_when: optionalText,
  ...labels,
  role: z.string().optional(),
  lookup_only: z.boolean().default(false),
  keep_fields: texts.optional(),
  extraction_scope: z.enum(["full", "mapped_only"]).default("full"),
};
const UNSUPPORTED_FOR_VERTICES = ["identity_optional", "find"];

const vertexStep = keys({ vertex: name, ...extraction }, UNSUPPORTED_FOR_VERTICES);

const router = keys(
  {
    type_field: z.string(),
    type_map: renames.default({}),
    type_map_only: z.boolean().default(false),
    vertex_types: names.optional(),
    vertex_from_map: z.record(z.string(), sources).default({}),
    ...extraction,
  },
  UNSUPPORTED_FOR_VERTICES,
);

const linkKeys = {
  from: z.union([name, sources]).optional(),
  where: optionalText,
  delete_when: optionalText,
  to: name.optional(),
  source: name.optional(),
  target: name.optional(),
  source_role: optionalText,
  target_role: optionalText,
  source_type_field: optionalText,
  target_type_field: optionalText,
  match: optionalText,
  match_source: optionalText,
  match_target: optionalText,
  ...endMatches,
  exclude_source: optionalText,
  exclude_target: optionalText,
  relation: name.optional(),
  relation_field: optionalText,
  relation_map: z.record(z.string(), name).optional(),
  relation_map_only: z.boolean().optional(),
  relation_from_key: z.boolean().optional(),
  properties: z.array(property).optional(),
  vertex_weights: z.array(keys({ name, fields: names }, ["map", "filter", "keep_vertex_name"])).optional(),
  strict_edge_types: z.boolean().optional(),
};
const UNSUPPORTED_FOR_EDGES = ["emit_inverse"];
const link = keys(linkKeys, UNSUPPORTED_FOR_EDGES);
const edgeStep = keys({ ...linkKeys, links: z.array(link).min(1).optional() }, UNSUPPORTED_FOR_EDGES);

const fields = z.union([z.string(), texts]);
const callKeys = {
  module: optionalText,
  foo: optionalText,
  params: z.record(z.string(), z.unknown()).optional(),
  input: fields.optional(),
  output: fields.optional(),
  input_groups: z.array(fields).optional(),
  output_groups: z.array(fields).optional(),
  strategy: z.enum(["single", "each", "all"]).optional(),
  target: z.enum(["values", "keys"]).optional(),
  keys: keys({ mode: z.enum(["all", "include", "exclude"]).default("all"), names: texts.default([]) }).optional(),
  dress: keys({ key: z.string(), value: z.string() }).optional(),
};
const call = keys({ use: optionalText, ...callKeys });
const transform = keys({ rename: renames.optional(), call: call.optional() });

export interface Descent {
  key?: string;
  any_key?: boolean;
  pipeline?: Step[];
  apply?: Step[];
}

export interface Split {
  column: string;
  on?: string;
  as?: string;
  pipeline: Step[];
}

export type Step =
  | { split: Split }
  | DeclaredVertexStep
  | { vertex_router: Router }
  | { transform: Transform }
  | { edge: DeclaredEdgeStep }
  | { descend: Descent }
  | DeclaredEdgeStep
  | Descent;

const steps: z.ZodType<Step[]> = z.lazy(() => {
  const descent = keys({
    key: optionalText,
    any_key: z.boolean().optional(),
    pipeline: steps.optional(),
    apply: steps.optional(),
  });
  const split = keys({ column: z.string(), on: TEXT_OPTIONS.list_delimiter, as: optionalText, pipeline: steps });
  const wrapped = [
    keys({ split }),
    keys({ edge: edgeStep }),
    keys({ vertex_router: router }),
    keys({ transform }),
  ] as const;
  return z.array(z.union([vertexStep, ...wrapped, keys({ descend: descent }), edgeStep, descent]));
});

const edgeChoice = z.array(keys(edgeName)).optional();

export const resource = keys(
  {
    name: z.string(),
    pipeline: steps.optional(),
    apply: steps.optional(),
    encoding: TEXT_OPTIONS.encoding,
    types: renames.default({}),
    drop_trivial_input_fields: z.boolean().default(false),
    infer_edges: z.boolean().default(true),
    infer_edge_only: edgeChoice,
    infer_edge_except: edgeChoice,
    fail_fast: z.boolean().default(false),
    tolerate_transform_errors: z.boolean().default(true),
    description: ignored,
  },
  ["extra_weights"],
);

export const ingestion = keys(
  {
    resources: z.array(resource).default([]),
    transforms: z.array(keys({ name: z.string(), ...callKeys })).default([]),
    edges_on_duplicate: ignored,
  },
  ["endpoints_on_ambiguous"],
);

export type Resource = z.infer<typeof resource>;
export type DeclaredVertexStep = z.infer<typeof vertexStep>;
export type Router = z.infer<typeof router>;
export type Link = z.infer<typeof link>;
export type DeclaredEdgeStep = z.infer<typeof edgeStep>;
export type Transform = z.infer<typeof transform>;
export type Call = z.infer<typeof call>;
