import type { Column } from "../../plan/plan.js";
import { describeGap, gapAgainstErasing } from "../../staging/gaps.js";
import type { Owned } from "../../staging/owned.js";
import { simplify } from "../../targets/simplified.js";
import { formatName, formatValue, type Properties, propertiesOf } from "../../targets/values.js";
import { shortenedBeside } from "../../util/wording.js";
import type { Json } from "../../values/encoding.js";
import type { Batch, Kind } from "../task.js";

/** A row of the fold beside what is stored for it. */
export interface Pairing {
  columns: Column[];
  wanted: Properties;
  stored: Properties;
  /** Under a sync, it limits what is removed. Without it, any property may be. */
  owned?: Owned;
  subject(): string | Promise<string>;
}

/** A row's properties as the server would give them back. `names` are the row's labels, or its type. */
export function wantedOf({ task }: Batch, columns: Column[], values: Json[], names: string[]): Properties {
  const [wanted, { simplifies }] = [propertiesOf(columns, values), task.capabilities];
  return simplifies ? simplify(wanted, simplifies, task.kind === "nodes" ? "label" : "type", names) : wanted;
}

/** Nothing, unless the policy keeps others' labels and properties. */
export function ownedBy({ task: { owned } }: Batch, kind: Kind, set: number): Owned | undefined {
  return owned?.hasEverything ? undefined : owned?.[kind][set];
}

function typeOf(item: unknown): unknown {
  return Object.getPrototypeOf(item);
}

function describe({ stored, subject }: Pairing, changes: Properties): () => Promise<string> {
  const side = (properties: Properties, others: Properties): string => {
    const names = [...changes.keys()].filter((name) => (properties.get(name) ?? null) !== null).sort();
    const show = (name: string): string =>
      shortenedBeside(formatValue(properties.get(name)), [formatValue(others.get(name))]);
    return `{${names.map((name) => `${formatName(name)}: ${show(name)}`).join(", ")}}`;
  };
  return async () => `${await subject()} has ${side(stored, changes)} where the input has ${side(changes, stored)}`;
}

function unionOf(
  { task, note }: Batch,
  pairing: Pairing,
  name: string,
  before: unknown[],
  given: unknown[],
): unknown[] {
  const items = [...new Map([...before, ...given].map((item) => [formatValue(item), item])).values()];
  if (!task.capabilities.mixesLists && new Set(items.map(typeOf)).size > 1) {
    const both = describe(pairing, new Map([[name, given]]));
    note("refusal", async () => `${await both()}, and one list cannot hold both types. Convert one of them.`);
  }
  return items;
}

/** Stops the sync if the input has a gap where this property would come from. */
export function noteErasure(
  { note }: Batch,
  { owned, subject }: Pick<Pairing, "owned" | "subject">,
  name: string,
): void {
  const gap = gapAgainstErasing(owned?.gaps, name);
  if (gap) note("refusal", async () => describeGap(gap, await subject(), name));
}

/** Notes how they differ, and returns the properties to set under the task's policy. A null removes one. */
export function diffProperties(batch: Batch, pairing: Pairing): Properties {
  const { columns, wanted, stored, owned } = pairing;
  const { policy } = batch.task;
  const changes: Properties = new Map();
  if (policy === "ignore" || policy === "fail") return changes;
  for (const [name, given] of wanted) {
    const before = stored.get(name);
    const gathers =
      policy === "merge" && Array.isArray(before) && columns.some((column) => column.union && column.name === name);
    const value = gathers ? unionOf(batch, pairing, name, before, given as unknown[]) : given;
    if (formatValue(value) !== formatValue(before)) changes.set(name, value);
  }
  for (const name of policy === "merge" ? [] : stored.keys()) {
    if (wanted.has(name) || (owned && !(owned.deletesRows && owned.properties.includes(name)))) continue;
    changes.set(name, null);
    noteErasure(batch, pairing, name);
  }
  if (changes.size === 0) return changes;
  if (policy !== "repair") {
    for (const kind of ["difference", "changed"] as const) batch.note(kind, describe(pairing, changes));
    return changes;
  }
  // This load writes no other value than the fold's, so those are another client's work.
  const names = [...changes.keys()].filter((name) => stored.has(name));
  if (names.length > 0)
    batch.note(names.some((name) => wanted.has(name)) ? "difference" : "addition", describe(pairing, changes));
  return new Map([...changes].filter(([name]) => !stored.has(name)));
}
