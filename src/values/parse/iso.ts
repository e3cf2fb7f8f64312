/** The usual ISO 8601 spellings, read straight from bytes. */
import { DOT, MINUS, PLUS, SPACE, ZERO } from "./reader.js";

const [COLON, LETTER_T, LETTER_Z] = [0x3a, 0x54, 0x5a];
const NANOSECONDS_PER_DIGIT = Int32Array.from({ length: 10 }, (_, digits) => 10 ** (9 - digits));
const LARGEST_OFFSET = 18 * 3600;
/** What is too large for any part of a date or a time. */
const NOT_DIGITS = 10_000;

/** What the last scan found. One object serves every scan, so that a value costs no allocation. */
export const scanned = { day: 0, second: 0, nanosecond: 0, hasOffset: false, offset: 0 };

function twoDigits(bytes: Buffer, at: number): number {
  const tens = (bytes[at] as number) - ZERO;
  const ones = (bytes[at + 1] as number) - ZERO;
  return tens >>> 0 <= 9 && ones >>> 0 <= 9 ? 10 * tens + ones : NOT_DIGITS;
}

/** Days since 1970, for a day of the years 1 to 9999. */
export function epochDay(year: number, month: number, day: number): number | undefined {
  if (!(year >= 1 && year <= 9999 && month >= 1 && month <= 12 && day >= 1)) return undefined;
  if (day > 28) {
    const isLeap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
    if (day > (month === 2 ? (isLeap ? 29 : 28) : 30 + ((month + (month >> 3)) & 1))) return undefined;
  }
  // Years that start in March have their leap day last.
  const years = month < 3 ? year - 1 : year;
  const leapDays = (years >> 2) - ((years / 100) | 0) + ((years / 400) | 0);
  return 365 * years + leapDays + (((153 * ((month + 9) % 12) + 2) / 5) | 0) + day - 719_469;
}

/** `09:30`, then any seconds with any decimals, then any of `Z`, `+02`, `+0200` and `+02:00`. */
export function scanTime(bytes: Buffer, start: number, end: number): boolean {
  if (end - start < 5 || bytes[start + 2] !== COLON) return false;
  const hour = twoDigits(bytes, start);
  const minute = twoDigits(bytes, start + 3);
  let at = start + 5;
  let second = 0;
  let nanosecond = 0;
  if (at + 3 <= end && bytes[at] === COLON) {
    second = twoDigits(bytes, at + 1);
    at += 3;
    if (at < end && bytes[at] === DOT) {
      const first = ++at;
      for (; at < end && at - first < 9 && ((bytes[at] as number) - ZERO) >>> 0 <= 9; at++)
        nanosecond = 10 * nanosecond + (bytes[at] as number) - ZERO;
      if (at === first) return false;
      nanosecond *= NANOSECONDS_PER_DIGIT[at - first] as number;
    }
  }
  if (hour > 23 || minute > 59 || second > 59) return false;
  scanned.second = 3600 * hour + 60 * minute + second;
  scanned.nanosecond = nanosecond;
  scanned.hasOffset = at < end;
  scanned.offset = 0;
  const length = end - at;
  const sign = bytes[at];
  if (length === 0 || (length === 1 && sign === LETTER_Z)) return true;
  if (sign !== PLUS && sign !== MINUS) return false;
  if (length !== 3 && length !== 5 && (length !== 6 || bytes[at + 3] !== COLON)) return false;
  const minutes = length === 3 ? 0 : twoDigits(bytes, end - 2);
  const size = 3600 * twoDigits(bytes, at + 1) + 60 * minutes;
  scanned.offset = sign === MINUS ? 0 - size : size;
  return minutes < 60 && size <= LARGEST_OFFSET;
}

/** `2024-05-31`, then any time after a `T` or a space. */
export function scanDateTime(bytes: Buffer, start: number, end: number): boolean {
  if (end - start < 10 || bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return false;
  const year = 100 * twoDigits(bytes, start) + twoDigits(bytes, start + 2);
  const day = epochDay(year, twoDigits(bytes, start + 5), twoDigits(bytes, start + 8));
  if (day === undefined) return false;
  scanned.day = day;
  if (end - start > 10)
    return (bytes[start + 10] === LETTER_T || bytes[start + 10] === SPACE) && scanTime(bytes, start + 11, end);
  scanned.second = scanned.nanosecond = scanned.offset = 0;
  scanned.hasOffset = false;
  return true;
}
