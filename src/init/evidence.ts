/** Whether a column refers to a table, by its values and the names together. */
import type { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import { convert } from "../read/mapping/convert.js";
import { at } from "../util/lists.js";
import { quoted } from "../util/wording.js";
import { PLAIN_FORMAT } from "../values/text.js";
import { type ColumnProfile, type Dataset, isList, type Overlap, type Reference } from "./dataset.js";
import { hintFor } from "./names.js";
import { KEY_WORD, MEASURE_WORD, SUPERIOR, singular, wordsOf } from "./words.js";

/** Below `SURE`, a reference is only a doubt. */
export const SURE = 2;

/** Texts of this length are not alike by chance. */
const LONG_KEY = 6;

export interface Candidate extends Reference {
  strength: number;
  coverage: number;
}

/** A query for the column's distinct values, or its lists' items, as `own`. */
export function valuesOf({ table }: Dataset, column: ColumnProfile, blanks: string[] = []): string {
  const { sql, listDelimiter } = column;
  const format = { ...PLAIN_FORMAT, ...(listDelimiter && { listDelimiter }) };
  const value = isList(column)
    ? `unnest(${convert({ form: "text", sql, type: "STRING", format }, "STRING[]").value})`
    : sql;
  return `SELECT DISTINCT own FROM (SELECT ${value} AS own FROM ${table}) WHERE own NOT IN (${["", ...blanks].map(literal)})`;
}

/** How the column's distinct values stand to those of the target's `key`. */
export async function overlapOf(
  duck: Duck,
  own: Dataset,
  column: ColumnProfile,
  target: Dataset,
  key: ColumnProfile = at(target.key, 0),
): Promise<Overlap> {
  const blanks = column.markers.filter((marker) => !key.markers.includes(marker));
  const keys = `SELECT DISTINCT ${key.sql} AS theirs FROM ${target.table}`;
  const rows = await duck.rows<Omit<Overlap, "blanks">>(
    `SELECT count(theirs) AS known, count(*) - count(theirs) AS unknown, min(own) FILTER (theirs IS NULL) AS example
     FROM (${valuesOf(own, column, blanks)}) LEFT JOIN (${keys}) ON own = theirs`,
  );
  return { ...at(rows, 0), blanks };
}

/**
 * Whether so many values are keys that no name need say so. Numbers are among the keys by chance as far as those leave no
 * gaps, so they must be there far more often than their neighbours are. Short codes meet by chance too.
 */
async function isBeyondChance(
  duck: Duck,
  own: Dataset,
  { column, target, known, unknown }: Reference,
): Promise<boolean> {
  const [values, keys] = [
    valuesOf(own, column),
    `SELECT try_cast(${at(target.key, 0).sql} AS BIGINT) AS theirs FROM ${target.table}`,
  ];
  const rows = await duck.rows<{ numbers: number; longest: number }>(
    `SELECT count(try_cast(own AS BIGINT)) AS numbers, max(length(own)) AS longest FROM (${values})`,
  );
  const { numbers, longest } = at(rows, 0);
  if (numbers < known) return longest > 1 && (known >= 20 || (known >= 3 && unknown === 0 && longest > 2));
  const neighbours = `SELECT try_cast(own AS HUGEINT) + unnest([-1, 1]) AS near FROM (${values})`;
  const byChance =
    (await duck.number(`SELECT count(near) FROM (${neighbours}) ANTI JOIN (${keys}) ON near = theirs`)) / 2;
  return known >= 50 && 2 * unknown <= byChance && byChance - unknown >= 5 * Math.sqrt(byChance + 1);
}

/** Such a column would give each row an edge to itself. */
async function isCopyOf(duck: Duck, { table }: Dataset, column: ColumnProfile, key: ColumnProfile): Promise<boolean> {
  return 2 * (await duck.number(`SELECT count(*) FROM ${table} WHERE ${column.sql} = ${key.sql}`)) > column.filled;
}

/** Nothing, where there is no reason to think so. `by` is the target's column to match, if that is not its key. */
export async function judge(
  duck: Duck,
  own: Dataset,
  column: ColumnProfile,
  { target, by, sharesValues = true }: Pick<Reference, "target" | "by"> & { sharesValues?: boolean },
  all: Dataset[],
): Promise<Candidate | undefined> {
  const [key, words] = [by ?? at(target.key, 0), wordsOf(column.name).map(singular)];
  // A column that is tried as a list is a copy.
  const written = own.columns.find(({ name }) => name === column.name) ?? column;
  const [strength = 0, why] = hintFor(own, written, target, key, all) ?? [];
  const [looksLikeKey, isAbsent] = [KEY_WORD.test(words.at(-1) ?? ""), target.files.length === 0];
  // The "of" in `reply_of_post` is not that of `number_of_posts`.
  const isLink = SUPERIOR.test(words.join("")) || SUPERIOR.test(words.slice(0, -1).join(""));
  const isMeasure = !looksLikeKey && words.some((word) => MEASURE_WORD.test(word) && !(isLink && word === "of"));
  if ((strength < 5 && isMeasure) || written === key || column.distinct === 0 || (by && strength === 0))
    return undefined;
  if (key.type === "INT" && column.type !== "INT" && !isList(column) && column.markers.length === 0) return undefined;
  if (isAbsent ? strength < 4 || by : !isList(column) && column.distinct > 2 * target.records) return undefined;
  const mayBeKey =
    !own.key.includes(written) && !column.isCounter && (looksLikeKey || /^(via|by|to)$/.test(words.at(-1) ?? ""));
  // Keys with no gaps leave the values nothing to tell.
  if ((!sharesValues && !isAbsent) || (strength === 0 && !mayBeKey && key.isCounter)) return undefined;
  if (own === target && (await isCopyOf(duck, own, column, key))) return undefined;
  const overlap = await overlapOf(duck, own, column, target, key);
  const reference = { column, target, by, ...overlap, coverage: overlap.known / (target.records || 1) };
  // With no file of the table, there is only the name to go by.
  if (isAbsent)
    return { ...reference, strength: SURE, reason: `${quoted(column.name)} refers to ${target.name}, since ${why}` };
  const containment = overlap.known / (overlap.known + overlap.unknown || 1);
  const found = (strength: number, why: string, isGuess = false): Candidate => {
    const share = containment === 1 ? "all" : `${Math.floor(100 * containment)}%`;
    const [what, where] = [isList(column) ? "items" : "values", by ? `in ${quoted(by.name)}` : "keys"];
    const reason = `${share} of the ${what} of ${quoted(column.name)} are ${where} of ${target.name}, ${why}`;
    return { ...reference, strength, reason, isStored: isGuess || by !== undefined || isList(column) };
  };
  if (strength > 0 && containment >= (strength >= 4 ? 0.6 : 0.9)) return found(strength, `and ${why}`);
  if (strength === 5 && overlap.known > 0 && !by) return found(1, "which is few, although its name says so");
  if (containment < 0.9 || by) return undefined;
  // Two tables may well count their rows alike, as with p1 and p2.
  if (own.key.includes(written) && (column.name !== key.name || column.type !== "STRING" || column.longest < LONG_KEY))
    return undefined;
  if (
    (own !== target || (key.type === "STRING" && key.longest >= LONG_KEY)) &&
    (await isBeyondChance(duck, own, found(0, "")))
  )
    return found(SURE, "which is too many for chance", true);
  return containment === 1 && mayBeKey ? found(1, "but so would be any small numbers") : undefined;
}
