export { type FailureStatus, GraphfoldError } from "./errors.js";
export { type Generated, type GenerateOptions, generate } from "./generate/generate.js";
export type { ClearSummary } from "./job/clear.js";
export { clear } from "./job/clear.js";
export { type ExportOptions, type ExportSummary, exportGraph } from "./job/export.js";
export { fold } from "./job/fold.js";
export { type InitOptions, type InitSummary, init } from "./job/init.js";
export type { Input } from "./job/input.js";
export { load } from "./job/load.js";
export type {
  FoldOptions,
  LoadOptions,
  RunOptions,
  ServerOptions,
  SourceOptions,
  VerifyOptions,
} from "./job/options.js";
export { type QueryResult, query } from "./job/query.js";
export type { ServerReport, Summary } from "./job/summary.js";
export { verify } from "./job/verify.js";
export type { HeaderInput } from "./plan/headers/headers.js";
export type { DuplicatePolicy } from "./plan/plan.js";
export type { RdfOptions } from "./plan/rdf.js";
export type { Phase, ProgressEvent, Seconds, ServerMemory } from "./progress.js";
export {
  cancelJob,
  checkJob,
  type ExecOptions,
  type ExecResult,
  exec,
  JobError,
  type JobOptions,
  resumeJob,
  showJobs,
} from "./queue/exec.js";
export type { JobStatus } from "./queue/record.js";
export type { Run, RunType } from "./runs.js";
export type { StorageOptions } from "./sources/found.js";
