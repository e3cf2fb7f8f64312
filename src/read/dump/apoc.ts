/** APOC's JSON and CSV exports, and the records that graphfold writes as it reads a server. */
import type { Index, InputFile } from "../../plan/plan.js";
import { quoted } from "../../util/wording.js";
import { countLineEnds, readText, splitLines, stopAt } from "../decode.js";
import { dialectOf, isBlank, readRecords } from "../formats/csvrecords.js";
import { splitValues } from "../formats/jsonrecords.js";
import type { GraphSink, Value, Values } from "./graph.js";
import { constructed, type Literal, Tokens, Unexpected, valueOfLiteral, valuesOf } from "./literals.js";

/** Unlike `JSON.parse`, it keeps long integers, and tells 1.0 from 1. */
function parseJson(text: string): Literal | undefined {
  try {
    const tokens = new Tokens(text);
    const value = tokens.literal();
    return tokens.peek() ? undefined : value;
  } catch (error) {
    if (error instanceof Unexpected) return undefined;
    throw error;
  }
}

const entriesOf = (value: Literal | undefined): Map<string, Literal> => (value instanceof Map ? value : new Map());
const itemsOf = (value: Literal | undefined): Literal[] =>
  Array.isArray(value) ? value : [...entriesOf(value).values()];

/** Each of these returns the number of lines. */
export async function readApocJson(file: InputFile, sink: GraphSink): Promise<number> {
  let last = 0;
  for await (const records of splitValues(file)) {
    for (const { line, text } of records) {
      const whole = entriesOf(parseJson(text));
      for (const entry of whole.has("nodes")
        ? [...itemsOf(whole.get("nodes")), ...itemsOf(whole.get("rels"))].map(entriesOf)
        : [whole]) {
        const [type, values] = [entry.get("type"), valuesOf(entriesOf(entry.get("properties")))];
        const [source, target] = ["start", "end"].map((end) => entriesOf(entry.get(end)).get("id"));
        if (type === "node" && entry.has("id"))
          sink.node(line, `${entry.get("id")}`, itemsOf(entry.get("labels")).map(String), values);
        else if (type === "relationship" && entry.has("label"))
          sink.edge(line, `${entry.get("label")}`, `${source}`, `${target}`, values);
        else stopAt(file, line, "this is no node or relationship of APOC's JSON.");
      }
      last = line + countLineEnds(text);
    }
  }
  return last;
}

/** Without `useTypes`, a column has none, and only lists and points show theirs. */
function cellValue(text: string, type = "string"): Value | undefined {
  const isNumber = /^(int|long|short|byte|float|double)$/.test(type);
  const literal =
    isNumber || type === "boolean" || type === "point" || /^(\[|\{"crs")/.test(text) ? parseJson(text) : undefined;
  if (literal !== undefined)
    return valueOfLiteral(/float|double/.test(type) && typeof literal === "bigint" ? Number(literal) : literal);
  return constructed(type, text) ?? (isNumber ? { problem: `is ${quoted(text)}, not a number` } : ["STRING", text]);
}

export async function readApocCsv(file: InputFile, sink: GraphSink): Promise<number> {
  let [header, last]: [[name: string, type?: string][] | undefined, number] = [undefined, 0];
  let delimiter = ",";
  for await (const start of readText(file)) {
    delimiter = /^"?_id(?::id)?"?(.)/.exec(start)?.[1] ?? delimiter;
    break;
  }
  for await (const records of readRecords(file, dialectOf(file.options, delimiter))) {
    for (const record of records) {
      const { fields, line, text } = record;
      last = line + countLineEnds(text);
      if (isBlank(record)) continue;
      if (!header) {
        header = fields.map(
          (field) =>
            (/^(.*):(id|label|int|long|short|byte|float|double|boolean|char|string|point|duration|(?:local)?(?:date|time|datetime))(?:\[\])?$/s
              .exec(field)
              ?.slice(1) ?? [field]) as [string, string?],
        );
        continue;
      }
      const columns = header;
      const start = columns.findIndex(([name]) => name === "_start");
      const edges = start < 0 ? columns.length : start;
      // A node's line may lack the cells of relationships.
      if (fields.length > columns.length || fields.length < edges)
        stopAt(file, line, `this record has ${fields.length} fields, and the header ${columns.length}.`);
      const valuesIn = (from: number, to: number): Values =>
        new Map(
          columns.slice(from, to).flatMap(([name, type], index) => {
            const value = fields[from + index] && cellValue(fields[from + index] as string, type);
            return value ? [[name, value] as const] : [];
          }),
        );
      const [id, labels = ""] = fields;
      const [source, target, type = ""] = fields.slice(edges);
      if (id) sink.node(line, id, labels.split(":").filter(Boolean), valuesIn(2, edges));
      else sink.edge(line, type, `${source}`, `${target}`, valuesIn(edges + 3, columns.length));
    }
  }
  return last;
}

/** One line of a server's spool. */
export type GraphRecord =
  | { node: string; labels: string[]; values: [string, Value][] }
  | { type: string; from: string; to: string; values: [string, Value][] }
  | { index: Index };

export async function readGraphRecords(file: InputFile, sink: GraphSink): Promise<number> {
  let last = 0;
  for await (const lines of splitLines(file, readText(file))) {
    for (const { line, text } of lines) {
      const record: GraphRecord = JSON.parse(text);
      if ("index" in record) sink.index(record.index);
      else if ("node" in record) sink.node(line, record.node, record.labels, new Map(record.values));
      else sink.edge(line, record.type, record.from, record.to, new Map(record.values));
      last = line;
    }
  }
  return last;
}
