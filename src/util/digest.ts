import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { Pool } from "./pool.js";

const PIECE_BYTES = 1 << 20;
/** Digesting this much takes about as long as starting a thread. */
const BYTES_WORTH_A_THREAD = 64e6;

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** A file of over `mostBytes` gets a thread of its own. */
export async function digestFile(
  path: string,
  signal?: AbortSignal,
  mostBytes = BYTES_WORTH_A_THREAD,
): Promise<string> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    if (size > mostBytes) return await Pool.once("digest", path, signal);
    // One buffer for all pieces, since each new one brings the next full garbage collection nearer.
    const [hash, buffer] = [createHash("sha256"), Buffer.allocUnsafe(Math.min(size + 1, PIECE_BYTES))];
    for (let read = await file.read(buffer); read.bytesRead > 0; read = await file.read(buffer)) {
      signal?.throwIfAborted();
      hash.update(buffer.subarray(0, read.bytesRead));
    }
    return hash.digest("hex");
  } finally {
    await file.close();
  }
}
