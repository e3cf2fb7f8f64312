import type { KeylessSteps } from "../../sources/offsets.js";
import { digest } from "../../util/digest.js";
import { at } from "../../util/lists.js";
import { text, when } from "../expr.js";
import { type EdgeSet, IS_NEW, type LoadPlan, type Property, type Source, type Step } from "../plan.js";

/** An expression's place in the manifest moves with any line above it, and changes no value. */
const withoutPlace = (key: string, value: unknown): unknown => (key === "place" ? undefined : value);

export function keylessSteps(
  { vertices, edges }: Pick<Source, "vertices" | "edges">,
  { vertexSets, edgeSets }: Pick<LoadPlan, "vertexSets" | "edgeSets">,
): KeylessSteps {
  const filled = ({ values }: Step, columns: Property[]): unknown[] =>
    columns
      .filter(({ name }) => values.has(name))
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map(({ name, storedAs, type }) => [storedAs ?? name, type, values.get(name)]);
  const endOf = (index: number): unknown => {
    const { name, key } = at(vertexSets, at(vertices, index).set);
    return [name, filled(at(vertices, index), key)];
  };
  return edges.flatMap((step) => {
    const { parallel, type, key, properties } = at(edgeSets, step.set);
    if (!parallel) return [];
    const parts = [type, endOf(step.from), endOf(step.to), filled(step, [...key, ...properties])];
    return { type, digest: digest(JSON.stringify(parts, withoutPlace)) };
  });
}

/**
 * Marks the keyless edges that come from a topic's new messages. A file may give edges of the same type, and those may
 * be stored already, so the mark is on each row. Returns whether any set has such rows.
 */
export function markNewEvents(sources: Source[], edgeSets: EdgeSet[]): boolean {
  const steps = sources.flatMap(({ files, edges }) => (files.some(({ options }) => options.isSequel) ? edges : []));
  let hasAny = false;
  for (const { set, values } of steps) {
    const { parallel, properties } = at(edgeSets, set);
    if (!parallel) continue;
    if (!properties.includes(IS_NEW)) properties.push(IS_NEW);
    values.set(IS_NEW.name, when({ op: "sequel" }, text("true")));
    hasAny = true;
  }
  return hasAny;
}
