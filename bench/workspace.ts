import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { PROJECT_ROOT } from "../scripts/neo4j/install.js";
import { type Neo4jServer, resetNeo4j, startNeo4j, stopNeo4j } from "../scripts/neo4j/server.js";
import { generate } from "../src/generate/generate.js";
import type { Summary } from "../src/index.js";
import { Connection } from "../src/targets/bolt/connection.js";
import { range, sum } from "../src/util/lists.js";

export const EXECUTABLE: string = join(PROJECT_ROOT, "dist/bin/graphfold.js");
export const MEMORY_LIMIT = ["--memory-limit", "2GB"];
export const WARM_UP_ROUNDS = 3;
const WARM_UP_PEOPLE = 40_000;

export async function withFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "graphfold-bench-"));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

export async function withNeo4j<T>(
  release: string,
  work: (server: Neo4jServer, connection: Connection) => Promise<T>,
): Promise<T> {
  const server = await startNeo4j({ release, tuning: "fast" });
  const connection = new Connection({ uri: server.uri });
  connection.timeoutSeconds = Infinity;
  try {
    return await work(server, connection);
  } finally {
    await connection.close();
    await stopNeo4j(server);
  }
}

/** What the process used, by its own account as it ends. */
export interface Usage {
  peakBytes: number;
  cpuSeconds: number;
  /** The main thread's part of that, which no number of cores shortens. Only Linux tells it. */
  mainSeconds: number;
}

const REPORT_USAGE = `data:text/javascript,import { isMainThread } from "node:worker_threads";
  import { existsSync, readFileSync } from "node:fs";
  const OWN = "/proc/thread-self/schedstat";
  const main = () => existsSync(OWN) && parseInt(readFileSync(OWN, "utf8"));
  if (isMainThread) process.on("exit", () => console.log(JSON.stringify({ ...process.resourceUsage(), main: main() })));`;

/** The real command in a process of its own, so that its start-up is timed too. */
export async function graphfold(args: string[], executable: string = EXECUTABLE): Promise<Summary & Usage> {
  const command = ["--import", REPORT_USAGE, executable, ...args, "--json"];
  const { stdout } = await promisify(execFile)(process.execPath, command, { maxBuffer: 1 << 28 });
  const [summary, usage] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return {
    ...summary,
    peakBytes: usage.maxRSS * 1024,
    cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6,
    mainSeconds: usage.main / 1e9,
  };
}

export interface Counts {
  nodes: number;
  relationships: number;
}

export function graphOf({ runs }: Summary): Counts {
  const count = (kind: string): number => sum(runs.map(({ type, folded }) => (type.kind === kind ? folded : 0)));
  return { nodes: count("vertex"), relationships: count("edge") };
}

/** A time counts only if the whole graph arrived. */
export function expectCounts(found: Counts, expected: Counts): void {
  for (const of of ["nodes", "relationships"] as const)
    if (found[of] !== expected[of]) throw new Error(`There are ${found[of]} ${of}, and should be ${expected[of]}.`);
}

export async function expectGraph(connection: Connection, expected: Counts): Promise<void> {
  const count = async (pattern: string): Promise<number> =>
    Number((await connection.query<{ count: bigint }>(`MATCH ${pattern} RETURN count(x) AS count`))[0]?.count);
  expectCounts({ nodes: await count("(x)"), relationships: await count("()-[x]->()") }, expected);
}

export function emptyServer(server: Neo4jServer, connection: Connection): Promise<void> {
  return connection.close().then(() => resetNeo4j(server));
}

/** A new JVM times its compiler, not the load. */
export function warmUp(server: Neo4jServer, connection: Connection): Promise<void> {
  return withFolder(async (folder) => {
    const { manifest } = await generate({ out: join(folder, "input"), people: WARM_UP_PEOPLE });
    for (const _ of range(WARM_UP_ROUNDS)) {
      await graphfold(["load", manifest, "--to", server.uri, "--staging-dir", join(folder, "staging")]);
      await emptyServer(server, connection);
    }
  });
}
