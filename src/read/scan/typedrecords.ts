/** Records that come as columns, from Arrow or Parquet, on their way to the scanner's outputs. */
import { BLOCK_BYTES } from "./blocks.js";
import { type Fields, type Floats, writeTexts } from "./fields.js";
import { ColumnOutput, type OutputPlan, type OutputSummary } from "./output.js";

/** Returns a function that copies a list, and converts its items. The next list overwrites the copy. */
export function floatsCopier(widen: (item: number) => number): (items: ArrayLike<number | null>) => Floats {
  let copy = new Float64Array();
  return (items) => {
    if (Array.isArray(items) && items.includes(null)) return items.map((item) => item && widen(item));
    if (copy.length !== items.length) copy = new Float64Array(items.length);
    for (let index = 0; index < items.length; index++) copy[index] = widen(items[index] as number);
    return copy;
  };
}

/** A NaN may have any bits, and equal values must be equal bytes. */
export const plainDouble = (value: number): number => (Number.isNaN(value) ? Number.NaN : value);

/** A batch may be of any size, so an output ends once it has a block's worth of values. */
export class TypedRecords {
  /** The next record's values by position, which the caller fills. */
  readonly texts: (string | Uint8Array | undefined)[];
  readonly floats: (Floats | undefined)[] = [];
  private readonly fields: Fields;
  private readonly outputs: OutputSummary[] = [];
  private output: ColumnOutput;
  private length = 0;

  /** `stem` is the start of each output's path. */
  constructor(
    private readonly plan: OutputPlan,
    private readonly stem: string,
    width: number,
  ) {
    this.texts = Array(width).fill(undefined);
    const [starts, ends] = [new Int32Array(width), new Int32Array(width)];
    this.fields = { bytes: Buffer.alloc(0), starts, ends, floats: this.floats };
    this.output = new ColumnOutput(plan, `${stem}-0`);
  }

  /** About the bytes of the next record. */
  size(): number {
    const { texts, floats } = this;
    let size = texts.length - 1;
    for (let place = 0; place < texts.length; place++)
      size += (texts[place]?.length ?? 0) + 8 * (floats[place]?.length ?? 0);
    return size;
  }

  add(problem?: string): void {
    const { fields } = this;
    fields.bytes = writeTexts(this.texts, fields, fields.bytes);
    this.output.add(fields, false, problem);
    this.length += this.size() + 1;
    if (this.length < BLOCK_BYTES) return;
    this.outputs.push(this.output.finish());
    [this.output, this.length] = [new ColumnOutput(this.plan, `${this.stem}-${this.outputs.length}`), 0];
  }

  finish(): OutputSummary[] {
    return [...this.outputs, this.output.finish()].filter(({ rows }) => rows > 0);
  }
}
