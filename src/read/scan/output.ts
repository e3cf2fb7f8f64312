import { type ParquetColumn, writeParquet } from "../../duckdb/parquet.js";
import { VectorBuilder } from "../../duckdb/vectorbuilder.js";
import type { Fields, RecordSink } from "./fields.js";

/** What to make of the records. It is plain data, so that it can go to a thread. */
export interface OutputPlan {
  /** The columns that DuckDB gets as text. The one at position 3 is named `c3`. */
  positions: number[];
}

/** What one task has made. */
export interface OutputSummary {
  /** The Parquet file. */
  path: string;
  rows: number;
}

export function outputColumns({ positions }: OutputPlan): ParquetColumn[] {
  const texts = positions.map((position): ParquetColumn => ({ name: `c${position}`, type: "VARCHAR" }));
  return [...texts, { name: "blank", type: "BOOLEAN" }, { name: "problem", type: "VARCHAR" }];
}

/** Collects the records of one task as columns for DuckDB. */
export class ColumnOutput implements RecordSink {
  private readonly texts: VectorBuilder[];
  private readonly blanks = new VectorBuilder("BOOLEAN");
  private readonly problems = new VectorBuilder("VARCHAR");
  private rows = 0;

  constructor(
    private readonly plan: OutputPlan,
    private readonly path: string,
  ) {
    this.texts = plan.positions.map(() => new VectorBuilder("VARCHAR"));
  }

  add({ bytes, starts, ends }: Fields, blank: boolean, problem: string | undefined): void {
    const { positions } = this.plan;
    for (let column = 0; column < positions.length; column++) {
      const position = positions[column] as number;
      const texts = this.texts[column] as VectorBuilder;
      const start = starts[position] as number;
      if (start < 0) texts.missing();
      else texts.text(bytes, start, ends[position] as number);
    }
    this.blanks.boolean(blank);
    if (problem === undefined) this.problems.missing();
    else this.problems.text(Buffer.from(problem), 0, Buffer.byteLength(problem));
    this.rows++;
  }

  /** Writes the file, unless there are no rows. */
  finish(): OutputSummary {
    const { path, rows } = this;
    const vectors = [...this.texts, this.blanks, this.problems].map((builder) => builder.finish());
    if (rows > 0) writeParquet(path, outputColumns(this.plan), [{ rows, vectors }]);
    return { path, rows };
  }
}
