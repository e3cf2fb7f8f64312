/** What an earlier draft of the same folder decided. The graph was built by that, so tonight's values do not overturn it. */
import type { Duck } from "../duckdb/duck.js";
import type { ReadOptions } from "../plan/plan.js";
import { loosely } from "../read/formats/format.js";
import { refuse } from "../util/errors.js";
import { at } from "../util/lists.js";
import { listed, quoted } from "../util/wording.js";
import { type ColumnProfile, type Dataset, type Reference, withoutFile } from "./dataset.js";
import { arePairsUnique } from "./edgetables.js";
import { overlapOf } from "./evidence.js";
import { stemOf } from "./words.js";

/** What a column's values have shown on all nights so far. It has no type until it has had a value. */
export type ColumnDecision = Pick<ColumnProfile, "name" | "type" | "listDelimiter" | "hasWords"> & {
  markers?: string[];
  /** Only deltas have had it, and those may have lacked the table that it refers to. */
  isUnjudged?: boolean;
};

/** About one dataset, by name. It is stored as JSON. */
export interface Decision
  extends Partial<Pick<ReadOptions, "dateFormat" | "decimalSeparator" | "nullValues" | "quote" | "escape">> {
  name: string;
  columns: ColumnDecision[];
  key: string[];
  references: { column: string; target: string; by?: string; isStored?: boolean }[];
  isEdges: boolean;
  typeColumn?: string;
  verb?: string;
  isImplied?: boolean;
}

export interface Earlier {
  decisions: Decision[];
  /** Tonight's files have only what has changed, so a file or a column that they lack is not gone. */
  isDelta?: boolean;
  /** A vertex with only a key would replace the stored one, or fail the load. */
  sparesEnds?: boolean;
}

export type Kept = Map<Dataset, Decision>;

export const columnOf = <Column extends { name: string }>(
  dataset: { columns: Column[] } | undefined,
  name: string,
): Column | undefined => dataset?.columns.find((column) => column.name === name);

/** The reader takes names that differ in case or in stray spaces for one, and so must the draft. */
export function namesake<T extends { name: string }>(name: string, all: T[]): T | undefined {
  return all.find((each) => each.name === name) ?? all.find((each) => loosely(each.name) === loosely(name));
}

export function decisionsOf(datasets: Dataset[], { decisions, isDelta }: Earlier): Decision[] {
  const tonight = datasets.map((dataset): Decision => {
    const [{ name, files, key, edges }, before] = [dataset, decisions.find((each) => each.name === dataset.name)];
    const stays = (column: string): boolean => isDelta === true && !columnOf(dataset, column);
    const columns = dataset.columns.map(({ name, type, listDelimiter, hasWords, markers }): ColumnDecision => {
      const known = columnOf(before, name);
      if (!type) return known ?? { name };
      const isUnjudged = (isDelta && (!known?.type || known.isUnjudged)) || undefined;
      const all = [...new Set([...markers, ...((isDelta && known?.markers) || [])])];
      return { name, type, listDelimiter, hasWords, markers: all, isUnjudged };
    });
    const references = dataset.references.map(({ column, target, by, isStored }) => ({
      column: column.name,
      target: target.name,
      by: by?.name,
      isStored,
    }));
    const {
      dateFormat,
      decimalSeparator,
      nullValues,
      quote,
      escape: mark,
    }: Partial<ReadOptions> = files[0]?.options ?? {};
    return {
      name,
      columns: [...columns, ...(before?.columns.filter((column) => stays(column.name)) ?? [])],
      key: key.map((column) => column.name),
      references: [...references, ...(before?.references.filter(({ column }) => stays(column)) ?? [])],
      isEdges: edges !== undefined,
      typeColumn: edges?.typeColumn?.name,
      verb: edges?.verb,
      isImplied: dataset.isImplied,
      dateFormat,
      decimalSeparator,
      nullValues,
      quote,
      escape: mark,
    };
  });
  return [...tonight, ...decisions.filter(({ name }) => isDelta && !tonight.some((each) => each.name === name))];
}

/** The tables with no file tonight that may be referred to: those that only edges name, and those that a delta lacks. */
export function absentTargets({ decisions, isDelta }: Earlier, datasets: Dataset[]): Dataset[] {
  const isPresent = ({ name, isImplied }: Decision): boolean =>
    datasets.some((dataset) => (isImplied ? stemOf(dataset.name) === stemOf(name) : dataset.name === name));
  return decisions
    .filter((each) => (isDelta || each.isImplied) && each.key.length === 1 && !each.isEdges && !isPresent(each))
    .map(({ name, columns, key, references, isImplied }) => {
      const isNeeded = ({ name: column }: ColumnDecision): boolean =>
        key.includes(column) || !references.some((each) => each.column === column && !each.isStored);
      return withoutFile(name, columns.filter(isNeeded), isImplied);
    });
}

/** Those whose columns and files are still there. A dataset that has lost its key, or an edge list an end, counts as new. */
export function stillStanding({ decisions: earlier, isDelta }: Earlier, datasets: Dataset[]): Kept {
  for (const dataset of isDelta ? datasets : []) {
    const {
      key = [],
      references = [],
      isEdges,
      typeColumn = [],
    } = earlier.find(({ name }) => name === dataset.name) ?? {};
    const lacking = (isEdges ? references.map(({ column }) => column).concat(typeColumn) : key).filter(
      (name) => !columnOf(dataset, name),
    );
    if (lacking.length > 0)
      refuse(
        `${at(dataset.files, 0).name} has no column ${listed(lacking)}, by which the last load knew its rows. ` +
          "Nothing was written. Add it, or load the whole folder with --replace.",
      );
  }
  const keyed = datasets.flatMap((dataset): [Dataset, Decision][] => {
    const decision = earlier.find(({ name }) => name === dataset.name);
    return decision && (decision.isEdges || decision.key.every((name) => columnOf(dataset, name)))
      ? [[dataset, decision]]
      : [];
  });
  const kept: Kept = new Map();
  for (const [dataset, decision] of keyed) {
    const references = decision.references.filter(
      ({ column, target, by }) =>
        dataset.files.length > 0 &&
        columnOf(dataset, column) &&
        keyed.some(([other, { name, key }]) => name === target && key.length === 1 && (!by || columnOf(other, by))),
    );
    if (!decision.isEdges || references.length === 2) kept.set(dataset, { ...decision, references });
  }
  return kept;
}

/** Gives the datasets their kept keys and references. */
export async function restore(duck: Duck, kept: Kept, { sparesEnds }: Earlier): Promise<void> {
  for (const [dataset, decision] of kept) {
    dataset.isKept = true;
    // A key keeps its type, since 1 and "1" are two keys.
    dataset.key = (decision.isEdges ? [] : decision.key).map((name) =>
      Object.assign(columnOf(dataset, name) as ColumnProfile, { type: columnOf(decision, name)?.type }),
    );
  }
  for (const [dataset, { references, isEdges, typeColumn: type = "", verb }] of kept) {
    for (const names of references) {
      const column = columnOf(dataset, names.column) as ColumnProfile;
      const target = [...kept.keys()].find(({ name }) => name === names.target) as Dataset;
      const by = names.by === undefined ? undefined : columnOf(target, names.by);
      const overlap = await overlapOf(duck, dataset, column, target, by);
      const reference: Reference = {
        column,
        target,
        by,
        isStored: names.isStored,
        ...overlap,
        ...(sparesEnds && !target.isImplied && { unknown: 0 }),
        reason: `${quoted(column.name)} refers to ${(by ?? at(target.key, 0)).name} of ${target.name}, as in the last load`,
      };
      dataset.references.push(reference);
    }
    const typeColumn = columnOf(dataset, type);
    if (isEdges) dataset.edges = { arePairsUnique: await arePairsUnique(duck, dataset, typeColumn), typeColumn, verb };
  }
}
