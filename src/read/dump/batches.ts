/** Cuts a dump into batches of whole statements or records, which any thread can then parse. */
import { serialize } from "node:v8";
import type { InputFile } from "../../plan/plan.js";
import { readText, type SourceLine, splitLines } from "../decode.js";
import { splitValues } from "../formats/jsonrecords.js";
import { type ScriptStatement, splitStatements } from "./split.js";
import { Tokens, Unexpected } from "./tokens.js";

export const BATCH_CHARACTERS = 2 << 20;

/** The parameter that a statement defines, or takes its rows from. */
function parameterOf({ text }: SourceLine): { name: string; defines: boolean } | undefined {
  const tokens = new Tokens(text);
  try {
    const defines = tokens.takes(":param");
    return defines || (tokens.takesWords("UNWIND") && tokens.takes("$")) ? { name: tokens.name(), defines } : undefined;
  } catch (error) {
    // The thread that parses the statement will say what is wrong with it.
    if (error instanceof Unexpected) return undefined;
    throw error;
  }
}

function linesOf(file: InputFile): AsyncIterable<SourceLine[] | ScriptStatement[]> {
  const { format } = file.options;
  if (format === "cypher") return splitStatements(file);
  return format === "json" ? splitValues(file) : splitLines(file, readText(file));
}

/** A batch is serialized, so that the main thread passes it on without making its objects. */
export async function* batchesOf(file: InputFile): AsyncGenerator<Uint8Array> {
  const definitions = new Map<string, { statement: SourceLine; batch: SourceLine[] }>();
  let [batch, size] = [[] as SourceLine[], 0];
  const add = (line: SourceLine): void => {
    batch.push(line);
    size += line.text.length;
  };
  try {
    for await (const lines of linesOf(file)) {
      for (const line of lines) {
        const parameter = file.options.format === "cypher" ? parameterOf(line) : undefined;
        const known = parameter && definitions.get(parameter.name);
        const statement = parameter?.defines ? line : known?.statement;
        // A batch that uses a parameter of an earlier one gets its definition again.
        if (known && !parameter.defines && known.batch !== batch) add(known.statement);
        if (parameter && statement) definitions.set(parameter.name, { statement, batch });
        add(line);
        if (size < BATCH_CHARACTERS) continue;
        yield serialize(batch);
        [batch, size] = [[], 0];
      }
    }
  } catch (error) {
    // The statements before the failure may hold an earlier one.
    yield serialize(batch);
    throw error;
  }
  if (batch.length > 0) yield serialize(batch);
}
