import { ChangeSet } from "../changes/changeset.js";
import { Comparison } from "../changes/comparison.js";
import type { Rules } from "../changes/rules.js";
import type { LoadPlan } from "../plan/plan.js";
import type { Mode } from "../run/mode.js";
import type { Accepted } from "../staging/accepted.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import type { WithReader } from "../staging/foldreader.js";
import type { LedgerFile } from "../staging/ledger.js";
import type { IdsFile } from "../staging/nodeids.js";
import { newRowsFile } from "../staging/rowsfile.js";
import type { Sharder } from "../staging/shards.js";
import { answeredCounts, askCounts, type CountAnswer, expectationsFor, foldedCounts } from "../targets/counts.js";
import { isServerError } from "../targets/errors.js";
import { askedIndexes, isSameIndex } from "../targets/schema.js";
import type { Session } from "../targets/session.js";
import type { StoredIndex } from "../targets/target.js";
import { refuse } from "../util/errors.js";
import { at } from "../util/lists.js";
import { type Compared, TOTALS } from "../write/merge.js";
import { type StartWriters, WriterPool } from "../write/pool.js";
import { checkSchema } from "../write/schema.js";
import { ServerGraph } from "../write/servergraph.js";
import { type ComparingContext, compareFold, rulesFor } from "./comparing.js";
import type { AcceptedFold, Offer, ServerReport } from "./destination.js";
import { expectExact } from "./verifycounts.js";

/** All that a load into a server touches outside itself, so that a simulation can stand in for it. */
export interface ServerContext extends ComparingContext {
  plan: Pick<LoadPlan, "appends" | "onDuplicate" | "isSequel">;
  session: Session;
  ledgerFile: LedgerFile;
  idsFile?: IdsFile;
  /** For the file of each comparison in turn. */
  changesPath: string;
  startWriters: StartWriters;
  /** Only those of a load that keeps a ledger of its chunks outlast the run. */
  sharder(folded: Folded, lasts: boolean): Sharder;
  reader(folded: Folded): WithReader;
}

/** What every way of loading a running Neo4j or Memgraph needs of it. */
export class ServerAccess {
  private writers?: WriterPool;

  constructor(private readonly context: ServerContext) {}

  pool(folded: Folded): WriterPool {
    const { session, settings, startWriters, idsFile } = this.context;
    this.writers ??= new WriterPool(session, folded, settings, startWriters, idsFile);
    return this.writers;
  }

  /** Returns the indexes to drop. */
  checkSchema(folded: Folded, keepsData: boolean): Promise<StoredIndex[]> {
    const { session, settings, reader } = this.context;
    const { target } = session.context;
    return this.pool(folded)
      .retry(() => checkSchema({ target, folded, keepsData, noSchema: settings.noSchema, withReader: reader(folded) }))
      .catch((error: unknown) =>
        isServerError(error, "denied") ? refuse(`${error.message}. Nothing was changed.`) : Promise.reject(error),
      );
  }

  /** Starts one under this lease. Also returns what the server has counted for it. */
  async comparison(
    sharder: Sharder,
    folded: Folded,
    lease: string,
    given: Rules,
  ): Promise<[Comparison, CountAnswer[]]> {
    const [{ reader, changesPath }, pool] = [this.context, this.pool(folded)];
    // Only a load that deletes nothing can count on each label and type to keep what it has.
    const keepsAll = !given.isAfterLoad && given.policy !== "exact" && !given.scope && !folded.marks;
    const all = expectationsFor(folded, { nodes: [], edges: [] });
    const before = await askCounts(pool.target, keepsAll ? all : all.slice(0, TOTALS.length));
    const census = { nodes: at(before, 0).found, edges: at(before, 1).found, indexes: await pool.target.indexes() };
    // In Memgraph, a constraint has no index of its own.
    const constraints = census.indexes
      .filter(({ unique }) => unique)
      .map((each) => ({
        ...each,
        isSeekable: census.indexes.some((other) => other.isSeekable && isSameIndex(other, each)),
      }));
    const rules = { ...given, constraints };
    const changes = new ChangeSet(folded, pool.ids, rules, newRowsFile(changesPath), census.nodes + census.edges);
    const rows = { folder: sharder.folder, withReader: reader(folded) };
    return [new Comparison(changes, new ServerGraph(pool, lease, changes, census), rows), before];
  }

  /** Compares the whole fold, under one lease. `amend` may change the rules that the mode gives. */
  async compare(
    offer: Omit<Offer, "isKept">,
    { mode, isAfterLoad = false, amend }: { mode: Mode; isAfterLoad?: boolean; amend?: Partial<Rules> },
  ): Promise<Compared & { accepted: Accepted }> {
    const [{ context }, { folded }] = [this, offer];
    const [pool, sharder] = [this.pool(folded), context.sharder(folded, mode === "append" && !isAfterLoad)];
    const { target } = pool;
    const attempt = async (lease: string): Promise<Compared & { accepted: Accepted }> => {
      await target.learnStorage?.({ indexes: askedIndexes(context, folded), withReader: context.reader(folded) });
      const rules = await rulesFor(context, offer, { mode, storage: target.capabilities, isAfterLoad });
      const [comparison, before] = await this.comparison(sharder, folded, lease, { ...rules, ...amend });
      const found = await compareFold(context, comparison, [sharder, pool.capabilities], offer.accept);
      return { comparison, lease, sharder, before, ...found };
    };
    return pool.retry(attempt, () => context.progress.done());
  }

  /** For a database that should hold this graph and no more. */
  async expectCounts({ folded, accepted }: AcceptedFold): Promise<GroupCounts> {
    const { session, progress } = this.context;
    const shape = { ...folded, ...accepted };
    const ask = (): Promise<CountAnswer[]> =>
      askCounts(session.context.target, expectationsFor(shape, foldedCounts(shape)));
    return answeredCounts(shape, expectExact(await progress.during("verify", () => this.pool(folded).retry(ask))));
  }

  /** The database is right if another load in this mode would have nothing to write. */
  async expectValues(
    { folded, accepted, scope }: AcceptedFold & Pick<Offer, "scope">,
    mode: Mode = "fill",
  ): Promise<GroupCounts> {
    const { comparison } = await this.compare(
      { folded, scope, accept: async () => accepted },
      { mode, isAfterLoad: true },
    );
    return comparison.expectNone();
  }

  async close(): Promise<ServerReport> {
    const { session } = this.context;
    await this.writers?.close();
    await session.lease.release();
    const { name, version } = session.context.target;
    return { name, version, storageMode: this.writers?.capabilities.storageMode };
  }
}
