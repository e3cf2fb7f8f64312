import { execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { freePort } from "../neo4j/server.js";
import { SOURCE_LOGIN, type SourceServer, serve } from "./serve.js";

const NOBODY = 65_534;
const DEBIAN_POSTGRES = "/usr/lib/postgresql";

export function findServer(name: "postgres" | "mariadbd"): string | undefined {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  const folders = [
    ...`${process.env.PATH}`.split(delimiter),
    "/usr/sbin",
    ...versions.map((each) => join(DEBIAN_POSTGRES, each, "bin")),
  ];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** Neither database runs as root. */
function newFolder(): { cwd: string; uid?: number; gid?: number } {
  const cwd = mkdtempSync(join(tmpdir(), "graphfold-source-"));
  if (process.getuid?.() !== 0) return { cwd };
  chownSync(cwd, NOBODY, NOBODY);
  return { cwd, uid: NOBODY, gid: NOBODY };
}

export async function startPostgres(): Promise<SourceServer> {
  const [program, options, port] = [`${findServer("postgres")}`, newFolder(), await freePort()];
  writeFileSync(join(options.cwd, "password"), SOURCE_LOGIN.password);
  const flags = [
    "-D",
    "data",
    "-U",
    SOURCE_LOGIN.user,
    "--pwfile=password",
    "--auth=scram-sha-256",
    "--encoding=UTF8",
    "--locale=C",
    "--no-sync",
  ];
  execFileSync(join(program, "../initdb"), flags, options);
  const args = [
    "-D",
    "data",
    "-p",
    `${port}`,
    "-h",
    "127.0.0.1",
    "-k",
    "",
    "-c",
    "fsync=off",
    "-c",
    "timezone=Asia/Kolkata",
  ];
  return serve(port, [program, ...args], options, /ready to accept connections/);
}

export async function startMariadb(): Promise<SourceServer> {
  const [options, port] = [newFolder(), await freePort()];
  const common = [
    "--no-defaults",
    `--datadir=${options.cwd}/data`,
    "--innodb-log-file-size=8M",
    "--innodb-flush-log-at-trx-commit=2",
  ];
  execFileSync("mariadb-install-db", [...common, "--skip-test-db"], { ...options, stdio: "pipe" });
  const account = `'${SOURCE_LOGIN.user}'@'127.0.0.1'`;
  writeFileSync(
    join(options.cwd, "init.sql"),
    `GRANT ALL ON *.* TO ${account} IDENTIFIED BY '${SOURCE_LOGIN.password}';\n`,
  );
  const args = [
    `--port=${port}`,
    "--bind-address=127.0.0.1",
    `--socket=${options.cwd}/socket`,
    `--init-file=${options.cwd}/init.sql`,
    "--default-time-zone=+05:30",
  ];
  return serve(port, [`${findServer("mariadbd")}`, ...common, ...args], options, /ready for connections/);
}
