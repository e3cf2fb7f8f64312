import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Pool } from "./pool.js";

const PIECE_BYTES = 1 << 20;
/** Digesting this much takes about as long as starting a thread. */
const BYTES_WORTH_A_THREAD = 64e6;

export function digest(contents: string | Buffer): string {
  return createHash("sha256").update(contents).digest("hex");
}

/** A file of over `mostBytes` gets a thread of its own. */
export async function digestFile(
  path: string,
  signal?: AbortSignal,
  mostBytes = BYTES_WORTH_A_THREAD,
): Promise<string> {
  const { size } = statSync(path);
  if (size > mostBytes) return Pool.once("digest", path, signal);
  // One turn of the event loop lets a signal in, and costs far less than the four that opening and reading take.
  if (size < PIECE_BYTES) {
    await nextTurn();
    signal?.throwIfAborted();
    return digest(readFileSync(path));
  }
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
