/** The rules for a script of Cypher as a whole. Threads parse its batches, and their events come here in order. */
import type { InputFile } from "../../plan/plan.js";
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";
import { APOC_HELPER, MEMGRAPH_HELPER, type ScriptEvent } from "./graph.js";

const CUT_SHORT = "The file looks cut short: export or fetch it again.";
export const ENDS_INSIDE = `the file ends inside this statement. ${CUT_SHORT} If it is whole, add a semicolon.`;
const WHOLE_FLOATS =
  "Memgraph's dump writes the float 1.0 as 1, which loads as an integer, and rounds the vectors of a vector index to 6 digits. " +
  "To keep them, load from the server's bolt:// address.";

export function refuseAt(file: InputFile, line: number, message: string): never {
  return refuse(`${file.name}:${line}: ${message}`);
}

export class ScriptRules {
  private hasData = false;
  /** The line of the `:begin` that is open. */
  private begun?: number;
  /** The helper labels that nodes have had since the last clean-up. */
  private readonly helpersInUse = new Set<string>();
  private hasApocConstraint = false;

  constructor(
    private readonly file: InputFile,
    private readonly notice: (message: string) => void,
    /** An earlier file has made rows. */
    private readonly followsData: boolean,
  ) {}

  follow(event: ScriptEvent): void {
    if (event.kind === "transaction") this.followTransaction(event.verb, event.line);
    else if (event.kind === "helper") this.helpersInUse.add(event.label);
    else if (event.kind === "data") this.hasData = true;
    else if (event.kind === "APOC's constraint") this.hasApocConstraint = true;
    else if (event.kind === "clean-up") {
      if (this.helpersInUse.has(MEMGRAPH_HELPER.label)) this.notice(WHOLE_FLOATS);
      this.helpersInUse.clear();
    }
    if (event.kind === "deletion" && (this.hasData || this.followsData))
      refuseAt(
        this.file,
        event.line,
        "this statement deletes after others have created. Remove it, or run the script on a server and load from that.",
      );
    // People leave the semicolon off a script's one big CREATE. Programs write every semicolon.
    if (event.kind === "unclosed" && this.hasData) refuseAt(this.file, event.line, ENDS_INSIDE);
  }

  /** Refuses a file that stops between two statements, where its program would have written more. */
  checkEnd(line: number): void {
    if (this.begun !== undefined) refuseAt(this.file, this.begun, `this transaction is never committed. ${CUT_SHORT}`);
    // Among the separate files of an APOC export, none has both the constraint and the nodes.
    const label = [MEMGRAPH_HELPER.label, ...(this.hasApocConstraint ? [APOC_HELPER.label] : [])].find((name) =>
      this.helpersInUse.has(name),
    );
    if (label)
      refuseAt(this.file, line, `the dump ends before the statement that removes ${quoted(label)}. ${CUT_SHORT}`);
  }

  private followTransaction(verb: string, line: number): void {
    const { file, begun } = this;
    if (verb === "rollback")
      refuseAt(file, line, "this script rolls a transaction back. Delete that transaction, or end it with a commit.");
    if (verb === "begin" && begun !== undefined)
      refuseAt(file, begun, `this transaction is not committed before the next begins, on line ${line}. ${CUT_SHORT}`);
    this.begun = verb === "begin" ? line : undefined;
  }
}
