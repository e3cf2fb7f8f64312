import { existsSync } from "node:fs";
import * as z from "zod";
import {
  EXPORT_FORMATS,
  ExportDestination,
  type ExportRequest,
  type Instructions,
} from "../destinations/exportfolder.js";
import type { FoldOptions } from "../run/options.js";
import { checkOptions, oneOf } from "../util/check.js";
import { refuse } from "../util/errors.js";
import { type Input, requestFor } from "./input.js";
import { runPipeline } from "./pipeline.js";
import { runWithInput } from "./run.js";
import type { Summary } from "./summary.js";

export interface ExportOptions extends FoldOptions {
  format: ExportRequest["format"];
  /** A folder that is empty or not there. */
  out: string;
  dialect?: "neo4j" | "memgraph";
  /** Where the server will find the files. Default: Neo4j's import folder, or `out` for Memgraph. */
  serverDir?: string;
  database?: string;
  chunkSize?: number;
  /** Leaves out the statements that create constraints and indexes. */
  noSchema?: boolean;
}

export interface ExportSummary extends Summary, Instructions {}

const schema = z.strictObject({
  format: oneOf(EXPORT_FORMATS),
  out: z.string("a folder").min(1, "a folder"),
  dialect: oneOf(["neo4j", "memgraph"]).default("neo4j"),
  serverDir: z.string("a folder").optional(),
});

/** Writes the folded graph for a server's own importer. */
export async function exportGraph(
  input: Input,
  { format, out, dialect, serverDir, ...options }: ExportOptions,
): Promise<ExportSummary> {
  const request = checkOptions(schema, { format, out, dialect, serverDir });
  if (dialect === "memgraph" && format.startsWith("neo4j")) refuse("--dialect memgraph is for --format load-csv.");
  return runWithInput(requestFor(input), options, async (run) => {
    const destination = new ExportDestination(run, request);
    // A dump is a first load, which later syncs go on from. Nothing tells whether a further one replaces that.
    const loading = format !== "neo4j-dump" ? "never" : existsSync(run.scopePath) ? "perhaps" : "surely";
    return { ...(await runPipeline(run, destination, loading)), ...destination.instructions() };
  });
}
