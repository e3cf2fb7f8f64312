import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { DuckSettings } from "../../duckdb/duck.js";
import { readBytes } from "../../sources/bytes.js";
import type { FoundFile } from "../../sources/found.js";
import { Pool } from "../../util/pool.js";
import { gather } from "./gather.js";
import { parse } from "./triples.js";

export const TASKS = {
  /** Only a plain file can be read from the middle. */
  unpack: ({ file, out }: { file: FoundFile; out: string }): Promise<void> =>
    pipeline(readBytes(file), createWriteStream(out)),
  parse,
  gather,
};
type Tasks = typeof TASKS;

export type RunTask = <Name extends keyof Tasks>(
  name: Name,
  task: Parameters<Tasks[Name]>[0],
) => Promise<Awaited<ReturnType<Tasks[Name]>>>;

export function withThreads<T>({ threads, signal }: DuckSettings, work: (run: RunTask) => Promise<T>): Promise<T> {
  const pool = new Pool("rdf", threads, signal);
  return work((name, task) => pool.call(name, task)).finally(pool.close);
}
