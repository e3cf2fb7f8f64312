import { createRequire } from "node:module";

/** The built entry point in `workers/`. */
export function workerPath(name: string): string {
  return createRequire(import.meta.url).resolve(`#workers/${name}`);
}
