import type { LedgerFile } from "../../src/staging/ledger.js";
import type { IdsFile } from "../../src/staging/nodeids.js";
import type { Chunk, EdgeRow, NodeRow, Row, Sharder, ShardFiles, Shards } from "../../src/staging/shards.js";
import { groupBy } from "../../src/util/lists.js";
import type { Fold } from "./fold.js";
import type { World } from "./world.js";

interface Folder {
  rows: Map<number, Row[]>;
  saved?: Shards;
}

/** Chunks that are only compared have ids from here up. */
const LISTED_IDS = 1000;

/** A staging directory in memory. `step` is a trip to the disk, at which the process may be killed. */
export class MemoryStaging {
  isFull = false;
  private ledger = "";
  private flushed = 0;
  private ids: Float64Array = new Float64Array();
  private readonly folders = new Map<string, Folder>();

  constructor(
    readonly id: string,
    private readonly world: World,
  ) {}

  /** What was not flushed may be lost from any byte on. */
  losePower(): void {
    this.ledger = this.ledger.slice(0, this.flushed + this.world.below(this.ledger.length - this.flushed + 1));
  }

  loseShards(): void {
    const folder = this.folders.get("load");
    if (folder) folder.saved = undefined;
  }

  discard(): void {
    [this.ledger, this.flushed] = ["", 0];
    this.folders.clear();
  }

  ledgerFile(step: () => Promise<void>): LedgerFile {
    const cut = async (bytes: number): Promise<void> => {
      await step();
      this.ledger = this.ledger.slice(0, bytes);
      this.flushed = Math.min(this.flushed, bytes);
    };
    const append = async (text: string, isDurable: boolean): Promise<void> => {
      this.ledger += this.isFull ? text.slice(0, this.world.below(text.length)) : text;
      if (this.isFull) throw new Error("No space left on device");
      const { length } = this.ledger;
      await step();
      if (isDurable) this.flushed = Math.max(this.flushed, length);
    };
    return { path: "ledger", read: async () => Buffer.from(this.ledger), truncate: cut, remove: () => cut(0), append };
  }

  idsFile(step: () => Promise<void>): IdsFile {
    return {
      readInto: ({ cells }) => cells.set(this.ids.subarray(0, cells.length)),
      write: async ({ cells }) => {
        await step();
        this.ids = cells.slice();
      },
    };
  }

  get files(): ShardFiles {
    const rowsOf = (folder: string, { id }: Chunk): Row[] => this.folders.get(folder)?.rows.get(id) ?? [];
    return {
      readNodes: (folder, chunk) => rowsOf(folder, chunk) as NodeRow[],
      readEdges: (folder, chunk) => rowsOf(folder, chunk) as EdgeRow[],
    };
  }

  /** Like the real one, it need not cut a fold the same way twice. */
  sharder(fold: Fold, folder: string, chunkSize: number, step: () => Promise<void>): Sharder {
    const { folders, world } = this;
    const cut = (units: Row[][], firstId: number, isShuffled = true): Chunk[] => {
      const parts: Row[][] = [];
      for (const unit of isShuffled ? units.toSorted(() => world.random() - 0.5) : units) {
        const last = parts.at(-1);
        if (last && last.length < chunkSize) last.push(...unit);
        else parts.push([...unit]);
      }
      return parts.map((rows, index) => {
        folders.get(folder)?.rows.set(firstId + index, rows);
        return { id: firstId + index, file: "", offset: 0, bytes: 0, rows: rows.length, beside: 2 };
      });
    };
    const singly = (rows: Row[]): Row[][] => rows.map((row) => [row]);
    return {
      folder,
      async shardNodes(_, withPhantoms) {
        folders.set(folder, { rows: new Map() });
        await step();
        const nodes: Chunk[] = [];
        for (const rows of groupBy(fold.nodes, ({ group }) => group).values())
          nodes.push(...cut(singly(rows), nodes.length));
        return {
          nodes,
          phantoms: cut(singly(withPhantoms ? fold.phantoms : []), nodes.length),
          edges: [],
          lacksEdges: true,
        };
      },
      async listEdges() {
        await step();
        return cut(singly(fold.edges), LISTED_IDS, false);
      },
      async shardEdges(_, shards, __, only) {
        for (let trips = world.below(40); trips >= 0; trips--) await step();
        const rows = fold.edges.filter((_, number) => only?.has(number) ?? true);
        const links = groupBy(rows, ({ source, target }) => `${source} ${target}`);
        return {
          ...shards,
          edges: cut([...links.values()], shards.nodes.length + shards.phantoms.length),
          lacksEdges: false,
        };
      },
      async save(shards) {
        await step();
        Object.assign(folders.get(folder) ?? {}, { saved: structuredClone(shards) });
        return shards;
      },
      load: async () => structuredClone(folders.get(folder)?.saved),
      remove: async () => void folders.delete(folder),
    };
  }
}
