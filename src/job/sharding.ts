import { cutEdges, type ShardContext, shardNodes, sortEdges } from "../shard/shard.js";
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

function writersOf({ settings }: Work, { conflicts }: Manner): number | undefined {
  return conflicts ? settings.workers : undefined;
}

function numberedFrom(firstId: number, chunks: Chunk[]): Chunk[] {
  return chunks.map((chunk) => ({ ...chunk, id: firstId + chunk.id }));
}

/** For a database that holds nothing else. `onSpareCores` is called when work of the caller's would cost least. */
export function shardAll(work: Work, order: Order, onSpareCores?: () => void): Promise<Shards> {
  const hasKeys = order.manner.needsKeys;
  return sharding(work, order, [], async (context) => {
    await sortEdges(context, hasKeys);
    onSpareCores?.();
    const parts = [shardNodes(context, "vertices"), cutEdges(context, writersOf(work, order.manner))] as const;
    // Neither may still be writing when the other's failure is reported.
    await Promise.allSettled(parts);
    const [nodes, edges] = await Promise.all(parts);
    return { nodes, phantoms: [], edges: numberedFrom(nodes.length, edges), hasKeys };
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
  const edges = await sharding(work, order, found, async (context) => {
    await sortEdges(context, true);
    return numberedFrom(nodes.length + phantoms.length, await cutEdges(context, writersOf(work, order.manner)));
  });
  await survey.compare("edges", edges);
  return [{ nodes, phantoms, edges, hasKeys: true }, settled];
}
