/** GraphML, as NetworkX, igraph, Gephi, yEd, TinkerPop and APOC write it. */
import sax from "sax";
import type { InputFile } from "../../plan/plan.js";
import { quoted } from "../../util/wording.js";
import { LARGEST_RECORD_BYTES, readText, stopAt } from "../decode.js";
import { parseJson } from "./apoc.js";
import { Elements, UNDIRECTED } from "./elements.js";
import type { GraphSink, Value, Values } from "./graph.js";
import { type Literal, problem, valueOfLiteral } from "./literals.js";

type Attributes = Record<string, string | undefined>;

interface Key {
  name: string;
  domain: string;
  type: string;
  /** APOC's: the type of a list's items. */
  list?: string;
  /** yEd's: it holds a drawing. */
  isDrawing: boolean;
  fallback?: string;
}

interface Open {
  kind: "node" | "edge";
  line: number;
  attributes: Attributes;
  data: Map<Key, string>;
}

const FLOAT = /^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan)$/i;
/** Where a node has a value of its own named `id`. */
const OTHER_ID = "graphml_id";

function literalOf(type: string, text: string): Literal {
  const value = text.trim();
  if (!/^(boolean|int|integer|long|short|byte|float|double)$/.test(type)) return text;
  if (value === "") return null;
  if (type === "boolean" && /^(true|false|0|1)$/i.test(value)) return /^[t1]/i.test(value);
  if (/^(float|double)$/.test(type) && FLOAT.test(value)) return Number(value.replace(/inf(inity)?/i, "Infinity"));
  const isInteger = !/^(boolean|float|double)$/.test(type) && /^[+-]?\d{1,24}$/.test(value);
  return isInteger ? BigInt(value) : problem(`is ${quoted(text)}, which is no ${type}`);
}

function typedValue({ type, list }: Key, text: string): Value | undefined {
  const items = list === undefined ? undefined : parseJson(text);
  if (!Array.isArray(items)) return valueOfLiteral(literalOf(list ? "string" : type, text));
  return valueOfLiteral(items.map((item) => literalOf(`${list}`, `${item}`)));
}

class Graphml {
  private readonly keys = new Map<string | undefined, Key>();
  private readonly open: Open[] = [];
  /** The `data` or `default` element that is open: how deep the parser is inside it, and whether its text counts there. */
  private value?: { key: Key; depth: number; text: string; isLabel?: boolean };
  private lastKey?: Key;
  private idName = "id";

  constructor(
    private readonly elements: Elements,
    private readonly fail: (message: string) => never,
  ) {}

  start(tag: string, attributes: Attributes, line: number): void {
    const { value, elements } = this;
    if (value) {
      value.depth++;
      value.isLabel = /^(Node|Edge)Label$/.test(tag) && value.text.trim() === "";
      if (!value.key.isDrawing)
        elements.notice(`Of the XML inside ${quoted(value.key.name)}, only the text is loaded.`);
    } else if (tag === "node" || tag === "edge") {
      if (this.open.length > 0)
        elements.notice("Nested graphs are loaded as one, with no edge from a node to those inside it.");
      if (attributes.directed === "false") elements.notice(UNDIRECTED);
      this.open.push({ kind: tag, line, attributes, data: new Map() });
    } else if (tag === "data")
      this.value = { key: this.keys.get(attributes.key) ?? this.declare({ id: attributes.key }), depth: 0, text: "" };
    else if (tag === "key") this.lastKey = this.declare(attributes);
    else if (tag === "default" && this.lastKey) this.value = { key: this.lastKey, depth: 0, text: "" };
    else if (tag === "graph" && attributes.edgedefault === "undirected") elements.notice(UNDIRECTED);
    else if (tag === "hyperedge")
      this.fail("a hyperedge has no place in a property graph. Write it as a node with edges.");
    else if (tag === "locator") this.fail("this graph is in another file, which is not opened. Load that file.");
  }

  text(text: string): void {
    const { value } = this;
    if (!value || (value.key.isDrawing && !value.isLabel)) return;
    value.text += text;
    if (value.text.length > LARGEST_RECORD_BYTES) this.fail("this value is over 16 MB, the limit.");
  }

  end(tag: string): void {
    const { value } = this;
    if (value && value.depth > 0) Object.assign(value, { depth: value.depth - 1, isLabel: false });
    else if (value) {
      const [owner, text] = [this.open.at(-1), value.key.isDrawing ? value.text.trim() : value.text];
      if (tag === "default") value.key.fallback = text;
      else if (!value.key.isDrawing || text)
        owner ? owner.data.set(value.key, text) : this.elements.leaveOut(value.key.name);
      this.value = undefined;
    } else if (tag === "node" || tag === "edge") this.emit(this.open.pop() as Open);
  }

  private declare(attributes: Attributes): Key {
    const isDrawing = attributes["yfiles.type"] !== undefined;
    if (isDrawing) this.elements.notice("Of yEd's drawing, only the labels' text is loaded, as label.");
    const name = isDrawing
      ? "label"
      : (attributes["attr.name"] ?? attributes.id ?? this.fail("this value has no key."));
    const [domain, type] = [attributes.for ?? "all", attributes["attr.type"] ?? "string"];
    const key = { name, domain, type, list: attributes["attr.list"], isDrawing };
    this.keys.set(attributes.id, key);
    return key;
  }

  private emit({ kind, line, attributes, data }: Open): void {
    const { elements } = this;
    for (const key of this.keys.values())
      if (key.fallback && (key.domain === kind || key.domain === "all") && !data.has(key)) data.set(key, key.fallback);
    const values: Values = new Map();
    // APOC has the labels and the type as attributes, and may repeat them as data. TinkerPop has keys for them.
    const [attribute, own] = kind === "node" ? ["labels", "labelV"] : ["label", "labelE"];
    let names = attributes[attribute];
    for (const [key, text] of data) {
      const value = typedValue(key, text);
      if (key.name === own) names = text;
      else if (value && !(key.name === attribute && text === attributes[attribute])) values.set(key.name, value);
    }
    const needed = (name: string): string =>
      attributes[name] ?? this.fail(`the ${kind} on line ${line} has no ${name}.`);
    if (kind === "edge") {
      if (attributes.id !== undefined && !values.has("id")) values.set("id", ["STRING", attributes.id]);
      elements.edge(line, needed("source"), needed("target"), values, names || undefined);
      return;
    }
    const labels = names?.startsWith(":") ? names.split(":").filter(Boolean) : names ? [names] : [];
    elements.node(line, needed("id"), [this.idNameFor(values), ["STRING", needed("id")]], values, labels);
  }

  /** It is the same for all nodes, so it is settled by the keys that are declared before the first. */
  private idNameFor(values: Values): string {
    if (
      this.lastKey &&
      [...this.keys.values()].some(({ name, domain }) => name === "id" && /^(node|all)$/.test(domain))
    ) {
      this.idName = OTHER_ID;
      this.elements.notice(`The nodes have a value named id, so their ids in the file are stored as ${OTHER_ID}.`);
    }
    this.lastKey = undefined;
    return values.has(this.idName)
      ? this.fail(`this node has a value named ${this.idName}. Declare its key before the graph.`)
      : this.idName;
  }
}

/** Returns the number of lines. The parser knows only XML's five entities, and follows no DTD. */
export async function readGraphml(file: InputFile, sink: GraphSink): Promise<number> {
  const parser = sax.parser(true, { strictEntities: true, position: true } as sax.SAXOptions);
  const fail = (message: string): never => stopAt(file, parser.line + 1, message);
  const [graph, local] = [
    new Graphml(new Elements(sink), fail),
    (tag: string): string => tag.slice(tag.indexOf(":") + 1),
  ];
  let isFirst = true;
  parser.onerror = ({ message }) =>
    fail(`this is not well-formed XML (${message.split("\n", 1)}). Is the file cut short?`);
  parser.ondoctype = (text) =>
    text.includes("<!ENTITY") &&
    fail("this file declares XML entities, which are not expanded. Write their text in place.");
  parser.onopentag = ({ name, attributes }) => {
    if (isFirst && local(name) !== "graphml") fail(`this is not GraphML, since it starts with <${name}>.`);
    isFirst = false;
    graph.start(local(name), attributes as Attributes, parser.line + 1);
  };
  parser.onclosetag = (name) => graph.end(local(name));
  parser.ontext = parser.oncdata = (text) => graph.text(text);
  // XML has a line end as one line feed, however it is written.
  let endedInCr = false;
  for await (const text of readText(file)) {
    parser.write((endedInCr ? text.replace(/^\n/, "") : text).replace(/\r\n?/g, "\n"));
    endedInCr = text.endsWith("\r");
  }
  const lines = parser.line + 1;
  parser.close();
  return lines;
}
