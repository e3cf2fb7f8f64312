/** Throwaway source servers on loopback, for the tests and the benchmark. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CACHE, PROJECT_ROOT } from "./neo4j/install.js";
import { freePort } from "./neo4j/server.js";

export interface SourceServer {
  port: number;
  /** Starts it, also after a `kill`. */
  start(): Promise<void>;
  kill(): Promise<void>;
  stop(): Promise<void>;
}

export const SOURCE_LOGIN = { user: "reader", password: "s3cret/of:the@test-7731" };
const NOBODY = 65_534;
const DEBIAN_POSTGRES = "/usr/lib/postgresql";

export function findServer(name: "postgres" | "mariadbd"): string | undefined {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  const folders = [
    ...`${process.env.PATH}`.split(delimiter),
    "/usr/sbin",
    ...versions.map((each) => join(DEBIAN_POSTGRES, each, "bin")),
  ];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** Neither database runs as root. */
function newFolder(): { cwd: string; uid?: number; gid?: number } {
  const cwd = mkdtempSync(join(tmpdir(), "graphfold-source-"));
  if (process.getuid?.() !== 0) return { cwd };
  chownSync(cwd, NOBODY, NOBODY);
  return { cwd, uid: NOBODY, gid: NOBODY };
}

async function serve(
  port: number,
  [program = "", ...args]: string[],
  options: { cwd: string },
  isReady: RegExp,
): Promise<SourceServer> {
  let child: ChildProcess | undefined;
  const server: SourceServer = {
    port,
    async start() {
      let log = "";
      const note = (text: Buffer): void => {
        log = log.slice(-1e5) + text;
      };
      child = spawn(program, args, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
      for (const stream of [child.stdout, child.stderr]) stream?.on("data", note);
      while (!isReady.test(log)) {
        if (child.exitCode !== null) throw new Error(`${program} did not start:\n${log}`);
        await sleep(20);
      }
    },
    async kill() {
      if (!child?.pid || child.exitCode !== null || child.signalCode) return;
      // To PostgreSQL, this is a crash that takes its other processes along.
      child.kill(program.endsWith("postgres") ? "SIGQUIT" : "SIGKILL");
      await once(child, "exit");
    },
    stop: () => server.kill().then(() => rmSync(options.cwd, { recursive: true, force: true })),
  };
  await server.start();
  return server;
}

export async function startPostgres(): Promise<SourceServer> {
  const [program, options, port] = [`${findServer("postgres")}`, newFolder(), await freePort()];
  writeFileSync(join(options.cwd, "password"), SOURCE_LOGIN.password);
  const flags = [
    "-D",
    "data",
    "-U",
    SOURCE_LOGIN.user,
    "--pwfile=password",
    "--auth=scram-sha-256",
    "--encoding=UTF8",
    "--locale=C",
    "--no-sync",
  ];
  execFileSync(join(program, "../initdb"), flags, options);
  const args = [
    "-D",
    "data",
    "-p",
    `${port}`,
    "-h",
    "127.0.0.1",
    "-k",
    "",
    "-c",
    "fsync=off",
    "-c",
    "timezone=Asia/Kolkata",
  ];
  return serve(port, [program, ...args], options, /ready to accept connections/);
}

export async function startMariadb(): Promise<SourceServer> {
  const [options, port] = [newFolder(), await freePort()];
  const common = [
    "--no-defaults",
    `--datadir=${options.cwd}/data`,
    "--innodb-log-file-size=8M",
    "--innodb-flush-log-at-trx-commit=2",
  ];
  execFileSync("mariadb-install-db", [...common, "--skip-test-db"], { ...options, stdio: "pipe" });
  const account = `'${SOURCE_LOGIN.user}'@'127.0.0.1'`;
  writeFileSync(
    join(options.cwd, "init.sql"),
    `GRANT ALL ON *.* TO ${account} IDENTIFIED BY '${SOURCE_LOGIN.password}';\n`,
  );
  const args = [
    `--port=${port}`,
    "--bind-address=127.0.0.1",
    `--socket=${options.cwd}/socket`,
    `--init-file=${options.cwd}/init.sql`,
    "--default-time-zone=+05:30",
  ];
  return serve(port, [`${findServer("mariadbd")}`, ...common, ...args], options, /ready for connections/);
}

export async function startKafka(): Promise<SourceServer> {
  const jars = join(CACHE, "kafka");
  if (!existsSync(jars)) {
    const pom = join(PROJECT_ROOT, "scripts/kafka/pom.xml");
    execFileSync("mvn", [
      "-q",
      "-B",
      "-f",
      pom,
      `-DoutputDirectory=${jars}.${process.pid}`,
      "dependency:copy-dependencies",
    ]);
    renameSync(`${jars}.${process.pid}`, jars);
  }
  const [cwd, port, controller] = [
    mkdtempSync(join(tmpdir(), "graphfold-source-")),
    await freePort(),
    await freePort(),
  ];
  const settings = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.quorum.voters": `1@127.0.0.1:${controller}`,
    "controller.listener.names": "CONTROLLER",
    listeners: `PLAINTEXT://127.0.0.1:${port},CONTROLLER://127.0.0.1:${controller}`,
    "advertised.listeners": `PLAINTEXT://127.0.0.1:${port}`,
    "log.dirs": join(cwd, "data"),
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
  };
  writeFileSync(
    join(cwd, "server.properties"),
    Object.entries(settings)
      .map((entry) => `${entry.join("=")}\n`)
      .join(""),
  );
  const java = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", `${jars}/*`];
  const format = [
    "kafka.tools.StorageTool",
    "format",
    "-t",
    `A${randomBytes(16).toString("base64url").slice(1)}`,
    "-c",
    "server.properties",
  ];
  execFileSync("java", [...java, ...format], { cwd, stdio: "pipe" });
  return serve(port, ["java", ...java, "kafka.Kafka", "server.properties"], { cwd }, /Kafka Server started/);
}
