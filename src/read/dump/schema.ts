/** The statements of a dump that make no data: indexes and constraints, in Neo4j's words or in Memgraph's, and the like. */
import type { Index } from "../../plan/plan.js";
import { printable, shortened } from "../../util/wording.js";
import type { GraphSink } from "./graph.js";
import type { Literal } from "./literals.js";
import { type Tokens, Unexpected } from "./tokens.js";

const KINDS = ["RANGE", "BTREE", "TEXT", "POINT", "FULLTEXT", "VECTOR", "LOOKUP", "GLOBAL"];
/** What else DUMP DATABASE writes, apart from triggers. */
const MEMGRAPH_STATEMENTS = [
  ["CREATE", "ENUM"],
  ["ENABLE", "TTL"],
  ["SET", "DESCRIPTION", "ON"],
];
/** The last two only say how much memory Memgraph sets aside. */
const VECTOR_SETTINGS = [
  "vector.dimensions",
  "vector.similarity_function",
  "dimension",
  "metric",
  "capacity",
  "resize_coefficient",
];

interface Definition {
  index: Index;
  /** What the statement asks for beyond `index`. */
  lacks?: string;
}

/** `n.a`, `(n.a, n.b)` or `[n.a]`, or with no variable `(a, b)`. There `m.k` is a path into a map, and fails. */
function readProperties(tokens: Tokens, hasVariable: boolean): string[] {
  const property = (): string => {
    if (hasVariable) {
      tokens.name();
      tokens.expect(".");
    }
    return tokens.name();
  };
  if (tokens.takes("(")) return tokens.until(")", property);
  if (tokens.takes("[")) return tokens.until("]", property);
  const properties = [property()];
  while (tokens.takes(",")) properties.push(property());
  return properties;
}

/** `(n:Label)`, `()-[r:TYPE]-()` or `:Label`. */
function readOwner(tokens: Tokens, isOfEdges: boolean): Pick<Index, "on" | "name"> & { hasVariable: boolean } {
  const hasVariable = tokens.takes("(");
  const isOnType = hasVariable && tokens.takes(")");
  if (isOnType) for (const symbol of "-[") tokens.expect(symbol);
  if (hasVariable) tokens.maybeName();
  tokens.expect(":");
  const name = tokens.name();
  for (const symbol of isOnType ? "]->()" : hasVariable ? ")" : "")
    symbol === ">" ? tokens.takes(symbol) : tokens.expect(symbol);
  return { on: isOnType || isOfEdges ? "type" : "label", name, hasVariable };
}

function readOptions(tokens: Tokens): Map<string, Literal> {
  const options = tokens.takesWords("OPTIONS") || tokens.takesWords("WITH", "CONFIG") ? tokens.literal() : new Map();
  const config = options instanceof Map ? (options.get("indexConfig") ?? options) : undefined;
  return config instanceof Map ? config : tokens.fail("a map");
}

function vectorSettings(tokens: Tokens, options: Map<string, Literal>): Pick<Index, "dimensions" | "similarity"> {
  const metric = `${options.get("vector.similarity_function") ?? options.get("metric") ?? (options.has("dimension") ? "l2sq" : "cos")}`;
  const similarity = /^cos/i.test(metric) ? "cosine" : /^(euclidean|l2sq)$/i.test(metric) ? "euclidean" : undefined;
  const dimensions = Number(options.get("vector.dimensions") ?? options.get("dimension"));
  return Number.isSafeInteger(dimensions) && dimensions > 0 && similarity
    ? { dimensions, similarity }
    : tokens.fail("dimensions and a similarity");
}

/** From after FOR or ON to the statement's end. It fails on what graphfold cannot make. */
function readDefinition(tokens: Tokens, word: string | undefined, isOfEdges: boolean, unique: boolean): Definition {
  const { hasVariable, ...owner } = readOwner(tokens, isOfEdges);
  if (!hasVariable && !word && !unique && !tokens.peek()) return { index: { ...owner, properties: [], unique } };
  if (hasVariable && !["ON", "REQUIRE", "ASSERT"].some((each) => tokens.takesWords(each))) tokens.fail("ON");
  if (word === "FULLTEXT") tokens.takesWords("EACH");
  const properties = readProperties(tokens, hasVariable);
  if (properties.length === 0) tokens.fail("a property");
  const takesRule = (rule: string): boolean =>
    [[], ["NODE"], ["RELATIONSHIP"], ["REL"]].some((of) => tokens.takesWords("IS", ...of, rule));
  const isKey = unique && takesRule("KEY");
  if (unique && !isKey && !takesRule("UNIQUE")) tokens.fail("IS UNIQUE");
  const options = readOptions(tokens);
  tokens.expectEnd();
  // Memgraph's text index is a full-text one.
  const named = word === "TEXT" && !hasVariable ? "fulltext" : word?.toLowerCase();
  const kind = named === "range" || named === "btree" ? undefined : (named as Index["kind"]);
  const isKept = ([name, value]: [string, Literal]): boolean =>
    kind === "vector" && (VECTOR_SETTINGS.includes(name) || (name === "scalar_kind" && value === "f32"));
  const lost = [...options].filter((option) => !isKept(option)).map(([name]) => name);
  return {
    index: { ...owner, properties, unique, kind, ...(kind === "vector" && vectorSettings(tokens, options)) },
    lacks: isKey ? "its rule that the properties exist" : lost.length > 0 ? `its setting of ${lost[0]}` : undefined,
  };
}

/** Nothing, for an index or a constraint that graphfold cannot make. */
function readIndex(
  tokens: Tokens,
  kind: string | undefined,
  isOfEdges: boolean,
  unique: boolean,
): Definition | undefined {
  const start = tokens.offset;
  const reachesOwner = (): boolean => {
    tokens.takesWords("IF", "NOT", "EXISTS");
    return tokens.takesWords("FOR") || tokens.takesWords("ON");
  };
  try {
    const title = reachesOwner() ? undefined : tokens.name();
    if (title !== undefined && !reachesOwner()) tokens.fail("FOR or ON");
    const definition = readDefinition(tokens, kind, isOfEdges, unique);
    return { ...definition, index: { ...definition.index, title } };
  } catch (error) {
    if (!(error instanceof Unexpected)) throw error;
    tokens.offset = start;
    tokens.skipToEnd();
    return undefined;
  }
}

/** Returns false, and takes no token, if the statement is of another kind. `opening` is its text, for a notice. */
export function readSchemaStatement(tokens: Tokens, sink: GraphSink, opening: string): boolean {
  const start = tokens.offset;
  const notice = (message: string): void =>
    sink.event({ kind: "notice", message: printable(`${message}: ${shortened(opening, 300)}`) });
  const leaveOut = (): void => notice("This is not made, so run it yourself");
  const isTrigger = tokens.takesWords("CREATE", "TRIGGER");
  if (isTrigger || MEMGRAPH_STATEMENTS.some((words) => tokens.takesWords(...words))) {
    // A trigger holds a statement of its own.
    if (!isTrigger) tokens.skipToEnd();
    leaveOut();
    return true;
  }
  const verb = ["CREATE", "DROP"].find((word) => tokens.takesWords(word));
  const [kind, isOfEdges] = [verb && KINDS.find((word) => tokens.takesWords(word)), tokens.takesWords("EDGE")];
  const what = verb && ["INDEX", "CONSTRAINT"].find((word) => tokens.takesWords(word));
  if (!what) {
    tokens.offset = start;
    return false;
  }
  const afterWords = tokens.offset;
  const title = tokens.maybeName();
  tokens.offset = afterWords;
  const { index, lacks } = readIndex(tokens, kind, isOfEdges, what === "CONSTRAINT") ?? {};
  if (verb === "DROP") sink.event({ kind: "drop", which: index ?? title ?? "" });
  else if (index) {
    sink.event({ kind: "index", index });
    if (lacks) notice(`This is made without ${lacks}`);
  }
  // Every Neo4j database starts with its lookup indexes.
  else if (kind !== "LOOKUP") leaveOut();
  return true;
}
