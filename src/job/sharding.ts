import { type ShardContext, shardEdges, shardNodes } from "../shard/shard.js";
import { listUnknownPhantoms } from "../staging/accepted.js";
import type { Chunk, Shards } from "../staging/shards.js";
import type { Manner } from "../targets/target.js";
import type { Survey } from "../write/survey.js";
import { withDuck } from "./job.js";
import type { Work } from "./server.js";

/** For shards that are only read. */
export const READING: Manner = {
  rollsBack: true,
  conflicts: false,
  keepsIds: false,
  namesFromData: true,
  needsKeys: false,
};

interface Order {
  folder: string;
  manner: Manner;
}

function sharding<T>(
  work: Work,
  { folder, manner }: Order,
  found: number[],
  cut: (context: ShardContext) => Promise<T>,
): Promise<T> {
  const { folded, files, settings, progress } = work;
  return progress.during("shard", () =>
    withDuck(work, async (duck) => {
      await listUnknownPhantoms(duck, folded, found);
      return cut({ duck, folded, files, folder, chunkSize: settings.chunkSize, byGroup: !manner.namesFromData });
    }),
  );
}

/** Where writers never conflict, one bucket keeps the edges in their best order. */
function writersOf({ settings }: Work, { conflicts }: Manner): number {
  return conflicts ? settings.workers : 1;
}

/** For a database that holds nothing else. */
export function shardAll(work: Work, order: Order): Promise<Shards> {
  const how = { writers: writersOf(work, order.manner), withKeys: order.manner.needsKeys };
  return sharding(work, order, [], async (context) => {
    const nodes = await shardNodes(context, "vertices");
    const edges = await shardEdges(context, { ...how, firstId: nodes.length });
    return { nodes, phantoms: [], edges, hasKeys: how.withKeys };
  });
}

/**
 * For a database that holds data. Which edges are kept depends on the phantoms that it has, so `settle` hears of
 * those before the edges are cut.
 */
export async function shardAndSurvey<T>(
  work: Work,
  order: Order,
  survey: Survey,
  settle: (found: number[]) => Promise<T>,
): Promise<[Shards, T]> {
  const [nodes, phantoms] = await sharding(work, order, [], async (context): Promise<[Chunk[], Chunk[]]> => {
    const vertices = await shardNodes(context, "vertices");
    return [vertices, await shardNodes(context, "phantoms", vertices.length)];
  });
  await survey.compare("nodes", nodes);
  const found = await survey.findStored(phantoms);
  const settled = await settle(found);
  const how = { writers: writersOf(work, order.manner), withKeys: true, firstId: nodes.length + phantoms.length };
  const edges = await sharding(work, order, found, (context) => shardEdges(context, how));
  await survey.compare("edges", edges);
  return [{ nodes, phantoms, edges, hasKeys: true }, settled];
}
