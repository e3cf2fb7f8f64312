import { literal, numbered } from "../../duckdb/sql.js";
import type { InputFile } from "../../plan/plan.js";
import { compressionOf } from "../../sources/bytes.js";
import { REASONS } from "../../staging/staged.js";
import { GraphfoldError, messageOf, refuse } from "../../util/errors.js";
import { at, range } from "../../util/lists.js";
import { LARGEST_RECORD_BYTES, type SourceLine } from "../decode.js";
import { asJson } from "../mapping/convert.js";
import type { ArrowColumn } from "./arrowvalues.js";
import { insertInBatches } from "./batches.js";
import { cellOf, matchCells, spooledCell } from "./columns.js";
import { type Cell, type Format, textFormatOf } from "./format.js";

type NamedColumn = ArrowColumn & { name: string };
type ArrowRecord = SourceLine & { texts: (string | undefined)[] };

const ROWS_AT_ONCE = 2048;

async function* readArrow(file: InputFile): AsyncGenerator<[NamedColumn[], ArrowRecord[]]> {
  if (compressionOf(file) !== "none") refuse(`${file.name} is Arrow, which is read in place. Decompress it.`);
  const [{ readArrowBatches }, { arrowColumn }] = await Promise.all([
    import("./arrowbatches.js"),
    import("./arrowvalues.js"),
  ]);
  let line = 1;
  try {
    for await (const batch of readArrowBatches(file.path)) {
      const columns = batch.schema.fields.map(({ name, type }) => ({ name, ...arrowColumn(type) }));
      if (batch.numRows === 0) yield [columns, []];
      for (let first = 0; first < batch.numRows; first += ROWS_AT_ONCE) {
        const records = range(Math.min(ROWS_AT_ONCE, batch.numRows - first)).map((row) => {
          const texts = columns.map(({ textOf }, index) => {
            const value = batch.getChildAt(index).at(first + row);
            return value === null ? undefined : textOf(value);
          });
          return { line: line++, texts, text: texts.join() };
        });
        yield [columns, records];
      }
    }
  } catch (error) {
    throw new GraphfoldError("rejected", `${file.name} cannot be read as Arrow (${messageOf(error)}). Write it again.`);
  }
}

async function columnsOf(file: InputFile): Promise<NamedColumn[]> {
  for await (const [columns] of readArrow(file)) return columns;
  return [];
}

/** Arrow's IPC files and streams. Its values keep their types, and a record's line is its row number. */
export const ARROW: Format = {
  describe: async (_, file) => ({ columns: (await columnsOf(file)).map(({ name }) => name) }),
  async open(_, file, wanted) {
    const columns = await columnsOf(file);
    const format = textFormatOf(file.options);
    // The values arrive as text, so none can be taken as it is.
    const all = columns.map(({ sqlType }, index): Cell => {
      const { form, type, caveat } = cellOf("", sqlType, format);
      return spooledCell(
        `c${index}`,
        { type: form === "json" ? "JSON" : form === "list" ? `${type}[]` : type, caveat },
        format,
      );
    });
    const names = columns.map(({ name }, index) => file.options.columns?.[index] ?? name);
    const json = `json_object(${names.map((name, index) => `${literal(name)}, ${asJson(at(all, index))}`)})`;
    const tooLarge = `${REASONS.badRecord}: this record is over 16 MB, the limit`;
    async function* records(): AsyncGenerator<ArrowRecord[]> {
      for await (const [, some] of readArrow(file)) yield some;
    }
    const textsOf = ({ text, texts }: ArrowRecord): ArrowRecord["texts"] =>
      text.length > LARGEST_RECORD_BYTES ? [tooLarge, ...texts.map(() => undefined)] : [undefined, ...texts];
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
