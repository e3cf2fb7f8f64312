import { type EdgeSharding, type ShardContext, shardEdges, shardNodes } from "../shard/shard.js";
import { listUnknownPhantoms } from "../staging/accepted.js";
import type { Chunk, Shards } from "../staging/shards.js";
import type { Manner } from "../targets/target.js";
import type { Survey } from "../write/survey.js";
import { withDuck } from "./job.js";
import type { Work } from "./server.js";

function sharding<T>(
  work: Work,
  folder: string,
  found: number[],
  cut: (context: ShardContext) => Promise<T>,
): Promise<T> {
  const { folded, files, settings, progress } = work;
  return progress.during("shard", () =>
    withDuck(work, async (duck) => {
      await listUnknownPhantoms(duck, folded, found);
      return cut({ duck, folded, files, folder, chunkSize: settings.chunkSize });
    }),
  );
}

/** Where writers never conflict, one bucket keeps the edges in their best order. */
export function edgeSharding({ settings }: Work, manner: Manner): Omit<EdgeSharding, "firstId"> {
  return { writers: manner.conflicts ? settings.workers : 1, withKeys: manner.needsKeys };
}

/** For a database that holds nothing else. */
export function shardAll(work: Work, folder: string, how: Omit<EdgeSharding, "firstId">): Promise<Shards> {
  return sharding(work, folder, [], async (context) => {
    const nodes = await shardNodes(context, "vertices");
    return {
      nodes,
      phantoms: [],
      edges: await shardEdges(context, { ...how, firstId: nodes.length }),
      hasKeys: how.withKeys,
    };
  });
}

/**
 * For a database that holds data. Which edges are kept depends on the phantoms that it has, so `settle` hears of
 * those before the edges are cut.
 */
export async function shardAndSurvey<T>(
  work: Work,
  { folder, survey, manner }: { folder: string; survey: Survey; manner: Manner },
  settle: (found: number[]) => Promise<T>,
): Promise<[Shards, T]> {
  const [nodes, phantoms] = await sharding(work, folder, [], async (context): Promise<[Chunk[], Chunk[]]> => {
    const vertices = await shardNodes(context, "vertices");
    return [vertices, await shardNodes(context, "phantoms", vertices.length)];
  });
  await survey.compare("nodes", nodes);
  const found = await survey.findPhantoms(phantoms);
  const settled = await settle(found);
  const how = { ...edgeSharding(work, manner), withKeys: true, firstId: nodes.length + phantoms.length };
  const edges = await sharding(work, folder, found, (context) => shardEdges(context, how));
  await survey.compare("edges", edges);
  return [{ nodes, phantoms, edges, hasKeys: true }, settled];
}
