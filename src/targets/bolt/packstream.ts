import type { Cells } from "../../staging/cells.js";
import type { Row } from "../../staging/shards.js";
import { forEachEntry, type Json } from "../../values/encoding.js";
import { PackWriter } from "../../values/packstream.js";
import { writeInteger, writeText, writeValue } from "../../values/sink.js";
import type { ValueType } from "../../values/types.js";

/** A statement's columns. The driver would make a closure for each value, and objects for each integer or date. */
export class PackStream extends PackWriter {
  /** The last of the rows' columns had a time before 1970 without a zone. */
  hasEarlyTime = false;
  private readonly runEnds = new WeakMap<Row[], Int32Array>();

  /** A list of an integer for each row, or a null. The next call overwrites these bytes. */
  integers<R>(rows: R[], read: (row: R) => number | undefined): Buffer {
    this.list("INT", rows.length);
    for (let index = 0; index < rows.length; index++) {
      const value = read(rows[index] as R);
      if (value === undefined) this.missing();
      else writeInteger(value, this);
    }
    return this.drain();
  }

  /** The same for one of the rows' own columns. Packed values are copied, unless `hasEarlyTime` must be known. */
  rowColumn(type: ValueType, rows: Row[], column: number, findsEarlyTimes = false): Buffer {
    const runEnds = this.runEndsOf(rows);
    this.hasEarlyTime = false;
    this.list("INT", rows.length);
    for (let index = 0; index < rows.length; ) {
      const row = rows[index++] as Row;
      const cells = row.cells[column] as Cells;
      const { place } = row;
      if (cells.copy && !findsEarlyTimes) {
        const first = index - 1;
        index = runEnds[first] as number;
        cells.copy(place, place + index - first, this);
      } else if (type !== "MAP" && cells.has(place)) cells.write(place, this);
      else this.value(type, cells.json(place));
    }
    return this.drain();
  }

  override dateTime(epochSecond: number, nanosecond: number, offsetSeconds: number | undefined, zone?: string): void {
    this.hasEarlyTime ||= epochSecond < 0 && offsetSeconds === undefined;
    super.dateTime(epochSecond, nanosecond, offsetSeconds, zone);
  }

  /** For each row, where the rows end that follow it in its cells too. All columns of a statement share the answer. */
  private runEndsOf(rows: Row[]): Int32Array {
    const known = this.runEnds.get(rows);
    if (known) return known;
    const ends = new Int32Array(rows.length);
    for (let index = rows.length - 1; index >= 0; index--) {
      const row = rows[index] as Row;
      const next = index + 1 < rows.length && rows[index + 1];
      const isFollowed = next && next.cells === row.cells && next.place === row.place + 1;
      ends[index] = isFollowed ? (ends[index + 1] as number) : index + 1;
    }
    this.runEnds.set(rows, ends);
    return ends;
  }

  private value(type: ValueType, value: Json): void {
    if (type === "MAP") this.entries(value ?? []);
    else if (value === null) this.missing();
    else writeValue(type, value, this);
  }

  private entries(entries: Json): void {
    this.map(Array.isArray(entries) ? entries.length / 2 : Object.keys(Object(entries)).length);
    forEachEntry(entries, (name, tagged) => {
      writeText(name, this);
      writeValue(tagged[0], tagged[1], this);
    });
  }
}
