import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { type CommandContext, type RunContext, withDuck } from "../run/context.js";
import { chooseMode, type LoadMode } from "../run/mode.js";
import type { Settings } from "../run/options.js";
import { isUrl } from "../sources/found.js";
import { readJson, writeJson } from "../staging/files.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import { FoldReader } from "../staging/foldreader.js";
import { foldedCounts } from "../targets/counts.js";
import { compareValues, copyIn, patternOf, withPlainNames } from "../targets/ladybug/copy.js";
import { DamagedFile, Ladybug, LOG_SUFFIXES } from "../targets/ladybug/ladybug.js";
import { cannotHold } from "../targets/ladybug/tablecolumns.js";
import { TableMaker, type Tables } from "../targets/ladybug/tables.js";
import { describeIndex, indexesToMake } from "../targets/schema.js";
import { refuse } from "../util/errors.js";
import { realPath } from "../util/paths.js";
import { Build } from "./build.js";
import type { AcceptedFold, Destination, ServerReport } from "./destination.js";
import { verifyCounts } from "./verifycounts.js";

/** Those that may hold a password, which the server's refusal does not echo. */
const ADDRESS = /^[^@]*@.*:|^[^:]*:.*@|^(bolt|neo4j)\S*:|password=/i;
const HOST = /^(localhost|neo4j|memgraph|[\w-]+(\.[\w-]+)+\.?|\[[\da-f:]+\]|[\w.-]+(?=:\d))(:\d+)?(\/|$)/i;
const DATABASE_FILE = /\.(lbug|lbdb|ladybug|kuzu|kz|db)$/i;

/** The embedded database's file, unless a server is named. */
export function embeddedPath({ to }: Settings): string | undefined {
  const place = to || process.env.NEO4J_URI || join(".graphfold", "graph.lbug");
  if (isUrl(place) || ADDRESS.test(place)) return undefined;
  const [host] = DATABASE_FILE.test(place) ? [] : (HOST.exec(place) ?? []);
  if (host === undefined) return realPath(place);
  const name = host.replace(/\/$/, "");
  return refuse(
    `${name} looks like a server's address without its scheme. Write bolt://${name} or neo4j://${name}. ` +
      "For an embedded database, start the path with ./ or end it in .lbug.",
  );
}

export function withEmbedded<T>(
  { settings }: CommandContext,
  path: string,
  work: (database: Ladybug) => Promise<T>,
): Promise<T> {
  return existsSync(path)
    ? Ladybug.use(path, settings, work)
    : refuse(`There is no embedded database at ${path}. Load one first, or name a server with --to.`);
}

export function refuseSearchIndexes(run: CommandContext, folded: Folded): void {
  const index = indexesToMake(run, folded).find(({ kind }) => kind === "vector" || kind === "fulltext");
  if (index) cannotHold(`the ${index.kind} index on ${describeIndex(index)}, which --no-schema leaves out`);
}

/** A LadybugDB file. */
export class EmbeddedDestination implements Destination {
  private readonly build: Build;
  /** The file that `verify` reads: the new one, if this run makes one. */
  private current: string;
  private tables?: Promise<Tables>;

  constructor(
    private readonly run: RunContext,
    private readonly path: string,
  ) {
    this.build = new Build(dirname(path), basename(path));
    this.current = path;
  }

  /** For `verify`, which should not fold the input before it finds that there is no database. */
  static async existing(run: RunContext, path: string): Promise<EmbeddedDestination> {
    return withEmbedded(run, path, async () => new EmbeddedDestination(run, path));
  }

  async inspect(hasFold: boolean): Promise<LoadMode> {
    const { run, path } = this;
    this.build.refuseInside(run.staging);
    const isEmpty = await this.isEmpty();
    const last = hasFold ? await readJson<{ path: string }>(run.staging.path("embedded")) : undefined;
    const isOurs = last !== undefined && realPath(last.path) === path;
    const earlier: LoadMode | undefined = isOurs ? { mode: "fill", state: "finished" } : undefined;
    return chooseMode(run, { name: path, isEmpty, canMerge: false, earlier });
  }

  async checkFit(folded: Folded): Promise<void> {
    refuseSearchIndexes(this.run, folded);
    await this.tablesOf(folded);
  }

  async prepare(): Promise<void> {
    await this.build.begin();
    // Another load may have made the file while this one was folding.
    await this.inspect(false);
    this.current = join(this.build.folder, basename(this.path));
  }

  async write({ folded, accepted }: AcceptedFold): Promise<GroupCounts> {
    const tables = await this.tablesOf(folded);
    await Ladybug.use(this.current, this.run.settings, (database) => copyIn(database, tables, this.run.progress));
    return foldedCounts({ ...folded, ...accepted });
  }

  async verify({ folded, accepted }: AcceptedFold): Promise<GroupCounts> {
    const { run } = this;
    const tables = await this.tablesOf(folded);
    const compare = (database: Ladybug): Promise<GroupCounts> =>
      withPlainNames(database, async () => {
        await withDuck(run, (duck) => compareValues(database, duck, tables));
        return verifyCounts({ ...folded, ...accepted }, { count: (query) => database.count(patternOf(query)) });
      });
    return run.progress.during("verify", () => withEmbedded(run, this.current, compare));
  }

  async commit(): Promise<void> {
    // The lock keeps out other loads, but not a query that has written to the old file since.
    await this.inspect(false);
    await writeJson(this.run.staging.path("embedded"), { path: this.path });
    for (const suffix of LOG_SUFFIXES) await rm(this.path + suffix, { force: true });
    await this.build.commit();
  }

  describe(): ServerReport {
    return { name: "LadybugDB", version: "embedded", path: this.path };
  }

  close(): Promise<void> {
    return this.build.close();
  }

  /** A table without rows is still someone's work. */
  private async isEmpty(): Promise<boolean> {
    const { settings } = this.run;
    if (!existsSync(this.path)) return true;
    return Ladybug.use(this.path, settings, async (database) => (await database.tables()).length === 0).catch(
      (error) => (settings.replace && error instanceof DamagedFile ? false : Promise.reject(error)),
    );
  }

  private tablesOf(folded: Folded): Promise<Tables> {
    const { run } = this;
    this.tables ??= run.progress.during("shard", async () => {
      const folder = run.staging.path("scratch");
      const tables = await withDuck(run, (duck) =>
        new TableMaker(new FoldReader(duck, folded, run.files), folder).make(),
      );
      for (const notice of tables.notices) run.progress.notice(notice);
      return tables;
    });
    return this.tables;
  }
}
