import { GraphfoldError, refuse } from "../util/errors.js";
import { type Address, Connection } from "./bolt/connection.js";
import { type BoltContext, retried } from "./bolt/server.js";
import { isServerError } from "./errors.js";
import { MemgraphTarget } from "./memgraph/memgraph.js";
import { Neo4jTarget } from "./neo4j/neo4j.js";

export type BoltTarget = Neo4jTarget | MemgraphTarget;

const LEAST_TIMEOUT_SECONDS = 5;
/** Messages, reports and job records show the URI, and a secret may be in any other part or parameter. */
const PLAIN_ADDRESS =
  /^(bolt[^/]*\/\/[^/?#;&=\s]+\/?|neo4j[^/]*\/\/[^/?#;&=\s]+\/?(\?(policy|region)=[\w.%-]+(&(policy|region)=[\w.%-]+)?)?)$/;

/** Options first, then the environment. The URI is never echoed before it is known to hold no password. */
export function addressOf(given: Partial<Omit<Address, "uri">> & { to?: string }): Address {
  const { env } = process;
  const uri =
    given.to || env.NEO4J_URI || refuse("Name the server with --to, such as bolt://localhost:7687, or NEO4J_URI.");
  if (uri.includes("@")) refuse("The URI must not hold a user or a password. Use --user and NEO4J_PASSWORD.");
  if (!/^(bolt|neo4j)(\+ss?c?)?:\/\/[^/]/.test(uri) || !URL.canParse(uri)) {
    refuse(
      "The server's address must be a bolt:// or neo4j:// URI, or one of their +s and +ssc forms, such as bolt://localhost:7687.",
    );
  }
  if (!PLAIN_ADDRESS.test(uri))
    refuse(
      "The URI must not hold more than a host and a port, and for neo4j:// a routing policy or region. " +
        "Use --user, NEO4J_PASSWORD and --database.",
    );
  return {
    uri,
    user: given.user || env.NEO4J_USERNAME || undefined,
    password: given.password || env.NEO4J_PASSWORD || undefined,
    database: given.database || env.NEO4J_DATABASE || undefined,
  };
}

async function detect(context: BoltContext): Promise<BoltTarget> {
  const { connection } = context;
  const [, agentVersion] = /^Neo4j\/(\d\S*)$/.exec(await connection.agent()) ?? [];
  // Memgraph can be told to give any agent. Only it answers this, or turns it down under its own name.
  const version = await connection.query<{ version: string }>("SHOW VERSION").then(
    ([row]) => row?.version,
    async (error: unknown) => {
      if (!isServerError(error, "denied", "fatal")) throw error;
      await connection.query("RETURN 1");
      return error.code.startsWith("Memgraph.") ? "unknown" : undefined;
    },
  );
  if (version) return MemgraphTarget.open(context, version);
  return new Neo4jTarget(context, agentVersion ?? "unknown");
}

/** The driver says only that it found no router. */
async function refuseRoutingToMemgraph(address: Address, signal: AbortSignal): Promise<void> {
  const direct = new Connection({ ...address, uri: address.uri.replace(/^neo4j/, "bolt") }, signal);
  direct.timeoutSeconds = LEAST_TIMEOUT_SECONDS;
  const agent = await direct.agent().catch(() => "");
  await direct.close();
  if (agent.includes("Memgraph"))
    refuse(`${address.uri} is a Memgraph that does no routing, as only a coordinator does. Use ${direct.address.uri}.`);
}

/** Connects, and finds out which kind of server it is. */
export async function connect(address: Address, context: Omit<BoltContext, "connection">): Promise<BoltTarget> {
  const connection = new Connection(address, context.settings.signal);
  connection.timeoutSeconds = Math.max(LEAST_TIMEOUT_SECONDS, Math.round(context.settings.maxWait / 3));
  try {
    return await retried(context, () => detect({ ...context, connection }));
  } catch (error) {
    await connection.close();
    if (isServerError(error, "denied", "fatal")) refuse(`${address.uri} refused the connection. ${error.message}.`);
    if (!isServerError(error, "lost")) throw error;
    if (address.uri.startsWith("neo4j")) await refuseRoutingToMemgraph(address, context.settings.signal);
    const advice = /certificate/i.test(error.message)
      ? "If a private authority signed the server's certificate, name that authority's file in NODE_EXTRA_CA_CERTS."
      : `Check that the server is running, and that ${address.isSource ? "the input" : "--to"} has its address and the right scheme.`;
    throw new GraphfoldError("stopped", `Cannot reach ${address.uri}: ${error.message.replace(/\.$/, "")}. ${advice}`, {
      cause: error,
    });
  }
}

/** For work that writes nothing, and so needs no lease and leaves nothing to put back. */
export async function whileConnected<T>(
  address: Address,
  run: Pick<BoltContext, "settings" | "progress">,
  work: (target: BoltTarget) => Promise<T>,
): Promise<T> {
  const target = await connect(address, { ...run, tag: crypto.randomUUID() });
  return work(target)
    .catch((error: unknown) =>
      isServerError(error, "denied", "fatal") ? refuse(`${address.uri}: ${error.message}.`) : Promise.reject(error),
    )
    .finally(() => target.connection.close());
}
