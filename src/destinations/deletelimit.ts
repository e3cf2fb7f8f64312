import { formatBudget, isWithin } from "../run/budget.js";
import type { CommandContext } from "../run/context.js";
import type { RowCounts } from "../staging/rowcounts.js";
import { GraphfoldError } from "../util/errors.js";
import { sum } from "../util/lists.js";
import { counted, figure } from "../util/wording.js";

/** Stops a load that would delete too many of the `stored` rows. A dry run only says so. */
export async function checkDeleteLimit(
  { settings, progress }: CommandContext,
  { nodes, edges, others }: RowCounts,
  stored: number,
  examples: () => Promise<string[]>,
): Promise<void> {
  const [nodeCount, edgeCount] = [sum(nodes) + others.nodes, sum(edges) + others.edges];
  const limit = settings.maxDeletes ?? (settings.sync ? "10%" : "unlimited");
  if (isWithin(nodeCount + edgeCount, limit, stored)) return;
  const foreign = others.edges > 0 ? `, ${figure(others.edges)} of which others added` : "";
  const cause = `This would delete ${counted(nodeCount, "node")} and ${counted(edgeCount, "relationship")}${foreign}, and --max-deletes is ${formatBudget(limit, stored)}.`;
  if (settings.dryRun) return progress.notice(`${cause} Without --dry-run, it would stop.`);
  const lines = [
    `${cause} Nothing was written.`,
    ...(await examples()).map((example) => `  ${example}`),
    `Check that the input is whole. If it is, add --max-deletes ${nodeCount + edgeCount}.`,
  ];
  throw new GraphfoldError("rejected", lines.join("\n"));
}
