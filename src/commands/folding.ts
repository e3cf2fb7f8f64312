import { filesOf } from "../plan/plan.js";
import { type RunContext, withDuck } from "../run/context.js";
import { findDamaged } from "../staging/files.js";
import { type Fingerprint, fingerprintOf, firstChange } from "../staging/fingerprint.js";
import { FOLD_REVISION, type Folded } from "../staging/folded.js";
import { Ledger, ledgerFile } from "../staging/ledger.js";
import { findUnreadable, readFold, removeDataFiles, type StoredFold, saveFold } from "../staging/storedfold.js";
import { checkUnchanged } from "../staging/unchanged.js";
import { refuse } from "../util/errors.js";
import { foldInput } from "./foldinput.js";

export interface FoundFold {
  /** Where there is no fold to hold it against, it is still being taken. */
  fingerprint: Fingerprint | Promise<Fingerprint>;
  /** The fold of this very input, if the staging directory has it. */
  folded?: Folded;
}

/**
 * A new fold ends the load that the ledger records. One that is partly written may be given up only by a run that
 * replaces or merges, which is right whatever the database holds. An IMPORT never is: it would add its edges again.
 */
async function checkMayStartOver({ plan, staging, settings, progress }: RunContext, reason: string): Promise<void> {
  const mayGiveUp = !plan.appends && settings.goal.action !== "verify";
  if (mayGiveUp && settings.goal.isWhole) return;
  if (mayGiveUp && settings.goal.isDelta) {
    // The new input need not repeat the rows that the stopped load never wrote.
    const ledger = await Ledger.read(ledgerFile(staging.path("ledger"))).catch(() => undefined);
    if (ledger?.finished === false)
      progress.notice(`An unfinished load is given up, since ${reason}. The part that it wrote stays.`);
    return;
  }
  const ledger = await Ledger.read(ledgerFile(staging.path("ledger")));
  if (!ledger || (ledger.finished && !plan.appends)) return;
  const advice = plan.appends
    ? "Starting over would write its rows twice. Put that back to resume, or give the job up by deleting its folder."
    : "Put that back to resume, or start again with --replace or --merge. Into an empty database, --restart will do.";
  refuse(`A load from ${staging.root} is partly written, and ${reason}. ${advice}`);
}

/** A sync never resumes: it compares again. */
async function isResumable({ staging, settings }: RunContext): Promise<boolean> {
  return !settings.goal.deletesMissing && (await Ledger.read(ledgerFile(staging.path("ledger"))))?.finished === false;
}

/** For a fold of an earlier release, which may have read some values wrongly. A finished load stays on record if its counts hold. */
async function renewed(run: RunContext, stored: StoredFold): Promise<Folded> {
  await removeDataFiles(run.files);
  const folded = await foldInput(run, stored.fingerprint);
  const countsOf = ({ nodeGroups, edgeGroups }: Folded): string =>
    `${[...nodeGroups, ...edgeGroups].map((group) => group.folded)}`;
  if (countsOf(folded) !== countsOf(stored)) await run.staging.remove("ledger", "shards", "embedded");
  return saveFold(run.files, folded, run.settings.signal);
}

/** Makes a damaged fold's files again. The ledger and the shards stay if the nodes get the ordinals that they had. */
async function repaired(run: RunContext, stored: StoredFold): Promise<Folded | undefined> {
  const damaged = stored.checksums
    ? await findDamaged(run.files.path(), stored.checksums, run.settings.signal)
    : await withDuck(run, (duck) => findUnreadable(duck, run.files, stored));
  if (!damaged) return stored;
  // Without checksums, nothing would tell the old fold's files from a new one's.
  if (!stored.checksums) await checkMayStartOver(run, `${damaged} is missing or damaged`);
  run.progress.notice(`${damaged} is missing or damaged, so the input is folded again.`);
  if (!stored.checksums) return undefined;
  await removeDataFiles(run.files);
  const folded = await foldInput(run, stored.fingerprint);
  if (folded.numbering !== stored.numbering) {
    await checkMayStartOver(run, `${damaged} is lost, and a new fold does not number the nodes as that one did`);
    await run.staging.remove("ledger", "shards", "embedded");
  }
  return saveFold(run.files, folded, run.settings.signal);
}

export async function findFold(run: RunContext): Promise<FoundFold> {
  const { plan, files, settings } = run;
  const stored = settings.restart ? undefined : await readFold(files);
  const taking = fingerprintOf(plan, run.store, settings.signal, stored?.fingerprint);
  const lost = `${files.description()} is missing or damaged`;
  // The stamps alone will prove that the fold read the same bytes.
  if (!stored && filesOf(plan).every(({ stamp, remote }) => stamp?.isRecent === false && !remote)) {
    taking.catch(() => {});
    if (!settings.restart) await checkMayStartOver(run, lost);
    return { fingerprint: taking };
  }
  const fingerprint = await taking;
  await checkUnchanged(plan, settings.signal);
  if (settings.restart) return { fingerprint };
  const change = stored && firstChange(stored.fingerprint, fingerprint);
  if (!stored || change) {
    await checkMayStartOver(run, change ? `${change} has changed since it began` : lost);
    return { fingerprint };
  }
  const mayKeep = stored.revision === FOLD_REVISION || plan.appends || (await isResumable(run));
  return { fingerprint, folded: await (mayKeep ? repaired : renewed)(run, stored) };
}

export async function ensureFold(run: RunContext, { fingerprint, folded }: FoundFold): Promise<Folded> {
  if (!folded) {
    await run.store.fetch(filesOf(run.plan));
    await run.staging.discardWork();
    await run.staging.emptyFolder("fold");
    folded = await saveFold(run.files, await foldInput(run, fingerprint), run.settings.signal);
  }
  for (const notice of folded.notices) run.progress.notice(notice);
  for (const { message, onlyDangling } of folded.emptyParts) if (!onlyDangling) run.progress.notice(message);
  return folded;
}
