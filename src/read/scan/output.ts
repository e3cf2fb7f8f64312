import { type ParquetColumn, writeParquet } from "../../duckdb/parquet.js";
import { VectorBuilder } from "../../duckdb/vectorbuilder.js";
import type { Holdings } from "../../plan/plan.js";
import { VectorSink } from "../../values/decoding.js";
import { jsonParserFor } from "../../values/parse/json.js";
import { type Parser, parserFor, VALUE } from "../../values/parse/parser.js";
import type { TextFormat } from "../../values/text.js";
import type { Fields, RecordSink } from "./fields.js";
import { RowPacker, type RowPlan, rowColumns } from "./rowpacker.js";

/** What to make of the records. It is plain data, so that it can go to a thread. */
export interface OutputPlan {
  /** The columns that DuckDB gets as text. The one at position 3 is named `c3`. */
  positions: number[];
  /** Those of them that it gets as an INT where they are one, as `i3`, and then not as text. */
  integers?: { position: number; format: TextFormat; isJson?: boolean }[];
  /** The rows that are packed from each record. */
  rows?: RowPlan[];
}

/** What one task has made. */
export interface OutputSummary {
  /** The Parquet file. */
  path: string;
  rows: number;
  /** By the plan's rows. */
  holdings: Holdings[][];
}

export function outputColumns({ positions, integers = [], rows = [] }: OutputPlan): ParquetColumn[] {
  const texts = positions.map((position): ParquetColumn => ({ name: `c${position}`, type: "VARCHAR" }));
  return [
    ...texts,
    ...integers.map(({ position }) => ({ name: `i${position}`, type: "BIGINT" })),
    ...rows.flatMap((_, row) => rowColumns(row)),
    { name: "blank", type: "BOOLEAN" },
    { name: "problem", type: "VARCHAR" },
  ];
}

class IntegerColumn {
  readonly values = new VectorBuilder("BIGINT");
  private readonly sink = new VectorSink(this.values);
  private readonly parse: Parser;

  constructor(format: TextFormat, isJson = false) {
    this.parse = (isJson ? jsonParserFor : parserFor)({ type: "INT" }, format) as Parser;
  }

  /** Returns whether the text is an integer. If not, the row is NULL here. */
  add(bytes: Buffer, start: number, end: number): boolean {
    const isInteger = start >= 0 && this.parse(bytes, start, end, this.sink) === VALUE;
    if (!isInteger) this.values.missing();
    return isInteger;
  }
}

/** Collects the records of one task as columns for DuckDB. */
export class ColumnOutput implements RecordSink {
  private readonly texts: VectorBuilder[];
  /** By the plan's positions. */
  private readonly integers: (IntegerColumn | undefined)[];
  private readonly packers: RowPacker[];
  private readonly blanks = new VectorBuilder("BOOLEAN");
  private readonly problems = new VectorBuilder("VARCHAR");
  private rows = 0;

  constructor(
    private readonly plan: OutputPlan,
    private readonly path: string,
  ) {
    this.texts = plan.positions.map(() => new VectorBuilder("VARCHAR"));
    this.integers = plan.positions.map((position) => {
      const integer = plan.integers?.find((each) => each.position === position);
      return integer && new IntegerColumn(integer.format, integer.isJson);
    });
    this.packers = plan.rows?.map((row) => new RowPacker(row)) ?? [];
  }

  add(fields: Fields, blank: boolean, problem: string | undefined): void {
    const { bytes, starts, ends } = fields;
    const { positions } = this.plan;
    for (let column = 0; column < positions.length; column++) {
      const position = positions[column] as number;
      const texts = this.texts[column] as VectorBuilder;
      const start = starts[position] as number;
      const end = ends[position] as number;
      if (this.integers[column]?.add(bytes, start, end) || start < 0) texts.missing();
      else texts.text(bytes, start, end);
    }
    for (let row = 0; row < this.packers.length; row++) {
      const packer = this.packers[row] as RowPacker;
      if (blank || problem !== undefined) packer.skip();
      else packer.add(fields);
    }
    this.blanks.boolean(blank);
    if (problem === undefined) this.problems.missing();
    else this.problems.text(Buffer.from(problem), 0, Buffer.byteLength(problem));
    this.rows++;
  }

  /** Writes the file, unless there are no rows. */
  finish(): OutputSummary {
    const { path, rows, plan } = this;
    const packed = this.packers.map((packer) => packer.finish());
    const vectors = [
      ...this.texts.map((builder) => builder.finish()),
      ...(plan.integers ?? []).map(({ position }) =>
        (this.integers[plan.positions.indexOf(position)] as IntegerColumn).values.finish(),
      ),
      ...packed.flatMap((row) => row.vectors),
      this.blanks.finish(),
      this.problems.finish(),
    ];
    if (rows > 0) writeParquet(path, outputColumns(this.plan), [{ rows, vectors }]);
    return { path, rows, holdings: packed.map((row) => row.holdings) };
  }
}
