import { setImmediate as settled } from "node:timers/promises";
import { seededRandom } from "../../src/generate/random.js";
import { at } from "../../src/util/lists.js";

/** Chance and time. Events run one at a time, in an order that only the seed decides. */
export class World {
  now = 0;
  readonly random: () => number;
  private readonly events: { time: number; run(): void }[] = [];

  constructor(seed: number) {
    this.random = seededRandom(seed);
  }

  below(limit: number): number {
    return Math.floor(this.random() * limit);
  }

  chance(share: number): boolean {
    return this.random() < share;
  }

  pick<T>(items: readonly T[]): T {
    return at(items, this.below(items.length));
  }

  after(milliseconds: number, run: () => void): void {
    const time = this.now + milliseconds;
    this.events.splice(this.events.findLastIndex((event) => event.time <= time) + 1, 0, { time, run });
  }

  /** Returns false if events are still coming after this many. Meanwhile, a library's waits and draws are this world's too. */
  async run(most: number): Promise<boolean> {
    const [{ setTimeout }, { random }] = [globalThis, Math];
    Object.assign(globalThis, { setTimeout: (run: () => void, milliseconds: number) => this.after(milliseconds, run) });
    Math.random = this.random;
    try {
      for (let count = 0; count < most; count++) {
        await settled();
        const event = this.events.shift();
        if (!event) return true;
        this.now = event.time;
        event.run();
      }
      return false;
    } finally {
      Object.assign(globalThis, { setTimeout });
      Math.random = random;
    }
  }
}
