import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { Piscina } from "piscina";
import type { DuckSettings } from "../../duckdb/duck.js";
import { readBytes } from "../../sources/bytes.js";
import type { FoundFile } from "../../sources/found.js";
import { type FailureStatus, GraphfoldError } from "../../util/errors.js";
import { OWN_FLAGS, workerPath } from "../../util/threads.js";
import { gather } from "./gather.js";
import { parse } from "./triples.js";

const TASKS = {
  /** Only a plain file can be read from the middle. */
  unpack: ({ file, out }: { file: FoundFile; out: string }): Promise<void> =>
    pipeline(readBytes(file), createWriteStream(out)),
  parse,
  gather,
};
type Tasks = typeof TASKS;
type Reply = { result: unknown } | { status: FailureStatus; message: string };

export type RunTask = <Name extends keyof Tasks>(
  name: Name,
  task: Parameters<Tasks[Name]>[0],
) => Promise<Awaited<ReturnType<Tasks[Name]>>>;

/** The worker's side. A refusal crosses threads as plain data, which keeps its status. */
export async function perform({ name, task }: { name: keyof Tasks; task: never }): Promise<Reply> {
  try {
    return { result: await TASKS[name](task) };
  } catch (error) {
    if (error instanceof GraphfoldError) return { status: error.status, message: error.message };
    throw error;
  }
}

export async function withThreads<T>(
  { threads, signal }: DuckSettings,
  work: (run: RunTask) => Promise<T>,
): Promise<T> {
  const limits = { minThreads: 0, maxThreads: threads, idleTimeout: 60_000 };
  const pool = new Piscina({
    ...OWN_FLAGS,
    ...limits,
    filename: workerPath("rdf"),
    resourceLimits: { maxYoungGenerationSizeMb: 96 },
  });
  const stop = (): Promise<void> => pool.destroy();
  signal.addEventListener("abort", stop);
  return work(async (name, task) => {
    signal.throwIfAborted();
    const reply: Reply = await pool.run({ name, task });
    if ("status" in reply) throw new GraphfoldError(reply.status, reply.message);
    return reply.result as never;
  }).finally(() => {
    signal.removeEventListener("abort", stop);
    return stop();
  });
}
