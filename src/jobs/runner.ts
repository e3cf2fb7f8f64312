import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HOW_TO_RESUME, toFailure } from "../commands/failure.js";
import type { Request } from "../commands/input.js";
import { loadRequest } from "../commands/load.js";
import { runCommand } from "../commands/run.js";
import { withTarget } from "../commands/server.js";
import type { Summary } from "../commands/summary.js";
import { readSchema } from "../plan/statements/declared.js";
import { planFromImport } from "../plan/statements/importplan.js";
import type { LoadOptions, RunOptions } from "../run/options.js";
import { entryPath } from "../staging/directory.js";
import { writeJson } from "../staging/files.js";
import { tryLock } from "../staging/lock.js";
import { completeEnd } from "../targets/bolt/endpoints.js";
import { refuse } from "../util/errors.js";
import { sum } from "../util/lists.js";
import type { ProgressEvent } from "../util/progress.js";
import { counted } from "../util/wording.js";
import { numberOf, type Queue } from "./queue.js";
import { type Finished, isOpen, type JobRecord, type JobState, type Secrets, targetOf } from "./record.js";

export const POLL_MS = 200;
const LOCK_ATTEMPTS = 10;
const microseconds = (): number => Math.round((performance.timeOrigin + performance.now()) * 1000);

function finished({ what, startedAt = 0 }: JobRecord, summary: Summary): Finished {
  const { records, runs, rejected, alreadyStored, bytes, stagingDir } = summary;
  const duplicates =
    !what.ends && what.onDuplicate === "ignore" ? sum(runs.map((run) => run.duplicates)) + alreadyStored : 0;
  const dangling = sum(runs.map((run) => run.staged - run.duplicates - run.folded));
  const causes = { malformed: rejected - dangling, "with a missing endpoint": dangling, duplicate: duplicates };
  const parts = Object.entries(causes).flatMap(([cause, rows]) => (rows > 0 ? `${rows} ${cause}` : []));
  const file = what.logsLines ? join(stagingDir, "rejects.csv") : undefined;
  return {
    kind: "Finished",
    load_data_rows: records.read - records.blank - rejected - duplicates,
    load_data_bytes: bytes,
    job_start_ts: startedAt,
    job_end_ts: microseconds(),
    warning:
      parts.length > 0
        ? `Skipped ${counted(rejected + duplicates, "row")}: ${parts.join(", ")}.${file ? ` See ${file}.` : ""}`
        : null,
    skipped_rows: rejected + duplicates,
    rejects_file: file,
  };
}

/** One attempt at a job, in whichever process holds its lock. */
export class Runner {
  private readonly cancelled = new AbortController();
  private saving: Promise<void> = Promise.resolve();
  private savedAt = 0;

  private constructor(
    private readonly queue: Queue,
    private readonly record: JobRecord,
    private readonly unlock: () => void,
  ) {}

  /** Takes the job's lock and marks it Pending. CHECK JOB takes the lock briefly to probe it, so this retries. */
  static async claim(queue: Queue, record: JobRecord): Promise<Runner> {
    for (let attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
      const unlock = await tryLock(queue.path(record.id, "lock"));
      if (unlock) {
        const runner = new Runner(queue, { ...record, pid: process.pid }, unlock);
        await rm(queue.path(record.id, "cancel"), { force: true });
        await runner.save({ kind: "Pending" });
        return runner;
      }
      await sleep(POLL_MS * Math.random());
    }
    return refuse(`${record.id} is already running.`);
  }

  async run(secrets: Secrets, { signal: outer, onProgress }: RunOptions = {}): Promise<JobRecord> {
    const { queue, record, cancelled } = this;
    const signal = AbortSignal.any([cancelled.signal, ...(outer ? [outer] : [])]);
    const watch = setInterval(() => existsSync(queue.path(record.id, "cancel")) && cancelled.abort(), POLL_MS);
    const state = await this.whenFirstInQueue(signal, () => this.load(secrets, { signal, onProgress })).catch(
      (error: unknown): JobState => {
        const { status, message } = toFailure(error, signal);
        const reason = message.replace(HOW_TO_RESUME, `RESUME JOB ${record.id} goes on from here.`);
        return status === "interrupted" ? { kind: "Cancelled" } : { kind: "Failed", reason, status };
      },
    );
    clearInterval(watch);
    await this.save(state).finally(this.unlock);
    if (state.kind === "Finished") await rm(entryPath(queue.path(record.id, "staging"), "fold"), { recursive: true });
    return record;
  }

  private save(state: JobState): Promise<void> {
    const snapshot = structuredClone(Object.assign(this.record, { state }));
    this.savedAt = performance.now();
    this.saving = this.saving.catch(() => {}).then(() => writeJson(this.queue.path(snapshot.id, "record"), snapshot));
    return this.saving;
  }

  /** Waits for the earlier jobs on its target, and for a later one that began before this one was resumed. */
  private async whenFirstInQueue<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const { queue, record } = this;
    const isAhead = (other: JobRecord): boolean =>
      numberOf(other.id) < numberOf(record.id) && isOpen(other.state) && targetOf(other) === targetOf(record);
    for (;;) {
      const unlock = !(await queue.all()).some(isAhead) && (await tryLock(queue.targetLock(record)));
      if (unlock) return work().finally(unlock);
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  private async load({ password, keys, locations }: Secrets, { signal, onProgress }: RunOptions): Promise<Finished> {
    const { queue, record } = this;
    await queue.refuseRepeat(record);
    await queue.refuseMissingEnds(record);
    record.startedAt ??= microseconds();
    const report = (event: ProgressEvent): void => {
      onProgress?.(event);
      if (event.type !== "progress" || performance.now() - this.savedAt < 1000) return;
      this.save({ kind: "Running", phase: event.phase, done: event.done, total: event.total }).catch(() => {});
    };
    const storage = { ...record.place, ...keys };
    const options: LoadOptions = { ...record.server, ...record.tuning, password, storage, signal, onProgress: report };
    const { ends } = record.what;
    if (ends && !record.manifest) {
      record.foundEnds ??= await runCommand(options, (context) =>
        withTarget(context, async (target) => [await completeEnd(target, ends[0]), await completeEnd(target, ends[1])]),
      );
    }
    await this.save({ kind: "Running" });
    return finished(
      record,
      await loadRequest(
        this.request(locations),
        {
          ...options,
          merge: true,
          stagingDir: queue.path(record.id, "staging"),
        },
        "job",
      ),
    );
  }

  private request(locations: Secrets["locations"]): Request {
    const { id, what, foundEnds = what.ends, manifest, directory } = this.record;
    const plan: Request["plan"] = async (store) => {
      const files = await store.expect(locations ?? what.locations, directory);
      return planFromImport({ ...what, ends: foundEnds }, files, manifest ? await readSchema(manifest) : undefined);
    };
    return { name: id, origin: id, plan };
  }
}
