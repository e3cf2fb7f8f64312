import { createReadStream } from "node:fs";

const [LF, COMMA] = [0x0a, 0x2c];
const MOST_BYTES = 4 * 1024 * 1024;

export interface Piece {
  offset: number;
  bytes: number;
  rows: number;
  cell: number;
}

/** Blocks of whole lines. */
export async function* readBlocks(path: string, signal: AbortSignal): AsyncGenerator<Buffer> {
  let rest: Buffer[] = [];
  for await (const bytes of createReadStream(path, { highWaterMark: 1 << 20, signal }) as AsyncIterable<Buffer>) {
    const end = bytes.lastIndexOf(LF) + 1;
    if (end > 0) yield Buffer.concat([...rest.splice(0), bytes.subarray(0, end)]);
    rest = [...rest, bytes.subarray(end)];
  }
}

function cellAt(block: Buffer, start: number): number {
  let cell = 0;
  for (let index = start + 1; block[index] !== COMMA; index++) cell = cell * 10 + (block[index] as number) - 0x30;
  return cell;
}

function pairAt(block: Buffer, start: number): string {
  return block
    .toString("latin1", start, start + 64)
    .split(",", 3)
    .join();
}

/** Cuts a shard file into pieces bounded in rows and bytes. Edge lines start `[cell,source,target,`. */
export async function cut(
  path: string,
  kind: "nodes" | "edges",
  mostRows: number,
  signal: AbortSignal,
): Promise<Piece[]> {
  const pieces: Piece[] = [];
  let piece: Piece = { offset: 0, bytes: 0, rows: 0, cell: -1 };
  let lastPair: string | undefined;
  for await (const block of readBlocks(path, signal)) {
    for (let start = 0, end = 0; start < block.length; start = end) {
      end = block.indexOf(LF, start) + 1;
      const cell = kind === "edges" ? cellAt(block, start) : 0;
      const mayCut = lastPair !== undefined && (kind === "nodes" || pairAt(block, start) !== lastPair);
      if (mayCut || cell !== piece.cell) {
        piece = { offset: piece.offset + piece.bytes, bytes: 0, rows: 0, cell };
        pieces.push(piece);
        lastPair = undefined;
      }
      piece.rows++;
      piece.bytes += end - start;
      if (piece.rows >= mostRows || piece.bytes >= MOST_BYTES) lastPair ??= pairAt(block, start);
    }
  }
  return pieces;
}
