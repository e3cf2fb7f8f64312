import { existsSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { type Acceptance, accept, acceptAll } from "../fold/accept.js";
import type { InputFile } from "../plan/plan.js";
import { tellsOfSwallowedRows } from "../read/formats/csvsigns.js";
import { locatedInput } from "../read/locator.js";
import { formatBudget, isWithin } from "../run/budget.js";
import { type RunContext, withDuck } from "../run/context.js";
import type { Accepted } from "../staging/accepted.js";
import { writeJson } from "../staging/files.js";
import type { Folded } from "../staging/folded.js";
import { NodeIds } from "../staging/nodeids.js";
import { REASONS } from "../staging/staged.js";
import { checkUnchanged } from "../staging/unchanged.js";
import { atPath, GraphfoldError, refuse } from "../util/errors.js";
import { sum } from "../util/lists.js";
import { counted } from "../util/wording.js";
import { findEmptiedParts } from "./emptied.js";
import { runsOf } from "./summary.js";

const EMPTY_PARTS_SHOWN = 10;

/** Decides which records are rejects, and writes rejects.csv. `ids` are those of the nodes that the destination has. */
export async function countFold(run: RunContext, folded: Folded, ids: NodeIds = new NodeIds()): Promise<Acceptance> {
  const { staging, files } = run;
  const { logsLines = true, badRecords, unknownEndpoints } = run.plan.leniency ?? {};
  const rejectsPath = logsLines ? staging.path("rejects") : undefined;
  const isCharged = (reason: string): boolean =>
    !(reason === REASONS.noEndpoint ? (unknownEndpoints ?? run.plan.tolerance?.skipsDangling) : badRecords);
  // Clean input has nothing to look up.
  if (folded.records.rejected + folded.phantomCount === 0 && !run.plan.rdf && !existsSync(files.origins()))
    return acceptAll(folded, ids, rejectsPath);
  return withDuck(run, async (duck) => {
    let hasReadInput = false;
    const beforeReading = (inputs: InputFile[]): Promise<unknown> => {
      hasReadInput = true;
      return run.store.fetch(inputs);
    };
    const input = locatedInput(run.plan, folded.spans);
    return accept({ duck, folded, files, ids, input, rejectsPath, isCharged, beforeReading }).finally(
      () => hasReadInput && checkUnchanged(run.plan, run.settings.signal, folded.fingerprint),
    );
  });
}

function checkBudget(
  { plan, settings, staging }: RunContext,
  { records }: Folded,
  { charged, firstCharged }: Acceptance,
): void {
  if (isWithin(charged, settings.maxRejects, records.read)) return;
  const rule = plan.leniency
    ? "the handling is fail"
    : `--max-rejects is ${formatBudget(settings.maxRejects, records.read)}`;
  const lines = [
    `${counted(charged, "record")} rejected, and ${rule}. Nothing was written.`,
    ...firstCharged.map(({ file, line, detail }) => `  ${file}:${line}: ${detail}`),
    plan.leniency
      ? 'Correct them, or set the handling to "ignore".'
      : `They are all in ${staging.path("rejects")}. Correct them, or leave them out with --max-rejects ${charged}.`,
  ];
  throw new GraphfoldError("rejected", lines.join("\n"));
}

function checkTolerance({ plan, staging }: RunContext, { nodeGroups }: Folded, { accepted }: Acceptance): void {
  const repeats = plan.onDuplicate === "ignore" ? sum(nodeGroups.map(({ staged, folded }) => staged - folded)) : 0;
  const skipped = repeats + (plan.tolerance?.skipsDangling ? sum(accepted.dangling) : 0);
  if (skipped <= (plan.tolerance?.most ?? Infinity)) return;
  const rule = `--bad-tolerance is ${plan.tolerance?.most}`;
  throw new GraphfoldError(
    "rejected",
    `${counted(skipped, "row")} would be skipped, and ${rule}. Nothing was written. See ${staging.path("rejects")}.`,
  );
}

async function checkNotEmpty(run: RunContext, folded: Folded): Promise<void> {
  const { settings } = run;
  if (settings.allowEmpty || !settings.goal.isWhole) return;
  const parts = await findEmptiedParts(run, folded);
  if (parts.length === 0) return;
  const lines = [
    `${settings.goal.threat} for an input with empty parts. Nothing was written.`,
    ...parts.slice(0, EMPTY_PARTS_SHOWN).map(({ message }) => `  ${message}`),
    "Check what made the input, or add --allow-empty if it is meant to be so.",
  ];
  refuse(lines.join("\n"));
}

/** The rows that stray quotes take in are missing from the fold, and a `delete_when` may have read the wrong row's mark. */
function checkQuotes({ settings, progress }: RunContext, { marks }: Folded): void {
  // The run has the fold's notices, and also those of a draft, which read the same files first.
  const doubts = progress.notices.filter(tellsOfSwallowedRows);
  if (doubts.length === 0 || !(settings.goal.isWhole || (settings.goal.isDelta && marks))) return;
  const lines = ["This load deletes rows, and its input may have been misread. Nothing was written.", ...doubts];
  throw new GraphfoldError("rejected", lines.join("\n  "));
}

/** Also writes counts.json, and refuses too many rejects, or empty or doubtful input under `--replace` and `--sync`. */
export async function acceptFold(run: RunContext, folded: Folded, ids?: NodeIds): Promise<Accepted> {
  const acceptance = await countFold(run, folded, ids);
  await writeJson(run.staging.path("counts"), { runs: runsOf(folded, acceptance.accepted) });
  if (run.settings.reportFile)
    await copyFile(run.staging.path("rejects"), run.settings.reportFile).catch(atPath(run.settings.reportFile));
  checkQuotes(run, folded);
  checkBudget(run, folded, acceptance);
  checkTolerance(run, folded, acceptance);
  await checkNotEmpty(run, folded);
  return acceptance.accepted;
}
