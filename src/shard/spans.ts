import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import type { Chunk } from "../staging/shards.js";

export const LF = 0x0a;
/** Neo4j spends a third more on wide rows in transactions of four times this. */
export const MOST_CHUNK_BYTES: number = 1024 * 1024;

/** A chunk's place in its file. */
export type ChunkSpan = Omit<Chunk, "id" | "file">;

/** Whole lines of a file, by their bytes. */
export interface Part {
  start: number;
  end: number;
}

/** Blocks of whole lines. */
export async function* readBlocks(
  path: string,
  signal?: AbortSignal,
  { start, end }: Part = { start: 0, end: Infinity },
): AsyncGenerator<Buffer> {
  let rest: Buffer[] = [];
  for await (const bytes of createReadStream(path, {
    highWaterMark: 1 << 20,
    signal,
    start,
    end: end - 1,
  }) as AsyncIterable<Buffer>) {
    const whole = bytes.lastIndexOf(LF) + 1;
    if (whole > 0) yield Buffer.concat([...rest.splice(0), bytes.subarray(0, whole)]);
    rest = [...rest, bytes.subarray(whole)];
  }
}

function keyAt(block: Buffer, start: number, cells: number): string {
  return block
    .toString("latin1", start, start + 64)
    .split(",", cells)
    .join();
}

/** Where the first whole line after `start` is followed by one with other `keyCells`. */
async function nextKey(path: string, start: number, end: number, keyCells: number): Promise<number> {
  let [offset, key]: [number, string?] = [start];
  for await (const block of readBlocks(path, undefined, { start, end })) {
    for (
      let line = offset === start ? block.indexOf(LF) + 1 : 0;
      line < block.length;
      line = block.indexOf(LF, line) + 1
    ) {
      key ??= keyAt(block, line, keyCells);
      if (keyAt(block, line, keyCells) !== key) return offset + line;
    }
    offset += block.length;
  }
  return end;
}

/** Up to `count` parts of about one size. Lines that start with the same `keyCells` stay together. */
export async function split(path: string, count: number, keyCells: number): Promise<Part[]> {
  const [{ size }, parts] = [await stat(path), [] as Part[]];
  for (let start = 0, end = 0; start < size; start = end) {
    const middle = start + Math.ceil(size / count);
    end = middle < size ? await nextKey(path, middle, size, keyCells) : size;
    parts.push({ start, end });
  }
  return parts;
}

/** Cuts a shard file into chunks bounded in rows and bytes. Lines that start with the same `keyCells` stay together. */
export async function cut(path: string, mostRows: number, keyCells: number, signal: AbortSignal): Promise<ChunkSpan[]> {
  const spans: ChunkSpan[] = [];
  let span: ChunkSpan = { offset: 0, bytes: 0, rows: 0 };
  let lastKey: string | undefined;
  for await (const block of readBlocks(path, signal)) {
    for (let start = 0, end = 0; start < block.length; start = end) {
      end = block.indexOf(LF, start) + 1;
      if (lastKey !== undefined && keyAt(block, start, keyCells) !== lastKey) {
        span = { offset: span.offset + span.bytes, bytes: 0, rows: 0 };
        lastKey = undefined;
      }
      if (span.rows === 0) spans.push(span);
      span.rows++;
      span.bytes += end - start;
      if (span.rows >= mostRows || span.bytes >= MOST_CHUNK_BYTES) lastKey ??= keyAt(block, start, keyCells);
    }
  }
  return spans;
}
