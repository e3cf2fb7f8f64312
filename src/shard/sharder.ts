import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { LEAST_DUCK_BYTES, type RunContext, withDuck } from "../run/context.js";
import { listUnknownPhantoms } from "../staging/accepted.js";
import { PRIVATE_FOLDER } from "../staging/directory.js";
import { findDamaged, readDescription, seal, writeDescription } from "../staging/files.js";
import { chunkSizeFor, type Packing, SHARD_PLAN, type Sharder, type Shards } from "../staging/shards.js";
import type { StoredFold } from "../staging/storedfold.js";
import { linkOverflow, type ShardContext, shardEdges, shardNodes } from "./shard.js";

/** Makes a fold's shards in a folder of the staging directory. */
export class FileSharder implements Sharder {
  constructor(
    private readonly run: RunContext,
    private readonly folded: StoredFold,
    readonly folder: string,
  ) {}

  async shardNodes(packing: Packing, withPhantoms: boolean): Promise<Shards> {
    await this.remove();
    await mkdir(this.folder, { mode: PRIVATE_FOLDER });
    const checksums = await linkOverflow(this.folded, this.run.files, this.folder);
    return this.withContext(packing, this.run.settings.signal, async (context) => {
      const nodes = await shardNodes(context, "vertices");
      const phantoms = withPhantoms ? await shardNodes(context, "phantoms", nodes.length) : [];
      return { nodes, phantoms, edges: [], lacksEdges: true, checksums };
    });
  }

  async shardEdges(packing: Packing, shards: Shards, stored: number[], signal: AbortSignal): Promise<Shards> {
    const edges = await this.withContext(packing, signal, async (context) => {
      await listUnknownPhantoms(context.duck, this.folded, stored);
      return shardEdges(context, shards.nodes.length + shards.phantoms.length);
    });
    return { ...shards, edges, lacksEdges: undefined };
  }

  async save(shards: Shards): Promise<Shards> {
    const { checksums = {} } = shards;
    const fresh = (await readdir(this.folder)).filter((name) => !name.startsWith(SHARD_PLAN) && !checksums[name]);
    const sealed = {
      ...shards,
      checksums: { ...checksums, ...(await seal(this.folder, fresh, this.run.settings.signal)) },
    };
    await writeDescription(join(this.folder, SHARD_PLAN), sealed);
    return sealed;
  }

  async load(): Promise<Shards | undefined> {
    const shards = await readDescription<Shards>(join(this.folder, SHARD_PLAN));
    if (!shards?.nodes) return undefined;
    return (await findDamaged(this.folder, shards.checksums ?? {}, this.run.settings.signal)) ? undefined : shards;
  }

  remove(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  private withContext<T>(
    packing: Packing,
    signal: AbortSignal,
    work: (context: ShardContext) => Promise<T>,
  ): Promise<T> {
    const { run, folded, folder } = this;
    const [chunkSize, byGroup] = [chunkSizeFor(packing, run.settings), !packing.namesFromData];
    const writers = packing.conflicts ? run.settings.workers : undefined;
    // The sort shares the memory with the packers and the writers, but needs as much as the fold did at the least.
    const { memoryLimit: packerBytes } = run.settings;
    const memoryLimit = Math.max(packerBytes / 2, Math.min(packerBytes, LEAST_DUCK_BYTES));
    return withDuck({ ...run, settings: { ...run.settings, signal, memoryLimit } }, (duck) =>
      work({ duck, folded, files: run.files, folder, chunkSize, byGroup, writers, packerBytes }),
    );
  }
}
