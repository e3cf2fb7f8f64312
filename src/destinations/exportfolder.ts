import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type RunContext, readerOf, withDuck } from "../run/context.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import { FoldReader } from "../staging/foldreader.js";
import { cypherText } from "../targets/bolt/cypher.js";
import { AdminExport, AFTER_IMPORT_FILE, ARGUMENTS_FILE } from "../targets/export/adminexport.js";
import { memgraphDialect, neo4jDialect } from "../targets/export/dialects.js";
import { LoadCsvExport, SCRIPT_FILE, STATEMENTS_FILE } from "../targets/export/loadcsv.js";
import type { ExportContext } from "../targets/export/rows.js";
import { refuseEqualTimes } from "../targets/memgraph/constraints.js";
import { IS_LOCAL, refuseDamagedValues, timesOf } from "../targets/memgraph/damage.js";
import { schemaFor } from "../targets/memgraph/schema.js";
import { createStatement, lateIndexes } from "../targets/memgraph/search.js";
import { refuseUnfitVectors, vectorsAfter } from "../targets/memgraph/vectors.js";
import { importArguments } from "../targets/neo4j/admin.js";
import { dumpName, type NextStep, nextSteps } from "../targets/neo4j/dumpsteps.js";
import { databaseName } from "../targets/neo4j/installation.js";
import { checkKeySizes } from "../targets/neo4j/limits.js";
import { askedIndexes, type Index, indexesToMake } from "../targets/schema.js";
import { atPath, refuse } from "../util/errors.js";
import { shellWord } from "../util/wording.js";
import { Build } from "./build.js";
import type { Changes, Destination, Offer } from "./destination.js";
import { buildDump, checkDumpFit } from "./dump.js";
import { buildSnapshot } from "./snapshot.js";

const SNAPSHOT_FILE = "graph.snapshot";

export const EXPORT_FORMATS = ["neo4j-dump", "neo4j-admin", "load-csv", "memgraph-snapshot"] as const;

export interface ExportRequest {
  format: (typeof EXPORT_FORMATS)[number];
  out: string;
  dialect: "neo4j" | "memgraph";
  serverDir?: string;
}

export interface Instructions {
  out: string;
  /** The shell command that loads the export. */
  command: string;
  /** Unless it is for neo4j-admin, the statements. Those of one step may run at the same time. */
  steps?: string[][];
  /** For a dump, how each kind of server takes it. `command` is that of the first. */
  nextSteps?: NextStep[];
}

/** Has `write` make files in `folder` that will be imported from `out`. */
export function exportFold(
  run: RunContext,
  folded: Folded,
  folder: string,
  out: string,
  write: (context: ExportContext) => Promise<void>,
  indexes: Index[] = indexesToMake(run, folded),
): Promise<void> {
  return run.progress.during("shard", () =>
    withDuck(run, (duck) => write({ reader: new FoldReader(duck, folded, run.files), indexes, folder, out })).catch(
      atPath(out),
    ),
  );
}

/** A folder of files for a server's own importer. */
export class ExportDestination implements Destination {
  private readonly out: string;
  /** Where the server will find that folder. */
  private readonly seen: string;
  private readonly database: string;
  private readonly build: Build;
  private verified?: GroupCounts;
  private steps?: string[][];
  private afterRecovery: string[] = [];

  constructor(
    private readonly run: RunContext,
    private readonly request: ExportRequest,
  ) {
    this.out = resolve(request.out);
    this.seen = request.serverDir ?? this.out;
    this.database = databaseName(run.settings.database);
    this.build = new Build(this.out, "export");
  }

  async open(): Promise<void> {
    this.build.refuseInside(this.run.staging);
    const entries = existsSync(this.out) ? await readdir(this.out).catch(() => undefined) : [];
    if (entries?.includes(dumpName(this.database)))
      refuse(`${this.out} already has a whole ${dumpName(this.database)}. Delete it, or give another --out.`);
    if (!entries?.every((entry) => this.build.owns(entry) || entry === ".graphfold"))
      refuse(`${this.out} is not an empty folder. Give another --out.`);
  }

  async changes({ folded, accept }: Offer): Promise<Changes> {
    await this.checkFit(folded);
    return { mode: "fill", state: "fresh", folded, accepted: await accept() };
  }

  /** No database has the rows yet, so none counts as written. */
  async apply(graph: Changes): Promise<Changes> {
    await this.build.begin();
    // Another export may have filled the folder while this one was folding.
    await this.open();
    const { run, build, request } = this;
    const isForMemgraph = request.format === "memgraph-snapshot" || request.dialect === "memgraph";
    const indexes = (isForMemgraph ? askedIndexes : indexesToMake)(run, graph.folded);
    if (request.format === "neo4j-dump")
      this.verified = await buildDump(run, graph, join(build.folder, dumpName(this.database)));
    else if (request.format === "memgraph-snapshot")
      await buildSnapshot(run, graph, join(build.folder, SNAPSHOT_FILE), schemaFor(indexes));
    else await exportFold(run, graph.folded, build.folder, this.out, (context) => this.writeFiles(context), indexes);
    return graph;
  }

  /** Only a dump's store has counts to ask for. */
  async verify(): Promise<GroupCounts | undefined> {
    await this.build.commit();
    return this.verified;
  }

  async close(): Promise<undefined> {
    await this.build.close();
  }

  instructions(): Instructions {
    if (this.request.format === "neo4j-dump") {
      const all = nextSteps(this.database, this.out, this.seen);
      return { out: this.out, command: `${all[0]?.command}`, nextSteps: all };
    }
    if (this.request.format === "memgraph-snapshot") {
      const statement = `RECOVER SNAPSHOT ${cypherText(join(this.seen, SNAPSHOT_FILE))}`;
      const all = [statement, ...this.afterRecovery];
      const command = `printf '%s;\\n' ${all.map(shellWord).join(" ")} | mgconsole`;
      return { out: this.out, command, steps: all.map((each) => [each]) };
    }
    return { out: this.out, command: this.commandWords().map(shellWord).join(" "), steps: this.steps };
  }

  private async checkFit(folded: Folded): Promise<void> {
    const { run, request } = this;
    if (request.format === "neo4j-dump") return checkDumpFit(run, folded);
    this.afterRecovery = lateIndexes(askedIndexes(run, folded)).map(createStatement);
    const isSnapshot = request.format === "memgraph-snapshot";
    if (request.dialect === "neo4j" && !isSnapshot) return checkKeySizes(folded, indexesToMake(run, folded));
    await readerOf(
      run,
      folded,
    )(async (reader) => {
      await refuseDamagedValues(reader);
      await refuseEqualTimes(reader, askedIndexes(run, folded));
      await refuseUnfitVectors(reader, vectorsAfter(askedIndexes(run, folded)));
      if (isSnapshot && (await timesOf(reader, "local time").find(IS_LOCAL)))
        run.progress.notice(
          "The snapshot's times without a zone are for a Memgraph whose --timezone is UTC, the default.",
        );
    });
  }

  private commandWords(): string[] {
    const { out, database, request } = this;
    if (request.format === "neo4j-admin")
      return ["neo4j-admin", ...importArguments(join(this.seen, ARGUMENTS_FILE), database)];
    if (request.dialect === "memgraph") return ["sh", join(out, SCRIPT_FILE)];
    return ["cypher-shell", "-d", database, "-f", join(out, STATEMENTS_FILE)];
  }

  private async writeFiles(context: ExportContext): Promise<void> {
    const { settings, progress } = this.run;
    const { format, dialect, serverDir } = this.request;
    if (format === "neo4j-admin") {
      await new AdminExport({ ...context, out: this.seen }).write();
      if (!settings.noSchema)
        progress.notice(`After the import, start Neo4j and run ${join(this.out, AFTER_IMPORT_FILE)}.`);
      return;
    }
    if (dialect === "neo4j" && serverDir === undefined)
      progress.notice(`Copy the CSV files in ${this.out} to Neo4j's import folder.`);
    if (dialect === "neo4j" && settings.workers > 1)
      progress.notice("The statements need Neo4j 5.21 or later. For an older one, export with --workers 1.");
    if (settings.noSchema) progress.notice("The statements find nodes by key, which is very slow without indexes.");
    const statements =
      dialect === "memgraph"
        ? memgraphDialect({ ...settings, serverDir: this.seen })
        : neo4jDialect({ ...settings, serverDir: serverDir ?? "" });
    this.steps = await new LoadCsvExport(context, statements, settings.workers).write();
  }
}
