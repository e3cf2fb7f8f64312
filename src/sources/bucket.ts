import { basename } from "node:path/posix";
import type { Readable } from "node:stream";
import {
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  paginateListObjectsV2,
  S3Client,
  type S3ClientConfig,
  S3ServiceException,
} from "@aws-sdk/client-s3";
import picomatch from "picomatch";
import { ProxyAgent } from "proxy-agent";
import { GraphfoldError, refuse } from "../util/errors.js";
import { counted } from "../util/wording.js";
import { checkEndpoint, hasDataEnding, isHidden, isJobFile, isListed, type StorageOptions } from "./found.js";
import {
  type Body,
  IDLE_TIMEOUT_MS,
  type Remote,
  type RemoteContext,
  type RemoteObject,
  Unavailable,
} from "./remote.js";
import { folderOf, foldersToCheck, refuseTables } from "./tableformats.js";

const KEYS = "Give keys that may read it, as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or as options";
/** The SDK has no anonymous mode. It insists on keys, which this signer then leaves out. */
const UNSIGNED: S3ClientConfig = {
  credentials: { accessKeyId: "", secretAccessKey: "" },
  signer: { sign: async (request) => request },
};

/** One listing: the objects under `prefix` whose keys, less that prefix, pass `isWanted`. */
interface Search {
  prefix: string;
  isDeep: boolean;
  isWanted(rest: string): boolean;
}

function partsOf(url: string): { root: string; Bucket: string; Key: string } {
  const [, root = "", Bucket = "", Key = ""] = /^(\w+:\/\/([^/]*))\/?(.*)$/s.exec(url) ?? [];
  return Bucket ? { root, Bucket, Key } : refuse(`${url} names no bucket.`);
}

function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

/** What a key that names no object may mean, the most literal first. Keys often hold brackets that are no glob. */
function searchesFor(key: string, isDeep: boolean): Search[] {
  const isWanted = (rest: string): boolean => isListed(rest, isDeep);
  const searches: Search[] = [{ prefix: key.replace(/[^/]$/, "$&/"), isDeep: true, isWanted }];
  const { base, isGlob } = picomatch.scan(key);
  const plainFolder = folderOf(key.slice(0, Math.max(0, key.search(/[*?{]/))));
  for (const prefix of isGlob ? new Set([plainFolder || base, base].map((each) => each.replace(/[^/]$/, "$&/"))) : []) {
    const glob = key.slice(prefix.length);
    // The second pattern takes brackets as plain text.
    const matches = picomatch([glob, glob.replace(/[()[\]]/g, "\\$&")]);
    searches.push({ prefix, isDeep: true, isWanted: (rest) => matches(rest) && !isJobFile(rest, glob) });
  }
  // A missing rows.csv must not be taken to mean rows.csv.old.
  if (/[^/]$/.test(key) && !hasDataEnding(key))
    searches.push({ prefix: key, isDeep, isWanted: (rest) => !isHidden(`${basename(key)}${rest}`.replace(/^\./, "")) });
  return searches;
}

/** Objects behind the S3 API. A URL names one object, a folder, a glob or a prefix. */
export class Buckets implements Remote {
  /** By the URL of a folder, the names in it that some listing gave. They spare requests in the search for a table. */
  private readonly names = new Map<string, Set<string>>();
  /** The URLs of the prefixes under which `names` lacks nothing. */
  private readonly listedPrefixes: string[] = [];

  private constructor(
    /** One for each way to address a bucket, in the order to try them. */
    private clients: S3Client[],
    private readonly hasKeys: boolean,
    private readonly context: RemoteContext,
  ) {}

  static async connect(scheme: string, options: StorageOptions, context: RemoteContext): Promise<Buckets> {
    const { env } = process;
    const { accessKeyId, secretAccessKey, sessionToken } = options;
    if (!accessKeyId !== !secretAccessKey) refuse("An access key id and its secret must be given together.");
    const region = options.region ?? env.AWS_REGION ?? env.AWS_DEFAULT_REGION;
    let endpoint = options.endpoint ?? env.AWS_ENDPOINT_URL_S3 ?? env.AWS_ENDPOINT_URL;
    checkEndpoint(endpoint);
    if (scheme === "oss") {
      endpoint ??= `oss-${(region ?? refuse("oss:// needs a region or an endpoint.")).replace(/^oss-/, "")}.aliyuncs.com`;
    }
    const agent = new ProxyAgent({ keepAlive: true });
    const config: S3ClientConfig = {
      region,
      followRegionRedirects: true,
      endpoint: endpoint && (endpoint.includes("://") ? endpoint : `https://${endpoint}`),
      credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined,
      requestHandler: {
        connectionTimeout: 10_000,
        socketTimeout: IDLE_TIMEOUT_MS,
        httpAgent: agent,
        httpsAgent: agent,
      },
      maxAttempts: 1,
    };
    // If no profile names a region either, S3 redirects from this one.
    config.region = await new S3Client(config).config.region().catch(() => "us-east-1");
    const { credentials } = new S3Client(config).config;
    const hasKeys = await credentials().then(Boolean, () => false);
    // Self-hosted servers mostly take a bucket only in the path, and some clouds only in the host name.
    const styles = endpoint ? [true, false] : [false];
    const clients = styles.map(
      (forcePathStyle) => new S3Client({ ...config, forcePathStyle, ...(hasKeys ? { credentials } : UNSIGNED) }),
    );
    return new Buckets(clients, hasKeys, context);
  }

  async list(url: string, recursive: boolean, isRead = (_name: string): boolean => true): Promise<RemoteObject[]> {
    let firstError: unknown;
    for (const client of this.clients) {
      try {
        const objects = await this.find(client, url, recursive);
        this.clients = [client];
        const keys = objects.map((object) => partsOf(object.url).Key).filter((key) => isRead(basename(key)));
        await refuseTables(foldersToCheck(keys, partsOf(url).Key.replace(/[^/]$/, "$&/")), {
          namesIn: (folder) => this.namesIn(client, url, folder),
          nameOf: (folder) => `${partsOf(url).root}/${folder}`,
        });
        return objects;
      } catch (error) {
        firstError ??= error;
        if (![400, 403, 404].includes(statusOf(error) as number)) break;
      }
    }
    return this.explain(url, firstError);
  }

  async open({ url, version }: RemoteObject): Promise<Body> {
    const { Bucket, Key } = partsOf(url);
    const { Body, ETag, ContentEncoding } = await (this.clients[0] as S3Client)
      .send(new GetObjectCommand({ Bucket, Key, IfMatch: version }), { abortSignal: this.context.signal })
      .catch((error: unknown) => this.explain(url, error));
    return { stream: Body as Readable, version: ETag, contentEncoding: ContentEncoding };
  }

  private async find(client: S3Client, url: string, recursive: boolean): Promise<RemoteObject[]> {
    const { Bucket, Key } = partsOf(url);
    // Asked first, since it needs no right to list the bucket.
    const head = /[^/]$/.test(Key)
      ? await client
          .send(new HeadObjectCommand({ Bucket, Key }), { abortSignal: this.context.signal })
          .catch((error: unknown) => {
            if (statusOf(error) !== 404 && statusOf(error) !== 403) throw error;
          })
      : undefined;
    // Some servers answer for a folder as if it were an empty object.
    const inside = { prefix: `${Key}/`, isDeep: true, isWanted: () => true };
    if (head && (head.ContentLength || (await this.search(client, url, inside)).length === 0))
      return [{ url, version: head.ETag }];
    for (const search of searchesFor(Key, recursive)) {
      const objects = await this.search(client, url, search);
      if (objects.length === 0) continue;
      if (search.prefix === Key && /[^/]$/.test(Key))
        this.context.notice(
          `${url} is no object or folder, so it is read as the prefix of ${counted(objects.length, "key")}.`,
        );
      return objects;
    }
    return [];
  }

  private async search(client: S3Client, url: string, { prefix, isDeep, isWanted }: Search): Promise<RemoteObject[]> {
    const { root, Bucket } = partsOf(url);
    const objects: RemoteObject[] = [];
    const request = { Bucket, Prefix: prefix, Delimiter: isDeep ? undefined : "/" };
    for await (const page of paginateListObjectsV2({ client }, request, { abortSignal: this.context.signal })) {
      for (const { Key = "/", ETag } of page.Contents ?? []) {
        this.noteKey(root, Key);
        if (!Key.endsWith("/") && isWanted(Key.slice(prefix.length)))
          objects.push({ url: `${root}/${Key}`, version: ETag });
      }
    }
    if (isDeep) this.listedPrefixes.push(`${root}/${prefix}`);
    return objects;
  }

  private noteKey(root: string, key: string): void {
    const folder = `${root}/${folderOf(key)}`;
    this.names.set(folder, (this.names.get(folder) ?? new Set<string>()).add(basename(key)));
  }

  /** The first page of a folder's names is enough to know a table's log by. */
  private async namesIn(client: S3Client, url: string, Prefix: string): Promise<string[]> {
    const { root, Bucket } = partsOf(url);
    const folder = `${root}/${Prefix}`;
    if (!this.names.has(folder) && !this.listedPrefixes.some((prefix) => folder.startsWith(prefix))) {
      const page = await client
        .send(new ListObjectsV2Command({ Bucket, Prefix, Delimiter: "/" }), { abortSignal: this.context.signal })
        .catch((error: unknown) => {
          // Keys may be limited to a prefix, or to reading objects.
          if (![401, 403, 404].includes(statusOf(error) as number)) throw error;
        });
      this.names.set(folder, new Set(page?.Contents?.map(({ Key = "" }) => basename(Key))));
    }
    return [...(this.names.get(folder) ?? [])];
  }

  /** By the error's name alone, since a server's message may repeat a key. */
  private explain(url: string, error: unknown): never {
    if (!(error instanceof S3ServiceException)) throw error;
    const [status, { name }] = [statusOf(error), error];
    if (status === 412) throw new GraphfoldError("stopped", `${url} changed while it was read.`);
    if ((status === 401 || status === 403) && !this.hasKeys)
      refuse(`There are no keys for ${url}, and it is not public. ${KEYS}.`);
    if (status === 401 || status === 403) refuse(`Access to ${url} is denied (HTTP status ${status}). ${KEYS}.`);
    if (status === 404) refuse(`${url} does not exist (${name}). Check the bucket and the path.`);
    if (status === 301 || status === 400) refuse(`${url} cannot be read (${name}). Check the region and the endpoint.`);
    throw new Unavailable(status, error.$response?.headers);
  }
}
