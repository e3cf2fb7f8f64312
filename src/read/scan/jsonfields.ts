/** Checks a JSON record, and finds the values of the wanted keys at its top level. */
import { REASONS } from "../../staging/staged.js";
import { groupBy } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import {
  afterColon,
  afterMember,
  CLOSE_OBJECT,
  INVALID,
  isNull,
  OPEN_OBJECT,
  skipSpace,
  stringEnd,
  valueEnd,
} from "../../values/parse/jsonsyntax.js";
import { hasAt, stripped } from "../../values/parse/reader.js";
import { loosely } from "../formats/format.js";
import type { Fields, RecordSink } from "./fields.js";
import { trimmed } from "./jsoncutter.js";

const NOT_JSON = "it is not valid JSON. Check its quotes, commas and brackets";

/** Each value is JSON as it was written, and missing where that is null. */
export const POSITIONS = {
  whole: 0,
  /** Under the key with this number, or else under a key that differs from it only in case or stray spaces. */
  of: (key: number): number => 2 * key + 1,
  exactOf: (key: number): number => 2 * key + 2,
};

/** A key that some record has. */
interface FoundKey {
  /** With its quotes, as it was first written. */
  written: Uint8Array;
  /** Its number among the wanted keys, or -1. */
  wanted: number;
  /** The wanted keys that it may stand for, if it is none of them. */
  alike: number[];
  lastRecord: number;
  /** The key that came next last time. Most files repeat one order, which spares them a lookup. */
  next?: FoundKey;
}

/** Each letter is lowered on its own, and to one letter. */
function looseKey(key: string): string {
  const bytes = Buffer.from(key);
  return stripped(bytes, 0, bytes.length).normalize().replaceAll("İ", "i").replaceAll("Σ", "σ").toLowerCase();
}

export class JsonFields {
  private readonly fields: Fields;
  private readonly found = new Map<string, FoundKey>();
  private readonly byLooseKey: Map<string, number[]>;
  private readonly beforeFirst: Pick<FoundKey, "next"> = {};
  /** By wanted key, the last record that had it exactly. */
  private readonly lastExact: Int32Array;
  private inexact: { alike: number[]; start: number; end: number }[] = [];
  private record = 0;

  constructor(
    text: Buffer,
    private readonly keys: string[],
    private readonly sink: RecordSink,
  ) {
    const width = POSITIONS.of(keys.length);
    this.fields = { bytes: text, starts: new Int32Array(width), ends: new Int32Array(width) };
    this.byLooseKey = groupBy([...keys.keys()], (key) => loosely(keys[key] as string));
    this.lastExact = new Int32Array(keys.length);
  }

  /** Gives the sink the record that lies here. */
  readonly add = (from: number, to: number): void => {
    const { fields } = this;
    const { bytes, starts, ends } = fields;
    const inner = trimmed(bytes, from, to);
    const start = inner ? inner[0] : from;
    const end = inner ? inner[1] : to;
    for (let position = 0; position < starts.length; position++) starts[position] = -1;
    const problem = this.read(start, end);
    if (problem === NOT_JSON) starts.fill(-1);
    else {
      starts[POSITIONS.whole] = start;
      ends[POSITIONS.whole] = end;
    }
    this.sink.add(fields, start === end, problem && `${REASONS.badRecord}: ${problem}`);
  };

  /** Returns what is wrong with the record. Of a key that comes twice, the first value counts. */
  private read(start: number, end: number): string | undefined {
    const { bytes } = this.fields;
    if (bytes[start] !== OPEN_OBJECT) return valueEnd(bytes, start, end) === end ? "it is not a JSON object" : NOT_JSON;
    const record = ++this.record;
    if (this.inexact.length > 0) this.inexact = [];
    let hasRepeat = false;
    let previous = this.beforeFirst;
    let at = skipSpace(bytes, start + 1, end);
    while (at < end && bytes[at] !== CLOSE_OBJECT) {
      let key = previous.next;
      if (key && hasAt(bytes, at, key.written)) at += key.written.length;
      else {
        const keyEnd = stringEnd(bytes, at, end);
        if (keyEnd === INVALID) return NOT_JSON;
        key = this.keyAt(at, keyEnd);
        previous.next = key;
        at = keyEnd;
      }
      const first = afterColon(bytes, at, end);
      const last = valueEnd(bytes, first, end);
      at = afterMember(bytes, last, end, CLOSE_OBJECT);
      if (at === INVALID) return NOT_JSON;
      if (key.lastRecord === record) hasRepeat = true;
      else if (key.wanted >= 0) {
        this.lastExact[key.wanted] = record;
        this.point(POSITIONS.of(key.wanted), first, last);
        this.point(POSITIONS.exactOf(key.wanted), first, last);
      } else if (key.alike.length > 0) this.inexact.push({ alike: key.alike, start: first, end: last });
      key.lastRecord = record;
      previous = key;
    }
    if (at !== end - 1) return NOT_JSON;
    const ambiguity = this.inexact.length > 0 ? this.matchInexact() : undefined;
    return hasRepeat ? "it has the same key twice" : ambiguity;
  }

  private point(position: number, start: number, end: number): void {
    const { bytes, starts, ends } = this.fields;
    starts[position] = isNull(bytes, start, end) ? -1 : start;
    ends[position] = end;
  }

  private keyAt(start: number, end: number): FoundKey {
    const { bytes } = this.fields;
    const written = bytes.toString("utf8", start + 1, end - 1);
    const name: string = written.includes("\\") ? JSON.parse(`"${written}"`) : written;
    let key = this.found.get(name);
    if (!key) {
      const wanted = this.keys.indexOf(name);
      const alike = wanted < 0 ? (this.byLooseKey.get(looseKey(name)) ?? []) : [];
      key = { written: bytes.subarray(start, end), wanted, alike, lastRecord: 0, next: undefined };
      this.found.set(name, key);
    }
    return key;
  }

  /** Fills in the wanted keys that the record lacks. Returns the problem, if two of its keys could be one of them. */
  private matchInexact(): string | undefined {
    const matched = new Set<number>();
    let ambiguous = this.keys.length;
    for (const { alike, start, end } of this.inexact) {
      for (const key of alike) {
        if (this.lastExact[key] === this.record) continue;
        if (matched.has(key)) ambiguous = Math.min(ambiguous, key);
        else this.point(POSITIONS.of(key), start, end);
        matched.add(key);
      }
    }
    const name = this.keys[ambiguous];
    return name === undefined ? undefined : `more than one key could be ${quoted(name)}. Rename one`;
  }
}
