import { join, resolve } from "node:path";
import type { CommandContext, RunContext } from "../run/context.js";
import { type LoadOptions, parseOptions } from "../run/options.js";
import { Store } from "../sources/store.js";
import { entryPath, StagingDirectory } from "../staging/directory.js";
import { FoldFiles } from "../staging/folded.js";
import { Ledger, ledgerFile } from "../staging/ledger.js";
import { digest } from "../util/digest.js";
import { Progress } from "../util/progress.js";
import { toFailure } from "./failure.js";
import type { Request } from "./input.js";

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
    const folder = stagingDir ?? join(".graphfold", `${request.name}-${digest(request.origin).slice(0, 8)}`);
    // Opened only when it is needed, so that a wrong manifest leaves no folder behind.
    let opening: Promise<StagingDirectory> | undefined;
    const claim = (): Promise<StagingDirectory> => {
      opening ??= StagingDirectory.open(folder);
      return opening;
    };
    const inside = (entry: Parameters<typeof entryPath>[1]): string => entryPath(resolve(folder), entry);
    const isResuming = async (): Promise<boolean> =>
      (await Ledger.read(ledgerFile(inside("ledger"))))?.finished === false;
    const { to = process.env.NEO4J_URI, database = process.env.NEO4J_DATABASE, merge, restart } = run.settings;
    const offsets = { path: inside("offsets"), destination: digest(`${to} ${database}`), continues: merge && !restart };
    const store = new Store({ ...run.settings, folder: inside("downloads"), claim, isResuming, offsets }, run.progress);
    try {
      const plan = await request.plan(store, run.settings);
      const staging = await claim();
      for (const notice of plan.notices) run.progress.notice(notice);
      const result = await work({ ...run, plan, store, staging, files: new FoldFiles(staging) });
      await store.dropSpools();
      return result;
    } finally {
      await opening?.then(
        (staging) => staging.close(),
        () => {},
      );
    }
  });
}
