import { constants, existsSync, statSync } from "node:fs";
import { copyFile, mkdtemp, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { ChangeSet } from "../changes/changeset.js";
import { Comparison } from "../changes/comparison.js";
import { noticeOf } from "../changes/limits.js";
import { type RunContext, readerOf } from "../run/context.js";
import { askedMode, chooseMode, keepsData, type LoadMode, type Mode } from "../run/mode.js";
import { FileSharder } from "../shard/sharder.js";
import type { Accepted } from "../staging/accepted.js";
import { readJson, writeJson } from "../staging/files.js";
import type { GroupCounts } from "../staging/folded.js";
import { NodeIds } from "../staging/nodeids.js";
import { newRowsFile } from "../staging/rowsfile.js";
import { foldedCounts } from "../targets/counts.js";
import { type Difference, runScript, type Script, scriptFor } from "../targets/ladybug/apply.js";
import { DamagedFile, Ladybug, LOG_SUFFIXES } from "../targets/ladybug/ladybug.js";
import { noScan, type Scan, scan } from "../targets/ladybug/scan.js";
import { cannotHold } from "../targets/ladybug/tablecolumns.js";
import { askedIndexes, describeIndex, indexesToMake } from "../targets/schema.js";
import type { Storage } from "../targets/target.js";
import { GraphfoldError } from "../util/errors.js";
import { realPath } from "../util/paths.js";
import { Pool } from "../util/pool.js";
import { refuseRepeats } from "../write/schema.js";
import { Build } from "./build.js";
import { compareFold, countsOf, refuseKeyless, rulesFor, saveBaseline } from "./comparing.js";
import type { Changes, Destination, Offer, ServerReport } from "./destination.js";
import { withEmbedded } from "./embeddedfile.js";
import { EmbeddedGraph } from "./embeddedgraph.js";

/** It keeps a time in UTC without the zone's name, and 24 hours as a day. */
const STORAGE: Storage = {
  tearsRows: false,
  mixesLists: false,
  fixesLabels: true,
  simplifies: {
    keepsOnlyLengths: true,
    zones: new Map(
      ["UCT", "Universal", "Zulu"].flatMap((zone) => [
        [zone, "UTC"],
        [`Etc/${zone}`, "UTC"],
      ]),
    ),
    vectors: [],
  },
};

/** `embedded.json`: the file that the staging directory's fold was loaded into. */
interface Loaded {
  path: string;
  mode?: Mode;
  /** Of the new file, if the old one could pass for it. */
  inode?: number;
}

interface EmbeddedChanges extends Changes, Pick<Offer, "scope"> {
  script?: Script;
  /** Of the file when it was copied. */
  stamp?: string;
}

/** A LadybugDB file. A load works on a new file or a copy, so the old one can be queried until that takes its place. */
export class EmbeddedDestination implements Destination<EmbeddedChanges> {
  private readonly build: Build;
  private readonly built: string;
  private readonly pool: Pool;

  constructor(
    private readonly run: RunContext,
    private readonly path: string,
  ) {
    this.build = new Build(dirname(path), basename(path));
    this.built = join(this.build.folder, basename(path));
    this.pool = new Pool("compute", run.settings.workers, run.settings.signal);
  }

  async open(isKept: boolean): Promise<LoadMode> {
    const { run, path } = this;
    if (run.settings.goal.action === "verify") await withEmbedded(run, path, async () => {});
    if (run.settings.goal.action !== "write") return askedMode(run);
    this.build.refuseInside(run.staging);
    const isEmpty = await this.isEmpty();
    const last = isKept ? await readJson<Loaded>(run.staging.path("embedded")) : undefined;
    const isOurs =
      last && !isEmpty && realPath(last.path) === path && (last.inode ?? statSync(path).ino) === statSync(path).ino;
    const earlier: LoadMode | undefined = isOurs ? { mode: last.mode ?? "fill", state: "finished" } : undefined;
    return chooseMode(run, { name: path, isEmpty, canMerge: true, earlier });
  }

  async changes(offer: Offer): Promise<EmbeddedChanges> {
    const [{ run, path, built }, { folded, scope }] = [this, offer];
    const { action } = run.settings.goal;
    const indexes = action === "verify" ? [] : indexesToMake(run, folded);
    const index = indexes.find(({ kind }) => kind === "vector" || kind === "fulltext");
    if (index) cannotHold(`the ${index.kind} index on ${describeIndex(index)}, which --no-schema leaves out`);
    await refuseRepeats(folded, indexes, readerOf(run, folded)).catch(noticeOf(run));
    if (action === "write") await this.build.begin();
    // Another load may have made the file while this one was folding.
    const known = { ...(await this.open(offer.isKept)), folded, scope };
    const { mode, state } = known;
    if (action !== "verify") refuseKeyless(folded, mode);
    if (action === "write" && !keepsData(mode)) {
      const accepted = await offer.accept();
      const nothing = { scan: noScan(), ids: new NodeIds(), deleted: [], updates: [] };
      return { ...known, accepted, script: state === "finished" ? undefined : await this.scriptFor(offer, nothing) };
    }
    const isAfterLoad = action === "verify" || state === "finished";
    const stamp = action === "write" && !isAfterLoad ? await this.copy() : undefined;
    const [graph, comparison, accepted] = await this.compare(
      stamp === undefined ? path : built,
      offer,
      mode,
      isAfterLoad,
    );
    const script =
      isAfterLoad || !keepsData(mode) ? undefined : await this.scriptFor(offer, graph.difference(), comparison.changes);
    return { ...known, accepted, comparison, script, stamp };
  }

  async apply(changes: EmbeddedChanges): Promise<EmbeddedChanges> {
    const [{ run, built }, { folded, accepted, comparison, script }] = [this, changes];
    if (comparison) await saveBaseline({ ...run, baselineFile: run.store.offsets }, comparison.changes);
    if (script) await Ladybug.use(built, run.settings, (database) => runScript(database, script, run.progress));
    return {
      ...changes,
      written: comparison ? countsOf(comparison.changes) : { created: foldedCounts({ ...folded, ...accepted }) },
    };
  }

  async verify(changes: EmbeddedChanges): Promise<GroupCounts> {
    const { accepted, mode, written } = changes;
    const [, comparison] = await this.compare(
      written ? this.built : this.path,
      { ...changes, accept: async () => accepted },
      mode,
      true,
    );
    const verified = await comparison.expectNone();
    if (written) await this.commit(changes);
    return verified;
  }

  async close(): Promise<ServerReport> {
    await this.pool.close().finally(() => this.build.close());
    return { name: "LadybugDB", version: "embedded", path: this.path };
  }

  /** A table without rows is still someone's work. */
  private async isEmpty(): Promise<boolean> {
    const { settings } = this.run;
    if (!existsSync(this.path)) return true;
    return Ladybug.use(this.path, settings, async (database) => (await database.tables()).length === 0).catch(
      (error) => (settings.goal.wipes && error instanceof DamagedFile ? false : Promise.reject(error)),
    );
  }

  /** Returns the file's stamp. */
  private async copy(): Promise<string> {
    const { run, path, built } = this;
    // Opening it empties its log, and fails while another process has it open.
    if (existsSync(path)) await Ladybug.use(path, run.settings, (database) => database.rows("CHECKPOINT"));
    const stamp = this.stampNow();
    if (existsSync(path)) await copyFile(path, built, constants.COPYFILE_FICLONE);
    return stamp;
  }

  private stampNow(): string {
    const stats = ["", ...LOG_SUFFIXES].map((suffix) => statSync(this.path + suffix, { throwIfNoEntry: false }));
    return `${stats.map((each) => (each?.size ? [each.size, each.mtimeMs] : ""))}`;
  }

  private async compare(
    file: string,
    offer: Omit<Offer, "isKept">,
    mode: Mode,
    isAfterLoad: boolean,
  ): Promise<[EmbeddedGraph, Comparison, Accepted]> {
    const [{ run }, { folded }] = [this, offer];
    const folder = await mkdtemp(run.staging.path("scratch", "changes"));
    const read = (): Promise<Scan> => Ladybug.use(file, run.settings, (database) => scan(database, folder));
    const stored = existsSync(file) ? await run.progress.during(isAfterLoad ? "verify" : "survey", read) : noScan();
    const rules = await rulesFor({ ...run, baselineFile: run.store.offsets }, offer, {
      mode,
      storage: STORAGE,
      isAfterLoad,
    });
    // The file has no constraint but a table's key, so the comparison stands in for the others.
    const constraints = askedIndexes(run, folded).filter(({ unique }) => unique);
    const changes = new ChangeSet(
      folded,
      NodeIds.of(folded),
      { ...rules, constraints },
      newRowsFile(join(folder, "rows")),
      stored.rows,
    );
    const [graph, sharder] = [
      new EmbeddedGraph(run, this.pool, changes, stored),
      new FileSharder(run, folded, join(folder, "shards")),
    ];
    const comparison = new Comparison(changes, graph, { folder: sharder.folder, withReader: readerOf(run, folded) });
    const { accepted } = await compareFold(
      run,
      comparison,
      [sharder, { conflicts: false, namesFromData: true }],
      offer.accept,
    );
    return [graph, comparison, accepted];
  }

  private async scriptFor({ folded }: Offer, difference: Difference, changes?: ChangeSet): Promise<Script> {
    const { run } = this;
    const write = (): Promise<Script> =>
      readerOf(
        run,
        folded,
      )((reader) => scriptFor(changes ? reader.keepOnly(changes.edges.missing) : reader, difference));
    const script = await run.progress.during("shard", write);
    for (const notice of script.notices) run.progress.notice(notice);
    return script;
  }

  private async commit({ mode, stamp }: EmbeddedChanges): Promise<void> {
    const { run, path, built } = this;
    // The lock keeps out other loads, but not a query that has written to the old file since.
    if (stamp === undefined) await this.open(false);
    else if (this.stampNow() !== stamp)
      throw new GraphfoldError(
        "stopped",
        `${path} was written to during the load, so it is left as it is. Run the same command again.`,
      );
    const loaded: Loaded = { path, mode, inode: keepsData(mode) ? statSync(built).ino : undefined };
    await writeJson(run.staging.path("embedded"), loaded);
    for (const suffix of LOG_SUFFIXES) await rm(path + suffix, { force: true });
    await this.build.commit();
  }
}
