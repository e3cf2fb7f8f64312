import { at } from "../../util/lists.js";
import { first, text, when } from "../expr.js";
import { type EdgeSet, IS_NEW, type Source } from "../plan.js";

/**
 * Marks the edges of a topic's messages as new or as loaded before, where a merge must know that. A file may give edges
 * of the same type, so the mark is on each row. Returns whether any set has such rows.
 */
export function markEvents(sources: Source[], edgeSets: EdgeSet[]): boolean {
  let hasAny = false;
  for (const { files, edges } of sources) {
    for (const { set, values } of edges) {
      const { parallel, type, properties } = at(edgeSets, set);
      const hasNew = parallel && files.some(({ options }) => options.isSequel);
      const hasLoaded = files.some(({ options }) => options.loadedTypes?.includes(type));
      const marks = [
        ...(hasNew ? [when({ op: "sequel" }, text("true"))] : []),
        ...(hasLoaded ? [when({ op: "loaded", type }, text("false"))] : []),
      ];
      if (marks.length === 0) continue;
      if (!properties.includes(IS_NEW)) properties.push(IS_NEW);
      values.set(IS_NEW.name, first(marks));
      hasAny = true;
    }
  }
  return hasAny;
}
