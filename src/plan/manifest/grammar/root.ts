import { z } from "zod";
import { TEXT_OPTIONS } from "../../textoptions.js";
import { graph, profile } from "./graph.js";
import { ingestion } from "./ingestion.js";
import { ignored, keys, texts } from "./keys.js";

const connector = keys(
  {
    name: z.string().optional(),
    regex: z.string().optional().describe("Searched for in each file's name"),
    sub_path: z.string().default(".").describe("A file, folder or glob relative to the manifest, or a URL"),
    resource_name: z.string().optional(),
    recursive: z.boolean().default(false),
    file_type: z.enum(["table", "csv", "tsv", "json", "jsonl", "parquet", "arrow"]).optional(),
    has_header: z.boolean().default(true),
    columns: texts.min(1).optional(),
    ...TEXT_OPTIONS,
    where: z.string().optional(),
    table: z.string().optional(),
    query: z.string().optional(),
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
  ingestion_model: ingestion,
  bindings: keys({
    connectors: z.array(connector).default([]),
    resource_connector: z.array(keys({ resource: z.string(), connector: z.string() })).default([]),
  }).prefault({}),
});

export type Manifest = z.infer<typeof manifestSchema>;
export type Connector = z.infer<typeof connector>;
