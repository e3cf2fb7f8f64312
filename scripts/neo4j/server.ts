import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import neo4j from "neo4j-driver";
import { shellWord } from "../../src/util/wording.js";
import { type Installation, installApoc, installNeo4j } from "./install.js";

export interface ServerOptions {
  release?: string;
  /** "quick" starts soonest, for tests. "fast" has the memory and compiler settings for timing loads. */
  tuning?: "quick" | "fast";
  /** Turns authentication on, for the user neo4j. */
  password?: string;
  settings?: Record<string, string>;
  hasApoc?: boolean;
  /** Lets the server outlive this process and its Ctrl-C. */
  detached?: boolean;
}

/** Plain data, so that another process can take it over. */
export interface Neo4jServer {
  uri: string;
  home: string;
  controlPort: number;
  pid: number;
  installation: Installation;
  jvmFlags: string[];
}

const TUNINGS = {
  quick: {
    pageCache: "256m",
    flags: ["-Xms512m", "-Xmx2g", "-XX:MetaspaceSize=256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"],
  },
  fast: {
    pageCache: "4g",
    flags: ["-Xms4g", "-Xmx4g", "-XX:+UnlockExperimentalVMOptions", "-XX:+TrustFinalNonStaticFields"],
  },
};
const OPENED_PACKAGES = ["java.nio", "java.io", "sun.nio.ch", "java.util.concurrent"];
const JVM_OPENS: string[] = OPENED_PACKAGES.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`);
const TYPICAL_STATEMENTS = [
  "CREATE CONSTRAINT FOR (n:P) REQUIRE n.id IS UNIQUE",
  "UNWIND range(1, 2) AS id CREATE (n:P {id: id}) SET n += {at: datetime()} RETURN collect(elementId(n))",
  "UNWIND [1] AS id MATCH (a:P {id: id}) MATCH (b) WHERE id(b) = id CREATE (a)-[:R]->(b)",
  "MATCH (a)-[r]->(b) RETURN labels(a), type(r), properties(b), count(*) ORDER BY type(r)",
  "MATCH (n) DETACH DELETE n",
  "SHOW INDEXES YIELD name WHERE name <> '' RETURN name",
  "SHOW TRANSACTIONS",
  "CALL db.info()",
];

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

async function command(server: Neo4jServer, word: "ping" | "close" | "open" | "stop"): Promise<void> {
  const socket = connect(server.controlPort, "127.0.0.1");
  socket.write(`${word}\n`);
  if ((await text(socket)) !== "ok\n") throw new Error(`Neo4j failed to ${word}. See ${server.home}/console.log.`);
}

export function isRunning(server: Neo4jServer): Promise<boolean> {
  return command(server, "ping").then(
    () => true,
    () => false,
  );
}

async function startJvm(server: Neo4jServer, flags: string[], options: ServerOptions = {}): Promise<ChildProcess> {
  const logPath = join(server.home, "console.log");
  const log = openSync(logPath, "a");
  const args = [...server.jvmFlags, ...flags, "Launcher", server.home, `${server.controlPort}`];
  // As in the official start script. A plugin's extensions are found only on the class path.
  const classPath = [server.installation.classPath, join(server.home, "plugins", "*")].join(delimiter);
  const jvm = spawn(server.installation.java, args, {
    stdio: ["ignore", log, log],
    detached: options.detached,
    env: { ...process.env, CLASSPATH: classPath, NEO4J_PASSWORD: options.password },
  });
  closeSync(log);
  server.pid = jvm.pid as number;
  while (!(await isRunning(server))) {
    if (jvm.exitCode !== null || jvm.signalCode) throw new Error(`Neo4j did not start:\n${readFileSync(logPath)}`);
    await sleep(50);
  }
  return jvm;
}

/** Starts the JVM on the server's folder and ports. Call it again to come back from a kill. */
export async function launch(server: Neo4jServer, options: ServerOptions = {}): Promise<void> {
  const jvm = await startJvm(server, [`-XX:SharedArchiveFile=${server.installation.classArchive}`], options);
  jvm.unref();
}

/** As the official one is, for `load --offline`. */
function writeAdminScript({ home, installation: { java, classPath } }: Neo4jServer): void {
  const words = [
    java,
    "-XX:+UseParallelGC",
    "-XX:+UnlockExperimentalVMOptions",
    "-XX:+TrustFinalNonStaticFields",
    ...JVM_OPENS,
    "-cp",
    classPath,
    "org.neo4j.cli.AdminTool",
  ];
  const script = `#!/bin/sh\nNEO4J_HOME=${shellWord(home)} NEO4J_CONF=${shellWord(join(home, "conf"))} exec ${words.map(shellWord).join(" ")} "$@"\n`;
  writeFileSync(join(home, "bin/neo4j-admin"), script, { mode: 0o755 });
}

async function makeHome(installation: Installation, options: ServerOptions): Promise<Neo4jServer> {
  const tuning = TUNINGS[options.tuning ?? "quick"];
  const home = mkdtempSync(join(tmpdir(), "graphfold-neo4j-"));
  const address = `127.0.0.1:${await freePort()}`;
  const settings = {
    "dbms.usage_report.enabled": "false",
    // Later releases announce themselves on the network unless told not to.
    ...(installation.version.startsWith("5.")
      ? {}
      : { "dbms.fleet_manager.enabled": "false", "server.fleet_discovery.enabled": "false" }),
    // Those releases have two languages, and the tests on 5.26 already cover Cypher 5.
    ...(!installation.version.startsWith("5.") && { "db.query.default_language": "CYPHER_25" }),
    "server.default_listen_address": "127.0.0.1",
    "server.bolt.enabled": "true",
    "server.bolt.listen_address": address,
    "server.bolt.advertised_address": address,
    // Every shutdown would otherwise idle for ten seconds.
    "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
    "server.http.enabled": "false",
    "server.directories.import": "import",
    "server.memory.pagecache.size": tuning.pageCache,
    "db.tx_log.preallocate": `${options.tuning === "fast"}`,
    "dbms.security.auth_enabled": `${options.password !== undefined}`,
    ...options.settings,
  };
  for (const folder of ["bin", "conf", "import"]) mkdirSync(join(home, folder));
  symlinkSync(installation.jars, join(home, "lib"));
  if (options.hasApoc) symlinkSync(installApoc(), join(home, "plugins"));
  const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(join(home, "conf/neo4j.conf"), lines.join(""));
  const jvmFlags = [...tuning.flags, ...JVM_OPENS];
  const server = { uri: `bolt://${address}`, home, controlPort: await freePort(), pid: 0, installation, jvmFlags };
  writeAdminScript(server);
  return server;
}

/** Runs a server once and has the JVM save the classes that it loaded, so that later ones need not parse them. */
async function archiveClasses(installation: Installation): Promise<void> {
  const server = await makeHome(installation, {});
  const partial = `${installation.classArchive}.${process.pid}`;
  const exit = once(await startJvm(server, [`-XX:ArchiveClassesAtExit=${partial}`]), "exit");
  const driver = neo4j.driver(server.uri, undefined, { telemetryDisabled: true });
  try {
    for (const statement of TYPICAL_STATEMENTS) await driver.executeQuery(statement);
  } finally {
    await driver.close();
    await shutDown(server);
    await exit;
    await stopNeo4j(server);
  }
  renameSync(partial, installation.classArchive);
}

/** Makes a server's folder, and does not start it. */
export async function prepareNeo4j(options: ServerOptions = {}): Promise<Neo4jServer> {
  const installation = installNeo4j(options.release);
  if (!existsSync(installation.classArchive)) await archiveClasses(installation);
  return makeHome(installation, options);
}

export async function startNeo4j(options: ServerOptions = {}): Promise<Neo4jServer> {
  const server = await prepareNeo4j(options);
  await launch(server, options);
  return server;
}

/** Shuts the server down cleanly, does `work` on its files, and starts it again in the same JVM. */
export async function whileClosed<T>(server: Neo4jServer, work: () => T | Promise<T>): Promise<T> {
  await command(server, "close");
  try {
    return await work();
  } finally {
    await command(server, "open");
  }
}

/** An empty database with a new store id, since Community cannot create a second one. */
export function resetNeo4j(server: Neo4jServer): Promise<void> {
  return whileClosed(server, () => rmSync(join(server.home, "data"), { recursive: true }));
}

/** Shuts the server down and keeps its data, for `launch`. */
export async function shutDown(server: Neo4jServer): Promise<void> {
  if (await isRunning(server)) await command(server, "stop");
}

export async function stopNeo4j(server: Neo4jServer): Promise<void> {
  await shutDown(server);
  rmSync(server.home, { recursive: true, force: true, maxRetries: 3 });
}
