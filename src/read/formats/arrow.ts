import { literal, numbered } from "../../duckdb/sql.js";
import type { InputFile } from "../../plan/plan.js";
import { compressionOf } from "../../sources/bytes.js";
import { REASONS } from "../../staging/staged.js";
import { refuse } from "../../util/errors.js";
import { at, range } from "../../util/lists.js";
import type { TextFormat } from "../../values/text.js";
import { LARGEST_RECORD_BYTES, type SourceLine } from "../decode.js";
import { asJson } from "../mapping/convert.js";
import type { ArrowColumn } from "./arrowvalues.js";
import { insertInBatches } from "./batches.js";
import { cellOf, fromFrame, matchCells, spooledCell } from "./columns.js";
import { type Cell, type Format, textFormatOf } from "./format.js";
import {
  fitsRows,
  type GeoColumn,
  geoColumnOf,
  type Metadata,
  pointIn,
  type RangeIndex,
  rangeIndexOf,
  unreadableArrow,
} from "./framemetadata.js";

interface NamedColumn extends ArrowColumn {
  name: string;
  geo?: GeoColumn;
}
type ArrowRecord = SourceLine & { texts: (string | undefined)[] };

const ROWS_AT_ONCE = 2048;

const unreadable = (file: InputFile) => (error: unknown) => {
  throw unreadableArrow(`${file.name} cannot be read as Arrow`, error);
};

async function* readArrow(file: InputFile): AsyncGenerator<[NamedColumn[], ArrowRecord[], Metadata]> {
  if (compressionOf(file) !== "none") refuse(`${file.name} is Arrow, which is read in place. Decompress it.`);
  const [{ readArrowBatches }, { arrowColumn, WKB_COLUMN }] = await Promise.all([
    import("./arrowbatches.js"),
    import("./arrowvalues.js"),
  ]);
  let line = 1;
  try {
    for await (const batch of readArrowBatches(file.path)) {
      const { fields, metadata } = batch.schema;
      const columns = fields.map((field) => {
        const geo = geoColumnOf(metadata, field.name);
        return { name: field.name, geo, ...(geo?.encoding === "WKB" ? WKB_COLUMN : arrowColumn(field)) };
      });
      if (batch.numRows === 0) yield [columns, [], metadata];
      for (let first = 0; first < batch.numRows; first += ROWS_AT_ONCE) {
        const records = range(Math.min(ROWS_AT_ONCE, batch.numRows - first)).map((row) => {
          const texts = columns.map(({ textOf }, index) => {
            const value = batch.getChildAt(index).at(first + row);
            return value === null ? undefined : textOf(value);
          });
          return { line: line++, texts, text: texts.join() };
        });
        yield [columns, records, metadata];
      }
    }
  } catch (error) {
    unreadable(file)(error);
  }
}

async function countRows(file: InputFile): Promise<number> {
  const { readArrowBatches } = await import("./arrowbatches.js");
  let rows = 0;
  for await (const { numRows } of readArrowBatches(file.path)) rows += numRows;
  return rows;
}

/** An index that only the metadata has is the last column. */
async function columnsOf(file: InputFile): Promise<{ columns: Omit<NamedColumn, "textOf">[]; index?: RangeIndex }> {
  for await (const [columns, , metadata] of readArrow(file)) {
    const index = rangeIndexOf(
      metadata,
      columns.map(({ name }) => name),
    );
    if (!index || !fitsRows(index, await countRows(file).catch(unreadable(file)))) return { columns };
    return { columns: [...columns, { name: index.name, sqlType: "BIGINT" }], index };
  }
  return { columns: [] };
}

/** The values arrive as text, so none can be taken as it is. */
function cellFor({ sqlType, geo }: Omit<NamedColumn, "textOf">, sql: string, format: TextFormat): Cell {
  const text = geo?.encoding === "WKB" ? `coalesce(try(st_astext(st_geomfromwkb(from_hex(${sql})))), ${sql})` : sql;
  const point = pointIn(geo, text);
  if (point) return spooledCell(point, { type: "POINT" }, format);
  const { form, type, caveat } = cellOf("", sqlType, format);
  return spooledCell(text, { type: form === "json" ? "JSON" : form === "list" ? `${type}[]` : type, caveat }, format);
}

/** Arrow's IPC files and streams. Its values keep their types, and a record's line is its row number. */
export const ARROW: Format = {
  describe: async (_, file) => ({ columns: (await columnsOf(file)).columns.map(({ name }) => name) }),
  async open(_, file, wanted) {
    const { columns, index: rangeIndex } = await columnsOf(file);
    const format = textFormatOf(file.options);
    const all = columns.map((column, index) => fromFrame(cellFor(column, `c${index}`, format)));
    const names = columns.map(({ name }, index) => file.options.columns?.[index] ?? name);
    const json = `json_object(${names.map((name, index) => `${literal(name)}, ${asJson(at(all, index))}`)})`;
    const tooLarge = `${REASONS.badRecord}: this record is over 16 MB, the limit`;
    async function* records(): AsyncGenerator<ArrowRecord[]> {
      for await (const [, some] of readArrow(file)) yield some;
    }
    const textsOf = ({ line, text, texts }: ArrowRecord): ArrowRecord["texts"] => [
      ...(text.length > LARGEST_RECORD_BYTES ? [tooLarge, ...texts.map(() => undefined)] : [undefined, ...texts]),
      ...(rangeIndex ? [`${rangeIndex.start + (line - 1) * rangeIndex.step}`] : []),
    ];
    return {
      cells: matchCells(file, names, all, wanted),
      whole: { form: "json", sql: json, type: "STRING", format },
      records,
      insert: (duck, statement) =>
        insertInBatches(
          duck,
          records(),
          ["problem", ...numbered("c", names.length)],
          textsOf,
          statement("SELECT *, false AS blank FROM batch"),
        ),
    };
  },
};
