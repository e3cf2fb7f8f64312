import type { ConnectionOptions } from "node:tls";
import pg from "pg";
import { GraphfoldError, messageOf, refuse } from "../../../util/errors.js";
import { IDLE_TIMEOUT_MS } from "../../remote.js";
import type { Login } from "../database.js";
import { isTlsFault, LOGIN_ADVICE, refuseTls } from "../urloptions.js";
import { type Address, addressesOf, optionsOf, type PostgresOptions, transportsOf } from "./options.js";

export interface Connection {
  client: pg.Client;
  /** Also ends the statement that is running. */
  drop(): void;
}

/** By SQLSTATE: a lost connection, a conflict, a lack of resources, and a server that is going down. */
const PASSING = /^(08|40|53|57|58)/;
/** The SQLSTATE of a login that pg_hba.conf turns down. Its rules may differ with and without TLS. */
const NOT_AUTHORIZED = "28000";
const NO_TLS = /does not support SSL/;
const NO_BINDING = "PostgreSQL did not log in with channel binding, which channel_binding=require asks for.";
/** For each `target_session_attrs`, SQL for whether a server will do. */
const SESSION_TESTS = {
  any: "true",
  "read-write": "NOT current_setting('transaction_read_only')::bool",
  "read-only": "current_setting('transaction_read_only')::bool",
  primary: "NOT pg_is_in_recovery()",
  standby: "pg_is_in_recovery()",
} as const;

/** Refuses what another try would not change, and throws the rest as it is. */
export function explain(error: unknown): never {
  if (error instanceof GraphfoldError) throw error;
  const code = error instanceof pg.DatabaseError ? `${error.code}` : undefined;
  const isLogin = code ? code.startsWith("28") : /SASL|password/.test(`${error}`);
  if (isLogin) refuse(`PostgreSQL said: ${messageOf(error)}. ${LOGIN_ADVICE}`);
  if (code && !PASSING.test(code)) refuse(`PostgreSQL said: ${messageOf(error)}.`);
  throw error;
}

/** The driver uses channel binding where it is offered, but cannot insist. Returns whether the login was bound. */
function requireBinding(client: pg.Client): () => boolean {
  let isBound = false;
  // These run before the driver's own listeners, so a password is never sent in a weaker form.
  for (const weaker of ["authenticationCleartextPassword", "authenticationMD5Password"])
    client.connection.on(weaker, () => client.connection.stream.destroy(new GraphfoldError("refused", NO_BINDING)));
  client.connection.on("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) =>
    client.connection.on("authenticationSASLFinal", () => {
      isBound = Boolean(client.ssl) && mechanisms.includes("SCRAM-SHA-256-PLUS");
    }),
  );
  return () => isBound;
}

async function connectOnce(
  { password, signal }: Login,
  options: PostgresOptions,
  { host, port }: Address,
  ssl: ConnectionOptions | false,
): Promise<Connection> {
  signal.throwIfAborted();
  const binding = options.choice("channel_binding", ["disable", "prefer", "require"]);
  const client = new pg.Client({
    host,
    port,
    ssl,
    password,
    user: options.text("user"),
    database: options.text("dbname"),
    options: options.text("options"),
    application_name: options.text("application_name"),
    sslnegotiation: (ssl && options.choice("sslnegotiation", ["postgres", "direct"])) || "postgres",
    enableChannelBinding: Boolean(ssl) && binding !== "disable",
    keepAlive: true,
    keepAliveInitialDelayMillis: IDLE_TIMEOUT_MS,
    connectionTimeoutMillis: options.milliseconds("connect_timeout") ?? IDLE_TIMEOUT_MS,
  } as pg.ClientConfig);
  const drop = (): void => {
    signal.removeEventListener("abort", drop);
    client.connection.stream.destroy();
  };
  // The statement that is running fails too.
  client.on("error", () => {});
  signal.addEventListener("abort", drop);
  const isBound = binding === "require" ? requireBinding(client) : undefined;
  try {
    await client.connect();
    if (isBound && !isBound()) refuse(NO_BINDING);
    return { client, drop };
  } catch (error) {
    drop();
    throw error;
  }
}

async function connectTo(login: Login, options: PostgresOptions, address: Address): Promise<Connection> {
  const errors: unknown[] = [];
  for (const ssl of transportsOf(options, address)) {
    try {
      return await connectOnce(login, options, address, ssl);
    } catch (error) {
      const mayDiffer =
        error instanceof pg.DatabaseError
          ? error.code === NOT_AUTHORIZED
          : isTlsFault(error) || NO_TLS.test(`${error}`);
      if (!mayDiffer) throw error;
      errors.push(error);
    }
  }
  const error = errors.find((each) => !NO_TLS.test(`${each}`));
  if (!error) refuse(`PostgreSQL at ${address.name} does not offer TLS, which sslmode requires.`);
  if (error instanceof pg.DatabaseError) throw error;
  return refuseTls(`PostgreSQL at ${address.name}`, error, "sslrootcert");
}

/** Tries each host in turn. As in libpq, a server that turns the login down ends the search. */
export async function logIn(login: Login): Promise<Connection> {
  const options = optionsOf(login);
  options.choice("gssencmode", ["disable", "prefer"]);
  const kinds = Object.keys(SESSION_TESTS) as (keyof typeof SESSION_TESTS)[];
  const wanted = options.choice("target_session_attrs", [...kinds, "prefer-standby"]) ?? "any";
  let failure: unknown;
  for (const kind of wanted === "prefer-standby" ? (["standby", "any"] as const) : [wanted]) {
    for (const address of addressesOf(options)) {
      let connection: Connection | undefined;
      try {
        connection = await connectTo(login, options, address).catch(explain);
        if (kind === "any" || (await connection.client.query(`SELECT WHERE ${SESSION_TESTS[kind]}`)).rowCount)
          return connection;
      } catch (error) {
        if (error instanceof GraphfoldError) throw error;
        failure = error;
      }
      connection?.drop();
    }
  }
  throw failure ?? refuse(`No host of the URL is what target_session_attrs=${wanted} asks for.`);
}
