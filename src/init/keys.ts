/** Which columns tell a table's rows apart. */
import type { Duck } from "../duckdb/duck.js";
import { counted, quoted } from "../util/wording.js";
import { type ColumnProfile, canBeKey, type Dataset } from "./dataset.js";
import { endPairOf, endsInName, isEnd, isNamedEdges, isOwnId } from "./names.js";
import { hasWord, KEY_WORD, MEASURE_WORD, NODE_WORD, roleOf, wordsOf } from "./words.js";

/** A key with a few repeats is still the one that other tables mean. */
const LEAST_DISTINCT = 0.9;

export function countDistinct(duck: Duck, { table }: Dataset, columns: ColumnProfile[]): Promise<number> {
  return duck.number(`SELECT count(*) FROM (SELECT DISTINCT ${columns.map(({ sql }) => sql)} FROM ${table})`);
}

const isFit = (column: ColumnProfile): boolean => column.isComplete && column.isUnique && canBeKey(column);

function likelyKey(dataset: Dataset, all: Dataset[]): ColumnProfile | undefined {
  const [fit, pair = []] = [dataset.columns.filter(isFit), endPairOf(dataset) as ColumnProfile[] | undefined];
  const isForeign = (column: ColumnProfile): boolean =>
    isEnd(column) ||
    pair.includes(column) ||
    all.some(
      (other) =>
        other !== dataset &&
        roleOf(column.name).length > 0 &&
        isOwnId(other, column) &&
        other.columns.some((each) => isFit(each) && (isOwnId(other, each) || each === other.columns[0])),
    );
  const others = endsInName(dataset, all)
    ? []
    : fit.filter((column) => !isForeign(column) && !wordsOf(column.name).some((word) => MEASURE_WORD.test(word)));
  return (
    fit.find((column) => isOwnId(dataset, column)) ??
    others.find((column) => column === dataset.columns[0]) ??
    others.find(({ name }) => KEY_WORD.test(wordsOf(name).at(-1) ?? ""))
  );
}

/** The column that is meant as the key, although some of its values repeat. */
function repeatingId(dataset: Dataset): ColumnProfile | undefined {
  const isMeant = (column: ColumnProfile): boolean =>
    isOwnId(dataset, column) || (column === dataset.columns[0] && hasWord(dataset.name, NODE_WORD));
  const meant = dataset.columns.filter((column) => column.isComplete && canBeKey(column) && isMeant(column));
  return meant.some(isFit) || isNamedEdges(dataset) ? undefined : meant[0];
}

/** Gives the dataset a key of one column, if it has one. Returns false if rows that differ share that key. */
export async function findKey(duck: Duck, dataset: Dataset, all: Dataset[]): Promise<boolean> {
  const [id, { records }] = [repeatingId(dataset), dataset];
  if (id && (await countDistinct(duck, dataset, dataset.columns)) === id.distinct && 2 * id.distinct >= records) {
    dataset.key = [id];
    dataset.remarks.push(
      `It repeats ${counted(records - id.distinct, "record")} whole, which gives no further vertex.`,
    );
    return true;
  }
  const likely = likelyKey(dataset, all);
  const isNear = id && id.distinct >= LEAST_DISTINCT * records && (!likely || hasWord(dataset.name, NODE_WORD));
  dataset.key = isNear ? [id] : likely ? [likely] : [];
  return !isNear;
}

/** For a key that repeats with other values. Where nothing needs it, each row can be a vertex of its own. */
export async function settleRepeats(duck: Duck, dataset: Dataset, isReferredTo: boolean): Promise<void> {
  if (!isReferredTo) dataset.key = [];
  for (const { name, sql } of dataset.key) {
    const [first] = await duck.rows<{ value: string }>(
      `SELECT ${sql} AS value FROM ${dataset.table} GROUP BY value HAVING count(*) > 1 ORDER BY value LIMIT 1`,
    );
    const question =
      `${quoted(name)} is the key of ${dataset.name}, and rows that differ share one, such as ${quoted(`${first?.value}`)}. ` +
      "Are they one vertex? A draft takes them for one, with the later values.";
    dataset.choices.push({ question, options: [] });
  }
}

/** The other columns by which a row may be named. An edge's end may be named by one with a few repeats, which are rejects. */
export function secondaryKeys({ columns, key, records }: Dataset, isForEnd: boolean): ColumnProfile[] {
  return columns.filter(
    (column) =>
      canBeKey(column) &&
      !key.includes(column) &&
      2 * column.filled > records &&
      column.distinct >= (isForEnd ? LEAST_DISTINCT : 1) * column.filled,
  );
}
