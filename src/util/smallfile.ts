import { readFileSync, statSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";

/**
 * The whole file, unless it has over `mostBytes`. One turn of the event loop lets a signal in, and costs far less than
 * the four that opening and reading take.
 */
export async function readSmall(path: string, mostBytes: number): Promise<Buffer | undefined> {
  if (statSync(path).size > mostBytes) return undefined;
  await nextTurn();
  return readFileSync(path);
}
