import type { ValueSink } from "../sink.js";
import type { TextFormat } from "../text.js";
import { scanDecimal } from "./decimal.js";
import { COMMA, DOT, MINUS, PLUS, type Reader, stripped, UNREADABLE, WHITESPACE, ZERO } from "./reader.js";

/** `1,234` may be a thousand or a fraction. */
const AMBIGUOUS = new RegExp(String.raw`^${WHITESPACE}*[+-]?[1-9]\d{0,2}[.,]\d{3}${WHITESPACE}*$`);
/** A spreadsheet saves a number of 12 digits or more as `1.23457E+11`, which would make different IDs equal. */
const ROUNDED_BY_SPREADSHEET = /\d\.\d{4,5}E\+1[1-8]/;
const WHOLE = /^([+-]?)(\d+)(?:\.0*)?$/;
const SCIENTIFIC = /^([+-]?)(\d*)(?:\.(\d*))?[eE]([+-]?\d{1,3})$/;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;
const NOT_FINITE = /^([+-]?)(?:(nan)|inf|infinity)$/i;
const TWO_TO_32 = 2 ** 32;

/** The stripped text with a point as its decimal separator, or an empty text if the format refuses it. */
function withDecimalPoint(bytes: Buffer, start: number, end: number, { decimalSeparator }: TextFormat): string {
  const text = stripped(bytes, start, end);
  if (decimalSeparator === ".") return text;
  const isRefused =
    decimalSeparator === "," ? text.includes(".") : AMBIGUOUS.test(bytes.toString("latin1", start, end));
  return isRefused ? "" : text.replaceAll(",", ".");
}

/** The sign and the digits of `+007`, `7.0` or `7e2`, if that is a whole number. */
function wholeDigits(text: string, { plainIntegers }: TextFormat): [sign: string, digits: string] | undefined {
  const [, plainSign = "", plain] = WHOLE.exec(text) ?? [];
  if (plain) return [plainSign, plain];
  if (plainIntegers || ROUNDED_BY_SPREADSHEET.test(text)) return undefined;
  const [, sign = "", whole = "", fraction = "", power] = SCIENTIFIC.exec(text) ?? [];
  const [digits, point] = [whole + fraction, Math.max(0, whole.length + Number(power))];
  return digits === "" || /[1-9]/.test(digits.slice(point))
    ? undefined
    : [sign, `0${digits.slice(0, point).padEnd(point, "0")}`];
}

/** Reads a sign and up to 19 digits. */
function readDigits(bytes: Buffer, start: number, end: number, sink: ValueSink, isUnsigned: boolean): number {
  const isNegative = bytes[start] === MINUS;
  let at = isNegative || bytes[start] === PLUS ? start + 1 : start;
  if (at >= end || end - at > 19) return UNREADABLE;
  let billions = 0;
  let units = 0;
  for (; at < end; at++) {
    const digit = (bytes[at] as number) - ZERO;
    if (digit >>> 0 > 9) return UNREADABLE;
    if (end - at > 9) billions = 10 * billions + digit;
    else units = 10 * units + digit;
  }
  // The lower half is exact modulo 2^32. The double's error is far too small to change the upper half.
  let low = (Math.imul(billions, 1e9) + units) >>> 0;
  let high = billions === 0 ? 0 : Math.round((billions * 1e9 + units - low) / TWO_TO_32);
  if (isNegative) {
    high = (low === 0 ? 0 : -1) - high;
    low = -low >>> 0;
  }
  if (high !== (high | 0) || (isUnsigned && high < 0)) return UNREADABLE;
  sink.integer(high | 0, low);
  return 0;
}

export function integerReader(format: TextFormat, isUnsigned: boolean): Reader {
  const point = format.decimalSeparator === "," ? COMMA : DOT;
  const readOdd: Reader = (bytes, start, end, sink) => {
    const [sign, digits] = wholeDigits(withDecimalPoint(bytes, start, end, format), format) ?? [];
    if (digits === undefined) return UNREADABLE;
    const plain = Buffer.from(sign + digits.replace(/^0+(?=\d)/, ""));
    return readDigits(plain, 0, plain.length, sink, isUnsigned);
  };
  return (bytes, start, end, sink) => {
    // pandas writes 7.0 in a column of integers that has a gap.
    const last = end - start > 2 && bytes[end - 2] === point && bytes[end - 1] === ZERO ? end - 2 : end;
    return readDigits(bytes, start, last, sink, isUnsigned) === 0 ? 0 : readOdd(bytes, start, end, sink);
  };
}

function oddFloat(text: string): number | undefined {
  if (DECIMAL.test(text)) return Number.isFinite(Number(text)) ? Number(text) : undefined;
  const [word, sign, nan] = NOT_FINITE.exec(text) ?? [];
  return word === undefined ? undefined : nan ? Number.NaN : Number(`${sign}Infinity`);
}

function mayBeAmbiguous(bytes: Buffer, start: number, end: number): boolean {
  const first = bytes[start] === MINUS || bytes[start] === PLUS ? start + 1 : start;
  return end - first <= 7 && bytes[first] !== ZERO && (bytes[end - 4] === DOT || bytes[end - 4] === COMMA);
}

const scanned = new Float64Array(1);

/** `isSingle` rounds to 32 bits. */
export function floatReader(format: TextFormat, isSingle: boolean): Reader {
  const takesEither = format.decimalSeparator === "either";
  const point = format.decimalSeparator === "," ? COMMA : DOT;
  return (bytes, start, end, sink) => {
    const isPlain = takesEither
      ? !mayBeAmbiguous(bytes, start, end) &&
        (scanDecimal(bytes, start, end, DOT, scanned, 0) === end ||
          scanDecimal(bytes, start, end, COMMA, scanned, 0) === end)
      : scanDecimal(bytes, start, end, point, scanned, 0) === end;
    if (!isPlain || !Number.isFinite(scanned[0])) {
      const odd = oddFloat(withDecimalPoint(bytes, start, end, format));
      if (odd === undefined) return UNREADABLE;
      scanned[0] = odd;
    }
    const value = scanned[0] as number;
    if (isSingle && Number.isFinite(value) && !Number.isFinite(Math.fround(value))) return UNREADABLE;
    sink.float(isSingle ? Math.fround(value) : value);
    return 0;
  };
}
