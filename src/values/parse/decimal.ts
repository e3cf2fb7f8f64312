/** From decimal digits to the nearest double, with no string on the way. */
import { MINUS, PLUS, ZERO } from "./reader.js";

/** Nine digits fit in 32 bits, and nine digits times 10^9 are still exact as a double. */
const FULL_HEAD = 1e8;
const MOST_TAIL_DIGITS = 9;
const EXACT_POWERS = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
/** Within these powers, no step of the wide product overflows or underflows. */
const LARGEST_POWER = 250;
/** Each power of ten as the nearest double and what that leaves over. An entry is computed on its first use. */
const WIDE_POWERS = new Float64Array(2 * (2 * LARGEST_POWER + 1));
const SPLITTER = 2 ** 27 + 1;

function computePower(power: number, place: number): void {
  const high = Number(`1e${power}`);
  const scale = power < 0 ? 1n << 1000n : 1n;
  const scaled = power < 0 ? scale / 10n ** BigInt(-power) : 10n ** BigInt(power);
  WIDE_POWERS[place] = high;
  WIDE_POWERS[place + 1] = Number(scaled - BigInt(high * Number(scale))) / Number(scale);
}

/** What rounding took from `a * b`, exactly, by Dekker's method. */
function productError(a: number, b: number): number {
  const aHigh = SPLITTER * a - (SPLITTER * a - a);
  const bHigh = SPLITTER * b - (SPLITTER * b - b);
  return aHigh * bHigh - a * b + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

/**
 * Reads a number such as `-1.5e-7` into `values[index]`, and returns where it ends, or -1 if none starts here. `point`
 * is the decimal separator. A number that is too large becomes an infinity.
 */
export function scanDecimal(
  bytes: Buffer,
  start: number,
  end: number,
  point: number,
  values: Float64Array,
  index: number,
): number {
  const isNegative = bytes[start] === MINUS;
  const first = isNegative || bytes[start] === PLUS ? start + 1 : start;
  // The first 9 significant digits are the head, the next 9 are the tail, and any others are dropped.
  let head = 0;
  let tail = 0;
  let tailDigits = 0;
  let dropped = 0;
  let pointAt = -1;
  let at = first;
  for (; at < end; at++) {
    const digit = (bytes[at] as number) - ZERO;
    if (digit >>> 0 > 9) {
      if (digit !== point - ZERO || pointAt >= 0) break;
      pointAt = at;
    } else if (head < FULL_HEAD) head = (10 * head + digit) | 0;
    else if (tailDigits < MOST_TAIL_DIGITS) {
      tail = (10 * tail + digit) | 0;
      tailDigits++;
    } else dropped++;
  }
  if (at - first <= (pointAt < 0 ? 0 : 1)) return -1;
  let power = pointAt < 0 ? dropped : dropped + pointAt + 1 - at;
  if (at < end && ((bytes[at] as number) | 0x20) === 0x65) {
    const sign = bytes[++at];
    if (sign === MINUS || sign === PLUS) at++;
    const digitsAt = at;
    let exponent = 0;
    for (; at < end && ((bytes[at] as number) - ZERO) >>> 0 <= 9; at++)
      if (exponent < 1e8) exponent = 10 * exponent + (bytes[at] as number) - ZERO;
    if (at === digitsAt) return -1;
    power += sign === MINUS ? -exponent : exponent;
  }

  const shifted = head * (EXACT_POWERS[tailDigits] as number);
  const high = shifted + tail;
  let value = Number.NaN;
  if (high < Number.MAX_SAFE_INTEGER && power >= -22 && power <= 22) {
    // Both operands are exact, so the result is rounded once.
    value = power < 0 ? high / (EXACT_POWERS[-power] as number) : high * (EXACT_POWERS[power] as number);
  } else if (power >= -LARGEST_POWER && power <= LARGEST_POWER) {
    // The digits and the power are each a sum of two doubles, which gives their product to about 100 bits.
    const place = 2 * (power + LARGEST_POWER);
    if (WIDE_POWERS[place] === 0) computePower(power, place);
    const scale = WIDE_POWERS[place] as number;
    const low = tail - (high - shifted);
    const product = high * scale;
    const correction = productError(high, scale) + (high * (WIDE_POWERS[place + 1] as number) + low * scale);
    // If both ends of the margin of error round to one double, so does the true value.
    const margin = product * (dropped > 0 ? 1.1e-17 : 1e-29);
    if (product + (correction - margin) === product + (correction + margin)) value = product + correction;
  }
  if (Number.isNaN(value)) value = Number(bytes.toString("latin1", first, at).replace(",", "."));
  values[index] = isNegative ? -value : value;
  return at;
}
