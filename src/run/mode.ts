/** The one place that knows the flags for a database that holds data. All other code asks the `Goal` or the `LoadMode`. */
import type { LoadPlan } from "../plan/plan.js";
import { flagOf } from "../util/check.js";
import { refuse } from "../util/errors.js";
import type { Budget } from "./budget.js";

export interface ModeFlags extends Record<"merge" | "sync" | "replace" | "dryRun" | "prune", boolean> {
  maxDeletes?: Budget;
}

/** The other options that rule some of those flags out. */
interface Setting {
  only?: string[];
  offline?: string;
  via: string;
}

/** What a run is for. */
export interface Goal {
  /** A preview prints the change set, and a verification wants it empty. */
  action: "write" | "preview" | "verify";
  /** The database is emptied first. */
  wipes: boolean;
  /** Rows that the input owns and lacks are deleted. */
  deletesMissing: boolean;
  /** So is what only earlier loads declared. */
  prunes: boolean;
  /** The input is the whole truth, so a part that is missing from it destroys data. */
  isWhole: boolean;
  /** The input is laid over the database, and what it lacks stays. */
  isDelta: boolean;
  maxDeletes: Budget;
  /** For messages: the flags as given, and what a whole input would do to the graph. */
  flags: string[];
  threat: string;
}

function refuseMixes(
  { merge, sync, replace, dryRun, prune, maxDeletes }: ModeFlags,
  { only, offline, via }: Setting,
): void {
  if (merge && replace) refuse("--replace empties the database and --merge keeps it. Give one.");
  if (sync && (merge || replace)) refuse("Give only one of --sync, --merge and --replace.");
  if ((sync || dryRun) && (offline || via === "snapshot"))
    refuse(
      "--sync and --dry-run compare the input with a database that is open, so they take no --offline or --via snapshot.",
    );
  if (dryRun && !(sync || merge || replace)) refuse("--dry-run is for --sync, --merge or --replace.");
  if (prune && !sync) refuse("--prune is for --sync.");
  if (prune && only) refuse("--prune needs the whole input, to know what it no longer declares. Leave out --only.");
  if (maxDeletes !== undefined && !sync && !merge) refuse("--max-deletes is for --sync or --merge.");
  if (only && replace)
    refuse("--replace would delete what the other resources supply. With --only, give --sync or --merge.");
  if (via === "snapshot" && (merge || offline))
    refuse("--via snapshot fills or replaces a running Memgraph, so it takes no --merge or --offline.");
  if (offline && merge) refuse("--offline writes a whole new database, so it takes no --merge.");
}

export function goalOf(flags: ModeFlags, setting: Setting, verifies: boolean): Goal {
  refuseMixes(flags, setting);
  const { merge, sync, replace, dryRun, prune, maxDeletes = sync ? "10%" : "unlimited" } = flags;
  return {
    action: verifies ? "verify" : dryRun ? "preview" : "write",
    wipes: replace,
    deletesMissing: sync,
    prunes: prune,
    isWhole: sync || replace,
    isDelta: merge,
    maxDeletes,
    flags: (["sync", "prune", "merge", "replace", "dryRun"] as const).filter((flag) => flags[flag]).map(flagOf),
    threat: sync ? "--sync would delete rows" : "--replace would delete the graph",
  };
}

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

type ModeContext = { settings: { goal: Goal }; plan: Pick<LoadPlan, "appends" | "onDuplicate" | "isSequel"> };

export function keepsData(mode: Mode): boolean {
  return mode === "merge" || mode === "append" || mode === "sync";
}

/** The mode for a database that holds data, and that no earlier run has begun to load. */
export function askedMode({ settings: { goal }, plan }: ModeContext): LoadMode {
  const merge = plan.appends ? "append" : "merge";
  return {
    mode: goal.deletesMissing ? "sync" : goal.wipes ? "replace" : goal.isDelta ? merge : "fill",
    state: "fresh",
  };
}

/** Decides from the goal and from what the destination holds. A refusal changes nothing, so it holds next time too. */
export function chooseMode(context: ModeContext, { name, isEmpty, canMerge, earlier }: Found): LoadMode {
  const [{ plan }, asked] = [context, askedMode(context)];
  if (isEmpty && plan.isSequel)
    refuse(
      `${name} is empty, and this run has only what a topic got since the last load. Add --restart to read all of it.`,
    );
  // Other jobs may write before an IMPORT is resumed, so it never counts on having the database to itself.
  if (isEmpty) return { mode: plan.appends ? "append" : "fill", state: "fresh" };
  // Comparing again finds whatever a stopped sync has left to do.
  if (asked.mode === "sync") return asked;
  // To finish a stopped merge would keep the data that `--replace` is to delete.
  if (earlier?.state === "resuming" && !(asked.mode === "replace" && keepsData(earlier.mode))) return earlier;
  if (asked.mode === "replace") return asked;
  // Under `fail`, a finished merge would trip over its own rows, and an IMPORT would add them again.
  if (asked.mode !== "fill" && !(earlier && (plan.onDuplicate === "fail" || plan.appends))) return asked;
  if (earlier) return earlier;
  if (canMerge) refuse(`${name} is not empty. Add --merge to load into it, or --replace to empty it first.`);
  return refuse(`${name} is not empty. Give --replace to empty it, or another --to.`);
}
