/** A URL and the environment, read as libpq reads them. */
import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { unescape as unescaped } from "node:querystring";
import { type ConnectionOptions, checkServerIdentity } from "node:tls";
import { refuse } from "../../../util/errors.js";
import { quoted } from "../../../util/wording.js";
import type { Login } from "../database.js";
import { UrlOptions } from "../urloptions.js";

/** Each option, and the environment variable that gives its default. */
const VARIABLES = {
  host: "PGHOST",
  hostaddr: "PGHOSTADDR",
  port: "PGPORT",
  dbname: "PGDATABASE",
  user: "PGUSER",
  options: "PGOPTIONS",
  application_name: "PGAPPNAME",
  connect_timeout: "PGCONNECT_TIMEOUT",
  target_session_attrs: "PGTARGETSESSIONATTRS",
  channel_binding: "PGCHANNELBINDING",
  gssencmode: "PGGSSENCMODE",
  sslmode: "PGSSLMODE",
  sslnegotiation: "PGSSLNEGOTIATION",
  sslrootcert: "PGSSLROOTCERT",
  sslcrl: "PGSSLCRL",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslpassword: "",
} as const;
/** In `~/.postgresql`. Each counts only if it exists. */
const DEFAULT_FILES = {
  sslrootcert: "root.crt",
  sslcrl: "root.crl",
  sslcert: "postgresql.crt",
  sslkey: "postgresql.key",
};
/** Where Debian's and Red Hat's builds put the socket, and where PostgreSQL's own does. */
const SOCKET_FOLDERS = ["/var/run/postgresql", "/tmp"];
const DEFAULT_PORT = "5432";
const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;

export type PostgresOptions = UrlOptions<keyof typeof VARIABLES>;

export interface Address {
  /** A name, an IP address, or the folder of a socket. */
  host: string;
  port: number;
  /** What the server's certificate must name. */
  name: string;
}

export function optionsOf({ url, hosts = url.host }: Login): PostgresOptions {
  const pairs = hosts.split(",").map((each) => /^\[?(.*?)\]?(?::(\d*))?$/.exec(each) ?? []);
  const [host = "", port = ""] = [1, 2].map((part) => pairs.map((pair) => unescaped(pair[part] ?? "")).join());
  const files = Object.entries(DEFAULT_FILES).map(([name, file]) => [name, join(homedir(), ".postgresql", file)]);
  // A later entry overrides an earlier one.
  const given = [
    ...files.filter(([, path]) => existsSync(`${path}`)),
    ...Object.entries(VARIABLES).map(([name, variable]) => [name, process.env[variable]]),
    ...Object.entries({ host, port, user: unescaped(url.username), dbname: unescaped(url.pathname.slice(1)) }),
  ].filter(([, value]) => value);
  const query = [...url.searchParams].map((pair) => (pair.join("=") === "ssl=true" ? ["sslmode", "require"] : pair));
  return new UrlOptions(
    [...given, ...query] as [string, string][],
    Object.keys(VARIABLES) as (keyof typeof VARIABLES)[],
  );
}

export function addressesOf(options: PostgresOptions): Address[] {
  const [names = [], ips = [], ports = []] = (["host", "hostaddr", "port"] as const).map(
    (name) => options.text(name)?.split(",") ?? [],
  );
  const length = Math.max(names.length, ips.length, 1);
  if (ports.length > 1 && ports.length !== length) refuse("Give one port for all hosts, or one for each.");
  return Array.from({ length }, (_, index) => {
    const port = ports[ports.length > 1 ? index : 0] || DEFAULT_PORT;
    if (!/^\d+$/.test(port) || Number(port) > 65_535) refuse(`${quoted(port)} is not a port.`);
    const local = (): string =>
      SOCKET_FOLDERS.find((folder) => existsSync(join(folder, `.s.PGSQL.${port}`))) ?? "localhost";
    const host = ips[index] || names[index] || local();
    return { host, port: Number(port), name: names[index] || host };
  });
}

/** The ways to connect, in the order in which `sslmode` tries them. `false` is plain text. */
export function transportsOf(options: PostgresOptions, { host, name }: Address): (ConnectionOptions | false)[] {
  const trustsSystem = options.text("sslrootcert") === "system";
  const mode = options.choice("sslmode", SSL_MODES) ?? (trustsSystem ? "verify-full" : "prefer");
  if (trustsSystem && mode !== "verify-full") refuse("sslrootcert=system needs sslmode=verify-full.");
  if (mode === "disable" || host.startsWith("/")) return [false];
  const ca = trustsSystem ? undefined : options.file("sslrootcert");
  if (mode === "verify-ca" && !ca) refuse("sslmode=verify-ca needs sslrootcert, the file of the authority to trust.");
  const tls: ConnectionOptions = {
    ca,
    crl: options.file("sslcrl"),
    cert: options.file("sslcert"),
    key: options.file("sslkey"),
    passphrase: options.text("sslpassword"),
    servername: isIP(name) ? undefined : name,
    rejectUnauthorized: mode === "verify-full" || ca !== undefined,
    checkServerIdentity: (_, certificate) =>
      mode === "verify-full" ? checkServerIdentity(name, certificate) : undefined,
  };
  if (mode === "allow") return [false, tls];
  return mode === "prefer" ? [tls, false] : [tls];
}
