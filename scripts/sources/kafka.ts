import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdtempSync, renameSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CACHE, PROJECT_ROOT } from "../neo4j/install.js";
import { freePort } from "../neo4j/server.js";
import { type SourceServer, serve } from "./serve.js";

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
