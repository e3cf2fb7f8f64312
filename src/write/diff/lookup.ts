import { columnsOf } from "../../plan/plan.js";
import { keyOf, type Shape } from "../../staging/folded.js";
import { fitsPattern } from "../../staging/owned.js";
import type { NodeRow } from "../../staging/shards.js";
import type { StoredNode } from "../../targets/store.js";
import { formatNode, type Properties } from "../../targets/values.js";
import { at, groupBy } from "../../util/lists.js";
import { NodeIds } from "../ids.js";
import { candidatesFor, type KeyIndex, keyText } from "../keyindex.js";
import { isKeyless, ownedContent } from "../keyless.js";
import type { Batch, Lookup } from "../task.js";
import { wantedOf } from "./properties.js";

export function indexName(label: string | undefined, properties: string[]): string {
  return JSON.stringify([label, properties.toSorted()]);
}

export function keyNames(shape: Shape, group: number): string[] {
  return keyOf(shape, group).map(({ name }) => name);
}

export function hasLabels({ labels }: StoredNode, wanted: string[]): boolean {
  return labels.length === wanted.length && wanted.every((label) => labels.includes(label));
}

/** By its labels and key. A node that fits no group is named by all its properties. */
export function nameNode(shape: Shape, { labels, properties }: StoredNode): string {
  const group = shape.nodeGroups.findLastIndex(
    (each, index) =>
      each.labels.every((label) => labels.includes(label)) &&
      keyNames(shape, index).every((name) => properties.has(name)),
  );
  return formatNode(labels, properties, group < 0 || isKeyless(shape, group) ? undefined : keyNames(shape, group));
}

export function contentOf(batch: Batch, { group, values }: NodeRow): [labels: string[], Properties] {
  const { labels, set } = at(batch.shape.nodeGroups, group);
  return [labels, wantedOf(batch, columnsOf(at(batch.shape.vertexSets, set)), values, labels)];
}

async function findKeyless(batch: Batch, matched: NodeIds, rows: NodeRow[]): Promise<StoredNode[][]> {
  const ids = rows.flatMap(({ ordinal }) => matched.get(ordinal) ?? []);
  const byId = groupBy(ids.length > 0 ? await batch.graph.readNodes(ids) : [], ({ id }) => id);
  return rows.map((row) =>
    (byId.get(matched.get(row.ordinal) ?? -1) ?? []).filter(
      (node) =>
        formatNode(...ownedContent(batch.shape, batch.task.owned, node)) === formatNode(...contentOf(batch, row)),
    ),
  );
}

async function findScanned(batch: Batch, scanned: KeyIndex, rows: NodeRow[]): Promise<StoredNode[][]> {
  const { shape, graph, keyLabels, vertexCount } = batch;
  const [key, names] = [keyOf(shape, at(rows, 0).group), keyNames(shape, at(rows, 0).group)];
  const texts = rows.map(({ values }) => keyText(wantedOf(batch, key, values, []), names));
  const ids = [...new Set(texts.flatMap((text) => candidatesFor(scanned, text)))];
  const byKey = groupBy(ids.length > 0 ? await graph.readNodes(ids) : [], (node) => keyText(node.properties, names));
  return rows.map(({ group, ordinal }, index) => {
    const label = keyLabels[group];
    // Where no label tells its identity space, all of them together must. A phantom's are not known.
    const fits = (node: StoredNode): boolean =>
      label === undefined
        ? ordinal >= vertexCount || hasLabels(node, at(shape.nodeGroups, group).labels)
        : node.labels.includes(label);
    return byKey.get(at(texts, index))?.filter(fits) ?? [];
  });
}

/** Each costs a statement for every chunk that has a new row. */
const MOST_OTHER_LABELS = 50;

/**
 * An ID space has no label of its own, so a row whose label has changed is not found under its new one. Its node would
 * be deleted with all that others have added to it. A sync therefore also looks under the space's other labels.
 */
async function findRelabelled(
  { shape, graph, keyLabels, task }: Batch,
  { indexed }: Lookup,
  rows: NodeRow[],
  matches: Map<NodeRow, StoredNode[]>,
): Promise<void> {
  const { group } = at(rows, 0);
  const [{ set }, spaces = []] = [at(shape.nodeGroups, group), task.owned?.nodes];
  if (at(shape.vertexSets, set).label !== undefined) return;
  const labels = [...new Set(spaces[set]?.patterns?.flatMap((pattern) => pattern.labels))].filter(
    (label) => label !== keyLabels[group] && indexed.has(indexName(label, keyNames(shape, group))),
  );
  const isOwn = (node: StoredNode): boolean =>
    spaces.every((space, index) => fitsPattern(space, node) === (index === set));
  for (const label of labels.slice(0, MOST_OTHER_LABELS)) {
    const missing = rows.filter((row) => matches.get(row)?.length === 0);
    if (missing.length === 0) return;
    for (const [index, nodes] of (await graph.seekNodes(label, missing, false)).entries())
      matches.set(at(missing, index), nodes.filter(isOwn));
  }
}

/** The stored nodes that have each row's key. */
export async function findNodes(batch: Batch, rows: NodeRow[]): Promise<Map<NodeRow, StoredNode[]>> {
  const { shape, graph, keyLabels, task } = batch;
  if (!task.lookup) throw new Error("Nodes cannot be found without a lookup.");
  const matches = new Map(rows.map((row): [NodeRow, StoredNode[]] => [row, []]));
  const wayOf = ({ group }: NodeRow): string => `${keyLabels[group] ?? ""}\0${at(shape.nodeGroups, group).keyName}`;
  for (const part of groupBy(rows, wayOf).values()) {
    const { group } = at(part, 0);
    const label = keyLabels[group];
    const found = await (isKeyless(shape, group)
      ? findKeyless(batch, new NodeIds(task.lookup.keyless ?? new Float64Array()), part)
      : label !== undefined && task.lookup.indexed.has(indexName(label, keyNames(shape, group)))
        ? graph.seekNodes(label, part, task.action === "locate")
        : findScanned(batch, task.lookup.scanned, part));
    for (const [index, row] of part.entries()) matches.set(row, at(found, index));
    await findRelabelled(batch, task.lookup, part, matches);
  }
  return matches;
}
