/** Gaps in tonight's input that a broken export would leave. A sync stops rather than erase stored data because of one. */
import { type Column, columnsOf, LABELS, type VertexSet } from "../plan/plan.js";
import { columnId, isOf, type SetPlace } from "../staging/evidence.js";
import type { Folded } from "../staging/folded.js";
import type { NodePattern } from "../staging/written.js";
import { at } from "../util/lists.js";
import { listed, quoted } from "../util/wording.js";

export interface InputGap {
  /** The property whose column is missing, or `LABELS.name`. Without one, any row of the set may be missing. */
  property?: string;
  /** Rows are known by that property, so they would be deleted and made again without it. */
  identifies?: boolean;
  cause: string;
  advice: string;
}

/**
 * A resource may well lack a column that another supplies, or lack it in some of its files. That is a gap only if
 * `earlier`, the columns that the last load had in all of a resource's files, has it.
 */
export function gapsOf(folded: Folded, place: SetPlace, earlier: string[]): InputGap[] {
  const { columns = [], blankKeys = [] } = folded.evidence ?? {};
  const uses = columns.filter(isOf(place));
  const supplied = new Set(uses.flatMap(({ property, isInSome }) => (isInSome ? property : [])));
  const rowSet = place.kind === "nodes" ? at(folded.vertexSets, place.set) : at(folded.edgeSets, place.set);
  const isKnownByValues = "parallel" in rowSet ? rowSet.parallel : rowSet.isKeyless;
  const identity = (isKnownByValues ? columnsOf(rowSet) : rowSet.key).map(({ name }) => name);
  const earlierIds = new Set(earlier);
  const lost = uses.filter((use) => earlierIds.has(columnId(use)));
  // The resources that had the column come first, so that a message names the file that has changed.
  const missing = [...lost, ...uses.filter(({ property }) => !supplied.has(property))].flatMap(
    ({ property, lack }): InputGap | [] => {
      if (!lack) return [];
      const advice = "If it was renamed, map the new name with from. If it is meant to be gone, add --allow-empty.";
      return { property, identifies: identity.includes(property), cause: lack, advice };
    },
  );
  const advice = "Correct the record, or leave such records out with the step's where, or add --allow-empty.";
  return [...missing, ...blankKeys.filter(isOf(place)).map(({ problem }) => ({ cause: problem, advice }))];
}

/** Nodes that were stored under another key would all be deleted and made again, without what others have added to them. */
export function gapsInKey({ name, key, isKeyless }: VertexSet<Column>, patterns: NodePattern[]): InputGap[] {
  const names = isKeyless ? [] : key.map((column) => column.name);
  return patterns
    .map((pattern) => pattern.key)
    .filter((earlier) => earlier.length > 0 && `${earlier.toSorted()}` !== `${names.toSorted()}`)
    .map((earlier) => ({
      property: earlier[0],
      identifies: true,
      cause: `The key of ${quoted(name)} has changed from ${listed(earlier)} to ${listed(names) || "none"}`,
      advice: "Put the key back, or add --allow-empty to have those nodes made again.",
    }));
}

/** A property whose values are objects is stored as a property for each path, such as `address.city`. */
export const isPartOf = (declared: string, stored: string): boolean => `${stored}.`.startsWith(`${declared}.`);

export function gapAgainstErasing(gaps: InputGap[] = [], property: string): InputGap | undefined {
  return gaps.find((gap) => gap.property === undefined || isPartOf(gap.property, property));
}

/** `has` tells whether the stored row has a property. */
export function gapAgainstDeleting(gaps: InputGap[] = [], has: (property: string) => boolean): InputGap | undefined {
  return gaps.find(({ property, identifies }) => property === undefined || (identifies && has(property)));
}

/** Without a `property`, the row that `subject` names would be deleted. */
export function describeGap({ cause, advice }: InputGap, subject: string, property?: string): string {
  const what = property === LABELS.name ? "a label" : quoted(`${property}`);
  return `${cause}, and --sync would ${property === undefined ? "delete" : `erase ${what} from`} ${subject}. ${advice}`;
}
