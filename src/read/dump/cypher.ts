/** Scripts of Cypher that only create: Memgraph's DUMP DATABASE, APOC's exports, and plain ones. Nothing is executed. */
import type { InputFile } from "../../plan/plan.js";
import { quoted } from "../../util/wording.js";
import { countLineEnds } from "../decode.js";
import { Creation, type Script } from "./creation.js";
import { APOC_HELPER, type GraphSink, HELPERS } from "./graph.js";
import type { Literal } from "./literals.js";
import { readSchemaStatement } from "./schema.js";
import { ENDS_INSIDE, refuseAt } from "./script.js";
import type { ScriptStatement } from "./split.js";
import { Tokens, Unexpected } from "./tokens.js";

export const ONLY_CREATES =
  "A dump is read as data, so it may only create nodes and relationships with literal values, indexes and constraints.";
const WAITS = /^(schema await|CALL db\.awaitIndexes\(\d*\))$/i;
const TRANSACTION = /^:?(begin|commit|rollback)\b/i;
/** How Memgraph and APOC begin the statements that take their helpers off everything. */
const CLEAN_UP =
  /^MATCH (?:\(\w+(?::`[\w ]+`)?\)|\(\)-\[\w+\]->\(\) WHERE \w+\.`[\w ]+` IS NOT NULL)\s+(?:WITH \w+ LIMIT \d+\s+)?(?=REMOVE\b)/i;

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

class CypherBatch implements Script {
  readonly parameters = new Map<string, Literal>();
  private nodes = 0;
  /** These spare the events that would tell nothing new. */
  private hasData = false;
  private readonly helpersInUse = new Set<string>();

  constructor(
    private readonly file: InputFile,
    private readonly number: number,
    readonly sink: GraphSink,
  ) {}

  newId(): string {
    return `${this.file.name}#${this.number}.${this.nodes++}`;
  }

  read({ text, line: firstLine, isClosed }: ScriptStatement): void {
    const tokens = new Tokens(text);
    let [line, counted] = [firstLine, 0];
    const lineAt = (offset: number): number => {
      if (offset > counted) [line, counted] = [line + countLineEnds(text.slice(counted, offset)), offset];
      return line;
    };
    if (!tokens.peek()) return;
    const start = lineAt(tokens.offset);
    const refuseOpen = (): never => refuseAt(this.file, start, ENDS_INSIDE);
    try {
      if (this.readOther(tokens, text.slice(tokens.offset, tokens.offset + 400).trimEnd(), start)) {
        if (!isClosed) refuseOpen();
        return;
      }
      if (/^(OPTIONAL\s+)?MATCH\b/i.test(text.slice(tokens.offset, tokens.offset + 20))) {
        const effect = tokens.effectOfRest();
        // In an empty database there is nothing to delete.
        if (effect === "deletes") this.sink.event({ kind: "deletion", line: start });
        if (effect === "reads" || (effect === "deletes" && isClosed)) return;
      }
      const creation = new Creation(tokens, this, () => lineAt(tokens.offset));
      if (!isClosed && !creation.looksWhole) refuseOpen();
      if (!isClosed) this.sink.event({ kind: "unclosed", line: start });
      this.noteData(creation);
      for (const row of creation.rows) creation.emit(row);
    } catch (error) {
      if (!(error instanceof Unexpected)) throw error;
      const found = text.slice(error.offset, error.offset + 40).trim();
      const advice = isClosed ? "" : " This last statement has no semicolon: is the file cut short?";
      refuseAt(
        this.file,
        lineAt(found ? error.offset : text.trimEnd().length),
        `expected ${error.message}, and found ${found ? quoted(found) : "the statement's end"}. ${ONLY_CREATES}${advice}`,
      );
    }
  }

  private noteData({ created }: Creation): void {
    if (!this.hasData) this.sink.event({ kind: "data" });
    this.hasData = true;
    for (const { names } of created) {
      for (const label of names) {
        if (!HELPERS.labels.includes(label) || this.helpersInUse.has(label)) continue;
        this.helpersInUse.add(label);
        this.sink.event({ kind: "helper", label });
      }
    }
  }

  /** Returns false for a statement that is to make data. */
  private readOther(tokens: Tokens, opening: string, line: number): boolean {
    const [command, verb] = TRANSACTION.exec(opening) ?? [];
    if (command) {
      tokens.offset += command.length;
      tokens.expectEnd();
      this.sink.event({ kind: "transaction", verb: `${verb}`.toLowerCase(), line });
    } else if (tokens.takes(":param")) {
      const name = tokens.name();
      tokens.expect("=>");
      this.parameters.set(name, tokens.literal());
      tokens.expectEnd();
    } else if (readCleanUp(tokens, opening)) {
      this.sink.event({ kind: "clean-up" });
      this.helpersInUse.clear();
    } else if (!readSchemaStatement(tokens, this.sink, opening)) return WAITS.test(opening);
    else if (/^CREATE CONSTRAINT/.test(opening) && opening.includes(APOC_HELPER.label))
      this.sink.event({ kind: "APOC's constraint" });
    return true;
  }
}

/** `batch` is the number of these statements' batch in their file. */
export function readCypher(file: InputFile, statements: ScriptStatement[], batch: number, sink: GraphSink): void {
  const script = new CypherBatch(file, batch, sink);
  for (const statement of statements) script.read(statement);
}
