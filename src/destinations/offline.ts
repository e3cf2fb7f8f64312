import { statSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { RunContext } from "../run/context.js";
import { readJson, writeJson } from "../staging/files.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import { isLocked } from "../staging/lock.js";
import { addressOf } from "../targets/connect.js";
import { foldedCounts } from "../targets/counts.js";
import { AdminExport, AFTER_IMPORT_FILE, ARGUMENTS_FILE } from "../targets/export/adminexport.js";
import { Neo4jAdmin } from "../targets/neo4j/admin.js";
import { checkDataFolder } from "../targets/neo4j/datafolder.js";
import { Installation } from "../targets/neo4j/installation.js";
import { schemaScript } from "../targets/neo4j/schema.js";
import { isKnownEmpty } from "../targets/neo4j/store/countstore.js";
import { hasOnlyLookups } from "../targets/neo4j/store/schemarules.js";
import { type Index, indexesToMake } from "../targets/schema.js";
import type { CountQuery } from "../targets/target.js";
import { atPath, refuse } from "../util/errors.js";
import { sum } from "../util/lists.js";
import type { AcceptedFold, Changes, Destination, Offer, ServerReport } from "./destination.js";
import { exportFold } from "./exportfolder.js";
import { chooseImporter, type Importer } from "./importers.js";
import { checkStoreFit, refuseUnknownZones, verifyStore, writeOwnStore } from "./ownstore.js";
import { holdsFiles, StoreSwap } from "./storeswap.js";
import { verifyCounts } from "./verifycounts.js";

/** Waits for the server at `--to`, checks it and makes the indexes that it lacks. */
export type FinishOnServer = (graph: AcceptedFold, indexes: Index[]) => Promise<GroupCounts>;

/** What a load with `--to` needs to go on, once the server runs: which folder it put in place, and of which fold. */
interface Swapped {
  importer: Importer;
  folder: string;
  /** As JSON. */
  fingerprint: string;
}

const SWAPPED_FILE = "swapped.json";

function onlyTotals(query: CountQuery): CountQuery[] {
  return (query.of === "nodes" ? query.label : query.type) === undefined ? [query] : [];
}

function identityOf(folder: string): string {
  const { ino, birthtimeMs } = statSync(folder);
  return `${ino}:${birthtimeMs}`;
}

/** A stopped Neo4j database. A new one is built beside it, and takes its place once it is verified. */
export class OfflineDestination implements Destination {
  private readonly installation: Installation;
  private readonly admin: Neo4jAdmin;
  private readonly swap: StoreSwap;
  private readonly folder: string;
  private importer: Importer;
  private imported = { nodes: 0, relationships: 0 };
  /** Only if the server runs on a store that this staging directory made. */
  private swapped?: Swapped;

  constructor(
    private readonly run: RunContext,
    home: string,
    private readonly finishOnServer: FinishOnServer,
  ) {
    const { settings, staging } = run;
    if (settings.verify === "values" && !settings.to)
      refuse("Only a running server can give values back. With --offline, --verify values needs --to.");
    if (settings.to) addressOf(settings);
    this.installation = new Installation(home, settings.database);
    this.admin = new Neo4jAdmin(this.installation, settings.signal);
    this.swap = new StoreSwap(this.installation);
    this.folder = staging.path("offline");
    [this.importer] = chooseImporter(settings.importer, this.installation);
  }

  async open(isKept: boolean): Promise<void> {
    const { settings } = this.run;
    if (settings.to && isKept && (await this.isInUse())) {
      const swapped = await readJson<Swapped>(join(this.folder, SWAPPED_FILE));
      if (swapped?.folder === identityOf(this.installation.store)) this.swapped = swapped;
    }
    if (!this.swapped) await this.checkReady();
  }

  async changes({ folded, accept }: Offer): Promise<Changes> {
    await this.checkFit(folded);
    return { mode: "fill", state: this.swapped ? "finished" : "fresh", folded, accepted: await accept() };
  }

  async apply(changes: Changes): Promise<Changes> {
    await this.prepare(changes);
    return { ...changes, written: { created: await this.write(changes) } };
  }

  /** With `--to`, it then waits for the server, whose answers count. */
  async verify(graph: Changes): Promise<GroupCounts | undefined> {
    const { run, swapped } = this;
    const counted = swapped ? undefined : await this.countStore(graph);
    if (!swapped) await this.commit(graph);
    return run.settings.to ? this.finishOnServer(graph, indexesToMake(run, graph.folded)) : counted;
  }

  async close(): Promise<ServerReport> {
    const { importer, installation } = this;
    await this.swap.close();
    return { name: "Neo4j", version: installation.version ?? "unknown", path: installation.home, importer };
  }

  private async checkFit(folded: Folded): Promise<void> {
    const { run, swapped } = this;
    if (swapped) {
      if (swapped.fingerprint !== JSON.stringify(folded.fingerprint)) this.refuseInUse();
      this.importer = swapped.importer;
      return;
    }
    await checkStoreFit(run, folded);
    const [importer, notice] = chooseImporter(run.settings.importer, this.installation, folded);
    this.importer = importer;
    if (importer === "graphfold") await refuseUnknownZones(run, folded);
    run.progress.notice(notice);
  }

  private async prepare({ folded }: AcceptedFold): Promise<void> {
    const { run } = this;
    await this.swap.begin();
    const folder = await run.staging.emptyFolder("offline");
    if (this.importer === "neo4j-admin")
      await exportFold(run, folded, folder, folder, (context) => new AdminExport(context).write());
    // Under `auto`, a script cannot know that it has no need of this file.
    else await writeFile(join(folder, AFTER_IMPORT_FILE), schemaScript(indexesToMake(run, folded)));
  }

  private async write({ folded, accepted }: AcceptedFold): Promise<GroupCounts> {
    const { swap, run } = this;
    const counts = foldedCounts({ ...folded, ...accepted });
    const isOwn = this.importer === "graphfold";
    const denseDegree = Number(this.installation.setting("db.relationship_grouping_threshold"));
    const build = async (): Promise<void> => {
      if (isOwn) await writeOwnStore(run, folded, { store: swap.store, logs: swap.logs, isLasting: true }, denseDegree);
      else this.imported = await this.admin.import(join(this.folder, ARGUMENTS_FILE), swap);
      await swap.finishFiles();
    };
    const rows = isOwn ? sum(counts.nodes) + sum(counts.edges) : undefined;
    await run.progress.during("importer", build, rows).catch(atPath(swap.store));
    return counts;
  }

  private async countStore(graph: AcceptedFold): Promise<GroupCounts | undefined> {
    const { run } = this;
    const shape = { ...graph.folded, ...graph.accepted };
    const counted = await verifyStore(graph, this.swap.store);
    if (counted) return counted;
    await verifyCounts(shape, { count: ({ of }) => this.imported[of], widen: onlyTotals });
    if (!run.settings.to)
      run.progress.notice(
        "Only neo4j-admin's totals could be checked in this store format. Start Neo4j and run graphfold verify.",
      );
    return undefined;
  }

  private async commit(graph: AcceptedFold): Promise<void> {
    const { run, folder, importer } = this;
    const { settings, progress } = run;
    for (const name of await readdir(folder)) if (name !== AFTER_IMPORT_FILE) await rm(join(folder, name));
    const swapped: Swapped = {
      importer,
      folder: identityOf(this.swap.store),
      fingerprint: JSON.stringify(graph.folded.fingerprint),
    };
    await writeJson(join(folder, SWAPPED_FILE), swapped);
    // The server may have been started, and the database filled, in the meantime.
    await this.checkReady();
    await this.swap.commit();
    await this.swap.close();
    const { database, defaultDatabase, isEnterprise } = this.installation;
    if (!isEnterprise && database !== defaultDatabase)
      progress.notice(
        `Neo4j Community serves only ${defaultDatabase}. To serve ${database}, set initial.dbms.default_database in neo4j.conf.`,
      );
    if (settings.to)
      progress.notice(`The store is in place. Start Neo4j: graphfold waits ${settings.maxWait} s for it (--max-wait).`);
    else if (importer === "neo4j-admin" && indexesToMake(run, graph.folded).length > 0)
      progress.notice(
        `To make the constraints, start Neo4j and repeat this command with --to, or run ${join(folder, AFTER_IMPORT_FILE)}.`,
      );
  }

  private isInUse(): Promise<boolean> {
    return isLocked(join(this.installation.store, "database_lock"));
  }

  private refuseInUse(): never {
    return refuse(`The database ${this.installation.database} is in use. Stop Neo4j first, or load without --offline.`);
  }

  /** Refuses a database that is in use, or that may hold data. */
  private async checkReady(): Promise<void> {
    const { store, home, isBare } = this.installation;
    if (await this.isInUse()) this.refuseInUse();
    if (isBare) checkDataFolder(home, store);
    if (this.swap.wasCutShort) await this.swap.begin();
    if (this.run.settings.goal.wipes || !holdsFiles(store)) return;
    if (!isKnownEmpty(store))
      refuse(`The database in ${store} is not empty, or cannot be seen to be. Give --replace to overwrite it.`);
    if (!hasOnlyLookups(store))
      refuse(
        `The database in ${store} has indexes or constraints, or cannot be seen to have none. ` +
          "Give --replace to drop them, or load without --offline to keep them.",
      );
  }
}
