import { existsSync, mkdirSync } from "node:fs";
import { bytesOfVector } from "../../../duckdb/vectors.js";
import { flush } from "../../../staging/files.js";
import { type Folded, tablesOf } from "../../../staging/folded.js";
import type { FoldBatch, FoldReader, FoldTable } from "../../../staging/foldreader.js";
import { packedBytes } from "../../../staging/packedrows.js";
import { propertyNames } from "../../../staging/properties.js";
import { at, groupBy, sum } from "../../../util/lists.js";
import type { Index } from "../../schema.js";
import { censusParts, type NodeCensus, type RelationshipCensus, writeCensus } from "./census.js";
import { Chains } from "./chains.js";
import { DYNAMIC_STORES } from "./dynamic.js";
import { writeMetadata } from "./metadata.js";
import { NodeEncoder } from "./nodes.js";
import { StorePool } from "./pool.js";
import { append, newStoreFiles, RecordFile, recordSize, reserve, type StoreFiles, type StoreName } from "./records.js";
import { writeSchemaRules } from "./schemarules.js";
import type { RowsTask } from "./tasks.js";
import { Tokens } from "./tokens.js";

export interface StoreRequest {
  /** The folders of the records and of the transaction log. */
  store: string;
  logs: string;
  /** Its files will have to be on the disk. Those of a dump are deleted once they are packed. */
  isLasting: boolean;
  indexes: Index[];
  /** From this degree on, a node's relationships are grouped by type. */
  denseDegree: number;
  workers: number;
  signal: AbortSignal;
  onRows(rows: number): void;
}

/** With at most this many, the ids of relationships, groups and chains all have 32 bits. */
export const MOST_RELATIONSHIPS = 2_000_000_000;
const TASK_BYTES = 1 << 21;
const CELLS_WORTH_A_THREAD = 500_000;

/** This thread reads the fold and makes the records of nodes and relationships. Workers add their properties. */
class StoreWriter {
  private readonly chains: Chains;
  private readonly flushes: Promise<void>[] = [];
  private readonly tokens = { labels: new Tokens("labels"), types: new Tokens("types"), keys: new Tokens("keys") };

  constructor(
    private readonly reader: FoldReader,
    private readonly files: StoreFiles,
    private readonly request: StoreRequest,
  ) {
    this.chains = new Chains(reader.folded.vertexCount, request.denseDegree);
  }

  async write(): Promise<void> {
    const { reader, files, request, tokens, chains } = this;
    const { folded, overflow } = reader;
    // Record 0 of these files has a setting.
    for (const name of [...DYNAMIC_STORES, "groups"] as const) {
      const record = Buffer.alloc(recordSize(name));
      record.writeUInt32BE(name === "groups" ? request.denseDegree : record.length);
      append(files, name, record);
    }
    for (const name of await propertyNames(reader)) tokens.keys.idOf(name);
    const setup = {
      files,
      keyIds: tokens.keys.ids,
      rowsPath: reader.referents.path,
      marker: overflow?.marker,
    };
    const pool = new StorePool(setup, Math.min(request.workers, threadsFor(folded)), request.signal);
    try {
      await this.writeRelationships(pool);
      chains.writeGroups(files);
      await pool.drain();
      this.flushEarly("properties");
      await pool.start({ kind: "links", chains: chains.state });
      await this.writeNodes(pool);
      await pool.drain();
      this.flushEarly("relationships", "properties", "strings", "arrays", "nodes");
      await this.takeCensus(pool);
      writeSchemaRules(files, request.indexes, tokens);
      for (const each of Object.values(tokens)) each.write(files);
    } finally {
      await pool.close();
      await Promise.allSettled(this.flushes);
    }
    await Promise.all(this.flushes);
    writeMetadata(files, request.logs);
  }

  private async takeCensus(pool: StorePool): Promise<void> {
    const nodes = await pool.ask<NodeCensus>({ kind: "node census" });
    const parts = censusParts(this.files, pool.count).map((ids) =>
      pool.ask<RelationshipCensus>({ kind: "relationship census", ids, ofNode: nodes.ofNode }),
    );
    writeCensus(this.files, nodes, await Promise.all(parts));
  }

  /** The disk works while the threads do. */
  private flushEarly(...names: StoreName[]): void {
    for (const { path } of names.map((name) => new RecordFile(this.files.folder, name)))
      if (this.request.isLasting && existsSync(path)) this.flushes.push(flush(path));
    Promise.all(this.flushes).catch(() => {});
  }

  private async writeRelationships(pool: StorePool): Promise<void> {
    const { reader, files, chains, tokens } = this;
    const { edgeGroups } = reader.folded;
    const sets = groupBy(
      edgeGroups.filter(({ folded }) => folded > 0),
      ({ set }) => set,
    );
    for (const set of sets.keys())
      for await (const { numbers } of reader.batches({ ...reader.edges(set), columns: [] }, ["s", "t"]))
        chains.count(at(numbers, 0), at(numbers, 1));
    const types = edgeGroups.map(({ type }) => tokens.types.idOf(type));
    const encode = ({ rows, numbers }: FoldBatch, records: Uint8Array): number => {
      const ofRows = at(numbers, 2);
      for (let row = 0; row < rows; row++) ofRows[row] = types[ofRows[row] as number] as number;
      chains.link(at(numbers, 0), at(numbers, 1), ofRows, records);
      return reserve(files, "relationships", rows);
    };
    for (const [set, groups] of sets) {
      const table = reader.edges(set);
      // With each type's ids in one run, the lookup index takes a bit for each and not an entry.
      const batches = reader.batches(table, ["s", "t", "grp"], groups.length > 1 ? "grp" : undefined);
      await this.handOut(pool, "relationships", table, batches, encode);
    }
  }

  /** A node's id is its ordinal. */
  private async writeNodes(pool: StorePool): Promise<void> {
    const { reader, files, tokens } = this;
    const { nodeGroups, vertexSets, vertexCount } = reader.folded;
    const labels = nodeGroups.map((group) => group.labels.map((label) => tokens.labels.idOf(label)));
    const encoder = new NodeEncoder(files, this.chains, labels);
    const encode = ({ numbers }: FoldBatch, records: Uint8Array): number => {
      const ordinals = at(numbers, 0);
      const first = ordinals[0] as number;
      if (ordinals[ordinals.length - 1] !== first + ordinals.length - 1) throw new Error("The ordinals have a gap.");
      encoder.encode(ordinals, at(numbers, 1), records);
      return first;
    };
    reserve(files, "nodes", vertexCount);
    for (const set of vertexSets.keys()) {
      const table = await reader.verticesInOrder(set);
      await this.handOut(pool, "nodes", table, reader.batches(table, ["ordinal", "grp"]), encode);
    }
  }

  /** `encode` fills in a batch's records, and returns the first one's id. */
  private async handOut(
    pool: StorePool,
    kind: RowsTask["kind"],
    { columns }: FoldTable,
    batches: AsyncGenerator<FoldBatch>,
    encode: (batch: FoldBatch, records: Uint8Array) => number,
  ): Promise<void> {
    let task: RowsTask | undefined;
    let [bytes, filled] = [0, 0];
    const send = async (): Promise<void> => {
      if (task) await pool.start({ ...task, records: task.records.subarray(0, filled) });
      [task, bytes, filled] = [undefined, 0, 0];
    };
    for await (const batch of batches) {
      const [{ rows }, vectors] = [batch, batch.vectors.slice(batch.numbers.length)];
      const size = rows * recordSize(kind);
      // A stand-in hides how much work its row is.
      if (bytes + size > TASK_BYTES || this.reader.overflow) await send();
      const records = task?.records ?? pool.newRecords(Math.max(TASK_BYTES, size));
      const first = encode(batch, records.subarray(filled, filled + size));
      task ??= { kind, first, columns, batches: [], records };
      task.batches.push({ rows, vectors });
      filled += size;
      bytes += size + sum(vectors.map(bytesOfVector)) + packedBytes(columns, vectors);
      this.request.onRows(rows);
    }
    await send();
  }
}

function threadsFor(folded: Folded): number {
  const groups = { vertices: folded.nodeGroups, edges: folded.edgeGroups };
  const widths = new Map(tablesOf(folded).map(({ kind, set, columns }) => [`${kind}${set}`, 1 + columns.length]));
  const cells = Object.entries(groups).flatMap(([kind, all]) =>
    all.map((group) => group.folded * (widths.get(`${kind}${group.set}`) ?? 0)),
  );
  return Math.max(1, Math.ceil(Math.max(sum(cells), folded.bytes / 20) / CELLS_WORTH_A_THREAD));
}

/** Writes the fold as a database of the format record-aligned-1.1. */
export function writeStore(reader: FoldReader, request: StoreRequest): Promise<void> {
  mkdirSync(request.store, { recursive: true });
  return new StoreWriter(reader, newStoreFiles(request.store), request).write();
}
