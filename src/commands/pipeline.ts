/**
 * The steps of every load and export. Exit code 0 proves that:
 *
 * 1. Every node of the fold is stored once under its key, and every relationship joins the two nodes that the fold
 *    says. `verified` is what the database answered.
 * 2. An internal id was used only while it was known to mean the same node.
 * 3. A repair removed only what this load can have written, and only in chunks that were in doubt. What others added
 *    was reported and left.
 * 4. Nothing changed, schema included, until the input was accepted and the account was known to be able to finish.
 * 5. No other load that could write the same rows ran at the same time.
 * 6. The fold is of exactly the bytes that the fingerprint names, and of all of them.
 */
import { checkLimits } from "../changes/limits.js";
import { countsOf } from "../destinations/comparing.js";
import type { Changes, Destination, Offer } from "../destinations/destination.js";
import type { CommandContext, RunContext } from "../run/context.js";
import type { Mode } from "../run/mode.js";
import { acceptFold, countFold } from "./accepting.js";
import { ensureFold, findFold } from "./folding.js";
import { addToOwned, type Owning, owningOf } from "./owning.js";
import { type Outcome, type Summary, summarize } from "./summary.js";

/** The input's side of a load. */
export interface InputSteps {
  /** The staging directory has the fold of this very input. */
  isKept: boolean;
  fold(): Promise<Omit<Offer, "isKept">>;
  /** Before the first write, and once the result is verified. */
  begin(): Promise<void>;
  commit(mode: Mode): Promise<void>;
}

/** A verification wants the change set empty, a dry run prints it, and a load applies it. */
export async function conduct<Own extends Changes>(
  context: CommandContext,
  input: InputSteps,
  destination: Destination<Own>,
): Promise<[Changes, Outcome]> {
  const [{ action }, { isKept }] = [context.settings.goal, input];
  await destination.open(isKept);
  const found = await destination.changes({ ...(await input.fold()), isKept });
  const { comparison, mode, state } = found;
  if (action === "verify") return [found, { verified: await comparison?.expectNone() }];
  if (comparison) await checkLimits(context, comparison);
  if (action === "preview")
    return [
      found,
      { changes: comparison && { ...countsOf(comparison.changes), examples: await comparison.examples() } },
    ];
  if (state === "finished") context.progress.notice("This load had already finished, so nothing is written.");
  const applied = state === "finished" ? found : await input.begin().then(() => destination.apply(found));
  const verified = await destination.verify(applied);
  await input.commit(mode);
  return [found, { resumed: state !== "fresh", changes: applied.written, verified }];
}

/** Whether the graph goes into a database. If so, the staging directory notes what it has written there. */
type Loading = "surely" | "perhaps" | "never";

export async function runPipeline<Own extends Changes>(
  run: RunContext,
  destination: Destination<Own>,
  loading: Loading = "surely",
): Promise<Summary> {
  const [{ offsets }, { action }] = [run.store, run.settings.goal];
  let owning: Owning | undefined;
  const conducted = async (): Promise<[Changes, Outcome]> => {
    const found = await findFold(run);
    const fold: InputSteps["fold"] = async () => {
      const folded = await ensureFold(run, found);
      if (loading === "surely") owning = await owningOf(run, folded);
      if (loading === "perhaps") await addToOwned(run, folded);
      // A verification has no reject budget.
      const accept: Offer["accept"] = async (ids) =>
        action === "verify" ? (await countFold(run, folded, ids)).accepted : acceptFold(run, folded, ids);
      return { folded, scope: owning?.scope, accept };
    };
    const begin = async (): Promise<void> => owning?.begin().then(() => offsets.begin());
    const commit = async (mode: Mode): Promise<void> => owning?.commit(mode).then(() => offsets.save());
    return conduct(run, { isKept: found.folded !== undefined, fold, begin, commit }, destination);
  };
  const close = (): ReturnType<Destination["close"]> =>
    destination.close().finally(() => action === "preview" && run.staging.remove("fold"));
  const [graph, outcome] = await conducted().catch((error: unknown) => close().then(() => Promise.reject(error)));
  return summarize(run, graph, { ...outcome, undeclared: owning?.undeclared, server: await close() });
}
