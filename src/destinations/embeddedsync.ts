import { constants, existsSync, statSync } from "node:fs";
import { copyFile, mkdtemp, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { type RunContext, readerOf } from "../run/context.js";
import type { LoadMode } from "../run/mode.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import type { Ownership } from "../staging/owned.js";
import { rowsIn } from "../staging/rowcounts.js";
import { mismatch, UNACCOUNTED } from "../targets/counts.js";
import { readCatalog, renaming } from "../targets/ladybug/catalog.js";
import { Difference } from "../targets/ladybug/difference.js";
import { Ladybug, LOG_SUFFIXES } from "../targets/ladybug/ladybug.js";
import { plainName } from "../targets/ladybug/tables.js";
import { GraphfoldError, refuse } from "../util/errors.js";
import { Build } from "./build.js";
import { checkDeleteLimit } from "./deletelimit.js";
import type { AcceptedFold, Changes, Destination, Preview, ServerReport } from "./destination.js";
import { refuseSearchIndexes } from "./embedded.js";

/** A sync or a dry run of a LadybugDB file. It works on a copy, so the file can be queried until the copy takes its place. */
export class EmbeddedSync implements Destination, Preview {
  private readonly build: Build;
  private copy: string;
  private stamp = "";
  private owned?: Ownership;
  private difference?: Difference;

  constructor(
    private readonly run: RunContext,
    private readonly path: string,
    private readonly ownership: (folded: Folded) => Promise<Ownership>,
  ) {
    this.build = new Build(dirname(path), basename(path));
    this.copy = run.staging.path("scratch", basename(path));
  }

  async inspect(): Promise<LoadMode> {
    this.build.refuseInside(this.run.staging);
    await this.build.begin();
    this.copy = join(this.build.folder, basename(this.path));
    return { mode: "sync", state: "fresh" };
  }

  checkFit(folded: Folded): void {
    refuseSearchIndexes(this.run, folded);
  }

  async findStored(folded: Folded): Promise<number[]> {
    if (this.run.settings.merge) refuse("The embedded database has no --merge. Give --sync or --replace.");
    // Opening it empties its log, and fails while another process has it open.
    if (existsSync(this.path))
      await Ladybug.use(this.path, this.run.settings, (database) => database.rows("CHECKPOINT"));
    this.stamp = this.stampNow();
    if (existsSync(this.path)) await copyFile(this.path, this.copy, constants.COPYFILE_FICLONE);
    this.difference = await this.compare(folded, "survey");
    return this.difference.stored;
  }

  async preview(): Promise<Changes> {
    const { counts, examples, refusal } = this.difference ?? refuse("Nothing has been compared.");
    if (refusal && !this.run.settings.dryRun) refuse(`${refusal} Nothing was written.`);
    if (refusal) this.run.progress.notice(`${refusal} Without --dry-run, it would stop.`);
    const stored = rowsIn(counts.matched) + rowsIn(counts.changed) + rowsIn(counts.deleted);
    await checkDeleteLimit(this.run, counts.deleted, stored, async () => examples.deleted);
    const { created, changed, deleted } = examples;
    return {
      created: counts.created,
      changed: counts.changed,
      deleted: counts.deleted,
      examples: { created, changed, deleted },
    };
  }

  async write({ folded }: AcceptedFold): Promise<Changes> {
    const changes = await this.preview();
    const labels = [
      ...folded.nodeGroups.flatMap((group) => group.labels),
      ...folded.edgeGroups.map(({ type }) => type),
    ];
    await this.run.progress.during("nodes", () =>
      this.withCopy(labels, async (database) => this.difference?.apply(database)),
    );
    return { ...changes, examples: undefined };
  }

  async verify({ folded }: AcceptedFold): Promise<GroupCounts> {
    const isWritten = this.copy.startsWith(this.build.folder);
    const { counts, examples } = !isWritten && this.difference ? this.difference : await this.compare(folded, "verify");
    const differences = [
      ...examples.created.map((example) => `${example} is missing`),
      ...examples.changed,
      ...examples.deleted.map((example) => `${example} ${UNACCOUNTED}`),
    ];
    if (differences.length > 0)
      throw mismatch(
        differences,
        Math.max(differences.length, rowsIn(counts.created) + rowsIn(counts.changed) + rowsIn(counts.deleted)),
      );
    return counts.matched;
  }

  async commit(): Promise<void> {
    if (this.stampNow() !== this.stamp)
      throw new GraphfoldError(
        "stopped",
        `${this.path} was written to during the sync, so it is left as it is. Run the same command again.`,
      );
    for (const suffix of LOG_SUFFIXES) await rm(this.path + suffix, { force: true });
    await this.build.commit();
  }

  describe(): ServerReport {
    return { name: "LadybugDB", version: "embedded", path: this.path };
  }

  close(): Promise<void> {
    return this.build.close();
  }

  private stampNow(): string {
    const stats = ["", ...LOG_SUFFIXES].map((suffix) => statSync(this.path + suffix, { throwIfNoEntry: false }));
    return `${stats.map((each) => (each?.size ? [each.size, each.mtimeMs] : ""))}`;
  }

  /** The work finds the tables under their plain names. `names` are those that it may make. */
  private withCopy<T>(
    names: string[],
    work: (database: Ladybug, catalog: Awaited<ReturnType<typeof readCatalog>>) => Promise<T>,
  ): Promise<T> {
    return Ladybug.use(this.copy, this.run.settings, async (database) => {
      const catalog = await readCatalog(database);
      const result = await work(database, catalog);
      const tables = await database.tables();
      for (const table of new Set([...catalog.keys(), ...names]))
        if (plainName(table) !== table && tables.includes(plainName(table)))
          await database.rows(renaming(plainName(table), table));
      await database.rows("CHECKPOINT");
      return result;
    });
  }

  private async compare(folded: Folded, phase: "survey" | "verify"): Promise<Difference> {
    const { run } = this;
    const owned = this.owned ?? (await this.ownership(folded));
    this.owned = owned;
    const folder = await mkdtemp(run.staging.path("scratch", "difference"));
    return run.progress.during(phase, () =>
      this.withCopy([], (database, catalog) =>
        readerOf(run, folded)((reader) => new Difference(database, catalog, reader, owned, folder).find()),
      ),
    );
  }
}
