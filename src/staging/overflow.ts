import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import type { Duck } from "../duckdb/duck.js";
import { ByteWriter } from "../util/bytewriter.js";
import { type Json, untagged } from "../values/encoding.js";
import type { ValueType } from "../values/types.js";
import { readRange } from "./files.js";
import { appendRows, type RowsFile } from "./rowsfile.js";

export const LONGEST_INLINE_BYTES = 2048;
const MOST_INLINE_FLOATS = 32;
/** Nodes' values are mostly asked for in the order that they were put aside. Those of edges are not. */
const READ_AHEAD_BYTES = 1 << 18;
const MOST_WAITING_BYTES = 1 << 23;
const TAGGED_TEXT = '["STRING",';

export type Restore = (sql: string, type: "STRING" | "FLOAT[]") => string;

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

export const textStandIn = (marker: string, offset: number, bytes: number): string =>
  `${marker}:${offset}:${bytes}:utf8`;

function floatJson(value: number): string {
  if (Number.isFinite(value)) return Object.is(value, -0) ? "-0.0" : `${value}`;
  return Number.isNaN(value) ? '"nan"' : value > 0 ? '"inf"' : '"-inf"';
}

/**
 * DuckDB works on 2,048 rows at once, and copies them at each step, so long values would cost time and fill any memory.
 * They wait in the rows file, and the fold holds a stand-in of the same type for each. The marker is random, so no input has it.
 *
 * - A text waits as UTF-8. Its stand-in is `marker:offset:bytes:utf8`. A fold of format 2 lacks that ending, and has JSON.
 * - A list of floats waits as doubles. Its stand-in has two numbers from the marker, the offset and the bytes.
 */
export class Overflow {
  hasCollected = false;
  private window: { offset: number; bytes: Buffer } = { offset: 0, bytes: Buffer.alloc(0) };
  /** Kept from call to call, since new memory costs more than the copy into it. */
  private waiting?: ByteWriter;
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

  collect(duck: Duck, file: RowsFile): void {
    duck.defineBytesFunction("put_aside", "BLOB", (texts) =>
      this.append(file, texts, (offset, bytes) => textStandIn(this.marker, offset, bytes)),
    );
    duck.defineBytesFunction("put_floats_aside", "DOUBLE[]", (lists) =>
      this.append(file, lists, (offset, bytes) => `${this.numbers},${offset},${bytes}`),
    );
  }

  /** SQL for the bytes of a text or a list of floats, which may be a stand-in that this run made. */
  bytesOf(sql: string, type: "STRING" | "FLOAT[]"): string {
    const [own, noted] =
      type === "STRING" ? [`strlen(${sql})`, `split_part(${sql}, ':', 3)`] : [`8 * len(${sql})`, `${sql}[4]`];
    return `CASE WHEN ${this.isStandIn(sql, type)} THEN ${noted}::BIGINT ELSE ${own} END`;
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

  /** JSON text with its stand-ins replaced. */
  restored(json: string): string {
    return json.replace(this.standIns, (_, text, textBytes, isRaw, list, listBytes) => {
      if (!text) return `[${Array.from(this.floats(Number(list), Number(listBytes)), floatJson)}]`;
      const stored = this.read(Number(text), Number(textBytes)).toString();
      return isRaw ? JSON.stringify(stored) : stored;
    });
  }

  parse<T>(json: string): T {
    return JSON.parse(this.restored(json));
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
    duck.defineTextFunction("take_back", (standIns) => standIns.map((json) => this.restored(json)));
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
  private append(
    file: RowsFile,
    values: Iterable<Uint8Array>,
    standIn: (offset: number, bytes: number) => string,
  ): string[] {
    this.waiting ??= new ByteWriter();
    const [waiting, lengths, standIns] = [this.waiting, [] as number[], [] as string[]];
    const write = (): void => {
      let offset = appendRows(file, waiting.drain());
      for (const length of lengths.splice(0)) {
        standIns.push(standIn(offset, length));
        offset += length;
      }
    };
    for (const value of values) {
      if (waiting.length > MOST_WAITING_BYTES) write();
      const place = waiting.take(value.length);
      waiting.buffer.set(value, place);
      lengths.push(value.length);
    }
    write();
    this.hasCollected = true;
    return standIns;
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
      const isInOrder = offset > this.window.offset && start <= this.window.offset + this.window.bytes.length + 8;
      const end = Math.max(
        offset + bytes,
        isInOrder ? Math.min(start + READ_AHEAD_BYTES, statSync(this.path).size) : 0,
      );
      this.window = { offset: start, bytes: readRange(this.path, start, end - start) };
    }
    return this.window.bytes.subarray(offset - this.window.offset, offset - this.window.offset + bytes);
  }
}
