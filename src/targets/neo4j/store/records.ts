/** The record files of Neo4j's format record-aligned-1.1. Fields are big-endian. */
import { closeSync, constants, openSync } from "node:fs";
import { join } from "node:path";
import { readRange, writeAt } from "../../../staging/files.js";
import { ByteWriter } from "../../../util/bytewriter.js";
import { refuse } from "../../../util/errors.js";
import { figure } from "../../../util/wording.js";

export const PAGE = 8192;
/** The pointer to no record. */
export const NONE = 0xffffffff;

/** Each file's name after `neostore.`, and the size of its records. */
const STORES = {
  nodes: ["nodestore.db", 15],
  labelLists: ["nodestore.db.labels", 64],
  relationships: ["relationshipstore.db", 34],
  groups: ["relationshipgroupstore.db", 25],
  properties: ["propertystore.db", 41],
  strings: ["propertystore.db.strings", 128],
  arrays: ["propertystore.db.arrays", 128],
  labels: ["labeltokenstore.db", 5],
  labelNames: ["labeltokenstore.db.names", 38],
  types: ["relationshiptypestore.db", 5],
  typeNames: ["relationshiptypestore.db.names", 38],
  keys: ["propertystore.db.index", 9],
  keyNames: ["propertystore.db.index.keys", 38],
  schema: ["schemastore.db", 8],
} as const;
export type StoreName = keyof typeof STORES;
export const STORE_NAMES = Object.keys(STORES) as StoreName[];

export function recordSize(name: StoreName): number {
  return STORES[name][1];
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** New buffers for gigabytes of records would keep the garbage collector busy. */
const PAGES = new ByteWriter();

/** No record crosses a page's end. Callers see them end to end, without the gaps that this leaves. */
export class RecordFile {
  readonly path: string;
  readonly size: number;
  private readonly perPage: number;

  constructor(folder: string, name: StoreName) {
    this.path = join(folder, `neostore.${STORES[name][0]}`);
    this.size = recordSize(name);
    this.perPage = Math.floor(PAGE / this.size);
  }

  /** For `read`. The records may begin and end in the middle of a page. */
  roomFor(count: number): Buffer {
    return Buffer.allocUnsafe(this.bytesFor(count) + PAGE);
  }

  /** Of a file with this many records. */
  bytesFor(count: number): number {
    return PAGE * Math.max(1, Math.ceil(count / this.perPage));
  }

  /** A pass over the whole file gives the same `room` each time, which must hold the records' pages. */
  read(first: number, count: number, room?: Buffer): Buffer {
    const paged = readRange(this.path, this.offsetOf(first), this.span(first, count), room);
    this.eachPage(first, count, (place, start, end) => paged.copyWithin(start, place, place + end - start));
    return paged.subarray(0, count * this.size);
  }

  /** Threads may write different records at once. */
  write(first: number, records: Uint8Array): void {
    const count = records.length / this.size;
    if (count === 0) return;
    PAGES.take(this.span(first, count));
    const paged = PAGES.drain().fill(0);
    this.eachPage(first, count, (place, start, end) => paged.set(records.subarray(start, end), place));
    const file = openSync(this.path, constants.O_WRONLY | constants.O_CREAT);
    try {
      writeAt(file, paged, this.offsetOf(first));
    } finally {
      closeSync(file);
    }
  }

  private offsetOf(id: number): number {
    return Math.floor(id / this.perPage) * PAGE + (id % this.perPage) * this.size;
  }

  private span(first: number, count: number): number {
    return this.offsetOf(first + count - 1) + this.size - this.offsetOf(first);
  }

  /** Gives each page's records: their `place` in the span, and their `start` and `end` without gaps. */
  private eachPage(first: number, count: number, visit: (place: number, start: number, end: number) => void): void {
    for (let done = 0; done < count; ) {
      const next = Math.min(count, done + this.perPage - ((first + done) % this.perPage));
      visit(this.offsetOf(first + done) - this.offsetOf(first), done * this.size, next * this.size);
      done = next;
    }
  }
}

/** A store that is being written. Plain data, which threads share. */
export interface StoreFiles {
  folder: string;
  /** For each file, the first id that nobody has taken. */
  highIds: BigInt64Array;
}

export function newStoreFiles(folder: string): StoreFiles {
  return { folder, highIds: new BigInt64Array(new SharedArrayBuffer(8 * STORE_NAMES.length)) };
}

/** Returns the first of `count` new ids, all of which must be filled: the id files list none as free. */
export function reserve({ highIds }: StoreFiles, name: StoreName, count: number): number {
  const first = Number(Atomics.add(highIds, STORE_NAMES.indexOf(name), BigInt(count)));
  if (first + count > NONE)
    refuse(`graphfold writes at most ${figure(NONE)} records of ${name} to a store. Add --importer neo4j-admin.`);
  return first;
}

export function highId(files: StoreFiles, name: StoreName): number {
  return reserve(files, name, 0);
}

/** Returns the first one's id. */
export function append(files: StoreFiles, name: StoreName, records: Uint8Array): number {
  const first = reserve(files, name, records.length / recordSize(name));
  new RecordFile(files.folder, name).write(first, records);
  return first;
}

/** Adds `base` to the pointer at this place, unless it is to no record. */
export function rebase(view: DataView, place: number, base: number): void {
  const id = view.getUint32(place);
  if (id !== NONE) view.setUint32(place, base + id);
}
