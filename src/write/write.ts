import type { ChangeSet } from "../changes/changeset.js";
import type { Comparison } from "../changes/comparison.js";
import { type GroupCounts, hasKeyless, type Kind } from "../staging/folded.js";
import { Ledger, type LedgerFile } from "../staging/ledger.js";
import type { Chunk, Sharder, Shards } from "../staging/shards.js";
import { type CountAnswer, foldedCounts } from "../targets/counts.js";
import { ServerError } from "../targets/errors.js";
import { isBehind } from "../targets/target.js";
import { GraphfoldError } from "../util/errors.js";
import { createRows, finish, holdsLess, indexKeys } from "./apply.js";
import { expectationsOf, type LedgerHeader, type LoadLedger } from "./header.js";
import { countRows, type WriterPool } from "./pool.js";
import { Repair } from "./repair.js";

export interface WriteContext {
  pool: WriterPool;
  sharder: Sharder;
  file: LedgerFile;
  header: LedgerHeader;
  /** Starts a comparison for a repair. */
  comparison(lease: string): Promise<Comparison>;
}

export interface Written {
  ledger: LoadLedger;
  /** What the server then counted. */
  answers: CountAnswer[];
  /** By this run. A row that it had to write again counts once. */
  created: GroupCounts;
}

/**
 * Takes a load whose rows are all new from wherever its ledger stands to the server's counts: nodes, then indexes, then
 * relationships. That is a first load, a replacement, or an IMPORT of edges.
 */
export class Write {
  /** Under this lease, the ids and the ledger are known to be right. */
  private lease?: string;
  /** Since the edges were last counted, there has been a time with no lease, in which another could have written them. */
  private hasLapsed = false;
  private isResumed: boolean;
  private readonly created: GroupCounts = { nodes: [], edges: [] };
  private readonly ending = new AbortController();
  private sharding?: Promise<Shards>;

  constructor(
    private readonly context: WriteContext,
    private shards: Shards,
    private ledger?: LoadLedger,
  ) {
    this.isResumed = ledger !== undefined;
  }

  /** `idsLease` is the one under which the ends of an IMPORT's edges were found. */
  async run(idsLease?: string): Promise<Written> {
    const { pool, header } = this.context;
    const open = async (lease: string): Promise<void> => {
      this.lease = idsLease ?? lease;
      await this.beginLedger();
    };
    if (!this.ledger) await pool.retry(open, () => pool.progress.done());
    let hasDoubted = false;
    const attempt = async (lease: string, isRetry: boolean): Promise<Omit<Written, "created">> => {
      const [ledger, compared] = await this.recover(lease, isRetry);
      await this.writeNodes(ledger, lease, compared);
      await this.writeEdges(ledger, lease);
      const answers = await finish(pool, lease, expectationsOf(header));
      if (hasDoubted || !holdsLess(pool, answers)) return { ledger, answers };
      await ledger.record({ event: "doubt", chunks: "sent" });
      hasDoubted = true;
      return attempt(lease, true);
    };
    const { ledger, answers } = await pool.retry(attempt, () => pool.writes).finally(() => this.stopSharding());
    await ledger.record({ event: "finish" });
    const folded = foldedCounts({ ...pool.folded, ...header.accepted });
    const capped = (kind: Kind): number[] =>
      folded[kind].map((rows, group) => Math.min(rows, this.created[kind][group] ?? 0));
    return { ledger, answers, created: { nodes: capped("nodes"), edges: capped("edges") } };
  }

  /** After the wipe, if there is one. */
  private async beginLedger(): Promise<LoadLedger> {
    const { pool, file, header } = this.context;
    const { target } = pool;
    this.ledger = undefined;
    await file.remove();
    const serverStart = header.keepsData ? header.serverStart : await target.startedAt?.();
    if (!header.keepsData) {
      if (!pool.settings.goal.wipes && !(await target.isEmpty()))
        throw new GraphfoldError("stopped", "Another client has written to the database since it was found empty.");
      await pool.begin(false);
      // Also where it is empty, since a killed run's wipe may not be durable yet.
      if (pool.settings.goal.wipes) await this.wipe();
    }
    this.ledger = await Ledger.begin(file, { ...header, serverStart, bookmarks: await target.bookmarks?.() });
    return this.ledger;
  }

  private async wipe(): Promise<void> {
    const { pool } = this.context;
    await pool.progress.during("clear", () => pool.withSchema(() => pool.target.clear()));
    await pool.session.lease.renew();
    // A crash before the wipe was durable brings the old graph back.
    if (!(await pool.target.isEmpty())) throw new ServerError("stale", "The database holds nodes again after the wipe");
  }

  /** Makes the ids and the ledger agree with the server, as far as they may not. Also returns the nodes that it compared. */
  private async recover(lease: string, isRetry: boolean): Promise<[LoadLedger, ChangeSet?]> {
    const { pool, header } = this.context;
    const { target, settings } = pool;
    const { ledger, shards } = this;
    const hasLapsed = lease !== this.lease;
    if (ledger && !hasLapsed && !isRetry) return [ledger];
    const serverStart = hasLapsed ? await target.startedAt?.() : undefined;
    // A server that was down may have come back with an earlier copy of its data.
    const hasRestarted = hasLapsed && (serverStart === undefined || serverStart !== ledger?.serverStart);
    const mayWipe = hasLapsed && settings.goal.wipes && !header.keepsData;
    if (!ledger || (mayWipe && (await isBehind(target, ledger.header.bookmarks)))) {
      pool.progress.notice("The server has gone back to before the wipe, so the load starts over.");
      const fresh = await this.beginLedger();
      [this.lease, this.isResumed] = [lease, false];
      return [fresh];
    }
    if (hasRestarted) await ledger.record({ event: "doubt", chunks: "sent", serverStart });
    const tears = !pool.capabilities.rollsBack;
    await pool.begin(header.keepsData);
    this.hasLapsed ||= hasLapsed;
    const hasWorkLeft = shards.lacksEdges || pending(ledger, [...shards.nodes, ...shards.edges]).length > 0;
    const repair = new Repair(this.context, lease, ledger, shards);
    // A row with no key may be taken for an equal one of another chunk, so all are compared together.
    const compared = await (hasLapsed || tears || hasKeyless(pool.folded)
      ? repair.allNodes(this.isResumed && hasWorkLeft)
      : repair.inDoubt("nodes"));
    [this.lease, this.isResumed] = [lease, false];
    return [ledger, compared];
  }

  private async writeNodes(ledger: LoadLedger, lease: string, compared?: ChangeSet): Promise<void> {
    const { pool } = this.context;
    this.startSharding();
    // Memgraph builds an index on one thread, while writers that never conflict fill it on many.
    if (!pool.capabilities.conflicts) await indexKeys(pool);
    await this.send(ledger, lease, "nodes", compared);
    await pool.saveIds();
    await indexKeys(pool);
  }

  private async writeEdges(ledger: LoadLedger, lease: string): Promise<void> {
    const { context, sharding } = this;
    if (sharding && this.shards.lacksEdges) this.shards = await context.pool.progress.during("shard", () => sharding);
    const repair = new Repair(context, lease, ledger, this.shards);
    const compared = await (this.hasLapsed && !context.header.keepsData ? repair.allEdges() : repair.inDoubt("edges"));
    this.hasLapsed = false;
    await this.send(ledger, lease, "edges", compared);
  }

  /** Packing edges takes one core, so it runs while the server has the nodes to write. */
  private startSharding(): void {
    const { pool, sharder } = this.context;
    if (this.sharding || !this.shards.lacksEdges) return;
    const signal = AbortSignal.any([pool.settings.signal, this.ending.signal]);
    this.sharding = sharder.shardEdges(pool.capabilities, this.shards, signal).then((shards) => sharder.save(shards));
    // Its failure is reported when the edges are needed.
    this.sharding.catch(() => {});
  }

  private async stopSharding(): Promise<void> {
    this.ending.abort();
    await Promise.allSettled([this.sharding]);
  }

  private send(ledger: LoadLedger, lease: string, kind: Kind, changes?: ChangeSet): Promise<void> {
    const [{ pool, sharder }, created] = [this.context, this.created[kind]];
    const chunks = pending(ledger, this.shards[kind]);
    const around = async ({ id }: Chunk, send?: () => Promise<Map<number, number>>): Promise<void> => {
      if (send) await ledger.record({ event: "start", chunk: id });
      for (const [group, rows] of (await send?.()) ?? []) created[group] = (created[group] ?? 0) + rows;
      await ledger.record({ event: "commit", chunk: id });
    };
    const done = countRows(this.shards[kind]) - countRows(chunks);
    return createRows(pool, lease, { kind, folder: sharder.folder, chunks, changes, done, around });
  }
}

const pending = (ledger: LoadLedger, chunks: Chunk[]): Chunk[] =>
  chunks.filter(({ id }) => ledger.stateOf(id) !== "committed");
