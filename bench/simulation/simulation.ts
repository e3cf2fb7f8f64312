import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import neo4j from "neo4j-driver";
import { generate } from "../../src/generate/generate.js";
import { load, type ProgressEvent } from "../../src/index.js";
import { entryPath } from "../../src/staging/directory.js";
import type { Chunk, Shards } from "../../src/staging/shards.js";
import { Connection } from "../../src/targets/bolt/connection.js";
import { median, range } from "../../src/util/lists.js";
import { figure } from "../../src/util/wording.js";
import { CREATE_EDGE, readBatches, sendRows } from "../baselines/batches.js";
import { standingsOf, timed } from "../race.js";
import { DEFAULT_PEOPLE, type Flags, type Result } from "../suite.js";
import { withFolder } from "../workspace.js";
import { busyShare } from "./replay.js";

const MANY_WORKERS = 32;

async function withSink<T>(work: (uri: string) => Promise<T>): Promise<T> {
  const sink = fork(new URL("sink.js", import.meta.url));
  const [uri] = await once(sink, "message");
  return work(uri).finally(() => sink.disconnect());
}

/** Seconds so far. Linux only, since Node 20 cannot tell one thread's CPU time. */
function cpuTimes(): { coordinator: number; all: number } {
  const { user, system } = process.cpuUsage();
  return {
    coordinator: Number.parseInt(readFileSync("/proc/thread-self/schedstat", "utf8"), 10) / 1e9,
    all: (user + system) / 1e6,
  };
}

interface Sending {
  seconds: number;
  coordinatorShare: number;
  coordinatorSeconds: number;
  /** The main thread's share of the whole load's CPU time, which no number of cores would shorten. */
  serialShare: number;
  chunks: Chunk[];
}

/** A real load into the sink, of which the relationships are measured. */
async function sendEdges(manifest: string, stagingDir: string, workers: number): Promise<Sending> {
  let chunks: Chunk[] = [];
  let [start, end] = [cpuTimes(), cpuTimes()];
  const onProgress = (event: ProgressEvent): void => {
    if (event.type !== "progress" || event.phase !== "relationships") return;
    if (event.done === event.total) end = cpuTimes();
    if (event.done > 0) return;
    const shards: Shards = JSON.parse(readFileSync(join(entryPath(stagingDir, "shards"), "shards.json"), "utf8"));
    [chunks, start] = [shards.edges, cpuTimes()];
  };
  const first = cpuTimes();
  const { seconds } = await withSink((to) => load(manifest, { to, stagingDir, workers, onProgress }));
  const last = cpuTimes();
  const coordinatorSeconds = end.coordinator - start.coordinator;
  return {
    seconds: seconds.relationships,
    coordinatorSeconds,
    coordinatorShare: coordinatorSeconds / (end.all - start.all),
    serialShare: (last.coordinator - first.coordinator) / (last.all - first.all),
    chunks,
  };
}

/** The rows are read and converted beforehand, so only the driver is timed. */
async function sendMaps(file: string): Promise<number> {
  const withIntegers = (row: object): object =>
    Object.fromEntries(Object.entries(row).map(([name, value]) => [name, neo4j.int(value)]));
  return withSink(async (uri) => {
    const connection = new Connection({ uri });
    let seconds = 0;
    for await (const batch of readBatches(file, 5000)) {
      const rows = batch.map(withIntegers);
      seconds += await timed(() => sendRows(connection, CREATE_EDGE, rows));
    }
    await connection.close();
    return seconds;
  });
}

/** What a machine with many cores would meet, as far as one without can tell. No database takes part. */
export function simulationSuite({ people = DEFAULT_PEOPLE, rounds }: Flags): Promise<Result> {
  return withFolder(async (folder) => {
    const [out, staging] = [join(folder, "input"), join(folder, "staging")];
    const { manifest, relationships } = await generate({ out, people });
    const [alone, maps]: [Sending[], number[]] = [[], []];
    for (const _ of range(rounds)) {
      alone.push(await sendEdges(manifest, staging, 1));
      maps.push(await sendMaps(join(out, "knows.csv")));
    }
    const many = await sendEdges(manifest, staging, MANY_WORKERS);
    const standings = standingsOf([
      ["one graphfold worker", alone.map(({ seconds }) => seconds)],
      ["the driver, with maps of Integers", maps],
    ]);
    const figures = {
      oneWorker: {
        coordinatorShare: median(alone.map(({ coordinatorShare }) => coordinatorShare)),
        serialShare: median(alone.map(({ serialShare }) => serialShare)),
      },
      manyWorkers: {
        workers: MANY_WORKERS,
        chunks: many.chunks.length,
        busyShare: await busyShare(many.chunks, MANY_WORKERS),
        coordinatorShare: many.coordinatorShare,
        coordinatorSeconds: many.coordinatorSeconds,
      },
    };
    return { title: `Simulation: ${figure(relationships)} edges into a Bolt sink`, standings, figures };
  });
}
