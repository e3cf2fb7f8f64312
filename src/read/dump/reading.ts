/** The part of reading a dump that runs on the main thread: it hands out batches, and takes their results in order. */
import { join } from "node:path";
import type { Duck } from "../../duckdb/duck.js";
import type { InputFile } from "../../plan/plan.js";
import { likelyBytesOf } from "../../sources/bytes.js";
import type { FileSpan } from "../../staging/staged.js";
import { GraphfoldError } from "../../util/errors.js";
import { sum } from "../../util/lists.js";
import { BYTES_WORTH_A_THREAD, Pool } from "../../util/pool.js";
import { mapAhead } from "../../util/schedule.js";
import { batchesOf } from "./batches.js";
import { ScriptRules } from "./script.js";
import type { DumpTables } from "./tables.js";
import { type DumpTask, type ParsedBatch, parseBatch, READ_WHOLE } from "./task.js";

/** A byte of a dump takes this many times as long to read as one of CSV. */
const COST_OVER_CSV = 5;

export class DumpReading {
  private readonly bytes: number;
  private readonly parsers: Pool;
  /** One thread, which keeps its place in the file that it cuts. */
  private readonly cutter: Pool;
  private tasks = 0;

  constructor(
    duck: Duck,
    private readonly files: InputFile[],
    private readonly tables: DumpTables,
    private readonly folder: string,
  ) {
    const { threads, signal } = duck.settings;
    this.bytes = COST_OVER_CSV * sum(files.map(likelyBytesOf));
    [this.parsers, this.cutter] = [new Pool("dump", threads, signal), new Pool("dump", 1, signal)];
  }

  /** Fills the tables. A record is a line. */
  async run(): Promise<FileSpan[]> {
    const { tables, parsers, cutter } = this;
    const spans: FileSpan[] = [];
    // The schema and clean-up files of an export have no rows, and must not count as empty input.
    const given = (): number => tables.rows + tables.indexChanges;
    try {
      parsers.expect(this.bytes);
      let firstRecord = 0;
      for (const [index, file] of this.files.entries()) {
        const before = given();
        const records = await this.read(file, firstRecord);
        spans.push({ source: 0, file: index, firstRecord, records, triples: given() - before });
        firstRecord += records;
      }
      return spans;
    } finally {
      await Promise.all([parsers.close(), cutter.close()]);
    }
  }

  /** Returns the number of lines. */
  private async read(file: InputFile, firstRecord: number): Promise<number> {
    const { tables, parsers, bytes } = this;
    const rules = new ScriptRules(file, (message) => tables.notice(message), tables.rows > 0);
    let [number, last] = [0, [0, 0] as [start: number, end: number]];
    const parse = (batch: DumpTask["batch"]): Promise<ParsedBatch> => {
      const task = { file, batch, number: number++, stem: join(this.folder, `batch-${this.tasks++}`) };
      // One short UNWIND can make millions of rows, and only a thread can be stopped in the middle of that.
      return file.options.format === "cypher"
        ? parsers.call("parse", task)
        : parsers.run("parse", parseBatch, task, { bytes });
    };
    for await (const parsed of mapAhead(this.batchesOf(file), 2 * parsers.size + 1, parse)) {
      for (const event of parsed.events) if (!tables.follow(event)) rules.follow(event);
      if (parsed.failure) throw new GraphfoldError(...parsed.failure);
      await tables.insert(parsed, firstRecord);
      last = parsed.last ?? last;
    }
    rules.checkEnd(last[0]);
    return last[1];
  }

  private async *batchesOf(file: InputFile): AsyncGenerator<DumpTask["batch"]> {
    if (`${file.options.format}` in READ_WHOLE) return yield undefined;
    yield* this.bytes < BYTES_WORTH_A_THREAD ? batchesOf(file) : this.cutter.iterate<Uint8Array>([file]);
  }
}
