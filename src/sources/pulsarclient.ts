/** A Pulsar broker's web service: its admin API, and what its errors mean to a user. */
import { unescape as unescaped } from "node:querystring";
import { refuse } from "../util/errors.js";
import { quoted } from "../util/wording.js";
import { shownUrl } from "./found.js";
import { IDLE_TIMEOUT_MS, Unavailable } from "./remote.js";

const BINARY_PORTS = ["6650", "6651"];
const WEB_PORT =
  "graphfold reads a topic through the broker's web service, which is usually on port 8080, or 8443 with TLS.";

export class PulsarClient {
  /** For messages. */
  readonly name: string;
  /** `tenant/namespace/topic`. */
  readonly topic: string;
  readonly origin: string;
  readonly headers: Record<string, string>;

  /** `url` is `pulsar+ssl://token@broker:8443/tenant/namespace/topic`. Only the broker and the topic are required. */
  constructor(
    url: URL,
    token: string | undefined,
    readonly signal: AbortSignal,
  ) {
    this.name = shownUrl(url.href);
    const [parts, isTls] = [url.pathname.split("/").slice(1), /\+ssl:$/.test(url.protocol)];
    if (url.search) refuse(`${this.name} takes no option. For TLS, write pulsar+ssl://.`);
    if (BINARY_PORTS.includes(url.port)) refuse(`${this.name} has the port of Pulsar's own protocol. ${WEB_PORT}`);
    if (parts.includes("") || (parts.length !== 1 && parts.length !== 3))
      refuse(`${this.name} names no topic. Put topic or tenant/namespace/topic after a slash.`);
    if (url.username && !token)
      refuse(`${this.name} has a user and no token. Give the token in GRAPHFOLD_SOURCE_PASSWORD.`);
    this.topic = [...(parts.length === 1 ? ["public", "default"] : []), ...parts].join("/");
    this.origin = `${isTls ? "https" : "http"}://${url.hostname}:${url.port || (isTls ? 8443 : 8080)}`;
    this.headers = url.username ? { authorization: `Bearer ${token}` } : {};
  }

  /** Nothing, if the broker has no answer or the account may not have it. */
  async optional<T>(path: string): Promise<T | undefined> {
    const response = await this.request(`${this.origin}/admin/${path}`);
    const text = await response.text();
    return response.ok && text ? JSON.parse(text) : undefined;
  }

  async get<T>(path: string): Promise<T> {
    const response = await this.request(`${this.origin}/admin/${path}`);
    const text = await response.text();
    if (response.status === 404)
      refuse(`Pulsar at ${new URL(this.origin).host} has no topic ${quoted(unescaped(this.topic))}. Check its name.`);
    if (!response.ok) throw this.failure(response.status);
    return JSON.parse(text);
  }

  failure(status?: number): Error {
    if (status === 401 || status === 403)
      refuse(
        `Pulsar refused the account for ${this.name}. Write token@ before the broker, give the token in GRAPHFOLD_SOURCE_PASSWORD, and grant it consume.`,
      );
    return new Unavailable(status);
  }

  /** A broker sends a request on to the one that owns the topic, and `fetch` would drop the token on the way. */
  private async request(url: string, hops = 0): Promise<Response> {
    const signal = AbortSignal.any([this.signal, AbortSignal.timeout(IDLE_TIMEOUT_MS)]);
    const response = await fetch(url, { headers: this.headers, redirect: "manual", signal }).catch((error: Error) =>
      Promise.reject(error.cause ?? error),
    );
    const next = response.status === 307 && response.headers.get("location");
    const isSafe = next && hops < 3 && new URL(next, url).protocol === new URL(url).protocol;
    return isSafe ? this.request(new URL(next, url).href, hops + 1) : response;
  }
}
