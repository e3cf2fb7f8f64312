import { statSync } from "node:fs";
import { embeddedPath } from "../destinations/embeddedfile.js";
import type { FinishOnServer } from "../destinations/offline.js";
import { ServerAccess, type ServerContext } from "../destinations/serveraccess.js";
import { filesOf } from "../plan/plan.js";
import { type CommandContext, type RunContext, readerOf } from "../run/context.js";
import { FileSharder } from "../shard/sharder.js";
import { ledgerFile } from "../staging/ledger.js";
import { idsFile } from "../staging/nodeids.js";
import { BoltExecutor, startThreads } from "../targets/bolt/executor.js";
import { addressOf, type BoltTarget, connect, whileConnected } from "../targets/connect.js";
import { isServerError } from "../targets/errors.js";
import { Installation } from "../targets/neo4j/installation.js";
import { Session } from "../targets/session.js";
import { SYSTEM_CLOCK } from "../util/clock.js";
import { GraphfoldError } from "../util/errors.js";
import { sum } from "../util/lists.js";
import type { ServerState } from "./firstload.js";

/** Of input. To write a row is mostly to copy it, and to compare it takes several passes. */
const BYTES_WORTH_A_THREAD = { writing: 400e6, comparing: 4e6 };
const START_POLL_MS = 250;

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

/** Finds a wrong `--to`, password or `--offline` folder. It changes nothing. */
export async function checkDestination({ settings, progress }: CommandContext): Promise<ServerState | undefined> {
  if (settings.offline) return void new Installation(settings.offline, settings.database);
  if (embeddedPath(settings)) return undefined;
  return whileConnected(addressOf(settings), { settings, progress }, async (target) => ({
    identity: await target.identity(),
    isEmpty: await target.isEmpty(),
  }));
}

/** Joins a load to the real server, threads and files. */
export function withServer<T>(
  run: RunContext,
  work: (context: ServerContext, target: BoltTarget) => Promise<T>,
): Promise<T> {
  const [{ plan, settings, staging }, { goal }] = [run, run.settings];
  // A file that is not there is yet to be downloaded.
  const bytes = sum(filesOf(plan).map(({ path }) => statSync(path, { throwIfNoEntry: false })?.size ?? Infinity));
  const compares = goal.isDelta || goal.deletesMissing || goal.action !== "write" || settings.verify === "values";
  const worth = Math.ceil(bytes / BYTES_WORTH_A_THREAD[compares ? "comparing" : "writing"]);
  const threads = startThreads(settings.workers, worth, settings.via !== "snapshot" && !settings.offline);
  return withTarget(run, (target, session) =>
    work(
      {
        ...run,
        session,
        ledgerFile: ledgerFile(staging.path("ledger")),
        baselineFile: run.store.offsets,
        idsFile: idsFile(staging.path("ids")),
        startWriters: (config) => new BoltExecutor(threads, config, target, settings.signal),
        sharder: (folded, lasts) =>
          new FileSharder(run, folded, lasts ? staging.path("shards") : staging.path("scratch", "shards")),
        changesPath: staging.path("scratch", "changes"),
        reader: (folded) => readerOf(run, folded),
      },
      target,
    ),
  ).finally(threads.close);
}

/** The counts come first, since `--to` may name another database. */
async function finishStarted(
  { settings, progress }: CommandContext,
  server: ServerAccess,
  ...[graph, indexes]: Parameters<FinishOnServer>
): ReturnType<FinishOnServer> {
  const [counted, pool] = [await server.expectCounts(graph), server.pool(graph.folded)];
  await progress.during("indexes", () => pool.retry(() => pool.target.finish(indexes)));
  return settings.verify === "counts" ? counted : server.expectValues(graph);
}

/** For an offline load, whose server someone has yet to start. */
export function finishOnServer(run: RunContext): FinishOnServer {
  return async (graph, indexes) => {
    const { settings, progress } = run;
    const deadline = SYSTEM_CLOCK.now() + 1000 * settings.maxWait;
    for (;;) {
      try {
        return await withServer(run, (context) => {
          const server = new ServerAccess(context);
          return finishStarted(run, server, graph, indexes).finally(() => server.close());
        });
      } catch (error) {
        if (!(error instanceof GraphfoldError && isServerError(error.cause, "lost"))) throw error;
        if (SYSTEM_CLOCK.now() >= deadline)
          throw new GraphfoldError("stopped", `The store is in place, and waits for its server. ${error.message}`);
        progress.waiting(error.cause.message, deadline);
        await SYSTEM_CLOCK.pause(START_POLL_MS, settings.signal);
      }
    }
  };
}
