import { toFailure } from "../commands/failure.js";
import type { RunOptions } from "../index.js";
import { GraphfoldError } from "../util/errors.js";
import type { Phase, ProgressEvent } from "../util/progress.js";
import { Display } from "./display.js";

/** DuckDB cannot be interrupted while it plans a statement, which takes seconds for thousands of columns. */
const FOLD_GRACE_MS = 1500;

export function reportFailure(error: GraphfoldError, json: boolean): void {
  const { status, exitCode, message } = error;
  console.error(`graphfold: ${message}`);
  if (json) console.log(JSON.stringify({ ...error.details, status, error: message }));
  process.exitCode = exitCode;
}

/** Runs a library call as a command: progress, signals, output and exit code. */
export async function runCommand<Flags extends object, Result>(
  { json = false, ...flags }: Flags & { json?: boolean },
  call: (options: Omit<Flags, "json"> & RunOptions) => Promise<Result>,
  format: (result: Result) => string,
): Promise<void> {
  const display = new Display(process.stderr);
  const stop = new AbortController();
  let firstSignalAt: number | undefined;
  let phase: Phase | undefined;
  const onProgress = (event: ProgressEvent): void => {
    if (event.type === "progress") phase = event.phase;
    display.show(event);
  };
  // `process.exit` would wait for DuckDB's thread. A shell reports this ending as 130 too.
  const abandonFold = (): void => {
    if (phase !== "fold" || process.exitCode !== undefined) return;
    display.close();
    reportFailure(toFailure(stop.signal.reason, stop.signal), json);
    process.removeAllListeners("SIGINT").kill(process.pid, "SIGINT");
  };
  const interrupt = (): void => {
    firstSignalAt ??= performance.now();
    // npm passes on a signal that the terminal has already sent, so only a later one means "now".
    if (performance.now() - firstSignalAt > 1000) process.exit(130);
    stop.abort();
    setTimeout(abandonFold, FOLD_GRACE_MS).unref();
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt).on("SIGHUP", interrupt);
  try {
    const options = { ...flags, signal: stop.signal, onProgress };
    const result = await call(options as Parameters<typeof call>[0]).finally(() => display.close());
    const output = json ? JSON.stringify(result) : format(result);
    if (output) console.log(output);
  } catch (error) {
    if (!(error instanceof GraphfoldError)) throw error;
    reportFailure(error, json);
  }
}
