import type { LoadPlan } from "../plan/plan.js";
import { refuse } from "../util/errors.js";
import type { CommandContext } from "./context.js";

/**
 * fill: into an empty destination. replace: empty it first. merge: keep what it holds, and match rows by identity.
 * append: a merge in which edges without an identity come on top of equal ones, as IMPORT has it.
 * sync: a merge that also takes away what the input owns and no longer has.
 */
export type Mode = "fill" | "replace" | "merge" | "append" | "sync";

export interface LoadMode {
  mode: Mode;
  /** Of the staging directory's load into this destination. */
  state: "fresh" | "resuming" | "finished";
}

export interface Found {
  /** For messages. */
  name: string;
  isEmpty: boolean;
  canMerge: boolean;
  /** An earlier load of this very fold into this very destination. */
  earlier?: LoadMode;
}

export function keepsData(mode: Mode): boolean {
  return mode === "merge" || mode === "append" || mode === "sync";
}

/** Decides from the flags and from what the destination holds. A refusal changes nothing, so it holds next time too. */
export function chooseMode(
  { settings, plan }: CommandContext & { plan: Pick<LoadPlan, "appends" | "onDuplicate" | "isSequel"> },
  { name, isEmpty, canMerge, earlier }: Found,
): LoadMode {
  if (isEmpty && plan.isSequel)
    refuse(
      `${name} is empty, and this run has only what a topic got since the last load. Add --restart to read all of it.`,
    );
  // Other jobs may write before an IMPORT is resumed, so it never counts on having the database to itself.
  if (isEmpty) return { mode: plan.appends ? "append" : "fill", state: "fresh" };
  // Comparing again finds whatever a stopped sync has left to do.
  if (settings.sync) return { mode: "sync", state: "fresh" };
  // To finish a stopped merge would keep the data that `--replace` is to delete.
  if (earlier?.state === "resuming" && !(settings.replace && keepsData(earlier.mode))) return earlier;
  if (settings.replace) return { mode: "replace", state: "fresh" };
  // Under `fail`, a finished merge would trip over its own rows, and an IMPORT would add them again.
  if (settings.merge && canMerge && !(earlier && (plan.onDuplicate === "fail" || plan.appends)))
    return { mode: plan.appends ? "append" : "merge", state: "fresh" };
  if (earlier) return earlier;
  if (canMerge) refuse(`${name} is not empty. Add --merge to load into it, or --replace to empty it first.`);
  const noMerge = settings.merge ? ", and the embedded database has no --merge" : "";
  return refuse(`${name} is not empty${noMerge}. Give --replace to empty it, or another --to.`);
}
