/** APOC's CSV export of a graph: one table, with the columns of nodes and then those of relationships. */
import type { InputFile } from "../../plan/plan.js";
import { refuse } from "../../util/errors.js";
import { listed, quoted } from "../../util/wording.js";
import { countLineEnds, readText, stopAt } from "../decode.js";
import { type CsvRecord, type Dialect, dialectOf, isBlank, readRecords, writtenFields } from "../formats/csvrecords.js";
import { parseJson, restored } from "./apoc.js";
import type { GraphSink, Value, Values } from "./graph.js";
import { constructed, isFunction, valueOfLiteral } from "./literals.js";

const TYPED =
  /^(.*):(id|label|int|long|short|byte|float|double|boolean|char|string|point|duration|date|(?:local)?(?:date)?time)$/s;
const EDGE_COLUMNS = ["_start", "_end", "_type"];
const BETTER = "apoc.export.cypher keeps all that, and so does a load from the server's bolt:// address.";
const NOT_KEPT =
  "APOC's CSV has no indexes or constraints, and no types but those in its header. So numbers, booleans, times, points " +
  "and lists load as text, and a label with a colon as two labels.";
const EMPTY_TEXT = "Without differentiateNulls, an empty text is written as a missing value, and loads as one.";

interface Column {
  name: string;
  /** Only with `useTypes`. */
  type?: string;
}

interface Row extends Pick<CsvRecord, "line" | "fields"> {
  isQuoted: boolean[];
  /** The places of the cells that hold this node's or relationship's properties. */
  places: number[];
}

interface Table {
  columns: Column[];
  /** The place of `_start`. */
  edgeStart: number;
  quotesAll: boolean;
}

function cellValue(text: string, type = "string"): Value | undefined {
  if (/^(string|char|id|label)$/.test(type)) return ["STRING", text];
  if (isFunction(type) && type !== "point") return constructed(type, text);
  const literal = parseJson(text);
  // APOC declares floats as int too.
  const isNumber = typeof literal === "bigint" || typeof literal === "number";
  const fits = type === "boolean" ? typeof literal === "boolean" : type === "point" ? literal instanceof Map : isNumber;
  if (literal === undefined || !fits) return { problem: `is ${quoted(text)}, which is no ${type}` };
  return valueOfLiteral(/float|double/.test(type) ? Number(literal) : restored(literal));
}

function tableOf({ fields, text }: CsvRecord): Table {
  // Without useTypes, "a:int" is the name of a property.
  const columns = fields.map((field): Column => {
    const [, name = field, type] = (fields[0] === "_id:id" && TYPED.exec(field)) || [];
    return { name, type };
  });
  const start = columns.findIndex((_, place) =>
    EDGE_COLUMNS.every((name, next) => columns[place + next]?.name === name),
  );
  return { columns, edgeStart: start < 0 ? columns.length : start, quotesAll: text.startsWith('"') };
}

/** Calls `visit` for each row until it returns true. Returns the last line that was read. */
async function visitRows(
  file: InputFile,
  dialect: Dialect,
  visit: (row: Row, table: Table) => boolean,
): Promise<number> {
  let [table, last]: [Table | undefined, number] = [undefined, 0];
  for await (const records of readRecords(file, dialect)) {
    for (const record of records) {
      const { fields, line, text } = record;
      last = line + countLineEnds(text);
      if (fields.length === 1 && isBlank(record)) continue;
      if (!table) {
        table = tableOf(record);
        continue;
      }
      const { columns, edgeStart } = table;
      const advice = "Is the file cut short, or was it written with quotes: 'none'? Export it again, with quotes.";
      if (fields.length !== columns.length)
        stopAt(file, line, `this record has ${fields.length} fields, and the header ${columns.length}. ${advice}`);
      const written = writtenFields(record, dialect) ?? stopAt(file, line, `text follows a closing quote. ${advice}`);
      const [from, to] = fields[0] ? [2, edgeStart] : [edgeStart + EDGE_COLUMNS.length, columns.length];
      const places = Array.from({ length: to - from }, (_, place) => from + place);
      if (visit({ line, fields, isQuoted: written.map(({ isQuoted }) => isQuoted), places }, table)) return last;
    }
  }
  return last;
}

/** APOC ends every line, so a last line with no end may lack part of its last value. */
async function dialectOfWhole(file: InputFile): Promise<Dialect> {
  let [start, end] = ["", ""];
  for await (const text of readText(file)) [start, end] = [start || text, text || end];
  if (!/[\r\n]/.test(end.slice(-1)))
    refuse(`${file.name} ends inside its last line. The file looks cut short: export or fetch it again.`);
  return dialectOf(file.options, /^"?_id(?::id)?"?(.)/.exec(start)?.[1] ?? ",");
}

/** Returns the number of lines. */
export async function readApocCsv(file: InputFile, sink: GraphSink): Promise<number> {
  const dialect = await dialectOfWhole(file);
  let differentiatesNulls = false;
  // That option shows in an empty cell that is quoted where the other cells are not, or the other way round.
  await visitRows(file, dialect, ({ fields, isQuoted, places }, { quotesAll }) => {
    differentiatesNulls = places.some((place) => fields[place] === "" && isQuoted[place] !== quotesAll);
    return differentiatesNulls;
  });
  sink.event({ kind: "notice", message: [NOT_KEPT, ...(differentiatesNulls ? [] : [EMPTY_TEXT]), BETTER].join(" ") });
  let unfilled: Set<Column> | undefined;
  const last = await visitRows(file, dialect, ({ line, fields, isQuoted, places }, table) => {
    const { columns, edgeStart, quotesAll } = table;
    unfilled ??= new Set(columns.filter(({ type }) => type && type !== "id" && type !== "label"));
    const values: Values = new Map();
    for (const place of places) {
      const [text = "", column] = [fields[place], columns[place] as Column];
      if (text === "" && !(differentiatesNulls && isQuoted[place])) continue;
      unfilled.delete(column);
      const needsQuotes = quotesAll || /["\r\n]|^$/.test(text) || text.includes(dialect.delimiter);
      const value =
        isQuoted[place] && !needsQuotes
          ? { problem: "is in quotes that may be part of the text. Export it without quotes: 'none'" }
          : cellValue(text, column.type);
      if (value) values.set(column.name, value);
    }
    const [[id, labels = ""], [source, target, type]] = [fields, fields.slice(edgeStart)];
    if (id) sink.node(line, id, labels.split(":").filter(Boolean), values);
    else if (source && target && type) sink.edge(line, type, source, target, values);
    else stopAt(file, line, "this record has no _id, and no _start, _end and _type.");
    return false;
  });
  // APOC has a column only for a property that some row has.
  if (unfilled?.size)
    refuse(
      `${file.name} has no value at all for ${listed([...unfilled].map(({ name }) => name))}. With useTypes, APOC 5.26 ` +
        "leaves every number out. Export the graph without useTypes, or better with apoc.export.cypher.",
    );
  return last;
}
