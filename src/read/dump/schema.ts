/** The statements of a dump that make and drop indexes and constraints, in Neo4j's words or in Memgraph's. */
import type { Index } from "../../plan/plan.js";
import type { GraphSink } from "./graph.js";
import type { Literal, Tokens } from "./literals.js";

const KINDS = ["RANGE", "BTREE", "TEXT", "POINT", "FULLTEXT", "VECTOR", "LOOKUP", "GLOBAL"];

/** `n.a`, `(n.a, n.b)`, `[n.a]` or `(a, b)`. */
function readProperties(tokens: Tokens): string[] {
  const property = (): string => {
    const first = tokens.name();
    return tokens.takes(".") ? tokens.name() : first;
  };
  if (tokens.takes("(")) return tokens.until(")", property);
  if (tokens.takes("[")) return tokens.until("]", property);
  const properties = [property()];
  while (tokens.takes(",")) properties.push(property());
  return properties;
}

/** `(n:Label)`, `()-[r:TYPE]-()` or `:Label`. Nothing, for several. */
function readOwner(tokens: Tokens, isOfEdges: boolean): Pick<Index, "on" | "name"> | undefined {
  const isPattern = tokens.takes("(");
  const isOnType = isPattern && tokens.takes(")");
  if (isOnType) for (const symbol of "-[") tokens.expect(symbol);
  if (isPattern) tokens.maybeName();
  tokens.expect(":");
  const name = tokens.name();
  if ("|&".includes(tokens.peek() || " ")) return undefined;
  for (const symbol of isOnType ? "]->()" : isPattern ? ")" : "")
    symbol === ">" ? tokens.takes(symbol) : tokens.expect(symbol);
  return { on: isOnType || isOfEdges ? "type" : "label", name };
}

function vectorSettings(options: Literal): Pick<Index, "dimensions" | "similarity"> {
  const outer = options instanceof Map ? options : new Map();
  const config: Map<string, Literal> = outer.get("indexConfig") ?? outer;
  const metric = `${config.get("vector.similarity_function") ?? config.get("metric") ?? (outer.has("dimension") ? "l2sq" : "cos")}`;
  const similarity = /^cos/i.test(metric) ? "cosine" : /^(euclidean|l2sq)$/i.test(metric) ? "euclidean" : undefined;
  return { dimensions: Number(config.get("vector.dimensions") ?? config.get("dimension")) || undefined, similarity };
}

/** Nothing, for one that graphfold cannot make. */
function readDefinition(
  tokens: Tokens,
  word: string | undefined,
  isOfEdges: boolean,
  isConstraint: boolean,
): Omit<Index, "title"> | undefined {
  const owner = word === "LOOKUP" || word === "GLOBAL" ? undefined : readOwner(tokens, isOfEdges);
  const isNeo4js = ["ON", "REQUIRE", "ASSERT"].some((each) => tokens.takesWords(each));
  tokens.takesWords("EACH");
  if (!owner || tokens.takesWords("EXISTS") || !tokens.peek()) return undefined;
  const properties = readProperties(tokens);
  if (isConstraint) {
    const isUnique = [["UNIQUE"], ["KEY"]].some((end) =>
      [[], ["NODE"], ["RELATIONSHIP"], ["REL"]].some((of) => tokens.takesWords("IS", ...of, ...end)),
    );
    return isUnique ? { ...owner, properties, unique: true } : undefined;
  }
  // Memgraph's text index is a full-text one.
  const kind =
    word === "TEXT" && !isNeo4js
      ? "fulltext"
      : /RANGE|BTREE/.test(word ?? "RANGE")
        ? undefined
        : (word?.toLowerCase() as Index["kind"]);
  const options = tokens.takesWords("OPTIONS") || tokens.takesWords("WITH", "CONFIG") ? tokens.literal() : null;
  const vector = kind === "vector" ? vectorSettings(options) : undefined;
  return vector && !(vector.dimensions && vector.similarity)
    ? undefined
    : { ...owner, properties, unique: false, kind, ...vector };
}

/** Returns false, and takes no token, if the statement is of another kind. `shown` is for a notice. */
export function readSchemaStatement(tokens: Tokens, sink: GraphSink, shown: string): boolean {
  const start = tokens.offset;
  const verb = ["CREATE", "DROP"].find((word) => tokens.takesWords(word));
  const [kind, isOfEdges] = [KINDS.find((word) => tokens.takesWords(word)), tokens.takesWords("EDGE")];
  const what = verb && ["INDEX", "CONSTRAINT"].find((word) => tokens.takesWords(word));
  if (!what) {
    tokens.offset = start;
    return false;
  }
  const reachesOwner = (): boolean => {
    tokens.takesWords("IF", "NOT", "EXISTS");
    return tokens.takesWords("FOR") || tokens.takesWords("ON");
  };
  const title = reachesOwner() ? undefined : tokens.name();
  if (title !== undefined && verb === "DROP") sink.dropIndex((index) => index.title === title);
  else {
    if (title !== undefined && !reachesOwner()) tokens.fail("FOR or ON");
    const isOnLabelAlone = /ON\s*:(`[^`]*`|\w+)\s*$/i.test(shown) && !kind;
    const found = readDefinition(tokens, kind, isOfEdges, what === "CONSTRAINT");
    if (verb === "DROP")
      sink.dropIndex(
        ({ name, properties, unique }) =>
          name === found?.name && `${properties}` === `${found.properties}` && unique === found.unique,
      );
    else if (found) sink.index({ ...found, title });
    else if (kind !== "LOOKUP" && !isOnLabelAlone) sink.notice(`This is not made, so run it yourself: ${shown}`);
  }
  return true;
}
