import type { InputFile } from "../../plan/plan.js";
import type { ScannedBlock } from "../../staging/staged.js";
import { counted } from "../../util/wording.js";
import { stopAt } from "../decode.js";
import { swallowedRows } from "../formats/csvsigns.js";
import type { Block } from "./blocks.js";
import type { PartResult, ScanRules } from "./task.js";

/** Adds up the scans of one file in order. Only here do their findings get true lines, and become notices and errors. */
export class FileTotals {
  records = 0;
  /** What the scans so far have left over for the next one. */
  tail: Uint8Array = new Uint8Array();
  short?: { count: number; line: number };
  isInArray?: boolean;
  readonly blocks: ScannedBlock[] = [];
  private recordsInBlocks = 0;
  private line = 1;
  private hasSwallowed = false;

  constructor(
    readonly file: InputFile,
    public toSkip: number,
    private readonly rules: ScanRules,
    private readonly notice: (message: string) => void,
  ) {}

  add({ records, lines, tail, toSkip, short, swallowsAt, totalAt, isInArray, stop }: PartResult): void {
    const { file, line, rules } = this;
    if (swallowsAt !== undefined && !this.hasSwallowed && "dialect" in rules) {
      this.hasSwallowed = true;
      this.notice(swallowedRows(file, rules.dialect, line + swallowsAt));
    }
    if (stop) stopAt(file, line + stop.line, stop.message);
    if (totalAt !== undefined)
      this.notice(`${file.name}:${line + totalAt}: this last row looks like a total, and is loaded.`);
    if (short) this.short = { line: line + short.line, ...this.short, count: (this.short?.count ?? 0) + short.count };
    this.records += records;
    this.line += lines;
    this.tail = tail;
    this.toSkip = toSkip;
    this.isInArray = isInArray;
  }

  /** Call it once the block's scans have been added. */
  endBlock({ content, endsFile }: Block): void {
    const { file, records, line, tail, toSkip, isInArray } = this;
    const own = records - this.recordsInBlocks;
    this.blocks.push({ bytes: content.length, records: own, line, tailBytes: tail.length, toSkip, isInArray });
    this.recordsInBlocks = records;
    if (endsFile && this.short) {
      this.notice(
        `${file.name}: ${counted(this.short.count, "record")} had fewer fields than the header, first on line ` +
          `${this.short.line}. The last fields count as missing.`,
      );
    }
  }
}
