/**
 * The bodies of the join's records. Properties are one map in PackStream on both sides, as a server sends them.
 *
 * - A row of the fold: its number, its group, its ends as ordinals, its `Role`, and its properties.
 * - A stored row: a byte that is 1 in its first record, its id, its labels or its type, and its properties.
 *
 * An edge's identity is the ids of its ends, as two doubles.
 */
import type { Column } from "../plan/plan.js";
import type { Cells } from "../staging/cells.js";
import { forEachEntry } from "../values/encoding.js";
import { MAP, PackWriter } from "../values/packstream.js";
import { writeText, writeValue } from "../values/sink.js";
import { HEADER_BYTES, type Records, type RunWriter } from "./hashjoin.js";

/** A topic's edge is from a `NEW` message, or from one that was `LOADED` before. A `MARK` has its JSON in place of properties. */
export const [PLAIN, NEW, LOADED, MARK] = [0, 1, 2, 3];
const WANTED_BYTES = 21;

/** `properties`, `names` and `id` are places in the records. */
export interface WantedRow {
  record: number;
  /** Among all the rows of its kind that are compared. */
  number: number;
  group: number;
  /** A node's own ordinal. */
  source: number;
  target: number;
  role: number;
  properties: number;
}

export interface StoredRow {
  record: number;
  isFirst: boolean;
  id: number;
  names: number;
  properties: number;
}

export function beginWanted(
  out: RunWriter,
  number: number,
  { group, source, target }: { group: number; source: number; target: number },
  role: number,
): void {
  const place = out.beginRecord(WANTED_BYTES);
  const { view } = out;
  view.setFloat64(place, number, true);
  view.setInt32(place + 8, group, true);
  view.setInt32(place + 12, source, true);
  view.setInt32(place + 16, target, true);
  view.setUint8(place + 20, role);
}

export function wantedAt({ view }: Records, record: number): WantedRow {
  const place = record + HEADER_BYTES;
  return {
    record,
    number: view.getFloat64(place, true),
    group: view.getInt32(place + 8, true),
    source: view.getInt32(place + 12, true),
    target: view.getInt32(place + 16, true),
    role: view.getUint8(place + 20),
    properties: place + WANTED_BYTES,
  };
}

export function beginStored(out: RunWriter, isFirst: boolean, bytes: Buffer, start: number, end: number): void {
  const place = out.beginRecord(1);
  out.buffer[place] = Number(isFirst);
  out.append(bytes, start, end);
}

export function storedAt({ reader, bytes }: Records, record: number): StoredRow {
  const id = record + HEADER_BYTES + 1;
  const names = reader.endOf(id);
  return { record, isFirst: bytes[id - 1] === 1, id, names, properties: reader.endOf(names) };
}

export function endEdge(out: RunWriter, source: number, target: number): void {
  out.beginIdentity();
  const place = out.take(16);
  out.view.setFloat64(place, source, true);
  out.view.setFloat64(place + 8, target, true);
  out.endRecord();
}

/** The id of an edge's source, at 0, or of its target. */
export function endOf(records: Records, record: number, end: 0 | 1): number {
  return records.view.getFloat64(records.identityOf(record) + 8 * end, true);
}

const TEXTS = new PackWriter();

export function packedText(text: string): Buffer {
  writeText(text, TEXTS);
  return Buffer.from(TEXTS.drain());
}

/** Writes the properties of rows that have these columns. */
export class PropertyWriter {
  private readonly names: (Buffer | undefined)[];

  constructor(columns: Pick<Column, "name" | "hidden">[]) {
    this.names = columns.map(({ name, hidden }) => (hidden ? undefined : packedText(name)));
  }

  write(out: PackWriter, cells: Cells[], row: number): void {
    // Its size takes four bytes, since it is known only at the end.
    const sizePlace = out.marker(MAP[1] + 2, 4);
    let size = 0;
    for (let index = 0; index < cells.length; index++) {
      const column = cells[index] as Cells;
      const name = this.names[index];
      if (!name || !column.has(row)) continue;
      if (column.type === "MAP") {
        size += writeEntries(out, column, row);
        continue;
      }
      // `append` would make a view of each name and of the rows in turn.
      const place = out.take(name.length);
      for (let byte = 0, { buffer } = out; byte < name.length; byte++) buffer[place + byte] = name[byte] as number;
      if (column.copy) column.copy(row, row + 1, out);
      else column.write(row, out);
      size++;
    }
    out.view.setUint32(sizePlace, size);
  }
}

function writeEntries(out: PackWriter, column: Cells, row: number): number {
  let size = 0;
  forEachEntry(column.json(row), (name, [type, value]) => {
    writeText(name, out);
    writeValue(type, value, out);
    size++;
  });
  return size;
}
