import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { runCommand } from "../commands/run.js";
import { readSchema } from "../plan/statements/declared.js";
import { planFromImport } from "../plan/statements/importplan.js";
import type { Import, Statement } from "../plan/statements/statement.js";
import type { CommandContext } from "../run/context.js";
import type { LoadOptions, ServerOptions, SourceOptions } from "../run/options.js";
import { checkEndpoint, checkUrl, isUrl, type StorageOptions } from "../sources/found.js";
import { isDescriptor } from "../sources/local.js";
import { mask } from "../sources/store.js";
import { addressOf } from "../targets/connect.js";
import { GraphfoldError, refuse } from "../util/errors.js";
import { detach } from "./detach.js";
import { Queue, statusOf } from "./queue.js";
import { isOpen, type JobRecord, type JobStatus, RECORD_VERSION, type Secrets } from "./record.js";
import { POLL_MS, Runner } from "./runner.js";

export interface JobOptions
  extends ServerOptions,
    SourceOptions,
    Pick<LoadOptions, "workers" | "chunkSize" | "memoryLimit" | "storageMode"> {
  /** Holds the jobs. Default: `.graphfold/jobs`. */
  stagingDir?: string;
}

export interface ExecOptions extends JobOptions {
  /** Gives the types, the keys and the ends of edges. */
  manifest?: string;
  /** Hears of each statement's result as soon as it is there. */
  onResult?: (result: ExecResult) => void;
}

export type ExecResult = { submitted: JobStatus } | { job: JobStatus } | { jobs: JobStatus[] };

/** A BLOCKING job that did not finish. */
export class JobError extends GraphfoldError {
  constructor(readonly job: JobStatus) {
    super(
      job.kind === "Failed" ? job.status : "interrupted",
      job.kind === "Failed" ? job.reason : `Cancelled. RESUME JOB ${job.id} goes on from here.`,
    );
    this.details = job;
  }
}

function splitStorage(...layers: StorageOptions[]): { place: JobRecord["place"]; keys: Secrets["keys"] } {
  const { region, endpoint, ...keys }: StorageOptions = Object.fromEntries(
    layers.flatMap((layer) => Object.entries(layer).filter(([, value]) => value)),
  );
  checkEndpoint(endpoint);
  return { place: { region, endpoint }, keys };
}

function refuseDescriptors({ locations }: Import): void {
  const path = locations.find((location) => isDescriptor(resolve(location)));
  if (path) refuse(`A job in the background cannot read ${path}. Start the statement with BLOCKING.`);
}

class Executor {
  private readonly queue: Queue;

  constructor(
    private readonly settings: CommandContext["settings"],
    private readonly options: ExecOptions,
  ) {
    this.queue = new Queue(settings.stagingDir);
  }

  async perform(statement: Statement): Promise<ExecResult> {
    if (statement.verb === "import") return this.submit(statement);
    if (statement.verb === "resume") return this.resume(statement);
    if (statement.verb === "show") return { jobs: (await this.queue.all()).map(statusOf) };
    return {
      job: statusOf(await (statement.verb === "check" ? this.queue.expect(statement.id) : this.cancel(statement.id))),
    };
  }

  private async submit({ what, storage, isBlocking }: Extract<Statement, { verb: "import" }>): Promise<ExecResult> {
    const { settings } = this;
    const { uri: to, user, database } = addressOf(settings);
    const manifest = this.options.manifest && resolve(this.options.manifest);
    for (const url of what.locations.filter(isUrl)) checkUrl(url);
    if (!isBlocking) refuseDescriptors(what);
    // What the manifest would refuse is refused now, not in the background.
    if (manifest) planFromImport(what, [], await readSchema(manifest));
    const { place, keys } = splitStorage(settings.storage, storage);
    const { workers, memoryLimit, maxWait, storageMode } = settings;
    const record: JobRecord = {
      formatVersion: RECORD_VERSION,
      id: "",
      what: { ...what, locations: what.locations.map(mask) },
      directory: process.cwd(),
      manifest,
      place,
      hadKeys: keys.accessKeyId !== undefined,
      server: { to, user, database },
      tuning: { workers, chunkSize: this.options.chunkSize, memoryLimit, maxWait, storageMode },
      pid: 0,
      state: { kind: "Pending" },
    };
    await this.queue.refuseRepeat(record);
    return this.start({ ...record, id: await this.queue.newId() }, { keys, locations: what.locations }, isBlocking);
  }

  private async resume({ id, storage, isBlocking }: Extract<Statement, { verb: "resume" }>): Promise<ExecResult> {
    const { settings } = this;
    const record = await this.queue.expect(id);
    if (record.state.kind === "Finished") return { job: statusOf(record) };
    if (isOpen(record.state)) refuse(`${record.id} is ${record.state.kind}, so there is nothing to resume.`);
    if (!isBlocking) refuseDescriptors(record.what);
    const { place, keys } = splitStorage(record.place, settings.storage, storage);
    if (record.hadKeys && !keys.accessKeyId && !process.env.AWS_ACCESS_KEY_ID) {
      refuse(
        `A job's keys are not stored. Give them again: RESUME JOB ${record.id} WITH (access_key_id = "…", secret_access_key = "…").`,
      );
    }
    const { to = record.server.to, user = record.server.user, database = record.server.database } = settings;
    const server = { to, user, database };
    // The settings have defaults filled in, which must not replace what the job was given.
    const given = Object.entries(settings).filter(([name]) => name in record.tuning && name in this.options);
    const tuning = { ...record.tuning, ...Object.fromEntries(given) };
    addressOf(server);
    return this.start({ ...record, place, server, tuning }, { keys }, isBlocking);
  }

  private async start(record: JobRecord, given: Secrets, isBlocking: boolean): Promise<ExecResult> {
    const { queue } = this;
    const secrets = { ...given, password: this.settings.password };
    if (!isBlocking) {
      await detach({ root: queue.root, record, secrets });
      return { submitted: statusOf(await queue.expect(record.id)) };
    }
    const job = statusOf(await (await Runner.claim(queue, record)).run(secrets, this.settings));
    if (job.kind !== "Finished") throw new JobError(job);
    return { job };
  }

  /** Returns once the job has stopped. What it has written stays. */
  private async cancel(id: string): Promise<JobRecord> {
    for (;;) {
      const record = await this.queue.expect(id);
      if (!isOpen(record.state)) return record;
      await writeFile(this.queue.path(record.id, "cancel"), "");
      await sleep(POLL_MS, undefined, { signal: this.settings.signal });
    }
  }
}

async function perform(statements: Statement[], options: ExecOptions): Promise<ExecResult[]> {
  const { manifest: _, onResult, ...rest } = options;
  return runCommand(rest, async ({ settings }) => {
    const results: ExecResult[] = [];
    for (const statement of statements) {
      const result = await new Executor(settings, options).perform(statement);
      results.push(result);
      onResult?.(result);
    }
    return results;
  });
}

async function statusFrom(statement: Statement, options: JobOptions): Promise<JobStatus> {
  const [result = {}] = await perform([statement], options);
  return Object.values(result)[0] as JobStatus;
}

/** Runs IMPORT and job statements in order, and stops at the first that fails. */
export async function exec(statements: string, options: ExecOptions = {}): Promise<ExecResult[]> {
  const { parseStatements } = await import("../plan/statements/parse.js");
  return perform(parseStatements(statements), options);
}

export function checkJob(id: string, options: JobOptions = {}): Promise<JobStatus> {
  return statusFrom({ verb: "check", id }, options);
}

export function cancelJob(id: string, options: JobOptions = {}): Promise<JobStatus> {
  return statusFrom({ verb: "cancel", id }, options);
}

/** Keys are not stored, so `storage` must bring them again. */
export function resumeJob(
  id: string,
  { blocking = false, ...options }: JobOptions & { blocking?: boolean } = {},
): Promise<JobStatus> {
  return statusFrom({ verb: "resume", id, storage: {}, isBlocking: blocking }, options);
}

export function showJobs(options: JobOptions = {}): Promise<JobStatus[]> {
  return runCommand(options, async ({ settings }) => (await new Queue(settings.stagingDir).all()).map(statusOf));
}
