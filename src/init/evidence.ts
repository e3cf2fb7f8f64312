/** Whether a column refers to a table, by its values and the names together. */
import type { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import { at } from "../util/lists.js";
import { quoted } from "../util/wording.js";
import type { ColumnProfile, Dataset, Overlap, Reference } from "./profile.js";
import { END_WORD, KEY_WORD, MEASURE_WORD, ROLES, SUPERIOR, singular, stemOf, wordsOf } from "./words.js";

/** Below `SURE`, a reference is only a doubt. */
export const SURE = 2;

export interface Candidate extends Reference {
  strength: number;
  coverage: number;
}

type Hint = [strength: number, reason: string];

/** The tables that a file such as `person_knows_person` is named after, and the words between them. */
export function endsInName({ name }: Dataset, all: Dataset[]): [Dataset, verb: string[], Dataset] | undefined {
  const words = wordsOf(name);
  const named = (part: string[]): Dataset | undefined =>
    all.find((other) => other.name !== name && stemOf(other.name) === stemOf(part.join(" ")));
  for (let head = words.length - 1; head > 0; head--) {
    for (let tail = head; tail < words.length; tail++) {
      const [source, target] = [named(words.slice(0, head)), named(words.slice(tail))];
      if (source && target) return [source, words.slice(head, tail), target];
    }
  }
  return undefined;
}

/** A column's words without the one that only says that it is a key. */
export function roleOf(name: string): string[] {
  const words = wordsOf(name.replace(/\.\d+$/, ""));
  if (words.length > 1 && /^(id|fk)$/.test(at(words, 0))) return words.slice(1);
  return KEY_WORD.test(words.at(-1) ?? "") ? words.slice(0, -1) : words;
}

export const isEnd = ({ name }: ColumnProfile): boolean =>
  roleOf(name).length === 1 && END_WORD.test(at(roleOf(name), 0));

function hintFor(own: Dataset, column: ColumnProfile, target: Dataset, all: Dataset[]): Hint | undefined {
  const [words, role, table] = [wordsOf(column.name), roleOf(column.name), stemOf(target.name)];
  const [whole, key, place] = [
    role.map(singular).join(""),
    wordsOf(at(target.key, 0).name).join(""),
    own.columns.indexOf(column),
  ];
  const isGeneric = KEY_WORD.test(key) || /^(column\d+|name|title)$/.test(key);
  const endings = role.map((_, start) => role.slice(start).map(singular).join(""));
  if (whole === table || words.join("") === table + key || (!isGeneric && words.join("") === key && own !== target))
    return [5, "its name says so"];
  if (endings.includes(table) || (!isGeneric && words.join("").endsWith(key) && words.join("") !== key))
    return [4, "its name says so"];
  const ends = endsInName(own, all);
  const namesEnd = words.some((word) => END_WORD.test(word)) && role.length === 1;
  if (ends && (place < 2 || namesEnd) && (namesEnd ? ends.includes(target) : ends[2 * place] === target))
    return [ends[2 * place] === target ? 4 : 3, "the file's name says so"];
  if (own === target && (SUPERIOR.test(whole) || SUPERIOR.test(role.join("")) || role[0] === "parent"))
    return [4, "its name is that of another row"];
  // A header that repeats, as `Person.id|Person.id` does, is known by its position.
  const before = own.columns[place - 1];
  if (
    before &&
    column.name === `column${place + 1}` &&
    !/^column\d+$/.test(before.name) &&
    stemOf(roleOf(before.name).join(" ")) === table
  )
    return [4, "it stands beside another such column"];
  const rank = ROLES.findIndex(([name, people]) => name.test(role.join("")) && people.test(table));
  if (rank >= 0) return [3 - rank / 10, "its name is that of someone"];
  const root =
    role.length < words.length || /^(via|by|to)$/.test(words.at(-1) ?? "")
      ? role.filter((word) => !/^(via|by|to)$/.test(word)).at(-1)
      : undefined;
  if (root && root.length > 2 && table.startsWith(singular(root))) return [2.5, "its name is much the same"];
  const hasTwoEnds = own.columns.filter(isEnd).length === 2;
  return namesEnd && hasTwoEnds && own !== target ? [2, "it names an end"] : undefined;
}

/** How the column's distinct values stand to the target's keys. */
export async function overlapOf(duck: Duck, own: Dataset, column: ColumnProfile, target: Dataset): Promise<Overlap> {
  const [{ sql }, key] = [column, at(target.key, 0)];
  const blanks = column.markers.filter((marker) => !key.markers.includes(marker));
  const others = `SELECT DISTINCT ${sql} AS own FROM ${own.table} WHERE ${sql} NOT IN (${["", ...blanks].map(literal)})`;
  const rows = await duck.rows<Pick<Overlap, "unknown" | "example">>(
    `SELECT count(*) AS unknown, min(own) AS example FROM (${others}) ANTI JOIN ${target.table} ON own = ${key.sql}`,
  );
  return { ...at(rows, 0), blanks, known: column.distinct - blanks.length - at(rows, 0).unknown };
}

/** Nothing, where there is no reason to think so. */
export async function judge(
  duck: Duck,
  own: Dataset,
  column: ColumnProfile,
  target: Dataset,
  all: Dataset[],
): Promise<Candidate | undefined> {
  const [key, words] = [at(target.key, 0), wordsOf(column.name).map(singular)];
  const hint = hintFor(own, column, target, all);
  if (
    (hint?.[0] ?? 0) < 5 &&
    words.some((word) => MEASURE_WORD.test(word)) &&
    !KEY_WORD.test(words.at(-1) ?? "") &&
    !SUPERIOR.test(words.join(""))
  )
    return undefined;
  const [[strength, why] = [], isAbsent] = [hint, target.files.length === 0];
  if (
    column === key ||
    column.distinct === 0 ||
    (key.type === "INT" && column.type !== "INT") ||
    (isAbsent ? (strength ?? 0) < 4 : column.distinct > 2 * target.records)
  )
    return undefined;
  const overlap = await overlapOf(duck, own, column, target);
  // A delta without the table has only the name to go by.
  if (isAbsent)
    return {
      column,
      target,
      ...overlap,
      strength: SURE,
      coverage: 0,
      reason: `${quoted(column.name)} refers to ${target.name}, since ${why}`,
    };
  const { known, unknown } = overlap;
  const [containment, coverage] = [known / (known + unknown || 1), known / target.records];
  const found = (strength: number, why: string): Candidate => {
    const share = containment === 1 ? "all" : `${Math.floor(100 * containment)}%`;
    const reason = `${share} of the values of ${quoted(column.name)} are keys of ${target.name}, ${why}`;
    return { column, target, ...overlap, strength, coverage, reason };
  };
  if (strength && containment >= (strength >= 4 ? 0.6 : 0.9)) return found(strength, `and ${why}`);
  if (containment < 0.9 || own.key.includes(column)) return undefined;
  // Integers are among the keys by chance, as far as those leave no gaps.
  const density =
    column.type === "INT" && key.type === "INT"
      ? await duck.number(
          `SELECT count(*) / (any_value(high)::DOUBLE - any_value(low) + 1) FROM ${target.table}, (SELECT min(${column.sql}::BIGINT) AS low, max(${column.sql}::BIGINT) AS high FROM ${own.table})
           WHERE ${key.sql}::BIGINT BETWEEN low AND high`,
        )
      : Number(column.type === "INT");
  const isTelling = density === 0 ? known >= 3 && (containment === 1 || known >= 20) : density < 0.75 && known >= 50;
  if (isTelling && own !== target) return found(SURE + (density === 0 ? 0 : 0.1), "which is too many for chance");
  const looksLikeKey = KEY_WORD.test(words.at(-1) ?? "") || /^(via|by|to)$/.test(words.at(-1) ?? "");
  return containment === 1 && looksLikeKey ? found(1, "but so would be any small numbers") : undefined;
}
