import { createHash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { at, sum } from "./lists.js";
import { Pool } from "./pool.js";
import { mapAtOnce } from "./schedule.js";
import { readSmall } from "./smallfile.js";

const PIECE_BYTES = 1 << 20;
/** Digesting this much takes about as long as starting a thread. */
const BYTES_WORTH_A_THREAD = 64e6;
/** One thread digests as fast as so many read their input. */
const CORES_PER_THREAD = 4;

export function digest(contents: string | Buffer): string {
  return createHash("sha256").update(contents).digest("hex");
}

/** Its first 53 bits, which a double holds. */
export function shortDigest(text: string): number {
  return Number(createHash("sha1").update(text).digest().readBigUInt64BE() >> 11n);
}

export async function digestOnThisThread(path: string, signal?: AbortSignal): Promise<string> {
  const small = await readSmall(path, PIECE_BYTES);
  signal?.throwIfAborted();
  if (small) return digest(small);
  const file = await open(path);
  try {
    // One buffer for all pieces, since each new one brings the next full garbage collection nearer.
    const [hash, buffer] = [createHash("sha256"), Buffer.allocUnsafe(PIECE_BYTES)];
    for (let read = await file.read(buffer); read.bytesRead > 0; read = await file.read(buffer)) {
      signal?.throwIfAborted();
      hash.update(buffer.subarray(0, read.bytesRead));
    }
    return hash.digest("hex");
  } finally {
    await file.close();
  }
}

/** On as many threads as all the files together are worth. `explain` may throw a better error for the file at an index. */
export function digestFiles(
  paths: string[],
  signal?: AbortSignal,
  explain?: (error: unknown, index: number) => never,
): Promise<string[]> {
  const bytes = sum(paths.map((path) => (existsSync(path) ? statSync(path).size : 0)));
  const threads = Math.min(
    Math.ceil(availableParallelism() / CORES_PER_THREAD),
    Math.floor(bytes / BYTES_WORTH_A_THREAD),
  );
  const pool = new Pool("digest", threads, signal);
  return mapAtOnce([...paths.entries()], Math.max(1, threads), ([index, path]) =>
    (threads > 0 ? pool.call<string>("digest", path) : digestOnThisThread(path, signal)).catch((error: unknown) => {
      signal?.throwIfAborted();
      return explain ? explain(error, index) : Promise.reject(error);
    }),
  ).finally(pool.close);
}

export async function digestFile(path: string, signal?: AbortSignal): Promise<string> {
  return at(await digestFiles([path], signal), 0);
}
