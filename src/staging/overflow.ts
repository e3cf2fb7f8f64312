import { randomUUID } from "node:crypto";
import { closeSync, openSync, statSync, writevSync } from "node:fs";
import type { Duck } from "../duckdb/duck.js";
import { type Json, untagged } from "../values/encoding.js";
import type { ValueType } from "../values/types.js";
import { readRange } from "./files.js";

const LONGEST_INLINE_BYTES = 2048;
const MOST_INLINE_FLOATS = 32;
/** Values are mostly asked for in the order that they were put aside. */
const READ_AHEAD_BYTES = 1 << 18;
const MOST_WAITING_BYTES = 1 << 23;
const TAGGED_TEXT = '["STRING",';

export type Restore = (sql: string, type: "STRING" | "FLOAT[]") => string;

export function mayOverflow(type: ValueType): boolean {
  return type === "STRING" || type === "FLOAT[]" || type === "ANY";
}

/** SQL for a stored value as the fold holds it. It needs `Overflow.collect`. */
export function withStandIn(sql: string, type: ValueType): string {
  if (type === "FLOAT[]")
    return `CASE WHEN len(${sql}) > ${MOST_INLINE_FLOATS} THEN string_split(put_floats_aside(${sql}), ',')::DOUBLE[] ELSE ${sql} END`;
  const isLong = `strlen(${sql}) > ${LONGEST_INLINE_BYTES}`;
  if (type === "STRING") return `CASE WHEN ${isLong} THEN put_aside(encode(${sql})) ELSE ${sql} END`;
  if (type !== "ANY") return sql;
  return `CASE WHEN ${isLong} AND prefix(${sql}, '${TAGGED_TEXT}')
    THEN '${TAGGED_TEXT}"' || put_aside(encode(${untagged(sql, "STRING")})) || '"]' ELSE ${sql} END`;
}

function floatJson(value: number): string {
  if (Number.isFinite(value)) return Object.is(value, -0) ? "-0.0" : `${value}`;
  return Number.isNaN(value) ? '"nan"' : value > 0 ? '"inf"' : '"-inf"';
}

/**
 * DuckDB works on 2,048 rows at once, and copies them at each step, so long values would cost time and fill any memory.
 * They wait in a file, and the fold holds a stand-in of the same type for each. The marker is random, so no input has it.
 *
 * - A text waits as UTF-8. Its stand-in is `marker:offset:bytes:utf8`. Formats 1 and 2 lack that ending, and have JSON.
 * - A list of floats waits as doubles. Its stand-in has two numbers from the marker, the offset and the bytes.
 */
export class Overflow {
  private size = 0;
  private window: { offset: number; bytes: Buffer } = { offset: 0, bytes: Buffer.alloc(0) };
  private readonly numbers: [number, number];
  private readonly standIns: RegExp;

  constructor(
    readonly path: string,
    readonly marker: string = randomUUID(),
  ) {
    const digits = marker.replaceAll("-", "");
    this.numbers = [Number.parseInt(digits.slice(0, 12), 16), Number.parseInt(digits.slice(-12), 16)];
    const list = [...this.numbers, "(\\d+)", "(\\d+)"].map((number) => `${number}\\.0`);
    this.standIns = new RegExp(`"${marker}:(\\d+):(\\d+)(:utf8)?"|\\[${list}]`, "g");
  }

  get hasCollected(): boolean {
    return this.size > 0;
  }

  collect(duck: Duck): void {
    duck.defineBytesFunction("put_aside", "BLOB", (texts) =>
      this.append(texts, (offset, bytes) => `${this.marker}:${offset}:${bytes}:utf8`),
    );
    duck.defineBytesFunction("put_floats_aside", "DOUBLE[]", (lists) =>
      this.append(lists, (offset, bytes) => `${this.numbers},${offset},${bytes}`),
    );
  }

  /** SQL for the bytes of a text or a list of floats, which may be a stand-in that this run made. */
  bytesOf(sql: string, type: "STRING" | "FLOAT[]"): string {
    const [own, noted] =
      type === "STRING" ? [`strlen(${sql})`, `split_part(${sql}, ':', 3)`] : [`8 * len(${sql})`, `${sql}[4]`];
    return this.hasCollected ? `CASE WHEN ${this.isStandIn(sql, type)} THEN ${noted}::BIGINT ELSE ${own} END` : own;
  }

  /** Whether these bytes of a text, or of a tagged value, are a stand-in. */
  marksText(utf8: Uint8Array, start: number, end: number, type: "STRING" | "ANY"): boolean {
    const { marker } = this;
    const first = start + (type === "ANY" ? TAGGED_TEXT.length + 1 : 0);
    for (let index = 0; index < marker.length; index++)
      if (first + index >= end || utf8[first + index] !== marker.charCodeAt(index)) return false;
    return true;
  }

  /** Whether a list of floats that starts so may be a stand-in. */
  marksList(first: number | undefined): boolean {
    return first === this.numbers[0];
  }

  /** How many bytes a parsed stand-in stands for. */
  sizeOf(standIn: Json): number {
    if (typeof standIn === "string") return Number(standIn.split(":")[2]);
    const items = standIn as Json[];
    return typeof items[0] === "string" ? this.sizeOf(items[1] as Json) : Number(items[3] ?? 0);
  }

  /** The text that this stands for. */
  utf8(standIn: string): Buffer {
    const [, offset, bytes, isRaw] = standIn.split(":");
    const stored = this.read(Number(offset), Number(bytes));
    return isRaw ? stored : Buffer.from(JSON.parse(stored.toString()));
  }

  /** JSON text with its stand-ins replaced, in pieces that are no larger than it or than one long value. */
  *restored(json: string): Generator<string> {
    let done = 0;
    for (const { 0: standIn, 1: text, 2: textBytes, 3: isRaw, 4: list, 5: listBytes, index } of json.matchAll(
      this.standIns,
    )) {
      yield json.slice(done, index);
      const stored = text && this.read(Number(text), Number(textBytes)).toString();
      if (stored !== undefined) yield isRaw ? JSON.stringify(stored) : stored;
      else yield `[${Array.from(this.floats(Number(list), Number(listBytes)), floatJson)}]`;
      done = index + standIn.length;
    }
    yield json.slice(done);
  }

  parse<T>(json: string): T {
    return JSON.parse([...this.restored(json)].join(""));
  }

  /** The value that a parsed one stands for. A list of floats is never turned into text. */
  resolve(value: Json): Json {
    if (typeof value === "string" && value.startsWith(this.marker)) return this.utf8(value).toString();
    if (!Array.isArray(value)) return value;
    if (value[0] === this.numbers[0] && value[1] === this.numbers[1])
      return this.floats(value[2] as number, value[3] as number);
    // It may be a tagged value.
    return value.length === 2 ? [value[0] as Json, this.resolve(value[1] as Json)] : value;
  }

  /** Returns the SQL for a JSON text without its stand-ins. */
  restoreJsonIn(duck: Duck): (json: string) => string {
    duck.defineTextFunction("take_back", (standIns) => standIns.map((json) => [...this.restored(json)].join("")));
    return (json) => `take_back(${json})`;
  }

  /** Returns the SQL for the own values of a column of texts or of lists of floats. */
  restoreIn(duck: Duck): Restore {
    const restore = this.restoreJsonIn(duck);
    return (sql, type) => {
      const own = `json_extract_string(${restore(`to_json(${sql})::VARCHAR`)}, ${type === "STRING" ? "'$')" : "'$[*]')::DOUBLE[]"}`;
      return `CASE WHEN ${this.isStandIn(sql, type)} THEN ${own} ELSE ${sql} END`;
    };
  }

  /** A few at a time, since 2,048 long texts need not fit in memory twice. */
  private append(values: Iterable<Uint8Array>, standIn: (offset: number, bytes: number) => string): string[] {
    const [file, standIns] = [openSync(this.path, "a"), [] as string[]];
    // Doubles are read in place, so they must start at a multiple of 8.
    const waiting: Uint8Array[] = [Buffer.alloc(-this.size & 7)];
    let end = this.size + (-this.size & 7);
    const write = (): void => {
      this.size += writevSync(file, waiting.splice(0));
      if (this.size < end) throw new Error(`No space left on device for ${this.path}`);
    };
    try {
      for (const value of values) {
        if (end - this.size > MOST_WAITING_BYTES) write();
        standIns.push(standIn(end, value.length));
        end += value.length;
        waiting.push(value);
      }
      write();
      return standIns;
    } finally {
      closeSync(file);
    }
  }

  private isStandIn(sql: string, type: "STRING" | "FLOAT[]"): string {
    return type === "STRING" ? `prefix(${sql}, '${this.marker}')` : `(${sql})[1:2] = [${this.numbers}]::DOUBLE[]`;
  }

  private floats(offset: number, bytes: number): Float64Array {
    const { buffer, byteOffset } = this.read(offset, bytes);
    return new Float64Array(buffer, byteOffset, bytes / 8);
  }

  private read(offset: number, bytes: number): Buffer {
    if (offset < this.window.offset || offset + bytes > this.window.offset + this.window.bytes.length) {
      const start = offset - (offset % 8);
      const end = Math.max(offset + bytes, Math.min(start + READ_AHEAD_BYTES, statSync(this.path).size));
      this.window = { offset: start, bytes: readRange(this.path, start, end - start) };
    }
    return this.window.bytes.subarray(offset - this.window.offset, offset - this.window.offset + bytes);
  }
}
