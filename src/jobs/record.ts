import type { Endpoint, Import } from "../plan/statements/statement.js";
import type { StorageOptions } from "../sources/found.js";
import type { FailureStatus } from "../util/errors.js";
import type { Phase } from "../util/progress.js";

export const RECORD_VERSION = 1;

export interface Finished {
  kind: "Finished";
  /** The rows that were loaded: those read, less those skipped. */
  load_data_rows: number;
  load_data_bytes: number;
  /** Microseconds since 1970. */
  job_start_ts: number;
  job_end_ts: number;
  warning: string | null;
  skipped_rows: number;
  rejects_file?: string;
}

export type JobState =
  | { kind: "Pending" | "Cancelled" }
  | { kind: "Running"; phase?: Phase; done?: number; total?: number }
  | { kind: "Failed"; reason: string; status: FailureStatus }
  | Finished;

/** What CHECK JOB prints. `pid` is there while the job's process lives. */
export type JobStatus = JobState & { id: string; statement: string; pid?: number };

/** `job.json`. It holds no key, password or URL query. Only the process that holds the job's lock writes it. */
export interface JobRecord {
  formatVersion: number;
  id: string;
  what: Import;
  /** The statement's ends, once the database has told their labels and key types. */
  foundEnds?: [Endpoint, Endpoint];
  /** Where relative paths start. */
  directory: string;
  manifest?: string;
  place: Pick<StorageOptions, "region" | "endpoint">;
  hadKeys: boolean;
  server: { to: string; user?: string; database?: string };
  /** Without a `chunkSize`, each server gets its own default. */
  tuning: { workers: number; chunkSize?: number; memoryLimit: number; maxWait: number; storageMode: "auto" | "keep" };
  pid: number;
  startedAt?: number;
  state: JobState;
}

export interface Secrets {
  password?: string;
  keys: Omit<StorageOptions, "region" | "endpoint">;
  /** As they were typed, with their queries. A resumed job has only the record's, which lead to its downloads. */
  locations?: string[];
}

/** Whether the job has yet to end. */
export function isOpen({ kind }: JobState): boolean {
  return kind === "Pending" || kind === "Running";
}

/** The same for the usual spellings of one database's address. */
export function targetOf({ server: { to, database = "neo4j" } }: Pick<JobRecord, "server">): string {
  const { hostname, port } = new URL(to);
  return `${hostname.toLowerCase().replace(/^(127\.0\.0\.1|\[::1\])$/, "localhost")}:${port || 7687}/${database}`;
}
