import { join } from "node:path";
import { ownershipOf, type SyncFacts } from "../../src/changes/scope.js";
import { conduct } from "../../src/commands/pipeline.js";
import type { Outcome } from "../../src/commands/summary.js";
import { ServerDestination } from "../../src/destinations/server.js";
import type { ServerContext } from "../../src/destinations/serveraccess.js";
import { parseOptions } from "../../src/run/options.js";
import type { Accepted } from "../../src/staging/accepted.js";
import type { FoldReader, WithReader } from "../../src/staging/foldreader.js";
import type { NodeIds } from "../../src/staging/nodeids.js";
import { writtenBy } from "../../src/staging/written.js";
import { ServerError } from "../../src/targets/errors.js";
import { Session } from "../../src/targets/session.js";
import type { Clock } from "../../src/util/clock.js";
import { GraphfoldError } from "../../src/util/errors.js";
import { Progress } from "../../src/util/progress.js";
import { Writer } from "../../src/write/writer.js";
import type { MemoryDatabase } from "./database.js";
import type { Fold } from "./fold.js";
import { naiveDeletions } from "./model.js";
import { type Safeguard, takeOut } from "./safeguards.js";
import type { Scenario } from "./scenario.js";
import type { MemoryStaging } from "./staging.js";
import { memoryStore, type Observer } from "./store.js";
import { MemoryTarget } from "./target.js";
import type { StatementName, Wire } from "./wire.js";
import type { World } from "./world.js";

export const WIRE_FAULTS = ["lost request", "lost reply", "late statement", "conflict"] as const;
export type WireFault = (typeof WIRE_FAULTS)[number];
export const UNKNOWN_END = "An edge ends at a node that is not stored.";
export type Ending = Outcome | { error: unknown } | "killed";

/** What a process meets around it. */
export interface Surroundings {
  world: World;
  database: MemoryDatabase;
  scenario: Scenario;
  /** For the files of comparisons, which are real. */
  folder: string;
  without?: Safeguard;
  /** Called before each step. It may strike anywhere, and returns a fault for this very statement. */
  beforeStep(process: LoadProcess, possible: readonly WireFault[], name?: StatementName): WireFault | undefined;
  /** How a statement goes on that has outlived its client. `land` lets it take effect before the delay is over. */
  lateness(land: () => void): { delay: number; isUnstoppable: boolean; kills: boolean };
  isServerUp(): boolean;
  onCount(process: LoadProcess): void;
  onAccept(): void;
  observer(fold: Fold): Observer;
}

/** One run of `graphfold load`: the real conductor, comparison, ledger and writers, on simulated parts. */
export class LoadProcess implements Wire {
  private isKilled = false;
  private lateUntil = 0;
  private end?: (ending: Ending) => void;

  constructor(
    private readonly around: Surroundings,
    readonly staging: MemoryStaging,
    readonly fold: Fold,
  ) {}

  run(isKept: boolean): Promise<Ending> {
    return new Promise((end) => {
      this.end = end;
      this.load(isKept).then(end, (error: unknown) => end({ error }));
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

  async call<T>(statement: (isUnstoppable: boolean) => T, name = "other"): Promise<T> {
    const { world } = this.around;
    const kinds = /^(create|read|update|delete)/.test(name) ? 4 : name.startsWith("commit") ? 3 : 2;
    const fault = await this.step(WIRE_FAULTS.slice(0, kinds), undefined, name);
    const lost = new ServerError("lost", "The connection broke");
    if (!this.around.isServerUp() || fault === "lost request") throw lost;
    if (fault === "conflict") throw new ServerError("conflict", "Deadlock");
    if (fault === "late statement") {
      let hasLanded = false;
      const land = (): void => {
        if (hasLanded) return;
        hasLanded = true;
        (async () => statement(isUnstoppable))().catch(() => {});
      };
      const { delay, isUnstoppable, kills } = this.around.lateness(land);
      this.lateUntil = Math.max(this.lateUntil, world.now + delay + 1);
      world.after(delay, land);
      if (kills) this.kill();
      await this.step();
      throw lost;
    }
    const result = statement(false);
    if (fault === "lost reply") throw lost;
    if (name === "count") this.around.onCount(this);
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
    name?: StatementName,
  ): Promise<WireFault | undefined> {
    return new Promise((resolve) =>
      this.around.world.after(milliseconds, () => {
        const fault = this.isKilled ? undefined : this.around.beforeStep(this, possible, name);
        if (!this.isKilled) resolve(fault);
      }),
    );
  }

  private async load(isKept: boolean): Promise<Outcome> {
    const { around, staging, fold } = this;
    const { world, database, scenario } = around;
    const { mode, onDuplicate, noSchema, workers, chunkSize, verify, refusal, isLimited } = scenario;
    const maxDeletes = isLimited ? naiveDeletions(scenario) - Number(refusal === "limit") : ("unlimited" as const);
    const flags = {
      replace: mode === "replace",
      merge: mode === "merge" || mode === "append",
      ...(mode === "sync" && { sync: true, maxDeletes }),
    };
    const settings = await parseOptions({ ...flags, noSchema, workers, chunkSize, verify });
    const step = async (): Promise<void> => void (await this.step());
    const clock: Clock = {
      now: () => world.now,
      pause: async (milliseconds) => void (await this.step([], milliseconds * (0.5 + world.random()))),
    };
    const [progress, target] = [new Progress(), new MemoryTarget(database, this, staging.id)];
    target.mayChangeSchema = refusal !== "account";
    const reader = { eachMarks: async (visit) => void (await step().then(() => visit(fold.marks))) } as FoldReader;
    const withReader: WithReader = (work) => work(reader);
    const context: ServerContext = {
      settings,
      progress,
      plan: { onDuplicate, appends: mode === "append" },
      session: new Session({ target, tag: staging.id, clock, progress, settings }),
      ledgerFile: staging.ledgerFile(step),
      idsFile: staging.idsFile(step),
      changesPath: join(around.folder, staging.id),
      sharder: (_, lasts) => staging.sharder(fold, lasts ? "load" : "scratch", chunkSize, step),
      reader: () => withReader,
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
    };
    if (around.without) takeOut(around.without, context, target);
    const [{ folded }, destination] = [fold, new ServerDestination(context)];
    const steps = (sets: unknown[]): unknown[] => sets.map((_, set) => ({ set }));
    const plan = {
      sources: [{ vertices: steps(folded.vertexSets), edges: steps(folded.edgeSets) }],
    } as SyncFacts["plan"];
    const facts = {
      plan,
      folded,
      earlier: {},
      tonight: await writtenBy(folded, withReader),
      prunes: false,
      ignoresGaps: false,
    };
    const scope = mode === "sync" ? ownershipOf(facts).scope : undefined;
    const accept = async (ids?: NodeIds): Promise<Accepted> => {
      if (refusal === "input") throw new GraphfoldError("rejected", "A record is rejected.");
      // As in a real load, an edge to a node that is neither in the input nor stored is a reject, and none is allowed.
      const isUnknown = (ordinal: number): boolean => ordinal >= folded.vertexCount && ids?.get(ordinal) === undefined;
      if (fold.edges.some(({ source, target }) => isUnknown(source) || isUnknown(target)))
        throw new GraphfoldError("rejected", UNKNOWN_END);
      around.onAccept();
      return { edgeGroups: folded.edgeGroups, dangling: [], rejected: 0, alreadyStored: 0 };
    };
    const input = { isKept, fold: () => step().then(() => ({ folded, scope, accept })), begin: step, commit: step };
    return (await conduct(context, input, destination).finally(() => destination.close()))[1];
  }
}
