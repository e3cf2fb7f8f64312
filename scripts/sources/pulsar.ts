import { execFileSync } from "node:child_process";
import { createHmac, randomBytes } from "node:crypto";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../neo4j/server.js";
import { jarsOf } from "./jars.js";
import { type SourceServer, serve } from "./serve.js";

/** `port` is that of its web service. It wants a token, and the role `admin` may do anything. */
export interface PulsarServer extends SourceServer {
  ports: { binary: number; tls: number };
  /** The file of the broker's self-signed certificate. */
  certificate: string;
  /** The start of a command that runs a class of Pulsar's. */
  java: string[];
  tokenFor(role: string): string;
}

export async function startPulsar(): Promise<PulsarServer> {
  const [cwd, secret] = [mkdtempSync(join(tmpdir(), "graphfold-source-")), randomBytes(32)];
  const [port, ports] = [await freePort(), { binary: await freePort(), tls: await freePort() }];
  const tokenFor = (sub: string): string => {
    const claims = [{ alg: "HS256" }, { sub }]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${claims}.${createHmac("sha256", secret).update(claims).digest("base64url")}`;
  };
  const [certificate, key] = [join(cwd, "broker.pem"), join(cwd, "key.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", certificate], { stdio: "pipe" });
  const settings = {
    clusterName: "standalone",
    bindAddress: "127.0.0.1",
    advertisedAddress: "127.0.0.1",
    listeningInterface: "lo",
    allowLoopback: true,
    brokerServicePort: ports.binary,
    webServicePort: port,
    webServicePortTls: ports.tls,
    tlsCertificateFilePath: certificate,
    tlsKeyFilePath: key,
    webSocketServiceEnabled: true,
    transactionCoordinatorEnabled: true,
    authenticationEnabled: true,
    authorizationEnabled: true,
    authenticationProviders: "org.apache.pulsar.broker.authentication.AuthenticationProviderToken",
    tokenSecretKey: `data:;base64,${secret.toString("base64")}`,
    superUserRoles: "admin",
    brokerClientAuthenticationPlugin: "org.apache.pulsar.client.impl.auth.AuthenticationToken",
    brokerClientAuthenticationParameters: `token:${tokenFor("admin")}`,
    managedLedgerDefaultEnsembleSize: 1,
    managedLedgerDefaultWriteQuorum: 1,
    managedLedgerDefaultAckQuorum: 1,
    defaultRetentionTimeInMinutes: -1,
    defaultRetentionSizeInMB: -1,
    journalSyncData: false,
    diskUsageThreshold: 0.999,
    diskUsageWarnThreshold: 0.99,
  };
  writeFileSync(
    join(cwd, "broker.conf"),
    Object.entries(settings)
      .map((entry) => `${entry.join("=")}\n`)
      .join(""),
  );
  const opened = ["java.io", "java.nio", "sun.net", "java.util.zip"].map(
    (name) => `--add-opens=java.base/${name}=ALL-UNNAMED`,
  );
  const java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", ...opened, "-cp", `${jarsOf("pulsar")}/*`];
  const starter =
    "org.apache.pulsar.PulsarStandaloneStarter --config broker.conf -nfw -nss --metadata-dir meta --bookkeeper-dir data";
  const server = await serve(port, [...java, ...starter.split(" ")], { cwd }, /messaging service is ready/);
  return { ...server, ports, certificate, java, tokenFor };
}
