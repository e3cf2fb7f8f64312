import { IS_NEW, type LoadPlan } from "../plan/plan.js";
import type { CommandContext } from "../run/context.js";
import type { Accepted } from "../staging/accepted.js";
import type { Folded, GroupCounts, Mark } from "../staging/folded.js";
import type { WithReader } from "../staging/foldreader.js";
import type { IdsFile } from "../staging/idsfile.js";
import type { LedgerFile } from "../staging/ledger.js";
import type { Ownership } from "../staging/owned.js";
import type { Sharder } from "../staging/shards.js";
import {
  answeredCounts,
  askCounts,
  type CountAnswer,
  describeCount,
  expectationsFor,
  foldedCounts,
  mismatch,
} from "../targets/counts.js";
import { isServerError } from "../targets/errors.js";
import { askedIndexes } from "../targets/schema.js";
import type { Session } from "../targets/session.js";
import type { StoredIndex } from "../targets/target.js";
import { refuse } from "../util/errors.js";
import type { BaselineFile } from "../write/diff/baseline.js";
import { Diff } from "../write/diff/diff.js";
import { type StartWriters, WriterPool } from "../write/pool.js";
import type { RemovalPlan } from "../write/removal.js";
import { checkSchema } from "../write/schema.js";
import { findChangedType } from "../write/storedtypes.js";
import type { AcceptedFold, ServerReport } from "./destination.js";

/** All that a load into a server touches outside itself, so that a simulation can stand in for it. */
export interface ServerContext extends CommandContext {
  plan: Pick<LoadPlan, "appends" | "onDuplicate" | "isSequel">;
  session: Session;
  ledgerFile: LedgerFile;
  idsFile?: IdsFile;
  baselineFile?: BaselineFile;
  startWriters: StartWriters;
  sharder(folded: Folded, purpose: "load" | "verify"): Sharder;
  reader(folded: Folded): WithReader;
  ownership(folded: Folded): Promise<Ownership>;
}

/** The steps of `verify`, for a Neo4j or a Memgraph. */
export class ServerReader {
  private writers?: WriterPool;
  private removal?: RemovalPlan;
  private comparison?: { diff: Diff; stored: number[] };

  constructor(protected readonly context: ServerContext) {}

  async findStored(folded: Folded): Promise<number[] | Accepted> {
    return this.compareNodes(folded, this.context.settings.merge || this.context.settings.sync);
  }

  verify(_: AcceptedFold): Promise<GroupCounts> {
    return this.compareEdges();
  }

  describe(): ServerReport {
    const { name, version } = this.context.session.context.target;
    return { name, version, storageMode: this.writers?.capabilities.storageMode };
  }

  async close(): Promise<void> {
    await this.writers?.close();
    await this.context.session.lease.release();
  }

  protected pool(folded: Folded): WriterPool {
    const { session, settings, startWriters, idsFile } = this.context;
    this.writers ??= new WriterPool(session, folded, settings, startWriters, idsFile);
    return this.writers;
  }

  /** Nothing, unless this is a sync or the input deletes rows. */
  protected async removalPlan(folded: Folded): Promise<RemovalPlan | undefined> {
    const { settings, reader, ownership } = this.context;
    if (!settings.sync && !folded.marks) return undefined;
    this.removal ??= {
      marks: folded.marks ? await reader(folded)((own) => own.marks()) : [],
      owned: settings.sync ? await ownership(folded) : undefined,
    };
    return this.removal;
  }

  /** Nothing, unless the input has keyless edges from a topic's new messages. */
  protected async baseline(folded: Folded): Promise<Float64Array | undefined> {
    const hasNew = folded.edgeSets.some(({ properties }) => properties.some(({ name }) => name === IS_NEW.name));
    return hasNew ? this.context.baselineFile?.readBaseline() : undefined;
  }

  protected findChangedType(folded: Folded): Promise<string | undefined> {
    return this.context.session.retry(() => findChangedType(this.context.session.context.target, folded));
  }

  /** Before a comparison that no check of the schema has come before. */
  protected async learnStorage(folded: Folded): Promise<void> {
    const { session, reader } = this.context;
    const fit = { folded, indexes: askedIndexes(this.context, folded), withReader: reader(folded) };
    await session.retry(async () => session.context.target.learnStorage?.(fit));
  }

  /** Returns the indexes to drop. */
  protected checkSchema(folded: Folded, keepsData: boolean): Promise<StoredIndex[]> {
    const { session, settings, reader } = this.context;
    const { target } = session.context;
    return this.pool(folded)
      .retry(() => checkSchema({ target, folded, keepsData, noSchema: settings.noSchema, withReader: reader(folded) }))
      .catch((error: unknown) =>
        isServerError(error, "denied") ? refuse(`${error.message}. Nothing was changed.`) : Promise.reject(error),
      );
  }

  /** With `mayHoldMore`, the database is right if a merge would have nothing to write. */
  protected async compareNodes(folded: Folded, mayHoldMore: boolean): Promise<number[]> {
    await this.learnStorage(folded);
    const plan = mayHoldMore ? await this.removalPlan(folded) : undefined;
    // A row that was deleted may have been written again.
    const isFinal = ({ deletes, source, target }: Mark): boolean =>
      !deletes || (target === null && source >= folded.vertexCount);
    const diff = new Diff(this.pool(folded), this.context.sharder(folded, "verify"), {
      policy: plan?.owned ? "sync" : mayHoldMore ? folded.onDuplicate : "exact",
      removal: plan && { ...plan, marks: plan.marks.filter(isFinal) },
      describes: ["difference"],
      phase: "verify",
    });
    const found = await diff.compareNodes();
    this.comparison = { diff, stored: mayHoldMore ? found : [] };
    return this.comparison.stored;
  }

  /** For a database that should hold this graph and no more. */
  protected async expectCounts({ folded, accepted }: AcceptedFold): Promise<GroupCounts> {
    const { session, progress } = this.context;
    const shape = { ...folded, ...accepted };
    const ask = (): Promise<CountAnswer[]> =>
      askCounts(session.context.target, expectationsFor(shape, foldedCounts(shape)));
    const answers = await progress.during("verify", () => this.pool(folded).retry(ask));
    const wrong = answers.filter(({ found, count }) => found !== count);
    if (wrong.length > 0) throw mismatch(wrong.map(describeCount));
    return answeredCounts(shape, answers);
  }

  protected async expectValues({ folded }: AcceptedFold): Promise<GroupCounts> {
    await this.compareNodes(folded, false);
    return this.compareEdges();
  }

  private async compareEdges(): Promise<GroupCounts> {
    const { diff, stored } = this.comparison ?? refuse("Nothing has been compared.");
    await diff.compareEdges(stored);
    return diff.expectNone();
  }
}
