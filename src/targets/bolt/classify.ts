import { messageOf } from "../../util/errors.js";
import { ServerError, type ServerErrorKind } from "../errors.js";

type Rule = [pattern: RegExp, kind: ServerErrorKind, remedy?: string, remedyForSource?: string];

const CREDENTIALS = ["Check --user and NEO4J_PASSWORD", "Check --source-user and GRAPHFOLD_SOURCE_PASSWORD"] as const;

/** Neo4j's codes tell causes apart. The first rule that matches the code and message applies. */
const NEO4J_RULES: Rule[] = [
  [/^\S+AuthorizationExpired/, "lost"],
  [/^\S+Security\.Forbidden/, "denied", "Use an account that may do this"],
  [/^Neo\.ClientError\.Security/, "denied", ...CREDENTIALS],
  [/^\S+NotALeader/, "denied", "Use neo4j:// in place of bolt://, so that writes go to the cluster's leader"],
  [/^\S+(ForbiddenOnReadOnlyDatabase|WriteOnReadOnlyAccess)/, "denied", "Make the database writable"],
  [/^\S+DatabaseNotFound/, "denied", "Check --database", "Check --source-database"],
  [
    /^\S+(OutOfMemoryError|TransactionMemoryLimit)/,
    "size",
    "Give the server more heap, or raise its transaction memory limits",
  ],
  [/^\S+TransactionTimedOut/, "size", "Raise the server's db.transaction.timeout"],
  [
    /^\S+(DatabaseUnavailable|ReplicationFailure|RoutingFailed)|^Neo\.DatabaseError\.(General|Transaction|Statement)/,
    "lost",
  ],
  [/^\S+(Terminated|LockClientStopped) .*(not currently available|unavailable|shut)/is, "lost"],
  [/^\S+(EntityNotFound|Transaction\.Outdated)/, "stale"],
  [/^\S+ConstraintValidationFailed/, "fatal", "Drop that constraint, or correct the data"],
  [/^\S+StackOverFlowError/, "fatal"],
  [/^Neo\.TransientError/, "conflict"],
];

/** Memgraph calls nearly everything transient, so only the message tells whether to try again. */
const MEMGRAPH_RULES: Rule[] = [
  [/^\S+Unauthenticated/, "denied", ...CREDENTIALS],
  [
    /unknown database/,
    "denied",
    "Leave --database and NEO4J_DATABASE unset for Memgraph's default",
    "Leave --source-database out for Memgraph's default",
  ],
  [/not authorized/i, "denied", "Grant that privilege to the user"],
  [/Cannot resolve conflicting transactions|due to serialization error/, "conflict"],
  [/Cannot get \S+( only)? access (to the )?storage|async index creation/, "conflict"],
  [
    /Write queries currently forbidden on the main|not main anymore|snapshot creation is already in progress/i,
    "conflict",
  ],
  // The main instance may have committed.
  [/Replication Exception/, "lost"],
  [/memory limit exceeded/i, "size", "Raise Memgraph's --memory-limit, or give its machine more memory"],
  [
    /because of transaction timeout/,
    "size",
    "Lower --chunk-size, or raise Memgraph's --query-execution-timeout-sec",
    "Raise Memgraph's --query-execution-timeout-sec",
  ],
  [/because of database shutdown/, "lost"],
  [/properties on edges are disabled/, "fatal", "Start Memgraph with --storage-properties-on-edges=true"],
  [
    /unique constraint violation|existence constraint|IS TYPED .{1,80} violation/,
    "fatal",
    "Drop that constraint, or correct the data",
  ],
  [/forbidden on the replica/i, "fatal", "Point --to at the main instance"],
];

const CONNECTION_CODES = ["ServiceUnavailable", "SessionExpired", "N/A"];

/** For whatever the driver throws. */
export function classify(error: unknown, isSource = false): ServerError {
  // A server that shuts down sends replies that nobody asked for, and the driver trips over them.
  if (!(error instanceof Error) || error.name !== "Neo4jError")
    return new ServerError("lost", `The connection broke (${messageOf(error)})`);
  const { code = "", message } = error as Error & { code?: string };
  // A socket that closes between two messages is reported as a protocol error.
  if (CONNECTION_CODES.includes(code) || (code === "ProtocolError" && /closed|ECONNRESET|EPIPE/.test(message))) {
    // The driver puts advice about its own API before the cause, and its routing table after it.
    return new ServerError("lost", message.replace(/^.*Caused by: /s, "").replace(/ Known routing table.*/s, ""), code);
  }
  const rules = code.startsWith("Neo.") ? NEO4J_RULES : MEMGRAPH_RULES;
  const [, kind = "fatal", forTarget, forSource = forTarget] =
    rules.find(([pattern]) => pattern.test(`${code} ${message}`)) ?? [];
  const remedy = isSource ? forSource : forTarget;
  const said = `The server said: ${message.replace(/\s+/g, " ").replace(/(?<![. ])[. ]+$/, "")}`;
  return new ServerError(kind, remedy ? `${said}. ${remedy}` : said, code);
}
