import { UNACCOUNTED } from "../../targets/counts.js";
import { IdSet } from "../ids.js";
import { hashOf, keyText } from "../keyindex.js";
import { contentHash, ownedContent } from "../keyless.js";
import type { Batch, ScanTask } from "../task.js";
import { nameEdge } from "./edges.js";
import { nameNode } from "./lookup.js";
import { sweep } from "./stale.js";

/** Does a scan's task for the nodes that have these ids. */
export async function scanNodes(batch: Batch<ScanTask>, ids: number[]): Promise<void> {
  const { task, graph, shape, result, note } = batch;
  if (task.action === "sweep") return sweep(batch, ids, task);
  if (task.action === "hash") {
    for (const node of await graph.readNodes(ids))
      result.numbers.push(contentHash(...ownedContent(shape, task.owned, node)), node.id);
    return;
  }
  if (task.action === "index") {
    for (const { id, properties } of await graph.readNodes(ids)) {
      const keys = task.keys.filter((names) => names.every((name) => properties.has(name)));
      for (const names of keys) result.numbers.push(hashOf(keyText(properties, names)), id);
    }
    return;
  }
  const [nodes, edges] = [new IdSet(task.matched.nodes), new IdSet(task.matched.edges)];
  const others = ids.filter((id) => !nodes.has(id));
  for (const node of others.length > 0 ? await graph.readNodes(others) : [])
    note("difference", () => `${nameNode(shape, node)} ${UNACCOUNTED}`);
  for (const { id, source, target, type } of await graph.readEdges(ids))
    if (!edges.has(id))
      note("difference", async () => `${await nameEdge(batch, [source, target], type)} ${UNACCOUNTED}`);
}
