import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";

/** Threads would inherit Node's flags from the caller, and some of those, such as `--input-type`, keep them from starting. */
export const OWN_FLAGS = { execArgv: [] };

/** The built entry point in `workers/`. */
export function workerPath(name: string): string {
  return createRequire(import.meta.url).resolve(`#workers/${name}`);
}

/** Runs a worker that takes `workerData` and posts one result. The thread has ended, and freed its memory, on return. */
export async function inThread<Result>(name: string, workerData: unknown, signal?: AbortSignal): Promise<Result> {
  signal?.throwIfAborted();
  const worker = new Worker(workerPath(name), { ...OWN_FLAGS, workerData });
  const [result] = await once(worker, "message", { signal }).finally(() => worker.terminate());
  return result;
}
