import { open } from "node:fs/promises";
import { CompressionType, setCompressionCodec, type Table, tableFromIPC } from "@uwdata/flechette";
import lz4 from "lz4js";
import { ZSTDDecoder } from "zstddec";
import { range } from "../../util/lists.js";

const MAGIC = "ARROW1";
const CONTINUES = -1;
const RECORD_BATCH = 3;
const EXACTLY = { useBigInt: true, useBigIntTimestamp: true, useDecimalInt: true };

const zstd = new ZSTDDecoder();
await zstd.init();
setCompressionCodec(CompressionType.LZ4_FRAME, { decode: lz4.decompress, encode: lz4.compress });
setCompressionCodec(CompressionType.ZSTD, {
  decode: (bytes, size) => zstd.decode(bytes, size),
  encode: (bytes) => bytes,
});

/** Where a field of the metadata's root table is, in FlatBuffers' layout. */
function fieldAt(metadata: Buffer, field: number): number | undefined {
  const table = metadata.readUInt32LE(0);
  const [layout, slot] = [table - metadata.readInt32LE(table), 4 + 2 * field];
  const offset = slot < metadata.readUInt16LE(layout) ? metadata.readUInt16LE(layout + slot) : 0;
  return offset > 0 ? table + offset : undefined;
}

type Read = (position: number, length: number) => Promise<Buffer>;
type Message = [bytes: Buffer, isBatch: boolean];

async function* streamMessages(read: Read, size: number): AsyncGenerator<Message> {
  for (let position = 0; position < size; ) {
    const prefix = (await read(position, 4)).readInt32LE() === CONTINUES ? 8 : 4;
    const metadata = await read(position + prefix, (await read(position + prefix - 4, 4)).readInt32LE());
    if (metadata.length === 0) break;
    const [kind, body] = [fieldAt(metadata, 1), fieldAt(metadata, 3)];
    const message = await read(position, prefix + metadata.length + (body ? Number(metadata.readBigInt64LE(body)) : 0));
    position += message.length;
    yield [message, kind !== undefined && metadata[kind] === RECORD_BATCH];
  }
}

/** A file's footer says where its messages are, and a dictionary may come after the batches that use it. */
async function* fileMessages(read: Read, size: number): AsyncGenerator<Message> {
  const tail = await read(size - 4 - MAGIC.length, 4 + MAGIC.length);
  if (!`${tail}`.endsWith(MAGIC)) throw new Error("it is cut short");
  const end = size - tail.length - tail.readInt32LE();
  const footer = await read(end, tail.readInt32LE());
  const [dictionaries = [], batches = []] = [2, 3].map((field) => {
    const slot = fieldAt(footer, field);
    const list = slot === undefined ? undefined : slot + footer.readUInt32LE(slot);
    return range(list === undefined ? 0 : Math.min(footer.readUInt32LE(list), footer.length)).map((index) => {
      const block = footer.subarray((list ?? 0) + 4 + 24 * index);
      return {
        position: Number(block.readBigInt64LE()),
        length: block.readInt32LE(8) + Number(block.readBigInt64LE(16)),
      };
    });
  });
  const schema = await read(8, Math.min(dictionaries[0]?.position ?? end, batches[0]?.position ?? end) - 8);
  // Polars writes the schema without its length.
  const length = schema.readInt32LE(schema.readInt32LE() === CONTINUES ? 4 : 0);
  const hasLength = schema.readInt32LE() === CONTINUES || length === schema.length - 4;
  const prefix = Buffer.from(Int32Array.of(CONTINUES, schema.length).buffer);
  yield [hasLength ? schema : Buffer.concat([prefix, schema]), false];
  for (const { position, length } of dictionaries) yield [await read(position, length), false];
  for (const { position, length } of batches) yield [await read(position, length), true];
}

/**
 * First a table with no rows, and then one for each batch of records. The library reads only from memory, so it is
 * handed one batch at a time, with the schema and the dictionaries that came before.
 */
export async function* readArrowBatches(path: string): AsyncGenerator<Table> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const read: Read = async (position, length) => {
      if (!(length >= 0 && position >= 0 && position + length <= size)) throw new Error("it is cut short");
      return (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
    };
    const start = `${await read(0, MAGIC.length)}`;
    if (start.startsWith("FEA1")) throw new Error("it is Feather 1, and only Feather 2 is Arrow");
    const earlier: Buffer[] = [];
    for await (const [message, isBatch] of (start === MAGIC ? fileMessages : streamMessages)(read, size)) {
      if (isBatch) yield tableFromIPC([...earlier, message], EXACTLY);
      else if (earlier.push(message) === 1) yield tableFromIPC(earlier, EXACTLY);
    }
  } finally {
    await file.close();
  }
}
