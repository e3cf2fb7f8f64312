import { readFile } from "node:fs/promises";

/** A file of doubles, in memory that all threads share. */
export async function readFloats(path: string): Promise<Float64Array> {
  const bytes = await readFile(path);
  const shared = new SharedArrayBuffer(bytes.length);
  bytes.copy(new Uint8Array(shared));
  return new Float64Array(shared);
}
