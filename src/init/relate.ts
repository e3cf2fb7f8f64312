import type { Duck } from "../duckdb/duck.js";
import { nameProblem } from "../plan/names.js";
import { at } from "../util/lists.js";
import { columnOf, type Earlier, restore, stillStanding } from "./decisions.js";
import { type Candidate, endsInName, isEnd, judge, roleOf, SURE } from "./evidence.js";
import type { ColumnProfile, Dataset } from "./profile.js";
import { KEY_WORD, MEASURE_WORD, stemOf, wordsOf } from "./words.js";

/** Well within what an index holds. */
const LONGEST_KEY = 1000;
/** A table of edges may lack an end in a few of its rows. */
const LEAST_FILLED = 0.95;

const canBeKey = ({ name, type, longest }: ColumnProfile): boolean =>
  (type === "STRING" || type === "INT") && longest <= LONGEST_KEY && !nameProblem(name);

function isOwnId({ name }: Dataset, column: ColumnProfile): boolean {
  const [role, table] = [stemOf(roleOf(column.name).join(" ")), stemOf(name)];
  return role === "" || role === table || stemOf(column.name) === `${table}id`;
}

function likelyKey(dataset: Dataset, all: Dataset[]): ColumnProfile | undefined {
  const fit = dataset.columns.filter((column) => column.isComplete && column.isUnique && canBeKey(column));
  const isForeign = (column: ColumnProfile): boolean =>
    isEnd(column) || all.some((other) => other !== dataset && roleOf(column.name).length > 0 && isOwnId(other, column));
  const others = endsInName(dataset, all)
    ? []
    : fit.filter((column) => !isForeign(column) && !wordsOf(column.name).some((word) => MEASURE_WORD.test(word)));
  return (
    fit.find((column) => isOwnId(dataset, column)) ??
    others.find((column) => column === dataset.columns[0]) ??
    others.find(({ name }) => KEY_WORD.test(wordsOf(name).at(-1) ?? ""))
  );
}

/** Where two tables fit equally well, neither is sure. */
function choose(dataset: Dataset, candidates: Candidate[]): void {
  const [best, next] = candidates.toSorted(
    (a, b) => b.strength - a.strength || a.unknown - b.unknown || b.coverage - a.coverage,
  );
  if (!best) return;
  const isTied = next?.strength === best.strength && next.unknown === best.unknown;
  if (best.strength >= SURE && !isTied) dataset.references.push(best);
  else
    dataset.doubts.push(
      isTied && best.strength >= SURE
        ? { ...best, reason: `${best.reason}, but the same goes for ${next.target.name}` }
        : best,
    );
}

async function areUnique(duck: Duck, { table }: Dataset, columns: ColumnProfile[]): Promise<boolean> {
  return (
    (await duck.number(`SELECT count(*) - count(DISTINCT (${columns.map(({ sql }) => sql)})) FROM ${table}`)) === 0
  );
}

/** Fills in each dataset's key and references, and whether its rows are edges. */
export async function findRelations(duck: Duck, datasets: Dataset[], earlier: Earlier): Promise<void> {
  const kept = stillStanding(earlier, datasets);
  await restore(duck, kept, earlier);
  for (const dataset of datasets) if (!dataset.isKept) dataset.key = [likelyKey(dataset, datasets) ?? []].flat();
  const refers = ({ references }: Dataset, column: ColumnProfile): boolean =>
    references.some((each) => each.column === column);
  // A key that is borrowed from another table would only tie with that table.
  const targets = datasets.filter((each) => each.key.length === 1 && !refers(each, at(each.key, 0)));
  for (const dataset of datasets.filter((each) => !kept.get(each)?.isEdges)) {
    for (const column of dataset.columns.filter(
      (each) => canBeKey(each) && !refers(dataset, each) && !(dataset.key.includes(each) && isOwnId(dataset, each)),
    )) {
      const candidates: Candidate[] = [];
      const before = columnOf(kept.get(dataset), column.name);
      const isJudged = before?.type !== undefined && (earlier.isDelta || !before.isUnjudged);
      for (const target of targets.filter(({ isKept }) => !(isJudged && isKept)))
        candidates.push(...[(await judge(duck, dataset, column, target, datasets)) ?? []].flat());
      choose(dataset, candidates);
    }
    dataset.references.sort((a, b) => dataset.columns.indexOf(a.column) - dataset.columns.indexOf(b.column));
  }
  for (const dataset of datasets) {
    const { references, key, records, columns } = dataset;
    const ends = references.map(({ column }) => column);
    if (kept.get(dataset)?.isEdges) dataset.edges = { arePairsUnique: await areUnique(duck, dataset, ends) };
    if (dataset.isKept) continue;
    const isReferredTo = datasets.some((other) => other.references.some(({ target }) => target === dataset));
    const hasNoKey = key.every((column) => ends.includes(column));
    const isJoin = hasNoKey || ends.every(isEnd) || endsInName(dataset, datasets) !== undefined;
    if (ends.length === 2 && isJoin && !isReferredTo && ends.every(({ filled }) => filled >= LEAST_FILLED * records)) {
      dataset.edges = { arePairsUnique: await areUnique(duck, dataset, ends) };
      if (/^(to|target|dst|dest|destination|end)$/.test(`${roleOf(at(ends, 0).name)}`)) references.reverse();
      continue;
    }
    // Such as an order and the number of its line, or a table with one row for each of another's.
    for (const first of key.length === 0 ? [columns.slice(0, 1), columns.slice(0, 2)] : []) {
      const isFit = ends.includes(at(first, 0)) && first.every((column) => column.isComplete && canBeKey(column));
      if (dataset.key.length === 0 && isFit && (await areUnique(duck, dataset, first))) dataset.key = first;
    }
  }
}
