export { type BenchOptions, type BenchResult, bench } from "./commands/bench.js";
export type { ClearSummary } from "./commands/clear.js";
export { clear } from "./commands/clear.js";
export { type ExportOptions, type ExportSummary, exportGraph } from "./commands/export.js";
export { fold } from "./commands/fold.js";
export { type InitOptions, type InitSummary, init } from "./commands/init.js";
export type { Input, ManifestObject } from "./commands/input.js";
export { load } from "./commands/load.js";
export { type QueryOptions, type QueryResult, query } from "./commands/query.js";
export type { Summary } from "./commands/summary.js";
export { verify } from "./commands/verify.js";
export type { ServerReport } from "./destinations/destination.js";
export { type Generated, type GenerateOptions, generate } from "./generate/generate.js";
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
} from "./jobs/exec.js";
export type { JobStatus } from "./jobs/record.js";
export type { EdgeListInput, HeaderInput } from "./plan/headers/options.js";
export type { DuplicatePolicy } from "./plan/plan.js";
export type { RdfOptions } from "./plan/rdf.js";
export type {
  FoldOptions,
  LoadOptions,
  RunOptions,
  ServerOptions,
  SourceOptions,
  VerifyOptions,
} from "./run/options.js";
export type { StorageOptions } from "./sources/found.js";
export { type FailureStatus, GraphfoldError } from "./util/errors.js";
export type { Phase, ProgressEvent, Seconds, ServerMemory } from "./util/progress.js";
export type { Run, RunType } from "./util/runs.js";
