import type { Column } from "../../plan/plan.js";
import type { Row } from "../../staging/shards.js";
import { remember } from "../../util/lists.js";
import type { Json } from "../../values/encoding.js";
import type { Capabilities } from "../target.js";
import { toBolt } from "../values.js";
import type { Statement } from "./connection.js";
import { name } from "./cypher.js";
import { asText, fromText, takeEarly } from "./earlytimes.js";
import { Prepacked } from "./internals.js";
import { PackStream } from "./packstream.js";

const STREAM = new PackStream();

const jsonOf = ({ cells, place }: Row, column: number): Json => cells[column]?.json(place) ?? null;

/**
 * A statement over rows that travel as columns, so that no name is sent twice and a missing value takes one byte. Each
 * method adds a column and returns the expression for its value in row `i`.
 */
export class Columnar<R> {
  private readonly columns: (Prepacked | unknown[])[] = [];
  /** Cypher for values that are computed for each row, as `x0`, `x1`…. */
  private readonly computed: string[] = [];

  constructor(
    private readonly rows: R[],
    private readonly server: Pick<Capabilities, "dropsEarlyTimes" | "copiesParameters">,
  ) {}

  get size(): number {
    return this.rows.length;
  }

  integers(read: (row: R) => number | undefined): string {
    return this.add(new Prepacked(STREAM.integers(this.rows, read)));
  }

  /** For a value that many rows share. Each key's value is sent once. */
  shared(keyOf: (row: R) => number, read: (key: number) => unknown): string {
    const places = new Map<number, number>();
    const place = this.integers((row) => remember(places, keyOf(row), () => places.size));
    return this.add([...places.keys()].map(read), place);
  }

  /** A property map for a pattern. It leaves out columns that no row fills, and MAP columns, which `spread` sets. */
  properties(this: Columnar<Row>, columns: Column[]): string {
    const entries = columns.flatMap((column, index) =>
      column.type === "MAP" || column.hidden || !this.rows.some(({ cells, place }) => cells[index]?.has(place))
        ? []
        : `${name(column.name)}: ${this.own(column, index)}`,
    );
    return entries.length > 0 ? ` {${entries.join(", ")}}` : "";
  }

  spread(this: Columnar<Row>, variable: string, columns: Column[]): string {
    const clauses = columns.map((column, index) => {
      if (column.type !== "MAP") return "";
      const packed = this.packed(column, index);
      if (packed) return ` SET ${variable} += ${packed}`;
      const maps = this.rows.map((row) => toBolt("MAP", jsonOf(row, index) ?? []) as Record<string, unknown>);
      const { early, set } = takeEarly(maps);
      return ` SET ${variable} += ${this.add(maps)}${set(variable, this.add(early))}`;
    });
    return clauses.join("");
  }

  /** For Memgraph each parameter is bound to a variable first. Neo4j would copy all those variables for each row. */
  statement(body: string): Statement {
    const bound = this.server.copiesParameters ? this.columns : [];
    const bindings = bound.map((_, index) => `$c${index} AS c${index}`).join(", ");
    // A WITH would copy every column for each row.
    const computed = this.computed.map((value, index) => `UNWIND [${value}] AS x${index} `).join("");
    return {
      text: `${bindings && `WITH ${bindings} `}UNWIND range(0, toInteger($n) - 1) AS i ${computed}${body}`,
      parameters: {
        n: this.rows.length,
        ...Object.fromEntries(this.columns.map((values, index) => [`c${index}`, values])),
      },
    };
  }

  private own(this: Columnar<Row>, column: Column, index: number): string {
    const asTexts = (): unknown[] => this.rows.map((row) => asText(toBolt(column.type, jsonOf(row, index))));
    return this.packed(column, index) ?? `x${this.computed.push(fromText(this.add(asTexts()))) - 1}`;
  }

  /** Nothing, if the server would drop one of the values. */
  private packed(this: Columnar<Row>, { type }: Column, index: number): string | undefined {
    const bytes = STREAM.rowColumn(type, this.rows, index, this.server.dropsEarlyTimes && type.startsWith("DATETIME"));
    return this.server.dropsEarlyTimes && STREAM.hasEarlyTime ? undefined : this.add(new Prepacked(bytes));
  }

  private add(values: Prepacked | unknown[], place = "i"): string {
    return `${this.server.copiesParameters ? "" : "$"}c${this.columns.push(values) - 1}[${place}]`;
  }
}
