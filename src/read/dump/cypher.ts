/** Scripts of Cypher that only create: Memgraph's DUMP DATABASE, APOC's exports, and plain ones. Nothing is executed. */
import type { InputFile } from "../../plan/plan.js";
import { refuse } from "../../util/errors.js";
import { quoted, shortened } from "../../util/wording.js";
import { countLineEnds, LARGEST_RECORD_BYTES, readText, stopAt } from "../decode.js";
import type { GraphSink, NodeReference } from "./graph.js";
import { endOfString, type Literal, Tokens, Unexpected, valuesOf } from "./literals.js";
import { readSchemaStatement } from "./schema.js";

/** A literal, or a path into the row of an UNWIND. */
type Term = (row: Literal) => Literal;

interface Element {
  line: number;
  names: string[];
  entries: [string, Term][];
  /** From `SET x += …`. */
  maps: Term[];
  isMatched?: boolean;
  ends?: [Element, Element];
}

/** Lines of cypher-shell and neo4j-shell, which need no semicolon. */
const SHELL_LINE = /(?:\s|\/\/.*)*(?::(?:begin|commit)|begin|commit|schema await)[ \t]*(?=[\r\n;])/iy;
const PARAMETER_LINE = /\s*:param\s.*(?=[\r\n])/iy;
const BOUNDARY = /[;'"`]|\/[/*]/g;
const HELPERS = {
  labels: ["__mg_vertex__", "UNIQUE IMPORT LABEL"],
  properties: ["__mg_id__", "UNIQUE IMPORT ID", "UNIQUE IMPORT ID REL"],
};

/** Where the statement that begins at `start` ends. Nothing, if more text is needed to tell. */
function endOfStatement(text: string, start: number): number | undefined {
  for (const line of [SHELL_LINE, PARAMETER_LINE]) {
    line.lastIndex = start;
    if (line.test(text)) return line.lastIndex;
  }
  for (BOUNDARY.lastIndex = start; ; ) {
    const { 0: mark, index = 0 } = BOUNDARY.exec(text) ?? { 0: undefined };
    if (mark === undefined || mark === ";") return mark && index;
    const end =
      mark.length === 1 ? endOfString(text, index, mark) : text.indexOf(mark === "//" ? "\n" : "*/", index + 2);
    if (end === undefined || end < 0) return undefined;
    BOUNDARY.lastIndex = end + (mark === "/*" ? 2 : 1);
  }
}

class Statement {
  private readonly tokens: Tokens;
  private readonly variables = new Map<string, Element>();
  private readonly created: Element[] = [];
  private counted = 0;
  private rowName?: string;

  constructor(
    private readonly text: string,
    private line: number,
    private readonly script: Script,
  ) {
    this.tokens = new Tokens(text);
  }

  lineAt(offset: number): number {
    if (offset > this.counted) this.line += countLineEnds(this.text.slice(this.counted, offset));
    this.counted = Math.max(this.counted, offset);
    return this.line;
  }

  read(): void {
    const { tokens, script, text } = this;
    if (
      !tokens.peek() ||
      /^(:?begin|:?commit|schema await|CALL db\.awaitIndexes\(\d*\))\s*$/i.test(
        text.slice(tokens.offset, tokens.offset + 40),
      )
    )
      return;
    if (tokens.takes(":param")) {
      const name = tokens.name();
      tokens.expect("=>");
      script.parameters.set(name, tokens.literal());
      return;
    }
    if (readSchemaStatement(tokens, script.sink, shortened(text.slice(tokens.offset).trim(), 300))) return;
    const rows = tokens.takesWords("UNWIND") ? this.readUnwind() : [null];
    while (tokens.takesWords("MATCH")) this.readMatch();
    if (this.readsCleanUp()) return;
    do {
      if (tokens.takesWords("SET")) this.readSet();
      else if (tokens.takesWords("CREATE")) this.readCreate();
      // What a statement returns changes nothing.
      else if (this.created.length > 0 && tokens.takesWords("RETURN")) break;
      else tokens.fail("CREATE");
    } while (tokens.peek());
    for (const row of rows) this.emit(row);
  }

  private readUnwind(): Literal[] {
    const { tokens } = this;
    const rows = tokens.takes("$") ? this.script.parameters.get(tokens.name()) : tokens.literal();
    if (!Array.isArray(rows)) tokens.fail("a list before this");
    tokens.expectWords("AS");
    this.rowName = tokens.name();
    return rows as Literal[];
  }

  private readTerm(): Term {
    const { tokens, rowName } = this;
    const start = tokens.offset;
    if (rowName === undefined || tokens.maybeName() !== rowName) {
      tokens.offset = start;
      const literal = tokens.literal();
      return () => literal;
    }
    const path: string[] = [];
    while (tokens.takes(".")) path.push(tokens.name());
    return (row) => path.reduce<Literal>((value, key) => (value instanceof Map ? (value.get(key) ?? null) : null), row);
  }

  /** What is inside the brackets of a node or a relationship. */
  private readElement(closing: string): [element: Element, isNew: boolean] {
    const { tokens, variables } = this;
    const variable = tokens.maybeName();
    const known = variable === undefined ? undefined : variables.get(variable);
    const element: Element = known ?? { line: this.lineAt(tokens.offset), names: [], entries: [], maps: [] };
    while (!known && tokens.takes(":")) element.names.push(tokens.name());
    if (!known && tokens.takes("{")) element.entries = tokens.until("}", () => [tokens.key(), this.readTerm()]);
    tokens.expect(closing);
    if (variable !== undefined) variables.set(variable, element);
    return [element, !known];
  }

  private readVariable(isMatched: boolean): Element {
    const element = this.variables.get(this.tokens.name());
    return element && Boolean(element.isMatched) === isMatched
      ? element
      : this.tokens.fail(`a variable that was ${isMatched ? "matched" : "created"} before this`);
  }

  private readMatch(): void {
    const { tokens } = this;
    do {
      tokens.expect("(");
      this.readElement(")")[0].isMatched = true;
    } while (tokens.takes(","));
    if (!tokens.takesWords("WHERE")) return;
    do {
      const { entries } = this.readVariable(true);
      tokens.expect(".");
      const name = tokens.name();
      tokens.expect("=");
      entries.push([name, this.readTerm()]);
    } while (tokens.takesWords("AND"));
  }

  /** A dump ends by taking its own label and ids off everything. */
  private readsCleanUp(): boolean {
    const rest = this.text.slice(this.tokens.offset);
    if (!/^\s*(-.*?)?(WITH \w+ LIMIT \d+\s+)?REMOVE\b/is.test(rest.slice(0, 200))) return false;
    const removed = [...rest.slice(rest.search(/REMOVE/i)).matchAll(/\w+([:.])(?:`([^`]*)`|(\w+))/g)];
    return (
      removed.length > 0 &&
      removed.every(([, mark, quotedName, name]) =>
        HELPERS[mark === ":" ? "labels" : "properties"].includes(`${quotedName ?? name}`),
      )
    );
  }

  private readNode(): Element {
    this.tokens.expect("(");
    const [node, isNew] = this.readElement(")");
    if (!isNew) return node;
    // How many would be made depends on what is matched.
    if ([...this.variables.values()].some(({ isMatched }) => isMatched))
      this.tokens.fail("only relationships between matched nodes before this");
    this.created.push(node);
    return node;
  }

  private readCreate(): void {
    const { tokens } = this;
    do {
      for (let node = this.readNode(); tokens.peek() === "-" || tokens.peek() === "<"; ) {
        const isBack = tokens.takes("<");
        for (const symbol of "-[") tokens.expect(symbol);
        const [edge] = this.readElement("]");
        if (edge.names.length !== 1 || edge.ends) tokens.fail("one type before this");
        for (const symbol of isBack ? "-" : "->") tokens.expect(symbol);
        const next = this.readNode();
        for (const end of [node, next])
          if (end.isMatched && end.entries.length === 0) tokens.fail("a key for each matched node before this");
        edge.ends = isBack ? [next, node] : [node, next];
        this.created.push(edge);
        node = next;
      }
    } while (tokens.takes(","));
  }

  private readSet(): void {
    const { tokens } = this;
    do {
      const element = this.readVariable(false);
      if (tokens.takes("+=")) element.maps.push(this.readTerm());
      else if (tokens.takes(".")) {
        const name = tokens.name();
        tokens.expect("=");
        const term = this.readTerm();
        element.maps.push((row) => new Map([[name, term(row)]]));
      } else if (element.ends || tokens.peek() !== ":") tokens.fail("+=, a property or a label");
      while (!element.ends && tokens.takes(":")) element.names.push(tokens.name());
    } while (tokens.takes(","));
  }

  private emit(row: Literal): void {
    const { script } = this;
    const ids = new Map<Element, string>();
    const valuesIn = ({ entries, maps }: Element): ReturnType<typeof valuesOf> => {
      const more = maps.flatMap((term) => {
        const map = term(row);
        return map instanceof Map ? [...map] : map === null ? [] : this.tokens.fail("a map after +=");
      });
      return valuesOf(new Map([...entries.map(([name, term]): [string, Literal] => [name, term(row)]), ...more]));
    };
    const referenceTo = (node: Element): NodeReference =>
      ids.get(node) ?? { labels: node.names, values: valuesIn(node) };
    for (const element of this.created) {
      const { line, names, ends } = element;
      if (ends) script.sink.edge(line, `${names[0]}`, referenceTo(ends[0]), referenceTo(ends[1]), valuesIn(element));
      else script.sink.node(line, ids.set(element, script.newId()).get(element) as string, names, valuesIn(element));
    }
  }
}

interface Script {
  sink: GraphSink;
  parameters: Map<string, Literal>;
  newId(): string;
}

/** Returns the number of lines. */
export async function readCypher(file: InputFile, sink: GraphSink): Promise<number> {
  let [rest, line, nodes] = ["", 1, 0];
  const script: Script = { sink, parameters: new Map(), newId: () => `${file.name}#${nodes++}` };
  for (const kind of ["labels", "properties"] as const) for (const name of HELPERS[kind]) sink.helper(kind, name);
  const read = (text: string): void => {
    const statement = new Statement(text, line, script);
    try {
      statement.read();
    } catch (error) {
      if (!(error instanceof Unexpected)) throw error;
      const found = quoted(text.slice(error.offset, error.offset + 40).trim());
      refuse(
        `${file.name}:${statement.lineAt(error.offset)}: expected ${error.message}, and found ${found}. A dump is read as data, so it may only create nodes and relationships with literal values, indexes and constraints.`,
      );
    }
    line = statement.lineAt(text.length);
  };
  let searched = 0;
  const readWhole = (): void => {
    let start = 0;
    for (let end = endOfStatement(rest, 0); end !== undefined; end = endOfStatement(rest, start)) {
      read(rest.slice(start, end));
      start = rest[end] === ";" ? end + 1 : end;
    }
    rest = rest.slice(start);
    searched = rest.length;
  };
  for await (const text of readText(file)) {
    rest += text;
    // A long statement would otherwise be searched again for each of its pieces.
    if (rest.length > 2 * searched) readWhole();
    if (searched > LARGEST_RECORD_BYTES)
      stopAt(file, line, "this statement is over 16 MB, the limit. Is a quote left unclosed?");
  }
  rest += "\n";
  readWhole();
  read(rest);
  return line;
}
