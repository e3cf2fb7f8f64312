import { ServerError } from "../errors.js";
import type { HeldTransaction, Tags } from "../target.js";
import type { Connection, Run } from "./connection.js";

/** Often enough for firewalls and load balancers, which drop idle connections. */
const HEARTBEAT_MS = 10_000;

/** Memgraph looks only every 20 rows whether a transaction has been terminated. */
const LONG_PING = "UNWIND range(1, 50) AS i RETURN count(i)";

interface Open {
  /** Throws unless it has been open all the time. Nothing, for one that can tell only as it ends. */
  ping?(): Promise<unknown>;
  end(): Promise<void>;
}

/** An idle transaction on a connection of its own, so that it outlasts faults on the others. */
export class HeldBoltTransaction implements HeldTransaction {
  private current?: Open;
  private isSuspended = false;
  private heartbeat?: NodeJS.Timeout;
  /** Checks and renewals take turns. Once one has failed, all later ones do. */
  private turn: Promise<unknown> = Promise.resolve();
  private nextCheck?: Promise<void>;

  constructor(
    private readonly connection: Connection,
    private readonly tags: Tags,
    private readonly blocksSchema: boolean,
    private readonly waitForOthers?: (held: HeldTransaction) => Promise<void>,
  ) {}

  async open(): Promise<this> {
    await this.renew().catch((error: unknown) => this.close().then(() => Promise.reject(error)));
    // Where an open transaction holds back schema changes, it also keeps garbage from being collected.
    const beat = (): Promise<void> => (this.blocksSchema ? this.renew() : this.check());
    this.heartbeat = setInterval(() => beat().catch(() => {}), HEARTBEAT_MS).unref();
    return this;
  }

  /** Many writers ask at once, and one ping answers all who asked before it was sent. */
  check(): Promise<void> {
    this.nextCheck ??= this.inTurn(async () => {
      this.nextCheck = undefined;
      await (this.current?.ping?.().catch(asLost) ?? this.swap());
    });
    return this.nextCheck;
  }

  renew(): Promise<void> {
    return this.inTurn(() => this.swap());
  }

  /** Meanwhile a statement that touches no data stands in for the transaction. Memgraph lists it with the same tags. */
  async suspendForDdl<T>(work: () => Promise<T>): Promise<T> {
    if (!this.blocksSchema) return work();
    const become = (isSuspended: boolean): Promise<void> => {
      this.isSuspended = isSuspended;
      return this.renew().catch(asLost);
    };
    await become(true);
    const result = await work().catch(async (error: unknown) => {
      await become(false).catch(() => {});
      throw error;
    });
    await become(false);
    return result;
  }

  async awaitTerminated(): Promise<void> {
    await this.waitForOthers?.(this);
  }

  /** It waits a moment for the rollback, so that the next load does not find this one still there. */
  async close(): Promise<void> {
    clearInterval(this.heartbeat);
    const ending = this.current?.end().catch(() => {});
    await this.connection.within(1, async () => ending).catch(() => {});
    await this.connection.close();
  }

  private async swap(): Promise<void> {
    const last = this.current;
    this.current = this.isSuspended
      ? { end: await this.connection.leaveRunning("SHOW TRANSACTIONS", this.tags) }
      : await this.begin();
    await Promise.resolve(last?.ping?.())
      .finally(() => last?.end())
      .catch(asLost);
  }

  private begin(): Promise<Open> {
    return new Promise((resolve, reject) => {
      const stayOpen = (run: Run): Promise<void> =>
        new Promise((leave) =>
          resolve({
            ping: () => run(this.blocksSchema ? LONG_PING : "RETURN 1"),
            end: () => Promise.all([leave(), ended]).then(() => {}),
          }),
        );
      const options = { tags: this.tags, seconds: Infinity, commits: false };
      const ended = this.connection.transaction(stayOpen, options).catch(reject);
    });
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.turn.then(() => this.connection.within(this.connection.timeoutSeconds, work));
    this.turn = done;
    return done;
  }
}

function asLost(error: unknown): never {
  throw error instanceof ServerError ? new ServerError("lost", error.message) : error;
}
