/** Only the comparison knows which labels and values a stored row will have, and so whether a vector index can take it. */
import { covers } from "../../targets/simplified.js";
import type { StoredEdge, StoredNode, Update } from "../../targets/store.js";
import { objectionTo } from "../../targets/vectors.js";
import type { Batch } from "../task.js";

/** Stops the load if the row will not fit a vector index. `names` are the labels that it will have, or its type. */
export function noteUnfitVectors<T>(
  { task, note, result }: Batch<T>,
  { stored, changes }: Pick<Update<StoredNode | StoredEdge>, "stored" | "changes">,
  names: string[],
  subject: () => string | Promise<string>,
): void {
  const [on, before] = "type" in stored ? ["type", [stored.type]] : ["label", stored.labels];
  const indexes = task.capabilities.simplifies?.vectors.filter((index) => index.on === on) ?? [];
  if (indexes.some(({ isStored }) => !isStored)) result.checkedIds.push(stored.id);
  for (const index of indexes.filter((each) => covers(each, names))) {
    const name = `${index.properties}`;
    if (index.isStored && covers(index, before) && !changes.has(name)) continue;
    const objection = objectionTo((changes.has(name) ? changes : stored.properties).get(name), index);
    if (!objection) continue;
    const holder = async (): Promise<string> =>
      changes.has(name) ? `${await subject()} would have` : `the stored ${await subject()} has`;
    note("refusal", async () => `${objection(await holder())} Correct that value. ${index.advice}`);
  }
}
