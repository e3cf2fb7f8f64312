/** On most nights, most rows are as they were. The server can tell which, without sending them back. */
import { columnsOf, type RowSet } from "../../plan/plan.js";
import type { Owned } from "../../staging/owned.js";
import type { EdgeRow, NodeRow } from "../../staging/shards.js";
import { at, groupBy } from "../../util/lists.js";
import { addCount, type Batch } from "../task.js";
import { indexName, keyNames } from "./lookup.js";
import { ownedBy } from "./properties.js";

const isDeclared = (set: RowSet<{ name: string }>, owned?: Owned): owned is Owned =>
  owned?.properties.every((property) => columnsOf(set).some(({ name }) => name === property)) === true;

/** Notes the rows that were found as matched, and returns the others. */
function without<R extends NodeRow | EdgeRow, Id extends number | bigint>(
  { result }: Batch,
  rows: R[],
  found: [place: number, id: Id][],
  onFound?: (row: R, id: Id) => void,
): R[] {
  const isFound = new Uint8Array(rows.length);
  let count = 0;
  for (const [place, id] of found) {
    if (isFound[place]) continue;
    isFound[place] = 1;
    count++;
    result.matchedIds.push(id);
    onFound?.(at(rows, place), id);
  }
  if (count > 0) addCount(result.matched, at(rows, 0).group, count);
  return rows.filter((_, place) => !isFound[place]);
}

export async function withoutEqualNodes(batch: Batch, all: NodeRow[]): Promise<NodeRow[]> {
  const { shape, graph, task, keyLabels, ids } = batch;
  const rest: NodeRow[][] = [];
  for (const [group, rows] of groupBy(all, (row) => row.group)) {
    const [{ set, labels }, label] = [at(shape.nodeGroups, group), keyLabels[group]];
    const owned = ownedBy(batch, "nodes", set);
    const mayAsk =
      label !== undefined &&
      task.lookup?.indexed.has(indexName(label, keyNames(shape, group))) &&
      isDeclared(at(shape.vertexSets, set), owned);
    const found =
      mayAsk &&
      (await graph.findEqualNodes?.(
        label,
        rows,
        owned.names.filter((name) => !labels.includes(name)),
      ));
    rest.push(without(batch, rows, found || [], ({ ordinal }, id) => ids.set(ordinal, id)));
  }
  return rest.flat();
}

/** Rows that share their ends with another are left to be matched as multisets. */
export async function withoutEqualEdges(batch: Batch, all: EdgeRow[]): Promise<EdgeRow[]> {
  const { shape, graph, task, ids } = batch;
  const isBeside = (row: EdgeRow, other?: EdgeRow): boolean =>
    row.source === other?.source && row.target === other.target;
  const rest: EdgeRow[][] = [];
  const groups = groupBy(all.keys(), (place) => {
    const row = at(all, place);
    return isBeside(row, all[place - 1]) || isBeside(row, all[place + 1]) || task.absent?.has(row.group)
      ? -1
      : row.group;
  });
  for (const [group, places] of groups) {
    const [rows, set] = [places.map((place) => at(all, place)), shape.edgeGroups[group]?.set];
    const mayAsk = set !== undefined && isDeclared(at(shape.edgeSets, set), ownedBy(batch, "edges", set));
    const found = mayAsk && (await graph.findEqualEdges?.(rows, (ordinal) => ids.get(ordinal)));
    rest.push(without(batch, rows, found || []));
  }
  return rest.flat();
}
