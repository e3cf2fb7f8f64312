import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { CACHE } from "./neo4j/install.js";
import { isRunning, type Neo4jServer, resetNeo4j, type ServerOptions, startNeo4j, stopNeo4j } from "./neo4j/server.js";

const RECORD = join(CACHE, "server.json");

function recordedServer(): Neo4jServer | undefined {
  return existsSync(RECORD) ? JSON.parse(readFileSync(RECORD, "utf8")) : undefined;
}

async function stop(): Promise<void> {
  const server = recordedServer();
  if (server) await stopNeo4j(server);
  rmSync(RECORD, { force: true });
}

async function start(options: ServerOptions): Promise<Neo4jServer> {
  const recorded = recordedServer();
  if (recorded && (await isRunning(recorded))) return recorded;
  await stop();
  const password = process.env.NEO4J_PASSWORD || undefined;
  const server = await startNeo4j({ ...options, password, detached: true });
  writeFileSync(RECORD, JSON.stringify(server));
  return server;
}

const program = new Command("neo4j").description("A throwaway Neo4j Community server on loopback.");
program
  .command("start")
  .description("start it unless it is running, and print its URI; NEO4J_PASSWORD turns authentication on")
  .option("--release <name>", "lts (5.26), current, or a version")
  .option("--tuning <name>", "quick to start, or fast under load (8 GB)", "quick")
  .action(async (options: ServerOptions) => console.log((await start(options)).uri));
program
  .command("reset")
  .description("empty the database, keeping the JVM warm")
  .action(async () => resetNeo4j(await start({})));
program.command("stop").description("stop it and delete its data").action(stop);

await program.parseAsync().catch((error: Error) => program.error(error.message));
