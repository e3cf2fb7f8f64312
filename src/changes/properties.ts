/** What each policy makes of the values that differ between a row and the stored one. */
import { covers } from "../targets/simplified.js";
import { formatName, formatValue, type Properties } from "../targets/values.js";
import { objectionTo } from "../targets/vectors.js";
import { shortenedBeside } from "../util/wording.js";
import { type Differing, isEqual } from "./equal.js";
import { count } from "./findings.js";
import { describeGap, gapAgainstErasing } from "./gaps.js";
import type { Records } from "./hashjoin.js";
import type { StoredRow, WantedRow } from "./rows.js";
import { type AnyUpdate, namesOf, noteMoves } from "./unique.js";
import { type SetRules, SpanWriter, type Work } from "./work.js";

export const LONGEST_EXAMPLE = 300;

/** The row that a note is about. */
export interface Subject {
  order: number;
  name(): string;
}

function describe(subject: Subject, stored: Properties, changes: Properties): string {
  const side = (properties: Properties, others: Properties): string => {
    const names = [...changes.keys()].filter((name) => (properties.get(name) ?? null) !== null).sort();
    const show = (name: string): string =>
      shortenedBeside(formatValue(properties.get(name)), [formatValue(others.get(name))]);
    return `{${names.map((name) => `${formatName(name)}: ${show(name)}`).join(", ")}}`;
  };
  return `${subject.name()} has ${side(stored, changes)} where the input has ${side(changes, stored)}`;
}

function unionOf(work: Work, subject: Subject, name: string, { wanted, stored }: Differing): unknown[] {
  const both = [stored.get(name), wanted.get(name)].flat();
  const items = [...new Map(both.map((item) => [formatValue(item), item])).values()];
  if (!work.rules.storage.mixesLists && new Set(items.map(Object.getPrototypeOf)).size > 1)
    work.note("refusal", subject.order, () => {
      const difference = describe(subject, stored, new Map([[name, wanted.get(name)]]));
      return `${difference}, and one list cannot hold both types. Convert one of them.`;
    });
  return items;
}

/** Stops the sync if the input has a gap where this property would come from. */
export function noteErasure(work: Work, { owned }: SetRules, subject: Subject, name: string): void {
  const gap = gapAgainstErasing(owned?.gaps, name);
  if (gap) work.note("refusal", subject.order, () => describeGap(gap, subject.name(), name));
}

/** Notes how they differ, and returns the properties to set. A null removes one. */
export function changesFor(work: Work, set: SetRules, subject: Subject, differing: Differing): Properties {
  const [{ wanted, stored }, { policy }] = [differing, work.rules];
  const changes: Properties = new Map();
  if (policy === "ignore" || policy === "fail") return changes;
  for (const [name, given] of wanted) {
    const gathers = policy === "merge" && set.columns.some((column) => column.union && column.name === name);
    const value = gathers && Array.isArray(stored.get(name)) ? unionOf(work, subject, name, differing) : given;
    if (!isEqual(value, stored.get(name))) changes.set(name, value);
  }
  for (const name of stored.keys()) {
    if (wanted.has(name)) continue;
    changes.set(name, null);
    noteErasure(work, set, subject, name);
  }
  const difference = (): string => describe(subject, stored, changes);
  if (policy !== "repair") {
    for (const kind of changes.size > 0 ? (["difference", "changed"] as const) : [])
      work.note(kind, subject.order, difference);
    return changes;
  }
  // This load writes no other value than the fold's, so the stored ones are another client's work.
  const isAltered = [...stored.keys()].some((name) => wanted.has(name));
  if (stored.size > 0) work.note(isAltered ? "alteration" : "addition", subject.order, difference);
  return new Map([...changes].filter(([name]) => !stored.has(name)));
}

/** Stops the load if the row will not fit a vector index. Only here is it known which labels and values it will have. */
export function noteUnfitVectors(work: Work, update: AnyUpdate, subject: Subject): void {
  const [[on, before, after], { stored, changes }] = [namesOf(update), update];
  for (const index of work.rules.storage.simplifies?.vectors ?? []) {
    const name = `${index.properties}`;
    if (index.on !== on || !covers(index, after)) continue;
    if (index.isStored && covers(index, before) && !changes.has(name)) continue;
    const objection = objectionTo((changes.has(name) ? changes : stored.properties).get(name), index);
    if (!objection) continue;
    const holder = (): string =>
      changes.has(name) ? `${subject.name()} would have` : `the stored ${subject.name()} has`;
    work.note("refusal", subject.order, () => `${objection(holder())} Correct that value. ${index.advice}`);
  }
}

/** Keeps each row that changes beside its stored one. Whoever writes the change works it out again from the two. */
export class ChangedRows extends SpanWriter {
  constructor(
    private readonly work: Work,
    private readonly records: Records,
  ) {
    super(work.job.file, work.findings.changed);
  }

  add(row: WantedRow, stored: StoredRow, update: AnyUpdate): void {
    const { work, records } = this;
    for (const { record } of [row, stored]) this.append(records.bytes, record, records.endOf(record));
    this.endRow();
    count(work.findings, "changed", row.group);
    noteMoves(work, update);
  }
}
