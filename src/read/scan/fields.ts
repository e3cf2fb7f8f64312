/** A list of floats that was never text. It is an array only if it has a null. */
export type Floats = Float64Array | (number | null)[];

/** One record's values, by column position. The scanner fills the same object again for each record. */
export interface Fields {
  /** UTF-8, with quotes and escapes already removed. */
  bytes: Buffer;
  /** -1 for a missing value. */
  starts: Int32Array;
  ends: Int32Array;
  floats?: (Floats | undefined)[];
}

/** Takes each record of a scan, in order. It must copy what it keeps of `fields`. */
export interface RecordSink {
  /** `problem` is "reason: detail", for a record that cannot be read. */
  add(fields: Fields, blank: boolean, problem: string | undefined): void;
}

/** Sets the bounds of `fields` to these texts. Returns the memory that they are in, which is `spare` if they fit. */
export function writeTexts(
  texts: (string | Uint8Array | undefined)[],
  { starts, ends }: Fields,
  spare: Buffer,
): Buffer {
  const most = texts.reduce((all, text = "") => all + 3 * text.length, 0);
  const bytes = spare.length < most ? Buffer.allocUnsafe(most + (most >> 2)) : spare;
  let length = 0;
  for (let place = 0; place < starts.length; place++) {
    const text = texts[place];
    starts[place] = text === undefined ? -1 : length;
    if (typeof text === "string") length += writeUtf8(text, bytes, length);
    else if (text) {
      bytes.set(text, length);
      length += text.length;
    }
    ends[place] = length;
  }
  return bytes;
}

/** A call to `Buffer.write` costs more than a loop over a short text does. */
function writeUtf8(text: string, bytes: Buffer, start: number): number {
  if (text.length > 40) return bytes.write(text, start);
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 0x7f) return bytes.write(text, start);
    bytes[start + index] = code;
  }
  return text.length;
}
