/** Cuts a file into blocks, which any thread can turn into UTF-8 text. */
import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import type { InputFile } from "../../plan/plan.js";
import { compressionOf, readBytes } from "../../sources/bytes.js";
import { readInto } from "../../staging/files.js";
import { COMMA, CR, LF } from "../../values/parse/reader.js";
import { LARGEST_RECORD_BYTES, readText } from "../decode.js";

export const BLOCK_BYTES = 4 << 20;
/** A block ends inside a line only once the line is over the limit, in any encoding. */
const LONGEST_LINE = 2 * LARGEST_RECORD_BYTES + 8;
const SEARCH_BYTES = 1 << 16;
const STREAM_BYTES = 1 << 18;
/** In these, a byte of a line end may be half a character, or a line's meaning depends on the lines before it. */
const DECODED_IN_ORDER = /^(utf-16|iso-2022)/;

export interface Block {
  /** A range of a plain file, or what came out of a stream. */
  content: { path: string; start: number; length: number } | Uint8Array;
  encoding: string;
  startsFile: boolean;
  endsFile: boolean;
}

export interface BlockText {
  /** UTF-8. */
  text: Buffer;
  /** The text stops early, at bytes that are not of the file's encoding. */
  isBroken: boolean;
}

/** The position after the first line end from `start` on, or -1. A CR that is the last byte may be half of one. */
function nextLine(bytes: Buffer, start: number): number {
  const lf = bytes.indexOf(LF, start);
  const cr = bytes.subarray(0, lf < 0 ? -1 : Math.max(0, lf - 1)).indexOf(CR, start);
  return (cr >= 0 ? cr : lf) + 1 || -1;
}

/** An array of JSON may be one long line. A comma's byte is never part of another character. */
function nextCommaOrLine(bytes: Buffer, start: number): number {
  return bytes.indexOf(COMMA, start) + 1 || nextLine(bytes, start);
}

function* cutFile(
  path: string,
  blockBytes: number,
  nextCut: typeof nextLine,
): Generator<[Block["content"], endsFile: boolean]> {
  const { size } = statSync(path);
  const cutAfter = (position: number): number => {
    const limit = Math.min(size, position + LONGEST_LINE);
    for (let start = position; start < limit; start += SEARCH_BYTES) {
      const found = nextCut(readInto(path, start, Buffer.allocUnsafe(SEARCH_BYTES + 1)), 0);
      if (found >= 0) return Math.min(size, start + found);
    }
    return limit;
  };
  let start = 0;
  do {
    const end = cutAfter(start + blockBytes - 1);
    yield [{ path, start, length: end - start }, end === size];
    start = end;
  } while (start < size);
}

async function* cutStream(
  stream: AsyncIterable<Buffer>,
  blockBytes: number,
  nextCut: typeof nextLine,
): AsyncGenerator<[Block["content"], endsFile: boolean]> {
  let [pieces, length] = [[] as Buffer[], 0];
  try {
    for await (let bytes of stream) {
      while (length + bytes.length >= blockBytes) {
        const found = nextCut(bytes, Math.max(0, blockBytes - length - 1));
        if (found < 0 && length < blockBytes + LONGEST_LINE) break;
        const end = Math.max(0, found);
        yield [Buffer.concat([...pieces, bytes.subarray(0, end)]), false];
        [pieces, length, bytes] = [[], 0, bytes.subarray(end)];
      }
      pieces.push(bytes);
      length += bytes.length;
    }
  } catch (error) {
    // The lines before the failure may hold an earlier one.
    const rest = Buffer.concat(pieces);
    yield [rest.subarray(0, Math.max(rest.lastIndexOf(LF), rest.lastIndexOf(CR)) + 1), false];
    throw error;
  }
  yield [Buffer.concat(pieces), true];
}

async function* readAsUtf8(file: InputFile): AsyncGenerator<Buffer> {
  for await (const text of readText(file)) yield Buffer.from(text);
}

/** Whether `blocksOf` keeps its own thread busy. Node inflates gzip and zip in the background. */
export function takesThreadToDecode(file: InputFile): boolean {
  const { encoding } = new TextDecoder(file.options.encoding);
  return ["zstd", "bzip2"].includes(compressionOf(file)) || DECODED_IN_ORDER.test(encoding);
}

/** Each block but the last has at least `blockBytes`. There is always one. It ends with a line, or if allowed with a comma. */
export async function* blocksOf(
  file: InputFile,
  blockBytes = BLOCK_BYTES,
  cutsAtCommas = false,
): AsyncGenerator<Block> {
  const { encoding } = new TextDecoder(file.options.encoding);
  const isDecoded = DECODED_IN_ORDER.test(encoding);
  const nextCut = cutsAtCommas ? nextCommaOrLine : nextLine;
  const parts =
    isDecoded || compressionOf(file) !== "none"
      ? cutStream(isDecoded ? readAsUtf8(file) : readBytes(file, STREAM_BYTES), blockBytes, nextCut)
      : cutFile(file.path, blockBytes, nextCut);
  // A decoder has removed the byte order mark already.
  let startsFile = !isDecoded;
  for await (const [content, endsFile] of parts) {
    yield { content, encoding: isDecoded ? "utf-8" : encoding, startsFile, endsFile };
    startsFile = false;
  }
}

function checkUtf8(bytes: Buffer): BlockText {
  if (isUtf8(bytes)) return { text: bytes, isBroken: false };
  const repaired = Buffer.from(bytes.toString());
  let end = 0;
  while (end < bytes.length && bytes[end] === repaired[end]) end++;
  while (!isUtf8(bytes.subarray(0, end))) end--;
  return { text: bytes.subarray(0, end), isBroken: true };
}

function transcode(bytes: Buffer, encoding: string): BlockText {
  // Unless it streams, Node reads windows-1252 as Latin-1, which has no euro sign.
  const decode = (decoder: InstanceType<typeof TextDecoder>): string =>
    decoder.decode(bytes, { stream: true }) + decoder.decode();
  try {
    return { text: Buffer.from(decode(new TextDecoder(encoding, { fatal: true }))), isBroken: false };
  } catch {
    const [before = ""] = decode(new TextDecoder(encoding)).split("\uFFFD", 1);
    return { text: Buffer.from(before), isBroken: true };
  }
}

/** `allocate` gives the memory that a plain file is read into. */
export function textOf({ content, encoding, startsFile }: Block, allocate = Buffer.allocUnsafe): BlockText {
  const bytes =
    "path" in content
      ? readInto(content.path, content.start, allocate(content.length))
      : Buffer.from(content.buffer, content.byteOffset, content.length);
  if (encoding !== "utf-8") return transcode(bytes, encoding);
  return checkUtf8(startsFile && bytes.toString("utf8", 0, 3) === "\uFEFF" ? bytes.subarray(3) : bytes);
}
