#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { type FoldOptions, fold, GraphfoldError } from "../index.js";
import { withFoldFlags } from "./flags.js";
import { reportFailure, runCommand } from "./run.js";
import { closingTable } from "./table.js";

const { version, description } = createRequire(import.meta.url)("graphfold/package.json");
const program = new Command("graphfold").description(description).version(version);
program.exitOverride().configureOutput({ outputError: () => {} });

function command(name: string, summary: string): Command {
  return program.command(name).description(summary).option("--json", "print the result as one JSON object");
}

withFoldFlags(command("fold", "check and fold the input, with no database")).action(
  (input: string, flags: FoldOptions) => runCommand(flags, (options) => fold(input, options), closingTable),
);

await program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) throw error;
  if (error.exitCode === 0) return;
  const problem = error.code === "commander.help" ? "Give a command." : error.message.replace(/^error: /, "");
  reportFailure(new GraphfoldError("refused", `${problem} (see --help)`), process.argv.includes("--json"));
});
