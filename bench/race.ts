import { at, median, range } from "../src/util/lists.js";

/** One way to do the job. Only `run` is timed. */
export interface Contender {
  name: string;
  prepare?(): Promise<void>;
  run(): Promise<unknown>;
}

export interface Standing {
  name: string;
  seconds: number[];
  median: number;
  /** The median of this contender's time over the first one's, round by round, which cancels the machine's drift. */
  ratio: number;
}

export interface RaceOptions {
  rounds: number;
  /** Untimed, around each run. */
  before?(): Promise<void>;
  after?(contender: Contender): Promise<void>;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export function standingsOf(times: [name: string, seconds: number[]][]): Standing[] {
  return times.map(([name, seconds]) => ({
    name,
    seconds,
    median: median(seconds),
    ratio: median(seconds.map((time, round) => time / at(at(times, 0)[1], round))),
  }));
}

/** Runs every contender once a round, in an order that reverses each round. */
export async function race(contenders: Contender[], { rounds, before, after }: RaceOptions): Promise<Standing[]> {
  const times = new Map(contenders.map((contender): [Contender, number[]] => [contender, []]));
  for (const round of range(rounds)) {
    for (const contender of round % 2 === 0 ? contenders : contenders.toReversed()) {
      await before?.();
      await contender.prepare?.();
      const seconds = await timed(contender.run);
      await after?.(contender);
      times.get(contender)?.push(seconds);
      console.error(`round ${round + 1}: ${contender.name} ${seconds.toFixed(2)} s`);
    }
  }
  return standingsOf([...times].map(([{ name }, seconds]) => [name, seconds]));
}
