import { statSync } from "node:fs";
import type { ServerContext } from "../destinations/server.js";
import { filesOf } from "../plan/plan.js";
import { type CommandContext, type RunContext, readerOf } from "../run/context.js";
import { FileSharder } from "../shard/sharder.js";
import { ledgerFile } from "../staging/ledger.js";
import { startThreads, ThreadPool } from "../targets/bolt/threads.js";
import { addressOf, type BoltTarget, connect } from "../targets/connect.js";
import { Session } from "../targets/session.js";
import { SYSTEM_CLOCK } from "../util/clock.js";
import { sum } from "../util/lists.js";

const BYTES_WORTH_A_THREAD = 500_000;

export async function withTarget<T>(
  run: CommandContext | RunContext,
  work: (target: BoltTarget, session: Session) => Promise<T>,
): Promise<T> {
  const { settings, progress } = run;
  const staging = "staging" in run ? run.staging : undefined;
  const context = { settings, progress, tag: staging?.id ?? crypto.randomUUID() };
  const target = await connect(addressOf(settings), { ...context, statePath: staging?.path("serverState") });
  const session = new Session({ ...context, target, clock: SYSTEM_CLOCK });
  return work(target, session).finally(() => session.lease.release().finally(() => target.close()));
}

/** Joins a load to the real server, threads and files. */
export function withServer<T>(
  run: RunContext,
  work: (context: ServerContext, target: BoltTarget) => Promise<T>,
): Promise<T> {
  const { plan, settings, staging } = run;
  // A file that is not there is yet to be downloaded.
  const bytes = sum(filesOf(plan).map(({ path }) => statSync(path, { throwIfNoEntry: false })?.size ?? Infinity));
  // As many as the input is worth start now, and load their code while the server is checked.
  const threads = startThreads(
    settings.workers,
    settings.via === "snapshot" ? 0 : Math.ceil(bytes / BYTES_WORTH_A_THREAD),
  );
  const folders = { load: staging.path("shards"), verify: staging.path("scratch", "verify") };
  return withTarget(run, (target, session) =>
    work(
      {
        ...run,
        session,
        ledgerFile: ledgerFile(staging.path("ledger")),
        startWriters: (config) => new ThreadPool(threads, config, target, settings.signal),
        sharder: (folded, purpose) => new FileSharder(run, folded, folders[purpose]),
        reader: (folded) => readerOf(run, folded),
      },
      target,
    ),
  ).finally(() => threads.destroy());
}
