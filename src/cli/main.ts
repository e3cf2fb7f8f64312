#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import type { BenchOptions, ExportOptions, GenerateOptions, InitOptions, Input, ServerOptions } from "../index.js";
import type { LoadOptions } from "../run/options.js";
import { GraphfoldError } from "../util/errors.js";
import { counted } from "../util/wording.js";
import { describeSteps } from "./exportsteps.js";
import {
  withBenchFlags,
  withCompareFlags,
  withExecFlags,
  withExportFlags,
  withFilterFlags,
  withFoldFlags,
  withGenerateFlags,
  withLoadFlags,
  withServerFlags,
  withSourceFlags,
  withStorage,
} from "./flags.js";
import { expandArguments, splitInput, withAdminFlags, withTextFlags } from "./inputflags.js";
import { reportFailure, runCommand } from "./run.js";
import { benchTable, closingTable, draftTable, queryTable } from "./table.js";

// The SDK would warn users of Node 20 about its own future releases.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

// Statements may hold keys and URLs passwords or signatures, and a new title takes them out of the process list.
if (
  process.argv.some(
    (word) => word === "exec" || /password=/i.test(word) || (word.includes("://") && /[@?#;]/.test(word)),
  )
)
  process.title = `graphfold ${/^\w+$/.exec(`${process.argv[2]}`) ?? ""}`;

const { version, description } = createRequire(import.meta.url)("graphfold/package.json");
const program = new Command("graphfold").description(description).version(version);
program.exitOverride().configureOutput({ outputError: () => {} });

/** Loaded only once a command runs, so that help and usage errors come at once. */
const library = (): Promise<typeof import("../index.js")> => import("../index.js");

function command(name: string, summary: string): Command {
  return program.command(name).description(summary).option("--json", "print the result as one JSON object");
}

function onInput<Flags extends object, Result>(
  call: (input: Input, options: Flags) => Promise<Result>,
  format: (result: Result) => string,
): (files: string[], flags: Flags, command: Command) => Promise<void> {
  return (files, flags, command) =>
    runCommand(
      flags,
      (options) => {
        const [input, rest] = splitInput(files, options, command.name() !== "export");
        return call(input, withStorage(rest) as Flags);
      },
      format,
    );
}

withLoadFlags(command("load", "load the input; run it again to resume")).action(
  // Commander turns --no-schema into `schema: false`.
  onInput(
    async (input, { schema, ...flags }: LoadOptions & { schema?: boolean }) =>
      (await library()).load(input, { ...flags, noSchema: !schema }),
    closingTable,
  ),
);

withAdminFlags(withFoldFlags(command("fold", "check and fold the input, with no database"))).action(
  onInput(async (input, flags) => (await library()).fold(input, flags), closingTable),
);

withCompareFlags(command("verify", "compare every stored label, type and value with the input"))
  .option("--merge", "the database may hold more, as after load --merge")
  .option("--sync", "the database may hold what the input does not own, as after load --sync")
  .action(onInput(async (input, flags) => (await library()).verify(input, flags), closingTable));

withExportFlags(command("export", "write the folded graph for a server's own importer")).action(
  onInput(
    async (input, { schema, ...flags }: ExportOptions & { schema?: boolean }) =>
      (await library()).exportGraph(input, { ...flags, noSchema: !schema }),
    (summary) => `${closingTable(summary)}\n${describeSteps(summary, process.argv.slice(3))}`,
  ),
);

withServerFlags(command("query", "run one Cypher statement and show its rows"))
  .argument("<cypher>")
  .action((cypher: string, flags: ServerOptions) =>
    runCommand(flags, async (options) => (await library()).query(cypher, options), queryTable),
  );

withGenerateFlags(command("generate", "write a seeded graph, with its manifest and expected counts"))
  .option("--out <dir>", "an empty folder (default: generated)")
  .action((flags: GenerateOptions) =>
    runCommand(
      flags,
      async ({ onProgress: _, ...options }) => (await library()).generate(options),
      ({ manifest, nodes, relationships }) =>
        `${manifest} loads ${counted(nodes, "node")} and ${counted(relationships, "relationship")}.`,
    ),
  );

withBenchFlags(command("bench", "generate a graph, and time its load into an empty database")).action(
  (flags: BenchOptions) => runCommand(flags, async (options) => (await library()).bench(options), benchTable),
);

withExecFlags(command("exec", "run IMPORT and job statements")).action(async (argument, flags) =>
  (await import("./exec.js")).execCommand(argument, flags),
);

withTextFlags(withFilterFlags(withSourceFlags(command("init", "draft a manifest for data files"))))
  .argument("<files...>", "CSV, JSON, Parquet or Arrow files, folders, globs or URLs")
  .option("--out <file>", "a new file to save it in (default: standard output)")
  .action((files: string[], flags: InitOptions) =>
    runCommand(
      withStorage(flags),
      async (options) => (await library()).init(files, options),
      (summary) => {
        if (summary.runs) console.error(draftTable(summary));
        return summary.path ? `Wrote ${summary.path}.` : summary.manifest.trimEnd();
      },
    ),
  );

withServerFlags(command("clear", "delete every node and relationship"))
  .requiredOption("--yes", "confirm it")
  .action(({ yes: _, ...flags }: ServerOptions & { yes: true }) =>
    runCommand(
      flags,
      async (options) => (await library()).clear(options),
      ({ nodes, relationships }) => `Deleted ${counted(nodes, "node")} and ${counted(relationships, "relationship")}.`,
    ),
  );

/** Commander quotes a whole argument that it does not know, and `--password=…` is a natural guess. */
function withoutValue({ code, message }: CommanderError): string {
  return code.startsWith("commander.unknown") ? message.replace(/'(-[^-]|[\w-]*).*'/s, "'$1'") : message;
}

await program.parseAsync(expandArguments(process.argv)).catch((error: unknown) => {
  if (!(error instanceof CommanderError)) throw error;
  if (error.exitCode === 0) return;
  const isSecret = process.argv.some((argument) => /access_key|token/i.test(argument));
  const told = isSecret
    ? "Wrong usage. Give the statements as one argument, or with --file."
    : withoutValue(error).replace(/^error: /, "");
  const problem = error.code === "commander.help" ? "Give a command." : told;
  reportFailure(new GraphfoldError("refused", `${problem} (see --help)`), process.argv.includes("--json"));
});

// A socket to a server that has gone silent must not keep the process alive.
setTimeout(() => process.stdout.write("", () => process.exit()), 1000).unref();
