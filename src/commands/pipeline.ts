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
import type { AcceptedFold, Destination, Preview } from "../destinations/destination.js";
import type { RunContext } from "../run/context.js";
import type { Accepted } from "../staging/accepted.js";
import type { Folded } from "../staging/folded.js";
import type { Progress } from "../util/progress.js";
import { acceptFold, countFold, ensureFold, findFold } from "./folding.js";
import { type Outcome, type Summary, summarize } from "./summary.js";

/** The input's side of a load. */
export interface FoldSteps {
  /** The staging directory has the fold of this very input. */
  hasFold: boolean;
  fold(): Promise<Folded>;
  /** `stored` are the ordinals that the destination has. */
  accept(folded: Folded, stored: number[]): Promise<Accepted>;
  beforeWriting?(): Promise<void>;
}

export async function conduct(
  input: FoldSteps,
  destination: Destination,
  progress: Progress,
): Promise<[AcceptedFold, Outcome]> {
  const inspected = await destination.inspect(input.hasFold);
  const folded = await input.fold();
  const { mode, state } = (await destination.claim?.(folded)) ?? inspected;
  await destination.checkFit(folded);
  const stored = (await destination.findStored?.(folded)) ?? [];
  const graph = { folded, accepted: Array.isArray(stored) ? await input.accept(folded, stored) : stored };
  const writes = state !== "finished";
  if (writes) {
    // To prepare a replacement is to wipe. Any other load can still be refused there, and must then leave no trace.
    if (mode === "replace") await input.beforeWriting?.();
    await destination.prepare?.(graph);
    await input.beforeWriting?.();
  } else progress.notice("This load had already finished, so nothing is written.");
  const written = writes ? await destination.write(graph) : undefined;
  const changes = written && "nodes" in written ? { created: written } : written;
  const checked = await destination.verify?.(graph);
  if (writes) await destination.commit?.(graph);
  const verified = (await destination.confirm?.(graph)) ?? checked;
  return [graph, { resumed: state !== "fresh", changes, verified, server: destination.describe?.() }];
}

export async function runPipeline(run: RunContext, destination: Destination): Promise<Summary> {
  try {
    const found = await findFold(run);
    const input: FoldSteps = {
      hasFold: found.folded !== undefined,
      fold: () => ensureFold(run, found),
      accept: (folded, stored) => acceptFold(run, folded, stored),
      beforeWriting: destination.verify && (() => run.store.offsets.begin()),
    };
    const summary = summarize(run, ...(await conduct(input, destination, run.progress)));
    if (destination.verify) await run.store.offsets.save();
    // Unless rows had to stay, only the fold's own names are in use now.
    if (run.settings.replace || (run.settings.sync && !run.settings.only && summary.rejected === 0))
      await run.staging.remove("owned");
    return summary;
  } finally {
    await destination.close?.();
  }
}

/** The steps up to the first write. */
export async function runPreview(run: RunContext, destination: Preview): Promise<Summary> {
  try {
    const folded = await ensureFold(run, await findFold(run));
    const stored = (await destination.findStored?.(folded)) ?? [];
    const graph = { folded, accepted: Array.isArray(stored) ? await acceptFold(run, folded, stored) : stored };
    const changes = await destination.preview(graph);
    return summarize(run, graph, { changes, server: destination.describe?.() });
  } finally {
    await destination.close?.();
    await run.staging.remove("fold");
  }
}

/** The same steps without those that write, and with no reject budget. */
export async function runVerification(
  run: RunContext,
  destination: Pick<Destination, "findStored" | "verify" | "describe" | "close">,
): Promise<Summary> {
  try {
    const folded = await ensureFold(run, await findFold(run, { onlyReads: true }));
    const stored = (await destination.findStored?.(folded)) ?? [];
    const graph = {
      folded,
      accepted: Array.isArray(stored) ? (await countFold(run, folded, stored)).accepted : stored,
    };
    return summarize(run, graph, { verified: await destination.verify?.(graph), server: destination.describe?.() });
  } finally {
    await destination.close?.();
  }
}
