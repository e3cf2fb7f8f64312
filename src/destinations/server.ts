import { chooseMode, keepsData, type LoadMode } from "../run/mode.js";
import type { Accepted } from "../staging/accepted.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import { Ledger } from "../staging/ledger.js";
import type { Ownership } from "../staging/owned.js";
import { type RowCounts, zeroCounts } from "../staging/rowcounts.js";
import type { Shards } from "../staging/shards.js";
import {
  answeredCounts,
  askCounts,
  type CountAnswer,
  describeCount,
  expectationsFor,
  foldedCounts,
  mismatch,
} from "../targets/counts.js";
import { scopeOf, WRITES_ANYTHING } from "../targets/lease.js";
import type { StoredIndex } from "../targets/target.js";
import { GraphfoldError, refuse } from "../util/errors.js";
import { Diff } from "../write/diff/diff.js";
import { expectationsOf, headerFor, type LedgerHeader, type LoadLedger, wrongCounts } from "../write/header.js";
import { refuseKeyless } from "../write/keyless.js";
import type { Removal } from "../write/removal.js";
import { beginWriting, Write } from "../write/write.js";
import { checkDeleteLimit } from "./deletelimit.js";
import type { AcceptedFold, Changes, Destination } from "./destination.js";

import { ServerReader } from "./serverreader.js";

/** The steps of `load`, for a Neo4j or a Memgraph. */
export class ServerDestination extends ServerReader implements Destination {
  private mode: LoadMode = { mode: "fill", state: "fresh" };
  private hasFold = false;
  private server: Pick<LedgerHeader, "identity" | "serverStart"> = { identity: [] };
  /** Of this fold and this database, unless the load begins afresh. */
  private ledger?: LoadLedger;
  private shards?: Shards;
  private outdated: StoredIndex[] = [];
  private preflight?: { diff: Diff; stored: number[] };
  private owned?: Ownership;
  private deleted?: RowCounts;
  /** The lease under which rows were found that had to go. */
  private removedUnder?: string;
  private writing?: Write;
  private answers?: CountAnswer[];

  inspect(hasFold: boolean): Promise<LoadMode> {
    this.hasFold = hasFold;
    return this.context.session.retry(() => this.chooseMode(true));
  }

  async claim(folded: Folded): Promise<LoadMode> {
    const { session, plan } = this.context;
    // Any other load would spoil the exact counts of one that has the database to itself.
    const isAlone = !keepsData(this.mode.mode);
    // A node that is deleted takes relationships of any type along.
    session.lease.scope = isAlone || this.mode.mode === "sync" || folded.marks ? WRITES_ANYTHING : scopeOf(folded);
    const chosen = await this.pool(folded).retry(async () => {
      this.server.serverStart = await session.context.target.startedAt();
      return this.chooseMode(isAlone);
    });
    if (this.mode.state !== "resuming") return chosen;
    this.shards = await this.context.sharder(folded, "load").load();
    const mayRepeat = !plan.appends && plan.onDuplicate !== "fail";
    // The ledger does not know what was deleted, which a server that crashed may have again.
    if ((this.shards && !(folded.marks && mayRepeat)) || !keepsData(this.mode.mode)) return chosen;
    if (!mayRepeat)
      refuse("The shards of this unfinished load are missing or damaged. Use --restart, with --replace or --merge.");
    // A merge that is begun again comes to the same end.
    [this.mode, this.ledger] = [{ mode: "merge", state: "fresh" }, undefined];
    return chosen;
  }

  async checkFit(folded: Folded): Promise<void> {
    if (keepsData(this.mode.mode) && this.mode.mode !== "sync") refuseKeyless(folded);
    const changedType =
      keepsData(this.mode.mode) && this.mode.state === "fresh" && (await this.findChangedType(folded));
    if (changedType) refuse(`${changedType} Nothing was written.`);
    if (this.mode.state !== "finished") this.outdated = await this.checkSchema(folded, keepsData(this.mode.mode));
  }

  override async findStored(folded: Folded): Promise<number[] | Accepted> {
    const { ledgerFile, sharder, plan } = this.context;
    if (this.ledger) return this.ledger.header.accepted;
    if (!keepsData(this.mode.mode)) return [];
    const pool = this.pool(folded);
    pool.capabilities = await pool.retry(() => beginWriting(pool, true));
    // The old ledger goes first, since it must never be read beside other shards.
    await ledgerFile.remove();
    const removal = await this.removalPlan(folded);
    this.owned = removal?.owned;
    const diff = new Diff(pool, sharder(folded, "load"), {
      policy: this.owned ? "sync" : folded.onDuplicate,
      appends: plan.appends,
      removal,
      baseline: await this.baseline(folded),
      describes: folded.onDuplicate === "fail" && !this.owned ? ["refusal", "match"] : ["refusal"],
      phase: "survey",
    });
    this.preflight = { diff, stored: await diff.compareNodes() };
    return this.preflight.stored;
  }

  async prepare(graph: AcceptedFold): Promise<void> {
    const { ledger, preflight } = this;
    if (ledger) return this.prepareResume(graph, ledger);
    return preflight ? this.prepareMerge(graph, preflight) : this.prepareFill(graph);
  }

  async write(graph: AcceptedFold): Promise<Changes> {
    const writing = this.writing ?? refuse("Nothing has been prepared.");
    ({ ledger: this.ledger, answers: this.answers } = await writing.run());
    await this.context.sharder(graph.folded, "load").remove();
    const written = writing.written();
    if (this.removedUnder === undefined || writing.keptLease(this.removedUnder))
      return { ...written, deleted: this.deleted };
    // The server may have come back with rows that were deleted.
    this.ledger = undefined;
    await this.findStored(graph.folded);
    await this.prepare(graph);
    return { ...(await this.write(graph)), ...written };
  }

  override async verify(graph: AcceptedFold): Promise<GroupCounts> {
    const { settings, progress, session } = this.context;
    const { header, isAltered } = this.ledger ?? refuse("Nothing has been written.");
    const ask = (): Promise<CountAnswer[]> => askCounts(session.context.target, expectationsOf(header));
    const answers = this.answers ?? (await progress.during("verify", () => session.retry(ask)));
    const wrong = wrongCounts(header, answers);
    const hasCompared = header.keepsData && this.answers !== undefined;
    if (wrong.length > 0 && !hasCompared) throw mismatch(wrong.map(describeCount));
    if (wrong.length === 0 && !isAltered && settings.verify === "counts")
      return answeredCounts({ ...graph.folded, ...graph.accepted }, answers);
    // Where others have deleted their own rows, the counts cannot tell whether ours are there.
    await this.compareNodes(graph.folded, header.keepsData);
    return super.verify(graph);
  }

  /** `mayFill`: no other load can be at work, so an empty database can be counted on to hold only this one's rows. */
  private async chooseMode(mayFill: boolean): Promise<LoadMode> {
    const { session, ledgerFile } = this.context;
    const { target } = session.context;
    const identity = await session.checkIdentity();
    const stored = this.hasFold ? await Ledger.read<LedgerHeader>(ledgerFile) : undefined;
    const ledger = stored?.header.identity.some((entry) => identity.includes(entry)) ? stored : undefined;
    const earlier: LoadMode | undefined = ledger && {
      mode: ledger.header.mode,
      state: ledger.finished ? "finished" : "resuming",
    };
    const isEmpty = mayFill && (await target.isEmpty());
    this.mode = chooseMode(this.context, { name: `The database at ${target.uri}`, isEmpty, canMerge: true, earlier });
    this.ledger = this.mode.state === "fresh" ? undefined : ledger;
    this.server.identity = identity;
    // A load that was stopped before its first commit begins afresh, but to the user it is resumed.
    return earlier?.state === "resuming" ? { ...this.mode, state: "resuming" } : this.mode;
  }

  private newWrite(folded: Folded, header: LedgerHeader, shards: Shards, ledger?: LoadLedger): Write {
    const { ledgerFile: file, sharder, plan } = this.context;
    const context = {
      pool: this.pool(folded),
      sharder: sharder(folded, "load"),
      file,
      header,
      appends: plan.appends ?? false,
      owned: this.owned,
      differing: this.preflight?.diff.differing(),
    };
    this.writing = new Write(context, shards, ledger);
    return this.writing;
  }

  /** The edges are left for later, since they can be packed while the nodes are written. */
  private shardNodes(folded: Folded): Promise<Shards> {
    const sharder = this.context.sharder(folded, "load");
    const shard = async (): Promise<Shards> =>
      sharder.save(await sharder.shardNodes(this.pool(folded).capabilities, false));
    return this.context.progress.during("shard", shard);
  }

  private async prepareFill({ folded, accepted }: AcceptedFold): Promise<void> {
    const { session, ledgerFile } = this.context;
    await ledgerFile.remove();
    const shards = await this.shardNodes(folded);
    for (const index of this.outdated)
      await this.pool(folded).retry(() => session.lease.suspendForDdl(() => session.context.target.dropIndex(index)));
    const shape = { ...folded, ...accepted };
    const header = headerFor(this.mode.mode, expectationsFor(shape, foldedCounts(shape)), { ...this.server, accepted });
    await this.newWrite(folded, header, shards).open();
  }

  private async prepareMerge(
    { folded, accepted }: AcceptedFold,
    { diff, stored }: { diff: Diff; stored: number[] },
  ): Promise<void> {
    const checkAndRemove = async (removal?: Removal): Promise<void> => {
      const [refusal, match] = [diff.first("refusal"), diff.first("match")];
      if (refusal) refuse(`${refusal} Nothing was written.`);
      if (match)
        throw new GraphfoldError(
          "rejected",
          `${match} is already in the database, and the duplicate policy is fail. Nothing was written.`,
        );
      if (!removal) return;
      await checkDeleteLimit(this.context, removal.counts(), diff.storedRows(), () => removal.examples());
      await this.pool(folded).saveIds();
      this.deleted ??= zeroCounts(folded);
      await removal.apply(this.deleted);
      await diff.recount();
    };
    const { shards, lease } = await diff.compareEdges(stored, checkAndRemove);
    if (this.deleted && (this.owned || folded.onDuplicate !== "fail")) this.removedUnder = lease;
    const baseline = diff.baselineCounts();
    if (baseline) await this.context.baselineFile?.saveBaseline(baseline);
    const header = headerFor(this.mode.mode, diff.expectations(), { ...this.server, accepted });
    const ledger = await this.newWrite(folded, header, await this.context.sharder(folded, "load").save(shards)).open(
      lease,
    );
    for (const chunk of [...shards.nodes, ...shards.edges])
      if (diff.hasNothingToWrite(chunk)) await ledger.record({ event: "commit", chunk: chunk.id });
  }

  private async prepareResume({ folded }: AcceptedFold, ledger: LoadLedger): Promise<void> {
    if (!this.shards) {
      this.context.progress.notice(
        "The shards are missing or damaged, so they are made again and every chunk is compared.",
      );
      // The new chunks need not hold the rows that the old ones did.
      await ledger.record({ event: "doubt", chunks: "all" });
    }
    this.newWrite(folded, ledger.header, this.shards ?? (await this.shardNodes(folded)), ledger);
  }
}
