import { type EdgeLists, planFromEdgeLists } from "../plan/edgelist.js";
import type { LoadPlan } from "../plan/plan.js";
import { openAttributeList } from "../read/formats/attributelists.js";
import { openEdgeList } from "../read/formats/csvheader.js";
import type { Settings } from "../run/options.js";
import type { Store } from "../sources/store.js";

export function planFromLists(lists: EdgeLists, store: Store, { onDuplicate }: Settings): Promise<LoadPlan> {
  return planFromEdgeLists(
    lists,
    onDuplicate,
    store,
    async (file) => (await openAttributeList(file, store)) ?? openEdgeList(file),
  );
}
