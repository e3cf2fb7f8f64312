import { open } from "node:fs/promises";
import { CompressionType, setCompressionCodec, type Table, tableFromIPC } from "@uwdata/flechette";
import lz4 from "lz4js";
import { ZSTDDecoder } from "zstddec";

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

/**
 * First a table with no rows, and then one for each batch of records. The library reads only from memory, so it is
 * handed one batch at a time, with the schema and the dictionaries that came before.
 */
export async function* readArrowBatches(path: string): AsyncGenerator<Table> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const read = async (position: number, length: number): Promise<Buffer> => {
      if (!(length >= 0 && position >= 0 && position + length <= size)) throw new Error("it is cut short");
      return (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
    };
    const start = `${await read(0, MAGIC.length)}`;
    if (start.startsWith("FEA1")) throw new Error("it is Feather 1, and only Feather 2 is Arrow");
    const footer = start === MAGIC ? await read(size - 4 - MAGIC.length, 4 + MAGIC.length) : undefined;
    if (footer && !`${footer}`.endsWith(MAGIC)) throw new Error("it is cut short");
    const end = footer ? size - footer.length - footer.readInt32LE() : size;
    const earlier: Buffer[] = [];
    for (let position = footer ? 8 : 0; position < end; ) {
      const prefix = (await read(position, 4)).readInt32LE() === CONTINUES ? 8 : 4;
      const metadata = await read(position + prefix, (await read(position + prefix - 4, 4)).readInt32LE());
      if (metadata.length === 0) break;
      const [kind, body] = [fieldAt(metadata, 1), fieldAt(metadata, 3)];
      const message = await read(
        position,
        prefix + metadata.length + (body ? Number(metadata.readBigInt64LE(body)) : 0),
      );
      position += message.length;
      if (kind && metadata[kind] === RECORD_BATCH) yield tableFromIPC([...earlier, message], EXACTLY);
      else if (earlier.push(message) === 1) yield tableFromIPC(earlier, EXACTLY);
    }
  } finally {
    await file.close();
  }
}
