/** Reads what `PackWriter` wrote, or a server sent. */
import {
  DATE,
  DATETIME,
  DURATION,
  FALSE,
  FLOAT,
  INT_8,
  INT_64,
  LIST,
  LOCAL_DATETIME,
  LOCAL_TIME,
  MAP,
  NAMED_DATETIME,
  NULL,
  POINT_2D,
  POINT_3D,
  TEXT,
  TIME,
  TRUE,
} from "./packstream.js";
import type { ValueSink } from "./sink.js";
import type { Scalar } from "./types.js";
import { Zone } from "./zones.js";

const STRUCTURE = 0xb0;
/** The first marker of a byte array, which like a text has its size in bytes. */
const BYTES = 0xcc;
/** `Buffer.compare` costs more than a loop does for this many bytes. */
const SHORT_RUN = 128;

const STRUCTURES = new Map<number, Scalar>([
  [DATE, "DATE"],
  [LOCAL_DATETIME, "DATETIME"],
  [DATETIME, "DATETIME"],
  [NAMED_DATETIME, "DATETIME"],
  [LOCAL_TIME, "TIME"],
  [TIME, "TIME"],
  [DURATION, "DURATION"],
  [POINT_2D, "POINT"],
  [POINT_3D, "POINT"],
]);

const isOneOf = ([tiny, sized]: typeof TEXT, marker: number): boolean =>
  (marker & 0xf0) === tiny || (marker & 0xfc) === sized;

/** By marker, the bytes of a value whose marker tells them, and otherwise 0. */
const SIZES = Uint8Array.from({ length: 256 }, (_, marker) => {
  if (marker >= TEXT[0] && marker < LIST[0]) return 1 + marker - TEXT[0];
  if (marker >= INT_8 && marker <= INT_64) return 1 + 2 ** (marker - INT_8);
  if (marker === FLOAT) return 9;
  return marker < 0x80 || marker >= 0xf0 || (marker >= 0xc0 && marker <= TRUE) ? 1 : 0;
});

export class PackReader {
  place = 0;
  readonly view: DataView;

  constructor(readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Returns where the value that starts here ends. */
  endOf(start: number): number {
    const marker = this.bytes[start] as number;
    const size = SIZES[marker] as number;
    if (size > 0) return start + size;
    this.place = start;
    let count = this.size();
    if (marker >= BYTES && marker < LIST[1]) return this.place + count;
    if (isOneOf(MAP, marker)) count *= 2;
    let end = this.place + Number((marker & 0xf0) === STRUCTURE);
    for (; count > 0; count--) end += SIZES[this.bytes[end] as number] || this.endOf(end) - end;
    return end;
  }

  /** Nothing, for a value that graphfold has no type for. */
  typeAt(start: number): Scalar | "NULL" | "LIST" | "MAP" | undefined {
    const marker = this.bytes[start] as number;
    if (isOneOf(TEXT, marker)) return "STRING";
    if (marker < 0x80 || marker >= 0xf0 || (marker >= INT_8 && marker <= INT_64)) return "INT";
    if (marker === FLOAT) return "FLOAT";
    if (marker === NULL) return "NULL";
    if (marker === TRUE || marker === FALSE) return "BOOL";
    if (isOneOf(LIST, marker)) return "LIST";
    return isOneOf(MAP, marker) ? "MAP" : STRUCTURES.get(this.view.getUint16(start));
  }

  /** Of the list or the map that starts here. It leaves `place` at the first item. */
  sizeAt(start: number): number {
    this.place = start;
    return this.size();
  }

  /** For one that a double holds exactly. It leaves `place` after it. */
  integerAt(start: number): number {
    this.place = start;
    return this.integer();
  }

  /** Where a map's value under a name starts, or -1. The name is packed too. */
  find(map: number, name: Buffer): number {
    const { bytes } = this;
    for (let left = this.sizeAt(map), { place } = this; left > 0; left--) {
      let same = 0;
      while (same < name.length && bytes[place + same] === name[same]) same++;
      if (same === name.length) return place + same;
      place = this.endOf(this.endOf(place));
    }
    return -1;
  }

  hasEqualBytes(start: number, other: number, length: number): boolean {
    const { bytes, view } = this;
    if (Math.max(start, other) + length > bytes.length) return false;
    if (length > SHORT_RUN) return bytes.compare(bytes, start, start + length, other, other + length) === 0;
    let index = 0;
    for (; index + 4 <= length; index += 4)
      if (view.getInt32(start + index, true) !== view.getInt32(other + index, true)) return false;
    for (; index < length; index++) if (bytes[start + index] !== bytes[other + index]) return false;
    return true;
  }

  /** Of these bytes, in 32 bits. */
  hash(start: number, end: number): number {
    let hash = end - start;
    for (let place = start; place < end; ) {
      const isWord = place + 4 <= end;
      hash = Math.imul(hash ^ (isWord ? this.view.getInt32(place, true) : (this.bytes[place] as number)), 0x9e3779b1);
      hash ^= hash >>> 15;
      place += isWord ? 4 : 1;
    }
    return Math.imul(hash, 0x85ebca6b) ^ (hash >>> 13);
  }

  /** Gives the next value to the sink. An empty list does not tell the type of its items. */
  read(sink: ValueSink, item: Scalar): void {
    const marker = this.bytes[this.place] as number;
    if (marker === FLOAT) sink.float(this.float());
    else if (marker === INT_64) {
      sink.integer(this.view.getInt32(this.place + 1), this.view.getUint32(this.place + 5));
      this.place += 9;
    } else if (marker < 0x80 || marker >= 0xf0 || (marker >= INT_8 && marker < INT_64)) {
      const value = this.integer();
      sink.integer(value >> 31, value >>> 0);
    } else if (marker === TRUE || marker === FALSE) sink.boolean(this.bytes[this.place++] === TRUE);
    else if ((marker & 0xf0) === STRUCTURE) this.structure(sink);
    else {
      const size = this.size();
      if (marker < LIST[0] || (marker >= TEXT[1] && marker < LIST[1])) {
        this.place += size;
        sink.text(this.bytes, this.place - size, this.place);
      } else if (item === "FLOAT") sink.floats(this.floats(size));
      else {
        sink.list(item, size);
        for (let index = 0; index < size; index++) this.read(sink, item);
      }
    }
  }

  /** Of a text, a list, a map or a structure. */
  size(): number {
    const marker = this.bytes[this.place++] as number;
    if (marker < 0xc0) return marker & 15;
    const width = 1 << (marker & 3);
    const { view, place } = this;
    this.place += width;
    return width === 1 ? view.getUint8(place) : width === 2 ? view.getUint16(place) : view.getUint32(place);
  }

  /** For one that a double holds exactly. */
  private integer(): number {
    const { view, place } = this;
    const marker = view.getUint8(place);
    this.place += SIZES[marker] as number;
    if (marker < 0x80 || marker >= 0xf0) return view.getInt8(place);
    if (marker === INT_64) return 2 ** 32 * view.getInt32(place + 1) + view.getUint32(place + 5);
    return marker === INT_8
      ? view.getInt8(place + 1)
      : marker === INT_8 + 1
        ? view.getInt16(place + 1)
        : view.getInt32(place + 1);
  }

  float(): number {
    this.place += 9;
    return this.view.getFloat64(this.place - 8);
  }

  private floats(size: number): Float64Array {
    const values = new Float64Array(size);
    for (let index = 0; index < size; index++) values[index] = this.float();
    return values;
  }

  private structure(sink: ValueSink): void {
    const kind = this.view.getUint16(this.place);
    this.place += 2;
    const first = this.integer();
    if (kind === DATE) sink.date(first);
    else if (kind === DATETIME || kind === LOCAL_DATETIME || kind === NAMED_DATETIME) {
      // Memgraph sends a time before 1970 with its seconds rounded up and a negative fraction.
      const fraction = this.integer();
      const second = fraction < 0 ? first - 1 : first;
      const nanosecond = fraction < 0 ? fraction + 1e9 : fraction;
      if (kind === NAMED_DATETIME) {
        const size = this.size();
        const zone = this.bytes.toString("latin1", this.place, this.place + size);
        this.place += size;
        sink.dateTime(second, nanosecond, Zone.named(zone)?.offsetAt(second) ?? 0, zone);
      } else sink.dateTime(second, nanosecond, kind === DATETIME ? this.integer() : undefined);
    } else if (kind === TIME || kind === LOCAL_TIME)
      sink.time({
        second: Math.floor(first / 1e9),
        nanosecond: first % 1e9,
        offset: kind === TIME ? this.integer() : undefined,
      });
    else if (kind === DURATION)
      sink.duration({ months: first, days: this.integer(), seconds: this.integer(), nanoseconds: this.integer() });
    else sink.point({ srid: first, coordinates: Array.from(this.floats(kind === POINT_2D ? 2 : 3)) });
  }
}
