import { basename } from "node:path";
import { refuse } from "../util/errors.js";
import type { Stamp } from "./stamp.js";

export interface FoundFile {
  /** On this machine. A copy of a URL or a pipe is there once it has been fetched. */
  path: string;
  /** For messages, rejects.csv and the fingerprint. URLs that differ only in their queries end in `#2`, `#3`, …. */
  name: string;
  /** The file name that a redirect led to. Its ending tells the format, in place of that of `name`. */
  servedAs?: string;
  /** `path` is a copy that is no longer compressed. */
  isUnpacked?: boolean;
  /** Of a local file, from before anything read it. */
  stamp?: Stamp;
  /** What `path` is a copy of. The URL has no query, and `version` is the server's ETag or the like. */
  remote?: { url: string; version?: string };
}

/** For `s3://` and `oss://`. What is left out comes from the AWS SDK's usual chain. */
export interface StorageOptions {
  region?: string;
  endpoint?: string;
  accessKeyId?: string;
  secretAccessKey?: string;
  sessionToken?: string;
}

/** The second form is a password that holds a character which should have been escaped. */
const USER_INFO = /(?<=:\/\/)(?:[^/?#]*|[^/?#:[]*:(?!\d+[/?#]).*)@/s;
/** In a bucket's key, a lone question mark is part of a glob. In a path, most semicolons are text. */
const FILE_SECRETS = /\?(?:[\w.-]+&)*[\w.-]+=|;(?:jsessionid|password|token)=/i;

export const isTopic = (location: string): boolean => /^(kafka|pulsar)(\+ssl)?:\/\//i.test(location);
export const isPulsar = (location: string): boolean => /^pulsar/i.test(location);

export function isUrl(location: string): boolean {
  return /^[a-z][a-z\d+.:-]+:\/\//i.test(location);
}

export function isWebUrl(location: string): boolean {
  return /^https?:\/\//i.test(location);
}

/** The search ends at the last `@`, which keeps it linear. */
function withoutUserInfo(url: string): string {
  const end = url.lastIndexOf("@") + 1;
  return url.slice(0, end).replace(USER_INFO, "") + url.slice(end);
}

/** Of what follows `://` in a server's URL, the hosts and the path. Where the rest cannot be told from those, nothing. */
function serverAddress(rest: string): string {
  const [beforeQuery = ""] = rest.split(/[?#][^?#=@]*=/, 1);
  const [address = ""] = beforeQuery.slice(beforeQuery.lastIndexOf("@") + 1).split(/[?#]|;[\w.-]+=/, 1);
  const [hosts = ""] = address.split(/[/\s]/, 1);
  return /:(?!\d+\b)/.test(hosts.replace(/\[[\da-f:.]*\]/gi, "")) ? "…" : address;
}

/** A location, or an argument that ends in one, without the parts of a URL that may be secret. */
export function shownUrl(location: string): string {
  const start = location.indexOf("://") + "://".length;
  if (start < "://".length) return location;
  const scheme = location.slice(0, start);
  if (!/(https?|s3|oss):\/\/$/i.test(scheme)) return scheme + serverAddress(location.slice(start));
  const [rest = ""] = withoutUserInfo(location).slice(start).split(FILE_SECRETS, 1);
  return (scheme + rest).replace(/(https?:\/\/[^?#]*).*/is, "$1");
}

/** Refuses a URL that names no source, or that holds a secret where none is used. */
export function checkUrl(url: string): void {
  if (withoutUserInfo(url) !== url) refuse("An input's URL must not hold a user or a password.");
  if (isWebUrl(url)) {
    if (!URL.canParse(url)) refuse(`${shownUrl(url)} is not a valid URL.`);
  } else if (!/^(s3|oss):/i.test(url)) {
    refuse(`${url.split("://", 1)}:// is not a source. Use a path, https://, s3://, oss://, or a database's URL.`);
  } else if (shownUrl(url) !== url) {
    refuse(`${shownUrl(url)} takes no query. Give its keys, region and endpoint as options.`);
  }
}

/** An endpoint is shown in errors, and kept in a job's record. */
export function checkEndpoint(endpoint = ""): void {
  if (/[@?#;]/.test(endpoint)) refuse("An S3 endpoint must not hold keys or a query. Give the keys as options.");
}

const unnumbered = ({ name }: Pick<FoundFile, "name">): string => (isWebUrl(name) ? shownUrl(name) : name);

export function fileNameOf(file: Pick<FoundFile, "name">): string {
  return basename(unnumbered(file));
}

/** Path order. URLs that differ only in their queries stay in the order given. */
export function byPath(a: FoundFile, b: FoundFile): number {
  return Number(unnumbered(a) > unnumbered(b)) - Number(unnumbered(a) < unnumbered(b));
}

/** The markers and the unfinished work that Spark, Hadoop and Databricks leave beside their part files. */
const JOB_NAME = /^_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_\d+)$/;

/** Whether the path has such a name. A folder that `glob` names in full is read, since the user asked for it. */
export function isJobFile(path: string, glob = ""): boolean {
  const askedFor = glob.split("/").slice(0, -1);
  return path.split("/").some((name) => JOB_NAME.test(name) && !askedFor.includes(name));
}

/** One of many files that hold one table, with a name that says nothing of that table. */
export function isPartFile(file: Pick<FoundFile, "name">): boolean {
  return /^(part([-_.][mr])?[-_.]?\d|data[-_]\d[\d_-]*\.|[\da-f]{8}-[\da-f]{4}-|[\d_-]+(\.|$))/i.test(fileNameOf(file));
}

/** Spark writes one for each task, even for a task that has no rows. */
export function isSparkPart(file: Pick<FoundFile, "name">): boolean {
  return /^part-\d{5,}-(tid-\d+-)?[\da-f]{8}-/.test(fileNameOf(file));
}

export function isHidden(relativePath: string): boolean {
  return /(^|\/)\./.test(relativePath) || isJobFile(relativePath);
}

/** Whether a folder's listing has this path. Partitions such as `year=2024` are part of the folder itself. */
export function isListed(relativePath: string, recursive: boolean): boolean {
  return !isHidden(relativePath) && (recursive || /^([^/=]+=[^/]*\/)*[^/]*$/.test(relativePath));
}

/** Whether a name tells what a file holds, as `rows.csv` does and `download.php` does not. */
export function hasDataEnding(name: string): boolean {
  return /\.([ct]sv|jsonl?|ndjson|parquet|pq|arrows?|feather|orc|avro|graphml|ttl|turtle|nt|ntriples|nq|nquads|gz|gzip|zstd?|bz2|zip|xlsx)$/i.test(
    name,
  );
}
