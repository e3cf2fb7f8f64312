import type { Command } from "commander";
import type { SourceOptions } from "../index.js";
import { collect, withAdminFlags, withInputFlags } from "./inputflags.js";

/** Leaves other text as it is, for the library to accept or name. */
function numeric(text: string): number | string {
  return /^(\d*\.)?\d+$/.test(text) ? Number(text) : text;
}

export interface SourceFlags {
  s3Region?: string;
  s3Endpoint?: string;
}

export function withSourceFlags(command: Command): Command {
  return command
    .option("--s3-region <name>", "for s3:// and oss:// (default: AWS_REGION); keys come from the AWS SDK's chain")
    .option("--s3-endpoint <url>", "an S3 server other than Amazon's (default: AWS_ENDPOINT_URL)");
}

export function withFilterFlags(command: Command): Command {
  return command
    .option(
      "--include <glob>",
      "read only these files of a folder, or tables or columns of a database; repeatable",
      collect,
    )
    .option("--exclude <glob>", "leave those out; repeatable", collect);
}

export function withStorage<Flags>({ s3Region, s3Endpoint, ...flags }: Flags & SourceFlags): Flags & SourceOptions {
  return { ...(flags as Flags), storage: { region: s3Region, endpoint: s3Endpoint } };
}

export function withFoldFlags(command: Command): Command {
  return withMachineFlags(withFilterFlags(withSourceFlags(withInputFlags(command))))
    .argument("[input...]", "a manifest, a folder of tables, a database's URL, a SQLite file, graph dumps or RDF files")
    .option("--source-user <name>", "for a server that is read; its password comes from GRAPHFOLD_SOURCE_PASSWORD")
    .option("--source-database <name>", "for a Neo4j or Memgraph that is read")
    .option("--rdf-types <as>", "rdf:type as labels (default) or relationships")
    .option("--rdf-names <style>", "prefixed (default), local or full")
    .option("--languages <tags>", "RDF: leave out literals tagged otherwise, such as en,de", (text) => text.split(","))
    .option("--keep-language-tags", "RDF: store chat@fr in place of chat")
    .option("--staging-dir <dir>", "where the fold and the ledger are kept (default: under .graphfold/)")
    .option("--on-duplicate <policy>", "merge (default), overwrite, ignore or fail")
    .option(
      "--max-rejects <n>",
      "bad records to leave out: a number (default 0), a share such as 1%, or unlimited",
      numeric,
    )
    .option(
      "--only <resource[=path]>",
      "load just this resource, from another path if one is given; repeatable",
      collect,
    )
    .option("--restart", "discard the staging directory's work");
}

export function withServerFlags(command: Command): Command {
  return command
    .option(
      "--to <uri>",
      "bolt://, neo4j://, their +s forms, or an embedded database's file (default: NEO4J_URI, else .graphfold/graph.lbug)",
    )
    .option("--user <name>", "default: NEO4J_USERNAME; the password comes from NEO4J_PASSWORD")
    .option("--database <name>", "default: NEO4J_DATABASE")
    .option("--db-config-path <file>", "a db.yaml with the address, the user and the password")
    .option("--max-wait <seconds>", "how long to wait for a server that has gone away (default 60)", numeric);
}

function withMachineFlags(command: Command): Command {
  return command
    .option("--memory-limit <size>", "for the fold, which spills to disk (default: a quarter of the machine's)")
    .option("--workers <n>", "threads that talk to the server (default: the cores, from 2 to 32)", numeric);
}

const CHUNK_SIZE = ["--chunk-size <n>", "rows in a transaction (default 5000)", numeric] as const;
const STORAGE_MODE = [
  "--storage-mode <mode>",
  "Memgraph: auto (default) loads in analytical mode where that is safe; keep never switches",
] as const;

export function withCompareFlags(command: Command): Command {
  return withAdminFlags(withServerFlags(withFoldFlags(command))).option(...CHUNK_SIZE);
}

export function withLoadFlags(command: Command): Command {
  return withCompareFlags(command)
    .option("--replace", "empty the database, once the input is accepted")
    .option("--allow-empty", "with --replace or --sync: go ahead although rows, columns or keys are missing")
    .option("--no-schema", "create no constraint or index, for an account that may not")
    .option("--merge", "upsert into a database that holds data")
    .option("--sync", "make what the input owns equal to the input, deletions included, and leave all else")
    .option("--prune", "with --sync: also delete the labels, types and properties that the input no longer declares")
    .option(
      "--max-deletes <n>",
      "rows that may be deleted: a number, a share (default for --sync: 10%), or unlimited",
      numeric,
    )
    .option("--dry-run", "with --sync, --merge or --replace: report what would change, and change nothing")
    .option("--offline <dir>", "fill a stopped Neo4j by writing its files: give its home, or its data folder")
    .option("--importer <who>", "who writes them: auto (default), graphfold or neo4j-admin")
    .option("--verify <depth>", "counts (default) or values")
    .option(...STORAGE_MODE)
    .option("--via <way>", "Memgraph: bolt (default), or snapshot, which writes a file for the server to recover")
    .option(
      "--server-dir <dir[:path]>",
      "for the snapshot: a folder that the server can read, and its path there (default: the staging directory)",
    );
}

export function withExecFlags(command: Command): Command {
  return withMachineFlags(withSourceFlags(withServerFlags(command)))
    .argument("[statements]", "separated by ;")
    .option("--file <file>", "read them from a file, or with - from standard input")
    .option("--manifest <file>", "take types, keys and the ends of edges from its schema")
    .option("--staging-dir <dir>", "where the jobs are kept (default: .graphfold/jobs)")
    .option(...CHUNK_SIZE)
    .option(...STORAGE_MODE);
}

export function withExportFlags(command: Command): Command {
  return withFoldFlags(command)
    .requiredOption("--format <name>", "neo4j-dump, neo4j-admin, load-csv or memgraph-snapshot")
    .requiredOption("--out <dir>", "an empty folder")
    .option("--dialect <name>", "for load-csv: neo4j (default) or memgraph")
    .option("--server-dir <dir>", "where the server will find the files")
    .option("--database <name>", "for the printed command, and a dump's name (default neo4j)")
    .option("--no-schema", "leave out the constraints and indexes")
    .option(...CHUNK_SIZE);
}

export function withGenerateFlags(command: Command): Command {
  return command
    .option("--people <n>", "nodes (default 200000)", numeric)
    .option("--degree <n>", "edges that leave each (default 5)", numeric)
    .option("--skew <n>", "1 spreads the edges' targets evenly, and more makes hubs (default 3)", numeric)
    .option("--duplicates <share>", "rows that repeat a person (default 0.05)", numeric)
    .option("--seed <n>", "default 1", numeric);
}

export function withBenchFlags(command: Command): Command {
  return withMachineFlags(withServerFlags(withGenerateFlags(command)))
    .option(...CHUNK_SIZE)
    .option("--rounds <n>", "loads to take the median of (default 3)", numeric)
    .option("--min-rate <rows>", "exit with 5 below this many rows a second", numeric)
    .option("--against <file>", "exit with 5 if it is slower than the result that --json once gave")
    .option("--tolerance <share>", "how much slower it may be (default 0.25)", numeric);
}
