/** The part of reading a dump that runs on a thread. */
import { deserialize } from "node:v8";
import type { InputFile } from "../../plan/plan.js";
import { type FailureStatus, GraphfoldError } from "../../util/errors.js";
import { countLineEnds } from "../decode.js";
import { readApocJson, readGraphRecords } from "./apoc.js";
import { readApocCsv } from "./apoccsv.js";
import { readCypher } from "./cypher.js";
import type { GraphSink } from "./graph.js";
import { BatchRows, type WrittenRows } from "./rows.js";
import type { ScriptStatement } from "./split.js";

export interface DumpTask {
  file: InputFile;
  /** From `batchesOf`. A format of `READ_WHOLE` has none. */
  batch?: Uint8Array;
  /** Among the file's batches. */
  number: number;
  /** The paths of the files to write begin with this. */
  stem: string;
}

export interface ParsedBatch extends WrittenRows {
  /** The lines on which its last statement or record starts and ends. */
  last?: [start: number, end: number];
  /** It comes after the events, which may hold an earlier one. */
  failure?: [FailureStatus, message: string];
}

/** The last row of APOC's CSV can decide what its first means, and the others are one value. Each returns its last line. */
export const READ_WHOLE: Record<string, (file: InputFile, sink: GraphSink) => Promise<number>> = {
  csv: readApocCsv,
  graphml: async (file, sink) => (await import("./graphml.js")).readGraphml(file, sink),
  "node-link": async (file, sink) => (await import("./nodelink.js")).readNodeLink(file, sink),
};

async function read({ file, batch, number }: DumpTask, rows: BatchRows): Promise<ParsedBatch["last"]> {
  if (!batch) return READ_WHOLE[`${file.options.format}`]?.(file, rows).then((line) => [line, line]);
  const lines: ScriptStatement[] = deserialize(batch);
  if (file.options.format === "cypher") readCypher(file, lines, number, rows);
  else if (file.options.format === "json") readApocJson(file, lines, number, rows);
  else readGraphRecords(lines, rows);
  const last = lines.at(-1);
  return last && [last.line, last.line + countLineEnds(last.text)];
}

export async function parseBatch(task: DumpTask): Promise<ParsedBatch> {
  const rows = new BatchRows(task.stem);
  try {
    return { last: await read(task, rows), ...rows.finish() };
  } catch (error) {
    if (!(error instanceof GraphfoldError)) throw error;
    return { ...rows.finish(), failure: [error.status, error.message] };
  }
}
