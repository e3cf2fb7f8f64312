/** What is not a file, such as a database or a topic, is written once into a folder of the staging directory. */
import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { digestFile } from "../util/digest.js";
import { PARTIAL_SUFFIX } from "../util/replace.js";
import { untilAborted } from "../util/schedule.js";

/** Writes one of the spool's files, and returns its name there. */
export type AddFile = (contents: AsyncIterable<Buffer | string>) => Promise<string>;

export interface Spool<T> {
  folder: string;
  /** What its maker says of it. It is stored as JSON. */
  about: T;
  checksums: Record<string, string>;
}

/** Written last, so a spool that was cut short has none. */
const DESCRIPTION = "spool.json";

/** Nothing, unless it is whole. */
export async function findSpool<T>(folder: string, signal: AbortSignal): Promise<Spool<T> | undefined> {
  try {
    const spool: Spool<T> = { ...JSON.parse(await readFile(join(folder, DESCRIPTION), "utf8")), folder };
    for (const [name, checksum] of Object.entries(spool.checksums))
      if (checksum !== (await digestFile(join(folder, name), signal))) return undefined;
    return spool;
  } catch {
    signal.throwIfAborted();
    return undefined;
  }
}

/** Ends on the signal even while the source is stalled. */
async function* heeding<T>(contents: AsyncIterable<T>, signal: AbortSignal): AsyncGenerator<T> {
  const iterator = contents[Symbol.asyncIterator]();
  try {
    for (;;) {
      const { done, value } = await untilAborted(iterator.next(), signal);
      if (done) return;
      yield value;
    }
  } finally {
    // A stalled source answers only once it wakes, so this is not awaited.
    iterator.return?.().catch(() => {});
  }
}

/** If the source gives no bytes, the `earlier` spool stays and is returned. */
export async function makeSpool<T>(
  folder: string,
  signal: AbortSignal,
  make: (add: AddFile) => Promise<T>,
  earlier?: Spool<T>,
): Promise<Spool<T>> {
  const partial = folder + PARTIAL_SUFFIX;
  const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true });
  await Promise.all((earlier ? [partial] : [partial, folder]).map(remove));
  await mkdir(partial);
  const checksums: Record<string, string> = {};
  let bytes = 0;
  const about = await make(async (contents) => {
    const name = `${Object.keys(checksums).length}.spool`;
    const path = join(partial, name);
    await writeFile(path, heeding(contents, signal), { signal, flush: true });
    checksums[name] = await digestFile(path, signal);
    bytes += (await stat(path)).size;
    return name;
  });
  if (earlier && bytes === 0) return remove(partial).then(() => earlier);
  await writeFile(join(partial, DESCRIPTION), JSON.stringify({ about, checksums }), { flush: true });
  await remove(folder);
  await rename(partial, folder);
  return { folder, about, checksums };
}

const PIECE_LENGTH = 1 << 16;

/** Lines in pieces that are worth a write. */
export async function* inPieces(lines: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string> {
  let piece = "";
  for await (const line of lines) {
    piece += `${line}\n`;
    if (piece.length < PIECE_LENGTH) continue;
    yield piece;
    piece = "";
  }
  yield piece;
}
