/** Which files belong to a folder that is the input. */
import { existsSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join, relative, resolve } from "node:path";
import { isCompanion } from "../read/formats/nontables.js";
import { Filter, type FilterOptions } from "../sources/filter.js";
import { byPath, type FoundFile, isHidden, isListed, isPartFile } from "../sources/found.js";
import { filesUnder } from "../sources/local.js";
import type { Store } from "../sources/store.js";
import { namesInZip } from "../sources/zip.js";
import { refuse } from "../util/errors.js";
import { groupBy } from "../util/lists.js";
import { withSlashes } from "../util/paths.js";
import { listed } from "../util/wording.js";

const GRAPH_FOLDER = /^(nodes?|vertices|vertex|edges?|relationships?|rels|relations?|links)$/i;

export interface FolderFiles {
  found: FoundFile[];
  /** They name all else that the folder holds. */
  notices: string[];
}

export async function isFolder(location: string): Promise<boolean> {
  if (!existsSync(location)) return false;
  return statSync(location).isDirectory() || (await namesInZip(location)) !== undefined;
}

/** At any depth, from the folder on. A folder that cannot be listed counts as one that holds something. */
async function pathsIn(folder: string): Promise<string[]> {
  const zipped = await namesInZip(folder);
  if (zipped) return zipped.filter((path) => !isHidden(path));
  const inside = async (name: string): Promise<string[]> =>
    (await namesInZip(join(folder, name)))?.map((path) => `${name}/${path}`) ??
    filesUnder(join(folder, name), true).then(
      (paths) => paths.map((path) => withSlashes(relative(folder, path))),
      () => [statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory() ? `${name}/?` : name],
    );
  return (await Promise.all((await readdir(folder)).filter((name) => !isHidden(name)).map(inside))).flat();
}

/** `a/b/c.csv` gives `a`, `a/b` and itself. */
const stepsTo = (path: string): string[] => path.split("/").map((_, index, all) => all.slice(0, index + 1).join("/"));

/**
 * Beside tables, a folder such as `archive` may well hold older copies of them. So a folder inside is read only if it
 * is plainly part of the graph, or if there is nothing else.
 */
export async function filesInFolder(folder: string, store: Store, options: FilterOptions): Promise<FolderFiles> {
  const [root, filter] = [resolve(folder), new Filter(options)];
  const all = await pathsIn(root);
  const passing = all.filter((path) => {
    const names = [...stepsTo(path), basename(path), basename(path).replace(/\..*/s, "")];
    const [isIncluded, isExcluded] = [filter.matches("include", names), filter.matches("exclude", names)];
    return (filter.includesAll || isIncluded) && !isExcluded;
  });
  filter.refuseUnused(`file in ${folder}`, all);
  const places = groupBy(passing, (path) => (isListed(path, false) ? "" : path.slice(0, path.indexOf("/"))));
  const hasTables = places.get("")?.some((name) => !isCompanion({ name })) ?? false;
  const isRead = (place: string, path: string): boolean =>
    !place || !hasTables || GRAPH_FOLDER.test(place) || filter.matches("include", stepsTo(path));
  const [found, skipped] = [[] as FoundFile[], [] as string[]];
  for (const [place, paths] of places) {
    const isOneTable = paths.every((name) => /^part-/.test(basename(name)) && isPartFile({ name }));
    const chosen = new Set(paths.filter((path) => isOneTable || isRead(place, path)));
    if (chosen.size < paths.length) skipped.push(place);
    if (chosen.size === 0) continue;
    const names = new Set([...chosen].map((path) => basename(path)));
    const files = await store.list(join(root, place), process.cwd(), place !== "", (name) => names.has(name));
    found.push(...files.filter(({ name }) => chosen.has(withSlashes(relative(root, name)))));
  }
  if (found.length === 0) refuse(`No file matches ${folder}. Check the path.`);
  const kept = new Set(passing);
  const filtered = all.filter((path) => !kept.has(path));
  const notices = [
    filtered.length > 0 && `--include or --exclude leaves out ${listed(filtered)}.`,
    skipped.length > 0 && `These folders are left out: ${listed(skipped)}. To read one, name it in --include.`,
  ];
  return { found: found.sort(byPath), notices: notices.filter((notice) => notice !== false) };
}
