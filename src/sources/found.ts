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

export function isUrl(location: string): boolean {
  return /^[a-z][a-z\d+]+:\/\//i.test(location);
}

export function isWebUrl(location: string): boolean {
  return /^https?:\/\//i.test(location);
}

/** A location, or an argument that ends in one, without the parts of a URL that may be secret. */
export function shownUrl(location: string): string {
  return (
    location
      .replace(USER_INFO, "")
      .replace(/((?:https?|postgres(?:ql)?|mysql|mariadb):\/\/[^?#]*).*/is, "$1")
      // In a bucket, a lone question mark is part of a glob.
      .replace(/(:\/\/.*?)\?[\w.-]+=.*/s, "$1")
  );
}

/** Refuses a URL that names no source, or that holds a secret where none is used. */
export function checkUrl(url: string): void {
  if (USER_INFO.test(url)) refuse("An input's URL must not hold a user or a password.");
  if (isWebUrl(url)) {
    if (!URL.canParse(url)) refuse(`${shownUrl(url)} is not a valid URL.`);
  } else if (!/^(s3|oss):/i.test(url)) {
    refuse(`${url.split(":", 1)}:// is not a source. Use a path, https://, s3://, oss://, or a database's URL.`);
  } else if (shownUrl(url) !== url) {
    refuse(`${shownUrl(url)} takes no query. Give its keys, region and endpoint as options.`);
  }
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

export function isHidden(relativePath: string): boolean {
  return /(^|\/)\./.test(relativePath) || isJobFile(relativePath);
}

/** Whether a folder's listing has this path. Partitions such as `year=2024` are part of the folder itself. */
export function isListed(relativePath: string, recursive: boolean): boolean {
  return !isHidden(relativePath) && (recursive || /^([^/=]+=[^/]*\/)*[^/]*$/.test(relativePath));
}

/** Whether a name tells what a file holds, as `rows.csv` does and `download.php` does not. */
export function hasDataEnding(name: string): boolean {
  return /\.([ct]sv|jsonl?|ndjson|parquet|pq|arrows?|feather|ttl|turtle|nt|ntriples|nq|nquads|gz|gzip|zstd?|bz2|zip|xlsx)$/i.test(
    name,
  );
}
