import { appendFile } from "node:fs/promises";
import { stringify } from "csv-stringify/sync";
import { refuse } from "../../util/errors.js";
import { remember } from "../../util/lists.js";
import { type Entry, type ExportRow, itemKind, type Kind } from "./rows.js";

/** Rows that fit under one header, where each property has one type. */
export interface CsvLayout {
  /** Its first row. */
  sample: ExportRow;
  columns: Map<string, { kind: Kind; index: number }>;
  rows: number;
}

type Cells = (string | null)[];

const MOST_COLUMNS = 2000;
const FLUSH_LENGTH = 4 << 20;
const DELIMITERS = [";", "|", "\x1f", "\x1e", "\x1d", "\x1c", "¦", "\uE000"];

/** Sorts rows into layouts. It sees them all once, to learn the headers, before it places any. */
export class CsvLayouts {
  readonly all: CsvLayout[] = [];
  private readonly byKey = new Map<string, CsvLayout[]>();

  /** Rows with different keys never share a layout. */
  constructor(private readonly keyOf: (row: ExportRow) => string) {}

  add(row: ExportRow): void {
    const alike = remember(this.byKey, this.keyOf(row), () => []);
    const fits = ({ columns }: CsvLayout): boolean =>
      row.entries.every(
        ({ name, kind }) => (columns.get(name)?.kind ?? (columns.size < MOST_COLUMNS && kind)) === kind,
      );
    const layout = alike.find(fits) ?? { sample: row, columns: new Map(), rows: 0 };
    if (layout.rows++ === 0) for (const list of [alike, this.all]) list.push(layout);
    for (const { name, kind } of row.entries)
      if (!layout.columns.has(name)) layout.columns.set(name, { kind, index: layout.columns.size });
  }

  place(row: ExportRow, format: (entry: Entry) => string, missing: string | null = null): [CsvLayout, Cells] {
    const holds = ({ columns }: CsvLayout): boolean =>
      row.entries.every(({ name, kind }) => columns.get(name)?.kind === kind);
    const layout = this.byKey.get(this.keyOf(row))?.find(holds) as CsvLayout;
    const cells: Cells = new Array(layout.columns.size).fill(missing);
    for (const entry of row.entries) cells[layout.columns.get(entry.name)?.index ?? 0] = format(entry);
    return [layout, cells];
  }
}

/** Finds a delimiter that no list item holds, since no importer can escape one. */
export class ListDelimiter {
  private free = DELIMITERS;

  avoid(texts: string[]): void {
    this.free = this.free.filter((delimiter) => !texts.some((text) => text.includes(delimiter)));
  }

  avoidIn({ kind, texts }: Entry): void {
    if (itemKind(kind) !== kind) this.avoid(texts);
  }

  choose(): string {
    return this.free[0] ?? refuse("The lists hold every delimiter that an export could use. Use graphfold load --to.");
  }
}

/** Appends to any number of CSV files, with none kept open. Text is always quoted, so that it differs from nothing. */
export class CsvFiles {
  private readonly waiting = new Map<string, Cells[]>();
  private length = 0;

  async add(path: string, cells: Cells): Promise<void> {
    if (!this.waiting.get(path)?.push(cells)) this.waiting.set(path, [cells]);
    for (const cell of cells) this.length += (cell?.length ?? 0) + 4;
    if (this.length > FLUSH_LENGTH) await this.flush();
  }

  async flush(): Promise<void> {
    for (const [path, rows] of this.waiting)
      await appendFile(path, stringify(rows, { quoted_string: true, quoted_match: /^$/ }));
    this.waiting.clear();
    this.length = 0;
  }
}
