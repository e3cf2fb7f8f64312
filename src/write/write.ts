import type { GroupCounts } from "../staging/folded.js";
import { Ledger, type LedgerFile } from "../staging/ledger.js";
import type { Ownership } from "../staging/owned.js";
import type { Chunk, Sharder, Shards } from "../staging/shards.js";
import { askCounts, type CountAnswer } from "../targets/counts.js";
import { ServerError } from "../targets/errors.js";
import { allIndexes, type Index, identityIndexes } from "../targets/schema.js";
import { GraphfoldError } from "../util/errors.js";
import { at } from "../util/lists.js";
import { inOrder } from "../util/schedule.js";
import { counted } from "../util/wording.js";
import { DisjointSchedule } from "./disjoint.js";
import { expectationsOf, type LedgerHeader, type LoadLedger } from "./header.js";
import type { IdSet } from "./ids.js";
import { countRows, type WriterPool } from "./pool.js";
import { recoverNodes } from "./recover.js";
import { addResult, type ChunkResult, emptyResult, type Kind, type Lookup } from "./task.js";

export interface WriteContext {
  pool: WriterPool;
  sharder: Sharder;
  file: LedgerFile;
  header: LedgerHeader;
  appends: boolean;
  /** For a sync. */
  owned?: Ownership;
  differing?: Record<Kind, IdSet>;
}

/** Sets the server up for writing. A merge needs to know how it will write before it compares. */
export function beginWriting({ session, target }: WriterPool, keepsData: boolean): Promise<WriterPool["capabilities"]> {
  return session.lease.suspendForDdl(() => target.begin({ keepsData }));
}

/** Takes a load from wherever its ledger stands to the server's counts: nodes, then indexes, then relationships. */
export class Write {
  /** Under this lease, the ids and the ledger are known to be right. */
  private lease?: string;
  /** Since the load was planned, there has been a time with no lease, in which another could have written its rows. */
  private hasLapsed = false;
  private isResumed: boolean;
  private chunksDone = 0;
  private readonly results: Record<Kind, ChunkResult> = { nodes: emptyResult(), edges: emptyResult() };
  private readonly ending = new AbortController();
  private sharding?: Promise<Shards>;

  constructor(
    private readonly context: WriteContext,
    private shards: Shards,
    private ledger?: LoadLedger,
  ) {
    this.isResumed = ledger !== undefined;
  }

  /** Begins the ledger, after the wipe if there is one. `lease` is the one under which a merge compared the rows. */
  async open(lease?: string): Promise<LoadLedger> {
    const { pool } = this.context;
    const attempt = async (present: string): Promise<LoadLedger> => {
      this.lease = lease ?? present;
      return this.beginLedger();
    };
    return pool.retry(attempt, () => pool.progress.done());
  }

  /** Returns the finished ledger, and what the server counted. */
  async run(): Promise<{ ledger: LoadLedger; answers: CountAnswer[] }> {
    const { pool } = this.context;
    let hasDoubted = false;
    const attempt = async (
      lease: string,
      isRetry: boolean,
    ): Promise<{ ledger: LoadLedger; answers: CountAnswer[] }> => {
      const ledger = await this.recover(lease, isRetry);
      const answers = await this.pass(ledger);
      if ((await pool.session.lease.claim()).lease !== lease)
        throw new ServerError("stale", "The server has ended this load's lease");
      if (hasDoubted || answers.every(({ found, count }) => found >= count)) return { ledger, answers };
      pool.progress.notice("The server holds less than was written, so every chunk is compared with it.");
      await ledger.record({ event: "doubt", chunks: "sent" });
      hasDoubted = true;
      return attempt(lease, true);
    };
    const outcome = await pool.retry(attempt, () => this.chunksDone).finally(() => this.stopSharding());
    const { count, first } =
      addResult(addResult(emptyResult(), this.results.nodes), this.results.edges).notes.addition ?? {};
    if (count)
      pool.progress.notice(
        `Another client has added properties to ${counted(count, "row")}, and they stay: ${first?.[0]}.`,
      );
    await outcome.ledger.record({ event: "finish" });
    return outcome;
  }

  /** Whether it has written under no other lease than this. */
  keptLease(lease: string): boolean {
    return this.lease === lease;
  }

  /** Rows that this run created or changed. One that it had to write again counts once. */
  written(): Record<"created" | "changed", GroupCounts> {
    const { pool, header } = this.context;
    const groups: Record<Kind, { folded: number }[]> = {
      nodes: pool.folded.nodeGroups,
      edges: header.accepted.edgeGroups,
    };
    const created = (kind: Kind): number[] =>
      groups[kind].map(({ folded }, group) => Math.min(folded, this.results[kind].created.get(group) ?? 0));
    const changed = (kind: Kind): number[] =>
      created(kind).map((rows, group) =>
        Math.min(at(groups[kind], group).folded - rows, this.results[kind].changed.get(group) ?? 0),
      );
    return {
      created: { nodes: created("nodes"), edges: created("edges") },
      changed: { nodes: changed("nodes"), edges: changed("edges") },
    };
  }

  private async beginLedger(): Promise<LoadLedger> {
    const { pool, file, header } = this.context;
    const { target } = pool;
    this.ledger = undefined;
    await file.remove();
    const serverStart = header.keepsData ? header.serverStart : await target.startedAt();
    if (!header.keepsData) {
      if (!pool.settings.replace && !(await target.isEmpty()))
        throw new GraphfoldError("stopped", "Another client has written to the database since it was found empty.");
      pool.capabilities = await beginWriting(pool, false);
      // Also where it is empty, since a killed run's wipe may not be durable yet.
      if (pool.settings.replace) await this.wipe();
    }
    this.ledger = await Ledger.begin(file, { ...header, serverStart, bookmarks: await target.bookmarks() });
    return this.ledger;
  }

  private async wipe(): Promise<void> {
    const { target, session, progress } = this.context.pool;
    await progress.during("clear", () => session.lease.suspendForDdl(() => target.clear()));
    await session.lease.renew();
    // A crash before the wipe was durable brings the old graph back.
    if (!(await target.isEmpty())) throw new ServerError("stale", "The database holds nodes again after the wipe");
  }

  /** Makes the ids and the ledger agree with the server, as far as they may not. */
  private async recover(lease: string, isRetry: boolean): Promise<LoadLedger> {
    const { pool, sharder, header } = this.context;
    const { target, settings } = pool;
    const { ledger, shards } = this;
    const hasLapsed = lease !== this.lease;
    if (ledger && !hasLapsed && !isRetry) return ledger;
    const serverStart = hasLapsed ? await target.startedAt() : undefined;
    // A server that was down may have come back with an earlier copy of its data.
    const hasRestarted = hasLapsed && (serverStart === undefined || serverStart !== ledger?.serverStart);
    const mayWipe = hasLapsed && settings.replace && !header.keepsData;
    if (!ledger || (mayWipe && (await target.isBehind(ledger.header.bookmarks ?? [])))) {
      pool.progress.notice("The server has gone back to before the wipe, so the load starts over.");
      const fresh = await this.beginLedger();
      [this.lease, this.isResumed] = [lease, false];
      return fresh;
    }
    if (hasRestarted) await ledger.record({ event: "doubt", chunks: "sent", serverStart });
    const tears = !pool.capabilities.rollsBack;
    pool.capabilities = await beginWriting(pool, header.keepsData);
    this.hasLapsed ||= hasLapsed;
    if (hasLapsed || tears) {
      const hasWorkLeft =
        shards.lacksEdges || this.pending(ledger, "nodes").length + this.pending(ledger, "edges").length > 0;
      const refusesStrangers = this.isResumed && hasWorkLeft;
      await recoverNodes({
        pool,
        ledger,
        shards,
        folder: sharder.folder,
        lookup: () => this.lookup(),
        refusesStrangers,
      });
    }
    [this.lease, this.isResumed] = [lease, false];
    return ledger;
  }

  private async pass(ledger: LoadLedger): Promise<CountAnswer[]> {
    const { pool, header } = this.context;
    const { target, progress, folded, session, settings } = pool;
    this.startSharding();
    const nodes = this.pending(ledger, "nodes");
    // Memgraph builds an index on one thread, while writers that never conflict fill it on many.
    if (!pool.capabilities.conflicts) await this.createIndexes(identityIndexes(folded));
    const mustLook = nodes.some((chunk) => this.mustCompare(ledger, "nodes", chunk));
    await this.send(ledger, "nodes", nodes, mustLook ? await this.lookup() : undefined);
    await pool.saveIds();
    await this.createIndexes(identityIndexes(folded));
    const { sharding } = this;
    if (sharding && this.shards.lacksEdges) this.shards = await progress.during("shard", () => sharding);
    if (this.hasLapsed && !header.keepsData) {
      await this.send(
        ledger,
        "edges",
        this.shards.edges.filter(({ id }) => ledger.stateOf(id) === "in doubt"),
      );
      const committed = countRows(this.shards.edges) - countRows(this.pending(ledger, "edges"));
      const [stored] = await target.count([{ of: "relationships" }]);
      if (stored !== committed) await ledger.record({ event: "doubt", chunks: "all" });
      this.hasLapsed = false;
      return this.pass(ledger);
    }
    await this.send(ledger, "edges", this.pending(ledger, "edges"));
    await pool.pollMemory();
    await progress.during("indexes", () =>
      session.lease.suspendForDdl(() => target.finish(settings.noSchema ? [] : allIndexes(folded))),
    );
    return progress.during("verify", () => askCounts(target, expectationsOf(header)));
  }

  private pending(ledger: LoadLedger, kind: Kind): Chunk[] {
    return this.shards[kind].filter(({ id }) => ledger.stateOf(id) !== "committed");
  }

  private mustCompare(ledger: LoadLedger, kind: Kind, { id, overlaps = false }: Chunk): boolean {
    const { pool, header, appends } = this.context;
    if (ledger.stateOf(id) === "in doubt") return true;
    if (kind === "edges" && appends && pool.folded.edgeSets.every(({ parallel }) => parallel)) return false;
    return overlaps || (this.hasLapsed && header.keepsData);
  }

  private async createIndexes(indexes: Index[]): Promise<void> {
    const { settings, progress, session, target } = this.context.pool;
    if (!settings.noSchema)
      await progress.during("indexes", () => session.lease.suspendForDdl(() => target.createIndexes(indexes)));
  }

  private async lookup(): Promise<Lookup> {
    const { pool, sharder } = this.context;
    await this.createIndexes(identityIndexes(pool.folded));
    const mayBeStored = this.shards.nodes.filter(
      ({ id, overlaps }) => overlaps || this.ledger?.stateOf(id) !== "unwritten",
    );
    return pool.lookup(this.shards.phantoms.length > 0, sharder.folder, mayBeStored, this.context.owned);
  }

  /** Packing edges takes one core, so it runs while the server has the nodes to write. */
  private startSharding(): void {
    const { pool, sharder } = this.context;
    if (this.sharding || !this.shards.lacksEdges) return;
    const signal = AbortSignal.any([pool.settings.signal, this.ending.signal]);
    this.sharding = sharder
      .shardEdges(pool.capabilities, this.shards, [], signal)
      .then((shards) => sharder.save(shards));
    // Its failure is reported when the edges are needed.
    this.sharding.catch(() => {});
  }

  private async stopSharding(): Promise<void> {
    this.ending.abort();
    await Promise.allSettled([this.sharding]);
  }

  private send(ledger: LoadLedger, kind: Kind, chunks: Chunk[], lookup?: Lookup): Promise<void> {
    const { pool, sharder, header, appends, owned } = this.context;
    const policy = owned ? "sync" : header.keepsData ? pool.folded.onDuplicate : "repair";
    const sendChunk = async (chunk: Chunk): Promise<void> => {
      const action = this.mustCompare(ledger, kind, chunk) ? "apply" : "create";
      const only =
        this.hasLapsed || ledger.stateOf(chunk.id) !== "unwritten" ? undefined : this.context.differing?.[kind].table;
      await ledger.record({ event: "start", chunk: chunk.id });
      const result = await pool.perform({
        action,
        kind,
        folder: sharder.folder,
        chunk,
        policy,
        appends,
        owned,
        only,
        lookup,
        describes: ["addition"],
      });
      if (policy === "repair" && result.notes.difference) await ledger.record({ event: "altered" });
      await ledger.record({ event: "commit", chunk: chunk.id });
      addResult(this.results[kind], result);
      this.chunksDone++;
    };
    const schedule = kind === "edges" && pool.capabilities.conflicts ? new DisjointSchedule(chunks) : inOrder(chunks);
    const total = countRows(this.shards[kind]);
    const done = total - countRows(this.pending(ledger, kind));
    return pool.progress.during(
      kind === "nodes" ? kind : "relationships",
      () => pool.each(schedule, sendChunk),
      total,
      done,
    );
  }
}
