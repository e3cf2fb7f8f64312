/** Which table each column refers to. */
import type { Duck } from "../duckdb/duck.js";
import { unionAll } from "../duckdb/sql.js";
import { at } from "../util/lists.js";
import { listed, quoted } from "../util/wording.js";
import { type ColumnProfile, canBeKey, type Dataset, isList, type Reference } from "./dataset.js";
import { type Candidate, judge, SURE, valuesOf } from "./evidence.js";
import { secondaryKeys } from "./keys.js";
import { endPairOf, isNamedEdges, isOwnId } from "./names.js";
import { KEY_WORD, wordsOf } from "./words.js";

/** Whether an earlier draft has weighed this column against this target. */
export type IsJudged = (own: Dataset, column: ColumnProfile, target: Dataset) => boolean;

const refers = ({ references }: Dataset, { name }: ColumnProfile): boolean =>
  references.some(({ column }) => column.name === name);

/** The column as it is, and as a list where its texts may be keys with a mark between them. */
async function readingsOf(duck: Duck, { table, isText }: Dataset, column: ColumnProfile): Promise<ColumnProfile[]> {
  if (column.type === "STRING[]" || column.type === "INT[]") return [column];
  const own = canBeKey(column) ? [column] : [];
  if (!isText || column.type !== "STRING" || column.longest < 3 || column.example?.includes(" ")) return own;
  const rows = await duck.rows<{ marks: string[] }>(
    `SELECT coalesce(list(DISTINCT regexp_extract(${column.sql}, '[ ,;|]')), []) AS marks FROM ${table} WHERE regexp_matches(${column.sql}, '[ ,;|]')`,
  );
  const [mark, other] = at(rows, 0).marks;
  return mark && mark !== " " && !other ? [...own, { ...column, type: "STRING[]", listDelimiter: mark }] : own;
}

/** Those whose keys have any of the column's values. One statement for all costs far less than one for each. */
async function tablesSharing(duck: Duck, own: Dataset, column: ColumnProfile, targets: Dataset[]): Promise<Dataset[]> {
  const fitting = targets.filter(
    ({ key }) => at(key, 0).type !== "INT" || column.type === "INT" || isList(column) || column.markers.length > 0,
  );
  if (fitting.length < 3) return fitting;
  const keys = fitting.map(
    ({ table, key }, index) => `SELECT ${index} AS place, ${at(key, 0).sql} AS theirs FROM ${table}`,
  );
  const found = await duck.rows<{ place: number }>(
    `SELECT DISTINCT place FROM (${unionAll(keys)}) SEMI JOIN (${valuesOf(own, column)}) ON own = theirs`,
  );
  return found.map(({ place }) => at(fitting, place));
}

/** By the target's key, or where that does not fit by another of its unique columns. */
async function candidatesIn(
  duck: Duck,
  own: Dataset,
  column: ColumnProfile,
  { target, sharesValues }: { target: Dataset; sharesValues: boolean },
  all: Dataset[],
): Promise<Candidate[]> {
  const [primary, isEnd] = [
    await judge(duck, own, column, { target, sharesValues }, all),
    endPairOf(own)?.includes(column) === true,
  ];
  const found = primary ? [primary] : [];
  const mayFitBetter = (primary?.strength ?? 0) < SURE || (isEnd && primary?.unknown !== 0);
  for (const by of mayFitBetter ? secondaryKeys(target, isEnd) : []) {
    // Any two columns of small numbers overlap.
    if (
      by.type === "INT" &&
      by.name !== column.name &&
      !KEY_WORD.test(wordsOf(by.name).at(-1) ?? "") &&
      !/^index$/i.test(by.name)
    )
      continue;
    const candidate = await judge(duck, own, column, { target, by }, all);
    // A value that matches nothing would be a reject, which is too high a price for an edge that no row needs.
    if (candidate) return [...found, candidate.unknown > 0 && !isEnd ? { ...candidate, strength: 1 } : candidate];
  }
  return found;
}

/** Where two tables fit equally well, neither is taken. */
function choose(dataset: Dataset, written: ColumnProfile, candidates: Candidate[]): void {
  const order = (a: Candidate, b: Candidate): number =>
    b.strength - a.strength || Number(Boolean(a.by)) - Number(Boolean(b.by)) || a.unknown - b.unknown;
  const [best, ...rest] = candidates.toSorted((a, b) => order(a, b) || b.coverage - a.coverage);
  if (!best) return;
  const isRival = (other: Candidate): boolean =>
    other.target === best.target ? other.by !== undefined && other.unknown < best.unknown : order(best, other) === 0;
  const tied = [best, ...rest.filter(isRival)];
  if (best.strength >= SURE && tied.length === 1)
    dataset.references.push({ ...best, column: Object.assign(written, best.column) });
  else if (best.strength < SURE) dataset.doubts.push(best);
  else {
    const question = `${quoted(written.name)} of ${dataset.name} fits the keys of ${listed(tied.map(({ target }) => target.name))} equally well. Which does it mean?`;
    dataset.choices.push({ question, options: tied.map((each) => [each]) });
  }
}

/** Fills in `references`, `doubts` and `choices`. */
export async function findReferences(duck: Duck, datasets: Dataset[], isJudged: IsJudged = () => false): Promise<void> {
  const weigh = async (own: Dataset, column: ColumnProfile, targets: Dataset[]): Promise<void> => {
    const isEnd = endPairOf(own)?.includes(column);
    // An edge has an id too, but no edge ends at one.
    const open = targets.filter(
      (target) =>
        !isJudged(own, column, target) && !(isEnd && target !== own && endPairOf(target) && isNamedEdges(target)),
    );
    const candidates: Candidate[] = [];
    for (const reading of open.length > 0 && !refers(own, column) ? await readingsOf(duck, own, column) : []) {
      const sharing = await tablesSharing(duck, own, reading, open);
      for (const target of open)
        candidates.push(
          ...(await candidatesIn(duck, own, reading, { target, sharesValues: sharing.includes(target) }, datasets)),
        );
    }
    choose(own, column, candidates);
  };
  // Of the tables that share a key, the one that it is named after owns it, or else the largest. The others refer to that.
  const isNamedAfter = (dataset: Dataset): number => Number(isOwnId(dataset, at(dataset.key, 0)));
  const keyed = datasets
    .filter(({ key }) => key.length === 1)
    .sort((a, b) => isNamedAfter(b) - isNamedAfter(a) || b.records - a.records || b.columns.length - a.columns.length);
  const owners: Dataset[] = [];
  for (const dataset of keyed) {
    const key = at(dataset.key, 0);
    if (dataset.files.length > 0)
      await weigh(
        dataset,
        key,
        owners.filter((owner) => !isOwnId(dataset, key) || owner.key[0]?.name === key.name),
      );
    if (!refers(dataset, key)) owners.push(dataset);
  }
  for (const dataset of datasets.filter(({ edges }) => !edges)) {
    for (const column of dataset.columns.filter((each) => !dataset.key.includes(each) || dataset.key.length > 1))
      await weigh(dataset, column, owners);
    // A name beside an id says the same again.
    const isRepeat = ({ by, target, column }: Reference): boolean =>
      by !== undefined &&
      !endPairOf(dataset)?.includes(column) &&
      dataset.references.some((other) => other.target === target && !other.by && !isList(other.column));
    dataset.references = dataset.references
      .filter((each) => dataset.isKept || !isRepeat(each))
      .sort((a, b) => dataset.columns.indexOf(a.column) - dataset.columns.indexOf(b.column));
  }
}
