import { createHash, randomUUID } from "node:crypto";
import type { Shape } from "../staging/folded.js";
import type { Clock } from "../util/clock.js";
import { GraphfoldError } from "../util/errors.js";
import type { Progress } from "../util/progress.js";
import { counted } from "../util/wording.js";
import type { HeldTransaction, OpenTransaction, Tags, Target } from "./target.js";

export interface LeaseContext {
  target: Target;
  /** The staging directory's id. */
  tag: string;
  clock: Clock;
  progress: Progress;
  settings: { maxWait: number; signal: AbortSignal };
}

const WRITES_NOTHING = 0n;
export const WRITES_ANYTHING: bigint = 2n ** 256n - 1n;
const GRACE_MS = 5000;

/** A bit for each label and type that has rows, since metadata must be short. Names that share a bit only wait longer. */
export function scopeOf({ nodeGroups, edgeGroups }: Shape): bigint {
  const labels = nodeGroups.filter(({ folded }) => folded > 0).map((group) => group.labels);
  if (labels.some((list) => list.length === 0)) return WRITES_ANYTHING;
  const names = new Set([...labels.flat(), ...edgeGroups.map(({ type }) => type)]);
  return [...names].reduce(
    (bits, name) => bits | (1n << BigInt(createHash("sha256").update(name).digest().readUInt8())),
    0n,
  );
}

/**
 * A transaction that stays open for the whole load. Other loads see it and wait. And while it is open, the server has
 * not restarted and gives no deleted node's id to a new one, so an id that was learnt under a lease holds under it.
 */
export class Lease {
  /** What the load may write. It is set before the first claim. */
  scope = WRITES_NOTHING;
  private held?: HeldTransaction;
  private tags?: Required<Tags>;

  constructor(private readonly context: LeaseContext) {}

  /** Returns the tags for this load's transactions. Their `lease` is a new one if the last has lapsed. */
  async claim(): Promise<Required<Tags>> {
    await this.held?.check().catch(() => this.release());
    if (this.held && this.tags) return this.tags;
    await this.endOwnTransactions();
    const tags = await this.open();
    await this.awaitTerminated();
    return tags;
  }

  async isHeld(lease: string): Promise<boolean> {
    if (!this.held || this.tags?.lease !== lease) return false;
    return this.held.check().then(
      () => true,
      () => false,
    );
  }

  /** For a statement that the lease's own transaction would keep waiting. */
  suspendForDdl<T>(work: () => Promise<T>): Promise<T> {
    return this.held ? this.held.suspendForDdl(work) : work();
  }

  /** Lets the server use the ids of all nodes that were deleted so far. */
  async renew(): Promise<void> {
    await this.held?.renew();
  }

  async release(): Promise<void> {
    const { held } = this;
    [this.held, this.tags] = [undefined, undefined];
    await held?.close();
  }

  /** Returns once no earlier transaction of this staging directory can write. One that is committing still commits. */
  async endOwnTransactions(): Promise<void> {
    const { target, tag, clock, settings, progress } = this.context;
    const isEarlier = ({ tags }: OpenTransaction): boolean =>
      tags.graphfold === tag && (tags.lease === undefined || tags.lease !== this.tags?.lease);
    const start = clock.now();
    const deadline = start + Math.max(settings.maxWait * 1000, 2 * GRACE_MS);
    for (;;) {
      const open = (await target.transactions()).filter(isEarlier);
      const live = open.filter(({ isTerminated }) => !isTerminated);
      for (const transaction of live) await transaction.terminate();
      const hasEnded = open.every(({ tags }) => tags.lease !== undefined) || clock.now() > start + GRACE_MS;
      if (live.length === 0 && hasEnded) return this.awaitTerminated();
      const reason = `${counted(open.length, "earlier transaction")} of this load must end`;
      if (clock.now() > deadline) throw new GraphfoldError("stopped", `The wait ran out: ${reason}.`);
      if (clock.now() > start + 1000) progress.waiting(reason, deadline);
      await clock.pause(100, settings.signal);
    }
  }

  private async awaitTerminated(): Promise<void> {
    if (!this.held || this.scope === WRITES_NOTHING) return;
    await this.held.awaitTerminated().catch((error: unknown) => this.release().then(() => Promise.reject(error)));
  }

  /** Each load shows itself before it looks, so two cannot miss each other. */
  private async open(): Promise<Required<Tags>> {
    const { target, tag, clock, settings, progress } = this.context;
    const isRival = ({ tags: { graphfold, scope }, isTerminated }: OpenTransaction): boolean =>
      graphfold !== tag && !isTerminated && (this.scope & (scope ? BigInt(`0x${scope}`) : WRITES_ANYTHING)) !== 0n;
    const deadline = clock.now() + settings.maxWait * 1000;
    for (;;) {
      const tags = { graphfold: tag, scope: this.scope.toString(16), lease: randomUUID() };
      const held = await target.hold(tags);
      try {
        if (!(await target.transactions()).some(isRival)) [this.held, this.tags] = [held, tags];
      } finally {
        if (!this.held) await held.close();
      }
      if (this.held) return tags;
      const reason = "Another graphfold is writing to this database";
      if (clock.now() >= deadline)
        throw new GraphfoldError("stopped", `${reason}. Gave up after ${settings.maxWait} s (see --max-wait).`);
      progress.waiting(reason, deadline);
      await clock.pause(400, settings.signal);
    }
  }
}
