/**
 * A 32-bit float stands for the shortest decimal that gives it back, so that 0.1 stays 0.1. Of two that are equally near,
 * it is the one with an even last digit, which NumPy and PostgreSQL show. A test holds the two forms here equal.
 */

/** Up to here, a double holds a power of ten exactly. */
const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));
/** Between these, nine digits need no other power, and no float has a shorter decimal than its whole number. */
const [LEAST_PLAIN, MOST_PLAIN] = [1e-13, 2 ** 24];
const LEAST_NORMAL = 2 ** -126;

/** No float so large or so small lies just between two decimals. */
function byText(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return Number.isNaN(value) ? Number.NaN : value;
  for (let digits = Math.abs(value) < LEAST_NORMAL ? 1 : 6; digits < 10; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
    // The gap above a power of two is twice that below, so a decimal that is further off may serve.
    const further = Number((value * (1 + 2 ** -26)).toPrecision(digits));
    if (Math.fround(further) === value) return further;
  }
  return value;
}

export function shortFloat(value: number): number {
  const size = Math.abs(value);
  if (!(size >= LEAST_PLAIN && size < MOST_PLAIN)) return byText(value);
  let decimals = 0;
  while (size * (POWERS_OF_TEN[decimals] as number) < 1e5) decimals++;
  for (const last = decimals + 3; decimals <= last; decimals++) {
    const scale = POWERS_OF_TEN[decimals] as number;
    const above = Math.floor(size * scale + 0.5);
    const short = (above - size * scale === 0.5 ? above - (above % 2) : above) / scale;
    if (Math.fround(short) === size) return value < 0 ? -short : short;
  }
  return value;
}

/**
 * SQL for the text of a FLOAT. DuckDB's own text has all the digits where two decimals are equally near, or where the
 * shortest lies just between two floats. Either takes a value below 1e19 with at most 14 bits after the point.
 */
export function shortFloatText(sql: string): string {
  const tries = [6, 7, 8].map((digits) => {
    const text = `printf('%.${digits}g', ${sql})`;
    return `WHEN try_cast(${text} AS FLOAT) = ${sql} THEN ${text}`;
  });
  const rounded = `(CASE ${tries.join(" ")} ELSE printf('%.9g', ${sql}) END)::DOUBLE::VARCHAR`;
  return `CASE WHEN abs(${sql}) < 1e19 AND (${sql}::DOUBLE * ${2 ** 14}) % 1 = 0 THEN ${rounded} ELSE ${sql}::VARCHAR END`;
}
