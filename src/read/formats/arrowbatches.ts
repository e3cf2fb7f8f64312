import { isUtf8 } from "node:buffer";
import { type FileHandle, open } from "node:fs/promises";
import { type Batch, type Column, CompressionType, setCompressionCodec, Type, tableFromIPC } from "@uwdata/flechette";
import lz4 from "lz4js";
import { ZSTDDecoder } from "zstddec";
import { at, range } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { type ArrowColumn, arrowColumn, WKB_COLUMN } from "./arrowvalues.js";
import { type GeoColumn, geoColumnOf, type Metadata } from "./framemetadata.js";

const MAGIC = "ARROW1";
const CONTINUES = -1;
const RECORD_BATCH = 3;
const NO_BYTES = new Uint8Array();
const EXACTLY = { useBigInt: true, useBigIntTimestamp: true, useDecimalInt: true };

const zstd = new ZSTDDecoder();
await zstd.init();
setCompressionCodec(CompressionType.LZ4_FRAME, { decode: lz4.decompress, encode: lz4.compress });
setCompressionCodec(CompressionType.ZSTD, {
  decode: (bytes, size) => zstd.decode(bytes, size),
  encode: (bytes) => bytes,
});

/** Where a field of a table is, in FlatBuffers' layout. */
function fieldAt(metadata: Buffer, field: number, table = metadata.readUInt32LE(0)): number | undefined {
  const [layout, slot] = [table - metadata.readInt32LE(table), 4 + 2 * field];
  const offset = slot < metadata.readUInt16LE(layout) ? metadata.readUInt16LE(layout + slot) : 0;
  return offset > 0 ? table + offset : undefined;
}

/** Where a message lies in its file. It is plain data, so that it can go to a thread. */
export interface Message {
  position: number;
  length: number;
  /** Only a batch of records has them. */
  rows?: number;
  /** Polars writes the schema without its length. */
  lacksLength?: boolean;
}

export interface NamedColumn extends ArrowColumn {
  name: string;
  geo?: GeoColumn;
}

export interface ArrowBatch {
  rows: number;
  /** By column. A text that the file holds as UTF-8 comes as those bytes. */
  readers: ((row: number) => string | Uint8Array | undefined)[];
  /** By column, the library's own values. */
  values: Pick<Batch<unknown>, "at">[];
}

export interface ArrowPart {
  columns: NamedColumn[];
  metadata: Metadata;
  batches: ArrowBatch[];
}

type Read = (position: number, length: number) => Promise<Buffer>;

function checkRange(position: number, length: number, size: number): void {
  if (!(length >= 0 && position >= 0 && position + length <= size)) throw new Error("it is cut short");
}

function readerOf(file: FileHandle, size: number): Read {
  return async (position, length) => {
    checkRange(position, length, size);
    return (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
  };
}

/** Reads only its metadata. Nothing, at the end of a stream. */
async function messageAt(read: Read, position: number): Promise<Message | undefined> {
  const prefix = (await read(position, 4)).readInt32LE() === CONTINUES ? 8 : 4;
  const metadata = await read(position + prefix, (await read(position + prefix - 4, 4)).readInt32LE());
  if (metadata.length === 0) return undefined;
  const numberAt = (place?: number): number => (place ? Number(metadata.readBigInt64LE(place)) : 0);
  const [kind, header, body] = [1, 2, 3].map((field) => fieldAt(metadata, field));
  const message = { position, length: prefix + metadata.length + numberAt(body) };
  if (!kind || !header || metadata[kind] !== RECORD_BATCH) return message;
  return { ...message, rows: numberAt(fieldAt(metadata, 0, header + metadata.readUInt32LE(header))) };
}

async function* streamMessages(read: Read, size: number): AsyncGenerator<Message> {
  for (let position = 0; position < size; ) {
    const message = await messageAt(read, position);
    if (!message) break;
    checkRange(0, message.length, size - position);
    position += message.length;
    yield message;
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
  const length = schema.readInt32LE(schema.readInt32LE() === CONTINUES ? 4 : 0);
  const hasLength = schema.readInt32LE() === CONTINUES || length === schema.length - 4;
  yield { position: 8, length: schema.length, lacksLength: !hasLength };
  yield* dictionaries;
  for (const batch of batches) yield { ...batch, rows: (await messageAt(read, batch.position))?.rows ?? 0 };
}

/** The schema comes first, and a dictionary before the batches that use it. */
export async function* messagesOf(path: string): AsyncGenerator<Message> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const read = readerOf(file, size);
    const start = `${await read(0, MAGIC.length)}`;
    if (start.startsWith("FEA1")) throw new Error("it is Feather 1, and only Feather 2 is Arrow");
    yield* (start === MAGIC ? fileMessages : streamMessages)(read, size);
  } finally {
    await file.close();
  }
}

/** For a batch of texts, the bytes of each. */
function bytesReader(batch: Batch<unknown>): ((row: number) => Uint8Array | undefined) | undefined {
  const { type, values, offsets, nullCount } = batch;
  if (![Type.Utf8, Type.LargeUtf8, Type.Utf8View].some((id) => id === type.typeId)) return undefined;
  return (row) => {
    if (nullCount > 0 && !batch.isValid(row)) return undefined;
    if ("view" in batch) return (batch.view as (row: number) => Uint8Array)(row);
    return (values as Uint8Array).subarray(Number(offsets[row]), Number(offsets[row + 1]));
  };
}

/** The library would put U+FFFD in place of bytes that are not UTF-8. Batches share their dictionaries. */
function hasOnlyUtf8(batches: readonly Batch<unknown>[], checked = new Set<Batch<unknown>>()): boolean {
  return batches.every((batch) => {
    if (checked.has(batch)) return true;
    checked.add(batch);
    const bytesAt = bytesReader(batch);
    for (let row = 0; bytesAt && row < batch.length; row++) if (!isUtf8(bytesAt(row) ?? NO_BYTES)) return false;
    const { children = [], dictionary } = batch as Batch<unknown> & { dictionary?: Column<unknown> };
    return hasOnlyUtf8([...children, ...(dictionary?.data ?? [])], checked);
  });
}

function textReader({ sqlType, textOf }: ArrowColumn, batch: Batch<unknown>): ArrowBatch["readers"][0] {
  const bytesAt = bytesReader(batch);
  if (sqlType === "VARCHAR" && bytesAt) return bytesAt;
  return (row) => {
    const value = batch.at(row);
    return value === null ? undefined : textOf(value);
  };
}

/** The library reads only from memory, so it is handed a few batches at a time, after the schema and the dictionaries. */
export async function readPart(path: string, messages: Message[]): Promise<ArrowPart> {
  const [file, parts] = [await open(path), [] as Buffer[]];
  try {
    const read = readerOf(file, (await file.stat()).size);
    for (const { position, length, lacksLength } of messages) {
      const bytes = await read(position, length);
      parts.push(lacksLength ? Buffer.concat([Buffer.from(Int32Array.of(CONTINUES, length).buffer), bytes]) : bytes);
    }
  } finally {
    await file.close();
  }
  const table = tableFromIPC(parts, EXACTLY);
  const { fields, metadata } = table.schema;
  const columns = fields.map((field) => {
    const geo = geoColumnOf(metadata, field.name);
    return { name: field.name, geo, ...(geo?.encoding === "WKB" ? WKB_COLUMN : arrowColumn(field)) };
  });
  const damaged = fields.find((_, index) => !hasOnlyUtf8(table.getChildAt(index).data));
  if (damaged) throw new Error(`a text in ${quoted(damaged.name)} is not UTF-8`);
  const batches = (table.children[0]?.data ?? []).map(({ length: rows }, number) => {
    const values = columns.map((_, index) => at(table.getChildAt(index).data, number));
    return { rows, values, readers: columns.map((column, index) => textReader(column, at(values, index))) };
  });
  return { columns, metadata, batches };
}
