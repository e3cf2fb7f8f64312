/** Avro's container files. */
import { createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { inflateRawSync } from "node:zlib";
import avro from "avsc";
import crc from "crc-32";
import { uncompressSync } from "snappy";
import { literal } from "../../duckdb/sql.js";
import { readBytes } from "../../sources/bytes.js";
import { unzstdSync } from "../../sources/zstd.js";
import { GraphfoldError, messageOf } from "../../util/errors.js";
import { LARGEST_RECORD_BYTES } from "../decode.js";
import { AvroSchema, type Writing } from "./avrovalues.js";
import type { Conversion } from "./converted.js";

const SYNC_BYTES = 16;
const PIECE_LENGTH = 1 << 18;

function unsnappy(block: Buffer): Buffer {
  const bytes = uncompressSync(block.subarray(0, -4)) as Buffer;
  if (crc.buf(bytes) !== block.readInt32BE(block.length - 4)) throw new Error("a checksum does not match");
  return bytes;
}

const CODECS = Object.fromEntries(
  Object.entries({
    null: (block: Buffer) => block,
    deflate: inflateRawSync,
    snappy: unsnappy,
    zstandard: unzstdSync,
  }).map(([name, decode]) => [
    name,
    (block: Buffer, done: (error: unknown, bytes?: Buffer) => void) => {
      let bytes: Buffer;
      try {
        bytes = decode(block);
      } catch (error) {
        return done(error);
      }
      done(null, bytes);
    },
  ]),
);

/** By way of lines of JSON, which DuckDB gives their types. */
export const convertAvro: Conversion = async (duck, file, path) => {
  const [schema, lines, { signal }] = [new AvroSchema(), duck.scratchPath("avro.jsonl"), duck.settings];
  const decoder = new avro.streams.BlockDecoder({
    codecs: CODECS as avro.CodecOptions,
    parseHook: (own) => schema.parse(own),
  });
  const seen = { unread: 0, end: Buffer.alloc(0) } as { unread: number; end: Buffer; sync?: Buffer; type?: avro.Type };
  decoder.on("metadata", (type, _, { sync }) => Object.assign(seen, { type, sync }));
  decoder.on("block", ({ valueCount }) => Object.assign(seen, { unread: seen.unread + valueCount }));
  async function* bytes(): AsyncGenerator<Buffer> {
    for await (const piece of readBytes(file, PIECE_LENGTH)) {
      seen.end = Buffer.concat([seen.end, piece.subarray(-SYNC_BYTES)]).subarray(-SYNC_BYTES);
      yield piece;
    }
  }
  async function* asJson(records: AsyncIterable<unknown>): AsyncGenerator<string> {
    let [piece, writing] = ["", undefined as Writing | undefined];
    for await (const first of records) {
      writing ??= schema.writingOf(seen.type as avro.Type);
      // To await each record would cost more than to write it.
      for (let record = first; record !== null; record = piece.length < PIECE_LENGTH ? decoder.read() : null) {
        piece += `${writing.json(record as never)}\n`;
        seen.unread--;
      }
      if (piece.length < PIECE_LENGTH) continue;
      yield piece;
      piece = "";
    }
    yield piece;
  }
  try {
    await pipeline(bytes(), decoder, asJson, createWriteStream(lines), { signal });
    // The library passes over a block that is cut short.
    if (!seen.sync?.equals(seen.end) || seen.unread !== 0) throw new Error("it is cut short");
    if (seen.type?.typeName !== "record") throw new Error("it holds no records");
    const columns = schema.fieldsOf(seen.type).map(([name, { sqlType }]) => `${literal(name)}: ${literal(sqlType)}`);
    const options = `format = 'newline_delimited', hive_partitioning = false, maximum_object_size = ${2 * LARGEST_RECORD_BYTES}`;
    await duck.run(
      `COPY (FROM read_json(${literal(lines)}, ${options}, columns = {${columns}})) TO ${literal(path)} (FORMAT parquet)`,
    );
  } catch (error) {
    if (error instanceof GraphfoldError || signal.aborted || (error as NodeJS.ErrnoException).syscall) throw error;
    throw new GraphfoldError(
      "rejected",
      `${file.name} cannot be read as Avro (${messageOf(error).split("\n", 1)}). Fetch it again, or write it as Parquet.`,
    );
  }
  await rm(lines);
  return [];
};
