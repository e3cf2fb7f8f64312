/** Which message each line of a topic's copy came from: a gzip file with a partition and an offset on each line. */
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream";
import { createGunzip, gzipSync } from "node:zlib";
import { isPulsar } from "./found.js";
import { entryOf, ledgerOf } from "./pulsarids.js";
import type { Message } from "./topic.js";

const PIECE_LENGTH = 1 << 16;

/** Holds about three bytes for each line until it is written. */
export class OriginLog {
  private readonly pieces: Buffer[] = [];
  private piece = "";

  add({ partition, offset }: Message): void {
    this.piece += `${partition} ${offset}\n`;
    if (this.piece.length < PIECE_LENGTH) return;
    this.pieces.push(gzipSync(this.piece, { level: 1 }));
    this.piece = "";
  }

  async *contents(): AsyncGenerator<Buffer> {
    yield* this.pieces;
    yield gzipSync(this.piece);
  }
}

/** Gives each line of the copy its partition as the file, and its offset as the line. */
export async function* withOrigins<Line>(
  batches: AsyncIterable<{ length: number; at(index: number): Line | undefined }> | Line[][],
  topic: string,
  path: string,
): AsyncGenerator<(Line & { file: string; line: number })[]> {
  const input = pipeline(createReadStream(path), createGunzip(), () => {});
  const origins = createInterface({ input })[Symbol.asyncIterator]();
  try {
    for await (const batch of batches) {
      const placed = [];
      for (let index = 0; index < batch.length; index++) {
        const [partition, offset] = (await origins.next()).value.split(" ");
        const [ledger, line] = isPulsar(topic)
          ? [` ledger ${ledgerOf(BigInt(offset))}`, entryOf(BigInt(offset))]
          : ["", offset];
        placed.push({
          ...(batch.at(index) as Line),
          file: `${topic} partition ${partition}${ledger}`,
          line: Number(line),
        });
      }
      yield placed;
    }
  } finally {
    input.destroy();
  }
}
