import { WHITESPACE } from "../../plan/plan.js";
import { CR, hasAt, LF, SPACE, TAB } from "../../values/parse/reader.js";
import { countLineEnds } from "../decode.js";
import { type CsvRecord, type Dialect, isSpaced, parseRecord } from "../formats/csvrecords.js";
import { ByteSearch } from "./bytesearch.js";

export const BACKTICK = 96;
const NONE = -1;

/** A strict record was split here, and an odd one by csv-parse. An unfinished one runs past the end of the text. */
export type Found = "strict" | "odd" | "comment" | "unfinished";

/** Finds records and their fields in UTF-8 text. It splits only what csv-parse would split in the same way. */
export class Splitter {
  /** Where the record that was last read ends, before its line end and after it. */
  textEnd = 0;
  end = 0;
  /** Its line ends, with the last one. */
  lines = 0;
  /** The number of fields in a strict record. Only the first `width` are in the arrays. */
  count = 0;
  /** What `starts` and `ends` point into: the text, or a copy of a record whose escapes had to be removed. */
  bytes: Buffer;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly isQuoted: Uint8Array;

  private odd?: CsvRecord;
  private unescaped = Buffer.alloc(0);
  private readonly isWhitespace: boolean;
  private readonly isSpaced: boolean;
  private readonly delimiter: Buffer;
  private readonly comment: Buffer;
  private readonly quote: number;
  private readonly escape: number;
  /** False where the quote or the escape has several bytes. */
  private readonly readsQuotes: boolean;
  /** The quote also has another meaning, so only csv-parse can tell what it stands for. */
  private readonly isAmbiguous: boolean;
  /** These find the next byte that needs a closer look, outside quotes and inside them. */
  private readonly bare: ByteSearch;
  private readonly quoted: ByteSearch;

  /** If the text does not end the file, a record with no line end is unfinished. */
  constructor(
    private readonly text: Buffer,
    private readonly dialect: Dialect,
    private readonly width: number,
    private readonly endsFile: boolean,
  ) {
    const { delimiter, quote, comment } = dialect;
    this.bytes = text;
    // The fields past the width all go to one spare place.
    this.starts = new Int32Array(width + 1);
    this.ends = new Int32Array(width + 1);
    this.isQuoted = new Uint8Array(width + 1);
    this.isWhitespace = delimiter === WHITESPACE;
    this.isSpaced = isSpaced(delimiter);
    this.delimiter = Buffer.from(this.isWhitespace ? " " : this.isSpaced ? delimiter.charAt(0) : delimiter);
    this.comment = Buffer.from(comment);
    this.quote = Buffer.from(quote)[0] ?? NONE;
    this.escape = Buffer.from(dialect.escape)[0] ?? NONE;
    this.readsQuotes = Buffer.byteLength(quote) === 1 && Buffer.byteLength(dialect.escape) === 1;
    this.isAmbiguous =
      quote !== "" && ((this.isWhitespace ? " \t" : delimiter).includes(quote) || comment[0] === quote);
    const marks = [LF, CR, this.quote];
    this.bare = new ByteSearch(text, [...marks, this.delimiter[0] as number, this.isWhitespace ? TAB : NONE]);
    this.quoted = new ByteSearch(text, [...marks, this.escape]);
  }

  /** Reads the record or the comment that starts here. */
  read(start: number): Found {
    this.odd = undefined;
    this.lines = 0;
    if (this.comment.length > 0 && hasAt(this.text, start, this.comment) && this.text[start] !== this.quote)
      return this.endAt(this.lineEndFrom(start), "comment");
    return (this.isAmbiguous ? undefined : this.split(start)) ?? this.parse(start);
  }

  /** The record that was last read, from this start, as csv-parse has it. */
  parsed(start: number): CsvRecord {
    this.odd ??= parseRecord(this.text.subarray(start, this.end), this.dialect) as CsvRecord;
    return this.odd;
  }

  /**
   * Where the first record seems to start, in a text that starts with a line from the middle of a file. That is at 0,
   * unless the first quote looks like one that closes a field.
   */
  guessStart(): number {
    const { text, quote } = this;
    if (!this.readsQuotes) return 0;
    let position = text.indexOf(quote);
    for (; position >= 0; position = text.indexOf(quote, position + 1)) {
      if (this.escape !== quote && position > 0 && text[position - 1] === this.escape) continue;
      if (text[position + 1] !== quote) break;
      position++;
    }
    if (position < 0) return 0;
    const followsDelimiter = position > 0 && [this.delimiter.at(-1), SPACE].includes(text[position - 1]);
    const endsLine = text[position + 1] === LF || text[position + 1] === CR;
    const closes = endsLine ? !followsDelimiter : this.delimiterAt(position + 1) > 0;
    return closes && this.read(position + 1) !== "unfinished" ? this.end : 0;
  }

  /** Nothing, for a record that is not strict. */
  private split(start: number): Found | undefined {
    const { text, starts, ends, isQuoted, width, quote, bare, quoted, isWhitespace } = this;
    const { length } = text;
    const single =
      this.delimiter.length === 1 && !this.isSpaced && !isWhitespace ? (this.delimiter[0] as number) : NONE;
    let position = start;
    let count = 0;
    let hasEscapes = false;
    for (;;) {
      if (isWhitespace) {
        while (position < length && (text[position] === SPACE || text[position] === TAB)) position++;
        if (position === length || text[position] === LF || text[position] === CR) break;
      }
      const place = Math.min(count, width);
      count++;
      if (position < length && text[position] === quote) {
        if (!this.readsQuotes) return undefined;
        starts[place] = ++position;
        for (;;) {
          position = quoted.next(position);
          if (position === length) return this.unfinished();
          const byte = text[position] as number;
          const next = position + 1 < length ? (text[position + 1] as number) : NONE;
          if (byte === this.escape && (next === quote || next === byte)) {
            hasEscapes = true;
            position += 2;
          } else if (byte === quote) break;
          else if (byte === this.escape) {
            // It is text here. csv-parse drops it, which matters only if that leaves the field blank.
            if (next <= SPACE || next >= 0x80 || next === BACKTICK) return undefined;
            position++;
          } else {
            if (byte === LF || next !== LF) this.lines++;
            position++;
          }
        }
        ends[place] = position++;
        isQuoted[place] = 1;
      } else {
        const first = position;
        for (; ; position++) {
          position = bare.next(position);
          if (position === length) break;
          const byte = text[position];
          if (byte === single || byte === LF || byte === CR || this.delimiterAt(position) > 0) break;
          // A quote inside a field is text, but one after a space may be meant to open the field.
          if (byte === quote && text[first] === SPACE) return undefined;
        }
        starts[place] = first;
        ends[place] = position;
        isQuoted[place] = 0;
      }
      if (position === length) break;
      const byte = text[position];
      if (byte === single) position++;
      else if (byte === LF || byte === CR) break;
      else {
        const skipped = this.delimiterAt(position);
        if (skipped === 0) return undefined;
        position += skipped;
      }
    }
    this.count = count;
    this.bytes = text;
    if (hasEscapes) this.unescape(start, position);
    return this.endAt(position, "strict");
  }

  /** The length of the delimiter that starts here, or 0. */
  private delimiterAt(position: number): number {
    const { text, delimiter } = this;
    if (!hasAt(text, position, delimiter)) return Number(this.isWhitespace && text[position] === TAB);
    return delimiter.length + Number(this.isSpaced && text[position + delimiter.length] === SPACE);
  }

  /** It works on a copy, since the record may yet be wanted as it was written. */
  private unescape(start: number, end: number): void {
    if (this.unescaped.length < end - start) this.unescaped = Buffer.allocUnsafe(2 * (end - start));
    const { text, starts, ends, unescaped } = this;
    let length = 0;
    for (let place = 0; place < this.count && place < this.width; place++) {
      const mark = this.isQuoted[place] ? this.escape : NONE;
      const last = ends[place] as number;
      let position = starts[place] as number;
      starts[place] = length;
      for (; position < last; position++) {
        if (text[position] === mark && (text[position + 1] === mark || text[position + 1] === this.quote)) position++;
        unescaped[length++] = text[position] as number;
      }
      ends[place] = length;
    }
    this.bytes = unescaped;
  }

  private parse(start: number): Found {
    this.odd = parseRecord(this.text.subarray(start), this.dialect);
    if (!this.odd) return this.unfinished();
    this.lines = countLineEnds(this.odd.text);
    return this.endAt(start + Buffer.byteLength(this.odd.text), "odd");
  }

  private lineEndFrom(start: number): number {
    const { text } = this;
    let position = start;
    while (position < text.length && text[position] !== LF && text[position] !== CR) position++;
    return position;
  }

  private endAt(position: number, found: Found): Found {
    const { text } = this;
    this.textEnd = position;
    this.end = position;
    if (position === text.length) return this.endsFile ? found : "unfinished";
    this.end += text[position] === CR && position + 1 < text.length && text[position + 1] === LF ? 2 : 1;
    this.lines++;
    return found;
  }

  private unfinished(): Found {
    return this.endAt(this.text.length, "unfinished");
  }
}
