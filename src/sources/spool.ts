/** What is not a file, such as a database or a topic, is written once into a folder of the staging directory. */
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { digestFile } from "../util/digest.js";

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

export async function makeSpool<T>(
  folder: string,
  signal: AbortSignal,
  make: (add: AddFile) => Promise<T>,
): Promise<Spool<T>> {
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true });
  const checksums: Record<string, string> = {};
  const about = await make(async (contents) => {
    const name = `${Object.keys(checksums).length}.spool`;
    const path = join(folder, name);
    await writeFile(path, contents, { signal, flush: true });
    checksums[name] = await digestFile(path, signal);
    return name;
  });
  await writeFile(join(folder, DESCRIPTION), JSON.stringify({ about, checksums }), { flush: true });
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
