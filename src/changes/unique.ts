/**
 * A constraint would stop a load half way, so the comparison looks for a stored row that keeps a unique value which another
 * row takes. Where a value moves from one row to another, it is taken from its old row first.
 */
import type { Index } from "../targets/schema.js";
import { type StoredEdge, type StoredNode, type Update, unchanged } from "../targets/store.js";
import { formatProperties } from "../targets/values.js";
import { digest } from "../util/digest.js";
import { keyText } from "./equal.js";
import { IdSet } from "./idset.js";
import type { Work } from "./work.js";

export type AnyUpdate = Update<StoredNode | StoredEdge>;

/** Digests of unique values: those that new and changed rows take, and those that a change or an edge's deletion frees. */
export type Moves<Digests> = Record<"claimed" | "freed", Digests>;

/** It keeps two parts of each digest, since one would match by chance among millions of values. */
export class DigestSet {
  readonly parts: IdSet;

  constructor(table?: IdSet["table"]) {
    this.parts = new IdSet(table);
  }

  has(hex: string): boolean {
    return partsOf(hex).every((part) => this.parts.has(part));
  }

  /** Returns whether it is new. */
  add(hex: string): boolean {
    return partsOf(hex)
      .map((part) => this.parts.add(part))
      .includes(true);
  }
}

const partsOf = (hex: string): number[] => [0, 13].map((start) => Number.parseInt(hex.slice(start, start + 13), 16));

/** A row's labels or its type, before the update and after it. */
export function namesOf({ stored, labels, lostLabels }: AnyUpdate): [on: "label" | "type", string[], string[]] {
  if ("type" in stored) return ["type", [stored.type], [stored.type]];
  return ["label", stored.labels, [...stored.labels, ...labels].filter((label) => !lostLabels.includes(label))];
}

/** A row's unique values, each as a digest, with the properties of its constraint. */
export function uniqueValues({ rules }: Work, update: AnyUpdate, when: "before" | "after"): Map<string, string[]> {
  const [[on, before, after], { stored, changes }] = [namesOf(update), update];
  const entries = (rules.constraints ?? []).flatMap(({ name, properties, ...constraint }): [string, string[]][] => {
    if (constraint.on !== on || !(when === "before" ? before : after).includes(name)) return [];
    const values = properties.map(
      (each) => (when === "after" && changes.has(each) ? changes : stored.properties).get(each) ?? null,
    );
    return values.includes(null) ? [] : [[digest(JSON.stringify([name, properties, values.map(keyText)])), properties]];
  });
  return new Map(entries);
}

export function noteMoves(work: Work, update: AnyUpdate): void {
  const { changes, labels, lostLabels } = update;
  const changesUnique = work.rules.constraints?.some(({ properties }) => properties.some((name) => changes.has(name)));
  if (!changesUnique && labels.length + lostLabels.length === 0) return;
  const [before, after] = [uniqueValues(work, update, "before"), uniqueValues(work, update, "after")];
  for (const hex of after.keys()) if (!before.has(hex)) work.findings.claimed.push(hex);
  for (const hex of before.keys()) if (!after.has(hex)) work.findings.freed.push(hex);
}

/** For a row to create. The join has found any stored node with its key, so that constraint needs no look. */
export function noteClaims(work: Work, key: string[], row: () => StoredNode | StoredEdge, names: string[]): void {
  const isKey = (properties: string[]): boolean => key.length > 0 && key.every((name) => properties.includes(name));
  const on = work.job.kind === "nodes" ? "label" : "type";
  const applies = (each: Index): boolean => each.on === on && names.includes(each.name) && !isKey(each.properties);
  if (!work.rules.constraints?.some(applies)) return;
  for (const [hex, properties] of uniqueValues(work, unchanged(row()), "after"))
    if (!isKey(properties)) work.findings.claimed.push(hex);
}

/** What the tasks of one comparison have found out about unique values. */
export class UniqueValues implements Moves<DigestSet> {
  readonly claimed: DigestSet = new DigestSet();
  readonly freed: DigestSet = new DigestSet();
  /** A value goes from one row to another. */
  move = false;
  /** Two rows take the same value. */
  collide = false;

  add({ claimed, freed }: Moves<string[]>): void {
    for (const hex of claimed) if (!this.claimed.add(hex)) this.collide = true;
    for (const hex of freed) this.freed.add(hex);
    this.move ||= claimed.some((hex) => this.freed.has(hex)) || freed.some((hex) => this.claimed.has(hex));
  }
}

export const COLLISION =
  "Two rows would have the same values under a unique constraint. Correct the input, or drop the constraint.";

/** Stops the load if this stored row keeps a value that another row takes. */
export function noteClash(work: Work, kept: AnyUpdate, { claimed, freed }: Moves<DigestSet>, name: () => string): void {
  for (const [hex, names] of uniqueValues(work, kept, "before"))
    if (claimed.has(hex) && !freed.has(hex))
      work.note("refusal", Number(kept.stored.id), () => {
        const values = formatProperties(kept.stored.properties, names);
        return `The stored ${name()} keeps ${values}, which must be unique, and the input gives that to another row. Correct one of the two.`;
      });
}

/** Only takes away the values that other rows have `claimed`. Nothing, if there are none. */
export function vacating(work: Work, update: AnyUpdate, claimed: DigestSet): AnyUpdate | [] {
  const after = uniqueValues(work, update, "after");
  const moved = [...uniqueValues(work, update, "before")].filter(([hex]) => claimed.has(hex) && !after.has(hex));
  if (moved.length === 0) return [];
  const names = moved.flatMap(([, properties]) => properties).filter((name) => update.changes.has(name));
  // A property that must exist holds the row's id meanwhile.
  const standIn = (name: string): unknown =>
    work.rules.storage.required?.some(({ property }) => property === name) ? `graphfold ${update.stored.id}` : null;
  return { ...update, changes: new Map(names.map((name) => [name, standIn(name)])), labels: [] };
}
