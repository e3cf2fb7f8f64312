import { closeSync, openSync, writeFileSync } from "node:fs";
import { atPath } from "../util/errors.js";
import { writeAt } from "./files.js";

/** A file of rows, such as the fold's packed rows and long values, or a shard. Any thread may add to it, and nothing in it ever moves. */
export interface RowsFile {
  path: string;
  /** Its size, in memory that all threads share. */
  size: BigInt64Array;
}

export function newRowsFile(path: string): RowsFile {
  writeFileSync(path, "");
  return { path, size: new BigInt64Array(new SharedArrayBuffer(8)) };
}

/** Returns where the bytes begin. That is a multiple of 8, so that doubles can be read in place. */
export function appendRows({ path, size }: RowsFile, bytes: Uint8Array): number {
  const offset = Number(Atomics.add(size, 0, BigInt(8 * Math.ceil(bytes.length / 8))));
  const file = openSync(path, "r+");
  try {
    writeAt(file, bytes, offset);
  } catch (error) {
    atPath(path)(error as Error);
  } finally {
    closeSync(file);
  }
  return offset;
}
