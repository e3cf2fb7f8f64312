/** Hands out each chunk once. `take` gives nothing while every chunk that is left must wait for a running one. */
export interface Schedule<C> {
  take(): C | undefined;
  release(chunk: C): void;
}

export function inOrder<C>(chunks: C[]): Schedule<C> {
  let next = 0;
  return { take: () => chunks[next++], release: () => {} };
}

/** Keeps up to `most` chunks at work. After a failure it starts no more, and lets the running ones end first. */
export async function runSchedule<C>(
  schedule: Schedule<C>,
  most: number,
  work: (chunk: C) => Promise<void>,
): Promise<void> {
  const failures: unknown[] = [];
  let running = 0;
  await new Promise<void>((resolve) => {
    const fill = (): void => {
      while (running < most && failures.length === 0) {
        const chunk = schedule.take();
        if (chunk === undefined) break;
        running++;
        work(chunk)
          .catch((error: unknown) => failures.push(error))
          .then(() => {
            running--;
            schedule.release(chunk);
            fill();
          });
      }
      if (running === 0) resolve();
    };
    fill();
  });
  if (failures.length > 0) throw failures[0];
}

/** Enough to keep Node's threads for files at work. */
export const FILES_AT_ONCE = 8;

/** Gives what one item after another would: the results in order, or the failure of the earliest item. */
export async function mapAtOnce<Item, T>(items: Item[], most: number, work: (item: Item) => Promise<T>): Promise<T[]> {
  const started: Promise<T>[] = [];
  await runSchedule(inOrder([...items.entries()]), most, async ([index, item]) => {
    started[index] = work(item);
    await started[index];
  }).catch(() => {});
  const results: T[] = [];
  for (const each of started) results.push(await each);
  return results;
}

/**
 * The same for items that come as they are taken. Each result is yielded before the item that takes its place starts.
 * A failure to get an item comes after the results before it. No work is still running once this has ended.
 */
export async function* mapAhead<Item, T>(
  items: AsyncIterable<Item>,
  most: number,
  work: (item: Item) => Promise<T>,
): AsyncGenerator<T> {
  const running: Promise<T>[] = [];
  async function* tasks(): AsyncGenerator<() => Promise<T>> {
    try {
      for await (const item of items) yield () => work(item);
    } catch (error) {
      yield () => Promise.reject(error);
    }
  }
  try {
    for await (const start of tasks()) {
      if (running.length >= most) yield running.shift() as Promise<T>;
      running.push(start());
      running.at(-1)?.catch(() => {});
    }
    while (running.length > 0) yield running.shift() as Promise<T>;
  } finally {
    await Promise.allSettled(running);
  }
}

/** One more than the workers, so that the server has work while they read and send. A single worker means one. */
export function chunksAtOnce(workers: number): number {
  return workers > 1 ? workers + 1 : 1;
}

/** Stops waiting when the signal is given. For work that cannot hear the signal itself, such as a caller's iterator. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal.reason);
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}
