import { resolve } from "node:path";
import type { CommandContext, RunContext } from "../run/context.js";
import { type LoadOptions, parseOptions } from "../run/options.js";
import { type StoppedLoad, Store } from "../sources/store.js";
import { entryPath, StagingDirectory } from "../staging/directory.js";
import { FoldFiles } from "../staging/folded.js";
import { digest } from "../util/digest.js";
import { refuse } from "../util/errors.js";
import { remember } from "../util/lists.js";
import { Progress } from "../util/progress.js";
import { inTurn } from "../util/turns.js";
import { toFailure } from "./failure.js";
import { findStoppedLoad, markFirstLoad, type ServerState } from "./firstload.js";
import type { Request } from "./input.js";

export async function runCommand<T>(
  options: LoadOptions,
  work: (run: CommandContext) => Promise<T>,
  verifies = false,
): Promise<T> {
  const settings = await parseOptions(options, verifies);
  try {
    settings.signal.throwIfAborted();
    return await work({ settings, progress: new Progress(settings.onProgress) });
  } catch (error) {
    throw toFailure(error, settings.signal);
  }
}

/** What a command that has a destination adds to a run. */
export interface Use {
  /** Refuses a destination that cannot be used. It runs before a source is copied, which may take hours. */
  checkDestination?(run: CommandContext): Promise<ServerState | undefined>;
  /** A `job` is one statement on one input, so whatever it has copied still holds when it is resumed. */
  loads?: "input" | "job";
  verifies?: boolean;
}

export function runWithInput<T>(
  request: Request,
  options: LoadOptions,
  work: (run: RunContext) => Promise<T>,
  use: Use = {},
): Promise<T> {
  const start = (run: CommandContext): Promise<T> => {
    const { stagingDir, signal } = run.settings;
    if (stagingDir !== undefined) return runIn(stagingDir, pathsIn(stagingDir), run, request, work, use);
    // Calls with the same input share this directory without having asked to, so they take turns.
    const home = defaultFolder(request.name, request.origin);
    // Tomorrow's files get another directory if their names have a date, and must still know what today's have written.
    const [name = "", origin = ""] = [request.name, request.origin].map((text) => text.replace(DATES, "DATE"));
    const stem = defaultFolder(name, `${origin} ${destinationOf(run)}`);
    const shared = { scopePath: `${stem}.scope.json`, draftPath: `${stem}.draft.json` };
    const paths = origin === request.origin ? pathsIn(home) : shared;
    return inTurn(home, signal, () => runIn(home, paths, run, request, work, use));
  };
  return runCommand(options, start, use.verifies);
}

/** What one night's load leaves for the next. */
type LastingPaths = Pick<RunContext, "scopePath" | "draftPath">;

function pathsIn(home: string): LastingPaths {
  return { scopePath: entryPath(home, "scope"), draftPath: entryPath(home, "draft") };
}

/** Such as 2024-05-31 or 20240531T0230, in the last part of a path or in any other. */
const DATES = /(?<!\d)(19|20)\d\d([-_./]?)(0[1-9]|1[0-2])\2([0-2]\d|3[01])([-_T ]?\d\d([-_:]?\d\d){1,2})?(?!\d)/g;

const defaultFolder = (name: string, origin: string): string =>
  resolve(".graphfold", `${name}-${digest(origin).slice(0, 8)}`);

function destinationOf({ settings }: CommandContext): string {
  const { to = process.env.NEO4J_URI, database = process.env.NEO4J_DATABASE } = settings;
  return digest(`${to} ${database}`);
}

async function runIn<T>(
  home: string,
  paths: LastingPaths,
  run: CommandContext,
  request: Request,
  work: (run: RunContext) => Promise<T>,
  { checkDestination, loads }: Use,
): Promise<T> {
  const { goal, restart } = run.settings;
  // Opened only when it is needed, so that a wrong manifest leaves no folder behind.
  const opened = new Map<string, Promise<StagingDirectory>>();
  const open = (path: string): Promise<StagingDirectory> =>
    remember(opened, path, () => StagingDirectory.open(path, run.settings.signal));
  // A dry run must leave an unfinished load's work as it is.
  const folder = goal.action === "preview" ? entryPath(home, "preview") : home;
  const claim = (): Promise<StagingDirectory> => open(home).then(() => open(folder));
  const isFirstLoad = loads === "input" && !goal.isDelta && !goal.isWhole;
  const beginCopying = async (): Promise<StoppedLoad> => {
    const server = await checkDestination?.(run);
    const staging = await claim();
    await staging.makeFolder("downloads");
    const stopped = isFirstLoad && !restart ? await findStoppedLoad(staging, server) : "none";
    await markFirstLoad(staging, isFirstLoad);
    return loads === "job" ? "partly written" : stopped;
  };
  const offsets = {
    path: entryPath(resolve(home), "offsets"),
    baselinePath: entryPath(resolve(home), "baseline"),
    destination: destinationOf(run),
    // `verify --merge` checks the whole topic.
    continues: loads !== undefined && goal.isDelta && !restart,
  };
  const downloads = entryPath(resolve(folder), "downloads");
  const store = new Store(
    { ...run.settings, folder: downloads, beginCopying, offsets, isDelta: goal.isDelta },
    run.progress,
  );
  try {
    const plan = { ...(await request.plan(store, run.settings, paths.draftPath)), syncs: goal.deletesMissing };
    if (run.settings.only && !plan.leftOut)
      refuse("--only names the resources of a manifest, or the tables of a database.");
    const staging = await claim();
    for (const notice of plan.notices) run.progress.notice(notice);
    const context = { ...run, plan, store, staging, files: new FoldFiles(staging.path("fold")), ...paths };
    const result = await work(context);
    await store.dropSpools();
    await markFirstLoad(staging, false);
    return result;
  } catch (error) {
    // Input that was turned down is not what the next run was given.
    const isStopped = ["stopped", "interrupted"].includes(toFailure(error, run.settings.signal).status);
    const staging = await opened.get(folder)?.catch(() => undefined);
    if (staging && !isStopped) await markFirstLoad(staging, false);
    throw error;
  } finally {
    for (const outcome of await Promise.allSettled([...opened.values()]))
      if (outcome.status === "fulfilled") await outcome.value.close();
  }
}
