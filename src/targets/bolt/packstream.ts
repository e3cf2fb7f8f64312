import type { Row } from "../../staging/shards.js";
import { forEachEntry, type Json } from "../../values/encoding.js";
import { PackWriter } from "../../values/packstream.js";
import { writeText, writeValue } from "../../values/sink.js";
import type { ValueType } from "../../values/types.js";

/** A statement's columns. The driver would make a closure for each value, and objects for each integer or date. */
export class PackStream extends PackWriter {
  /** The last of the rows' columns had a time before 1970 without a zone. */
  hasEarlyTime = false;

  /** The values as a list. The next call overwrites these bytes. */
  column(type: ValueType, values: Json[]): Buffer {
    this.list("INT", values.length);
    for (const value of values) this.value(type, value);
    return this.drain();
  }

  /** The same for one of the rows' own columns. Packed values are copied, unless `hasEarlyTime` must be known. */
  rowColumn(type: ValueType, rows: Row[], column: number, findsEarlyTimes = false): Buffer {
    this.hasEarlyTime = false;
    this.list("INT", rows.length);
    for (const row of rows) {
      const cells = row.cells?.[column];
      const place = row.place as number;
      if (!cells) this.value(type, row.values[column] ?? null);
      else if (cells.copy && !findsEarlyTimes) cells.copy(place, this);
      else if (type !== "MAP" && cells.has(place)) cells.write(place, this);
      else this.value(type, cells.json(place));
    }
    return this.drain();
  }

  override dateTime(epochSecond: number, nanosecond: number, offsetSeconds: number | undefined, zone?: string): void {
    this.hasEarlyTime ||= epochSecond < 0 && offsetSeconds === undefined;
    super.dateTime(epochSecond, nanosecond, offsetSeconds, zone);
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
