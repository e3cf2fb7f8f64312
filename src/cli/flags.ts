import type { Command } from "commander";

/** Leaves other text as it is, for the library to accept or name. */
function numeric(text: string): number | string {
  return /^\d+$/.test(text) ? Number(text) : text;
}

export function withFoldFlags(command: Command): Command {
  return command
    .argument("<manifest>", "a YAML file that maps the data to a graph")
    .option("--staging-dir <dir>", "where the fold and the ledger are kept (default: under .graphfold/)")
    .option("--on-duplicate <policy>", "merge (default), overwrite, ignore or fail")
    .option("--max-rejects <n>", "bad records to leave out: a number (default 0) or unlimited", numeric)
    .option("--memory-limit <size>", "for the fold, which spills to disk (default: a quarter of the machine's)")
    .option("--workers <n>", "threads that talk to the server (default: cores + 1, at most 32)", numeric)
    .option("--restart", "discard the staging directory's work");
}

export function withServerFlags(command: Command): Command {
  return command
    .option("--to <uri>", "bolt://, neo4j:// or their +s forms (default: NEO4J_URI)")
    .option("--user <name>", "default: NEO4J_USERNAME; the password comes from NEO4J_PASSWORD")
    .option("--database <name>", "default: NEO4J_DATABASE")
    .option("--max-wait <seconds>", "how long to wait for a server that has gone away (default 60)", numeric);
}

export function withCompareFlags(command: Command): Command {
  return withServerFlags(withFoldFlags(command)).option(
    "--chunk-size <n>",
    "rows in a transaction (default 5000)",
    numeric,
  );
}

export function withLoadFlags(command: Command): Command {
  return withCompareFlags(command)
    .option("--replace", "empty the database, once the input is accepted")
    .option("--merge", "upsert into a database that holds data")
    .option("--verify <depth>", "counts (default) or values")
    .option(
      "--storage-mode <mode>",
      "Memgraph: auto (default) loads in analytical mode where that is safe; keep never switches",
    )
    .option("--edge-import-mode", "Memgraph on disk: write relationships under EDGE IMPORT MODE");
}
