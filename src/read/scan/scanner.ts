import { REASONS } from "../../staging/staged.js";
import { equalsBytes, hasAt, strippedEnd, strippedStart } from "../../values/parse/reader.js";
import { LARGEST_RECORD_BYTES } from "../decode.js";
import { type CsvRecord, isBlank, isSpaced, TOO_LARGE, UNCLOSED_QUOTE } from "../formats/csvrecords.js";
import {
  areBlank,
  type CsvRules,
  CUT_SHORT,
  REPEATS_HEADER,
  repeatsHeader,
  type Values,
  valuesOf,
  widthProblem,
} from "../formats/csvrules.js";
import { IS_TOTAL, looksLikeTotal, swallowsRows } from "../formats/csvsigns.js";
import { type Fields, type RecordSink, writeTexts } from "./fields.js";
import { mayBeBlank, mayBeTotal, mayRepeatHeader, maySwallowRows } from "./signs.js";
import { Splitter } from "./splitter.js";

const COMMENT_START = Buffer.from("# ");

/** What a scan must know of the file around its text. */
export interface Surroundings {
  /** Titles, blank lines and the header that are still to come. */
  toSkip: number;
  endsFile: boolean;
  /** An earlier record has too few fields. */
  hasShort?: boolean;
  /** A record that is not blank comes after the text. */
  isFollowed?: boolean;
  /** In JSON, the text starts inside a top-level array. */
  isInArray?: boolean;
}

/** What a scan found beside its records. Lines count from 0, at the start of its text. */
export interface Findings {
  records: number;
  /** The line ends and the bytes that it got through. What is left must be scanned with the text that follows. */
  lines: number;
  bytes: number;
  toSkip: number;
  /** Some record is not blank. */
  hasContent: boolean;
  /** The records with too few fields. */
  short?: { count: number; line: number };
  /** The last record was rejected as cut short, which is wrong if an earlier one is short too. */
  isCutShort?: boolean;
  /** The first record that `swallowsRows`. */
  swallowsAt?: number;
  /** The last row, if it looks like a total and is loaded. */
  totalAt?: number;
  /** In JSON, what is left starts inside a top-level array. */
  isInArray?: boolean;
  /** Why the file cannot be read from here on. It is no error yet, since the text may not start at a record. */
  stop?: { line: number; message: string };
}

/** Applies the rules to each record of one text, and gives its values to a sink. */
export class Scanner {
  private readonly splitter: Splitter;
  private readonly fields: Fields;
  private readonly findings: Findings;
  private readonly nullValues: Buffer[];
  private readonly header: Buffer[];
  /** Holds the values of a record that csv-parse has read. */
  private written: Buffer = Buffer.alloc(0);

  constructor(
    private readonly text: Buffer,
    private readonly rules: CsvRules,
    private readonly around: Surroundings,
    private readonly sink: RecordSink,
  ) {
    const { dialect, width, options, header } = rules;
    this.splitter = new Splitter(text, dialect, width, around.endsFile);
    this.fields = { bytes: text, starts: new Int32Array(width), ends: new Int32Array(width) };
    this.findings = { records: 0, lines: 0, bytes: 0, toSkip: around.toSkip, hasContent: false };
    this.nullValues = options.nullValues.map((value) => Buffer.from(value));
    this.header = header?.length === width ? header.map((name) => Buffer.from(name)) : [];
  }

  scan(): Findings {
    const { text, splitter, findings } = this;
    while (findings.bytes < text.length) {
      const start = findings.bytes;
      const found = splitter.read(start);
      if (splitter.textEnd - start > LARGEST_RECORD_BYTES) return this.stop(TOO_LARGE);
      if (found === "unfinished") return this.around.endsFile ? this.stop(UNCLOSED_QUOTE) : findings;
      if (found !== "comment" && findings.toSkip > 0) findings.toSkip--;
      else if (found !== "comment") {
        const isTotal = mayBeTotal(text, start, splitter.textEnd) && this.isClosingTotal(start);
        // Only the text that follows can tell whether this is the last row.
        if (isTotal && !this.around.endsFile) return findings;
        if (isTotal || found === "odd" || !this.takeStrict(start)) this.takeParsed(splitter.parsed(start), isTotal);
        if (findings.stop) return findings;
      }
      findings.lines += splitter.lines;
      findings.bytes = splitter.end;
    }
    return findings;
  }

  private stop(message: string): Findings {
    this.findings.stop = { line: this.findings.lines, message };
    return this.findings;
  }

  /** Whether the record looks like a total, and no later one is known to have anything in it. */
  private isClosingTotal(start: number): boolean {
    const { text, splitter, around } = this;
    if (this.rules.options.keepsBrackets || !looksLikeTotal(text.toString("utf8", start, splitter.textEnd)))
      return false;
    let isLast: boolean | undefined;
    for (let next = splitter.end; next < text.length && isLast === undefined; next = splitter.end) {
      const found = splitter.read(next);
      if (splitter.textEnd - next > LARGEST_RECORD_BYTES) isLast = false;
      else if (found === "unfinished") isLast = !around.endsFile;
      else if (found !== "comment" && splitter.textEnd > next && !isBlank(splitter.parsed(next))) isLast = false;
    }
    splitter.read(start);
    return isLast ?? !around.isFollowed;
  }

  /** Takes the splitter's fields as they are. Returns false for a record that needs all the rules. */
  private takeStrict(start: number): boolean {
    const { text, splitter, fields, rules } = this;
    const { count, textEnd } = splitter;
    const { width } = rules;
    const isOpen = textEnd === splitter.end;
    if (count < width && (isOpen || hasAt(text, start, COMMENT_START))) return false;
    if (count > width && isSpaced(rules.dialect.delimiter)) return false;
    const problem = count === width ? undefined : widthProblem(count, rules);
    // A reject keeps the fields as csv-parse has them, which differ where an escape is text.
    if (problem && rules.dialect.escape !== rules.dialect.quote) return false;
    const length = this.pointAtValues(problem !== undefined);
    if (length === 0 && count <= width) {
      fields.starts.fill(-1);
      this.emit(true, undefined);
      return true;
    }
    if (mayBeBlank(fields, width) || mayRepeatHeader(fields, this.header)) return false;
    this.findings.hasContent = true;
    if (splitter.lines > Number(!isOpen) && this.looksForSwallowed()) {
      const mayHave = maySwallowRows(text, start, textEnd, rules.dialect, width);
      if (mayHave) this.checkSwallowed(text.toString("utf8", start, textEnd));
    }
    if (count < width && !rules.options.byPosition) this.countShort();
    this.emit(false, problem);
    return true;
  }

  /** Returns the length of all the fields as they were split. A reject keeps a null value as text. */
  private pointAtValues(isReject: boolean): number {
    const { splitter, fields } = this;
    const { starts, ends } = fields;
    const count = Math.min(splitter.count, starts.length);
    const hasNullValues = this.nullValues.length > 0 && !isReject;
    let length = 0;
    fields.bytes = splitter.bytes;
    for (let place = 0; place < count; place++) {
      const start = splitter.starts[place] as number;
      const end = splitter.ends[place] as number;
      const isMissing =
        start === end
          ? isReject || splitter.isQuoted[place] === 0
          : hasNullValues && splitter.isQuoted[place] === 0 && this.isNullValue(start, end);
      starts[place] = isMissing ? -1 : start;
      ends[place] = end;
      length += end - start;
    }
    for (let place = count; place < starts.length; place++) starts[place] = -1;
    return length;
  }

  private isNullValue(start: number, end: number): boolean {
    for (const value of this.nullValues) if (equalsBytes(this.fields.bytes, start, end, value)) return true;
    return false;
  }

  private takeParsed(record: CsvRecord, isTotal: boolean): void {
    const { rules, findings } = this;
    if (isBlank(record)) {
      this.emitValues([], true, undefined);
      return;
    }
    findings.hasContent = true;
    const isQuoted = record.text[0] === rules.dialect.quote;
    if (isTotal && isQuoted) findings.totalAt = findings.lines;
    let values = isTotal && !isQuoted ? IS_TOTAL : valuesOf(record, rules);
    if (values === undefined) {
      this.stop(UNCLOSED_QUOTE);
      return;
    }
    if (typeof values !== "string" && values.length < rules.width && !rules.options.byPosition) {
      // Where earlier records are short too, that is how the file is written.
      findings.isCutShort = record.isOpen && !findings.short && !this.around.hasShort;
      if (findings.isCutShort) values = CUT_SHORT;
      else this.countShort();
    }
    // Also for a reject, whose key would stand for only the first of the rows.
    if (this.looksForSwallowed() && /[\r\n]/.test(record.text)) this.checkSwallowed(record.text);
    if (typeof values === "string") {
      const asSplit = record.fields.map((field) => field || undefined);
      this.emitValues(asSplit, false, values);
    } else this.emitValues(values, areBlank(values), repeatsHeader(values, rules) ? REPEATS_HEADER : undefined);
  }

  private countShort(): void {
    this.findings.short ??= { count: 0, line: this.findings.lines };
    this.findings.short.count++;
  }

  private looksForSwallowed(): boolean {
    return this.findings.swallowsAt === undefined && this.rules.options.quote === undefined;
  }

  private checkSwallowed(record: string): void {
    if (swallowsRows(record, this.rules.dialect, this.rules.width)) this.findings.swallowsAt = this.findings.lines;
  }

  private emitValues(values: Values, blank: boolean, problem: string | undefined): void {
    this.written = writeTexts(values, this.fields, this.written);
    this.fields.bytes = this.written;
    this.emit(blank, problem);
  }

  private emit(blank: boolean, problem: string | undefined): void {
    const { fields, rules } = this;
    if (rules.options.trims) trim(fields);
    for (const place of rules.dropsEmptyAt) if (fields.starts[place] === fields.ends[place]) fields.starts[place] = -1;
    this.findings.records++;
    this.sink.add(fields, blank, problem && `${REASONS.badRecord}: ${problem}`);
  }
}

/** Leaves out the spaces, tabs and no-break spaces around each value. */
function trim({ bytes, starts, ends }: Fields): void {
  for (let place = 0; place < starts.length; place++) {
    if ((starts[place] as number) < 0) continue;
    const start = strippedStart(bytes, starts[place] as number, ends[place] as number);
    starts[place] = start;
    ends[place] = strippedEnd(bytes, start, ends[place] as number);
  }
}
