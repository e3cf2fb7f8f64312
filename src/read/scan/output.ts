import { type ParquetColumn, writeParquet } from "../../duckdb/parquet.js";
import { VectorBuilder } from "../../duckdb/vectorbuilder.js";
import type { Holdings } from "../../plan/plan.js";
import type { Fields, RecordSink } from "./fields.js";
import { RowPacker, type RowPlan, rowColumns } from "./rowpacker.js";

/** What to make of the records. It is plain data, so that it can go to a thread. */
export interface OutputPlan {
  /** The columns that DuckDB gets as text. The one at position 3 is named `c3`. */
  positions: number[];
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

export function outputColumns({ positions, rows = [] }: OutputPlan): ParquetColumn[] {
  const texts = positions.map((position): ParquetColumn => ({ name: `c${position}`, type: "VARCHAR" }));
  return [
    ...texts,
    ...rows.flatMap((_, row) => rowColumns(row)),
    { name: "blank", type: "BOOLEAN" },
    { name: "problem", type: "VARCHAR" },
  ];
}

/** Collects the records of one task as columns for DuckDB. */
export class ColumnOutput implements RecordSink {
  private readonly texts: VectorBuilder[];
  private readonly packers: RowPacker[];
  private readonly blanks = new VectorBuilder("BOOLEAN");
  private readonly problems = new VectorBuilder("VARCHAR");
  private rows = 0;

  constructor(
    private readonly plan: OutputPlan,
    private readonly path: string,
  ) {
    this.texts = plan.positions.map(() => new VectorBuilder("VARCHAR"));
    this.packers = plan.rows?.map((row) => new RowPacker(row)) ?? [];
  }

  add(fields: Fields, blank: boolean, problem: string | undefined): void {
    const { bytes, starts, ends } = fields;
    const { positions } = this.plan;
    for (let column = 0; column < positions.length; column++) {
      const position = positions[column] as number;
      const texts = this.texts[column] as VectorBuilder;
      const start = starts[position] as number;
      if (start < 0) texts.missing();
      else texts.text(bytes, start, ends[position] as number);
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
    const { path, rows } = this;
    const packed = this.packers.map((packer) => packer.finish());
    const vectors = [
      ...this.texts.map((builder) => builder.finish()),
      ...packed.flatMap((row) => row.vectors),
      this.blanks.finish(),
      this.problems.finish(),
    ];
    if (rows > 0) writeParquet(path, outputColumns(this.plan), [{ rows, vectors }]);
    return { path, rows, holdings: packed.map((row) => row.holdings) };
  }
}
