import * as z from "zod";
import { connector } from "./connector.js";
import { graph, profile } from "./graph.js";
import { ingestion } from "./ingestion.js";
import { ignored, keys } from "./keys.js";

export const manifestSchema = keys({
  metadata: ignored,
  schema: keys({
    metadata: ignored,
    graph: graph.optional(),
    core_schema: graph.optional(),
    db_profile: profile.optional(),
  }),
  ingestion_model: ingestion.prefault({}),
  bindings: keys({
    connectors: z.array(connector).default([]),
    resource_connector: z.array(keys({ resource: z.string(), connector: z.string() })).default([]),
  }).prefault({}),
});

export type Manifest = z.infer<typeof manifestSchema>;
