import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../neo4j/server.js";
import { jarsOf } from "./jars.js";
import { SOURCE_LOGIN, type SourceServer, serve } from "./serve.js";

/** `port` takes plain text and no login. The other ports take TLS, `SOURCE_LOGIN`, or both. */
export interface KafkaServer extends SourceServer {
  ports: { tls: number; login: number; both: number };
  /** The file of the broker's self-signed certificate. */
  certificate: string;
  /** Has a folder of log segments for each partition. */
  data: string;
}

export async function startKafka(): Promise<KafkaServer> {
  const jars = jarsOf("kafka");
  const [cwd, port, controller] = [
    mkdtempSync(join(tmpdir(), "graphfold-source-")),
    await freePort(),
    await freePort(),
  ];
  const ports = { tls: await freePort(), login: await freePort(), both: await freePort() };
  const listeners = Object.entries({
    PLAINTEXT: port,
    SSL: ports.tls,
    SASL_PLAINTEXT: ports.login,
    SASL_SSL: ports.both,
  }).map(([protocol, number]) => `${protocol}://127.0.0.1:${number}`);
  const [certificate, keystore, data] = [join(cwd, "broker.pem"), join(cwd, "keystore.pem"), join(cwd, "data")];
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", keystore, "-out", certificate], { stdio: "pipe" });
  writeFileSync(keystore, readFileSync(certificate), { flag: "a" });
  const { user, password } = SOURCE_LOGIN;
  const scram = ["SCRAM-SHA-256", "SCRAM-SHA-512"];
  const modules = [
    ["PLAIN", `plain.PlainLoginModule required user_${user}="${password}"`],
    ...scram.map((mechanism) => [mechanism, "scram.ScramLoginModule required"]),
  ];
  const logins = ["sasl_plaintext", "sasl_ssl"].flatMap((listener) =>
    modules.map(([mechanism = "", module]) => [
      `listener.name.${listener}.${mechanism.toLowerCase()}.sasl.jaas.config`,
      `org.apache.kafka.common.security.${module};`,
    ]),
  );
  const settings = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.quorum.voters": `1@127.0.0.1:${controller}`,
    "controller.listener.names": "CONTROLLER",
    listeners: `${listeners},CONTROLLER://127.0.0.1:${controller}`,
    "advertised.listeners": listeners,
    "listener.security.protocol.map":
      "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
    "ssl.keystore.type": "PEM",
    "ssl.keystore.location": keystore,
    "sasl.enabled.mechanisms": ["PLAIN", ...scram],
    ...Object.fromEntries(logins),
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": true,
    "super.users": "User:ANONYMOUS",
    "log.dirs": data,
    // So that tests need not wait long for compaction, for a quota or for a restart.
    "log.cleaner.backoff.ms": 100,
    "log.cleaner.dedupe.buffer.size": 1 << 22,
    "quota.window.num": 2,
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 300,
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
    ...scram.flatMap((mechanism) => ["--add-scram", `${mechanism}=[name=${user},password=${password}]`]),
  ];
  execFileSync("java", [...java, ...format], { cwd, stdio: "pipe" });
  const server = await serve(
    port,
    ["java", ...java, "kafka.Kafka", "server.properties"],
    { cwd },
    /Kafka Server started/,
  );
  return { ...server, ports, certificate, data };
}
