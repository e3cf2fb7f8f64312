import { sum } from "../../util/lists.js";
import { countAll } from "../bolt/counting.js";
import { type BoltContext, countOne } from "../bolt/server.js";
import type { CountQuery } from "../target.js";
import { databaseInfo, ON_DISK } from "./info.js";

/** Memgraph keeps no count by label or type, so each takes a scan. */
const MOST_ASKED_SINGLY = 6;

export async function countInMemgraph(context: BoltContext, queries: CountQuery[]): Promise<number[]> {
  const isAllEdges = (query: CountQuery): boolean => query.of === "relationships" && query.type === undefined;
  const typed = queries.filter((query) => !isAllEdges(query));
  const options = { mostSingly: MOST_ASKED_SINGLY, singly: (query: CountQuery) => countOne(context, query) };
  const nodeQueries = typed.filter((query) => query.of === "nodes");
  const nodes = await countAll(context, nodeQueries, options);
  // A label that every node has need not be read at each end, which is most of the work.
  const byLabel = new Map(nodeQueries.map(({ label }, index) => [label, nodes[index]]));
  const needed = (label?: string): string | undefined =>
    byLabel.has(label) && byLabel.get(label) === byLabel.get(undefined) ? undefined : label;
  const edgeQueries = typed.flatMap((query) =>
    query.of === "nodes" ? [] : { ...query, source: needed(query.source), target: needed(query.target) },
  );
  const edges = await countAll(context, edgeQueries, options);
  const accounted = sum(edges);
  const counts = typed.map((query) => (query.of === "nodes" ? nodes : edges).shift() ?? 0);
  if (typed.length === queries.length) return counts;
  // The server's own figure may include edges that are gone, so it stands only if the types account for all of it.
  const info = await databaseInfo(context);
  const isSettled = info.get("storage_mode") !== ON_DISK && info.get("edge_count") === BigInt(accounted);
  const all = isSettled ? accounted : await countOne(context, { of: "relationships" });
  return queries.map((query) => (isAllEdges(query) ? all : (counts.shift() ?? 0)));
}
