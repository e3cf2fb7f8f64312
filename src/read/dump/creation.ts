/** A statement that makes nodes and relationships: UNWIND and MATCH, then CREATE, MERGE and SET, and after WITH more of those. */
import { APOC_HELPER, type GraphSink, MEMGRAPH_HELPER, type NodePattern, type NodeReference } from "./graph.js";
import { type Literal, problem, valueOfLiteral, valuesOf } from "./literals.js";
import type { Tokens } from "./tokens.js";

/** A literal, or a path into the row of an UNWIND. */
type Term = (row: Literal) => Literal;

interface Element {
  line: number;
  names: string[];
  /** Those inside the brackets, and for a matched node those of WHERE. */
  entries: Map<string, Term>;
  /** From SET. */
  moreNames: string[];
  maps: Term[];
  clause: "MATCH" | "CREATE" | "MERGE";
  isEdge: boolean;
  ends?: [Element, Element];
  /** How many elements were created before it. */
  after: number;
}

export interface Script {
  sink: GraphSink;
  parameters: Map<string, Literal>;
  newId(): string;
}

function fieldOf(value: Literal, key: string): Literal {
  if (value instanceof Map) return value.get(key) ?? null;
  return value === null ? null : problem("is a field of a value that is no map");
}

function patternOf({ names, entries }: Element, row: Literal): NodePattern {
  const keys: NodePattern["keys"] = new Map();
  for (const [name, term] of entries) keys.set(name, valueOfLiteral(term(row)));
  return { labels: names, keys };
}

export class Creation {
  readonly rows: Literal[];
  readonly created: Element[] = [];
  /** Whether the statement reads as whole with no semicolon: it ends in RETURN, or has CREATE and MATCH alone. */
  looksWhole = true;
  /** It makes something once for each row that its patterns find, and not only edges between those. */
  private needsOneMatch = false;
  private variables = new Map<string, Element>();
  private readonly matched: Element[] = [];
  private rowName?: string;

  constructor(
    private readonly tokens: Tokens,
    private readonly script: Script,
    private readonly currentLine: () => number,
  ) {
    this.rows = tokens.takesWords("UNWIND") ? this.readUnwind() : [null];
    while (tokens.takesWords("MATCH")) this.readMatch();
    do this.readClause();
    while (tokens.peek());
    const ends = new Set(this.created.flatMap((element) => element.ends ?? []));
    if (this.created.length === 0) tokens.fail("CREATE");
    if (this.matched.some(({ entries }) => entries.size === 0)) tokens.fail("a key for each matched node before this");
    this.needsOneMatch ||= this.matched.some((node) => !ends.has(node));
  }

  emit(row: Literal): void {
    const { sink } = this.script;
    const references = new Map<Element, NodeReference>(this.matched.map((node) => [node, patternOf(node, row)]));
    const singles = this.needsOneMatch ? this.matched : [];
    for (const [index, element] of this.created.entries()) {
      for (const node of singles) if (node.after === index) sink.expectOne(node.line, patternOf(node, row));
      const { line, names, moreNames, ends, clause } = element;
      const values = valuesOf(this.propertiesOf(element, row));
      const merged = clause === "MERGE" ? patternOf(element, row) : undefined;
      for (const [name, key] of merged?.keys ?? [])
        if (!key) values.set(name, { problem: "is null, which MERGE does not take" });
      if (ends) {
        const [source, target] = ends.map((end) => references.get(end)) as [NodeReference, NodeReference];
        sink.edge(line, `${names[0]}`, source, target, values, merged && `${[...merged.keys.values()]}`);
        continue;
      }
      const helper = [MEMGRAPH_HELPER.id, APOC_HELPER.id].find((name) => Array.isArray(values.get(name)));
      const id = helper ? `${helper} ${(values.get(helper) as unknown[])[1]}` : this.script.newId();
      references.set(element, id);
      sink.node(line, id, [...names, ...moreNames], values, merged);
    }
    // The statement's edges would also end at any new node that fits a pattern, although the MATCH came before that.
    for (const node of singles)
      sink.expectOne(Math.max(node.line, this.created.at(-1)?.line ?? 0), patternOf(node, row));
  }

  private propertiesOf({ entries, maps }: Element, row: Literal): Map<string, Literal> {
    const properties = new Map<string, Literal>();
    for (const [name, term] of entries) properties.set(name, term(row));
    for (const term of maps) {
      const map = term(row) ?? new Map();
      if (!(map instanceof Map)) return this.tokens.fail("a map after +=, before this");
      for (const [name, value] of map) properties.set(name, value);
    }
    return properties;
  }

  private readClause(): void {
    const { tokens, created } = this;
    const isMerged = created.at(-1)?.clause === "MERGE";
    if (tokens.takesWords("CREATE")) {
      do this.readPath("CREATE");
      while (tokens.takes(","));
    } else if (tokens.takesWords("SET") || (isMerged && tokens.takesWords("ON", "CREATE", "SET"))) this.readSet();
    else if (tokens.takesWords("MERGE")) this.readMerge();
    else if (tokens.takesWords("WITH")) this.readWith();
    else if (created.length > 0 && tokens.takesWords("RETURN")) {
      // What a statement returns changes nothing.
      tokens.skipToEnd();
      this.looksWhole = true;
    } else tokens.fail("CREATE");
  }

  /** It passes variables on, and may be followed by MATCH. */
  private readWith(): void {
    const { tokens, variables } = this;
    if (this.created.length > 0 && tokens.effectOfRest() === "reads") {
      this.looksWhole = true;
      tokens.offset = tokens.text.length;
      return;
    }
    this.variables = new Map();
    const passed: string[] = [];
    do {
      if (tokens.takes("*")) {
        for (const entry of variables) this.variables.set(...entry);
        passed.push(`${this.rowName}`);
      } else passed.push(this.readProjection(variables));
    } while (tokens.takes(","));
    if (this.rowName !== undefined && !passed.includes(this.rowName)) this.rowName = "";
    while (tokens.takesWords("MATCH")) this.readMatch();
    this.needsOneMatch = true;
  }

  /** One item of a WITH: a variable, or a literal or a count that only keeps the statement going. Returns its name. */
  private readProjection(before: Map<string, Element>): string {
    const { tokens } = this;
    const [start, name] = [tokens.offset, tokens.maybeName()];
    const element = before.get(name ?? "\0");
    if (name !== undefined && name === this.rowName) return name;
    if (element) {
      const alias = tokens.takesWords("AS") ? tokens.name() : `${name}`;
      this.variables.set(alias, element);
      return alias;
    }
    // A count makes one row of the many that an UNWIND gives.
    if (name?.toLowerCase() === "count" && this.rowName === undefined)
      for (const symbol of "(*)") tokens.expect(symbol);
    else {
      tokens.offset = start;
      tokens.literal();
    }
    tokens.expectWords("AS");
    return `\0${tokens.name()}`;
  }

  private readUnwind(): Literal[] {
    const { tokens } = this;
    const rows = tokens.takes("$") ? this.script.parameters.get(tokens.name()) : tokens.literal();
    if (!Array.isArray(rows)) return tokens.fail("a list before this");
    tokens.expectWords("AS");
    this.rowName = tokens.name();
    this.looksWhole = false;
    return rows;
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
    return (row) => path.reduce(fieldOf, row);
  }

  /** What is inside the brackets of a node or a relationship. */
  private readElement(clause: Element["clause"], isEdge: boolean): Element {
    const { tokens, variables } = this;
    const variable = tokens.maybeName();
    let element = variable === undefined ? undefined : variables.get(variable);
    if (element && (isEdge || element.isEdge)) tokens.fail("a new variable before this");
    if (!element) {
      element = {
        line: this.currentLine(),
        names: [],
        entries: new Map(),
        moreNames: [],
        maps: [],
        clause,
        isEdge,
        after: this.created.length,
      };
      while (tokens.takes(":")) element.names.push(tokens.name());
      if (tokens.takes("{")) element.entries = new Map(tokens.until("}", () => [tokens.key(), this.readTerm()]));
      if (variable !== undefined) variables.set(variable, element);
      if (!isEdge) (clause === "MATCH" ? this.matched : this.created).push(element);
      this.needsOneMatch ||= !isEdge && clause !== "MATCH" && this.matched.length > 0;
    }
    tokens.expect(isEdge ? "]" : ")");
    return element;
  }

  private readNode(clause: Element["clause"]): Element {
    this.tokens.expect("(");
    return this.readElement(clause, false);
  }

  private readVariable(isMatched: boolean): Element {
    const element = this.variables.get(this.tokens.name());
    return element && (element.clause === "MATCH") === isMatched
      ? element
      : this.tokens.fail(`a variable that was ${isMatched ? "matched" : "created"} before this`);
  }

  private readMatch(): void {
    const { tokens } = this;
    do this.readNode("MATCH");
    while (tokens.takes(","));
    if (!tokens.takesWords("WHERE")) return;
    do {
      const { entries } = this.readVariable(true);
      tokens.expect(".");
      const name = tokens.name();
      if (entries.has(name)) tokens.fail("one condition on a property before this");
      tokens.expect("=");
      entries.set(name, this.readTerm());
    } while (tokens.takesWords("AND"));
  }

  private readPath(clause: Element["clause"]): void {
    const { tokens, created } = this;
    const before = created.length;
    for (let node = this.readNode(clause); tokens.peek() === "-" || tokens.peek() === "<"; ) {
      const isBack = tokens.takes("<");
      for (const symbol of "-[") tokens.expect(symbol);
      const edge = this.readElement(clause, true);
      if (edge.names.length !== 1) tokens.fail("one type before this");
      for (const symbol of isBack ? "-" : "->") tokens.expect(symbol);
      const next = this.readNode(clause);
      edge.ends = isBack ? [next, node] : [node, next];
      created.push(edge);
      node = next;
    }
    if (created.length === before) tokens.fail("a relationship");
  }

  /** Only the two forms that APOC writes. Each is a CREATE as long as it finds nothing, which is checked later. */
  private readMerge(): void {
    const { tokens, created } = this;
    const before = created.length;
    this.readPath("MERGE");
    this.looksWhole = false;
    const [{ isEdge, entries }, more] = created.slice(before) as [Element, Element?];
    const isSupported = isEdge ? [...entries.keys()].every((name) => name === APOC_HELPER.edgeId) : entries.size > 0;
    if (more || !isSupported)
      tokens.fail("a MERGE of one node by its key, or of one relationship with no properties, before this");
  }

  private readSet(): void {
    const { tokens } = this;
    this.looksWhole = false;
    do {
      const element = this.readVariable(false);
      // To an element that has no properties yet, = does what += does.
      const isEmpty = element.entries.size + element.maps.length === 0;
      if (tokens.takes("+=") || (isEmpty && tokens.takes("="))) element.maps.push(this.readTerm());
      else if (tokens.takes(".")) {
        const name = tokens.name();
        tokens.expect("=");
        const term = this.readTerm();
        element.maps.push((row) => new Map([[name, term(row)]]));
      } else if (element.isEdge || tokens.peek() !== ":") tokens.fail("+=, a property or a label");
      while (!element.isEdge && tokens.takes(":")) element.moreNames.push(tokens.name());
    } while (tokens.takes(","));
  }
}
