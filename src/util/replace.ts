import { rename, writeFile } from "node:fs/promises";

/** Ends the name of a file or a folder that is renamed into place once it is whole. */
export const PARTIAL_SUFFIX = ".partial";

/**
 * A reader sees the old contents or the new, whenever the process stops. The new may be made from the old.
 *
 * The contents are flushed before the rename, so the same holds when the machine stops. The folder is not, so a caller
 * that needs the rename itself to last must flush that.
 */
export async function replaceFile(
  path: string,
  contents: Parameters<typeof writeFile>[1],
  options: { signal?: AbortSignal; mode?: number } = {},
): Promise<void> {
  await writeFile(path + PARTIAL_SUFFIX, contents, { flush: true, ...options });
  await rename(path + PARTIAL_SUFFIX, path);
}
