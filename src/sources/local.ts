import { constants, createReadStream, existsSync, openSync, statSync } from "node:fs";
import { lstat, readdir, realpath, stat } from "node:fs/promises";
import { Socket } from "node:net";
import { basename, isAbsolute, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { glob, isDynamicPattern } from "tinyglobby";
import { refuse } from "../util/errors.js";
import { withSlashes } from "../util/paths.js";
import { checkUrl, isHidden, isJobFile, isListed, isUrl, shownUrl } from "./found.js";
import { type FolderTree, foldersToCheck, refuseTables } from "./tableformats.js";

const DISK: FolderTree = {
  // The empty name is above the root, and would mean the working directory.
  namesIn: async (folder) => (isAbsolute(folder) ? readdir(folder).catch(() => []) : []),
  nameOf: (folder) => resolve(folder),
};

export async function filesUnder(path: string, recursive: boolean): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const paths = (await readdir(path)).filter((name) => !isHidden(name)).map((name) => join(path, name));
  const filesAt = async (each: string): Promise<string[]> => {
    if (!(await stat(each).catch(() => undefined))?.isDirectory()) return [each];
    const isEntered = isListed(`${basename(each)}/`, recursive) && !(await lstat(each)).isSymbolicLink();
    return isEntered ? filesUnder(each, recursive) : [];
  };
  return (await Promise.all(paths.map(filesAt))).flat();
}

async function filesMatching(location: string, base: string): Promise<string[]> {
  const pattern = withSlashes(location);
  const matches = await glob(pattern, { cwd: base, expandDirectories: false });
  return matches.filter((match) => !isJobFile(match, pattern)).map((match) => resolve(base, match));
}

/**
 * The files of a path, a folder or a glob. A path that exists is only itself, whatever it looks like. `isRead` tells by
 * a file's name whether the caller will read it.
 */
export async function listLocal(
  location: string,
  base: string,
  recursive: boolean,
  isRead: (name: string) => boolean = () => true,
): Promise<string[]> {
  const path = resolve(base, location);
  if (!existsSync(path) && /password\s*=|^[^/:@]+:\/?[^/@]+@/i.test(location))
    refuse("An input looks like a login, and is no file. Give a database as a URL, such as postgres://user@host/name.");
  const isGlob = !existsSync(path) && isDynamicPattern(withSlashes(location));
  const files = await (isGlob ? filesMatching(location, base) : filesUnder(path, recursive));
  const read = files.filter((file) => isRead(basename(file))).map(withSlashes);
  // A symbolic link may lead into a table.
  const folders = await Promise.all(foldersToCheck(read, path).map((folder) => realpath(folder).catch(() => folder)));
  await refuseTables(
    folders.map((folder) => withSlashes(join(folder, "/"))),
    DISK,
  );
  return files;
}

/** Splits at commas, but for those inside a glob's braces. No error repeats what may be a piece of a URL's secret. */
export async function splitLocations(list: string): Promise<string[]> {
  if (existsSync(list)) return [list];
  for (const [url] of list.matchAll(/\b\w+:\/\/[^/]*@/g)) checkUrl(url);
  const locations = list.split(/,(?![^{]*\})/);
  let signed: string | undefined;
  for (const location of locations) {
    if (isUrl(location)) signed = shownUrl(location) === location ? undefined : location;
    else if (signed && !(location && (await listLocal(location, ".", false).catch(() => [])).length > 0))
      refuse(`No file matches what follows a comma after ${shownUrl(signed)}. In a query, write a comma as %2C.`);
  }
  return locations;
}

/** `/dev/stdin`, or what a shell makes of `<(command)`. It means something else to any other process. */
export function isDescriptor(path: string): boolean {
  return /^\/(dev\/stdin|(dev|proc\/self)\/fd\/\d+)$/.test(path);
}

export async function isFifo(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isFIFO() === true;
}

/** As a socket, because no signal could end a blocking wait for the writer. */
export function openPipe(path: string): Readable {
  const inherited = isDescriptor(path) ? Number.parseInt(basename(path), 10) || 0 : undefined;
  if (inherited === 0) return process.stdin;
  if (!statSync(path).isFIFO()) return createReadStream(path);
  return new Socket({ fd: inherited ?? openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}
