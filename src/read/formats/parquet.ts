import type { Duck } from "../../duckdb/duck.js";
import { exactPath, literal, numbered, parquet } from "../../duckdb/sql.js";
import type { InputFile } from "../../plan/plan.js";
import { compressionOf } from "../../sources/bytes.js";
import { REASONS } from "../../staging/staged.js";
import { GraphfoldError, messageOf, refuse } from "../../util/errors.js";
import { LARGEST_RECORD_BYTES } from "../decode.js";
import { cellOf, matchCells } from "./columns.js";
import { type Format, textFormatOf } from "./format.js";

/** For `.catch`. An error of the disk that DuckDB spills to is not the file's. */
const unreadable = (file: InputFile) => (error: unknown) => {
  const message = messageOf(error);
  if (!/^(Invalid|IO|Not implemented|Conversion|TProtocol|Serialization)/.test(message) || /space|write/i.test(message))
    throw error;
  const cause = message.split("\n", 1);
  throw new GraphfoldError("rejected", `${file.name} cannot be read as Parquet (${cause}). Write it again.`);
};

/** DuckDB renames columns that differ only in case, so the names come from the file's own schema tree. */
async function columnNames(duck: Duck, file: InputFile): Promise<string[]> {
  if (compressionOf(file) !== "none") refuse(`${file.name} is Parquet, which is read in place. Decompress it.`);
  const query = `SELECT name, coalesce(num_children, 0) AS children FROM parquet_schema(${exactPath(file.path)})`;
  const [, ...tree] = await duck.rows<{ name: string; children: number }>(query).catch(unreadable(file));
  let nested = 0;
  return tree.flatMap(({ name, children }) => {
    const isTop = nested === 0;
    nested += children - (isTop ? 0 : 1);
    return isTop ? name : [];
  });
}

/** Its values keep their types, and a record's line is its row number. */
export const PARQUET: Format = {
  describe: async (duck, file) => ({ columns: await columnNames(duck, file) }),
  async open(duck, file, wanted) {
    const names = (await columnNames(duck, file)).map((name, index) => file.options.columns?.[index] ?? name);
    const from = `${parquet(file.path)} AS file(${numbered("c", names.length)})`;
    const types = await duck.rows<{ column_type: string }>(`DESCRIBE FROM ${from}`).catch(unreadable(file));
    const format = textFormatOf(file.options);
    const all = types.map(({ column_type }, index) => cellOf(`c${index}`, column_type, format));
    const cells = matchCells(file, names, all, wanted);
    const json = `json_object(${names.map((name, index) => `${literal(name)}, c${index}`)})`;
    const sizes = [...cells.values()].flatMap(({ form, type, sql }) =>
      form === "text" && type === "STRING" ? `strlen(${sql})` : [],
    );
    const tooLarge = `${REASONS.badRecord}: this record is over 16 MB, the limit`;
    const problem = `CASE WHEN list_sum([${[0, ...sizes]}]) > ${LARGEST_RECORD_BYTES} THEN '${tooLarge}' END`;
    return {
      cells,
      whole: { form: "json", sql: json, type: "STRING", format },
      insert: (own, statement) =>
        own.run(statement(`SELECT *, false AS blank, ${problem} AS problem FROM ${from}`)).catch(unreadable(file)),
      async *records() {
        let line = 1;
        for await (const { text } of duck.stream<{ text: string }>(`SELECT ${json}::VARCHAR AS text FROM ${from}`))
          yield [{ line: line++, text }];
      },
    };
  },
};
