import { durationText, NANOSECONDS } from "./canonical.js";
import { fieldsOf } from "./fields.js";

type Amounts = [unit: string, amount: string][];

const NUMBER = String.raw`[+-]?\d{1,19}(?:[.,]\d{1,9})?`;
const part = (letter: string): string => `(?:(${NUMBER})${letter})?`;
const ISO = new RegExp(`^([+-]?)P${[..."YMWD"].map(part).join("")}(?:T${[..."HMS"].map(part).join("")})?$`, "i");
const ISO_UNITS = ["year", "month", "week", "day", "hour", "minute", "second"];
const AS_DATE = /^([+-]?)P(\d{4})-?(\d\d)-?()(\d\d)(?:T(\d\d):?(\d\d):?(\d\d(?:[.,]\d{1,9})?))?$/;
/** As PostgreSQL, DuckDB and pandas write one: `1 year 2 mons -3 days +04:05:06.7`. */
const IN_WORDS = new RegExp(
  String.raw`^((?:${NUMBER} [a-z]+,? ?)*)(?:([+-]?)(\d{1,12}):(\d\d):(\d\d(?:\.\d{1,9})?))?$`,
);
/** Each unit in billionths of a month, a day or a second. */
const UNITS = new Map<string, [part: number, size: bigint]>([
  ["year", [0, 12n * NANOSECONDS]],
  ["quarter", [0, 3n * NANOSECONDS]],
  ["month", [0, NANOSECONDS]],
  ["mon", [0, NANOSECONDS]],
  ["week", [1, 7n * NANOSECONDS]],
  ["day", [1, NANOSECONDS]],
  ["hour", [2, 3600n * NANOSECONDS]],
  ["minute", [2, 60n * NANOSECONDS]],
  ["second", [2, NANOSECONDS]],
  ["millisecond", [2, 1_000_000n]],
  ["microsecond", [2, 1000n]],
  ["nanosecond", [2, 1n]],
]);
/** Of the average month, which is how Neo4j passes a fraction of one on. */
const MONTH_SECONDS = 2_629_746n;
const DAY_SECONDS = 86_400n;
const LARGEST = 10n ** 15n;

function amountsOf(text: string): [sign: string, Amounts] | undefined {
  const [, sign, ...amounts] = ISO.exec(text) ?? AS_DATE.exec(text) ?? [];
  if (sign !== undefined)
    return [sign, amounts.flatMap((amount, index) => (amount ? [[`${ISO_UNITS[index]}`, amount]] : []))];
  const [, words, clockSign, ...clock] = IN_WORDS.exec(text) ?? [];
  if (words === undefined) return ["", [...(fieldsOf(text) ?? [])]];
  const named = [...words.matchAll(/(\S+) ([a-z]+)/g)].map(([, amount, unit]) => [unit, amount]);
  const timed = clock.flatMap((amount, index) => (amount ? [[ISO_UNITS[4 + index], clockSign + amount]] : []));
  return ["", [...named, ...timed] as Amounts];
}

export function readDuration(text: string): string | undefined {
  const [sign, amounts = []] = amountsOf(text) ?? [];
  const totals: [bigint, bigint, bigint] = [0n, 0n, 0n];
  for (const [name, amount] of amounts) {
    const [part, size] = UNITS.get(name.replace(/s$/, "")) ?? [];
    const [, whole, fraction = ""] = /^([+-]?\d{1,19})(?:[.,](\d{1,9}))?$/.exec(amount) ?? [];
    if (size === undefined || whole === undefined) return undefined;
    totals[part as 0] += ((sign === "-" ? -size : size) * BigInt(whole + fraction.padEnd(9, "0"))) / NANOSECONDS;
  }
  // What is left of a month goes to the days, and what is left of a day to the seconds.
  const rest = (totals[0] % NANOSECONDS) * MONTH_SECONDS + totals[1] * DAY_SECONDS;
  const [months, days] = [totals[0] / NANOSECONDS, rest / (DAY_SECONDS * NANOSECONDS)];
  const nanoseconds = totals[2] + (rest % (DAY_SECONDS * NANOSECONDS));
  const seconds = [months * MONTH_SECONDS, days * DAY_SECONDS, nanoseconds / NANOSECONDS];
  const fits = amounts.length > 0 && seconds.every((each) => -LARGEST < each && each < LARGEST);
  return fits ? durationText(months, days, nanoseconds) : undefined;
}
