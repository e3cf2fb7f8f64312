#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import {
  clear,
  type FoldOptions,
  fold,
  GraphfoldError,
  type LoadOptions,
  load,
  type ServerOptions,
  type VerifyOptions,
  verify,
} from "../index.js";
import { counted } from "../wording.js";
import { withCompareFlags, withFoldFlags, withLoadFlags, withServerFlags } from "./flags.js";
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

withLoadFlags(command("load", "load the input; run it again to resume")).action((input: string, flags: LoadOptions) =>
  runCommand(flags, (options) => load(input, options), closingTable),
);

withCompareFlags(command("verify", "compare every stored label, type and value with the input"))
  .option("--merge", "the database may hold more, as after load --merge")
  .action((input: string, flags: VerifyOptions) =>
    runCommand(flags, (options) => verify(input, options), closingTable),
  );

withServerFlags(command("clear", "delete every node and relationship"))
  .requiredOption("--yes", "confirm it")
  .action(({ yes: _, ...flags }: ServerOptions & { yes: true }) =>
    runCommand(
      flags,
      clear,
      ({ nodes, relationships }) => `Deleted ${counted(nodes, "node")} and ${counted(relationships, "relationship")}.`,
    ),
  );

await program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) throw error;
  if (error.exitCode === 0) return;
  const problem = error.code === "commander.help" ? "Give a command." : error.message.replace(/^error: /, "");
  reportFailure(new GraphfoldError("refused", `${problem} (see --help)`), process.argv.includes("--json"));
});

// A socket to a server that has gone silent must not keep the process alive.
setTimeout(() => process.stdout.write("", () => process.exit()), 1000).unref();
