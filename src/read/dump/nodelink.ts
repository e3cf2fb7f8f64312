/** One JSON object with a list of nodes and a list of edges, as NetworkX, D3, Cytoscape and graphology write it. */
import { jsonParser, type Token } from "stream-json/core/parser.js";
import type { InputFile } from "../../plan/plan.js";
import { messageOf } from "../../util/errors.js";
import { LARGEST_RECORD_BYTES, readText, stopAt } from "../decode.js";
import { Elements, UNDIRECTED } from "./elements.js";
import type { GraphSink, Value, Values } from "./graph.js";
import { type Literal, valueOfLiteral } from "./literals.js";

type Fields = Map<string, Literal>;

/** A node, an edge, or another value at the top of the file. */
interface Part {
  line: number;
  key: string;
  value: Literal;
}

const LISTS = ["nodes", "links", "edges"];
/** These only hold the lists, or a row's own fields. */
const [OUTER, INNER] = [
  ["elements", "graph"],
  ["data", "attributes", "properties"],
];
const DEEPEST = 64;
/** The library's mark for the end of the text. */
const END = Symbol.for("object-stream.none");

/** Puts the tokens of one part together at a time, so that memory does not grow with the file. */
class Parts {
  readonly found: Part[] = [];
  /** The containers that are passed through, and those of the part that is being put together. */
  private readonly outer: ("object" | "list")[] = [];
  private readonly inner: { value: Fields | Literal[]; key: string }[] = [];
  private key = "";
  private line = 0;

  add(token: Token, line: number): void {
    const [outer, inner, { name }] = [this.outer, this.inner, token];
    const top = inner.at(-1);
    if (!top) this.line = line;
    if (token.name === "keyValue" && top) top.key = token.value;
    else if (token.name === "keyValue") this.key = token.value;
    else if (name === "startObject" || name === "startArray") {
      const isOuter = name === "startArray" ? LISTS.includes(this.key) : outer.length === 0 || OUTER.includes(this.key);
      if (!top && outer.at(-1) !== "list" && isOuter) outer.push(name === "startArray" ? "list" : "object");
      else inner.push({ value: name === "startArray" ? [] : new Map(), key: "" });
    } else if (name === "endObject" || name === "endArray") {
      if (top) this.put((inner.pop() as typeof top).value);
      else outer.pop();
    } else if (token.name === "numberValue")
      this.put(/^-?\d{1,24}$/.test(token.value) ? BigInt(token.value) : Number(token.value));
    else if ("value" in token) this.put(token.value);
  }

  private put(value: Literal): void {
    const top = this.inner.at(-1);
    if (!top) this.found.push({ line: this.line, key: this.key, value });
    else if (Array.isArray(top.value)) top.value.push(value);
    else top.value.set(top.key, value);
  }
}

async function* partsOf(file: InputFile, lines = { count: 1 }): AsyncGenerator<Part[]> {
  const parse = jsonParser({ streamValues: false, maxDepth: DEEPEST, maxPackedLength: LARGEST_RECORD_BYTES });
  const parts = new Parts();
  const feed = (text: string | typeof END): void => {
    try {
      const tokens = parse(text as string) as { values?: Token[] };
      for (const token of tokens.values ?? []) parts.add(token, lines.count);
    } catch (error) {
      stopAt(
        file,
        lines.count,
        `this is not whole JSON (${messageOf(error)}). JSON has no NaN. Is the file cut short?`,
      );
    }
  };
  for await (const text of readText(file)) {
    // The parser tells no lines, so it gets one at a time.
    for (let start = 0; start < text.length; ) {
      const end = text.indexOf("\n", start) + 1;
      feed(text.slice(start, end || undefined));
      if (end > 0) lines.count++;
      start = end || text.length;
    }
    yield parts.found.splice(0);
  }
  feed(END);
  yield parts.found;
}

function jsonOf(value: Literal): string {
  if (value instanceof Map) return `{${[...value].map(([key, each]) => `${JSON.stringify(key)}:${jsonOf(each)}`)}}`;
  return Array.isArray(value)
    ? `[${value.map(jsonOf)}]`
    : typeof value === "bigint"
      ? `${value}`
      : JSON.stringify(value);
}

/** As in any JSON, an object gives a property for each path, and a list that no property can hold is its text. */
function addValues(values: Values, fields: Fields, prefix = ""): Values {
  for (const [key, given] of fields) {
    if (given instanceof Map) addValues(values, given, `${prefix}${key}.`);
    const value = given instanceof Map ? undefined : valueOfLiteral(given);
    if (!value) continue;
    const isStorable = Array.isArray(value) || !Array.isArray(given);
    values.set(prefix + key, isStorable ? value : (value.vector ?? ["STRING", jsonOf(given)]));
  }
  return values;
}

/** The row's fields, with those that its format wraps. */
function fieldsOf(file: InputFile, { line, key, value }: Part): Fields {
  if (!(value instanceof Map)) return stopAt(file, line, `each of ${key} must be an object.`);
  const wrapper = INNER.find((name) => value.get(name) instanceof Map);
  const inner = (wrapper && value.get(wrapper)) as Fields | undefined;
  if (!inner || [...inner.keys()].some((name) => value.has(name))) return value;
  return new Map([...[...value].filter(([name]) => name !== wrapper), ...inner]);
}

const endNamesIn = (fields: Fields): string[] =>
  fields.has("source") || !fields.has("from") ? ["source", "target"] : ["from", "to"];
const idOf = (value: Literal): string => (typeof value === "string" ? value : jsonOf(value));

/** The field that the edges name nodes by. Nothing, if they count them from 0, as older files of D3 and NetworkX do. */
async function idFieldFor(file: InputFile, node: Fields): Promise<string | undefined> {
  const name = ["id", "key", "name", "label"].find((each) => (node.get(each) ?? null) !== null);
  if (name === undefined || (name === "id" && /^-?\d+$/.test(idOf(node.get(name) ?? null)))) return name;
  for await (const parts of partsOf(file)) {
    const edge = parts.find(({ key }) => key !== "nodes" && LISTS.includes(key));
    if (!edge) continue;
    const fields = fieldsOf(file, edge);
    const isNumbered = typeof fields.get(`${endNamesIn(fields)[0]}`) === "bigint";
    return isNumbered && typeof node.get(name) !== "bigint" ? undefined : name;
  }
  return name;
}

/** Returns the number of lines. */
export async function readNodeLink(file: InputFile, sink: GraphSink): Promise<number> {
  const [elements, lines] = [new Elements(sink), { count: 1 }];
  let [nodes, idField] = [0, undefined as string | undefined];
  const take = (fields: Fields, name: string, { line, key }: Part): Literal => {
    const value = fields.get(name) ?? stopAt(file, line, `one of ${key} has no ${name}.`);
    fields.delete(name);
    return value;
  };
  for await (const parts of partsOf(file, lines)) {
    for (const part of parts) {
      const { line, key, value } = part;
      if (key === "adjacency")
        stopAt(file, line, "this graph has its edges as lists of neighbours. Write it with node_link_data.");
      if (!LISTS.includes(key)) {
        if (key === "directed" && value === false) elements.notice(UNDIRECTED);
        else if (key !== "directed" && key !== "multigraph") elements.leaveOut(key);
        continue;
      }
      const fields = fieldsOf(file, part);
      if (key !== "nodes") {
        const [source = "", target = ""] = endNamesIn(fields).map((name) => idOf(take(fields, name, part)));
        elements.edge(line, source, target, addValues(new Map(), fields));
        continue;
      }
      if (nodes++ === 0) idField = await idFieldFor(file, fields);
      if (idField === undefined)
        elements.notice("The edges name nodes by their places in the list, so the nodes have no key.");
      const id = idField === undefined ? BigInt(nodes - 1) : take(fields, idField, part);
      const stored = (typeof id === "object" ? ["STRING", idOf(id)] : valueOfLiteral(id)) as Value;
      elements.node(
        line,
        idOf(id),
        idField === undefined ? undefined : [idField, stored],
        addValues(new Map(), fields),
      );
    }
  }
  return lines.count;
}
