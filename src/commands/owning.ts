/** The one place that reads and saves what loads from a staging directory own. */
import { ownershipOf, type Scope, type Undeclared } from "../changes/scope.js";
import { type RunContext, readerOf } from "../run/context.js";
import { keepsData, type Mode } from "../run/mode.js";
import { PRIVATE_FILE } from "../staging/directory.js";
import { readJson, writeJson } from "../staging/files.js";
import type { Folded } from "../staging/folded.js";
import { union, type Written, writtenBy } from "../staging/written.js";
import { listed } from "../util/wording.js";

export interface Owning {
  /** For a sync. */
  scope?: Scope;
  /** What stays for want of `--prune`. */
  undeclared?: Undeclared;
  /** Before the first write, since a load that is stopped leaves rows too. */
  begin(): Promise<void>;
  commit(mode: Mode): Promise<void>;
}

/** For a graph that may come to replace the stored one, or may not. */
export async function addToOwned(run: RunContext, folded: Folded): Promise<void> {
  const all = [(await readJson<Written>(run.scopePath)) ?? {}, await writtenBy(folded, readerOf(run, folded))];
  await writeJson(run.scopePath, union(all.flatMap(Object.entries)), PRIVATE_FILE);
}

export async function owningOf(run: RunContext, folded: Folded): Promise<Owning> {
  const { plan, settings, progress, scopePath, draftPath } = run;
  const { deletesMissing, prunes, action } = settings.goal;
  if (action !== "write" && !deletesMissing) return { async begin() {}, async commit() {} };
  const [earlier = {}, tonight] = [await readJson<Written>(scopePath), await writtenBy(folded, readerOf(run, folded))];
  let saved = JSON.stringify(earlier);
  const save = async (written: Written): Promise<void> => {
    // Labels and nested paths come from the rows.
    if (JSON.stringify(written) !== saved) await writeJson(scopePath, written, PRIVATE_FILE);
    saved = JSON.stringify(written);
    if (plan.decisions) await writeJson(draftPath, plan.decisions);
  };
  const both = union([earlier, tonight].flatMap(Object.entries));
  const ownership =
    deletesMissing && ownershipOf({ plan, folded, earlier, tonight, prunes, ignoresGaps: settings.allowEmpty });
  const { scope, undeclared, heldBack = [], after = both } = ownership || {};
  const left = prunes ? [] : Object.values(undeclared ?? {}).flat();
  if (left.length > 0)
    progress.notice(
      `The input no longer declares ${listed(left)}. What earlier loads stored under those names stays. To delete it, add --prune.`,
    );
  if (heldBack.length > 0)
    progress.notice(
      `No row of ${listed(heldBack)} is deleted or loses a value, since a rejected record has no key that can be read, and may stand for any of them.`,
    );
  return {
    scope,
    undeclared: left.length > 0 ? undeclared : undefined,
    begin: () => save(both),
    commit: (mode) => save(keepsData(mode) ? after : tonight),
  };
}
