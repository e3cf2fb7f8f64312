import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { access, chmod, constants, mkdir, readdir, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, refuse } from "../util/errors.js";
import { PARTIAL_SUFFIX } from "../util/replace.js";
import { listed } from "../util/wording.js";
import { readJson, writeJson } from "./files.js";
import { lock } from "./lock.js";
import { migrate } from "./migrate.js";

const FORMAT_VERSION = 4;
const READABLE_FORMATS: unknown[] = [2, 3, FORMAT_VERSION];
const MARKER = "graphfold.json";
const LOCK = "graphfold.lock";

/** Everything that graphfold makes in a staging directory, besides the marker and the lock. */
const ENTRIES = {
  ledger: "ledger.jsonl",
  ids: "node-ids.bin",
  shards: "shards",
  fold: "fold",
  counts: "counts.json",
  rejects: "rejects.csv",
  scratch: "scratch",
  downloads: "downloads",
  embedded: "embedded.json",
  firstLoad: "first-load",
  offline: "offline",
  offsets: "offsets.json",
  baseline: "baseline.bin",
  /** What format 3 kept of the scope. */
  owned: "owned.json",
  scope: "scope.json",
  draft: "draft.json",
  preview: "dry-run",
  prefixes: "prefixes.json",
  report: "report.html",
  snapshot: "snapshot",
  serverState: "server-state.json",
} as const;
type Entry = keyof typeof ENTRIES;

/** The entries that hold the input's rows, which only their owner may read. */
const PRIVATE: Entry[] = ["shards", "fold", "rejects", "scratch", "downloads", "offline", "preview", "report", "scope"];
export const PRIVATE_FILE = 0o600;
export const PRIVATE_FOLDER = 0o700;

/** Earlier releases left these open to all. An entry that another user owns cannot be changed. */
async function makePrivate(path: string): Promise<void> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && stats.mode & 0o077) await chmod(path, stats.mode & PRIVATE_FOLDER).catch(() => {});
}

async function refuseForeignFolder(root: string): Promise<void> {
  const names = await readdir(root);
  const foreign = names.filter((name) => name !== LOCK && name !== MARKER + PARTIAL_SUFFIX);
  if (foreign.length === 0 || names.includes(MARKER)) return;
  refuse(`${root} holds files that graphfold did not make (${listed(foreign, 3)}). Give an empty --staging-dir.`);
}

/** Returns the directory's id. The new version is marked before the migration, to keep an older graphfold out of a half-done one. */
async function updateMarker(root: string): Promise<string> {
  const path = join(root, MARKER);
  const marker = await readJson<{ formatVersion?: number; id?: string } | null>(path);
  const { formatVersion, id = randomUUID() } = marker ?? {};
  if (marker !== undefined && !READABLE_FORMATS.includes(formatVersion)) {
    const problem = `has staging format ${formatVersion ?? "unknown"}, and this graphfold reads ${FORMAT_VERSION}`;
    refuse(`${root} ${problem}. Upgrade graphfold, or use another --staging-dir.`);
  }
  if (formatVersion !== FORMAT_VERSION || !marker?.id) await writeJson(path, { formatVersion: FORMAT_VERSION, id });
  return id;
}

export function entryPath(folder: string, entry: Entry): string {
  return join(folder, ENTRIES[entry]);
}

/** A locked folder for one load's work. Only the entries named above are ever deleted from it. */
export class StagingDirectory {
  private constructor(
    readonly root: string,
    /** Tags this directory's transactions, so that a later run can find those of a killed one. */
    readonly id: string,
    private readonly unlock: () => void,
  ) {}

  static async open(folder: string, signal: AbortSignal): Promise<StagingDirectory> {
    await mkdir(folder, { recursive: true })
      .then(() => access(folder, constants.R_OK | constants.W_OK))
      .catch((error: NodeJS.ErrnoException) => {
        if (error.code === "ENOSPC" || error.code === "EDQUOT") throw error;
        refuse(`Cannot write to the staging directory (${messageOf(error)}). Give another --staging-dir.`);
      });
    const root = await realpath(folder);
    await refuseForeignFolder(root);
    const unlock = await lock(join(root, LOCK));
    try {
      const staging = new StagingDirectory(root, await updateMarker(root), unlock);
      for (const entry of PRIVATE) await makePrivate(staging.path(entry));
      await staging.emptyFolder("scratch");
      await migrate(staging, signal);
      return staging;
    } catch (error) {
      unlock();
      throw error;
    }
  }

  path(entry: Entry, ...inside: string[]): string {
    return join(entryPath(this.root, entry), ...inside);
  }

  async remove(...entries: Entry[]): Promise<void> {
    for (const entry of entries) await rm(this.path(entry), { recursive: true, force: true });
  }

  async makeFolder(entry: Entry): Promise<string> {
    await mkdir(this.path(entry), { recursive: true, mode: PRIVATE_FOLDER });
    return this.path(entry);
  }

  async emptyFolder(entry: Entry): Promise<string> {
    await this.remove(entry);
    return this.makeFolder(entry);
  }

  /** Keeps the server's recorded state, which a killed run may still have to put back, and the ids, which a new fold of the same rows needs. */
  discardWork(): Promise<void> {
    return this.remove("ledger", "shards", "fold", "counts", "rejects", "prefixes", "embedded");
  }

  async close(): Promise<void> {
    await this.remove("scratch", "snapshot").finally(this.unlock);
  }
}
