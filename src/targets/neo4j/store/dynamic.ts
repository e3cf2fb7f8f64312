import { copyBytes } from "../../../duckdb/vectors.js";
import { ByteWriter } from "../../../util/bytewriter.js";
import { NONE, RecordFile, rebase, recordSize, reserve, type StoreFiles, type StoreName } from "./records.js";

export const DYNAMIC_STORES = ["labelLists", "strings", "arrays", "labelNames", "typeNames", "keyNames"] as const;
/** Flags, a length of three bytes, and the next record. */
const HEADER = 8;
const [IN_USE, CONTINUES] = [0x10, 0x80];

/** Values of any length, each as a chain of records. Their ids count from 0 until they are written. */
export class DynamicRecords {
  private readonly out = new ByteWriter();
  private readonly size: number;

  constructor(private readonly name: (typeof DYNAMIC_STORES)[number]) {
    this.size = recordSize(name);
  }

  get bytes(): number {
    return this.out.length;
  }

  /** Returns the chain's first record. The value is not empty. */
  add(value: Uint8Array, start = 0, end: number = value.length): number {
    const { out, size } = this;
    const first = out.length / size;
    for (let from = start, id = first; from < end; id++) {
      const length = Math.min(size - HEADER, end - from);
      const place = out.take(size);
      out.view.setUint32(place, ((id > first ? IN_USE | CONTINUES : IN_USE) << 24) | length);
      out.view.setUint32(place + 4, from + length < end ? id + 1 : NONE);
      copyBytes(value, from, from + length, out.buffer, place + HEADER);
      from += length;
      if (from === end) out.buffer.fill(0, place + HEADER + length, place + size);
    }
    return first;
  }

  /** Returns what to add to the ids that `add` gave. */
  flush(files: StoreFiles): number {
    const { out, size, name } = this;
    const base = reserve(files, name, out.length / size);
    for (let place = 4; place < out.length; place += size) rebase(out.view, place, base);
    new RecordFile(files.folder, name).write(base, out.drain());
    return base;
  }
}

/** For a file of the default record size. */
export function readChain(folder: string, name: StoreName, first: number): Buffer {
  const [file, parts]: [RecordFile, Buffer[]] = [new RecordFile(folder, name), []];
  for (let id = first; id !== NONE; ) {
    const record = file.read(id, 1);
    parts.push(record.subarray(HEADER, HEADER + record.readUIntBE(1, 3)));
    id = record.readUInt32BE(4);
  }
  return Buffer.concat(parts);
}
