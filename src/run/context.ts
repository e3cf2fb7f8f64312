import { availableParallelism } from "node:os";
import { Duck, type DuckSettings } from "../duckdb/duck.js";
import type { LoadPlan } from "../plan/plan.js";
import type { Store } from "../sources/store.js";
import type { StagingDirectory } from "../staging/directory.js";
import type { Folded, FoldFiles } from "../staging/folded.js";
import { FoldReader, type WithReader } from "../staging/foldreader.js";
import type { Progress } from "../util/progress.js";
import type { Settings } from "./options.js";

/** What every command has. */
export interface CommandContext {
  settings: Settings;
  progress: Progress;
}

/** What a command has once its input is planned and its staging directory is locked. */
export interface RunContext extends CommandContext {
  plan: LoadPlan;
  store: Store;
  staging: StagingDirectory;
  files: FoldFiles;
}

/** What DuckDB needs for each thread before it can spill. */
const BYTES_PER_THREAD = 250e6;

export function duckSettings({ memoryLimit: memoryBytes, signal }: Settings, spillDirectory: string): DuckSettings {
  const threads = Math.max(1, Math.min(availableParallelism(), Math.floor(memoryBytes / BYTES_PER_THREAD)));
  return { spillDirectory, memoryBytes, threads, signal };
}

export function withDuck<T>({ settings, staging }: RunContext, work: (duck: Duck) => Promise<T>): Promise<T> {
  return Duck.use(duckSettings(settings, staging.path("scratch", "spill")), work);
}

export function readerOf(run: RunContext, folded: Folded): WithReader {
  return (work) => withDuck(run, (duck) => work(new FoldReader(duck, folded, run.files)));
}
