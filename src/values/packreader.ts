/** Reads what `PackWriter` wrote. */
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
  NAMED_DATETIME,
  POINT_2D,
  TEXT,
  TIME,
  TRUE,
} from "./packstream.js";
import type { ValueSink } from "./sink.js";
import type { Scalar } from "./types.js";
import { Zone } from "./zones.js";

const STRUCTURE = 0xb0;

/** By marker, the bytes of a value whose marker tells them, and otherwise 0. */
const SIZES = Uint8Array.from({ length: 256 }, (_, marker) => {
  if (marker >= TEXT[0] && marker < LIST[0]) return 1 + marker - TEXT[0];
  if (marker >= INT_8 && marker <= INT_64) return 1 + 2 ** (marker - INT_8);
  if (marker === FLOAT) return 9;
  return marker < 0x80 || marker >= 0xf0 || (marker >= 0xc0 && marker <= TRUE) ? 1 : 0;
});

export class PackReader {
  place = 0;
  private readonly view: DataView;

  constructor(readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Returns where the value that starts here ends. */
  endOf(start: number): number {
    const marker = this.bytes[start] as number;
    const size = SIZES[marker] as number;
    if (size > 0) return start + size;
    this.place = start;
    const count = this.size();
    if (marker >= TEXT[1] && marker < LIST[1]) return this.place + count;
    let end = this.place + Number((marker & 0xf0) === STRUCTURE);
    // A list's items are of one type, and floats all have one size.
    if (count > 0 && this.bytes[end] === FLOAT) return end + 9 * count;
    for (let item = 0; item < count; item++) end = this.endOf(end);
    return end;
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

  /** Of a text, a list or a structure. */
  private size(): number {
    const marker = this.bytes[this.place++] as number;
    if (marker < 0xc0) return marker & 15;
    const width = 1 << (marker & 3);
    this.place += width;
    return this.bytes.readUIntBE(this.place - width, width);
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

  private float(): number {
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
    else if (kind === DATETIME) sink.dateTime(first, this.integer(), this.integer());
    else if (kind === LOCAL_DATETIME) sink.dateTime(first, this.integer(), undefined);
    else if (kind === NAMED_DATETIME) {
      const [nanosecond, size] = [this.integer(), this.size()];
      const zone = this.bytes.toString("latin1", this.place, this.place + size);
      this.place += size;
      sink.dateTime(first, nanosecond, Zone.named(zone)?.offsetAt(first) ?? 0, zone);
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
