import { columnsOf } from "../../plan/plan.js";
import { keyOf } from "../../staging/folded.js";
import type { NodeRow } from "../../staging/shards.js";
import type { ChangeSet, StoredNode } from "../../targets/store.js";
import { propertiesOf, spellAll, spellNode } from "../../targets/values.js";
import { at } from "../../util/lists.js";
import { isKeyless } from "../keyless.js";
import { addCount, type Batch } from "../task.js";
import { findNodes, hasLabels, keyNames } from "./lookup.js";
import { diffProperties, wantedOf } from "./properties.js";

/** Compares rows of one set with the database, and records the ids of those that it has. */
export async function diffNodes(batch: Batch, rows: NodeRow[]): Promise<ChangeSet<NodeRow, StoredNode>> {
  const { shape, task, result, note } = batch;
  const { action, policy } = task;
  const columns = columnsOf(at(shape.vertexSets, at(shape.nodeGroups, at(rows, 0).group).set));
  const { missing, updates }: ChangeSet<NodeRow, StoredNode> = { missing: [], updates: [] };
  for (const [row, nodes] of await findNodes(batch, rows)) {
    const { labels } = at(shape.nodeGroups, row.group);
    const subject = (): string =>
      spellNode(labels, propertiesOf(isKeyless(shape, row.group) ? columns : keyOf(shape, row.group), row.values));
    // Two identity spaces may share their labels and a key, and then only the values tell their nodes apart.
    const isEqual = ({ properties }: StoredNode): boolean =>
      spellAll(properties) === spellAll(propertiesOf(columns, row.values));
    const node = (nodes.length > 1 && nodes.find(isEqual)) || nodes[0];
    batch.ids.set(row.ordinal, node?.id);
    if (!node) {
      missing.push(row);
      if (action === "diff") note("difference", () => `${subject()} is missing`);
      continue;
    }
    addCount(result.matched, row.group);
    if (nodes.length > 1)
      note("obstacle", () => `The database holds ${subject()} more than once. Remove the duplicate.`);
    if (action === "locate") continue;
    note("match", subject);
    const wanted = wantedOf(batch, columns, row.values);
    const changes = diffProperties(batch, { columns, wanted, stored: node.properties, subject });
    const lacking = policy === "ignore" ? [] : labels.filter((label) => !node.labels.includes(label));
    if (policy === "exact") result.numbers.push(node.id);
    if (action === "diff" && (policy === "exact" ? !hasLabels(node, labels) : lacking.length > 0)) {
      const stored = (): string => spellNode(node.labels, node.properties, keyNames(shape, row.group));
      note("difference", () => `${stored()} is stored where the input has ${subject()}`);
    }
    if (changes.size + lacking.length === 0) continue;
    updates.push({ stored: node, changes, labels: lacking });
    addCount(result.changed, row.group);
  }
  return { missing, updates };
}
