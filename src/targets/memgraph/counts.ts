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
  const counts = await countAll(context, typed, {
    mostSingly: MOST_ASKED_SINGLY,
    singly: (query) => countOne(context, query),
  });
  if (typed.length === queries.length) return counts;
  // The server's own figure may include edges that are gone, so it stands only if the types account for all of it.
  const accounted = sum(counts.filter((_, index) => typed[index]?.of !== "nodes"));
  const info = await databaseInfo(context);
  const isSettled = info.get("storage_mode") !== ON_DISK && info.get("edge_count") === BigInt(accounted);
  const all = isSettled ? accounted : await countOne(context, { of: "relationships" });
  return queries.map((query) => (isAllEdges(query) ? all : (counts.shift() ?? 0)));
}
