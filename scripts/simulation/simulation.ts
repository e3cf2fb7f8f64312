import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Outcome } from "../../src/commands/summary.js";
import { ServerError } from "../../src/targets/errors.js";
import type { Tags } from "../../src/targets/target.js";
import { GraphfoldError, messageOf } from "../../src/util/errors.js";
import { sum } from "../../src/util/lists.js";
import { copyOf, type Data, MemoryDatabase } from "./database.js";
import { type Fold, foldOf } from "./fold.js";
import { naiveDeletions, naiveResult, storedTexts, textsOf, without } from "./model.js";
import { OTHER_CLIENT_FAULTS, OtherClient } from "./others.js";
import { type Ending, LoadProcess, type Surroundings, UNKNOWN_END, WIRE_FAULTS, type WireFault } from "./process.js";
import type { Safeguard } from "./safeguards.js";
import { drawGraph, drawScenario, type Graph, type Scenario } from "./scenario.js";
import { MemoryStaging } from "./staging.js";
import type { Observer } from "./store.js";
import type { StatementName } from "./wire.js";
import { World } from "./world.js";

const FAULTS = [
  "kill",
  "power cut",
  "lost shards",
  "full disk",
  "out of memory",
  "all connections cut",
  "lease cut",
  "restart",
  "restore",
  "rival load",
] as const;
export type Fault = (typeof FAULTS)[number] | (typeof OTHER_CLIENT_FAULTS)[number] | WireFault | "changed input";

export interface Verdict {
  faults: Fault[];
  /** Such as "replace: exit 0". */
  outcome: string;
  /** The first statement that did not hold, and how. */
  violation?: string;
  trace: string[];
}

/** It comes just before a statement, after letting `skip` of that name pass. A restore is of the first data. */
export interface Strike {
  before: StatementName;
  skip?: number;
  faults: Fault[];
  /** A late statement kills its client. It takes effect just before this one, unless the next run waits for it. */
  landsBefore?: StatementName;
}

/**
 * In place of what a seed would draw. A server or a load that goes down is back at once. The seed still decides how long
 * each step takes, how rows are cut into chunks, and which row another client picks.
 */
export interface Script {
  scenario: Scenario;
  /** In turn. It is a violation if one of them cannot strike. */
  strikes: Strike[];
  without?: Safeguard;
}

const MOST_EVENTS = 200_000;

/** One load, run again until it ends, while faults strike. It checks what exit code 0 proves. */
class Simulation implements Surroundings {
  readonly world: World;
  readonly scenario: Scenario;
  readonly database: MemoryDatabase;
  readonly verdict: Verdict = { faults: [], outcome: "", trace: [] };
  private readonly other: OtherClient;
  /** Each seed has only some kinds, so that rare ones meet. */
  private readonly kinds: Fault[];
  private readonly backups: Data[];
  /** The database as each process last counted it, which is what its exit code speaks of. */
  private readonly counted = new Map<LoadProcess, { data: Data; durable: Data }>();
  private input: Graph;
  private budget: number;
  private downUntil = 0;
  private isAccepted = false;

  readonly without?: Safeguard;
  private readonly strikes?: Strike[];
  private late: { landsBefore?: StatementName; land?: () => void } = {};

  constructor(
    seed: number,
    readonly folder: string,
    script?: Script,
  ) {
    const world = new World(seed);
    this.world = world;
    [this.without, this.strikes] = [script?.without, structuredClone(script?.strikes)];
    this.scenario = script?.scenario ?? drawScenario(world);
    this.input = this.scenario.input;
    this.database = new MemoryDatabase(this.scenario.engine);
    this.other = new OtherClient(world, this.database);
    this.other.store(this.scenario.stored);
    this.database.takeSnapshot();
    this.backups = [copyOf(this.database.data)];
    this.budget = this.scenario.refusal || script ? 0 : 2 + world.below(9);
    // The model knows a node with no key by its edges, so it could not tell which had lost one to another client.
    const byOthers = OTHER_CLIENT_FAULTS.filter(
      (fault) => world.chance(0.2) && !(fault === "delete" && this.input.things),
    );
    this.kinds = [...FAULTS.filter(() => world.chance(0.45)), ...byOthers];
    this.log(JSON.stringify({ ...this.scenario, stored: textsOf(this.scenario.stored), input: textsOf(this.input) }));
  }

  async run(): Promise<Verdict> {
    const loading = this.loadUntilDone("first").catch((error: unknown) => this.fail(`${(error as Error).stack}`));
    if (!(await this.world.run(MOST_EVENTS)) || !this.verdict.outcome) this.fail("The load never ends.");
    else await loading;
    if (this.strikes?.[0]) this.verdict.violation = `The script has waited in vain for ${this.strikes[0].before}.`;
    return this.verdict;
  }

  isServerUp(): boolean {
    return this.world.now >= this.downUntil;
  }

  onCount(process: LoadProcess): void {
    this.counted.set(process, { data: copyOf(this.database.data), durable: this.database.afterCrash() });
  }

  onAccept(): void {
    if (!this.isAccepted && this.verdict.faults.length === 0) this.checkUntouched();
    this.isAccepted = true;
  }

  observer({ keys }: Fold): Observer {
    const write = ({ graphfold }: Tags): void => {
      const open = [...this.database.open].filter(({ isTerminated }) => !isTerminated);
      // What a load sends once its lease has ended is rolled back.
      const hasLease = (owner: string): boolean => open.some(({ tags }) => tags.graphfold === owner && tags.lease);
      const isWriting =
        hasLease(graphfold) &&
        open.some(({ tags, writes }) => tags.graphfold !== graphfold && writes.length > 0 && hasLease(tags.graphfold));
      if (isWriting) this.fail("5: two loads write at once.");
    };
    return {
      write,
      edge: (ends) => {
        for (const [ordinal, { properties }] of ends)
          if (`${properties.get("id")}` !== `${keys[ordinal]}`)
            this.fail(`2: an edge of node ${keys[ordinal]} is attached to node ${properties.get("id")}.`);
      },
      update: (before, changes) => {
        const repairs = this.scenario.mode === "fill" || this.scenario.mode === "replace";
        if (repairs && [...changes.keys()].some((name) => before.has(name)))
          this.fail("3: a repair overwrites another client's value.");
      },
    };
  }

  lateness(land: () => void): ReturnType<Surroundings["lateness"]> {
    const { world, strikes } = this;
    this.late.land = land;
    if (strikes) return { delay: 3000, isUnstoppable: true, kills: true };
    return { delay: world.below(3000), isUnstoppable: world.chance(0.5), kills: world.chance(0.5) };
  }

  beforeStep(process: LoadProcess, possible: readonly WireFault[], name?: StatementName): WireFault | undefined {
    const { world, strikes } = this;
    if (strikes) return this.followScript(strikes, process, possible, name);
    if (world.chance(0.02)) this.backups.push(this.database.afterCrash());
    if (this.budget === 0 || !world.chance(possible.length > 2 ? 0.07 : 0.012)) return undefined;
    const kinds = [...this.kinds, ...possible];
    const fault = kinds.length > 0 ? world.pick(kinds) : undefined;
    const wireFault = possible.find((each) => each === fault);
    if (fault && (wireFault || this.strike(fault, process))) {
      this.budget--;
      this.verdict.faults.push(fault);
      this.log(`${fault} (${process.staging.id})`);
    }
    return wireFault;
  }

  private followScript(
    strikes: Strike[],
    process: LoadProcess,
    possible: readonly WireFault[],
    name?: StatementName,
  ): WireFault | undefined {
    if (name && name === this.late.landsBefore) this.late.land?.();
    const [next] = strikes;
    if (!next || next.before !== name) return undefined;
    next.skip = (next.skip ?? 0) - 1;
    if (next.skip >= 0) return undefined;
    if (next.landsBefore) this.late = { landsBefore: next.landsBefore };
    const wireFault = possible.find((fault) => next.faults.includes(fault));
    for (const fault of strikes.shift()?.faults ?? []) {
      const isOnWire = WIRE_FAULTS.some((each) => each === fault);
      if (isOnWire ? fault !== wireFault : !this.strike(fault, process))
        this.fail(`The script's ${fault} cannot strike before ${name}.`);
      this.verdict.faults.push(fault);
      this.log(`${fault} (${process.staging.id})`);
    }
    return wireFault;
  }

  /** How long something stays down. A script must not leave it to chance whether the next run meets what the last left. */
  private outage(milliseconds: number[]): number {
    return this.strikes ? Math.min(...milliseconds) : this.world.pick(milliseconds);
  }

  /** Returns whether it could. */
  private strike(fault: Fault, process: LoadProcess): boolean {
    const { world, database, scenario } = this;
    if (fault === "kill" || fault === "power cut" || fault === "lost shards") process.kill();
    if (fault === "power cut") process.staging.losePower();
    if (fault === "lost shards") process.staging.loseShards();
    if (fault === "full disk") process.staging.isFull = true;
    if (fault === "out of memory") database.failsAt = world.random();
    if (fault === "all connections cut") database.open.clear();
    if (fault === "lease cut") {
      for (const open of database.open) if (open.tags.lease) database.open.delete(open);
      // The worst moment for a deleted node's id to be taken.
      if (this.verdict.faults.includes("delete") && this.isServerUp()) this.other.strike("add node", this.input);
    }
    if (fault === "restart" || fault === "restore") {
      database.restart(fault === "restore" ? world.pick(this.backups) : undefined);
      // A process that is paused meanwhile notices nothing but that its transactions are gone.
      this.downUntil = world.now + this.outage([0, 0, 5000, 90_000]);
    }
    if (fault === "rival load") {
      if (scenario.mode !== "merge" || this.verdict.faults.includes(fault)) return false;
      this.loadUntilDone("rival").catch((error: unknown) => this.fail(`${(error as Error).stack}`));
    }
    const byOther = OTHER_CLIENT_FAULTS.find((each) => each === fault);
    return byOther ? this.isServerUp() && this.other.strike(byOther, this.input) : true;
  }

  private async loadUntilDone(name: string): Promise<void> {
    const { world, scenario } = this;
    const staging = new MemoryStaging(name, world);
    for (let hasFold = false, stops = 0; ; hasFold = true) {
      if (hasFold && scenario.mode === "replace" && this.budget > 0 && world.chance(0.15)) {
        this.input = drawGraph(world, "newer", this.input.things !== undefined);
        this.verdict.faults.push("changed input");
        staging.discard();
        hasFold = false;
      }
      const process = new LoadProcess(this, staging, foldOf(this.input, scenario));
      const ending = await process.run(hasFold);
      const error = ending !== "killed" && "error" in ending ? ending.error : undefined;
      this.log(`${name} ends: ${error ? messageOf(error) : JSON.stringify(ending)}`);
      const isStop =
        error instanceof GraphfoldError
          ? error.status === "stopped"
          : error instanceof ServerError || (error && staging.isFull);
      if (scenario.refusal || (ending !== "killed" && !isStop)) return this.judge(process, ending);
      // Only the user can say that the edges to a deleted node are to be rejects.
      if (error && this.verdict.faults.includes("delete") && messageOf(error).includes("Add --restart, which rejects"))
        return this.end(1);
      if (++stops > 30) return this.fail(`It stops for ever: ${messageOf(error)}`);
      staging.isFull = false;
      await new Promise<void>((resolve) => world.after(this.outage([1, 1000, 30_000]), resolve));
    }
  }

  private end(code: number): void {
    this.verdict.outcome ||= `${this.scenario.mode}: exit ${code}`;
  }

  private judge(process: LoadProcess, ending: Ending): void {
    const { scenario, verdict, other } = this;
    if (ending === "killed") return;
    const error = "error" in ending ? ending.error : undefined;
    const code = error instanceof GraphfoldError ? error.exitCode : Number(error !== undefined);
    this.end(code);
    if (scenario.refusal) {
      if (code === 0) this.fail("4: a load that cannot finish exits 0.");
      this.checkUntouched();
      return;
    }
    const met = (...faults: Fault[]): boolean => faults.some((fault) => verdict.faults.includes(fault));
    const keepsData = scenario.mode === "merge" || scenario.mode === "append" || scenario.mode === "sync";
    if (code !== 0) {
      // Each of these leaves rows that the load did not write, or takes away some after it has finished.
      const mayDiffer =
        (other.hasAdded && (!keepsData || scenario.mode === "sync" || scenario.onDuplicate === "overwrite")) ||
        met("restore", "delete", "alter");
      const isFair =
        code === 4
          ? mayDiffer
          : code === 3
            ? (scenario.isLimited && other.hasAdded) || (met("delete") && messageOf(error) === UNKNOWN_END)
            : code === 2 && ((!keepsData && mayDiffer) || (scenario.mode === "append" && met("lost shards")));
      if (!isFair)
        this.fail(
          `Exit ${code} has no cause: ${error instanceof GraphfoldError ? error.message : (error as Error).stack}`,
        );
      if (code !== 4 || met("restore", "delete")) return;
    }
    const wanted = naiveResult(scenario, this.input);
    const { data = this.database.data, durable = data } = this.counted.get(process) ?? {};
    const stored = storedTexts(data, wanted);
    if (code === 0 && !met("rival load", "delete") && without(stored, storedTexts(durable, wanted)).length > 0)
      this.fail("1: a crash straight after exit 0 would lose rows.");
    let [missing, surplus] = [without(textsOf(wanted), stored), without(stored, textsOf(wanted))];
    // What a merge was not asked to write stays deleted, and counts cannot see a deletion that an addition makes up for.
    if (keepsData || other.hasAdded) missing = missing.filter((text) => !other.deleted.has(text));
    if (keepsData && met("delete")) {
      surplus = without(surplus, textsOf(this.input));
      if (!other.hasAdded && scenario.mode === "merge" && scenario.onDuplicate !== "ignore")
        missing.push(...without(textsOf(this.input), stored));
    }
    if (missing.length + surplus.length > 0)
      this.fail(`1: exit ${code} lacks [${missing}] and has too many of [${surplus}].`);
    const { verified, changes } = "error" in ending ? ({} as Outcome) : ending;
    const rows = process.fold.nodes.length + process.fold.edges.length;
    if (verified && sum([...verified.nodes, ...verified.edges]) !== rows) this.fail(`1: verified is not ${rows}.`);
    const deleted = sum([changes?.deleted?.nodes ?? [], changes?.deleted?.edges ?? []].flat());
    if (scenario.isLimited && deleted > naiveDeletions(scenario)) this.fail(`It reports ${deleted} deletions.`);
    // Others' edges and properties go with a node that is deleted and comes back.
    if (this.input.deletes) return;
    const lost = met("restart", "restore") || scenario.mode === "replace" ? undefined : other.findLostWork(keepsData);
    // Others' nodes and edges have the input's label and types, so a sync takes them away, and with a node its properties.
    if (lost && (scenario.mode !== "sync" || lost.startsWith("property")))
      this.fail(`3: another client's ${lost} is gone.`);
  }

  private checkUntouched(): void {
    const text = ({ nodes, edges, indexes, commits }: Data): string =>
      `${[nodes.size, edges.size, indexes.length, commits]}`;
    if (this.backups[0] && text(this.database.data) !== text(this.backups[0]))
      this.fail("4: the database changed too soon.");
  }

  private log(text: string): void {
    this.verdict.trace.push(`${this.world.now.toFixed(0).padStart(7)} ms  ${text}`);
  }

  private fail(violation: string): void {
    this.verdict.violation ??= violation;
    this.log(violation);
  }
}

export async function simulate(seed: number, script?: Script): Promise<Verdict> {
  const folder = await mkdtemp(join(tmpdir(), "graphfold-simulation-"));
  return new Simulation(seed, folder, script).run().finally(() => rm(folder, { recursive: true }));
}
