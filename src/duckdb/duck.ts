import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type * as Binding from "@duckdb/node-api";
import type { DuckDBAppender, DuckDBConnection } from "@duckdb/node-api";
import { Pool } from "../util/pool.js";
import { mapAtOnce } from "../util/schedule.js";
import { readBatch, readColumn } from "./readbatch.js";
import type { Batch, Vector } from "./vectors.js";

/** An import would parse each of the package's many files twice, which every command would wait for. */
const binding: typeof Binding = createRequire(import.meta.url)("@duckdb/node-api");
const { BLOB, DOUBLE, DuckDBScalarFunction, LIST, VARCHAR } = binding;
export type DuckDBInstance = Binding.DuckDBInstance;
export const DuckDBInstance: typeof Binding.DuckDBInstance = binding.DuckDBInstance;

export interface DuckSettings {
  spillDirectory: string;
  memoryBytes: number;
  threads: number;
  signal: AbortSignal;
}

type Pools = [pool: Pool, duckPool: Pool];

/** A statement takes one of the four threads that Node also needs for files. */
const MOST_AT_ONCE = 3;

export const NO_DOWNLOADS = { autoinstall_known_extensions: "false", autoload_known_extensions: "false" };

function* bytesOf(vector: Binding.DuckDBVector): Generator<Uint8Array> {
  for (let row = 0; row < vector.itemCount; row++) {
    if (vector instanceof binding.DuckDBListVector) {
      // The binding's own way to the items is one call for each.
      const { buffer, byteOffset } = (vector.childVector as unknown as { items: Float64Array }).items;
      yield new Uint8Array(buffer, byteOffset + 8 * vector.getEntryOffset(row), 8 * vector.getEntryLength(row));
    } else yield (vector.getItem(row) as Binding.DuckDBBlobValue).bytes;
  }
}

/** A scratch DuckDB that spills to the staging directory and stops on the signal. */
export class Duck {
  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly connection: DuckDBConnection,
    readonly settings: DuckSettings,
    /** Threads for the work that feeds it and reads from it. */
    readonly pool: Pool,
    /** Threads for `onDuckThreads`, which the signal does not end. */
    readonly duckPool: Pool,
  ) {}

  static async use<T>(settings: DuckSettings, work: (duck: Duck) => Promise<T>): Promise<T> {
    const instance = await DuckDBInstance.create(":memory:", {
      ...NO_DOWNLOADS,
      temp_directory: settings.spillDirectory,
      memory_limit: `${settings.memoryBytes}B`,
      threads: `${settings.threads}`,
    });
    const pools: Pools = [new Pool("compute", settings.threads, settings.signal), new Pool("duck", settings.threads)];
    // DuckDB would hold a whole row group of a Parquet file in memory, and that may be gigabytes.
    const begin = (duck: Duck): Promise<T> => duck.run("SET disable_parquet_prefetching = true").then(() => work(duck));
    return Duck.connected(instance, settings, pools, begin).finally(() => {
      instance.closeSync();
      return Promise.all(pools.map((pool) => pool.close()));
    });
  }

  /** For a few small statements, before there is a staging directory. */
  static briefly<T>(work: (duck: Duck) => Promise<T>): Promise<T> {
    return Duck.use({ spillDirectory: "", memoryBytes: 200e6, threads: 1, signal: new AbortController().signal }, work);
  }

  private static async connected<T>(
    instance: DuckDBInstance,
    settings: DuckSettings,
    pools: Pools,
    work: (duck: Duck) => Promise<T>,
  ): Promise<T> {
    const connection = await instance.connect();
    const interrupt = (): void => connection.interrupt();
    settings.signal.addEventListener("abort", interrupt);
    try {
      return await work(new Duck(instance, connection, settings, ...pools));
    } finally {
      settings.signal.removeEventListener("abort", interrupt);
      connection.closeSync();
    }
  }

  /** A new path beside the spilled data. Whoever owns that folder removes what is left in it. */
  scratchPath(name: string): string {
    const { spillDirectory } = this.settings;
    mkdirSync(spillDirectory, { recursive: true });
    return join(spillDirectory, `${randomUUID()}-${name}`);
  }

  /** Returns the number of rows that an INSERT wrote. */
  async run(sql: string): Promise<number> {
    this.settings.signal.throwIfAborted();
    return (await this.connection.run(sql)).rowsChanged;
  }

  /** For results of any size. Integers arrive as numbers, so this is for counts and positions, not users' values. */
  async *stream<Row>(sql: string): AsyncGenerator<Row> {
    this.settings.signal.throwIfAborted();
    const result = await this.connection.stream(sql);
    try {
      for await (const rows of result.yieldRowObjectJs()) {
        for (const row of rows) {
          for (const [name, value] of Object.entries(row)) if (typeof value === "bigint") row[name] = Number(value);
          yield row as Row;
        }
      }
    } finally {
      // If the caller stops early, an open result would fail the connection's next statement.
      result.closeSync();
    }
    // An interrupted stream ends as if it were complete.
    this.settings.signal.throwIfAborted();
  }

  /** The same as vectors. DuckDB makes the next batch while the caller works on the last. */
  async *batches(sql: string): AsyncGenerator<Batch> {
    this.settings.signal.throwIfAborted();
    const result = await this.connection.stream(sql);
    let next = result.fetchChunk();
    try {
      for (let chunk = await next; chunk?.rowCount; chunk = await next) {
        next = result.fetchChunk();
        next.catch(() => {});
        yield readBatch(chunk.chunk);
        // Its memory would otherwise wait for a garbage collection.
        chunk.reset();
      }
    } finally {
      await next.catch(() => {});
      result.closeSync();
    }
    this.settings.signal.throwIfAborted();
  }

  /** A second connection, since one cannot run a statement while it streams another's rows. */
  withConnection<T>(work: (duck: Duck) => Promise<T>): Promise<T> {
    return Duck.connected(this.instance, this.settings, [this.pool, this.duckPool], work);
  }

  /** A small statement is mostly planning, on one core, so several run side by side. Each has its own TEMP tables. */
  each<Item, T>(items: Item[], work: (duck: Duck, item: Item) => Promise<T>): Promise<T[]> {
    const most = Math.min(this.settings.threads, MOST_AT_ONCE);
    return mapAtOnce(items, most, (item) => this.withConnection((own) => work(own, item)));
  }

  async rows<Row>(sql: string): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const row of this.stream<Row>(sql)) rows.push(row);
    return rows;
  }

  async number(sql: string): Promise<number> {
    const [row] = await this.rows<{ value: number | null }>(`SELECT (${sql}) AS value`);
    return row?.value ?? 0;
  }

  /** A SQL function of one text that is never NULL. It runs on this thread, for many rows at a time. */
  defineTextFunction(name: string, compute: (texts: string[]) => string[]): void {
    this.define(name, [VARCHAR], true, (input) => compute(input.getColumnValues(0) as string[]));
  }

  /** The same for a value that it gets as its bytes. */
  defineBytesFunction(
    name: string,
    type: "BLOB" | "DOUBLE[]",
    compute: (values: Iterable<Uint8Array>) => string[],
  ): void {
    this.define(name, [type === "BLOB" ? BLOB : LIST(DOUBLE)], true, (input) =>
      compute(bytesOf(input.getColumnVector(0))),
    );
  }

  /**
   * A SQL function `name(settings, text)` whose result depends on nothing else, so DuckDB may drop a call that is unused,
   * and allows one inside `try`. The settings must be a constant. A NULL text or an undefined result gives NULL.
   */
  definePureFunction(
    name: string,
    prepare: (settings: string) => (bytes: Buffer, start: number, end: number) => string | undefined,
  ): void {
    this.define(name, [VARCHAR, VARCHAR], false, (input) => {
      const compute = prepare(input.getColumnVector(0).getItem(0) as string);
      const { valid, bytes, starts } = readColumn(input.chunk, 1) as Required<Vector>;
      const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      return Array.from(valid, (isValid, row) =>
        isValid ? compute(buffer, starts[row] as number, starts[row + 1] as number) : undefined,
      );
    });
  }

  appender(table: string): Promise<DuckDBAppender> {
    return this.connection.createAppender(table);
  }

  private define(
    name: string,
    parameterTypes: Binding.DuckDBType[],
    volatile: boolean,
    compute: (input: Binding.DuckDBDataChunk) => (string | undefined)[],
  ): void {
    const definition = DuckDBScalarFunction.create({
      name,
      parameterTypes,
      returnType: VARCHAR,
      volatile,
      mainFunction: (_, input, output) => {
        for (const [row, text] of compute(input).entries()) output.setItem(row, text ?? null);
        output.flush();
      },
    });
    this.connection.registerScalarFunction(definition);
    definition.destroySync();
  }
}
