import { closeSync, existsSync, openSync, readSync, statSync, writeSync } from "node:fs";
import { open, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { digest, digestFiles } from "../util/digest.js";
import { refuse } from "../util/errors.js";
import { at } from "../util/lists.js";
import { replaceFile } from "../util/replace.js";
import { FILES_AT_ONCE, mapAtOnce } from "../util/schedule.js";

export function writeJson(path: string, value: unknown, mode?: number): Promise<void> {
  return replaceFile(path, `${JSON.stringify(value, null, 2)}\n`, { mode });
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

export async function flush(path: string): Promise<void> {
  const isFolder = statSync(path).isDirectory();
  // Windows refuses to flush a folder. NTFS journals a folder's entries by itself.
  if (isFolder && process.platform === "win32") return;
  const file = await open(path, isFolder ? "r" : "r+");
  await file.datasync().finally(() => file.close());
}

/** Puts a folder's files on the disk, before a record that vouches for them. */
export async function flushFolder(folder: string): Promise<void> {
  for (const name of await readdir(folder)) await flush(join(folder, name));
}

/** SHA-256 digests by file name. */
export type Checksums = Record<string, string>;

/** Writes the JSON that describes a folder's files. If it has their checksums, it gets one of itself too. */
export function writeDescription<T extends { checksums?: Checksums }>(path: string, description: T): Promise<void> {
  return writeJson(path, { ...description, checksum: description.checksums && digest(JSON.stringify(description)) });
}

/** Nothing, if it is missing or damaged. One of format 2 has no checksums, so the caller must check its shape. */
export async function readDescription<T extends { checksums?: Checksums }>(path: string): Promise<T | undefined> {
  if (!existsSync(path)) return undefined;
  const text = await readFile(path, "utf8");
  try {
    const { checksum, ...description } = JSON.parse(text);
    const isSealed = checksum || description.checksums;
    return !isSealed || checksum === digest(JSON.stringify(description)) ? description : undefined;
  } catch {
    return undefined;
  }
}

/** Puts the files on the disk, and returns their checksums. */
export async function seal(folder: string, names: string[], signal: AbortSignal): Promise<Checksums> {
  const paths = names.map((name) => join(folder, name));
  const [checksums] = await Promise.all([digestFiles(paths, signal), mapAtOnce(paths, FILES_AT_ONCE, flush)]);
  return Object.fromEntries(names.map((name, index) => [name, at(checksums, index)]));
}

/** The first file that is gone, or is not as it was sealed. */
export async function findDamaged(
  folder: string,
  checksums: Checksums,
  signal: AbortSignal,
): Promise<string | undefined> {
  const [paths, sealed] = [Object.keys(checksums).map((name) => join(folder, name)), Object.values(checksums)];
  const gone = paths.find((path) => !existsSync(path));
  if (gone) return gone;
  const found = await digestFiles(paths, signal);
  return paths.find((_, index) => found[index] !== sealed[index]);
}

/** Fills `bytes` from this offset on, as far as the file goes. It blocks, which spares three trips to the thread pool. */
export function readInto(path: string, offset: number, bytes: Buffer): Buffer {
  const file = openSync(path, "r");
  try {
    let filled = 0;
    for (let read = -1; read !== 0 && filled < bytes.length; filled += read)
      read = readSync(file, bytes, filled, bytes.length - filled, offset + filled);
    return bytes.subarray(0, filled);
  } finally {
    closeSync(file);
  }
}

/** For a staged file, which must have all of these bytes. */
export function readRange(path: string, offset: number, length: number, room?: Buffer): Buffer {
  const bytes = readInto(path, offset, room?.subarray(0, length) ?? Buffer.allocUnsafe(length));
  if (bytes.length < length) throw new Error(`${path} was cut short. Add --restart`);
  return bytes;
}

export function writeAt(file: number, bytes: Uint8Array, offset: number): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(file, bytes, done, bytes.length - done, offset + done);
}
