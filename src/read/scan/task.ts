/** The part of a scan that runs on a thread. */
import { ByteWriter } from "../../util/bytewriter.js";
import { countLineEnds, notTextOf } from "../decode.js";
import type { CsvRules } from "../formats/csvrules.js";
import type { JsonRules } from "../formats/jsonrecords.js";
import { type Block, textOf } from "./blocks.js";
import type { RecordSink } from "./fields.js";
import { cutLines, cutValues, guessValueStart } from "./jsoncutter.js";
import { JsonFields } from "./jsonfields.js";
import { ColumnOutput, type OutputPlan, type OutputSummary } from "./output.js";
import { type Findings, Scanner, type Surroundings } from "./scanner.js";
import { Splitter } from "./splitter.js";

export type ScanRules = CsvRules | JsonRules;

export interface Part extends Omit<Surroundings, "endsFile"> {
  block: Block;
  /** What the scan before it left over, which starts at a record. Without it, the scan guesses where one starts. */
  before?: Uint8Array;
}

export interface PartResult extends Findings {
  /** The text before the record that the scan guessed to be the first, and the text that it left over. */
  head: Uint8Array;
  tail: Uint8Array;
}

/** One block of a large file, or several small files. */
export interface ScanTask {
  parts: Part[];
  rules: ScanRules;
  output: OutputPlan;
  path: string;
}

export interface ScanResult {
  parts: PartResult[];
  output: OutputSummary;
}

function guessStart(text: Buffer, rules: ScanRules, { endsFile, isInArray = false }: Surroundings): number {
  if ("dialect" in rules) return new Splitter(text, rules.dialect, rules.width, endsFile).guessStart();
  return rules.layout === "lines" ? 0 : guessValueStart(text, isInArray);
}

function scanText(text: Buffer, rules: ScanRules, around: Surroundings, sink: RecordSink): Findings {
  if ("dialect" in rules) return new Scanner(text, rules, around, sink).scan();
  const cut = rules.layout === "lines" ? cutLines : cutValues;
  return { ...cut({ ...around, text }, new JsonFields(text, rules.keys, sink).add), toSkip: 0, hasContent: true };
}

const SPARE = new ByteWriter();

/** Each block is read into the memory of the last. Fresh memory costs the kernel about as much as the read does. */
function spareMemory(bytes: number): Buffer<ArrayBuffer> {
  SPARE.take(bytes);
  return SPARE.drain() as Buffer<ArrayBuffer>;
}

export function scanPart({ block, before, ...known }: Part, rules: ScanRules, sink: RecordSink): PartResult {
  const { text: own, isBroken } = textOf(block, spareMemory);
  const around = { ...known, endsFile: block.endsFile && !isBroken };
  const start = before ? 0 : guessStart(own, rules, around);
  const text = before?.length ? Buffer.concat([before, own]) : own.subarray(start);
  const findings = scanText(text, rules, around, sink);
  const rest = text.subarray(findings.bytes);
  if (isBroken)
    findings.stop ??= { line: findings.lines + countLineEnds(`${rest}`), message: notTextOf(rules.options.encoding) };
  // These are copies, since a view would take the whole block along to the other thread.
  return { ...findings, head: new Uint8Array(own.subarray(0, start)), tail: new Uint8Array(rest) };
}

export function scan({ parts, rules, output: plan, path }: ScanTask): ScanResult {
  const output = new ColumnOutput(plan, path);
  return { parts: parts.map((part) => scanPart(part, rules, output)), output: output.finish() };
}
