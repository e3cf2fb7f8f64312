import { conduct } from "../../src/commands/pipeline.js";
import { ServerDestination } from "../../src/destinations/server.js";
import { parseOptions } from "../../src/run/options.js";
import type { GroupCounts } from "../../src/staging/folded.js";
import { ServerError } from "../../src/targets/errors.js";
import { Session } from "../../src/targets/session.js";
import type { Clock } from "../../src/util/clock.js";
import { GraphfoldError } from "../../src/util/errors.js";
import { Progress } from "../../src/util/progress.js";
import { Writer } from "../../src/write/writer.js";
import type { MemoryDatabase } from "./database.js";
import type { Fold, Scenario } from "./scenario.js";
import type { MemoryStaging } from "./staging.js";
import { memoryStore, type Observer } from "./store.js";
import { MemoryTarget } from "./target.js";
import type { Wire } from "./wire.js";
import type { World } from "./world.js";

export const WIRE_FAULTS = ["lost request", "lost reply", "late statement", "conflict"] as const;
export type WireFault = (typeof WIRE_FAULTS)[number];
export type Ending = { verified: GroupCounts } | { error: unknown } | "killed";

/** What a process meets around it. */
export interface Surroundings {
  world: World;
  database: MemoryDatabase;
  scenario: Scenario;
  /** Called before each step. It may strike anywhere, and returns a fault for this very statement. */
  beforeStep(process: LoadProcess, possible: readonly WireFault[]): WireFault | undefined;
  isServerUp(): boolean;
  onCount(process: LoadProcess): void;
  onAccept(): void;
  observer(fold: Fold): Observer;
}

/** One run of `graphfold load`: the real conductor, coordinator, ledger and writers, on simulated parts. */
export class LoadProcess implements Wire {
  private isKilled = false;
  private lateUntil = 0;
  private end?: (ending: Ending) => void;

  constructor(
    private readonly around: Surroundings,
    readonly staging: MemoryStaging,
    readonly fold: Fold,
  ) {}

  run(hasFold: boolean): Promise<Ending> {
    return new Promise((end) => {
      this.end = end;
      this.load(hasFold).then(
        (verified) => end({ verified }),
        (error: unknown) => end({ error }),
      );
    });
  }

  /** The server may take long to notice. */
  kill(): void {
    const { database, world } = this.around;
    this.isKilled = true;
    const own = [...database.open].filter(({ tags }) => tags.graphfold === this.staging.id);
    world.after(Math.max(this.lateUntil - world.now, world.pick([1, 20_000])), () => {
      for (const transaction of own) database.open.delete(transaction);
    });
    this.end?.("killed");
  }

  async call<T>(statement: (isUnstoppable: boolean) => T, kind?: "count" | "rows" | "commit"): Promise<T> {
    const { world } = this.around;
    const fault = await this.step(WIRE_FAULTS.slice(0, { count: 2, commit: 3, rows: 4, other: 2 }[kind ?? "other"]));
    const lost = new ServerError("lost", "The connection broke");
    if (!this.around.isServerUp() || fault === "lost request") throw lost;
    if (fault === "conflict") throw new ServerError("conflict", "Deadlock");
    if (fault === "late statement") {
      const [delay, isUnstoppable] = [world.below(3000), world.chance(0.5)];
      this.lateUntil = Math.max(this.lateUntil, world.now + delay + 1);
      world.after(delay, () => (async () => statement(isUnstoppable))().catch(() => {}));
      if (world.chance(0.5)) this.kill();
      await this.step();
      throw lost;
    }
    const result = statement(false);
    if (fault === "lost reply") throw lost;
    if (kind === "count") this.around.onCount(this);
    await this.step();
    return result;
  }

  abandon(end: () => void): void {
    const { world } = this.around;
    if (this.lateUntil > world.now) world.after(this.lateUntil - world.now, end);
    else end();
  }

  /** A killed process never returns from here. */
  private step(
    possible: readonly WireFault[] = [],
    milliseconds = 1 + this.around.world.below(10),
  ): Promise<WireFault | undefined> {
    return new Promise((resolve) =>
      this.around.world.after(milliseconds, () => {
        const fault = this.isKilled ? undefined : this.around.beforeStep(this, possible);
        if (!this.isKilled) resolve(fault);
      }),
    );
  }

  private async load(hasFold: boolean): Promise<GroupCounts> {
    const { around, staging, fold } = this;
    const { world, database, scenario } = around;
    const { mode, onDuplicate, noSchema, workers, chunkSize, verify, refusal } = scenario;
    const flags = {
      replace: mode === "replace",
      merge: mode === "merge" || mode === "append",
      ...(mode === "sync" && { sync: true, maxDeletes: "unlimited" as const }),
    };
    const settings = await parseOptions({ ...flags, noSchema, workers, chunkSize, verify });
    const step = async (): Promise<void> => void (await this.step());
    const clock: Clock = {
      now: () => world.now,
      pause: async (milliseconds) => void (await this.step([], milliseconds * (0.5 + world.random()))),
    };
    const [progress, target] = [new Progress(), new MemoryTarget(database, this, staging.id)];
    target.mayChangeSchema = refusal !== "account";
    const destination = new ServerDestination({
      settings,
      progress,
      plan: { onDuplicate, appends: mode === "append" },
      session: new Session({ target, tag: staging.id, clock, progress, settings }),
      ledgerFile: staging.ledgerFile(step),
      sharder: (_, purpose) => staging.sharder(fold, purpose, chunkSize, step),
      reader: () => () => Promise.reject(new Error("A simulation has no files to read.")),
      ownership: async ({ edgeSets }) => ({
        nodes: [
          { names: ["P"], properties: ["id", "name"], patterns: [{ labels: ["P"], key: ["id"] }], deletesRows: true },
        ],
        edges: edgeSets.map(({ type }) => ({ names: [type], properties: ["k", "w"], deletesRows: true })),
      }),
      startWriters: (config) => {
        const writer = new Writer(
          config,
          memoryStore(database, this, config.shape, around.observer(fold)),
          staging.files,
          clock,
        );
        return {
          run: (task, isHeld) => writer.perform(task, isHeld),
          synchronize() {},
          reconnect() {},
          async close() {},
        };
      },
    });
    const { folded } = fold;
    const accept = async () => {
      if (refusal === "input") throw new GraphfoldError("rejected", "A record is rejected.");
      around.onAccept();
      return { edgeGroups: folded.edgeGroups, dangling: [], rejected: 0, alreadyStored: 0 };
    };
    const input = { hasFold, fold: () => step().then(() => folded), accept };
    const [, { verified }] = await conduct(input, destination, progress).finally(() => destination.close());
    return verified ?? { nodes: [], edges: [] };
  }
}
