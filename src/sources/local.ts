import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { glob, isDynamicPattern } from "tinyglobby";
import { isHidden } from "./found.js";

/** The files of a path, a folder or a glob. A path that exists is only itself, whatever it looks like. */
export async function listLocal(location: string, base: string, recursive: boolean): Promise<string[]> {
  const path = resolve(base, location);
  if (!existsSync(path) && isDynamicPattern(location)) {
    return (await glob(location, { cwd: base, expandDirectories: false })).map((match) => resolve(base, match));
  }
  if (!(await stat(path)).isDirectory()) return [path];
  const paths = (await readdir(path, { recursive })).filter((name) => !isHidden(name)).map((name) => join(path, name));
  const kinds = await Promise.all(paths.map((each) => stat(each).catch(() => undefined)));
  return paths.filter((_, index) => !kinds[index]?.isDirectory());
}
