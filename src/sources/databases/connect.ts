import { closeSync, existsSync, openSync, readSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { unescape as unescaped } from "node:querystring";
import { pathToFileURL } from "node:url";
import { refuse } from "../../util/errors.js";
import { isUrl, shownUrl } from "../found.js";
import type { Database, Login } from "./database.js";
import { connectSqlite } from "./sqlite/client.js";

const SERVER = /^(postgres(ql)?|mysql|mariadb):\/\//i;
const SQLITE_MAGIC = "SQLite format 3\0";

function isSqliteFile(path: string): boolean {
  if (!existsSync(path) || !statSync(path).isFile()) return false;
  const [file, start] = [openSync(path, "r"), Buffer.alloc(SQLITE_MAGIC.length)];
  readSync(file, start);
  closeSync(file);
  return `${start}` === SQLITE_MAGIC;
}

/** Whether it is a database's URL, or from `base` the path of a SQLite file. */
export function isDatabase(location: string, base = "."): boolean {
  return isUrl(location)
    ? SERVER.test(location)
    : !location.startsWith("/dev/") && isSqliteFile(resolve(base, location));
}

/** A server's URL without its password, and that password. */
export function splitLogin(location: string, fallback?: string): { url: URL; password?: string } {
  if (!URL.canParse(location))
    refuse(`${shownUrl(location)} is not a valid URL. Give its password in GRAPHFOLD_SOURCE_PASSWORD.`);
  const url = new URL(location);
  const password =
    unescaped(url.password) || url.searchParams.get("password") || fallback || process.env.GRAPHFOLD_SOURCE_PASSWORD;
  url.password = "";
  if (url.searchParams.has("password")) url.searchParams.delete("password");
  return { url, password };
}

/**
 * PostgreSQL's URL may name several hosts, or a user and no host, and `URL` takes neither. An @ after the hosts
 * means that they are really the start of a password that should have been escaped.
 */
const HOSTS = /^(postgres(?:ql)?:\/\/(?:[^/?#]*@)?)([^/?#@]*)(?=[/?#][^@]*$|$)/i;

function loginOf(location: string, fallback?: string): Omit<Login, "signal"> {
  const [, , hosts] = HOSTS.exec(location) ?? [];
  const hasHosts = hosts?.split(",").every((each) => /^(\[[^\]]*\]|[^:]*)(:\d*)?$/.test(each));
  if (URL.canParse(location) || !hasHosts) return splitLogin(location, fallback);
  return { ...splitLogin(location.replace(HOSTS, "$1hosts"), fallback), hosts };
}

/** How a manifest may name a database: with no password. */
export function publicLocation(location: string): string {
  if (!isUrl(location)) return location;
  const { url, hosts } = loginOf(location);
  if (url.searchParams.has("sslpassword")) url.searchParams.delete("sslpassword");
  return hosts === undefined ? url.href : url.href.replace(HOSTS, (_, start: string) => start + hosts);
}

/** Each driver is loaded only by those who need it. */
export async function openDatabase(
  location: string,
  base: string,
  signal: AbortSignal,
  password?: string,
): Promise<Database> {
  if (!isUrl(location)) return connectSqlite({ url: pathToFileURL(resolve(base, location)), signal });
  const login = { ...loginOf(location, password), signal };
  if (login.url.protocol.startsWith("postgres")) return (await import("./postgres/postgres.js")).openPostgres(login);
  if (login.url.pathname.length < 2) refuse(`${shownUrl(location)} names no database. Put its name after a slash.`);
  return (await import("./mysql/mysql.js")).openMysql(login);
}
