import { createReadStream, type ReadStream, statSync } from "node:fs";
import { stat } from "node:fs/promises";
import { pipeline } from "node:stream";
import { ReadableStream } from "node:stream/web";
import { createBrotliDecompress, createGunzip, createInflate } from "node:zlib";
import { GraphfoldError, messageOf } from "../util/errors.js";
import { readSmall } from "../util/smallfile.js";
import { type FoundFile, fileNameOf } from "./found.js";
import { readZipped } from "./zip.js";

export type Compression = "none" | keyof typeof DECODERS;

const ENDINGS: Record<string, Compression> = {
  gz: "gzip",
  gzip: "gzip",
  zst: "zstd",
  zstd: "zstd",
  bz2: "bzip2",
  zip: "zip",
};

type Named = Pick<FoundFile, "name" | "servedAs">;

function endingsOf(file: Named): { format: string; compression: string } {
  const name = (file.servedAs ?? fileNameOf(file)).toLowerCase();
  const [ending = "", compression = ""] = /\.(gz|gzip|zstd?|bz2|zip)$/.exec(name) ?? [];
  return { format: /\.(\w+)$/.exec(name.slice(0, name.length - ending.length))?.[1] ?? "", compression };
}

export function compressionOf(file: FoundFile): Compression {
  return (!file.isUnpacked && ENDINGS[endingsOf(file).compression]) || "none";
}

const USUAL_COMPRESSION = 4;

/** About how many bytes `readBytes` will give. */
export function likelyBytesOf(file: FoundFile): number {
  return statSync(file.path).size * (compressionOf(file) === "none" ? 1 : USUAL_COMPRESSION);
}

/** Such as "csv" for `People.CSV.gz`. */
export function extensionOf(file: Named): string {
  return endingsOf(file).format;
}

/** `br` and `deflate` are met only as a Content-Encoding. */
const DECODERS = {
  br: (stored) => pipeline(stored, createBrotliDecompress(), () => {}),
  deflate: (stored) => pipeline(stored, createInflate(), () => {}),
  async *gzip(stored) {
    const gunzip = createGunzip({ chunkSize: stored.readableHighWaterMark });
    yield* pipeline(stored, gunzip, () => {});
    // zlib takes a zero after a member for the end of the file, whatever follows.
    if (gunzip.bytesWritten < (await stat(stored.path)).size)
      throw new Error(`what follows byte ${gunzip.bytesWritten} is not gzip`);
  },
  async *zstd(stored) {
    yield* (await import("./zstd.js")).unzstd(stored);
  },
  async *bzip2(stored) {
    const { default: unbzip2 } = await import("@openpgp/unbzip2-stream");
    // Its own way to cancel throws, so closing the file is left to the caller.
    const pieces = unbzip2(ReadableStream.from(stored) as never).values({ preventCancel: true });
    for await (const bytes of pieces) yield Buffer.from(bytes);
    if (stored.bytesRead === 0) throw new Error("unexpected end of file");
  },
  zip: (stored) => readZipped(`${stored.path}`),
} satisfies Record<string, (stored: ReadStream) => AsyncIterable<Buffer>>;

/** The file's contents, decompressed, piece by piece. */
export async function* readBytes(
  file: FoundFile,
  pieceBytes = 1 << 16,
  compression = compressionOf(file),
): AsyncGenerator<Buffer> {
  const small = compression === "none" && (await readSmall(file.path, pieceBytes));
  if (small) return yield* [small].filter(({ length }) => length > 0);
  const stored = createReadStream(file.path, { highWaterMark: pieceBytes });
  if (compression === "none") return yield* stored;
  try {
    // The decoder meets a read error too, but may still be loading when it comes.
    yield* DECODERS[compression](stored.on("error", () => {}));
  } catch (error) {
    // The bzip2 decoder reads past the end of a file that is cut short.
    const reason = error instanceof TypeError ? "unexpected end of file" : messageOf(error);
    const advice = "Fetch it again, or correct its name's ending.";
    throw new GraphfoldError("rejected", `${file.name} is not whole ${compression} data (${reason}). ${advice}`);
  } finally {
    stored.destroy();
  }
}
