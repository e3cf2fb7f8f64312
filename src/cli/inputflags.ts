/** The flags that say what the input is, and how to read it. */
import { existsSync, readFileSync } from "node:fs";
import { type Command, Option } from "commander";
import type { Input } from "../index.js";
import { edgeListOptions, headerOptions } from "../plan/headers/options.js";
import { TEXT_FLAGS } from "../plan/textoptions.js";
import { flagOf } from "../util/check.js";
import { refuse } from "../util/errors.js";

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const ADMIN_SWITCHES = {
  "ignore-empty-strings": "take a quoted empty text for missing",
  "ignore-extra-columns": "leave out fields that the header does not name",
  "legacy-style-quoting": "the same as --escape \\",
  "normalize-types": "false stores a float in 32 bits",
  "trim-strings": "drop the spaces around each value",
  "skip-bad-relationships": "leave out those whose ends are missing",
  "skip-duplicate-nodes": "the same as --on-duplicate ignore",
  "as-neo4j-admin": "also where it loses something: unnamed IDs, 32-bit float[], booleans, repeated nodes",
};
/** They tune neo4j-admin, or ask for what graphfold always does. */
const WITHOUT_EFFECT = {
  switches: "auto-skip-subsequent-headers expand-commands multiline-fields skip-bad-entries-logging strict verbose",
  values:
    "additional-config format high-parallel-io max-off-heap-memory multiline-fields-format read-buffer-size temp-path",
};

export function withTextFlags(command: Command): Command {
  return command
    .optionsGroup("Text files that have no manifest:")
    .option("--delimiter <text>", "between fields, or whitespace (default: found from the first lines)")
    .option("--quote <character>", 'around a field, or none (default ")')
    .option("--escape <character>", "before a quote that is text (default: the quote is doubled)")
    .option("--comment <text>", "starts a line that is left out")
    .option("--encoding <name>", "default utf-8")
    .option("--null-value <text>", "means missing (repeatable)", collect)
    .option("--list-delimiter <text>", "between list items and labels (default ;)")
    .option("--decimal-separator <mark>", ". or ,")
    .option("--date-format <pattern>", "such as %d/%m/%Y")
    .optionsGroup("Options:");
}

export function withInputFlags(command: Command): Command {
  withTextFlags(command)
    .option("--nodes <[Label=]files>", "files with a typed header, in place of a manifest (repeatable)", collect)
    .option("--relationships <[TYPE=]files>", "the same, for relationships (repeatable)", collect)
    .option("--edges <[TYPE=]files>", "bare edge lists: two ids and an optional weight a line (repeatable)", collect)
    .option("--id-type <type>", "string or integer (default: string, and for --edges what fits all)")
    .option("--has-header <boolean>", "for --edges (default: found from the first lines)")
    .optionsGroup("As neo4j-admin has them:")
    .option("--array-delimiter <text>", "the same as --list-delimiter")
    .option("--vector-delimiter <text>", "between a vector's coordinates (default ;)")
    .option("--input-encoding <name>", "the same as --encoding")
    .option("--input-type <type>", "csv or parquet (default: by the ending)")
    .option("--bad-tolerance <n>", "the most relationships and nodes to skip (default: any)");
  for (const [name, meaning] of Object.entries(ADMIN_SWITCHES)) command.option(`--${name} [boolean]`, meaning);
  return command.optionsGroup("Options:");
}

/** The rest of `neo4j-admin database import full`, so that its command line can stay as it is. */
export function withAdminFlags(command: Command): Command {
  const switches = [...WITHOUT_EFFECT.switches.split(" "), "overwrite-destination"].map(
    (name) => `--${name} [boolean]`,
  );
  const values = [...WITHOUT_EFFECT.values.split(" "), "threads", "report-file"].map((name) => `--${name} <value>`);
  for (const flag of [...switches, ...values]) command.addOption(new Option(flag).hideHelp());
  return command;
}

/**
 * Puts the words of each `@file` in its place, as neo4j-admin does. A switch takes its value only after `=`, so that
 * it never takes the database's name.
 */
export function expandArguments(words: string[]): string[] {
  const wordsIn = (path: string): string[] =>
    [...readFileSync(path, "utf8").matchAll(/^[ \t]*#.*|(?:(?<!\\)"(?:[^"\\]|\\.)*"|'[^']*'|\S)+/gm)]
      .filter(([word]) => !word.trimStart().startsWith("#"))
      .map(([word]) =>
        word.replace(/^"(.*)"$|^'(.*)'$/s, (_, double, single) => single ?? double.replace(/\\(["\\])/g, "$1")),
      );
  const switches = [...Object.keys(ADMIN_SWITCHES), ...WITHOUT_EFFECT.switches.split(" "), "overwrite-destination"];
  return words
    .flatMap((word) => (word.startsWith("@") && existsSync(word.slice(1)) ? wordsIn(word.slice(1)) : word))
    .map((word, index, all) =>
      switches.includes(word.slice(2)) && word.startsWith("--") && !/^(true|false)$/i.test(all[index + 1] ?? "")
        ? `${word}=true`
        : word,
    );
}

const camelCase = (name: string): string => name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());

/** Takes the flags that describe the input out from among the others. */
export function splitInput(
  files: string[],
  all: Record<string, unknown>,
  hasAdminFlags: boolean,
): [Input, Record<string, unknown>] {
  const isInput = (name: string): boolean => name in headerOptions.shape || name in edgeListOptions.shape;
  const ignored = hasAdminFlags ? Object.values(WITHOUT_EFFECT).join(" ").split(" ").map(camelCase) : [];
  const given = Object.entries(all).filter(([name, value]) => value !== undefined && !ignored.includes(name));
  const input = Object.fromEntries(given.filter(([name]) => isInput(name)));
  const { overwriteDestination, threads, ...flags } = Object.fromEntries(given.filter(([name]) => !isInput(name)));
  if (/true/i.test(`${overwriteDestination}`)) flags.replace = true;
  if (threads !== undefined) flags.workers ??= Number(threads);
  const [word = "", other] = files;
  const isDatabase =
    input.nodes && !other && /^[a-z\d][a-z\d.-]*$/i.test(word) && !/\.(csv|ya?ml)$/i.test(word) && hasAdminFlags;
  if (isDatabase) flags.database ??= word;
  const [stray] = Object.keys(input).filter((name) =>
    input.edges ? !(name in edgeListOptions.shape) : !(name in headerOptions.shape),
  );
  if (stray) refuse(`${flagOf(stray)} ${input.edges ? "does not go with" : "is for"} --edges.`);
  if (files.length === 0 || isDatabase) return [input, flags];
  const [first] = Object.keys(input).filter((name) => !(name in TEXT_FLAGS));
  return first
    ? refuse(`${flagOf(first)} is for files with typed headers or edge lists, and does not go with a manifest or RDF.`)
    : [files, { ...flags, ...input }];
}
