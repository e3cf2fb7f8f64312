import type { Comparison } from "../changes/comparison.js";
import { checkLimits, noticeOf, stop } from "../changes/limits.js";
import type { Rules } from "../changes/rules.js";
import { askedMode, chooseMode, keepsData, type LoadMode } from "../run/mode.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import { Ledger } from "../staging/ledger.js";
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
import { refuse } from "../util/errors.js";
import { sum } from "../util/lists.js";
import { expectationsOf, headerFor, type LedgerHeader, type LoadLedger, wrongCounts } from "../write/header.js";
import { applyChanges, type Compared, expectationsAfter, packMissing } from "../write/merge.js";
import { findChangedType } from "../write/storedtypes.js";
import { Write } from "../write/write.js";
import { lostEnd } from "../write/writer.js";
import { countsOf, refuseKeyless, saveBaseline } from "./comparing.js";
import type { Changes, Destination, Offer, ServerReport } from "./destination.js";
import { ServerAccess, type ServerContext } from "./serveraccess.js";

/** A smaller load takes about as long as a server takes to restart. */
const ROWS_WORTH_A_FASTER_WAY = 2_000_000;

/** What the server and the staging directory say of each other. */
interface Standing extends LoadMode, Pick<LedgerHeader, "identity" | "serverStart"> {
  /** Of this fold and this database, unless the load begins afresh. */
  ledger?: LoadLedger;
}

interface ServerChanges extends Changes, Standing, Pick<Offer, "scope"> {
  outdated?: StoredIndex[];
  compared?: Compared;
  /** What the server counted when the last row was written. */
  answers?: CountAnswer[];
}

/** A running Neo4j or Memgraph, over Bolt. */
export class ServerDestination implements Destination<ServerChanges> {
  private readonly server: ServerAccess;
  private isAlone = false;

  constructor(private readonly context: ServerContext) {
    this.server = new ServerAccess(context);
  }

  async open(isKept: boolean): Promise<void> {
    const { settings, session } = this.context;
    if (settings.goal.action === "write")
      this.isAlone = !keepsData((await session.retry(() => this.inspect(isKept, true))).mode);
  }

  async changes(offer: Offer): Promise<ServerChanges> {
    const [{ context, server }, { folded, scope }] = [this, offer];
    const { action } = context.settings.goal;
    const standing: Standing = action === "write" ? await this.claim(offer) : { ...askedMode(context), identity: [] };
    const { mode, state, ledger } = standing;
    if (action !== "verify") await this.checkInput(folded, standing);
    const writes = action === "write" && state !== "finished";
    const outdated = writes ? await server.checkSchema(folded, keepsData(mode)) : [];
    if (action === "preview") await server.checkSchema(folded, keepsData(mode)).catch(noticeOf(context));
    const known = { ...standing, folded, scope, outdated };
    if (action === "write" && (!writes || !keepsData(mode) || (ledger && this.addsEdges(folded))))
      return { ...known, accepted: ledger?.header.accepted ?? (await offer.accept()) };
    const compared = await (writes
      ? this.compareToWrite(offer, standing)
      : server.compare(offer, { mode, isAfterLoad: action === "verify" }));
    return { ...known, accepted: compared.accepted, compared, comparison: compared.comparison };
  }

  async apply(changes: ServerChanges): Promise<ServerChanges> {
    const { folded, compared } = changes;
    const done = await (compared && !this.addsEdges(folded) ? this.merge(changes, compared) : this.fill(changes));
    await this.context.sharder(folded, true).remove();
    return { ...changes, ...done };
  }

  async verify(changes: ServerChanges): Promise<GroupCounts> {
    const { settings, progress, session } = this.context;
    const { header, isAltered } = changes.ledger ?? refuse("Nothing has been written.");
    const ask = (): Promise<CountAnswer[]> => askCounts(session.context.target, expectationsOf(header));
    const answers = changes.answers ?? (await progress.during("verify", () => session.retry(ask)));
    const wrong = wrongCounts(header, answers);
    // Where others have deleted their own rows, the counts cannot tell whether ours are there.
    if (wrong.length > 0 && !(header.keepsData && changes.answers)) throw mismatch(wrong.map(describeCount));
    if (wrong.length > 0 || isAltered || settings.verify === "values")
      return this.server.expectValues(changes, changes.mode);
    return answeredCounts({ ...changes.folded, ...changes.accepted }, answers);
  }

  close(): Promise<ServerReport> {
    return this.server.close();
  }

  /** `mayFill`: no other load can be at work, so an empty database can be counted on to hold only this one's rows. */
  private async inspect(isKept: boolean, mayFill: boolean): Promise<Standing> {
    const { session, ledgerFile } = this.context;
    const { target } = session.context;
    const identity = await session.checkIdentity();
    const stored = isKept ? await Ledger.read<LedgerHeader>(ledgerFile) : undefined;
    const ledger = stored?.header.identity.some((entry) => identity.includes(entry)) ? stored : undefined;
    const earlier: LoadMode | undefined = ledger && {
      mode: ledger.header.mode,
      state: ledger.finished ? "finished" : "resuming",
    };
    const isEmpty = mayFill && (await target.isEmpty());
    const chosen = chooseMode(this.context, {
      name: `The database at ${target.uri}`,
      isEmpty,
      canMerge: true,
      earlier,
    });
    // A load that was stopped before its first commit begins afresh, but to the user it is resumed.
    const state = earlier?.state === "resuming" ? earlier.state : chosen.state;
    return { mode: chosen.mode, state, identity, ledger: chosen.state === "fresh" ? undefined : ledger };
  }

  /** Takes the lease, and looks again, since another load may have run during the fold. */
  private claim({ folded, isKept, scope }: Offer): Promise<Standing> {
    const [{ session }, isAlone] = [this.context, this.isAlone];
    // Any other load would spoil the exact counts of one that has the database to itself. And a node that is deleted takes
    // relationships of any type along.
    session.lease.scope = isAlone || scope || folded.marks ? WRITES_ANYTHING : scopeOf(folded);
    return this.server.pool(folded).retry(async () => {
      const serverStart = await session.context.target.startedAt?.();
      return { ...(await this.inspect(isKept, isAlone)), serverStart };
    });
  }

  private async checkInput(folded: Folded, { mode, ledger }: Standing): Promise<void> {
    const { session } = this.context;
    refuseKeyless(folded, mode);
    const cause =
      keepsData(mode) && !ledger && (await session.retry(() => findChangedType(session.context.target, folded)));
    if (cause) stop(this.context, "refused", cause);
  }

  /** Comparing again could not tell this IMPORT's edges from another job's equal ones, so it keeps a ledger of its chunks. */
  private addsEdges({ edgeSets }: Folded): boolean {
    return this.context.plan.appends === true && edgeSets.length > 0;
  }

  /** A merge that has begun keeps the rejects that it had, and under `fail` the stored rows may be its own. */
  private async compareToWrite(
    offer: Omit<Offer, "isKept">,
    { mode, ledger }: Standing,
  ): ReturnType<ServerAccess["compare"]> {
    const pool = this.server.pool(offer.folded);
    await pool.retry(() => pool.begin(true));
    if (!ledger) return this.server.compare(offer, { mode });
    const { accepted } = ledger.header;
    const amend: Partial<Rules> = mode !== "sync" && offer.folded.onDuplicate === "fail" ? { policy: "ignore" } : {};
    const compared = await this.server.compare({ ...offer, accept: async () => accepted }, { mode, amend });
    const { changes } = compared.comparison;
    const edges = changes.rows("matched", ["edges"]) + changes.rows("created", ["edges"]);
    if (edges < sum(accepted.edgeGroups.map(({ folded }) => folded))) throw lostEnd();
    return compared;
  }

  private async merge(changes: ServerChanges, compared: Compared): Promise<Partial<ServerChanges>> {
    const [{ context }, { folded, accepted }] = [this, changes];
    const header = headerFor(changes.mode, expectationsAfter(compared), changes);
    await saveBaseline(context, compared.comparison.changes);
    const ledger = changes.ledger ?? (await Ledger.begin(context.ledgerFile, header));
    const again = async (): Promise<Compared> => {
      const next = await this.compareToWrite({ ...changes, accept: async () => accepted }, { ...changes, ledger });
      await checkLimits(context, next.comparison);
      await saveBaseline(context, next.comparison.changes);
      return next;
    };
    const answers = await applyChanges(this.server.pool(folded), compared, again);
    await ledger.record({ event: "finish" });
    return { ledger, answers, written: countsOf(compared.comparison.changes) };
  }

  private async fill(changes: ServerChanges): Promise<Partial<ServerChanges>> {
    const { folded, accepted, mode, compared, outdated = [] } = changes;
    const [pool, sharder] = [this.server.pool(folded), this.context.sharder(folded, true)];
    const shards = await this.shardsFor(changes);
    if (outdated.length > 0 && !changes.ledger)
      await pool.retry(() => pool.withSchema(() => pool.target.changeIndexes({ drop: outdated })));
    const shape = { ...folded, ...accepted };
    const expected = compared ? expectationsAfter(compared) : expectationsFor(shape, foldedCounts(shape));
    const header = changes.ledger?.header ?? headerFor(mode, expected, changes);
    const baseline = { counts: shards.baseline ?? new Float64Array(), isWhole: true };
    const own: Partial<Rules> = header.keepsData ? { policy: "ignore", appends: true, baseline } : {};
    const comparison = async (lease: string): Promise<Comparison> => {
      const rules: Rules = { policy: "repair", storage: pool.target.capabilities, isAfterLoad: true, ...own };
      return (await this.server.comparison(sharder, folded, lease, rules))[0];
    };
    const write = new Write(
      { pool, sharder, file: this.context.ledgerFile, header, comparison },
      shards,
      changes.ledger,
    );
    const { created, ...done } = await write.run(compared?.lease);
    if (
      !header.keepsData &&
      sum(created.nodes) + sum(created.edges) >= ROWS_WORTH_A_FASTER_WAY &&
      pool.target.fasterWay
    )
      pool.progress.notice(pool.target.fasterWay);
    return { ...done, written: { created } };
  }

  /** A first load's edges are left for later, since they can be packed while the nodes are written. */
  private async shardsFor({ folded, ledger, compared }: ServerChanges): Promise<Shards> {
    const { progress, ledgerFile } = this.context;
    const [pool, sharder] = [this.server.pool(folded), this.context.sharder(folded, true)];
    const saved = ledger && (await sharder.load());
    if (saved) return saved;
    if (ledger?.header.keepsData)
      refuse("The shards of this unfinished load are missing or damaged. Use --restart, with --replace or --merge.");
    if (ledger)
      progress.notice("The shards are missing or damaged, so they are made again and every chunk is compared.");
    // The new chunks need not hold the rows that the old ones did.
    await (ledger ? ledger.record({ event: "doubt", chunks: "all" }) : ledgerFile.remove());
    if (!compared)
      return progress.during("shard", async () => sharder.save(await sharder.shardNodes(pool.capabilities, false)));
    const { changes } = compared.comparison;
    return sharder.save({
      ...(await packMissing(pool, sharder, compared.shards, changes)),
      baseline: changes.baseline(),
    });
  }
}
