/** 32-bit floats as the doubles that their fewest digits spell, so that 0.1 stays 0.1. */

/** Up to here, a double holds a power of ten exactly. */
const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));
/** Between these, nine digits need no other power, and few digits cannot fall just between two floats. */
const [LEAST_PLAIN, MOST_PLAIN] = [1e-13, 1e6];
const LEAST_NORMAL = 2 ** -126;

function byText(value: number, asDuckDb: boolean): number {
  if (value === 0 || !Number.isFinite(value)) return Number.isNaN(value) ? Number.NaN : value;
  for (let digits = asDuckDb && Math.abs(value) < LEAST_NORMAL ? 1 : 6; digits < 10; digits++) {
    const short = Number(value.toPrecision(digits));
    const [back, beyond] = [Math.fround(short), 2 * short - value];
    const isBetweenFloats = Math.fround(beyond) === beyond && (back === value || back === beyond);
    if (asDuckDb && isBetweenFloats) return value;
    if (back !== value) continue;
    const longer = value.toExponential(digits);
    return asDuckDb && longer.includes("5e") && Number(longer) === value ? value : short;
  }
  return value;
}

/**
 * Two spellings may be equally near, or the shortest may lie just between two floats. DuckDB then keeps all the digits,
 * and a value of a Parquet file must be the same whether or not DuckDB converts it.
 */
export function shortFloat(value: number, asDuckDb = false): number {
  const size = Math.abs(value);
  if (!(size >= LEAST_PLAIN && size < MOST_PLAIN)) return byText(value, asDuckDb);
  let decimals = 0;
  while (size * (POWERS_OF_TEN[decimals] as number) < 1e5) decimals++;
  for (const last = decimals + 3; decimals <= last; decimals++) {
    const scale = POWERS_OF_TEN[decimals] as number;
    const whole = Math.floor(size * scale + 0.5);
    const short = whole / scale;
    if (Math.fround(short) !== size) continue;
    return asDuckDb && whole - size * scale === 0.5 ? value : value < 0 ? -short : short;
  }
  return value;
}
