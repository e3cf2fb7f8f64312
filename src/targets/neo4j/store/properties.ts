import type { PropertySink } from "../../../staging/properties.js";
import { ByteWriter } from "../../../util/bytewriter.js";
import type { Duration, Point, Time } from "../../../values/canonical.js";
import type { Scalar } from "../../../values/types.js";
import { type Alphabet, narrowestAlphabet, UTF_8 } from "./alphabets.js";
import { ArrayEncoder, NUMBERS_HEADER, TEMPORALS, TYPES, tableOf } from "./arrays.js";
import { DynamicRecords } from "./dynamic.js";
import { narrowed } from "./narrowing.js";
import { NONE, RecordFile, rebase, recordSize, reserve, type StoreFiles } from "./records.js";
import { ZONE_IDS } from "./zoneids.js";

const SIZE = recordSize("properties");
const [PREVIOUS, NEXT, BLOCKS] = [1, 5, 9];
const BLOCKS_IN_RECORD = 4;
const RECORD_BITS = 64 * BLOCKS_IN_RECORD;
/** The bit at which a short text's characters begin, and that for a short array's items. */
const [TEXT_START, ITEMS_START] = [39, 44];
const MOST_SHORT_TEXT = 54;
const MOST_SHORT_ITEMS = 63;

/**
 * Properties as chains of records, one chain for each row. A value has one to four blocks of 64 bits. From the lowest,
 * the first has 24 bits for the key, 4 for the type, and 36 that depend on the type. Ids count from 0 until `flush`.
 */
export class PropertyEncoder implements PropertySink {
  private readonly out = new ByteWriter();
  private readonly array = new ArrayEncoder((payload) => this.addArray(payload));
  /** `places` has two numbers for each value: where its block is, and its first record. */
  private readonly strings = { records: new DynamicRecords("strings"), places: [] as number[] };
  private readonly arrays = { records: new DynamicRecords("arrays"), places: [] as number[] };
  private first = NONE;
  private usedBlocks = BLOCKS_IN_RECORD;
  private keyId = 0;

  /** Of all that waits for `flush`. */
  get bytes(): number {
    return this.out.length + this.strings.records.bytes + this.arrays.records.bytes;
  }

  /** Returns the first record of the properties since the last call, or `NONE`. */
  endRow(): number {
    const { first } = this;
    this.first = NONE;
    this.usedBlocks = BLOCKS_IN_RECORD;
    return first;
  }

  /** Between rows. Returns what to add to the ids that `endRow` gave. */
  flush(files: StoreFiles): number {
    const { view, length } = this.out;
    for (const { records, places } of [this.strings, this.arrays]) {
      const base = records.flush(files);
      for (let index = 0; index < places.length; index += 2) {
        const place = places[index] as number;
        const id = base + (places[index + 1] as number);
        view.setUint32(place, id >>> 4);
        view.setUint32(place + 4, view.getUint32(place + 4) | (id << 28));
      }
      places.length = 0;
    }
    const base = reserve(files, "properties", length / SIZE);
    for (let place = 0; place < length; place += SIZE) {
      rebase(view, place + PREVIOUS, base);
      rebase(view, place + NEXT, base);
    }
    new RecordFile(files.folder, "properties").write(base, this.out.drain());
    return base;
  }

  key(id: number): void {
    this.keyId = id;
  }

  boolean(value: boolean): void {
    if (this.array.left > 0) this.array.boolean(value);
    else this.block(1, TYPES.boolean, value ? 1 : 0, 0);
  }

  integer(high: number, low: number): void {
    if (this.array.left > 0) this.array.integer(high, low);
    // One block holds 35 bits, with no sign.
    else if (high >= 0 && high < 8) this.block(1, TYPES.long, 1 | ((low & 7) << 1), (high << 29) | (low >>> 3));
    else this.setHalves(this.block(2, TYPES.long, 0, 0) + 8, high, low);
  }

  float(value: number): void {
    if (this.array.left > 0) this.array.float(value);
    else {
      const place = this.block(2, TYPES.double, 0, 0);
      this.out.view.setFloat64(place + 8, value);
    }
  }

  text(utf8: Uint8Array, start: number, end: number): void {
    if (this.array.left > 0) this.array.text(utf8, start, end);
    else if (end - start > MOST_SHORT_TEXT || !this.addShortText(utf8, start, end))
      this.strings.places.push(this.block(1, TYPES.string, 0, 0), this.strings.records.add(utf8, start, end));
  }

  date(epochDay: number): void {
    if (this.array.left > 0) this.array.date(epochDay);
    else if (epochDay >= 0) this.block(1, TYPES.temporal, TEMPORALS.date, 1 | (epochDay << 1));
    else this.setLong(this.block(2, TYPES.temporal, TEMPORALS.date, 0) + 8, epochDay);
  }

  dateTime(epochSecond: number, nanosecond: number, offsetSeconds: number | undefined, zone?: string): void {
    if (this.array.left > 0) this.array.dateTime(epochSecond, nanosecond, offsetSeconds, zone);
    else if (offsetSeconds === undefined)
      this.setLong(this.block(2, TYPES.temporal, TEMPORALS.local, nanosecond) + 8, epochSecond);
    else {
      const place = this.block(3, TYPES.temporal, TEMPORALS.zoned, (zone ? 0 : 1) | (nanosecond << 1));
      this.setLong(place + 8, epochSecond);
      this.setLong(place + 16, zone ? (ZONE_IDS.get(zone) as number) : offsetSeconds);
    }
  }

  time(time: Time): void {
    const { second, nanosecond, offset = 0 } = time;
    const kind = time.offset === undefined ? TEMPORALS.localTime : TEMPORALS.time;
    if (this.array.left > 0) this.array.time(time);
    // It is kept in UTC, and not wrapped into one day.
    else this.setLong(this.block(2, TYPES.temporal, kind, offset) + 8, 1e9 * (second - offset) + nanosecond);
  }

  duration(duration: Duration): void {
    if (this.array.left > 0) this.array.duration(duration);
    else {
      const { months, days, seconds, nanoseconds } = duration;
      const place = this.block(4, TYPES.temporal, TEMPORALS.duration, nanoseconds);
      for (const [index, part] of [months, days, seconds].entries()) this.setLong(place + 8 * (index + 1), part);
    }
  }

  point(point: Point): void {
    if (this.array.left > 0) this.array.point(point);
    else {
      const { srid, coordinates } = point;
      const place = this.block(
        1 + coordinates.length,
        TYPES.point,
        1,
        coordinates.length | (tableOf(srid) << 4) | (srid << 8),
      );
      for (const [index, value] of coordinates.entries()) this.out.view.setFloat64(place + 8 * (index + 1), value);
    }
  }

  list(item: Scalar, size: number): void {
    this.array.list(item, size);
  }

  floats(values: Float64Array): void {
    this.array.floats(values);
  }

  /** A schema rule's settings must have 32 bits. */
  int(value: number): void {
    this.block(1, TYPES.int, value & 15, value >>> 4);
  }

  /** So must its ids. */
  ints(values: number[]): void {
    this.array.ints(values);
  }

  private addArray(wide: Uint8Array): void {
    const payload = narrowed(wide);
    const type = payload[0] as number;
    const width = payload[2] as number;
    const bits = 8 * (payload.length - NUMBERS_HEADER - 1) + (payload[1] as number);
    const isPrimitive = type === TYPES.boolean || type === TYPES.long || type === TYPES.double;
    if (isPrimitive && ITEMS_START + bits <= RECORD_BITS && bits <= MOST_SHORT_ITEMS * width) {
      const place = this.block(
        (ITEMS_START + bits + 63) >> 6,
        TYPES.shortArray,
        type,
        (bits / width) | ((width & 63) << 6),
      );
      this.addBits(place, ITEMS_START, payload, NUMBERS_HEADER, payload.length, UTF_8);
    } else this.arrays.places.push(this.block(1, TYPES.array, 0, 0), this.arrays.records.add(payload));
  }

  /** Returns whether it fits. The alphabet is in bits 28 to 32, and the length in the next six. */
  private addShortText(utf8: Uint8Array, start: number, end: number): boolean {
    const alphabet = narrowestAlphabet(utf8, start, end);
    const bits = TEXT_START + alphabet.width * (end - start);
    if (bits > RECORD_BITS) return false;
    const place = this.block((bits + 63) >> 6, TYPES.short, alphabet.id, (end - start) << 1);
    this.addBits(place, TEXT_START, utf8, start, end, alphabet);
    return true;
  }

  /** The bytes' codes run on from a bit in the upper half of the block at `place` through the next blocks, lowest bits first. */
  private addBits(
    place: number,
    firstBit: number,
    bytes: Uint8Array,
    start: number,
    end: number,
    alphabet: Alphabet,
  ): void {
    const { view } = this.out;
    const { codes, width } = alphabet;
    let word = view.getInt32(place);
    let bits = firstBit - 32;
    // Each block has its lower half last, so the halves are filled in the order 0, 3, 2, 5, 4.
    let half = 1;
    for (let index = start; index < end; index++) {
      const code = codes[bytes[index] as number] as number;
      word |= code << bits;
      bits += width;
      if (bits < 32) continue;
      view.setInt32(place + 4 * (half++ ^ 1), word);
      bits -= 32;
      word = code >> (width - bits);
    }
    // The blocks are zeros so far, and the last code may have ended with them.
    if (word !== 0) view.setInt32(place + 4 * (half ^ 1), word);
  }

  /** Takes blocks, and fills the first: `nibble` is its bits 28 to 31, and `high` those above. Returns its place. */
  private block(count: number, type: number, nibble: number, high: number): number {
    if (this.usedBlocks + count > BLOCKS_IN_RECORD) this.addRecord();
    const place = this.out.length - SIZE + BLOCKS + 8 * this.usedBlocks;
    this.usedBlocks += count;
    this.setHalves(place, high, this.keyId | (type << 24) | (nibble << 28));
    return place;
  }

  private addRecord(): void {
    const place = this.out.take(SIZE);
    const { view } = this.out;
    const id = place / SIZE;
    if (this.first === NONE) this.first = id;
    else view.setUint32(place - SIZE + NEXT, id);
    view.setUint8(place, 0);
    view.setUint32(place + PREVIOUS, id === this.first ? NONE : id - 1);
    view.setUint32(place + NEXT, NONE);
    for (let block = place + BLOCKS; block < place + SIZE; block += 8) view.setFloat64(block, 0);
    this.usedBlocks = 0;
  }

  private setHalves(place: number, high: number, low: number): void {
    this.out.view.setInt32(place, high);
    this.out.view.setInt32(place + 4, low);
  }

  private setLong(place: number, value: number): void {
    this.setHalves(place, Math.floor(value / 2 ** 32), value >>> 0);
  }
}
