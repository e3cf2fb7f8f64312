import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Duck } from "../duckdb/duck.js";
import { packerBytesOf, type RunContext, withDuck } from "../run/context.js";
import { PRIVATE_FOLDER } from "../staging/directory.js";
import { findDamaged, readDescription, seal, writeDescription } from "../staging/files.js";
import { type Chunk, chunkSizeFor, type Packing, SHARD_PLAN, type Sharder, type Shards } from "../staging/shards.js";
import type { StoredFold } from "../staging/storedfold.js";
import { linkOverflow, type ShardContext, shardEdges, shardNodes } from "./shard.js";

/** Of DuckDB's memory, for the sort that feeds the packers while they and the writers are at work. */
const SORT_SHARE = 0.4;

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
    return withDuck(this.run, async (duck) => {
      const context = this.contextFor(duck, packing);
      const nodes = await shardNodes(context, "vertices");
      const phantoms = withPhantoms ? await shardNodes(context, "phantoms", nodes.length) : [];
      return { nodes, phantoms, edges: [], lacksEdges: true, checksums };
    });
  }

  async shardEdges(packing: Packing, shards: Shards, stored: number[], signal: AbortSignal): Promise<Shards> {
    const shard = (duck: Duck): Promise<Chunk[]> =>
      shardEdges(this.contextFor(duck, packing), stored, shards.nodes.length + shards.phantoms.length);
    const stoppable = { ...this.run, settings: { ...this.run.settings, signal } };
    const edges = await withDuck(stoppable, shard, packing.conflicts ? SORT_SHARE : 1);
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

  private contextFor(duck: Duck, packing: Packing): ShardContext {
    const { run, folded, folder } = this;
    return {
      duck,
      folded,
      files: run.files,
      folder,
      chunkSize: chunkSizeFor(packing, run.settings),
      byGroup: !packing.namesFromData,
      writers: packing.conflicts ? run.settings.workers : undefined,
      packerBytes: packerBytesOf(run.settings, duck.settings),
    };
  }
}
