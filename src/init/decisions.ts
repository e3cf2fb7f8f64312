/** What an earlier draft of the same folder decided. The graph was built by that, so tonight's values do not overturn it. */
import type { Duck } from "../duckdb/duck.js";
import { at } from "../util/lists.js";
import { quoted } from "../util/wording.js";
import type { ValueType } from "../values/types.js";
import { countKnown } from "./evidence.js";
import type { ColumnProfile, Dataset, Reference } from "./profile.js";

/** About one dataset, by name. It is stored as JSON. */
export interface Decision {
  name: string;
  /** With the types, since 1 and "1" are two keys. */
  key: { name: string; type?: ValueType }[];
  references: { column: string; target: string }[];
  isEdges: boolean;
  /** The columns that have had values to be judged by. */
  judged: string[];
}

export type Kept = Map<Dataset, Decision>;

const columnOf = ({ columns }: Dataset, name: string): ColumnProfile | undefined =>
  columns.find((column) => column.name === name);

export function decisionsOf(datasets: Dataset[], kept: Kept): Decision[] {
  return datasets.map((dataset) => ({
    name: dataset.name,
    key: dataset.key.map(({ name, type }) => ({ name, type })),
    references: dataset.references.map(({ column, target }) => ({ column: column.name, target: target.name })),
    isEdges: dataset.edges !== undefined,
    judged: dataset.columns.flatMap(({ name, distinct }) =>
      distinct > 0 || kept.get(dataset)?.judged.includes(name) ? name : [],
    ),
  }));
}

/** Those whose columns and files are still there. A dataset that has lost its key, or an edge list an end, counts as new. */
export function stillStanding(earlier: Decision[], datasets: Dataset[]): Kept {
  const keyed = datasets.flatMap((dataset): [Dataset, Decision][] => {
    const decision = earlier.find(({ name }) => name === dataset.name);
    return decision && (decision.isEdges || decision.key.every(({ name }) => columnOf(dataset, name)))
      ? [[dataset, decision]]
      : [];
  });
  const kept: Kept = new Map();
  for (const [dataset, decision] of keyed) {
    const references = decision.references.filter(
      ({ column, target }) =>
        columnOf(dataset, column) && keyed.some(([, { name, key }]) => name === target && key.length === 1),
    );
    if (!decision.isEdges || references.length === 2) kept.set(dataset, { ...decision, references });
  }
  return kept;
}

/** Gives the datasets their kept keys and references. */
export async function restore(duck: Duck, kept: Kept): Promise<void> {
  for (const [dataset, { key, isEdges }] of kept) {
    dataset.isKept = true;
    if (!isEdges)
      dataset.key = key.map(({ name, type }) => Object.assign(columnOf(dataset, name) as ColumnProfile, { type }));
  }
  for (const [dataset, { references }] of kept) {
    for (const names of references) {
      const column = columnOf(dataset, names.column) as ColumnProfile;
      const target = [...kept.keys()].find(({ name }) => name === names.target) as Dataset;
      const reference: Reference = {
        column,
        target,
        unknown: column.distinct - (await countKnown(duck, dataset, column, target)),
        reason: `${quoted(column.name)} refers to ${at(target.key, 0).name} of ${target.name}, as in the last load`,
      };
      dataset.references.push(reference);
    }
  }
}
