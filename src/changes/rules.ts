import type { DuplicatePolicy } from "../plan/plan.js";
import type { Index } from "../targets/schema.js";
import type { Storage } from "../targets/target.js";
import type { Baseline } from "./baseline.js";
import type { Scope } from "./scope.js";

/**
 * What happens where a row meets a stored one. repair: what is missing is written, and nothing is overwritten.
 * exact: any difference counts, and so does any other stored row. sync: the same, within the scope.
 */
export type Policy = DuplicatePolicy | "repair" | "exact" | "sync";

/** What one comparison goes by. Plain data, for the worker threads. */
export interface Rules {
  policy: Policy;
  storage: Storage;
  /** For a sync. */
  scope?: Scope;
  /** The load has written. Its checks are done, and a row that the input deletes and then gives again is the new one by now. */
  isAfterLoad?: boolean;
  /** Every edge comes on top of the equal ones that were stored before the load, as IMPORT has it. */
  appends?: boolean;
  baseline?: Baseline;
  /** The unique constraints that the database has. */
  constraints?: (Index & { isSeekable?: boolean })[];
}

export const isMerging = (policy: Policy): boolean => policy !== "repair" && policy !== "exact" && policy !== "sync";

/** Whether a stored row that the input lacks is a difference. */
export const sweeps = ({ policy }: Rules): boolean => policy === "exact" || policy === "sync";

/** A vector index that the load will make must take every stored row under it, not only those that change. */
export const checksEveryRow = ({ storage, isAfterLoad }: Rules): boolean =>
  !isAfterLoad && storage.simplifies?.vectors.some(({ isStored }) => !isStored) === true;
