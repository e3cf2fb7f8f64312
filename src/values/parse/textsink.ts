import { dateText } from "../canonical.js";
import { CanonicalSink } from "../decoding.js";
import type { ValueSink } from "../sink.js";

/** Gathers the canonical text of a value, or of each item of a list. DuckDB casts that text exactly. */
export class TextSink extends CanonicalSink implements ValueSink {
  readonly texts: string[] = [];

  boolean(value: boolean): void {
    this.texts.push(`${value}`);
  }

  integer(high: number, low: number): void {
    this.texts.push(`${high === 0 ? low : (BigInt(high) << 32n) + BigInt(low)}`);
  }

  float(value: number): void {
    this.texts.push(Object.is(value, -0) ? "-0" : `${value}`);
  }

  text(utf8: Uint8Array, start: number, end: number): void {
    this.texts.push(Buffer.from(utf8.buffer, utf8.byteOffset + start, end - start).toString());
  }

  date(epochDay: number): void {
    this.texts.push(dateText(epochDay));
  }

  list(): void {}

  floats(values: Float64Array): void {
    for (const value of values) this.float(value);
  }
}
