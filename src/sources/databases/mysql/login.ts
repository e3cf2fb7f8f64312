import { connect } from "node:net";
import { unescape as unescaped } from "node:querystring";
import mysql from "mysql2";
import { refuse } from "../../../util/errors.js";
import { IDLE_TIMEOUT_MS } from "../../remote.js";
import type { Login } from "../database.js";
import { isTlsFault, LOGIN_ADVICE, refuseTls, UrlOptions } from "../urloptions.js";

export interface Connection {
  connection: mysql.Connection;
  /** Also ends the statement that is running. */
  drop(): void;
}

/** As the clients of MySQL and MariaDB name them. `allowPublicKeyRetrieval` is from their Java drivers. */
const OPTIONS = [
  ...["ssl-mode", "ssl", "skip-ssl", "ssl-verify-server-cert", "ssl-ca", "ssl-crl", "ssl-cert", "ssl-key"],
  ...[
    "get-server-public-key",
    "allowPublicKeyRetrieval",
    "server-public-key-path",
    "socket",
    "connect-timeout",
    "charset",
  ],
] as const;
/** From the weakest to the strictest. */
const MODES = ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"] as const;
const MARIADB_MODES = { disable: "DISABLED", trust: "REQUIRED", "verify-full": "VERIFY_IDENTITY" } as const;
const DEFAULT_PORT = 3306;
/** The server is going down, has ended this connection or this statement, or has rebuilt a table since the snapshot. */
const PASSING = /SHUTDOWN|KILLED|INTERRUPTED|CON_COUNT|LOCK_|NET_|TABLE_DEF_CHANGED/;

type Options = UrlOptions<(typeof OPTIONS)[number]>;
type Mode = (typeof MODES)[number];

/** Refuses what another try would not change, and throws the rest as it is. */
export function explain(error: unknown): never {
  const { sqlState, code, message } = error as mysql.QueryError;
  if (/^ER_ACCESS_DENIED/.test(code)) refuse(`MySQL said: ${message}. ${LOGIN_ADVICE}`);
  if (sqlState && !PASSING.test(code)) refuse(`MySQL said: ${message}.`);
  throw error;
}

/** The strictest mode that any option asks for, so that no option is ignored. */
function modeOf(options: Options): Mode {
  const named = options.choice("ssl-mode", [...MODES, ...Object.keys(MARIADB_MODES)]);
  const asked = [
    MARIADB_MODES[named as keyof typeof MARIADB_MODES] ?? named,
    (options.flag("skip-ssl") || options.flag("ssl") === false) && "DISABLED",
    (options.flag("ssl") || options.text("ssl-cert")) && "REQUIRED",
    options.text("ssl-ca") && "VERIFY_CA",
    options.flag("ssl-verify-server-cert") && "VERIFY_IDENTITY",
  ];
  const mode = MODES.findLast((each) => asked.includes(each)) ?? "PREFERRED";
  if (mode !== "DISABLED" && asked.includes("DISABLED"))
    refuse("The TLS options of the database's URL contradict each other. One turns TLS off, and another asks for it.");
  if (mode === "VERIFY_CA" && !options.text("ssl-ca"))
    refuse("ssl-mode=VERIFY_CA needs ssl-ca, the file of the authority to trust.");
  return mode;
}

function tlsOf(options: Options, mode: Mode): mysql.SslOptions {
  return {
    ca: options.file("ssl-ca"),
    crl: options.file("ssl-crl")?.toString(),
    cert: options.file("ssl-cert"),
    key: options.file("ssl-key"),
    rejectUnauthorized: mode.startsWith("VERIFY"),
    verifyIdentity: mode === "VERIFY_IDENTITY",
  };
}

async function connectOnce(
  { url, password, signal }: Login,
  options: Options,
  ssl?: mysql.SslOptions,
): Promise<Connection> {
  signal.throwIfAborted();
  const [host, socketPath] = [url.hostname.replace(/^\[|\]$/g, "") || "localhost", options.text("socket")];
  const config = {
    host,
    socketPath,
    ssl,
    password,
    user: unescaped(url.username),
    database: unescaped(url.pathname.slice(1)),
    allowPublicKeyRetrieval: options.flag("get-server-public-key") || options.flag("allowPublicKeyRetrieval"),
    serverPublicKey: options.file("server-public-key-path"),
    connectTimeout: options.milliseconds("connect-timeout") ?? IDLE_TIMEOUT_MS,
    charset: options.choice("charset", ["utf8mb4"]) ?? "utf8mb4",
    rowsAsArray: true,
    supportBigNumbers: true,
    multipleStatements: false,
    flags: ["-LOCAL_FILES"],
  };
  const socket = socketPath
    ? connect(socketPath)
    : connect({ host, port: Number(url.port || DEFAULT_PORT), noDelay: true, keepAlive: true });
  // The driver does not pass an IP address on to TLS, which would then check the certificate against "localhost".
  const connection = mysql.createConnection({ ...config, stream: Object.assign(socket, { _host: host }) });
  const drop = (): void => {
    signal.removeEventListener("abort", drop);
    socket.destroy(new Error("The connection is closed"));
  };
  connection.on("error", () => {});
  signal.addEventListener("abort", drop);
  try {
    await connection.promise().connect();
    return { connection, drop };
  } catch (error) {
    drop();
    throw error;
  }
}

export async function logIn(login: Login): Promise<Connection> {
  const options = new UrlOptions(login.url.searchParams, OPTIONS, (text) => text.toLowerCase().replace(/[-_]/g, ""));
  const [mode, server] = [modeOf(options), `MySQL at ${login.url.hostname}`];
  const isPlain = mode === "DISABLED" || (mode === "PREFERRED" && options.text("socket"));
  const orPlain = (error: mysql.QueryError): Promise<Connection> => {
    if (error.code !== "HANDSHAKE_NO_SSL_SUPPORT") throw error;
    if (mode !== "PREFERRED") refuse(`${server} does not offer TLS, which the URL requires.`);
    return connectOnce(login, options);
  };
  return connectOnce(login, options, isPlain ? undefined : tlsOf(options, mode))
    .catch(orPlain)
    .catch((error: mysql.QueryError) => {
      if (/RSA public key/.test(error.message))
        refuse(
          `${server} takes this user's password only over TLS, or encrypted with the server's key. Turn TLS on, or add server-public-key-path=FILE or get-server-public-key to the URL.`,
        );
      return error.code && !error.sqlState && isTlsFault(error) ? refuseTls(server, error, "ssl-ca") : explain(error);
    });
}
