import * as z from "zod";
import { TEXT_OPTIONS } from "../../textoptions.js";
import { keys, texts } from "./keys.js";

export const connector = keys(
  {
    name: z.string().optional(),
    regex: z.string().optional().describe("Searched for in each file's name"),
    sub_path: z.string().default(".").describe("A file, folder or glob relative to the manifest, or a URL"),
    resource_name: z.string().optional(),
    recursive: z.boolean().default(false),
    file_type: z.enum(["table", "csv", "tsv", "json", "jsonl", "ejson", "parquet", "arrow", "orc", "avro"]).optional(),
    has_header: z.boolean().default(true),
    columns: texts.min(1).optional(),
    ...TEXT_OPTIONS,
    where: z.string().optional(),
    table: z.string().optional(),
    query: z.string().optional(),
  },
  ["table_name", "schema_name", "rdf_class", "endpoint_url", "path", "topics"],
);

const file = z.union([z.string(), connector]);
export const files = z
  .union([file, z.array(file)])
  .optional()
  .describe("Where its rows are, in place of a resource: a path, a connector, or a list of those");

export type Connector = z.infer<typeof connector>;
