/**
 * Worker threads cannot share a DuckDB, so they hand it their columns as Parquet files: plain and uncompressed, which
 * costs about a copy on each side. The libraries that write Parquet want a JavaScript value for each cell.
 */
import { closeSync, openSync, writeFileSync } from "node:fs";
import { ByteWriter } from "../util/bytewriter.js";
import { atPath } from "../util/errors.js";
import { at } from "../util/lists.js";
import { type Struct, thrift, varint } from "./thrift.js";
import type { Batch, Vector } from "./vectors.js";

export interface ParquetColumn {
  name: string;
  /** DuckDB's name for it. A list's items are never NULL. */
  type: string;
}

/** By DuckDB's name, Parquet's physical type and its converted type. */
const TYPES: Record<string, [physical: number, converted?: number]> = {
  BOOLEAN: [0],
  INTEGER: [1],
  DATE: [1, 6],
  BIGINT: [2],
  DOUBLE: [5],
  BLOB: [6],
  VARCHAR: [6, 0],
};
const [REQUIRED, OPTIONAL, REPEATED] = [0, 1, 2];
const [PLAIN, RLE, LIST] = [0, 3, 3];
const MAGIC = Buffer.from("PAR1");

const isList = (type: string): boolean => type.endsWith("[]");
const typesOf = (type: string): [number, number?] => TYPES[type.replace("[]", "")] as [number, number?];

function schemaOf({ name, type }: ParquetColumn): Struct[] {
  const [physical, converted] = typesOf(type);
  if (!isList(type)) return [{ 1: physical, 3: OPTIONAL, 4: name, 6: converted }];
  return [
    { 3: OPTIONAL, 4: name, 5: 1, 6: LIST },
    { 3: REPEATED, 4: "list", 5: 1 },
    { 1: physical, 3: REQUIRED, 4: "element", 6: converted },
  ];
}

function writeBits(values: Uint8Array, width: 1 | 2, page: ByteWriter): void {
  const start = page.take(width * Math.ceil(values.length / 8));
  const bytes = page.buffer.fill(0, start, page.length);
  for (let index = width === 1 ? values.indexOf(1) >>> 0 : 0; index < values.length; index++)
    (bytes[start + ((index * width) >> 3)] as number) |= (values[index] as number) << ((index * width) & 7);
}

/** As one run: of a repeated level if they are all the same, and otherwise bit-packed. */
function writeLevels(levels: Uint8Array, width: 1 | 2, page: ByteWriter): void {
  const [start, header] = [page.take(4), [] as number[]];
  const isRepeated = width === 1 && !levels.includes(1 - (levels[0] as number));
  varint(isRepeated ? 2 * levels.length : 2 * Math.ceil(levels.length / 8) + 1, header);
  for (const byte of header) page.marker(byte, 0);
  if (isRepeated) page.marker(levels[0] as number, 0);
  else writeBits(levels, width, page);
  page.view.setUint32(start, page.length - start - 4, true);
}

/** Returns the number of levels. A missing list and an empty one each take one, and any other one for each item. */
function writeListLevels({ valid, starts, items }: Vector, page: ByteWriter): number {
  const most = valid.length + (items as Vector).valid.length;
  const [repetition, definition] = [new Uint8Array(most).fill(1), new Uint8Array(most).fill(2)];
  let count = 0;
  for (let row = 0; row < valid.length; row++) {
    const size = (starts?.[row + 1] as number) - (starts?.[row] as number);
    repetition[count] = 0;
    if (size === 0) definition[count] = valid[row] as number;
    count += size || 1;
  }
  writeLevels(repetition.subarray(0, count), 1, page);
  writeLevels(definition.subarray(0, count), 2, page);
  return count;
}

function writeTexts({ valid, bytes }: Vector, starts: Int32Array, page: ByteWriter): void {
  const first = starts[0] as number;
  for (let row = valid.indexOf(1) >>> 0; row < valid.length; row++) {
    if (!valid[row]) continue;
    const start = (starts[row] as number) - first;
    const end = (starts[row + 1] as number) - first;
    const place = page.take(4);
    page.view.setUint32(place, end - start, true);
    page.append(bytes, start, end);
  }
}

function writeValues(vector: Vector, type: string, page: ByteWriter): void {
  const { valid, bytes, starts } = vector;
  if (starts) writeTexts(vector, starts, page);
  else if (type.startsWith("BOOLEAN"))
    writeBits(valid.includes(0) ? bytes.filter((_, row) => valid[row]) : bytes, 1, page);
  else {
    const width = bytes.length / valid.length;
    for (let start = valid.indexOf(1); start >= 0; ) {
      const end = valid.indexOf(0, start) >>> 0;
      page.append(bytes, start * width, Math.min(end, valid.length) * width);
      start = valid.indexOf(1, end);
    }
  }
}

const PAGE = new ByteWriter();

/** Each batch is a row group. */
export function writeParquet(path: string, columns: ParquetColumn[], batches: Iterable<Batch>): void {
  const file = openSync(path, "w");
  let [size, total] = [0, 0];
  const append = (bytes: Buffer): void => {
    writeFileSync(file, bytes);
    size += bytes.length;
  };
  const writeChunk = ({ name, type }: ParquetColumn, vector: Vector): Struct => {
    PAGE.length = 0;
    if (!vector.items) writeLevels(vector.valid, 1, PAGE);
    const count = vector.items ? writeListLevels(vector, PAGE) : vector.valid.length;
    writeValues(vector.items ?? vector, type, PAGE);
    const start = BigInt(size);
    append(thrift({ 1: 0, 2: PAGE.length, 3: PAGE.length, 5: { 1: count, 2: PLAIN, 3: RLE, 4: RLE } }));
    append(PAGE.drain());
    const [bytes, names] = [BigInt(size) - start, isList(type) ? [name, "list", "element"] : [name]];
    const about = { 1: typesOf(type)[0], 2: [PLAIN, RLE], 3: names, 4: 0, 5: BigInt(count), 6: bytes, 7: bytes };
    return { 2: start, 3: { ...about, 9: start } };
  };
  try {
    append(MAGIC);
    const groups: Struct[] = [];
    for (const { rows, vectors } of batches) {
      if (rows === 0) continue;
      const start = size;
      const chunks = columns.map((column, index) => writeChunk(column, at(vectors, index)));
      groups.push({ 1: chunks, 2: BigInt(size - start), 3: BigInt(rows) });
      total += rows;
    }
    const schema = [{ 4: "rows", 5: columns.length }, ...columns.flatMap(schemaOf)];
    const footer = thrift({ 1: 1, 2: schema, 3: BigInt(total), 4: groups });
    append(Buffer.concat([footer, Buffer.from(Uint32Array.of(footer.length).buffer), MAGIC]));
  } catch (error) {
    atPath(path)(error as Error);
  } finally {
    closeSync(file);
  }
}
