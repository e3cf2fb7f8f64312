import { readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { DuckDBInstance, NO_DOWNLOADS } from "../duckdb/duck.js";
import { GraphfoldError, messageOf, refuse } from "../util/errors.js";
import { inTemporaryFolder } from "../util/temporary.js";

/** The system's file locks do not keep a process from itself. */
const heldHere = new Set<string>();
const LOCK_IS_HELD = /set lock|being used by another process/;

function refuseInUse(path: string, holder: string): never {
  return refuse(`${dirname(path)} is in use by ${holder}. Wait for it to end, or use another --staging-dir.`);
}

function openLocked(path: string): Promise<DuckDBInstance> {
  return DuckDBInstance.create(path, { ...NO_DOWNLOADS, threads: "1" }).catch((error: unknown) => {
    const message = messageOf(error);
    if (!LOCK_IS_HELD.test(message)) throw error;
    return refuseInUse(path, `another graphfold (process ${/PID (\d+)/.exec(message)?.[1] ?? "unknown"})`);
  });
}

/**
 * A crash can leave a lock file that DuckDB will not open. It is overwritten in place and never deleted: a lock
 * belongs to the file, so another process could hold one on the old file while this one locked the new.
 */
function repair(path: string): Promise<void> {
  return inTemporaryFolder(async (folder) => {
    (await openLocked(join(folder, "empty"))).closeSync();
    await writeFile(path, await readFile(join(folder, "empty")));
  });
}

/**
 * Node cannot take a file lock, and DuckDB takes one on its database file. The system frees it the moment the
 * process dies, so there are no stale locks to time out. Returns the function that releases it.
 */
export async function lock(path: string): Promise<() => void> {
  if (heldHere.has(path)) refuseInUse(path, "another call in this process");
  heldHere.add(path);
  try {
    const instance = await openLocked(path).catch(async (error: unknown) => {
      if (error instanceof GraphfoldError) throw error;
      await repair(path);
      return openLocked(path);
    });
    return () => {
      instance.closeSync();
      heldHere.delete(path);
    };
  } catch (error) {
    heldHere.delete(path);
    throw error;
  }
}

/** Returns undefined if another holds the lock. */
export function tryLock(path: string): Promise<(() => void) | undefined> {
  return lock(path).catch((error: unknown) => (error instanceof GraphfoldError ? undefined : Promise.reject(error)));
}

/** Whether another program has a lock on this file. DuckDB asks for one before it finds that the file is not its own. */
export function isLocked(path: string): Promise<boolean> {
  return DuckDBInstance.create(path, { ...NO_DOWNLOADS, threads: "1", access_mode: "READ_ONLY" }).then(
    (instance) => {
      instance.closeSync();
      return false;
    },
    (error: unknown) => LOCK_IS_HELD.test(messageOf(error)),
  );
}
