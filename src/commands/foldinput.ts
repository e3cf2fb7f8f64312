import { statSync } from "node:fs";
import type { Duck } from "../duckdb/duck.js";
import { findEmptyParts } from "../fold/empty.js";
import { foldStaged } from "../fold/fold.js";
import { findLongValues } from "../fold/longvalues.js";
import { filesOf } from "../plan/plan.js";
import { locatedInput, withLocator } from "../read/locator.js";
import { stage } from "../read/stage.js";
import { type RunContext, withDuck } from "../run/context.js";
import type { Evidence } from "../staging/evidence.js";
import { type Fingerprint, partFor } from "../staging/fingerprint.js";
import { FOLD_REVISION, type Folded, tablesOf } from "../staging/folded.js";
import { LONGEST_INLINE_BYTES, Overflow } from "../staging/overflow.js";
import { newRowsFile, type RowsFile } from "../staging/rowsfile.js";
import type { Locator, Staged } from "../staging/staged.js";
import { numberingOf } from "../staging/storedfold.js";
import { checkUnchanged } from "../staging/unchanged.js";
import { INDEX_LIMIT } from "../targets/neo4j/limits.js";
import { sum } from "../util/lists.js";

type Taking = Fingerprint | Promise<Fingerprint>;

async function stagePlan(
  { plan, staging, progress }: RunContext,
  duck: Duck,
  taking: Taking,
  rowsFile: RowsFile,
): Promise<Staged> {
  if (plan.dump)
    return (await import("../read/dump/stagedump.js")).stageDump(
      duck,
      plan.dump.files,
      staging.path("scratch"),
      progress,
    );
  if (!plan.rdf) return stage(duck, plan, rowsFile, progress);
  const { stageRdf } = await import("../read/rdf/stagerdf.js");
  const parts = await taking;
  const digests = plan.rdf.files.map((file) => parts[partFor(file)] ?? "");
  const [folder, prefixesPath] = [staging.path("scratch"), staging.path("prefixes")];
  return stageRdf({ duck, plan, mapping: plan.rdf, digests, folder, prefixesPath, progress });
}

async function withPlaces(evidence: Evidence, locator: Locator): Promise<Evidence> {
  for (const blank of evidence.blankKeys) {
    const { file, line } = await locator.find(blank.record);
    blank.problem = `${file}:${line} ${blank.problem}`;
  }
  return evidence;
}

async function stageAndFold(run: RunContext, duck: Duck, fingerprint: Taking): Promise<Folded> {
  const { plan, files, progress } = run;
  const earlierNotices = progress.notices.length;
  const [rowsFile, overflow] = [newRowsFile(files.rows()), new Overflow(files.rows())];
  overflow.collect(duck, rowsFile);
  const staged = await stagePlan(run, duck, fingerprint, rowsFile);
  // A repeated triple is the same triple, so RDF meets the policy only in a database that holds data.
  const policy = plan.rdf ? "merge" : plan.onDuplicate;
  const logsDuplicates = plan.leniency?.logsLines === true && policy === "ignore" && plan.edgeSets.length === 0;
  return withLocator(duck, locatedInput(run.plan, staged.spans), async (locator) => {
    const context = {
      duck,
      staged,
      files,
      rowsFile,
      policy,
      locator,
      logsDuplicates,
      notice: (message: string) => progress.notice(message),
    };
    const result = await foldStaged(context);
    const hasLongTexts = tablesOf(result).some(({ columns }) =>
      columns.some(({ type, holds }) => type === "STRING" && (holds?.longest ?? 0) > LONGEST_INLINE_BYTES),
    );
    return {
      ...result,
      revision: FOLD_REVISION,
      evidence: staged.evidence && (await withPlaces(staged.evidence, locator)),
      // One fold serves every target, and Neo4j is the one with such a limit.
      longValues: await findLongValues(context, result, overflow, INDEX_LIMIT),
      emptyParts: await findEmptyParts(context, plan, result),
      numbering: await numberingOf(duck, files, result),
      longTextMarker: overflow.hasCollected || hasLongTexts ? overflow.marker : undefined,
      bytes: sum(filesOf(plan).map(({ path }) => statSync(path).size)),
      onDuplicate: plan.onDuplicate,
      fingerprint: await fingerprint,
      notices: progress.notices.slice(earlierNotices),
    };
  });
}

/** Writes the fold's files, all but `fold.json`. */
export function foldInput(run: RunContext, fingerprint: Taking): Promise<Folded> {
  return run.progress.during("fold", async () => {
    await run.store.fetch(filesOf(run.plan));
    // Checked after a failure too, since a file that was being written is then the likely cause.
    const folded = await withDuck(run, (duck) => stageAndFold(run, duck, fingerprint)).finally(async () =>
      checkUnchanged(run.plan, run.settings.signal, await fingerprint),
    );
    await run.staging.emptyFolder("scratch");
    return folded;
  });
}
