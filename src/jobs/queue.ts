import { existsSync } from "node:fs";
import { mkdir, readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { isUrl } from "../sources/found.js";
import { mask, shownMasked } from "../sources/store.js";
import { entryPath } from "../staging/directory.js";
import { readJson } from "../staging/files.js";
import { tryLock } from "../staging/lock.js";
import { digest } from "../util/digest.js";
import { refuse } from "../util/errors.js";
import { quoted } from "../util/wording.js";
import { isOpen, type JobRecord, type JobStatus, RECORD_VERSION, targetOf } from "./record.js";

const ENTRIES = { record: "job.json", lock: "job.lock", cancel: "cancel", staging: "staging" } as const;

export function numberOf(id: string): number {
  return Number(/^job_(\d+)$/.exec(id)?.[1] ?? 0);
}

export function statusOf({ id, what, state, pid }: JobRecord): JobStatus {
  const statement = `IMPORT ${what.ends ? "EDGE" : "VERTEX"} ${what.name} FROM ${what.locations.map(shownMasked).join(", ")}`;
  return { ...state, id, statement, pid: isOpen(state) ? pid : undefined };
}

/** Which rows a job loads, and where to. Its policies make no difference to that. */
function identityOf(record: JobRecord, identify: (url: string) => string): string {
  const { name, columns, ends, locations, csv } = record.what;
  const places = locations.map((location) =>
    isUrl(location) ? identify(location) : resolve(record.directory, location),
  );
  return JSON.stringify([targetOf(record), name, columns, ends, places, csv]);
}

/** A folder with a folder for each job, numbered in the order of submission. */
export class Queue {
  readonly root: string;

  constructor(folder: string = join(".graphfold", "jobs")) {
    this.root = resolve(folder);
  }

  path(id: string, entry: keyof typeof ENTRIES): string {
    return join(this.root, id, ENTRIES[entry]);
  }

  targetLock(record: JobRecord): string {
    return join(this.root, `target-${digest(targetOf(record)).slice(0, 12)}.lock`);
  }

  /** Safe across processes, since only one of them can create the folder. */
  async newId(): Promise<string> {
    await mkdir(this.root, { recursive: true });
    for (let number = numberOf((await this.ids()).at(-1) ?? "") + 1; ; number++) {
      try {
        await mkdir(join(this.root, `job_${number}`), { mode: 0o700 });
        return `job_${number}`;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      }
    }
  }

  /** Reports a Pending or Running job as Failed if no process holds its lock. */
  async find(id: string): Promise<JobRecord | undefined> {
    const seen = await this.read(id);
    const unlock = seen && isOpen(seen.state) && (await tryLock(this.path(id, "lock")));
    if (!unlock) return seen;
    const record = await this.read(id).finally(unlock);
    const reason = `Its process ended before it did. RESUME JOB ${id} goes on from there.`;
    return record && isOpen(record.state)
      ? { ...record, state: { kind: "Failed", reason, status: "stopped" } }
      : record;
  }

  async expect(id: string): Promise<JobRecord> {
    return (
      (await this.find(id.toLowerCase())) ??
      refuse(`There is no job ${quoted(id)} in ${this.root}. SHOW JOBS lists them.`)
    );
  }

  async all(): Promise<JobRecord[]> {
    const records: (JobRecord | undefined)[] = [];
    for (const id of await this.ids()) records.push(await this.find(id));
    return records.filter((record) => record !== undefined);
  }

  /** Refuses a statement that an unfinished job has partly written, since its edges would be added twice. */
  async refuseRepeat(record: JobRecord): Promise<void> {
    for (const other of await this.all()) {
      if (other.id === record.id || other.state.kind === "Finished") continue;
      // A URL with a new query is taken for another page while the job runs, and for a new signature once it has stopped.
      const identify = isOpen(other.state) ? mask : shownMasked;
      if (identityOf(other, identify) !== identityOf(record, identify)) continue;
      if (!this.hasWritten(other)) continue;
      const advice = isOpen(other.state)
        ? "Wait for it"
        : `Go on with RESUME JOB ${other.id}, or give it up by deleting ${join(this.root, other.id)}`;
      refuse(`${other.id} has written part of this same statement. ${advice}.`);
    }
  }

  /** Refuses edges whose vertices are from a job that has stopped, since they would be skipped for their missing ends. */
  async refuseMissingEnds(record: JobRecord): Promise<void> {
    const { ends } = record.what;
    if (!ends || this.hasWritten(record)) return;
    const vertexJobs = (await this.all()).filter(
      (other) =>
        !other.what.ends &&
        targetOf(other) === targetOf(record) &&
        ends.some(({ label = other.what.name }) => label === other.what.name),
    );
    for (const { id, state, what } of new Map(vertexJobs.map((other) => [other.what.name, other])).values())
      if (state.kind === "Cancelled" || state.kind === "Failed")
        refuse(
          `${id} has not finished importing ${quoted(what.name)}, so these edges would lack their ends. Go on with RESUME JOB ${id}, ` +
            `or give it up by deleting ${join(this.root, id)}. Then RESUME JOB ${record.id}.`,
        );
  }

  /** A load begins its ledger just before its first write. */
  private hasWritten({ id }: JobRecord): boolean {
    return existsSync(entryPath(this.path(id, "staging"), "ledger"));
  }

  private async ids(): Promise<string[]> {
    const names = existsSync(this.root) ? await readdir(this.root) : [];
    return names.filter(numberOf).sort((a, b) => numberOf(a) - numberOf(b));
  }

  private async read(id: string): Promise<JobRecord | undefined> {
    const record = numberOf(id) > 0 ? await readJson<JobRecord>(this.path(id, "record")) : undefined;
    if (!record || record.formatVersion === RECORD_VERSION) return record;
    return refuse(
      `${id} has record format ${record.formatVersion}, and this graphfold reads ${RECORD_VERSION}. Upgrade graphfold.`,
    );
  }
}
