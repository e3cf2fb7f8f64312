import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { setImmediate as tick } from "node:timers/promises";
import { GraphfoldError } from "../../../util/errors.js";
import { at, range } from "../../../util/lists.js";
import { INTEGER_BYTES, MAGIC, MARKERS } from "./encoder.js";
import { HEADER_BYTES, type Offsets, type SnapshotBatch, sectionsOf } from "./sections.js";

class Damage extends Error {}

/** Walks part of a snapshot as the server will. */
class Cursor {
  place = 0;
  private readonly view: DataView;

  constructor(private readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  expect(marker: number): void {
    if (this.bytes[this.place++] !== marker) throw new Damage();
  }

  number(marker: number = MARKERS.integer): number {
    this.expect(marker);
    this.place += 8;
    if (this.place > this.bytes.length) throw new Damage();
    return this.view.getUint32(this.place - 8, true) + 2 ** 32 * this.view.getInt32(this.place - 4, true);
  }

  /** A number that names one of `count` things. */
  id(count: number): void {
    if (!(this.number() >>> 0 < count)) throw new Damage();
  }

  text(): void {
    const length = this.number(MARKERS.text);
    this.place += length;
  }

  value(): void {
    this.expect(MARKERS.value);
    const marker = this.bytes[this.place];
    if (marker === MARKERS.integer || marker === MARKERS.float) this.place += INTEGER_BYTES;
    else if (marker === MARKERS.text) this.text();
    else if (marker === MARKERS.boolean) this.place += 2;
    else if (marker === MARKERS.temporal) this.place += 1 + 2 * INTEGER_BYTES;
    else if (marker === MARKERS.point2d) this.place += 1 + 3 * INTEGER_BYTES;
    else if (marker === MARKERS.point3d) this.place += 1 + 4 * INTEGER_BYTES;
    else if (marker === MARKERS.zoned) {
      this.place += 1 + 2 * INTEGER_BYTES;
      if (this.bytes[this.place] === MARKERS.text) this.text();
      else this.number();
    } else for (let items = this.number(MARKERS.list); items > 0; items--) this.value();
  }

  properties(names: number): void {
    for (let left = this.number(); left > 0; left--) {
      this.id(names);
      this.value();
    }
  }
}

async function walk(file: number, expected: Record<"edges" | "vertices", number>, signal: AbortSignal): Promise<void> {
  const { size } = fstatSync(file);
  let buffer = Buffer.alloc(0);
  const read = (start: number, end: number): Cursor => {
    if (!(start <= end && end <= size)) throw new Damage();
    if (buffer.length < end - start) buffer = Buffer.allocUnsafe(Math.ceil(1.25 * (end - start)));
    return new Cursor(buffer.subarray(0, readSync(file, buffer, 0, end - start, start)));
  };
  const header = read(0, HEADER_BYTES);
  if (buffer.toString("latin1", 0, MAGIC.length) !== MAGIC) throw new Damage();
  header.place = MAGIC.length + 8;
  header.expect(MARKERS.offsets);
  const sections = sectionsOf(buffer.readUInt32LE(MAGIC.length));
  const offsets = Object.fromEntries(sections.map((section) => [section, header.number()])) as Offsets;
  const tail = read(offsets.indexes, size);
  const seek = (section: keyof Offsets): Cursor => Object.assign(tail, { place: offsets[section] - offsets.indexes });
  for (const section of sections)
    if (section in MARKERS) seek(section).expect(MARKERS[section as keyof typeof MARKERS]);
  seek("names").expect(MARKERS.names);
  const names = tail.number();
  const batchesOf = (section: keyof Offsets): SnapshotBatch[] => {
    const batches: SnapshotBatch[] = [];
    for (let left = seek(section).number(); left > 0; left--)
      batches.push({ offset: tail.number(), count: tail.number() });
    return batches;
  };
  const [edges, vertices] = [batchesOf("edgeBatches"), batchesOf("vertexBatches")];
  const all = [...edges, ...vertices];
  const found = { edges: 0, vertices: 0, ends: 0 };
  for (const index of range(all.length)) {
    const { offset, count } = at(all, index);
    const end = all[index + 1]?.offset ?? offsets.indexes;
    const cursor = read(offset, end);
    for (let left = count; left > 0; left--) {
      const isEdge = index < edges.length;
      cursor.expect(isEdge ? MARKERS.edge : MARKERS.vertex);
      if (cursor.number() !== (isEdge ? found.edges++ : found.vertices++)) throw new Damage();
      for (let labels = isEdge ? 0 : cursor.number(); labels > 0; labels--) cursor.id(names);
      cursor.properties(names);
      for (let sides = isEdge ? 0 : 2; sides > 0; sides--) {
        for (let degree = cursor.number(); degree > 0; degree--, found.ends++) {
          cursor.id(expected.edges);
          cursor.id(expected.vertices);
          cursor.id(names);
        }
      }
    }
    if (cursor.place !== end - offset) throw new Damage();
    await tick(undefined, { signal });
  }
  if (found.edges !== expected.edges || found.vertices !== expected.vertices || found.ends !== 2 * expected.edges)
    throw new Damage();
}

/** Memgraph empties its database before it reads a snapshot, so every record is read back from the file first. */
export async function checkSnapshot(
  path: string,
  expected: Record<"edges" | "vertices", number>,
  signal: AbortSignal,
): Promise<void> {
  const file = openSync(path, "r");
  try {
    await walk(file, expected, signal);
  } catch (error) {
    if (!(error instanceof Damage)) throw error;
    throw new GraphfoldError("stopped", `${path} does not hold what was written to it. Check its disk.`);
  } finally {
    closeSync(file);
  }
}
