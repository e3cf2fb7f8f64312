import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { messageOf, refuse } from "./errors.js";

/** The absolute path without symbolic links, also of a file that is yet to be made. */
export function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") refuse(`Cannot use ${path} (${messageOf(error)}).`);
  }
  const folder = realPath(dirname(resolve(path)));
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? realPath(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
}

/** Windows separates folders with backslashes, where globs, partitions and manifests have slashes. */
export function withSlashes(path: string): string {
  return path.replaceAll(sep, "/");
}
