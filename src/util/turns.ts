import { untilAborted } from "./schedule.js";

/** By name, when all the work that has asked for a turn will have ended. */
const queues = new Map<string, Promise<unknown>>();

/** Runs `work` once all earlier work of this name in the process has ended. */
export async function inTurn<T>(name: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const earlier = queues.get(name) ?? Promise.resolve();
  const own = untilAborted(earlier, signal).then(work);
  const queue: Promise<unknown> = Promise.allSettled([earlier, own]).then(
    () => queues.get(name) === queue && queues.delete(name),
  );
  queues.set(name, queue);
  return own;
}
