/** APOC's JSON exports, and the records that graphfold writes as it reads a server. */
import type { Index, InputFile } from "../../plan/plan.js";
import { type SourceLine, stopAt } from "../decode.js";
import type { GraphSink, Value } from "./graph.js";
import { constructed, type Literal, valuesOf } from "./literals.js";
import { Tokens, Unexpected } from "./tokens.js";

const NOT_KEPT =
  "APOC's JSON has no indexes or constraints, and writes dates, times, durations, bytes, NaN and infinities as text, " +
  "so they load as text. apoc.export.cypher keeps their types, and so does a load from the server's bolt:// address.";
const NOT_FINITE: unknown[] = ["NaN", "Infinity", "-Infinity"];

/** Unlike `JSON.parse`, it keeps long integers, and tells 1.0 from 1. */
export function parseJson(text: string): Literal | undefined {
  try {
    const tokens = new Tokens(text, true);
    const value = tokens.literal();
    return tokens.peek() ? undefined : value;
  } catch (error) {
    if (error instanceof Unexpected) return undefined;
    throw error;
  }
}

/** Neo4j has no maps as properties and no mixed lists. So a map was a point, and a "NaN" among floats was a float. */
export function restored(value: Literal): Literal {
  if (value instanceof Map && value.has("crs"))
    return { value: constructed("point", new Map([...value].filter(([, coordinate]) => coordinate !== null))) };
  if (!Array.isArray(value)) return value;
  const hasFloats = value.some((item) => typeof item === "number");
  return value.map((item) => (hasFloats && NOT_FINITE.includes(item) ? Number(item) : restored(item)));
}

const isText = (value: Literal | undefined): value is string => typeof value === "string";

function idOf(entry: Literal | undefined): string | undefined {
  const id = entry instanceof Map ? entry.get("id") : undefined;
  return isText(id) || typeof id === "bigint" ? `${id}` : undefined;
}

/** Returns false if the entry is no node or relationship. */
function readEntry(entry: Literal | undefined, line: number, sink: GraphSink): boolean {
  if (!(entry instanceof Map)) return false;
  const [type, label, labels] = [entry.get("type"), entry.get("label"), entry.get("labels") ?? []];
  const [id, source, target] = [entry, entry.get("start"), entry.get("end")].map(idOf);
  const properties = entry.get("properties") ?? new Map();
  if (!(properties instanceof Map)) return false;
  const values = valuesOf([...properties].map(([name, value]) => [name, restored(value)]));
  if (type === "node" && id && Array.isArray(labels) && labels.every(isText)) sink.node(line, id, labels, values);
  else if (type === "relationship" && isText(label) && source && target) sink.edge(line, label, source, target, values);
  else return false;
  return true;
}

/** The formats JSON and JSON_ID_AS_KEYS have one object for the whole graph. */
function entriesIn(record: Literal | undefined): (Literal | undefined)[] {
  if (!(record instanceof Map && record.has("nodes"))) return [record];
  return [record.get("nodes"), record.get("rels")].flatMap((part) => (part instanceof Map ? [...part.values()] : part));
}

/** `batch` is the number of these records' batch in their file. */
export function readApocJson(file: InputFile, records: SourceLine[], batch: number, sink: GraphSink): void {
  if (batch === 0) sink.event({ kind: "notice", message: NOT_KEPT });
  for (const { line, text } of records)
    for (const entry of entriesIn(parseJson(text)))
      if (!readEntry(entry, line, sink)) stopAt(file, line, "this is no node or relationship of APOC's JSON.");
}

/** One line of a server's spool. */
export type GraphRecord =
  | { node: string; labels: string[]; values: [string, Value][] }
  | { type: string; from: string; to: string; values: [string, Value][] }
  | { index: Index };

export function readGraphRecords(records: SourceLine[], sink: GraphSink): void {
  for (const { line, text } of records) {
    const record: GraphRecord = JSON.parse(text);
    if ("index" in record) sink.event({ kind: "index", index: record.index });
    else if ("node" in record) sink.node(line, record.node, record.labels, new Map(record.values));
    else sink.edge(line, record.type, record.from, record.to, new Map(record.values));
  }
}
