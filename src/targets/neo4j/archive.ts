/**
 * The archive that `neo4j-admin database dump` writes: four bytes that name the variant, and then a header and a tar,
 * compressed with zstd. Aura reads the database's size from that header.
 */
import { createWriteStream, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import { sum } from "../../util/lists.js";
import { Pool } from "../../util/pool.js";
import { mapAhead } from "../../util/schedule.js";
import { zstdFrame } from "../../util/zstdframe.js";

const VARIANT = "DZV1";
const [COMPRESSION, HEADER_VERSION] = ["zstd", 1];
/** Each piece is a frame of its own, so that any thread can compress it. */
const PIECE_BYTES = 1 << 22;
/** A thread compresses so many bytes in the time that it would read one of input. */
const CHEAPER_THAN_INPUT = 4;

export interface ArchiveRequest {
  /** It has the records and the transaction log. */
  folder: string;
  path: string;
  workers: number;
  signal: AbortSignal;
}

function headerOf(sizes: number[]): Buffer {
  const numbers = Buffer.alloc(20);
  numbers.writeInt32BE(HEADER_VERSION);
  numbers.writeBigInt64BE(BigInt(sizes.length), 4);
  numbers.writeBigInt64BE(BigInt(sum(sizes)), 12);
  return Buffer.concat([Buffer.from(COMPRESSION), numbers]);
}

/**
 * The pieces are in memory that all threads share, which the garbage collector is slow to free. So each is used again,
 * once `most` others have followed it.
 */
async function* piecesOf(header: Buffer, tar: AsyncIterable<Uint8Array>, most: number): AsyncGenerator<Uint8Array> {
  const used: Buffer[] = [];
  const newPiece = (): Buffer =>
    (used.length > most && used.shift()) || Buffer.from(new SharedArrayBuffer(PIECE_BYTES));
  let piece = newPiece();
  let filled = header.copy(piece);
  for await (const bytes of tar) {
    for (let start = 0; start < bytes.length; ) {
      const part = bytes.subarray(start, start + PIECE_BYTES - filled);
      piece.set(part, filled);
      start += part.length;
      filled += part.length;
      if (filled < PIECE_BYTES) continue;
      yield piece;
      used.push(piece);
      [piece, filled] = [newPiece(), 0];
    }
  }
  yield piece.subarray(0, filled);
}

export async function writeArchive({ folder, path, workers, signal }: ArchiveRequest): Promise<void> {
  const { packTar } = await import("modern-tar/fs");
  const names = (await readdir(folder, { recursive: true })).filter((name) => name !== "database_lock").sort();
  const files = names.filter((name) => statSync(join(folder, name)).isFile());
  const sizes = files.map((name) => statSync(join(folder, name)).size);
  const tar = packTar(
    files.map((name) => ({ type: "file", source: join(folder, name), target: `./${name.replaceAll(sep, "/")}` })),
  );
  const [pool, atOnce] = [new Pool("compress", workers, signal), 2 * workers];
  const compress = (piece: Uint8Array): Promise<Uint8Array> =>
    pool.run("zstdFrame", zstdFrame, piece, { bytes: sum(sizes) / CHEAPER_THAN_INPUT });
  async function* archive(): AsyncGenerator<Uint8Array> {
    yield Buffer.from(VARIANT);
    yield* mapAhead(piecesOf(headerOf(sizes), tar, atOnce), atOnce, compress);
  }
  await pipeline(archive, createWriteStream(path), { signal }).finally(pool.close);
}
