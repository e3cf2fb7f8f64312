/** Scripts of Cypher that only create: Memgraph's DUMP DATABASE, APOC's exports, and plain ones. Nothing is executed. */
import type { InputFile } from "../../plan/plan.js";
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";
import { countLineEnds } from "../decode.js";
import { Creation, type Script } from "./creation.js";
import { APOC_HELPER, type GraphSink, HELPERS, MEMGRAPH_HELPER } from "./graph.js";
import type { Literal } from "./literals.js";
import { readSchemaStatement } from "./schema.js";
import { type ScriptStatement, splitStatements } from "./split.js";
import { Tokens, Unexpected } from "./tokens.js";

export const ONLY_CREATES =
  "A dump is read as data, so it may only create nodes and relationships with literal values, indexes and constraints.";
const CUT_SHORT = "The file looks cut short: export or fetch it again.";
const WHOLE_FLOATS =
  "Memgraph's dump writes the float 1.0 as 1, which loads as an integer, and rounds the vectors of a vector index to 6 digits. " +
  "To keep them, load from the server's bolt:// address.";
const WAITS = /^(schema await|CALL db\.awaitIndexes\(\d*\))$/i;
const TRANSACTION = /^:?(begin|commit|rollback)\b/i;
/** How Memgraph and APOC begin the statements that take their helpers off everything. */
const CLEAN_UP =
  /^MATCH (?:\(\w+(?::`[\w ]+`)?\)|\(\)-\[\w+\]->\(\) WHERE \w+\.`[\w ]+` IS NOT NULL)\s+(?:WITH \w+ LIMIT \d+\s+)?(?=REMOVE\b)/i;
const ROWS_BETWEEN_CHECKS = 10_000;

/** Returns false, and takes no token, unless the statement only removes helper labels and properties. */
function readCleanUp(tokens: Tokens, opening: string): boolean {
  const [match, start] = [CLEAN_UP.exec(opening), tokens.offset];
  if (!match) return false;
  tokens.offset += match[0].length;
  let isHelper = true;
  while (isHelper && (tokens.takesWords("REMOVE") || tokens.takes(","))) {
    tokens.name();
    const helpers = tokens.takes(":") ? HELPERS.labels : tokens.takes(".") ? HELPERS.properties : [];
    isHelper = helpers.includes(tokens.name());
  }
  if (isHelper && !tokens.peek()) return true;
  tokens.offset = start;
  return false;
}

class CypherFile implements Script {
  readonly parameters = new Map<string, Literal>();
  private nodes = 0;
  private rows = 0;
  private hasData = false;
  /** The line of the `:begin` that is open. */
  private begun?: number;
  /** The helper labels that nodes have had since the last clean-up. */
  private readonly helpersInUse = new Set<string>();
  private hasApocConstraint = false;

  constructor(
    private readonly file: InputFile,
    readonly sink: GraphSink,
  ) {}

  newId(): string {
    return `${this.file.name}#${this.nodes++}`;
  }

  async read({ text, line: firstLine, isClosed }: ScriptStatement): Promise<void> {
    const tokens = new Tokens(text);
    let [line, counted] = [firstLine, 0];
    const lineAt = (offset: number): number => {
      if (offset > counted) [line, counted] = [line + countLineEnds(text.slice(counted, offset)), offset];
      return line;
    };
    if (!tokens.peek()) return;
    const start = lineAt(tokens.offset);
    const refuseOpen = (): never =>
      this.refuse(start, `the file ends inside this statement. ${CUT_SHORT} If it is whole, add a semicolon.`);
    try {
      if (this.readOther(tokens, text.slice(tokens.offset, tokens.offset + 400).trimEnd(), start)) {
        if (!isClosed) refuseOpen();
        return;
      }
      const creation = new Creation(tokens, this, () => lineAt(tokens.offset));
      // People leave the semicolon off a script's one big CREATE. Programs write every semicolon.
      if (!isClosed && (this.hasData || !creation.looksWhole)) refuseOpen();
      this.hasData = true;
      for (const { names } of creation.created)
        for (const name of names) if (HELPERS.labels.includes(name)) this.helpersInUse.add(name);
      for (const row of creation.rows) {
        creation.emit(row);
        this.rows += creation.created.length;
        if (this.rows < ROWS_BETWEEN_CHECKS) continue;
        this.rows = 0;
        await this.sink.checkInterrupt();
      }
    } catch (error) {
      if (!(error instanceof Unexpected)) throw error;
      const found = text.slice(error.offset, error.offset + 40).trim();
      const advice = isClosed ? "" : " This last statement has no semicolon: is the file cut short?";
      this.refuse(
        lineAt(found ? error.offset : text.trimEnd().length),
        `expected ${error.message}, and found ${found ? quoted(found) : "the statement's end"}. ${ONLY_CREATES}${advice}`,
      );
    }
  }

  /** Refuses a file that stops between two statements, where its program would have written more. */
  checkEnd(line: number): void {
    if (this.begun !== undefined) this.refuse(this.begun, `this transaction is never committed. ${CUT_SHORT}`);
    // Among the separate files of an APOC export, none has both the constraint and the nodes.
    const label = [MEMGRAPH_HELPER.label, ...(this.hasApocConstraint ? [APOC_HELPER.label] : [])].find((name) =>
      this.helpersInUse.has(name),
    );
    if (label) this.refuse(line, `the dump ends before the statement that removes ${quoted(label)}. ${CUT_SHORT}`);
  }

  /** Returns false for a statement that is to make data. */
  private readOther(tokens: Tokens, opening: string, line: number): boolean {
    const [command, verb] = TRANSACTION.exec(opening) ?? [];
    if (command) {
      tokens.offset += command.length;
      tokens.expectEnd();
      this.readTransaction(`${verb}`.toLowerCase(), line);
    } else if (tokens.takes(":param")) {
      const name = tokens.name();
      tokens.expect("=>");
      this.parameters.set(name, tokens.literal());
      tokens.expectEnd();
    } else if (readCleanUp(tokens, opening)) {
      if (this.helpersInUse.has(MEMGRAPH_HELPER.label)) this.sink.notice(WHOLE_FLOATS);
      this.helpersInUse.clear();
    } else if (readSchemaStatement(tokens, this.sink, opening))
      this.hasApocConstraint ||= /^CREATE CONSTRAINT/.test(opening) && opening.includes(APOC_HELPER.label);
    else return WAITS.test(opening);
    return true;
  }

  private readTransaction(verb: string, line: number): void {
    if (verb === "rollback")
      this.refuse(line, "this script rolls a transaction back. Delete that transaction, or end it with a commit.");
    if (verb === "begin" && this.begun !== undefined)
      this.refuse(
        this.begun,
        `this transaction is not committed before the next begins, on line ${line}. ${CUT_SHORT}`,
      );
    this.begun = verb === "begin" ? line : undefined;
  }

  private refuse(line: number, message: string): never {
    return refuse(`${this.file.name}:${line}: ${message}`);
  }
}

/** Returns the number of lines. */
export async function readCypher(file: InputFile, sink: GraphSink): Promise<number> {
  for (const kind of ["labels", "properties"] as const) for (const name of HELPERS[kind]) sink.helper(kind, name);
  const script = new CypherFile(file, sink);
  let last: ScriptStatement = { line: 1, text: "", isClosed: false };
  for await (const statements of splitStatements(file)) {
    for (last of statements) await script.read(last);
    await sink.checkInterrupt();
  }
  script.checkEnd(last.line);
  return last.line + countLineEnds(last.text);
}
