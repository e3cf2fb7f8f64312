import { chmodSync, chownSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { flush } from "../staging/files.js";
import type { Installation } from "../targets/neo4j/installation.js";
import { giveTo, type Owner } from "../targets/neo4j/owner.js";
import { at } from "../util/lists.js";
import { realPath } from "../util/paths.js";
import { FILES_AT_ONCE, mapAtOnce } from "../util/schedule.js";
import { Build } from "./build.js";

/** One of a database's folders: where it belongs, where its successor is built, and where it waits to be deleted. */
interface Place {
  final: string;
  built: string;
  old: string;
  build: Build;
}

/** A server that finds no database leaves its lock file there. */
export function holdsFiles(folder: string): boolean {
  return existsSync(folder) && readdirSync(folder).some((name) => name !== "database_lock");
}

/**
 * A Neo4j database that is built beside the one that it replaces. Its records and its log are two folders, which no one
 * call can rename. The log goes first, so that Neo4j refuses to open what a crash in between leaves.
 */
export class StoreSwap {
  /** Of the new database. Each lies in `databases`, as neo4j-admin lays out a data folder. */
  readonly store: string;
  readonly logs: string;
  /** The log's, unless that is kept with the records, and then the records'. */
  private readonly places: Place[];
  private readonly records: Place;
  private readonly owner?: Owner;
  /** The parts of a data folder that no package has given to the server, which makes more files there. */
  private readonly unowned: string[];
  private hasBegun = false;

  constructor({ store, logs, database, owner, isBare, home }: Installation) {
    this.unowned = isBare ? [home, dirname(store), dirname(logs)] : [];
    this.owner = owner;
    this.places = [...new Set([logs, store].map(realPath))].map((final) => {
      const build = new Build(dirname(final), basename(final));
      const old = join(dirname(final), `.${basename(final)}.old`);
      return { final, build, old, built: join(build.folder, "databases", database) };
    });
    this.records = at(this.places, this.places.length - 1);
    [this.logs, this.store] = [at(this.places, 0).built, this.records.built];
  }

  get wasCutShort(): boolean {
    return this.places.some(({ old }) => existsSync(old));
  }

  /** Takes the locks, and settles a swap that was cut short. */
  async begin(): Promise<void> {
    if (this.hasBegun) return;
    for (const { final, build } of this.places) {
      const firstMade = mkdirSync(dirname(final), { recursive: true });
      if (firstMade && this.owner) giveTo(this.owner, firstMade);
      await build.begin();
    }
    for (const folder of this.unowned)
      if (this.owner && statSync(folder).uid === 0) chownSync(folder, this.owner.uid, this.owner.gid);
    this.hasBegun = true;
    this.settle();
  }

  /** Makes the new files Neo4j's own, and durable. */
  async finishFiles(): Promise<void> {
    for (const { built } of this.places) {
      if (this.owner) giveTo(this.owner, built);
      const names = ["", ...(await readdir(built, { recursive: true }))];
      await mapAtOnce(names, FILES_AT_ONCE, (name) => flush(join(built, name)));
    }
  }

  async commit(): Promise<void> {
    const keepsOld = holdsFiles(this.records.final);
    try {
      for (const { final, built, old } of this.places) {
        if (existsSync(final)) chmodSync(built, statSync(final).mode);
        if (existsSync(final) && keepsOld) renameSync(final, old);
        else rmSync(final, { recursive: true, force: true });
        renameSync(built, final);
      }
      for (const { final } of this.places) await flush(dirname(final));
    } finally {
      this.settle();
    }
  }

  async close(): Promise<void> {
    for (const { build } of this.places) await build.close();
  }

  /** The old database goes if the new records are in place, and comes back if not. */
  private settle(): void {
    const isSwapped = existsSync(this.records.old) && holdsFiles(this.records.final);
    for (const { final, old, build } of this.places.filter((place) => existsSync(place.old))) {
      if (!isSwapped) rmSync(final, { recursive: true, force: true });
      renameSync(old, isSwapped ? join(build.folder, "old") : final);
    }
  }
}
