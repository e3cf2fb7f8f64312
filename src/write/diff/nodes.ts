import { columnsOf, LABELS } from "../../plan/plan.js";
import { keyOf } from "../../staging/folded.js";
import { isProtected } from "../../staging/protectedrows.js";
import type { NodeRow } from "../../staging/shards.js";
import type { ChangeSet, StoredNode } from "../../targets/store.js";
import { formatNode, formatProperties, type Properties, propertiesOf } from "../../targets/values.js";
import { at } from "../../util/lists.js";
import { quoted, shortened } from "../../util/wording.js";
import { IdSet } from "../ids.js";
import { contentHash, isKeyless } from "../keyless.js";
import { addCount, type Batch, LONGEST_EXAMPLE } from "../task.js";
import { findNodes, hasLabels, keyNames } from "./lookup.js";
import { diffProperties, noteErasure, ownedBy, wantedOf } from "./properties.js";
import { staleNode } from "./stale.js";
import { noteUnfitVectors } from "./vectors.js";

/** Stops the load if a constraint would turn down the node as it will be. A null is a property that is removed. */
function noteRequired({ task, note }: Batch, labels: string[], properties: Properties, subject: () => string): void {
  for (const { label, property, dropStatement } of task.capabilities.required ?? []) {
    if (!labels.includes(label) || (properties.get(property) ?? null) !== null) continue;
    note(
      "refusal",
      () =>
        `A constraint in the database wants ${quoted(property)} of ${quoted(label)} to exist, and ${subject()} would ` +
        `have none. If the constraint is out of date, run: ${dropStatement};`,
    );
  }
}

/** Compares rows of one set with the database, and records the ids of those that it has. */
export async function diffNodes(batch: Batch, rows: NodeRow[]): Promise<ChangeSet<NodeRow, StoredNode>> {
  const { shape, task, result, note } = batch;
  const { action, policy } = task;
  const { set } = at(shape.nodeGroups, at(rows, 0).group);
  const [columns, owned, gone] = [
    columnsOf(at(shape.vertexSets, set)),
    ownedBy(batch, "nodes", set),
    new IdSet(task.gone),
  ];
  const { missing, updates }: ChangeSet<NodeRow, StoredNode> = { missing: [], updates: [] };
  for (const [row, nodes] of await findNodes(batch, rows)) {
    if (gone.has(row.ordinal)) result.stale.push(...nodes.splice(0).map((node) => staleNode(shape, owned, set, node)));
    const { labels } = at(shape.nodeGroups, row.group);
    const subject = (): string =>
      formatNode(labels, propertiesOf(isKeyless(shape, row.group) ? columns : keyOf(shape, row.group), row.values));
    // Two identity spaces may share their labels and a key, and then only the values tell their nodes apart.
    const isEqual = ({ properties }: StoredNode): boolean =>
      formatProperties(properties) === formatProperties(wantedOf(batch, columns, row.values, labels));
    const node = (nodes.length > 1 && nodes.find(isEqual)) || nodes[0];
    batch.ids.set(row.ordinal, node?.id);
    if (task.baseline) {
      const key = propertiesOf(keyOf(shape, row.group), row.values);
      task.baseline.keyHashes[row.ordinal] = contentHash([at(shape.vertexSets, set).name], key);
    }
    if (!node) {
      missing.push(row);
      if (policy === "sync") result.differing.push(row.ordinal);
      if (action !== "diff") continue;
      if (task.capabilities.required?.length) noteRequired(batch, labels, propertiesOf(columns, row.values), subject);
      note("difference", () => `${subject()} is missing`);
      note("created", () => shortened(formatNode(labels, propertiesOf(columns, row.values)), LONGEST_EXAMPLE));
      continue;
    }
    addCount(result.matched, row.group);
    if (nodes.length > 1)
      note("refusal", () => `The database holds ${subject()} more than once. Remove the duplicate.`);
    if (policy === "sync" || (policy === "exact" && action !== "locate")) result.matchedIds.push(node.id);
    if (action === "locate") continue;
    note("match", subject);
    if (isProtected(owned?.protectedRows, row.ordinal)) continue;
    const lacking = policy === "ignore" ? [] : labels.filter((label) => !node.labels.includes(label));
    const lostLabels =
      policy === "sync"
        ? node.labels.filter(
            (label) => !labels.includes(label) && (!owned || (owned.deletesRows && owned.names.includes(label))),
          )
        : [];
    const kept = [...node.labels, ...lacking].filter((label) => !lostLabels.includes(label));
    const wanted = wantedOf(batch, columns, row.values, kept);
    const changes = diffProperties(batch, {
      columns,
      wanted,
      stored: node.properties,
      owned,
      subject,
    });
    if (lostLabels.length > 0) noteErasure(batch, { owned, subject }, LABELS.name);
    if (action === "diff" && (policy === "exact" ? !hasLabels(node, labels) : lacking.length + lostLabels.length > 0)) {
      const stored = (): string => formatNode(node.labels, node.properties, keyNames(shape, row.group));
      for (const kind of ["difference", "changed"] as const)
        note(kind, () => `${stored()} is stored where the input has ${subject()}`);
    }
    if (changes.size + lacking.length + lostLabels.length === 0) continue;
    if (action === "diff" && task.capabilities.required?.length)
      noteRequired(batch, kept, new Map([...node.properties, ...changes]), subject);
    if (action === "diff") noteUnfitVectors(batch, { stored: node, changes }, kept, subject);
    updates.push({ stored: node, changes, labels: lacking, lostLabels });
    if (policy === "sync") result.differing.push(row.ordinal);
    addCount(result.changed, row.group);
  }
  return { missing, updates };
}
