import { text, when } from "../expr.js";
import { type EdgeSet, IS_NEW, type Source } from "../plan.js";

/**
 * Marks the keyless edges that come from a topic's new messages. A file may give edges of the same type, and those may
 * be stored already, so the mark is on each row. Returns whether any set has such rows.
 */
export function markNewEvents(sources: Source[], edgeSets: EdgeSet[]): boolean {
  const steps = sources.flatMap(({ files, edges }) => (files.some(({ options }) => options.isSequel) ? edges : []));
  let hasAny = false;
  for (const { set, values } of steps) {
    const { parallel, properties } = edgeSets[set] as EdgeSet;
    if (!parallel) continue;
    if (!properties.includes(IS_NEW)) properties.push(IS_NEW);
    values.set(IS_NEW.name, when({ op: "sequel" }, text("true")));
    hasAny = true;
  }
  return hasAny;
}
