/** Parses a record's stored values straight into a packed row. */
import type { ParquetColumn } from "../../duckdb/parquet.js";
import { VectorBuilder } from "../../duckdb/vectorbuilder.js";
import type { Vector } from "../../duckdb/vectors.js";
import type { Holdings, Peculiarity } from "../../plan/plan.js";
import { toBlobs } from "../../staging/packedrows.js";
import type { RowsFile } from "../../staging/rowsfile.js";
import { PackWriter } from "../../values/packstream.js";
import { jsonAdviceFor, jsonParserFor } from "../../values/parse/json.js";
import { normalJson } from "../../values/parse/jsonsyntax.js";
import { ownTypeParser } from "../../values/parse/jsontypes.js";
import { adviceFor, BAD, MISSING, type Outcome, type Parser, parserFor, VALUE } from "../../values/parse/parser.js";
import type { TextFormat } from "../../values/text.js";
import type { Fields, Floats } from "./fields.js";

export interface PackedValue {
  slot: number;
  position: number;
  isJson?: boolean;
  /** It is among the record's `floats`. */
  isFloats?: boolean;
  /** The type is a sample's. A value of another is no reject, but is left out and noted. */
  isGuessed?: boolean;
  target: Parameters<typeof parserFor>[0];
  format: TextFormat;
  /** A reject's message is this, the text, and what was expected. */
  subject: string;
  expected?: string;
}

/** The packed row that one step makes of each record. */
export interface RowPlan {
  /** In the order of their slots. The set may have more slots, which this step or this file does not fill. */
  values: PackedValue[];
  slots: number;
  mostInline: number;
  file: RowsFile;
}

/**
 * The columns that DuckDB gets for the row with this number: its BLOB, which slots it fills, and why it is a reject.
 * For a reject, the second has the slot of the bad value.
 */
export function rowColumns(row: number): [packed: ParquetColumn, filled: ParquetColumn, problem: ParquetColumn] {
  return [
    { name: `packed${row}`, type: "BLOB" },
    { name: `filled${row}`, type: "BIGINT" },
    { name: `problem${row}`, type: "VARCHAR" },
  ];
}

const PECULIARITIES: Peculiarity[] = [
  "named zone",
  "local time",
  "nanoseconds",
  "year before 0",
  "wide integer",
  "another type",
];
const [NAMED_ZONE, LOCAL_TIME, NANOSECONDS, BEFORE_YEAR_0, WIDE_INTEGER, ANOTHER_TYPE] = [1, 2, 4, 8, 16, 32];
const DAY_0 = -719_528;
const SHOWN_CHARACTERS = 80;

/** Notes what is peculiar about the values that it writes, as a bit for each of `PECULIARITIES`. */
class WatchingWriter extends PackWriter {
  seen = 0;

  override integer(high: number, low: number): void {
    if (high !== (low | 0) >> 31) this.seen |= WIDE_INTEGER;
    super.integer(high, low);
  }

  override date(epochDay: number): void {
    if (epochDay < DAY_0) this.seen |= BEFORE_YEAR_0;
    super.date(epochDay);
  }

  override dateTime(epochSecond: number, nanosecond: number, offset: number | undefined, zone?: string): void {
    if (zone) this.seen |= NAMED_ZONE;
    if (offset === undefined) this.seen |= LOCAL_TIME;
    if (nanosecond % 1000 !== 0) this.seen |= NANOSECONDS;
    if (epochSecond + (offset ?? 0) < 86_400 * DAY_0) this.seen |= BEFORE_YEAR_0;
    super.dateTime(epochSecond, nanosecond, offset, zone);
  }
}

function writeFloats(floats: Floats | undefined, dimensions: number | undefined, out: PackWriter): Outcome {
  if (!floats) return MISSING;
  if (Array.isArray(floats) || (dimensions && floats.length !== dimensions)) return BAD;
  out.floats(floats);
  return VALUE;
}

const floatsJson = (floats: Floats): string =>
  `[${Array.from(floats.slice(0, SHOWN_CHARACTERS), (item) => `${item}`.replace(/^-?\d+$/, "$&.0"))}]`;

function problemOf({ subject, expected, target, isFloats, isJson = isFloats }: PackedValue, written: string): string {
  const text = isJson ? normalJson(written) : written;
  const start = [...text.slice(0, 2 * SHOWN_CHARACTERS)].slice(0, SHOWN_CHARACTERS).join("");
  const advice = isJson ? jsonAdviceFor(target, text) : adviceFor(target.type, text);
  return `${subject}${isJson ? start : JSON.stringify(start)}, not ${expected}${advice ? `. ${advice}` : ""}`;
}

/** Each task packs into the memory that the last has left. */
const spareWriters: WatchingWriter[] = [];

export class RowPacker {
  private readonly out = spareWriters.pop() ?? new WatchingWriter();
  /** These are by slot. The position is -1 for a slot that stays empty. */
  private readonly positions: Int32Array;
  private readonly parsers: Parser[] = [];
  private readonly isGuessed: boolean[] = [];
  /** By slot, for a list that is among the record's `floats`. */
  private readonly floatTargets: (PackedValue["target"] | undefined)[] = [];
  private readonly longest: Int32Array;
  private readonly seen: Uint8Array;
  /** Each row as a list of its bytes, which are in `out`. */
  private readonly lengths = new VectorBuilder("BLOB[]");
  private readonly filled = new VectorBuilder("BIGINT");
  private readonly problems = new VectorBuilder("VARCHAR");

  constructor(private readonly plan: RowPlan) {
    this.positions = new Int32Array(plan.slots).fill(-1);
    [this.longest, this.seen] = [new Int32Array(plan.slots), new Uint8Array(plan.slots)];
    for (const { slot, position, isJson, isFloats, isGuessed = false, target, format } of plan.values) {
      this.positions[slot] = position;
      this.isGuessed[slot] = isGuessed;
      this.floatTargets[slot] = isFloats ? target : undefined;
      if (isGuessed) this.parsers[slot] = ownTypeParser(target.type);
      else this.parsers[slot] = isJson ? jsonParserFor(target, format) : (parserFor(target, format) as Parser);
    }
  }

  /** For a record that has no values. */
  skip(): void {
    this.lengths.missing();
    this.filled.missing();
    this.problems.missing();
  }

  private reject(slot: number, text: string): void {
    const problem = Buffer.from(problemOf(this.plan.values.find((each) => each.slot === slot) as PackedValue, text));
    this.lengths.missing();
    this.filled.integer(0, slot);
    this.problems.text(problem, 0, problem.length);
  }

  add({ bytes, starts, ends, floats }: Fields): void {
    const { out, positions, parsers, longest, seen } = this;
    const rowStart = out.length;
    // Two hashes of the slots that are filled. Up to 32 slots, the first is simply a bit for each.
    let low = 0;
    let high = 0;
    let count = 0;
    for (let slot = 0; slot < positions.length; slot++) {
      const position = positions[slot] as number;
      const start = position < 0 ? -1 : (starts[position] as number);
      const before = out.length;
      out.seen = 0;
      const list = floats && this.floatTargets[slot];
      let outcome: Outcome = MISSING;
      if (list) outcome = writeFloats(floats[position], list.dimensions, out);
      else if (start >= 0) outcome = (parsers[slot] as Parser)(bytes, start, ends[position] as number, out);
      if (outcome === VALUE) {
        if (out.length - before > (longest[slot] as number)) longest[slot] = out.length - before;
        (seen[slot] as number) |= out.seen;
        low = slot < 32 ? low | (1 << slot) : Math.imul(low ^ (low >>> 15) ^ slot, 0x85ebca6b);
        high = Math.imul(high ^ (high >>> 13) ^ (slot + 1), 0xc2b2ae35);
        count++;
      } else if (outcome !== BAD) out.missing();
      else if (this.isGuessed[slot]) {
        out.length = before;
        out.missing();
        (seen[slot] as number) |= ANOTHER_TYPE;
      } else {
        out.length = rowStart;
        this.reject(slot, list ? floatsJson(floats[position] ?? []) : bytes.toString("utf8", start, ends[position]));
        return;
      }
    }
    if (count === 0) out.length = rowStart;
    this.lengths.list(out.length - rowStart);
    if (positions.length > 1) this.filled.integer(high, low >>> 0);
    else this.filled.missing();
    this.problems.missing();
  }

  /** Adds the long rows to the rows file. Returns the vectors for `rowColumns`, and what each slot has held. */
  finish(): { vectors: Vector[]; holdings: Holdings[] } {
    const { out, plan } = this;
    const blobs = toBlobs(out.drain(), this.lengths.finish().starts as Int32Array, plan.mostInline, plan.file);
    spareWriters.push(out);
    const holdings = Array.from(this.longest, (longest, slot) => ({
      longest,
      peculiarities: PECULIARITIES.filter((_, bit) => (this.seen[slot] as number) & (1 << bit)),
    }));
    return { vectors: [blobs, this.filled.finish(), this.problems.finish()], holdings };
  }
}

export function joinHoldings(all: Holdings[]): Holdings {
  return {
    longest: all.reduce((most, { longest }) => Math.max(most, longest), 0),
    peculiarities: PECULIARITIES.filter((each) => all.some(({ peculiarities }) => peculiarities.includes(each))),
  };
}
