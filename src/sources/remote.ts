import type { IncomingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { GraphfoldError, refuse } from "../util/errors.js";
import { counted } from "../util/wording.js";
import { shownUrl } from "./found.js";

export interface RemoteObject {
  url: string;
  /** The ETag, or what else tells that the object has changed. */
  version?: string;
  servedAs?: string;
}

/** An object's bytes as they are sent, before any Content-Encoding is undone. */
export interface Body {
  stream: Readable;
  version?: string;
  contentEncoding?: string;
  contentType?: string;
  /** Asks for the bytes from `offset` on. Returns nothing if the server cannot go on with this same version. */
  resume?(offset: number): Promise<Readable | undefined>;
}

/** A kind of URL. What can never succeed is thrown as a GraphfoldError, and any other error is worth another try. */
export interface Remote {
  /** `isRead` tells by an object's file name whether the caller will read it. */
  list(url: string, recursive: boolean, isRead?: (name: string) => boolean): Promise<RemoteObject[]>;
  open(object: RemoteObject): Promise<Body>;
}

export interface RemoteContext {
  signal: AbortSignal;
  notice(message: string): void;
}

/** An HTTP status that a later try may not get. */
export class Unavailable extends Error {
  /** What the server's Retry-After asks for. */
  readonly waitMs?: number;

  constructor(status: number | undefined, { "retry-after": after = "" }: IncomingHttpHeaders = {}) {
    super(`HTTP status ${status}`);
    const waitMs = /^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now();
    if (!Number.isNaN(waitMs)) this.waitMs = waitMs;
  }
}

/** From OpenSSL's names for the faults of a certificate. */
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;
export const IDLE_TIMEOUT_MS = 60_000;
const RETRIES = 5;
const LONGEST_RETRY_AFTER_MS = 600_000;

/** Tries again with backoff, or for as long as a server asks. A try after which `progress` has grown is not counted. */
export async function withRetries<T>(
  url: string,
  { signal, notice }: RemoteContext,
  work: () => Promise<T>,
  progress: () => number = () => 0,
): Promise<T> {
  let [failures, waitedMs, furthest] = [0, 0, 0];
  for (;;) {
    try {
      return await work();
    } catch (error) {
      const isOwnDisk = /^(ENOSPC|EDQUOT)$/.test(`${(error as NodeJS.ErrnoException).code}`);
      if (error instanceof GraphfoldError || signal.aborted || isOwnDisk) throw error;
      const { code = "", message, waitMs: asked } = error as NodeJS.ErrnoException & Unavailable;
      const problem = `Cannot read ${shownUrl(url)}: ${shownUrl(message || code)}.`;
      if (UNTRUSTED.test(code)) refuse(`${problem} To trust a private authority, set NODE_EXTRA_CA_CERTS to its file.`);
      if (progress() > furthest) [failures, waitedMs, furthest] = [0, 0, progress()];
      const waitMs = asked === undefined ? 200 * 2 ** failures++ : Math.max(asked, 1000);
      const request =
        asked === undefined ? "" : ` The server asks to wait ${counted(Math.ceil(waitMs / 1000), "second")}.`;
      waitedMs += waitMs;
      if (request ? waitedMs > LONGEST_RETRY_AFTER_MS : failures > RETRIES)
        throw new GraphfoldError("stopped", problem + request);
      if (request) notice(problem + request);
      await sleep(waitMs, undefined, { signal });
    }
  }
}
