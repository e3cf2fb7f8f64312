import { setTimeout as sleep } from "node:timers/promises";
import neo4j, { type Driver, type Result, type Session } from "neo4j-driver";
import { isServerError, ServerError } from "../errors.js";
import type { OnRecord } from "../store.js";
import type { Tags } from "../target.js";
import { classify } from "./classify.js";
import { holdingBackRows, patched, type RecordTap } from "./internals.js";

export interface Address {
  uri: string;
  user?: string;
  password?: string;
  database?: string;
  /** The server is the input of a copy, so advice names the source's flags. */
  isSource?: boolean;
}

export interface Statement {
  text: string;
  parameters?: Record<string, unknown>;
}

/** Integers arrive as bigints, so that they stay exact and apart from floats. With `onRecord`, it gets the rows instead. */
export type Run = <Row>(statement: Statement | string, onRecord?: OnRecord) => Promise<Row[]>;

export const NO_REPLY = "NoReply";
const CONNECT_SECONDS = 10;
/** As a `fetchSize`. */
const ALL_AT_ONCE = -1;

function toQuery(statement: Statement | string): Statement {
  return typeof statement === "string" ? { text: statement } : statement;
}

/** One thread's way to the server. It never repeats a statement, and what goes wrong on the way is a `ServerError`. */
export class Connection {
  /** What a cluster member must have applied before it answers. */
  bookmarks: string[] = [];
  /** A reply that takes longer counts as lost. */
  timeoutSeconds = 20;
  /** For statements that cannot be made smaller, such as counts. Neo4j takes 0 for no limit, in place of its own. */
  timeoutOverride?: 0;
  private driver?: Driver;
  private tap: RecordTap = {};

  constructor(
    readonly address: Address,
    private readonly signal?: AbortSignal,
  ) {}

  agent(): Promise<string> {
    const ask = async (): Promise<string> =>
      (await this.open().getServerInfo({ database: this.address.database })).agent ?? "";
    return this.within(this.timeoutSeconds, () => this.viaDriver(ask));
  }

  /** Runs one statement on its own. Give `Infinity` for one whose time grows with the graph. */
  query<Row>(statement: Statement | string, seconds = this.timeoutSeconds): Promise<Row[]> {
    const timeout = this.timeoutOverride;
    return this.inSession(seconds, (session) =>
      this.rowsOf(() => session.run(toQuery(statement), undefined, { timeout })),
    );
  }

  /** The rows, or nothing where this user or this build may not ask. */
  queryIfAllowed<Row>(statement: Statement | string, seconds?: number): Promise<Row[] | undefined> {
    return this.query<Row>(statement, seconds).catch((error: unknown) => {
      if (!isServerError(error, "denied", "fatal")) throw error;
      return undefined;
    });
  }

  /** Waits until the server has applied these bookmarks, and returns its newest. */
  catchUp(bookmarks: string[]): Promise<string[]> {
    const ask = (session: Session): Promise<string[]> =>
      this.rowsOf(() => session.run("RETURN 1")).then(() => session.lastBookmarks());
    return this.inSession(Infinity, ask, bookmarks);
  }

  /** It is rolled back if `work` throws, or with `commits` off. */
  transaction<T>(
    work: (run: Run) => Promise<T>,
    { tags, seconds = this.timeoutSeconds, commits = true }: { tags?: Tags; seconds?: number; commits?: boolean } = {},
  ): Promise<T> {
    const timeout = commits ? undefined : this.timeoutOverride;
    return this.inSession(seconds, async (session) => {
      // Awaited, so that the server lists the tags before it has any write to run.
      const transaction = await this.viaDriver(async () => session.beginTransaction({ metadata: tags, timeout }));
      const result = await work((statement, onRecord) =>
        this.rowsOf(() => transaction.run(toQuery(statement)), onRecord),
      );
      if (commits) await this.viaDriver(() => transaction.commit());
      return result;
    });
  }

  /** The rows of statements that share one transaction, which only reads. They are fetched as they are taken. */
  async *stream<Row>(texts: string[]): AsyncGenerator<Row> {
    const session = this.open().session({ database: this.address.database, defaultAccessMode: "READ" });
    try {
      const transaction = await session.beginTransaction({ timeout: this.timeoutOverride });
      for (const text of texts) for await (const record of transaction.run(text)) yield record.toObject() as Row;
    } catch (error) {
      throw classify(error, this.address.isSource);
    } finally {
      await Promise.race([session.close().catch(() => {}), sleep(1000, undefined, { ref: false })]);
    }
  }

  /** Starts a statement and does not ask for its rows, so that the server lists it until the returned call does. */
  async leaveRunning(text: string, tags: Tags): Promise<() => Promise<void>> {
    const session = holdingBackRows(this.open().session({ database: this.address.database }));
    const result = session.run(text, {}, { metadata: tags });
    await this.viaDriver(() => result.keys());
    return () => this.viaDriver(async () => void (await result)).finally(() => session.close().catch(() => {}));
  }

  /** Drops every socket. The next statement connects again. */
  async close(): Promise<void> {
    const closing = this.driver?.close().catch(() => {});
    [this.driver, this.tap] = [undefined, {}];
    await Promise.race([closing, sleep(1000, undefined, { ref: false })]);
  }

  /** Gives up on `work`, and on the connection, after this long or on the signal. */
  within<T>(seconds: number, work: () => Promise<T>): Promise<T> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const giveUp = (reason: unknown): void => {
        reject(reason);
        stopWatching();
        this.close();
      };
      const onAbort = (): void => giveUp(signal?.reason);
      const onSilence = (): void =>
        giveUp(new ServerError("lost", `No reply from the server in ${seconds} s`, NO_REPLY));
      const timer = Number.isFinite(seconds) ? setTimeout(onSilence, seconds * 1000) : undefined;
      const stopWatching = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", onAbort);
      };
      signal?.addEventListener("abort", onAbort);
      work().then(resolve, reject).finally(stopWatching);
    });
  }

  private async viaDriver<T>(call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      throw classify(error, this.address.isSource);
    }
  }

  private async rowsOf<Row>(run: () => Result, onRecord?: OnRecord): Promise<Row[]> {
    const [{ tap }, failures] = [this, [] as unknown[]];
    // It is called by the socket, where an error would end the thread.
    const guarded: OnRecord = (bytes, start) => {
      try {
        if (failures.length === 0) onRecord?.(bytes, start);
      } catch (error) {
        failures.push(error);
      }
    };
    if (onRecord) tap.onRecord = guarded;
    const { records } = await this.viaDriver(async () => run()).finally(() => {
      if (onRecord) tap.onRecord = undefined;
    });
    if (failures.length > 0) throw failures[0];
    return records.map((record) => record.toObject() as Row);
  }

  private open(): Driver {
    const { uri, user, password } = this.address;
    const auth = user || password ? neo4j.auth.basic(user ?? "neo4j", password ?? "") : undefined;
    this.driver ??= patched(
      neo4j.driver(uri, auth, {
        useBigInt: true,
        telemetryDisabled: true,
        disableAutoCommitRetries: true,
        connectionTimeout: CONNECT_SECONDS * 1000,
      }),
      this.tap,
    );
    return this.driver;
  }

  private inSession<T>(
    seconds: number,
    work: (session: Session) => Promise<T>,
    bookmarks = this.bookmarks,
  ): Promise<T> {
    return this.within(seconds, async () => {
      const session = this.open().session({ database: this.address.database, bookmarks, fetchSize: ALL_AT_ONCE });
      const result = await work(session).finally(() => session.close().catch(() => {}));
      if (this.address.uri.startsWith("neo4j")) this.bookmarks = session.lastBookmarks();
      return result;
    });
  }
}
