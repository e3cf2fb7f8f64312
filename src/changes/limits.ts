/** What stops a load between its comparison and its first write. */
import { formatBudget, isWithin } from "../run/budget.js";
import type { CommandContext } from "../run/context.js";
import { EXAMPLES } from "../targets/counts.js";
import { type FailureStatus, GraphfoldError } from "../util/errors.js";
import { counted, figure } from "../util/wording.js";
import type { Comparison } from "./comparison.js";

/** A dry run only says that it would stop. */
export function stop(
  { settings, progress }: CommandContext,
  status: FailureStatus,
  cause: string,
  ...rest: string[]
): void {
  if (settings.goal.action === "preview") progress.notice(`${cause} Without --dry-run, it would stop.`);
  else throw new GraphfoldError(status, [`${cause} Nothing was written.`, ...rest].join("\n"));
}

/** For a check that a dry run shares with a load. */
export function noticeOf(context: CommandContext): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof GraphfoldError) || error.status !== "refused" || context.settings.goal.action !== "preview")
      throw error;
    stop(context, error.status, error.message);
  };
}

export async function checkLimits(context: CommandContext, comparison: Comparison): Promise<void> {
  const { changes } = comparison;
  if (changes.rules.policy === "exact") return;
  const [[refusal], [match]] = [await comparison.describe("refusal", 1), await comparison.describe("match", 1)];
  if (refusal) stop(context, "refused", refusal);
  if (match) stop(context, "rejected", `${match} is already in the database, and the duplicate policy is fail.`);
  const [nodes, edges] = [changes.rows("deleted", ["nodes"]), changes.rows("deleted", ["edges"])];
  const [limit, foreign] = [context.settings.goal.maxDeletes, changes.foreign("edges")];
  // A sync's limit is a share of the rows that it owns.
  const stored = changes.rules.scope ? changes.rows("matched") + nodes + edges - foreign : changes.storedRows;
  if (isWithin(nodes + edges, limit, stored)) return;
  const others = foreign > 0 ? `, ${figure(foreign)} of which others added` : "";
  stop(
    context,
    "rejected",
    `This would delete ${counted(nodes, "node")} and ${counted(edges, "relationship")}${others}, and --max-deletes is ${formatBudget(limit, stored)}.`,
    ...(await comparison.describe("deleted", EXAMPLES)).map((example) => `  ${example}`),
    `Check that the input is whole. If it is, add --max-deletes ${nodes + edges}.`,
  );
}
