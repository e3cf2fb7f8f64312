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
  /** Of the file that says what earlier loads of this input have written. */
  scopePath: string;
  /** Of the file that has the decisions by which a folder was last loaded. */
  draftPath: string;
}

/** What DuckDB needs for each thread before it can spill. */
const DUCK_BYTES_PER_THREAD = 250e6;
/** DuckDB folds ten million edges in this much, and fails in 200 MB. It gets this even if the process then passes the limit. */
const LEAST_DUCK_BYTES = 500e6;
/** The memory that DuckDB takes for each byte that it counts. */
const DUCK_OVERHEAD = 1.25;
/** What Node and the libraries take, and each thread that reads the input. */
const [NODE_BYTES, READER_BYTES] = [150e6, 100e6];

/** DuckDB gets what the rest of the process leaves of the limit. `share` is for work that leaves part of that to other threads. */
export function duckSettings({ memoryLimit, signal }: Settings, spillDirectory: string, share = 1): DuckSettings {
  const free = memoryLimit - NODE_BYTES;
  const affordable = Math.floor(free / (READER_BYTES + DUCK_OVERHEAD * DUCK_BYTES_PER_THREAD));
  const readers = Math.max(1, Math.min(availableParallelism(), affordable));
  const left = Math.floor((free - readers * READER_BYTES) / DUCK_OVERHEAD);
  const whole = Math.max(left, Math.min(memoryLimit, LEAST_DUCK_BYTES));
  const memoryBytes = Math.max(Math.min(whole, DUCK_BYTES_PER_THREAD), Math.floor(share * whole));
  const threads = Math.max(1, Math.min(readers, Math.floor(memoryBytes / DUCK_BYTES_PER_THREAD)));
  return { spillDirectory, memoryBytes, threads, signal };
}

/** What the coordinator, a writer, and the threads that sort and pack take before they hold any rows. */
const WRITING_BYTES = 550e6;

/** What is left of the limit for packing edges, beside their sort and the writers. */
export function packerBytesOf({ memoryLimit }: Settings, { memoryBytes }: DuckSettings): number {
  return Math.max(memoryLimit / 8, memoryLimit - WRITING_BYTES - DUCK_OVERHEAD * memoryBytes);
}

export function withDuck<T>(
  { settings, staging }: RunContext,
  work: (duck: Duck) => Promise<T>,
  share = 1,
): Promise<T> {
  return Duck.use(duckSettings(settings, staging.path("scratch", "spill"), share), work);
}

export function readerOf(run: RunContext, folded: Folded): WithReader {
  return (work) => withDuck(run, (duck) => work(new FoldReader(duck, folded, run.files)));
}
