import { existsSync } from "node:fs";
import { open, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { refuse } from "../errors.js";

export const PARTIAL_SUFFIX = ".partial";

/** A reader sees the old contents or the new, whenever the process or the machine stops. */
export async function writeJson(path: string, value: unknown): Promise<void> {
  await writeFile(path + PARTIAL_SUFFIX, `${JSON.stringify(value, null, 2)}\n`, { flush: true });
  await rename(path + PARTIAL_SUFFIX, path);
}

export async function readJson<T>(path: string): Promise<T | undefined> {
  if (!existsSync(path)) return undefined;
  const text = await readFile(path, "utf8");
  try {
    return JSON.parse(text);
  } catch {
    return refuse(`${path} is damaged. Use --restart, or another --staging-dir.`);
  }
}

/** Puts a folder's files on the disk, before a record that vouches for them. */
export async function flushFolder(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const file = await open(join(folder, name), "r+");
    await file.datasync().finally(() => file.close());
  }
}
