/**
 * A hash join on disk. Each side writes its records in runs, which are sorted into buckets by the hash of each record's
 * identity. A partition is some buckets of all the runs, so it has every record of its identities, and fits in memory.
 *
 * A record is four words, its body, and its identity. The words are its length in words, its hash, and where its
 * identity starts and ends.
 */
import { closeSync, openSync, readSync } from "node:fs";
import { appendRows, type RowsFile } from "../staging/rowsfile.js";
import { ByteWriter } from "../util/bytewriter.js";
import { PackReader } from "../values/packreader.js";
import { PackWriter } from "../values/packstream.js";

const BUCKET_BITS = 10;
export const BUCKETS: number = 1 << BUCKET_BITS;
/** A run begins with where each bucket starts, in words. */
const INDEX_WORDS = BUCKETS + 1;
const RUN_BYTES = 3 << 20;
const [LEAST_PARTITION_BYTES, MOST_PARTITION_BYTES] = [1 << 20, 1 << 24];
/** `TypedArray.set` costs more than a loop does for this many. */
const SHORT_WORDS = 48;
export const HEADER_BYTES = 16;

/** Runs of one side. */
export interface Runs {
  offsets: number[];
  /** By bucket, its words in all of them. */
  words: Float64Array;
}

export const noRuns = (): Runs => ({ offsets: [], words: new Float64Array(BUCKETS) });

export function addRuns(all: Runs, { offsets, words }: Runs): void {
  all.offsets.push(...offsets);
  for (let bucket = 0; bucket < BUCKETS; bucket++) (all.words[bucket] as number) += words[bucket] as number;
}

const wordsOf = ({ buffer, length }: ByteWriter): Int32Array =>
  new Int32Array(buffer.buffer, buffer.byteOffset, length / 4);

const SORTED = new ByteWriter();

export class RunWriter extends PackWriter {
  /** Where the open record starts. */
  private start = 0;
  private runs = noRuns();
  private ownReader = new PackReader(this.buffer);

  constructor(public file: RowsFile) {
    super();
  }

  /** For what has been written of the open record. */
  get reader(): PackReader {
    if (this.ownReader.bytes !== this.buffer) this.ownReader = new PackReader(this.buffer);
    return this.ownReader;
  }

  /** Returns the place of the body's first `bytes`. */
  beginRecord(bytes: number): number {
    this.start = this.take(HEADER_BYTES + bytes);
    return this.start + HEADER_BYTES;
  }

  beginIdentity(): void {
    this.view.setInt32(this.start + 8, this.length - this.start, true);
  }

  endRecord(): void {
    const { start, length: end } = this;
    this.take(-end & 3);
    const { view } = this;
    view.setInt32(start, (this.length - start) / 4, true);
    view.setInt32(start + 4, this.reader.hash(start + view.getInt32(start + 8, true), end), true);
    view.setInt32(start + 12, end - start, true);
    if (this.length > RUN_BYTES) this.writeRun();
  }

  /** Returns the runs since the last call. */
  finish(): Runs {
    if (this.length > 0) this.writeRun();
    const { runs } = this;
    this.runs = noRuns();
    return runs;
  }

  private writeRun(): void {
    SORTED.take(4 * INDEX_WORDS + this.length);
    const from = wordsOf(this);
    const to = wordsOf(SORTED);
    const next = new Int32Array(BUCKETS);
    for (let place = 0; place < from.length; place += from[place] as number)
      (next[(from[place + 1] as number) >>> (32 - BUCKET_BITS)] as number) += from[place] as number;
    to[0] = INDEX_WORDS;
    for (let bucket = 0; bucket < BUCKETS; bucket++) {
      (this.runs.words[bucket] as number) += next[bucket] as number;
      to[bucket + 1] = (to[bucket] as number) + (next[bucket] as number);
      next[bucket] = to[bucket] as number;
    }
    for (let place = 0; place < from.length; ) {
      const bucket = (from[place + 1] as number) >>> (32 - BUCKET_BITS);
      const end = place + (from[place] as number);
      let copy = next[bucket] as number;
      next[bucket] = copy + end - place;
      if (end - place > SHORT_WORDS) to.set(from.subarray(place, end), copy);
      else while (place < end) to[copy++] = from[place++] as number;
      place = end;
    }
    this.length = 0;
    this.runs.offsets.push(appendRows(this.file, SORTED.drain()));
  }
}

/** The buckets from `first` up to `end`, of the runs of each side. */
export interface Partition {
  first: number;
  end: number;
  sides: number[][];
}

/** Enough of them to keep so many threads at work, unless they would be tiny. */
export function partitionsOf(sides: Runs[], threads: number): Partition[] {
  const bytes = Array.from({ length: BUCKETS }, (_, bucket) =>
    sides.reduce((total, { words }) => total + 4 * (words[bucket] as number), 0),
  );
  const share = bytes.reduce((total, own) => total + own) / (16 * threads);
  const most = Math.max(LEAST_PARTITION_BYTES, Math.min(MOST_PARTITION_BYTES, share));
  const partitions: Partition[] = [];
  for (let first = 0, end = 0; first < BUCKETS; first = end) {
    let size = 0;
    while (end < BUCKETS && size < most) size += bytes[end++] as number;
    if (size > 0) partitions.push({ first, end, sides: sides.map(({ offsets }) => offsets) });
  }
  return partitions;
}

/** Records that lie end to end. Each is known by where it starts. */
export class Records {
  readonly reader: PackReader;
  readonly view: DataView;

  /** The first side's are those before `middle`. */
  constructor(
    readonly bytes: Buffer,
    private readonly middle: number = bytes.length,
  ) {
    this.reader = new PackReader(bytes);
    this.view = this.reader.view;
  }

  endOf(record: number): number {
    return record + 4 * this.view.getInt32(record, true);
  }

  identityOf(record: number): number {
    return record + this.view.getInt32(record + 8, true);
  }

  all(): number[] {
    const records: number[] = [];
    for (let record = 0; record < this.bytes.length; record = this.endOf(record)) records.push(record);
    return records;
  }

  /** `visit` gets each identity's records of each side, in lists that the next call overwrites. */
  join(visit: (first: number[], second: number[]) => void): void {
    const records = this.all();
    const next = this.chained(records);
    const first: number[] = [];
    const second: number[] = [];
    for (let head = 0; head < records.length; head++) {
      if ((next[head] as number) < 0) continue;
      while (first.length > 0) first.pop();
      while (second.length > 0) second.pop();
      for (let index = head, after = 1; after > 0; index = after) {
        const record = records[index] as number;
        (record < this.middle ? first : second).push(record);
        after = next[index] as number;
        next[index] = -1;
      }
      visit(first, second);
    }
  }

  /** By the index of each record, that of the next with its identity, or 0. */
  private chained(records: number[]): Int32Array {
    const { view, reader } = this;
    const mask = 2 ** (33 - Math.clz32(records.length)) - 1;
    const heads = new Int32Array(mask + 1);
    const next = new Int32Array(records.length);
    for (let index = records.length - 1; index >= 0; index--) {
      const record = records[index] as number;
      const hash = view.getInt32(record + 4, true);
      const start = this.identityOf(record);
      const length = record + view.getInt32(record + 12, true) - start;
      let slot = hash & mask;
      for (; heads[slot] !== 0; slot = (slot + 1) & mask) {
        const other = records[(heads[slot] as number) - 1] as number;
        if (view.getInt32(other + 4, true) !== hash) continue;
        const own = this.identityOf(other);
        if (other + view.getInt32(other + 12, true) - own === length && reader.hasEqualBytes(start, own, length)) break;
      }
      next[index] = Math.max(0, (heads[slot] as number) - 1);
      heads[slot] = index + 1;
    }
    return next;
  }
}

const PARTITION = new ByteWriter();

/** The next call overwrites them. */
export function readPartition(path: string, { first, end, sides }: Partition): Records {
  const [file, index, ends] = [openSync(path, "r"), new Int32Array(end - first + 1), [] as number[]];
  PARTITION.length = 0;
  try {
    for (const offsets of sides) {
      for (const offset of offsets) {
        readSync(file, index, 0, index.byteLength, offset + 4 * first);
        const [start, bytes] = [4 * (index[0] as number), 4 * ((index.at(-1) as number) - (index[0] as number))];
        const place = PARTITION.take(bytes);
        if (bytes > 0 && readSync(file, PARTITION.buffer, place, bytes, offset + start) < bytes)
          throw new Error(`${path} was cut short`);
      }
      ends.push(PARTITION.length);
    }
  } finally {
    closeSync(file);
  }
  return new Records(PARTITION.drain(), ends[0]);
}
