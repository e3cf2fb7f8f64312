import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { LoadPlan } from "../plan/plan.js";
import { Progress } from "../progress.js";
import { StagingDirectory } from "../staging/directory.js";
import { Duck } from "../staging/duck.js";
import { digest } from "../staging/fingerprint.js";
import { FoldFiles } from "../staging/folded.js";
import { toFailure } from "./failure.js";
import { type Input, planOf } from "./input.js";
import { type LoadOptions, type Settings, settle } from "./options.js";

/** One call of the library. */
export interface Call {
  settings: Settings;
  progress: Progress;
}

/** A call that has an input, and holds its staging directory. */
export interface Job extends Call {
  plan: LoadPlan;
  staging: StagingDirectory;
  files: FoldFiles;
}

/** What DuckDB needs for each thread before it can spill. */
const BYTES_PER_THREAD = 250e6;

export async function runCall<T>(options: LoadOptions, work: (call: Call) => Promise<T>): Promise<T> {
  const settings = settle(options);
  try {
    settings.signal.throwIfAborted();
    return await work({ settings, progress: new Progress(settings.onProgress) });
  } catch (error) {
    throw toFailure(error, settings.signal);
  }
}

export function runJob<T>(input: Input, options: LoadOptions, work: (job: Job) => Promise<T>): Promise<T> {
  return runCall(options, async (call) => {
    const plan = await planOf(input, call.settings);
    const folder = call.settings.stagingDir ?? join(".graphfold", `${plan.name}-${digest(plan.origin).slice(0, 8)}`);
    const staging = await StagingDirectory.open(folder);
    try {
      for (const notice of plan.notices) call.progress.notice(notice);
      return await work({ ...call, plan, staging, files: new FoldFiles(staging) });
    } finally {
      await staging.close();
    }
  });
}

export function withDuck<T>({ settings, staging }: Job, work: (duck: Duck) => Promise<T>): Promise<T> {
  const { memoryLimit: memoryBytes, signal } = settings;
  const threads = Math.max(1, Math.min(availableParallelism(), Math.floor(memoryBytes / BYTES_PER_THREAD)));
  return Duck.use({ spillDirectory: staging.path("scratch", "spill"), memoryBytes, threads, signal }, work);
}
