/** The one definition of how text becomes a typed value. */
import type { ValueSink } from "../sink.js";
import type { TextFormat } from "../text.js";
import { type FixedType, itemType, type Restriction, SCALARS, type Scalar } from "../types.js";
import { floatListReader, listReader } from "./lists.js";
import { floatReader, integerReader } from "./numbers.js";
import { equalsBytes, type Reader, stripped, strippedStart, UNREADABLE, WHITESPACE } from "./reader.js";
import { dateReader, dateTimeReader, durationReader, pointReader, timeReader } from "./temporal.js";
import { readBoolean, readOnlyTrue, readText, readUuid } from "./words.js";

export const VALUE = 0;
export const MISSING = 1;
export const BAD = 2;
export type Outcome = 0 | 1 | 2;

/**
 * After BAD the sink may hold part of a list; the caller rolls back. After MISSING nothing was written. The sink must
 * copy the bytes and the floats that it is given, since their memory is used again.
 */
export type Parser = (bytes: Buffer, start: number, end: number, sink: ValueSink) => Outcome;

const READERS: Record<Scalar | Restriction, (format: TextFormat) => Reader> = {
  STRING: () => readText,
  UUID: () => readUuid,
  INT: (format) => integerReader(format, false),
  UINT: (format) => integerReader(format, true),
  FLOAT: (format) => floatReader(format, false),
  FLOAT32: (format) => floatReader(format, true),
  BOOL: () => readBoolean,
  ONLY_TRUE: () => readOnlyTrue,
  DATE: dateReader,
  DATETIME: (format) => dateTimeReader(format, false),
  ZONED: (format) => dateTimeReader(format, true),
  TIME: (format) => timeReader(format, false),
  ZONED_TIME: (format) => timeReader(format, true),
  DURATION: () => durationReader,
  POINT: pointReader,
};

/** What databases write in place of a time. No target has such a value. */
const TIME_WORD = new RegExp(
  String.raw`^${WHITESPACE}*([+-]?inf(inity)?|-?epoch|0000-00-00( 00:00:00(\.0+)?Z?)?)${WHITESPACE}*$`,
  "i",
);

const parseText: Parser = (bytes, start, end, sink) => {
  sink.text(bytes, start, end);
  return VALUE;
};

/** Quotes cannot make a marker such as NA a number, so here it is missing even when quoted. */
function scalarParser(read: Reader, { nullValues }: TextFormat): Parser {
  const markers = nullValues.map((marker) => Buffer.from(marker));
  if (markers.length === 0)
    return (bytes, start, end, sink) =>
      read(bytes, start, end, sink) !== UNREADABLE ? VALUE : strippedStart(bytes, start, end) === end ? MISSING : BAD;
  return (bytes, start, end, sink) => {
    if (strippedStart(bytes, start, end) === end) return MISSING;
    for (let index = 0; index < markers.length; index++)
      if (equalsBytes(bytes, start, end, markers[index] as Buffer)) return MISSING;
    return read(bytes, start, end, sink) === UNREADABLE ? BAD : VALUE;
  };
}

/** For the value, or for each item of a list. */
export function readerFor({ type, only }: { type: FixedType; only?: Restriction }, format: TextFormat): Reader {
  return READERS[only ?? itemType(type) ?? (type as Scalar)](format);
}

/** Nothing where only DuckDB can read the text: a date or time under a date_format. */
export function parserFor(
  { type, only, dimensions }: { type: FixedType; only?: Restriction; dimensions?: number },
  format: TextFormat,
): Parser | undefined {
  const item = itemType(type);
  const kind = only ?? item ?? (type as Scalar);
  if (format.dateFormat && (kind === "DATE" || kind === "DATETIME" || kind === "ZONED")) return undefined;
  if (!item) return kind === "STRING" ? parseText : scalarParser(READERS[kind](format), format);
  const general = listReader(item, READERS[kind](format), format, dimensions);
  const read = kind === "FLOAT" ? floatListReader(general, format, dimensions) : general;
  return (bytes, start, end, sink) => (read(bytes, start, end, sink) === UNREADABLE ? BAD : VALUE);
}

/** What a reject's message adds for this text, if anything. */
export function adviceFor(type: FixedType, text: string): string | undefined {
  const bytes = Buffer.from(text);
  return !itemType(type) && SCALARS[type as Scalar].isTemporal && TIME_WORD.test(stripped(bytes, 0, bytes.length))
    ? `To load it as missing, add ${JSON.stringify(text)} to null_value`
    : undefined;
}
