import { rename, writeFile } from "node:fs/promises";

/** Ends the name of a file or a folder that is renamed into place once it is whole. */
export const PARTIAL_SUFFIX = ".partial";

export interface ReplaceOptions {
  /** No later run trusts the file as this call leaves it: it is deleted, or flushed once it is final. */
  isScratch?: boolean;
  signal?: AbortSignal;
}

/**
 * A reader sees the old contents or the new, whenever the process stops. The new may be made from the old.
 *
 * The rule for fsync: what a later run will trust is flushed before its rename, so the same holds when the machine
 * stops. Scratch data is not. Nor is the folder, so a caller that needs the rename itself to last must flush that.
 */
export async function replaceFile(
  path: string,
  contents: Parameters<typeof writeFile>[1],
  { isScratch = false, signal }: ReplaceOptions = {},
): Promise<void> {
  await writeFile(path + PARTIAL_SUFFIX, contents, { flush: !isScratch, signal });
  await rename(path + PARTIAL_SUFFIX, path);
}
