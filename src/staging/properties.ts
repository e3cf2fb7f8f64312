import type { Column } from "../plan/plan.js";
import { forEachEntry, namesInMaps } from "../values/encoding.js";
import { type ValueSink, writeValue } from "../values/sink.js";
import type { Cells } from "./cells.js";
import { tablesOf } from "./folded.js";
import type { FoldReader } from "./foldreader.js";

/** For a store that knows each property's name by a number. */
export interface PropertySink extends ValueSink {
  /** Its value follows. */
  key(id: number): void;
}

/** All that `RowProperties` can ask a number for. */
export async function propertyNames(reader: FoldReader): Promise<Set<string>> {
  const names = new Set<string>();
  for (const { kind, set, columns } of tablesOf(reader.folded)) {
    const { from } = kind === "vertices" ? reader.vertices(set) : reader.allEdges(set);
    for (const [index, { name, type, hidden }] of columns.entries()) {
      if (hidden) continue;
      if (type !== "MAP") names.add(name);
      else
        for await (const row of reader.duck.stream<{ name: string }>(namesInMaps(`p${index}`, from)))
          names.add(row.name);
    }
  }
  return names;
}

/** The stored properties of rows that have these columns. */
export class RowProperties {
  /** By column. */
  private readonly ids: number[];

  constructor(
    private readonly columns: Column[],
    private readonly idOf: (name: string) => number,
  ) {
    this.ids = columns.map(({ name, type, hidden }) => (hidden || type === "MAP" ? -1 : idOf(name)));
  }

  /** Returns how many the row has. */
  write(cells: Cells[], row: number, sink: PropertySink): number {
    let count = 0;
    for (let index = 0; index < cells.length; index++) {
      const column = cells[index] as Cells;
      const id = this.ids[index] as number;
      if (!column.has(row)) continue;
      if (id >= 0) {
        sink.key(id);
        column.write(row, sink);
        count++;
      } else if (!this.columns[index]?.hidden) count += this.writeMap(column, row, sink);
    }
    return count;
  }

  private writeMap(column: Cells, row: number, sink: PropertySink): number {
    let count = 0;
    forEachEntry(column.json(row), (name, [type, value]) => {
      sink.key(this.idOf(name));
      writeValue(type, value, sink);
      count++;
    });
    return count;
  }
}
