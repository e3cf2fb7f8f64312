export { type FailureStatus, GraphfoldError } from "./errors.js";
export { fold } from "./job/fold.js";
export type { Input } from "./job/input.js";
export type { FoldOptions, LoadOptions, RunOptions, ServerOptions, VerifyOptions } from "./job/options.js";
export type { Run, RunType, ServerReport, Summary } from "./job/summary.js";
export type { DuplicatePolicy } from "./plan/plan.js";
export type { Phase, ProgressEvent, Seconds, ServerMemory } from "./progress.js";
