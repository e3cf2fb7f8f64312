/**
 * Where a unique value moves from one row to another, a constraint would turn down whichever is written first. So such
 * values are taken from their old rows beforehand. A clash after that would leave rows with no value at all, so the
 * comparison looks for one first.
 */
import type { StoredEdge, StoredNode, Update } from "../targets/store.js";
import { formatProperties } from "../targets/values.js";
import { shortDigest } from "../util/digest.js";
import { keyText } from "./equal.js";
import { IdSet } from "./idset.js";
import type { Work } from "./work.js";

export type AnyUpdate = Update<StoredNode | StoredEdge>;

/** Hashes of unique values: those that changed rows take, and those that a change or an edge's deletion frees. */
export type Moves<Hashes> = Record<"claimed" | "freed", Hashes>;

/** A row's labels or its type, before the update and after it. */
export function namesOf({ stored, labels, lostLabels }: AnyUpdate): [on: "label" | "type", string[], string[]] {
  if ("type" in stored) return ["type", [stored.type], [stored.type]];
  return ["label", stored.labels, [...stored.labels, ...labels].filter((label) => !lostLabels.includes(label))];
}

/** A row's unique values, each as a hash, with the properties of its constraint. */
export function uniqueValues({ rules }: Work, update: AnyUpdate, when: "before" | "after"): Map<number, string[]> {
  const [[on, before, after], { stored, changes }] = [namesOf(update), update];
  const entries = (rules.constraints ?? []).flatMap(({ name, properties, ...constraint }): [number, string[]][] => {
    if (constraint.on !== on || !(when === "before" ? before : after).includes(name)) return [];
    const values = properties.map(
      (each) => (when === "after" && changes.has(each) ? changes : stored.properties).get(each) ?? null,
    );
    return values.includes(null)
      ? []
      : [[shortDigest(JSON.stringify([name, properties, values.map(keyText)])), properties]];
  });
  return new Map(entries);
}

export function noteMoves(work: Work, update: AnyUpdate): void {
  const { changes, labels, lostLabels } = update;
  const changesUnique = work.rules.constraints?.some(({ properties }) => properties.some((name) => changes.has(name)));
  if (!changesUnique && labels.length + lostLabels.length === 0) return;
  const [before, after] = [uniqueValues(work, update, "before"), uniqueValues(work, update, "after")];
  for (const hash of after.keys()) if (!before.has(hash)) work.findings.claimed.push(hash);
  for (const hash of before.keys()) if (!after.has(hash)) work.findings.freed.push(hash);
}

/** What the tasks of one comparison have found out about unique values. */
export class UniqueValues implements Moves<IdSet> {
  readonly claimed: IdSet = new IdSet();
  readonly freed: IdSet = new IdSet();
  /** A value goes from one row to another. */
  move = false;
  /** Two rows take the same value. */
  collide = false;

  add({ claimed, freed }: Moves<number[]>): void {
    for (const hash of claimed) if (!this.claimed.add(hash)) this.collide = true;
    this.freed.addAll(freed);
    this.move ||= claimed.some((hash) => this.freed.has(hash)) || freed.some((hash) => this.claimed.has(hash));
  }
}

export const COLLISION =
  "Two changed rows would have the same values under a unique constraint of the database. Correct the input, or drop the constraint.";

/** Stops the load if this stored row keeps a value that another row takes. */
export function noteClash(work: Work, kept: AnyUpdate, { claimed, freed }: Moves<IdSet>, name: () => string): void {
  for (const [hash, names] of uniqueValues(work, kept, "before"))
    if (claimed.has(hash) && !freed.has(hash))
      work.note("refusal", Number(kept.stored.id), () => {
        const values = formatProperties(kept.stored.properties, names);
        return `The stored ${name()} keeps ${values}, which must be unique, and the input gives that to another row. Correct one of the two.`;
      });
}

/** Only takes away the values that other rows have `claimed`. Nothing, if there are none. */
export function vacating(work: Work, update: AnyUpdate, claimed: IdSet): AnyUpdate | [] {
  const after = uniqueValues(work, update, "after");
  const moved = [...uniqueValues(work, update, "before")].filter(([hash]) => claimed.has(hash) && !after.has(hash));
  if (moved.length === 0) return [];
  const names = moved.flatMap(([, properties]) => properties).filter((name) => update.changes.has(name));
  // A property that must exist holds the row's id meanwhile.
  const standIn = (name: string): unknown =>
    work.rules.storage.required?.some(({ property }) => property === name) ? `graphfold ${update.stored.id}` : null;
  return { ...update, changes: new Map(names.map((name) => [name, standIn(name)])), labels: [] };
}
