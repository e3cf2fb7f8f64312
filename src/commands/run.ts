import { join, resolve } from "node:path";
import type { CommandContext, RunContext } from "../run/context.js";
import { type LoadOptions, parseOptions } from "../run/options.js";
import { Store } from "../sources/store.js";
import { entryPath, StagingDirectory } from "../staging/directory.js";
import { FoldFiles } from "../staging/folded.js";
import { Ledger, ledgerFile } from "../staging/ledger.js";
import { digest } from "../util/digest.js";
import { refuse } from "../util/errors.js";
import { Progress } from "../util/progress.js";
import { toFailure } from "./failure.js";
import type { Request } from "./input.js";
import { rememberNames } from "./owning.js";

export async function runCommand<T>(options: LoadOptions, work: (run: CommandContext) => Promise<T>): Promise<T> {
  const settings = await parseOptions(options);
  try {
    settings.signal.throwIfAborted();
    return await work({ settings, progress: new Progress(settings.onProgress) });
  } catch (error) {
    throw toFailure(error, settings.signal);
  }
}

export function runWithInput<T>(
  request: Request,
  options: LoadOptions,
  work: (run: RunContext) => Promise<T>,
): Promise<T> {
  return runCommand(options, async (run) => {
    const { stagingDir } = run.settings;
    const home = stagingDir ?? join(".graphfold", `${request.name}-${digest(request.origin).slice(0, 8)}`);
    // Opened only when it is needed, so that a wrong manifest leaves no folder behind.
    const opened = new Map<string, Promise<StagingDirectory>>();
    const open = (path: string): Promise<StagingDirectory> => {
      if (!opened.has(path)) opened.set(path, StagingDirectory.open(path));
      return opened.get(path) as Promise<StagingDirectory>;
    };
    // A dry run must leave an unfinished load's work as it is.
    const folder = run.settings.dryRun ? entryPath(home, "preview") : home;
    const claim = (): Promise<StagingDirectory> => open(home).then(() => open(folder));
    const inside = (entry: Parameters<typeof entryPath>[1]): string => entryPath(resolve(folder), entry);
    const isResuming = async (): Promise<boolean> =>
      (await Ledger.read(ledgerFile(inside("ledger"))))?.finished === false;
    const { to = process.env.NEO4J_URI, database = process.env.NEO4J_DATABASE, merge, restart } = run.settings;
    const offsets = {
      path: entryPath(resolve(home), "offsets"),
      destination: digest(`${to} ${database}`),
      continues: merge && !restart,
    };
    const store = new Store({ ...run.settings, folder: inside("downloads"), claim, isResuming, offsets }, run.progress);
    try {
      const plan = { ...(await request.plan(store, run.settings)), syncs: run.settings.sync };
      if (run.settings.only && !plan.leftOut)
        refuse("--only names the resources of a manifest, or the tables of a database.");
      const staging = await claim();
      for (const notice of plan.notices) run.progress.notice(notice);
      const context = { ...run, plan, store, staging, files: new FoldFiles(staging) };
      if (plan.syncs) await rememberNames(context, await open(home));
      const result = await work(context);
      await store.dropSpools();
      return result;
    } finally {
      for (const outcome of await Promise.allSettled([...opened.values()]))
        if (outcome.status === "fulfilled") await outcome.value.close();
    }
  });
}
