/** A writer's part in deleting: it finds the stored rows that must go, and deletes them when told to. */

import type { Mark, Shape } from "../../staging/folded.js";
import { describeGap, gapAgainstDeleting } from "../../staging/gaps.js";
import { fitsPattern, isOwnNode, type Owned, type Ownership } from "../../staging/owned.js";
import type { StoredEdge, StoredNode } from "../../targets/store.js";
import { formatName, formatNode, formatProperties, type Properties, propertiesOf } from "../../targets/values.js";
import { at, groupBy } from "../../util/lists.js";
import { shortened } from "../../util/wording.js";
import { IdSet } from "../ids.js";
import { type Batch, LONGEST_EXAMPLE, type MarkTask, type ScanTask, type StaleRow, type StaleTask } from "../task.js";
import { nameEdge, pairOf } from "./edges.js";
import { hasLabels, nameNode } from "./lookup.js";
import { noteUnfitVectors } from "./vectors.js";

/** A merge owns nothing, and knows a set's nodes only by their label. */
function isOfSet(shape: Shape, owned: Ownership | undefined, set: number, node: StoredNode): boolean {
  if (owned) return fitsPattern(at(owned.nodes, set), node);
  return node.labels.some((label) => label === at(shape.vertexSets, set).label);
}

function isPooled(owned: Ownership | undefined, node: StoredNode | undefined): boolean {
  return node !== undefined && owned?.pooled !== undefined && isOwnNode(owned.pooled.nodes, node);
}

/** A set's own group has the set's number, and stands for labels and types that no row has now. */
function edgeGroupOf({ edgeGroups }: Shape, set: number, type: string): number {
  const group = edgeGroups.findIndex((each) => each.set === set && each.type === type);
  return group < 0 ? set : group;
}

export function staleNode(shape: Shape, owned: Owned | undefined, set: number | undefined, node: StoredNode): StaleRow {
  const group = shape.nodeGroups.findIndex((each) => each.set === set && hasLabels(node, each.labels));
  const gap = gapAgainstDeleting(owned?.gaps, (name) => node.properties.has(name));
  const refusal = gap && describeGap(gap, shortened(nameNode(shape, node), LONGEST_EXAMPLE));
  return {
    kind: "nodes",
    id: BigInt(node.id),
    source: node.id,
    target: node.id,
    group: group < 0 ? set : group,
    refusal,
  };
}

/** Each with whether a sync may delete it. */
async function asStale<T>(
  { graph, shape }: Batch<T>,
  owned: Ownership | undefined,
  edges: StoredEdge[],
): Promise<[StaleRow, boolean][]> {
  const ids = [...new Set(edges.flatMap(({ source, target }) => [source, target]))];
  const nodes = new Map((ids.length > 0 ? await graph.readNodes(ids) : []).map((node) => [node.id, node]));
  const fits = (set: number, id: number): boolean =>
    nodes.has(id) && isOfSet(shape, owned, set, nodes.get(id) as StoredNode);
  return edges.map(({ id, source, target, type }) => {
    const set = shape.edgeSets.findIndex(
      (each, index) =>
        (each.type === type || owned?.edges[index]?.names.includes(type)) &&
        fits(each.source, source) &&
        fits(each.target, target),
    );
    const stale: StaleRow = { kind: "edges", id, source, target };
    if (set >= 0) return [{ ...stale, group: edgeGroupOf(shape, set, type) }, owned?.edges[set]?.deletesRows === true];
    return [
      stale,
      owned?.pooled?.edges.includes(type) === true && [source, target].every((end) => isPooled(owned, nodes.get(end))),
    ];
  });
}

/** Finds what the input owns among these nodes and the edges that leave them, and no row has matched. */
export async function sweep(
  batch: Batch<ScanTask>,
  ids: number[],
  { matched, owned, kinds }: Extract<ScanTask, { action: "sweep" }>,
): Promise<void> {
  const { graph, shape, result } = batch;
  const [nodes, edges] = [new IdSet(matched.nodes), new IdSet(matched.edges)];
  const others = kinds.includes("nodes") ? ids.filter((id) => !nodes.has(id)) : [];
  for (const node of others.length > 0 ? await graph.readNodes(others) : []) {
    const sets = [...shape.vertexSets.keys()].filter((set) => isOfSet(shape, owned, set, node));
    const isOwn = (set: number): boolean => at(owned.nodes, set).deletesRows && isOwnNode(at(owned.nodes, set), node);
    if (owned.hasEverything || isPooled(owned, node) || (sets.length > 0 && sets.every(isOwn)))
      result.stale.push(staleNode(shape, owned.nodes[sets[0] ?? -1], sets[0], node));
  }
  const listed = kinds.includes("edges") ? await graph.listEdges(ids) : [];
  const sources = [...new Set(listed.flatMap(([id, source]) => (edges.has(id) ? [] : source)))];
  const unmatched = (sources.length > 0 ? await graph.readEdges(sources) : []).filter(({ id }) => !edges.has(id));
  for (const [index, [stale, isOwned]] of (await asStale(batch, owned, unmatched)).entries()) {
    if (!owned.hasEverything && !isOwned) continue;
    const [{ type, properties }, set] = [at(unmatched, index), shape.edgeGroups[stale.group ?? -1]?.set];
    const gap = gapAgainstDeleting(owned.edges[set ?? -1]?.gaps, (name) => properties.has(name));
    const subject = (): string => shortened(`[:${formatName(type)} ${formatProperties(properties)}]`, LONGEST_EXAMPLE);
    result.stale.push({ ...stale, refusal: gap && describeGap(gap, subject()) });
  }
}

/** Finds the edges that a mark deletes, and counts as matched those that a reject stands for. */
export async function findMarked({ graph, shape, ids, result }: Batch<MarkTask>, marks: Mark[]): Promise<void> {
  const placed = marks.flatMap((mark) => {
    const [source, target] = [ids.get(mark.source), ids.get(mark.target ?? -1)];
    return source === undefined || target === undefined ? [] : { mark, source, target };
  });
  if (placed.length === 0) return;
  const pairs = [...groupBy(placed, pairOf).values()].map((alike) => at(alike, 0));
  const stored = groupBy(
    await graph.readEdges(
      pairs.map(({ source }) => source),
      pairs.map(({ target }) => target),
    ),
    pairOf,
  );
  for (const { mark, ...ends } of placed) {
    const { key } = at(shape.edgeSets, mark.set);
    const names = key.flatMap(({ name, hidden }) => (hidden ? [] : name));
    const wanted = formatProperties(propertiesOf(key, JSON.parse(mark.key)), names);
    for (const { id, type, properties } of stored.get(pairOf(ends)) ?? []) {
      if (mark.deletes && type === mark.type && formatProperties(properties, names) === wanted)
        result.stale.push({ kind: "edges", id, ...ends, group: edgeGroupOf(shape, mark.set, type) });
      if (
        !mark.deletes &&
        (shape.edgeGroups.some((each) => each.type === type && each.set === mark.set) ||
          !shape.edgeGroups.some((each) => each.type === type))
      )
        result.matchedIds.push(id);
    }
  }
}

export async function handleStale(batch: Batch<StaleTask>, rows: StaleRow[]): Promise<void> {
  const { task, graph, result, note } = batch;
  const [ids, areNodes] = [rows.map(({ source }) => source), at(rows, 0).kind === "nodes"];
  if (task.action === "delete") return areNodes ? graph.deleteNodes(ids) : graph.deleteEdges(rows);
  if (task.action === "attach") {
    result.stale = (await asStale(batch, task.owned, await graph.readAttached(ids))).map(([stale]) => stale);
    return;
  }
  const changes: Properties = new Map();
  for (const stored of areNodes ? await graph.readNodes(ids) : []) {
    const { labels, properties } = stored;
    if (task.action === "check")
      noteUnfitVectors(batch, { stored, changes }, labels, () =>
        shortened(nameNode(batch.shape, stored), LONGEST_EXAMPLE),
      );
    else note("deleted", () => shortened(formatNode(labels, properties), LONGEST_EXAMPLE));
  }
  for (const { id, source, target } of areNodes ? [] : rows)
    for (const stored of (await graph.readEdges([source], [target])).filter((edge) => edge.id === id)) {
      const subject = (): Promise<string> => nameEdge(batch, [source, target], stored.type);
      if (task.action === "check") noteUnfitVectors(batch, { stored, changes }, [stored.type], subject);
      else
        note("deleted", async () =>
          shortened(`${await subject()} ${formatProperties(stored.properties)}`, LONGEST_EXAMPLE),
        );
    }
}
