import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { TAGS, unpack } from "./packstream.js";

/** One client's connection. */
export interface Link {
  /** Sends a message to the real server, and returns its replies up to the summary. */
  forward(message: Buffer): Promise<Buffer[]>;
  cut(): void;
  /** The last statement that the client sent. */
  statement: string;
}

/** Gets each of a client's messages in turn, and returns the replies that the client is to get. */
export type Handler = (message: Buffer, link: Link) => Promise<Buffer[]>;

const BOLT_5_2 = Buffer.of(0, 0, 2, 5);
const HANDSHAKE = Buffer.concat([Buffer.from("6060b017", "hex"), BOLT_5_2, Buffer.alloc(12)]);
const LARGEST_CHUNK = 0xffff;

export function tagOf(message: Buffer): number | undefined {
  return message[1];
}

/** The messages after a handshake of the given length. */
async function* messagesOf(socket: Socket, handshakeLength: number): AsyncGenerator<Buffer> {
  let [unread, skip] = [Buffer.alloc(0), handshakeLength];
  const chunks: Buffer[] = [];
  for await (const bytes of socket) {
    unread = Buffer.concat([unread, bytes.subarray(skip)]);
    skip = Math.max(0, skip - bytes.length);
    while (unread.length >= 2 && unread.length >= 2 + unread.readUInt16BE()) {
      const length = unread.readUInt16BE();
      if (length > 0) chunks.push(unread.subarray(2, 2 + length));
      else if (chunks.length > 0) yield Buffer.concat(chunks.splice(0));
      unread = unread.subarray(2 + length);
    }
  }
}

function framed(message: Buffer): Buffer {
  const parts: Buffer[] = [];
  for (let start = 0; start < message.length; start += LARGEST_CHUNK) {
    const chunk = message.subarray(start, start + LARGEST_CHUNK);
    parts.push(Buffer.of(chunk.length >> 8, chunk.length & 0xff), chunk);
  }
  return Buffer.concat([...parts, Buffer.alloc(2)]);
}

/** A loopback TCP proxy that sees whole Bolt messages, so that a fault can be placed exactly. */
export class BoltProxy {
  uri = "";
  handler: Handler = (message, link) => link.forward(message);
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (client) => this.serve(client));

  /** Without `upstream`, the handler must answer everything itself. */
  private constructor(private readonly upstream?: string) {}

  static async start(upstream?: string): Promise<BoltProxy> {
    const proxy = new BoltProxy(upstream);
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    proxy.uri = `bolt://127.0.0.1:${(proxy.server.address() as AddressInfo).port}`;
    return proxy;
  }

  cutAll(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  async close(): Promise<void> {
    this.cutAll();
    await once(this.server.close(), "close");
  }

  private track(socket: Socket): Socket {
    this.sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => this.sockets.delete(socket));
  }

  private linkFor(client: Socket): [Link, Socket | undefined] {
    const port = this.upstream && Number(new URL(this.upstream).port);
    const server = port ? this.track(connect({ port, host: "127.0.0.1", noDelay: true })) : undefined;
    server?.write(HANDSHAKE);
    const replies = server && messagesOf(server, BOLT_5_2.length);
    const forward = async (message: Buffer): Promise<Buffer[]> => {
      server?.write(framed(message));
      const received: Buffer[] = [];
      for (let reply = await replies?.next(); reply && !reply.done; reply = await replies?.next()) {
        received.push(reply.value);
        if (tagOf(reply.value) !== TAGS.RECORD) return received;
      }
      throw new Error("The server hung up.");
    };
    return [{ forward, cut: () => client.destroy(), statement: "" }, server];
  }

  /** The server's side stays open until the handler returns, as it would behind a slow network. */
  private async serve(client: Socket): Promise<void> {
    const [link, server] = this.linkFor(this.track(client));
    await once(client, "readable").catch(() => {});
    client.write(BOLT_5_2);
    try {
      for await (const message of messagesOf(client, HANDSHAKE.length)) {
        if (tagOf(message) === TAGS.GOODBYE) break;
        if (tagOf(message) === TAGS.RUN) link.statement = statementOf(message);
        client.write(Buffer.concat((await this.handler(message, link)).map(framed)));
      }
    } catch {
      // Either side may hang up at any time, which is what this proxy is for.
    } finally {
      client.destroy();
      server?.destroy();
    }
  }
}

/** Reads a RUN's first field only, since its parameters may be large. */
function statementOf(run: Buffer): string {
  return unpack(Buffer.concat([Buffer.of(0xb1), run.subarray(1)])).fields[0] as string;
}
