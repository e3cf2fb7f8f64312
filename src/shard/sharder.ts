import { existsSync } from "node:fs";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Duck } from "../duckdb/duck.js";
import { packerBytesOf, type RunContext, withDuck } from "../run/context.js";
import { PRIVATE_FOLDER } from "../staging/directory.js";
import { findDamaged, readDescription, seal, writeDescription } from "../staging/files.js";
import type { RowBits } from "../staging/rowbits.js";
import {
  BASELINE,
  type Chunk,
  chunkSizeFor,
  type Packing,
  SHARD_PLAN,
  type Sharder,
  type Shards,
} from "../staging/shards.js";
import type { StoredFold } from "../staging/storedfold.js";
import { readFloats } from "../util/floats.js";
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

  listEdges(): Promise<Chunk[]> {
    const [packing, chunkSize] = [{ conflicts: true, namesFromData: true }, this.run.settings.largeChunkSize];
    // They are only compared, so no transaction has to hold a chunk.
    return withDuck(this.run, (duck) =>
      shardEdges({ ...this.contextFor(duck, packing), chunkSize }, { isListed: true }),
    );
  }

  async shardEdges(packing: Packing, shards: Shards, signal: AbortSignal, only?: RowBits): Promise<Shards> {
    const shard = (duck: Duck): Promise<Chunk[]> =>
      shardEdges(this.contextFor(duck, packing), { firstId: shards.nodes.length + shards.phantoms.length, only });
    const stoppable = { ...this.run, settings: { ...this.run.settings, signal } };
    const edges = await withDuck(stoppable, shard, packing.conflicts ? SORT_SHARE : 1);
    return { ...shards, edges, lacksEdges: undefined };
  }

  async save(shards: Shards): Promise<Shards> {
    const { checksums = {}, baseline } = shards;
    if (baseline) await writeFile(join(this.folder, BASELINE), baseline);
    const fresh = (await readdir(this.folder)).filter((name) => !name.startsWith(SHARD_PLAN) && !checksums[name]);
    const sealed = {
      ...shards,
      checksums: { ...checksums, ...(await seal(this.folder, fresh, this.run.settings.signal)) },
    };
    await writeDescription(join(this.folder, SHARD_PLAN), { ...sealed, baseline: undefined });
    return sealed;
  }

  async load(): Promise<Shards | undefined> {
    const shards = await readDescription<Shards>(join(this.folder, SHARD_PLAN));
    if (!shards?.nodes) return undefined;
    if (await findDamaged(this.folder, shards.checksums ?? {}, this.run.settings.signal)) return undefined;
    const path = join(this.folder, BASELINE);
    return existsSync(path) ? { ...shards, baseline: await readFloats(path) } : shards;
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
