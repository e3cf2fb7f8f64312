import type { Duck } from "../../duckdb/duck.js";
import { literal } from "../../duckdb/sql.js";
import type { Holdings, InputFile } from "../../plan/plan.js";
import { compressionOf } from "../../sources/bytes.js";
import { refuse } from "../../util/errors.js";
import { at, sum } from "../../util/lists.js";
import type { TextFormat } from "../../values/text.js";
import type { Scalar } from "../../values/types.js";
import type { SourceLines } from "../decode.js";
import { asJson } from "../mapping/convert.js";
import { type ArrowTask, refuseArrow, scanArrow } from "../scan/arrowtask.js";
import { BLOCK_BYTES } from "../scan/blocks.js";
import type { OutputPlan, OutputSummary } from "../scan/output.js";
import type { RowPlan } from "../scan/rowpacker.js";
import { insertOutputs } from "../scan/scannedtable.js";
import type { Message, NamedColumn } from "./arrowbatches.js";
import { cellOf, fromFrame, matchCells, spooledCell } from "./columns.js";
import { type Cell, type Format, type Table, textFormatOf, type WantedFields } from "./format.js";
import { fitsRows, pointIn, type RangeIndex, rangeIndexOf } from "./framemetadata.js";

interface Columns {
  columns: Omit<NamedColumn, "textOf">[];
  index?: RangeIndex;
}

/** Batches in a row, which one thread reads. */
type Share = Pick<ArrowTask, "earlier" | "batches" | "firstRow">;

const rowsIn = (messages: Message[]): number => sum(messages.map(({ rows = 0 }) => rows));
const bytesIn = (messages: Message[]): number => sum(messages.map(({ length }) => length));

/** Lends the Arrow library, which is loaded only for such a file. What fails in `work` is the file's fault. */
async function reading<T>(
  file: InputFile,
  work: (arrow: typeof import("./arrowbatches.js")) => Promise<T>,
): Promise<T> {
  if (compressionOf(file) !== "none") refuse(`${file.name} is Arrow, which is read in place. Decompress it.`);
  return work(await import("./arrowbatches.js")).catch((error) => refuseArrow(file, error));
}

function sharesOf(file: InputFile): Promise<Share[]> {
  return reading(file, async ({ messagesOf }) => {
    const shares: Share[] = [];
    let [earlier, firstRow, bytes] = [[] as Message[], 0, 0];
    for await (const message of messagesOf(file.path)) {
      if (message.rows === undefined) earlier = [...earlier, message];
      else {
        // Each share decodes the dictionaries anew, so it must be large enough to pay for that.
        if (shares.at(-1)?.earlier !== earlier || bytes >= Math.max(BLOCK_BYTES, bytesIn(earlier) / 4)) {
          shares.push({ earlier, batches: [], firstRow });
          bytes = 0;
        }
        shares.at(-1)?.batches.push(message);
        firstRow += message.rows;
        bytes += message.length;
      }
    }
    return shares;
  });
}

/** An index that only the metadata has is the last column. */
async function columnsOf(file: InputFile): Promise<Columns> {
  const schema = await reading(file, async ({ messagesOf, readPart }) => {
    for await (const message of messagesOf(file.path)) return readPart(file.path, [message]);
    return undefined;
  });
  if (!schema) return { columns: [] };
  const { columns, metadata } = schema;
  const index = rangeIndexOf(
    metadata,
    columns.map(({ name }) => name),
  );
  if (!index || !fitsRows(index, rowsIn((await sharesOf(file)).flatMap(({ batches }) => batches)))) return { columns };
  return { columns: [...columns, { name: index.name, sqlType: "BIGINT" }], index };
}

const PLAIN_ITEMS: Partial<Record<Scalar, string>> = { INT: "HUGEINT", FLOAT: "DOUBLE", BOOL: "BOOLEAN" };

/** The values arrive as text, so none can be taken as it is. */
function cellFor({ sqlType, geo, widen }: Omit<NamedColumn, "textOf">, position: number, format: TextFormat): Cell {
  const sql = `c${position}`;
  const text = geo?.encoding === "WKB" ? `coalesce(try(st_astext(st_geomfromwkb(from_hex(${sql})))), ${sql})` : sql;
  const point = pointIn(geo, text);
  if (point) return spooledCell(point, { type: "POINT" }, format);
  const { form, type, caveat } = cellOf("", sqlType, format);
  const cell = spooledCell(
    text,
    { type: form === "json" ? "JSON" : form === "list" ? `${type}[]` : type, caveat },
    format,
  );
  // A list's items arrive in quotes, which its JSON must not have.
  if (form === "list" && type in PLAIN_ITEMS) cell.json = `to_json((${cell.sql})::${PLAIN_ITEMS[type]}[])`;
  return cell.sql === sql || widen ? { ...cell, position } : cell;
}

/** Threads turn each batch's values into text, and pack those that are only stored. */
class ArrowTable implements Table {
  readonly cells: Map<string, Cell>;
  readonly whole: Cell;
  holdings: Holdings[][] = [];
  private readonly all: Cell[];
  private output: OutputPlan;

  constructor(
    private readonly file: InputFile,
    private readonly layout: Columns,
    private readonly wanted: WantedFields,
  ) {
    const format = textFormatOf(file.options);
    this.all = layout.columns.map((column, position) => fromFrame(cellFor(column, position, format)));
    const names = layout.columns.map(({ name }, index) => file.options.columns?.[index] ?? name);
    const json = `json_object(${names.map((name, index) => `${literal(name)}, ${asJson(at(this.all, index))}`)})`;
    this.cells = matchCells(file, names, this.all, wanted);
    this.whole = { form: "json", sql: json, type: "STRING", format };
    this.output = { positions: [...this.all.keys()] };
  }

  pack(rows: RowPlan[], fields: string[], readsWhole: boolean): void {
    const read = new Set(fields.map((field) => this.cells.get(field)?.position));
    // A column with no position may be read under another name, by a dot path.
    const isRead = ({ position }: Cell): boolean => readsWhole || position === undefined || read.has(position);
    this.output = { rows, positions: this.all.flatMap((cell, position) => (isRead(cell) ? position : [])) };
  }

  unpacked(): Pick<Table, "insert"> {
    return new ArrowTable(this.file, this.layout, this.wanted);
  }

  async insert(duck: Duck, statement: (records: string) => string): Promise<number> {
    const { records, holdings } = await insertOutputs(duck, this.output, (stem) => this.scan(duck, stem), statement);
    this.holdings = holdings;
    return records;
  }

  /** A record becomes text only if it is asked for. */
  async *records(): AsyncGenerator<SourceLines> {
    const { file } = this;
    let first = 1;
    for (const { earlier, batches } of await sharesOf(file)) {
      const part = await reading(file, ({ readPart }) => readPart(file.path, [...earlier, ...batches]));
      for (const { rows, readers } of part.batches) {
        const line = first;
        const textAt = (row: number): string => readers.map((read) => Buffer.from(read(row) ?? "")).join();
        yield { length: rows, at: (row) => ({ line: line + row, text: textAt(row) }) };
        first += rows;
      }
    }
  }

  private async scan(duck: Duck, stem: string): Promise<OutputSummary[]> {
    const {
      file: { name, path },
      layout: { index },
      output,
    } = this;
    const shares = await sharesOf(this.file);
    const bytes = bytesIn(shares.flatMap(({ batches }) => batches));
    // All must have ended before their folder is removed, and the first failure in the file is the one to report.
    const results = await Promise.allSettled(
      shares.map((share, number) => {
        const task: ArrowTask = { ...share, file: { name, path }, index, output, stem: `${stem}${number}` };
        return duck.pool.run("scanArrow", scanArrow, task, { bytes });
      }),
    );
    return results.flatMap((result) => {
      if (result.status === "rejected") throw result.reason;
      return result.value;
    });
  }
}

/** Arrow's IPC files and streams. Its values keep their types, and a record's line is its row number. */
export const ARROW: Format = {
  describe: async (_, file) => ({ columns: (await columnsOf(file)).columns.map(({ name }) => name) }),
  open: async (_, file, wanted) => new ArrowTable(file, await columnsOf(file), wanted),
};
