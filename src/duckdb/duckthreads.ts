/** Work that takes DuckDB's rows into JavaScript, on threads that each have a DuckDB of their own. */
import { randomUUID } from "node:crypto";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import { mapAtOnce } from "../util/schedule.js";
import { Duck, type DuckSettings } from "./duck.js";

/** It can use none of the caller's tables, only files. */
type DuckWork<Task, Result> = (duck: Duck, task: Task) => Promise<Result>;

interface DuckRequest<Task> {
  task: Task;
  settings: Omit<DuckSettings, "signal">;
  /** A message asks it to stop. To end a thread while DuckDB works for it would crash the process. */
  stop: MessagePort;
}

/** `workers/duck.ts` serves `work` under `name`. A job that is not worth a thread's start runs here, on `duck`. */
export async function onDuckThreads<Task, Result>(
  duck: Duck,
  name: string,
  work: DuckWork<Task, Result>,
  tasks: Task[],
  { isLarge }: { isLarge: boolean },
): Promise<Result[]> {
  if (!isLarge) return mapAtOnce(tasks, 1, (task) => work(duck, task));
  const { signal, threads, memoryBytes, spillDirectory } = duck.settings;
  const [atOnce, running] = [Math.min(threads, tasks.length), new Set<MessagePort>()];
  const share = { threads: Math.floor(threads / atOnce), memoryBytes: Math.floor(memoryBytes / atOnce) };
  const stopAll = (): void => {
    for (const port of running) port.postMessage(null);
  };
  signal.addEventListener("abort", stopAll);
  return mapAtOnce(tasks, atOnce, async (task) => {
    signal.throwIfAborted();
    const { port1: own, port2: stop } = new MessageChannel();
    const settings = { ...share, spillDirectory: `${spillDirectory}-${randomUUID()}` };
    running.add(own);
    return duck.duckPool.call<Result>(name, { task, settings, stop }, [stop]).finally(() => {
      running.delete(own);
      own.close();
      signal.throwIfAborted();
    });
  }).finally(() => signal.removeEventListener("abort", stopAll));
}

/** The worker's side. */
export function withOwnDuck<Task, Result>(
  work: DuckWork<Task, Result>,
): (request: DuckRequest<Task>) => Promise<Result> {
  return ({ task, settings, stop }) => {
    const stopping = new AbortController();
    stop.once("message", () => stopping.abort());
    return Duck.use({ ...settings, signal: stopping.signal }, (duck) => work(duck, task));
  };
}
