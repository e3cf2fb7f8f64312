/** The part of a scan that runs on the main thread: it hands out blocks, and checks their results in order. */
import { rm } from "node:fs/promises";
import type { Duck } from "../../duckdb/duck.js";
import type { InputFile } from "../../plan/plan.js";
import { likelyBytesOf } from "../../sources/bytes.js";
import type { ScannedBlock } from "../../staging/staged.js";
import { at, sum } from "../../util/lists.js";
import { Pool } from "../../util/pool.js";
import { mapAhead } from "../../util/schedule.js";
import { BLOCK_BYTES, type Block, blocksOf, takesThreadToDecode } from "./blocks.js";
import { FileTotals } from "./filetotals.js";
import type { OutputPlan, OutputSummary } from "./output.js";
import { type Part, type ScanResult, type ScanRules, scan } from "./task.js";

/** So that a thread has its next block while the main thread checks the last. */
const TASKS_PER_THREAD = 2;
/** Of a whole job. A smaller one is decoded in less time than a thread takes to start. */
const BYTES_WORTH_A_DECODER = 8e6;
const NOTHING = new Uint8Array();

export interface ScanJob {
  files: InputFile[];
  rules: ScanRules;
  /** Records before each file's data. */
  skipped: number;
  output: OutputPlan;
  notice(message: string): void;
  blockBytes?: number;
}

export interface Scanned {
  /** The records of each file. */
  counts: number[];
  blocks: ScannedBlock[][];
  /** In the order of their records. None is empty. */
  outputs: OutputSummary[];
}

interface FilePart {
  totals: FileTotals;
  part: Part;
}

class Scan {
  private readonly totalsByFile: FileTotals[];
  private readonly bytes: number;
  /** One thread, which keeps the state of the stream that it decodes. */
  private readonly decoder: Pool;
  private readonly outputs: OutputSummary[] = [];
  private readonly started: { path: string; ended: Promise<unknown> }[] = [];

  constructor(
    private readonly duck: Duck,
    private readonly job: ScanJob,
  ) {
    const { files, skipped, rules, notice } = job;
    this.totalsByFile = files.map((file) => new FileTotals(file, skipped, rules, notice));
    this.bytes = sum(files.map(likelyBytesOf));
    this.decoder = new Pool("decode", 1, duck.settings.signal);
  }

  async run(): Promise<Scanned> {
    const scanParts = async (parts: FilePart[]): Promise<[FilePart[], ScanResult]> => [
      parts,
      await this.start(parts.map(({ part }) => part)),
    ];
    for await (const scanned of mapAhead(this.work(), TASKS_PER_THREAD * this.duck.pool.size + 1, scanParts))
      await this.check(...scanned);
    return {
      counts: this.totalsByFile.map(({ records }) => records),
      blocks: this.totalsByFile.map(({ blocks }) => blocks),
      outputs: this.outputs.filter(({ rows }) => rows > 0),
    };
  }

  async close(): Promise<void> {
    await this.decoder.close();
    // A task that is still running would write its file after the removal.
    await Promise.all(this.started.map(({ path, ended }) => ended.then(() => rm(path, { force: true }))));
  }

  private async *blocksOf(file: InputFile, blockBytes: number): AsyncGenerator<Block> {
    const { rules } = this.job;
    const given: Parameters<typeof blocksOf> = [file, blockBytes, "layout" in rules && rules.layout !== "lines"];
    const isOwnWork = this.bytes < BYTES_WORTH_A_DECODER || !takesThreadToDecode(file);
    yield* isOwnWork ? blocksOf(...given) : this.decoder.iterate<Block>(given);
  }

  /** Only whole files share a task, since the output of a wrong guess is dropped whole. */
  private async *work(): AsyncGenerator<FilePart[]> {
    const { rules, skipped, blockBytes = BLOCK_BYTES } = this.job;
    const guess = { toSkip: 0, isInArray: "layout" in rules && rules.layout === "array" };
    const small: FilePart[] = [];
    let smallBytes = 0;
    function* flush(): Generator<FilePart[]> {
      smallBytes = 0;
      if (small.length > 0) yield small.splice(0);
    }
    try {
      for (const totals of this.totalsByFile) {
        let isFirst = true;
        for await (const block of this.blocksOf(totals.file, blockBytes)) {
          const part: Part = isFirst ? { block, before: NOTHING, toSkip: skipped } : { block, ...guess };
          if (isFirst && block.endsFile) {
            small.push({ totals, part });
            smallBytes += block.content.length;
            if (smallBytes >= blockBytes) yield* flush();
          } else yield* [...flush(), [{ totals, part }]];
          isFirst = false;
        }
      }
    } catch (failure) {
      // The files before it may have an earlier one.
      yield* flush();
      throw failure;
    }
    yield* flush();
  }

  private start(parts: Part[]): Promise<ScanResult> {
    const { rules, output } = this.job;
    const path = this.duck.scratchPath("scan.parquet");
    const result = this.duck.pool.run("scan", scan, { parts, rules, output, path }, { bytes: this.bytes });
    const ignore = (): void => {};
    this.started.push({ path, ended: result.then(ignore, ignore) });
    return result;
  }

  private async check(parts: FilePart[], result: ScanResult): Promise<void> {
    const { totals, part } = at(parts, 0);
    if (part.before) return this.keep(parts, result);
    const { head, hasContent, isCutShort } = at(result.parts, 0);
    const { tail, toSkip, isInArray } = totals;
    const known = { before: tail, toSkip, isInArray, hasShort: totals.short !== undefined };
    let isRight = totals.toSkip === 0 && !(isCutShort && known.hasShort);
    if (isRight && totals.tail.length + head.length > 0) {
      // The seam is the text between two scans. The guess was right if it holds only whole records.
      const block: Block = { content: head, encoding: "utf-8", startsFile: false, endsFile: false };
      const seam: Part = { ...known, block, isFollowed: hasContent };
      const scanned = head.length > 0 ? await this.start([seam]) : undefined;
      const found = scanned?.parts[0];
      isRight = found?.tail.length === 0 && !found.stop && !(isCutShort && found.short);
      isRight &&= Boolean(found?.isInArray) === part.isInArray;
      if (isRight && scanned) {
        totals.add(at(scanned.parts, 0));
        this.outputs.push(scanned.output);
      }
    }
    isRight &&= Boolean(totals.isInArray) === part.isInArray;
    this.keep(parts, isRight ? result : await this.start([{ ...known, block: part.block }]));
  }

  private keep(parts: FilePart[], result: ScanResult): void {
    for (const [index, { totals, part }] of parts.entries()) {
      totals.add(at(result.parts, index));
      totals.endBlock(part.block);
    }
    this.outputs.push(result.output);
  }
}

/** Scans files of one layout. The outputs' files last until `use` ends. */
export async function withScanned<T>(duck: Duck, job: ScanJob, use: (scanned: Scanned) => Promise<T>): Promise<T> {
  const scanning = new Scan(duck, job);
  try {
    return await use(await scanning.run());
  } finally {
    await scanning.close();
  }
}
