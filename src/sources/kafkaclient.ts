/** The connections to a Kafka cluster, and what their errors mean to a user. */
import { isIP } from "node:net";
import { unescape as unescaped } from "node:querystring";
import {
  Admin,
  AuthenticationError,
  type Connection,
  type ConnectionOptions,
  compressionsAlgorithms,
  ProtocolError,
} from "@platformatic/kafka";
import { GraphfoldError, refuse } from "../util/errors.js";
import { at } from "../util/lists.js";
import { quoted } from "../util/wording.js";
import { shownUrl } from "./found.js";
import { IDLE_TIMEOUT_MS } from "./remote.js";
import { unzstdSync } from "./zstd.js";

const MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] as const;

const SNAPPY_HEADER_BYTES = 16;
const unsnappyBlock = compressionsAlgorithms.snappy.decompressSync;

/** Java's producers write Snappy as a header and blocks, each block after its length. Others write one bare block. */
function unsnappy(bytes: Buffer): Buffer {
  if (bytes.toString("latin1", 0, 7) !== "\x82SNAPPY") return unsnappyBlock(bytes);
  const blocks: Buffer[] = [];
  for (let start = SNAPPY_HEADER_BYTES; start < bytes.length; start += 4 + bytes.readUInt32BE(start))
    blocks.push(unsnappyBlock(bytes.subarray(start + 4, start + 4 + bytes.readUInt32BE(start))));
  return Buffer.concat(blocks);
}

// The client reads only bare Snappy blocks, and takes zstd from Node's zlib, which lacks it in Node 20.
Object.assign(compressionsAlgorithms.snappy, { decompressSync: unsnappy });
Object.assign(compressionsAlgorithms.zstd, { decompressSync: unzstdSync });

function loginOf(url: URL, password?: string): ConnectionOptions["sasl"] {
  const name = shownUrl(url.href);
  // Ignoring an option such as `ssl=true` would send the password in plain text.
  for (const option of url.searchParams.keys())
    if (option !== "mechanism")
      refuse(
        `${name} has the option ${quoted(option)}, and a topic takes only mechanism. For TLS, write kafka+ssl://.`,
      );
  const wanted = url.searchParams.get("mechanism") ?? "plain";
  const mechanism =
    MECHANISMS.find((each) => each === wanted.toUpperCase()) ??
    refuse(`${name} has the mechanism ${quoted(wanted)}. Give plain, scram-sha-256 or scram-sha-512.`);
  if (!url.username) return undefined;
  if (!password) refuse(`${name} has a user and no password. Give the password in GRAPHFOLD_SOURCE_PASSWORD.`);
  return { mechanism, username: unescaped(url.username), password };
}

/** Aborting `signal` ends every connection at once, and so fails the requests that wait. */
export function connectKafka(url: URL, password: string | undefined, signal: AbortSignal): Admin {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const client = new Admin({
    clientId: "graphfold",
    bootstrapBrokers: [{ host, port: Number(url.port || 9092) }],
    ...(/\+ssl:$/.test(url.protocol) && { tls: {}, tlsServerName: !isIP(host) }),
    sasl: loginOf(url, password),
    autocreateTopics: false,
    connectTimeout: IDLE_TIMEOUT_MS,
    requestTimeout: IDLE_TIMEOUT_MS,
    // The caller starts the whole read again, with the partitions' new leaders.
    retries: 0,
  });
  const connections: Connection[] = [];
  // A socket's error also fails its requests. Without a listener, the error would end the process.
  client.connections.on("connecting", ({ connection }) => connections.push(connection.on("error", () => {})));
  signal.addEventListener("abort", () => {
    client.close().catch(() => {});
    for (const { socket } of connections) socket?.destroy(new Error("The read has ended"));
  });
  return client;
}

/** The error, and then its causes down to the first. */
function causesOf(error: unknown): Error[] {
  if (!(error instanceof Error)) return [];
  return [error, ...causesOf(error instanceof AggregateError ? error.errors[0] : error.cause)];
}

/** The protocol's name for what the broker answered, such as TOPIC_AUTHORIZATION_FAILED. */
export function errorNameOf(error: unknown): string | undefined {
  return causesOf(error).find((each) => each instanceof ProtocolError)?.apiId;
}

/** A refusal for what can never succeed. For the rest, the first cause, which is worth another try. */
export function toSourceError(error: unknown, url: URL): unknown {
  const [causes, name, said] = [causesOf(error), shownUrl(url.href), errorNameOf(error)];
  if (error instanceof GraphfoldError || causes.length === 0) return error;
  const refusal = (message: string): GraphfoldError => new GraphfoldError("refused", message);
  const { message } = at(causes, causes.length - 1);
  // The client also calls it a failed login when the connection breaks during the login.
  if (said && causes.some((each) => each instanceof AuthenticationError))
    return refusal(
      `Kafka refused the login for ${name}: ${message} Check the URL's user and mechanism, and GRAPHFOLD_SOURCE_PASSWORD.`,
    );
  if (said === "TOPIC_AUTHORIZATION_FAILED")
    return refusal(`The source's account may not read ${name}. Grant it Read on the topic.`);
  if (said === "INVALID_TOPIC_EXCEPTION" || message.startsWith("Unknown topic "))
    return refusal(`Kafka at ${url.host} has no topic ${quoted(url.pathname.slice(1))}. Check its name.`);
  if (message.startsWith("Connection closed"))
    return new Error("the broker closed the connection. If it wants TLS or a login, write kafka+ssl:// or a user");
  return at(causes, causes.length - 1);
}
