import { sum } from "../util/lists.js";
import { type ChunkTiming, PHASES, type Phase, type Seconds } from "../util/progress.js";

export type Split = Record<"loader" | "server", number>;

const LOADER_PHASES: Phase[] = ["source", "fold", "shard"];

/** In a phase with chunks, the server's share is that of the workers' time that they spent waiting for its reply. */
export function splitPhase(phase: Phase, seconds: Seconds, chunks: ChunkTiming[]): Split {
  const own = chunks.filter((chunk) => chunk.phase === phase);
  const waiting = own.length > 0 ? sum(own.map(({ waitMs }) => waitMs)) / sum(own.map(({ ms }) => ms)) : 1;
  const server = LOADER_PHASES.includes(phase) ? 0 : seconds[phase] * Math.min(1, waiting);
  return { server, loader: seconds[phase] - server };
}

export function serverShare(seconds: Seconds, chunks: ChunkTiming[]): number {
  return sum(PHASES.map((phase) => splitPhase(phase, seconds, chunks).server)) / seconds.total;
}

export function adviceFor(seconds: Seconds, chunks: ChunkTiming[], retries: number): string[] {
  const share = (phase: Phase): number => seconds[phase] / seconds.total;
  const writing = (side: keyof Split): number =>
    sum((["nodes", "relationships"] as const).map((phase) => splitPhase(phase, seconds, chunks)[side]));
  const advice = [
    chunks.length > 0 &&
      writing("server") > seconds.total / 2 &&
      "The server set the pace. If it has idle cores, raise --workers. Give it memory for the whole graph (Neo4j: the page cache). For an empty Neo4j that can be stopped, --offline is faster.",
    writing("loader") > writing("server") &&
      "The workers spent more time preparing rows than waiting. Raise --workers, or run graphfold on a machine of its own.",
    share("fold") + share("shard") > 0.4 &&
      "Reading and folding took a large part. Tidy UTF-8 CSV and Parquet are read fastest, and a higher --memory-limit spills less. A later load reuses the fold.",
    share("source") > 0.3 &&
      "Reading the source took a large part. Run graphfold nearer to it, or select fewer columns.",
    share("survey") > 0.25 && "Comparing with stored data took a large part. An empty database needs none of it.",
    share("clear") > 0.25 && "Emptying the database took a large part. Starting from a new one is faster.",
    retries > Math.max(5, chunks.length / 10) &&
      "Many transactions were retried. Stop other writers, or lower --workers or --chunk-size.",
  ].filter((line) => typeof line === "string");
  if (seconds.total < 3 || sum(PHASES.map(share)) < 0.5)
    return ["Starting up and checking the database took most of so small a load, and there is nothing to change."];
  const longest = PHASES.reduce((a, b) => (seconds[b] > seconds[a] ? b : a));
  const plain = `No one step limited it. The longest, ${longest}, took ${Math.round(100 * share(longest))}% of the time, so more cores for both sides would help most.`;
  return advice.length > 0 ? advice : [plain];
}
