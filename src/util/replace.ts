import { rename, writeFile } from "node:fs/promises";

export const PARTIAL_SUFFIX = ".partial";

/** A reader sees the old contents or the new, whenever the process or the machine stops. */
export async function replaceFile(path: string, contents: Parameters<typeof writeFile>[1]): Promise<void> {
  await writeFile(path + PARTIAL_SUFFIX, contents, { flush: true });
  await rename(path + PARTIAL_SUFFIX, path);
}
