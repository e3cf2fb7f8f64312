import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import type { Duck } from "../duckdb/duck.js";
import { numbered, parquet, unionAll } from "../duckdb/sql.js";
import { digest } from "../util/digest.js";
import { type Checksums, readDescription, seal, writeDescription } from "./files.js";
import { type Folded, type FoldFiles, type Shape, tablesOf } from "./folded.js";

/** `fold.json` has the checksums of the fold's other files, unless the fold is of format 2. */
export interface StoredFold extends Folded {
  checksums?: Checksums;
}

const LISTS = ["vertexSets", "edgeSets", "nodeGroups", "edgeGroups", "spans", "notices"] as const;

async function dataFiles(files: FoldFiles): Promise<string[]> {
  return (await readdir(files.path())).filter((name) => !files.path(name).startsWith(files.description()));
}

export async function saveFold(files: FoldFiles, folded: Folded, signal: AbortSignal): Promise<StoredFold> {
  const sealed = { ...folded, checksums: await seal(files.path(), await dataFiles(files), signal) };
  await writeDescription(files.description(), sealed);
  return sealed;
}

/** Returns undefined if `fold.json` is missing or damaged. */
export async function readFold(files: FoldFiles): Promise<StoredFold | undefined> {
  const folded = await readDescription<StoredFold>(files.description());
  const isWhole = folded?.fingerprint && folded.records && LISTS.every((list) => Array.isArray(folded[list]));
  return isWhole ? folded : undefined;
}

/** `fold.json` stays, since it says which input an unfinished load was of. */
export async function removeDataFiles(files: FoldFiles): Promise<void> {
  for (const name of await dataFiles(files)) await rm(files.path(name), { recursive: true });
}

/** For a fold without checksums: the first of its files that is gone or does not decode. */
export async function findUnreadable(duck: Duck, files: FoldFiles, folded: Folded): Promise<string | undefined> {
  const paths = [
    files.problems(),
    ...tablesOf(folded).map(({ kind, set }) => files[kind](set)),
    ...folded.vertexSets.map((_, set) => files.phantoms(set)),
    ...(folded.phantomCount > 0 ? [files.dangling()] : []),
  ];
  for (const path of paths) {
    const rows = await duck.rows(`SELECT max(hash(COLUMNS(*))) FROM ${parquet(path)}`).catch(() => undefined);
    duck.settings.signal.throwIfAborted();
    if (!rows) return path;
  }
  return folded.longTextMarker && !existsSync(files.rows()) ? files.rows() : undefined;
}

/** See `Folded.numbering`. The files' checksums would not do, since the order of their rows varies between runs. */
export async function numberingOf(duck: Duck, files: FoldFiles, shape: Shape): Promise<string> {
  const { vertexSets, edgeSets, nodeGroups, edgeGroups } = shape;
  const hashes = vertexSets.flatMap(({ key }, set) =>
    [files.vertices(set), files.phantoms(set)].map(
      (path) => `SELECT hash(hash(ordinal, grp, ${numbered("p", key.length)})) AS each FROM ${parquet(path)}`,
    ),
  );
  const keys = hashes.length > 0 && (await duck.rows(`SELECT sum(each)::VARCHAR AS total FROM (${unionAll(hashes)})`));
  // How a column is held has no bearing on the ordinals, and differs between the formats.
  const withoutPacking = (name: string, value: unknown): unknown =>
    ["slot", "holds"].includes(name) ? undefined : value;
  return digest(JSON.stringify([vertexSets, edgeSets, nodeGroups, edgeGroups, keys], withoutPacking));
}
