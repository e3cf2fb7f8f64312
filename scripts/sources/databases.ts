import { execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { freePort } from "../neo4j/server.js";
import { type Certificate, makeCertificate } from "./certificates.js";
import { SOURCE_LOGIN, type SourceServer, serve } from "./serve.js";

export interface DatabaseServer extends SourceServer {
  /** Holds the server's Unix socket. */
  folder: string;
}

export interface DatabaseSettings {
  /** Turns TLS on. The authority issues the server's certificate, for 127.0.0.1 alone, and is trusted for clients. */
  authority?: Certificate;
}

const NOBODY = 65_534;
const DEBIAN_POSTGRES = "/usr/lib/postgresql";
const ACCOUNT = `'${SOURCE_LOGIN.user}'@'%'`;

/** MySQL is looked for only where `.ci/run` puts it, since MariaDB installs a `mysqld` too. */
export function findServer(name: "postgres" | "mariadbd" | "mysqld"): string | undefined {
  if (name === "mysqld") return [resolve(".cache/mysql/bin/mysqld")].find(existsSync);
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  const folders = [
    ...`${process.env.PATH}`.split(delimiter),
    "/usr/sbin",
    ...versions.map((each) => join(DEBIAN_POSTGRES, each, "bin")),
  ];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

function programOf(name: Parameters<typeof findServer>[0]): string {
  const program = findServer(name);
  if (!program) throw new Error(`${name} is not installed. .ci/run installs it.`);
  return program;
}

/** The server's certificate is `server.crt` in the new folder. */
function newFolder({ authority }: DatabaseSettings): string {
  const folder = mkdtempSync(join(tmpdir(), "graphfold-source-"));
  if (authority) {
    makeCertificate(folder, "server", authority, "IP:127.0.0.1");
    writeFileSync(join(folder, "authority.crt"), readFileSync(authority.cert));
  }
  return folder;
}

/** PostgreSQL does not run as root. */
function asUnprivileged(cwd: string): { cwd: string; uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return { cwd };
  for (const name of [".", ...readdirSync(cwd)]) chownSync(join(cwd, name), NOBODY, NOBODY);
  return { cwd, uid: NOBODY, gid: NOBODY };
}

export async function startPostgres(settings: DatabaseSettings = {}): Promise<DatabaseServer> {
  const [program, folder, port] = [programOf("postgres"), newFolder(settings), await freePort()];
  writeFileSync(join(folder, "password"), SOURCE_LOGIN.password);
  const options = asUnprivileged(folder);
  const flags = ["--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"];
  execFileSync(join(program, "../initdb"), ["-D", "data", "-U", SOURCE_LOGIN.user, ...flags], options);
  const tls = ["ssl=on", "ssl_cert_file=../server.crt", "ssl_key_file=../server.key", "ssl_ca_file=../authority.crt"];
  const args = [
    ...["-D", "data", "-p", `${port}`, "-h", "127.0.0.1", "-k", folder],
    ...["fsync=off", "timezone=Asia/Kolkata", ...(settings.authority ? tls : [])].flatMap((each) => ["-c", each]),
  ];
  return { ...(await serve(port, [program, ...args], options, /ready to accept connections/)), folder };
}

/** What MySQL and MariaDB share. `install` makes the data directory. */
async function startMysqlFamily(
  program: string,
  settings: DatabaseSettings,
  ownFlags: string[],
  install: (flags: string[]) => void,
): Promise<DatabaseServer> {
  const [folder, port] = [newFolder(settings), await freePort()];
  const common = [
    "--no-defaults",
    `--datadir=${folder}/data`,
    "--innodb-flush-log-at-trx-commit=2",
    ...(process.getuid?.() === 0 ? ["--user=root"] : []),
    ...ownFlags,
  ];
  install(common);
  writeFileSync(
    join(folder, "init.sql"),
    `CREATE USER IF NOT EXISTS ${ACCOUNT} IDENTIFIED BY '${SOURCE_LOGIN.password}';\nGRANT ALL ON *.* TO ${ACCOUNT} WITH GRANT OPTION;\n`,
  );
  const tls = [`--ssl-cert=${folder}/server.crt`, `--ssl-key=${folder}/server.key`, `--ssl-ca=${folder}/authority.crt`];
  const args = [
    `--port=${port}`,
    "--bind-address=127.0.0.1",
    "--skip-name-resolve",
    `--socket=${folder}/socket`,
    `--init-file=${folder}/init.sql`,
    "--default-time-zone=+05:30",
    ...(settings.authority ? tls : []),
  ];
  return { ...(await serve(port, [program, ...common, ...args], { cwd: folder }, /ready for connections/)), folder };
}

export function startMariadb(settings: DatabaseSettings = {}): Promise<DatabaseServer> {
  return startMysqlFamily(programOf("mariadbd"), settings, ["--innodb-log-file-size=8M"], (flags) =>
    execFileSync("mariadb-install-db", [...flags, "--skip-test-db"], { stdio: "pipe" }),
  );
}

/** Without an authority, MySQL offers TLS with a certificate that it signs itself. */
export function startMysql(settings: DatabaseSettings = {}): Promise<DatabaseServer> {
  const program = programOf("mysqld");
  const ownFlags = ["--mysqlx=OFF", "--skip-log-bin", "--innodb-redo-log-capacity=32M", "--innodb-doublewrite=OFF"];
  return startMysqlFamily(program, settings, ownFlags, (flags) =>
    execFileSync(program, [...flags, "--initialize-insecure"], { stdio: "pipe" }),
  );
}
