import type { InputFile } from "../../plan/plan.js";
import type { ScannedBlock } from "../../staging/staged.js";
import type { Progress } from "../../util/progress.js";
import { quoted } from "../../util/wording.js";
import type { SourceLines } from "../decode.js";
import type { OutputPlan } from "../scan/output.js";
import type { RowPlan } from "../scan/rowpacker.js";
import type { ScanJob } from "../scan/scanfiles.js";
import { ScannedTable } from "../scan/scannedtable.js";
import { sourceLinesOf } from "../scan/sourcelines.js";
import { spooledCell } from "./columns.js";
import { describeCsv } from "./csvdescribe.js";
import { type CsvLayout, findLayout } from "./csvheader.js";
import { dialectOf } from "./csvrecords.js";
import type { CsvRules } from "./csvrules.js";
import { expectedDelimiter } from "./csvsample.js";
import { type Cell, type Format, matchColumns, type Table, textFormatOf } from "./format.js";

/** Delimited text, which the scanner reads on threads. */
class CsvTable extends ScannedTable implements Table {
  readonly cells = new Map<string, Cell>();
  readonly layoutKey: string;
  private readonly rules: CsvRules;
  private output: OutputPlan;

  constructor(
    file: InputFile,
    private readonly layout: CsvLayout,
    private readonly positions: [field: string, position: number][],
    private readonly progress: Progress,
  ) {
    super(file);
    const { options } = file;
    // Spreadsheets separate with semicolons where the comma marks decimals.
    const isFound = !options.delimiter || options.isDelimiterFound;
    const format = textFormatOf(options, layout.delimiter.startsWith(";") && isFound ? "either" : ".");
    for (const [field, position] of positions) {
      const cell = spooledCell(`c${position}`, options.types?.[position] ?? { type: "STRING" }, format);
      this.cells.set(field, cell.form === "text" ? { ...cell, position } : cell);
    }
    this.output = { positions: [...new Set(positions.map(([, position]) => position))] };
    this.rules = {
      dialect: dialectOf(options, layout.delimiter),
      options,
      width: layout.names.length,
      header: layout.header?.fields,
      leastFields: options.byPosition ? Math.max(-1, ...this.output.positions) + 1 : 0,
      dropsEmptyAt: positions
        .filter(([field]) => options.dropsEmptyTexts || options.dropsEmptyTextsIn?.includes(field))
        .map(([, position]) => position),
    };
    this.layoutKey = JSON.stringify([{ ...layout, notice: undefined }, options]);
  }

  parseIntegers(fields: string[]): void {
    const integers = this.positions.flatMap(([field, position]) => {
      const cell = this.cells.get(field);
      // Two names may match one column.
      const isAlone = this.positions.every(([other, place]) => place !== position || other === field);
      if (cell?.position !== position || !fields.includes(field) || !isAlone) return [];
      this.cells.set(field, { ...cell, integer: `i${position}` });
      return { position, format: cell.format };
    });
    this.output = { ...this.output, integers };
  }

  pack(rows: RowPlan[], fields: string[]): void {
    const read = new Set(fields);
    this.output = {
      ...this.output,
      rows,
      positions: [...new Set(this.positions.flatMap(([field, position]) => (read.has(field) ? position : [])))],
    };
  }

  protected job(): Omit<ScanJob, "files"> {
    const { rules, output, layout } = this;
    return { rules, output, skipped: layout.skipped, notice: (message) => this.progress.notice(message) };
  }

  records(blocks?: ScannedBlock[]): AsyncIterable<SourceLines> {
    return sourceLinesOf(this.file, this.rules.dialect, this.layout.skipped, blocks);
  }
}

export const CSV: Format = {
  describe: describeCsv,
  async open(_, file, wanted, progress) {
    const layout = await findLayout(file, wanted);
    if (!layout) return undefined;
    const { delimiter, names, header, skipped, hint, notice } = layout;
    const { byPosition, skip, columns } = file.options;
    const positions = matchColumns(file, names, wanted, hint);
    if (notice) progress.notice(notice);
    if (delimiter !== expectedDelimiter(file))
      progress.notice(`${file.name}: read with the delimiter ${quoted(delimiter)}.`);
    if (header && !byPosition && skip === undefined && (skipped > 1 || columns))
      progress.notice(`${file.name}: the data starts after the header on line ${header.line}, ${quoted(header.text)}.`);
    return new CsvTable(file, layout, positions, progress);
  },
};
