import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { all, any, field, first, NOTHING, not, present } from "../expr.js";
import type { Source, Step, VertexSet } from "../plan.js";
import { MESSAGE_KEY, TOMBSTONE } from "../topiclines.js";

/** A tombstone deletes the vertex of the first step that makes one. Where no step does, it deletes the edges. */
export function addTombstones(
  { vertices, edges, checks }: Pick<Source, "vertices" | "edges" | "checks">,
  sets: VertexSet[],
): void {
  const [isTombstone, messageKey] = [present(field(TOMBSTONE, false)), field(MESSAGE_KEY, false)];
  const own = vertices.find(({ lookupOnly, level }) => !lookupOnly && level === 0);
  const deleting: Step[] = own ? [own] : edges;
  for (const step of own ? [...vertices, ...edges] : edges) {
    if (deleting.includes(step)) step.deletes = any([isTombstone, step.deletes ?? []].flat());
    else step.when = all([not(isTombstone), step.when]);
  }
  // A message's key is only bytes, so a declared type must say whether 7 is a number.
  const [key, other] = own ? at(sets, own.set).key : [];
  if (own && key?.type && !other && !key.hidden) {
    own.values.set(key.name, first([own.values.get(key.name) ?? NOTHING, messageKey]));
    return;
  }
  const unless = key && !other ? `, or ${quoted(key.name)} a declared type` : "";
  const message = `a tombstone needs a key that is a JSON object with the identity's fields${unless}. Its key is`;
  checks.push({ level: 0, when: present(messageKey), value: messageKey, message, rejects: true });
}
