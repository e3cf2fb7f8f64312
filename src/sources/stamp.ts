import { type BigIntStats, statSync } from "node:fs";

/** The coarsest step in which a file system keeps times. */
const TIME_STEP_MS = 2000;

/** The state of a local file. Any write changes it, even one that is undone, since no program can set a ctime. */
export interface Stamp {
  state: string;
  /** It was written so recently that the next write could get the same times. */
  isRecent: boolean;
}

/** Returns undefined for what is not a regular file. It blocks, which costs less than a trip to the thread pool. */
export function stampOf(path: string): Stamp | undefined {
  let stats: BigIntStats;
  try {
    stats = statSync(path, { bigint: true });
  } catch {
    return undefined;
  }
  if (!stats.isFile()) return undefined;
  const { ino, size, mtimeNs, ctimeNs, ctimeMs } = stats;
  return { state: `${[ino, size, mtimeNs, ctimeNs]}`, isRecent: Date.now() - Number(ctimeMs) < TIME_STEP_MS };
}
